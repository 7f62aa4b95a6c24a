"""A weighted collection of structures: a network's draws, those of its prior, or the models of a search."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from bayesnet_select.dense.bars.trace import SavedSearch
from bayesnet_select.families import Family
from bayesnet_select.network.sparse_draws import SparseDraws


@dataclass(frozen=True, eq=False)
class Structures:
    """Structures and their probabilities. Every array has a row for each structure."""

    names: list[str]
    has_input: np.ndarray  # (structure, input)
    shares: np.ndarray  # These sum to 1.
    units: np.ndarray
    size: np.ndarray | None  # This is None for a BARS search, which does not count connections.
    is_linear: np.ndarray
    most_units: int

    @classmethod
    def of_network(cls, live: SparseDraws, family: Family, curved: Collection[str] = ()) -> "Structures":
        layout, count = live.layout, live.size.size
        # Find the units and outputs that some column feeds. A unit with only its bias is a constant.
        reached = live.any_by(np.where(layout.owners < 0, -1, layout.targets), layout.units + layout.outputs)
        bending = reached[..., : layout.units].sum(axis=-1)
        has_shortcut = reached[..., layout.units :].any(axis=-1)
        one_ridge = (bending == 1) & ~has_shortcut & (family.has_classes and layout.outputs == 1)
        is_curved = live.any_by(np.where(layout.leaving(curved), 0, -1), 1)[..., 0]
        by_draw = live.units.ravel(), live.size.ravel(), (((bending == 0) | one_ridge) & ~is_curved).ravel()
        has_input, shares = np.concatenate(live.inclusion), np.full(count, 1 / count)
        return cls(list(layout.inputs), has_input, shares, *by_draw, layout.units)

    @classmethod
    def of_search(cls, saved: SavedSearch) -> "Structures":
        has_input, units = saved.record.has_input.astype(bool).toarray(), saved.record.units
        is_linear = (units <= (saved.classes == 2)) | ~has_input.any(axis=1)
        most = saved.table.attrs["max_hidden_units"]
        return cls(saved.names, has_input, saved.probabilities, units, None, is_linear, int(most))

    @property
    def units_posterior(self) -> np.ndarray:
        return np.bincount(self.units, self.shares, self.most_units + 1)

    def chance_of(self, inputs: Iterable[str]) -> float:
        """Return the probability that at least one of these inputs is in."""
        return self.chance(self.has_input[:, np.isin(self.names, list(inputs))].sum(axis=1) > 0)

    def chance(self, holds: np.ndarray) -> float:
        """Return the total probability of the structures for which ``holds`` is true."""
        return min(float(self.shares[holds].sum()), 1.0)
