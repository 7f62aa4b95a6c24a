"""Turning the user's table into the standardised matrix that a network sees."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.columns import Column
from bayesnet_select.data.counters import counts_rows
from bayesnet_select.data.format_2 import Format2Coding
from bayesnet_select.data.grouping import forced_groups, group_members, wanted_inputs
from bayesnet_select.data.learning import Uninformative, learn_coding
from bayesnet_select.data.limits import MAX_COLUMNS, check_memory
from bayesnet_select.data.messages import counted, listed, quoted, warn

Table: TypeAlias = np.ndarray | pd.DataFrame

_MOST_NAMED = 50  # in one note
_WHY_LEFT_OUT = {
    "constant": "constant",
    "id-like text": "text that differs in nearly every row, like an id",
    "row counter": "a row counter or an id. To keep a measurement, name it in always_include",
    "id": "an id whose values repeat. To keep it as an input, name it in always_include",
    "all missing": "missing in every row",
}


@dataclass(frozen=True)
class InputEncoder:
    """Encodes, imputes and standardises a table as its training rows were.

    ``inputs`` has all of the user's column names. Each is a key either of ``codings``, which describes it in
    its own units, or of ``left_out``, which says why it is not used.
    """

    inputs: list[str]
    codings: dict[str, InputCoding]
    left_out: dict[str, str]

    @classmethod
    def fit(
        cls,
        X: Any,
        row_weights: Any = None,
        *,
        drop_reference: bool = False,
        target: Any = None,
        keep: Any = (),
        groups: Any = None,
        monotone: Collection[str] = (),
        leave_out: Mapping[str, str] | None = None,
        format_2: bool = False,
    ) -> "InputEncoder":
        """Learn from the training rows, and warn of the inputs that are left out.

        A category of three or more levels gets a column for each. With ``drop_reference`` its commonest
        level gets none, which suits a score that counts parameters.

        Ids and row counters are left out, unless ``keep`` (the user's ``always_include``), ``groups`` or
        ``monotone`` names them. No column of a ``monotone`` input both rises and falls with it.
        The ``target`` values help to tell a counter from a measurement. ``leave_out`` gives further inputs to
        leave out, with their reasons. With ``format_2`` the encoding is the one that a checkpoint in that
        format was begun with.
        """
        table = as_table(X)
        inputs = _input_names(table)
        weights = np.ones(len(table)) if row_weights is None else np.asarray(row_weights, dtype=float)
        counts = weights > 0
        rows = slice(None) if counts.all() else counts
        weights, target = weights[rows], None if target is None else np.asarray(target)[rows]
        wanted = set() if format_2 else wanted_inputs(inputs, groups, keep) | set(monotone)
        codings: dict[str, InputCoding] = {}
        left_out = dict(leave_out or {})
        for position, name in enumerate(inputs):
            if name in left_out:
                continue
            column = _column(table, position)[rows]
            try:
                coding = learn_coding(name, column, weights, drop_reference, name in wanted, target)
            except Uninformative as reason:
                left_out[name] = str(reason)
                continue
            if name in monotone:
                coding = replace(coding, far=tuple(one._replace(keeps_order=True) for one in coding.far))
            may_count = coding.kind == "number" and column.dtype.kind != "m" and name not in wanted
            if format_2:
                codings[name] = Format2Coding.of(coding, column, weights)
            elif may_count and counts_rows(name, coding.numbers(column), target, len(inputs) == 1):
                left_out[name] = "row counter"
            else:
                codings[name] = coding
        encoder = cls(inputs, _with_unique_columns(codings, inputs), left_out)
        for note in encoder._left_out_notes():
            warn(note)
        return encoder

    def transform(self, X: Any) -> np.ndarray:
        """Encode rows as a column-major float64 array. The columns of ``X`` are matched by position."""
        table = as_table(X)
        if table.shape[1] != len(self.inputs):
            raise ValueError(f"X has {table.shape[1]} columns, but the training data had {len(self.inputs)}.")
        shape = (len(table), len(self.columns))
        check_memory(8 * shape[0] * shape[1], f"Encoding {shape[0]:,} rows into {shape[1]:,} columns")
        encoded = np.empty(shape, order="F")
        slices = self.slices
        for coding, column in self.kept_columns(table):
            coding.write(column, encoded[:, slices[coding.name]])
        return encoded

    def kept_columns(self, table: Table) -> Iterator[tuple[InputCoding, Column]]:
        """Yield the coding of each input that is kept, with its column of the table."""
        for position, name in enumerate(self.inputs):
            if name in self.codings:
                yield self.codings[name], _column(table, position)

    def wild_notes(self, X: Any) -> list[str]:
        """Describe the far values in each column of ``X``, since they may be mistakes or codes."""
        kept = self.kept_columns(as_table(X))
        return [note for coding, column in kept if (note := coding.wild_note(column))]

    def far_rows(self, encoded: np.ndarray) -> np.ndarray:
        """Mark the encoded rows in which any input has a far value."""
        marks, slices = np.zeros(len(encoded), dtype=bool), self.slices
        for name, coding in self.codings.items():
            if coding.far:
                marks |= coding.is_far(coding.numbers(coding.decode(encoded[:, slices[name]])))
        return marks

    @property
    def columns(self) -> list[str]:
        """The names of the encoded columns."""
        return [column for coding in self.codings.values() for column in coding.columns]

    @property
    def log_columns(self) -> set[str]:
        """The encoded columns that are logarithms, on which even a shortcut is a curve."""
        return {coding.columns[1 + len(coding.far)] for coding in self.codings.values() if coding.log}

    @property
    def columns_of(self) -> dict[str, list[str]]:
        """The encoded columns of each input that is kept."""
        return {name: list(coding.columns) for name, coding in self.codings.items()}

    @property
    def slices(self) -> dict[str, slice]:
        """Where each kept input lies among the encoded columns."""
        slices, start = {}, 0
        for name, coding in self.codings.items():
            slices[name] = slice(start, start + len(coding.columns))
            start += len(coding.columns)
        return slices

    def resolve(
        self, groups: Mapping[Any, Any] | None = None, always_include: Any = ()
    ) -> tuple[dict[str, list[str]], list[str]]:
        """Return the encoded columns of each group or ungrouped input, and the names of the forced ones."""
        members = group_members(self.inputs, groups)
        columns_of = self.columns_of
        resolved = {
            group: columns
            for group, names in members.items()
            if (columns := [column for name in names for column in columns_of.get(name, [])])
        }
        forced = forced_groups(self.inputs, members, always_include)
        if unusable := [group for group in forced if group not in resolved]:
            warn(f"always_include cannot force an input that is left out: {listed(unusable)}.")
        return resolved, [group for group in forced if group in resolved]

    @property
    def notes(self) -> list[str]:
        """What was done to the data, in plain sentences."""
        notes = []
        if scaled := sum(bool(coding.scale) for coding in self.codings.values()):
            notes.append(f"Standardised {counted(scaled, 'numeric input')} to mean 0 and variance 1.")
        codings = self.codings.items()
        if logs := [name for name, coding in codings if coding.log]:
            notes.append(f"An input with a long tail also counts by its logarithm: {listed(logs, limit=30)}.")
        if dates := [name for name, coding in codings if coding.kind == "date"]:
            notes.append(f"Dates count as a number of days: {listed(dates, limit=30)}.")
        for name in dates[:_MOST_NAMED]:
            if cycles := [cycle.name for cycle in self.codings[name].cycles]:
                parts = " and ".join(filter(None, [", ".join(cycles[:-1]), cycles[-1]]))
                zone = f", in the time zone {quoted(zone)}" if (zone := self.codings[name].zone) else ""
                notes.append(f"{quoted(name)} also counts by its {parts}{zone}.")
        if levels := {name: len(coding.levels) for name, coding in codings if coding.kind == "category"}:
            notes.append(f"A category goes in or out with all its levels: {_with_counts(levels, 'level')}.")
        if gaps := {name: coding.missing for name, coding in codings if coding.missing}:
            notes.append(
                "A missing value takes the training average, and its being missing counts as part of the "
                f"same input: {_with_counts(gaps, 'missing value')}."
            )
        return self._left_out_notes() + notes

    def _left_out_notes(self) -> list[str]:
        return [
            f"Left out {listed(names, limit=30)}: {why}."
            for reason, why in _WHY_LEFT_OUT.items()
            if (names := [name for name, found in self.left_out.items() if found == reason])
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the encoder as plain values that JSON can hold."""
        codings = [coding.to_dict() for coding in self.codings.values()]
        return {"inputs": list(self.inputs), "codings": codings, "left_out": dict(self.left_out)}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "InputEncoder":
        codings = {
            one["name"]: (InputCoding if "far" in one else Format2Coding).from_dict(one)
            for one in saved["codings"]
        }
        return cls(list(saved["inputs"]), codings, dict(saved["left_out"]))


def _with_counts(counts: Mapping[str, int], noun: str) -> str:
    """List names with their counts, as in ``'a' has 3 levels, 'b' 2``."""
    (first, count), *others = counts.items()
    parts = [f"{quoted(first)} has {counted(count, noun)}", *(f"{quoted(one)} {n:,}" for one, n in others)]
    return ", ".join(
        parts[:_MOST_NAMED] + [f"and {len(parts) - _MOST_NAMED:,} more"] * (len(parts) > _MOST_NAMED)
    )


def as_table(X: Any) -> Table:
    """Return ``X`` as a DataFrame or a two-dimensional array, without a copy where it already is one."""
    if sparse.issparse(X):
        raise TypeError("Sparse input is not supported: standardising would fill it. Pass X.toarray().")
    if hasattr(type(X), "collect"):
        raise TypeError(f"X is a {type(X).__name__}, which holds no rows yet. Pass X.collect().")
    if hasattr(X, "columns") and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    table = X if isinstance(X, pd.DataFrame) else _as_array(X)
    if table.ndim != 2:
        raise ValueError(
            f"Expected 2D array, got {table.ndim}D array instead. Reshape your data: X.reshape(-1, 1) for "
            "one input, or X.reshape(1, -1) for one row."
        )
    for size, what in zip(table.shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {what} (shape={table.shape}) while a minimum of 1 is required.")
    return table


def named_frame(table: Table) -> pd.DataFrame:
    """Return a table as a DataFrame whose columns are the inputs' names, without a copy."""
    frame = pd.DataFrame(table, copy=False)
    frame.columns = pd.Index(_input_names(table))
    return frame


def _as_array(X: Any) -> np.ndarray:
    if np.ma.isMaskedArray(X):
        return np.ma.filled(X.astype(float if X.dtype.kind in "iufb" else object), np.nan)
    array = np.asarray(X)
    # NumPy turns the numbers of a mixed list into text.
    return np.asarray(X, dtype=object) if array.dtype.kind in "US" else array


def _column(table: Table, position: int) -> Column:
    return table.iloc[:, position] if isinstance(table, pd.DataFrame) else table[:, position]


def _input_names(table: Table) -> list[str]:
    if table.shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"X has {table.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. Screen them first."
        )
    if not isinstance(table, pd.DataFrame):
        return [f"x{position}" for position in range(table.shape[1])]
    names = [str(name) for name in table.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"More than one column is named {listed(repeated)}. Give each column its own name.")
    return names


def _with_unique_columns(codings: dict[str, InputCoding], inputs: Sequence[str]) -> dict[str, InputCoding]:
    """Name every encoded column, adding primes to a name that an input or another column already has."""
    taken, named = set(inputs), {}
    for name, coding in codings.items():
        columns = []
        for column in coding.column_names():
            while column != name and column in taken:
                column += "'"
            taken.add(column)
            columns.append(column)
        named[name] = replace(coding, columns=tuple(columns))
    return named
