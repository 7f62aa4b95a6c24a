"""The connections that a network can have, their order in the trace, and which of them take effect."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesnet_select.checks import check_count
from bayesnet_select.data.grouping import forced_groups, group_members

# Each layer has one weight scale: into units, input to output, unit to output, and the output biases.
LAYERS = ("hidden", "shortcut", "output", "bias")


@dataclass(frozen=True)
class Layout:
    """The shape of a network.

    Connections are stored flat: first, for each unit, its bias and its columns; then, for each
    output, its bias, its shortcuts and its units. ``split`` gives the two blocks as matrices.
    """

    columns: tuple[str, ...]
    inputs: tuple[str, ...]  # A group of columns counts as one input.
    column_input: tuple[int, ...]  # This is the position in ``inputs`` of each column's input.
    forced: tuple[bool, ...]  # True for each input that is always in.
    units: int
    outputs: int
    main_outputs: int = 0  # The next two fields act on this many outputs, from the first.
    directions: tuple[int, ...] = ()  # If any column is monotone, each has 1 if it rises, -1 or 0.
    direct: tuple[int, ...] = ()  # The shortcuts of these forced inputs are always on.

    @classmethod
    def build(
        cls,
        columns: Sequence[str],
        units: int,
        outputs: int,
        groups: Mapping[str, Iterable[str | int]] | None = None,
        always_include: Iterable[str | int] = (),
    ) -> Layout:
        check_count("hidden_units", units, least=0)
        check_count("outputs", outputs, least=1)
        if twice := [name for name, count in Counter(columns).items() if count > 1]:
            raise ValueError(f"X has more than one column named {twice[0]!r}. Give each its own name.")
        members = group_members(columns, groups or None, by_position=True)
        forced = set(forced_groups(columns, members, always_include, by_position=True))
        place = {column: at for at, grouped in enumerate(members.values()) for column in grouped}
        by_column = tuple(map(place.__getitem__, columns))
        by_input = tuple(name in forced for name in members)
        return cls(tuple(columns), tuple(members), by_column, by_input, int(units), int(outputs))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Layout:
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
        return cls(**fields)

    @property
    def groups(self) -> dict[str, list[str]]:
        """The columns of each input."""
        found: dict[str, list[str]] = {name: [] for name in self.inputs}
        for column, owner in zip(self.columns, self.column_input, strict=True):
            found[self.inputs[owner]].append(column)
        return found

    @property
    def fan_in(self) -> int:
        """How many connections can enter a unit: its bias and the columns."""
        return len(self.columns) + 1

    @property
    def n_connections(self) -> int:
        return self.fan_in * (self.units + self.outputs) + self.units * self.outputs

    @property
    def target_starts(self) -> np.ndarray:
        """The first connection into each unit and then each output, followed by the total."""
        entering = [self.fan_in] * self.units + [self.fan_in + self.units] * self.outputs
        return np.cumsum([0, *entering], dtype=np.int64)

    @cached_property
    def input_widths(self) -> np.ndarray:
        """The number of columns of each input."""
        return np.bincount(np.array(self.column_input, dtype=int), minlength=len(self.inputs))

    @property
    def free_widths(self) -> list[int]:
        """The distinct numbers of columns among the inputs that are not forced, in rising order."""
        return np.unique(self.input_widths[~np.array(self.forced, dtype=bool)]).tolist()

    def split(self, flat: Any) -> tuple[Any, Any]:
        """Return views (..., units, fan_in) and (..., outputs, fan_in + units) of an array or a tensor."""
        edge = self.units * self.fan_in
        lead = tuple(flat.shape[i] for i in range(flat.ndim - 1))
        return (
            flat[..., :edge].reshape((*lead, self.units, self.fan_in)),
            flat[..., edge:].reshape((*lead, self.outputs, self.fan_in + self.units)),
        )

    @cached_property
    def targets(self) -> np.ndarray:
        """The node that each connection enters. The units are numbered from 0, and the outputs follow."""
        return np.repeat(np.arange(self.units + self.outputs), np.diff(self.target_starts))

    @cached_property
    def sources(self) -> np.ndarray:
        """The node that each connection leaves. The bias is 0, then come the columns, and then the units."""
        return np.arange(self.n_connections) - self.target_starts[self.targets]

    @cached_property
    def owners(self) -> np.ndarray:
        """The input that each connection leaves, or -1 if it leaves a bias or a unit."""
        return np.array([-1, *self.column_input, *[-1] * self.units])[self.sources]

    def leaving(self, columns: Collection[str]) -> np.ndarray:
        """Mark the connections that leave one of these columns."""
        return np.array([False, *(one in columns for one in self.columns), *[False] * self.units])[
            self.sources
        ]

    @cached_property
    def layers(self) -> np.ndarray:
        """The position in ``LAYERS`` of each connection."""
        return np.select([self.targets < self.units, self.owners >= 0, self.sources > 0], [0, 1, 2], 3)

    @cached_property
    def pinned(self) -> np.ndarray:
        """Whether each connection is a shortcut that is always on."""
        is_main = (self.units <= self.targets) & (self.targets < self.units + self.main_outputs)
        return is_main & np.isin(self.owners, self.direct)

    @cached_property
    def labels(self) -> list[str]:
        """A distinct label for each connection, such as ``age -> unit2``."""
        units = [f"unit{j}" for j in range(self.units)]
        outputs = ["output"] if self.outputs == 1 else [f"output{k}" for k in range(self.outputs)]
        reserved = {"bias", *units}
        sources = ["bias", *(repr(c) if c in reserved or c[:1] in "'\"" else c for c in self.columns)]
        return [f"{s} -> {t}" for t in units for s in sources] + [
            f"{s} -> {t}" for t in outputs for s in sources + units
        ]

    def live_units(self, indicators: np.ndarray) -> np.ndarray:
        """Return a mask (..., units) of the live units, which have a connection both in and out."""
        inner, outer = self.split(indicators)
        return inner.any(axis=-1) & outer[..., self.fan_in :].any(axis=-2)

    def effective(self, indicators: np.ndarray) -> np.ndarray:
        """Return the indicators as booleans, with the connections of absent units switched off."""
        live = self.live_units(indicators)
        structure = np.array(indicators, dtype=bool, order="C")
        inner, outer = self.split(structure)
        inner &= live[..., :, None]
        outer[..., self.fan_in :] &= live[..., None, :]
        return structure

    def by_input(self, by_column: np.ndarray) -> np.ndarray:
        """Sum (..., columns) over the columns of each input."""
        if not self.columns:
            return by_column
        order = np.argsort(self.column_input, kind="stable")
        starts = np.cumsum(self.input_widths) - self.input_widths
        return np.add.reduceat(by_column[..., order], starts, axis=-1)
