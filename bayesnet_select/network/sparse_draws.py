"""Draws of a network, stored sparsely as the connections that are on and their weights."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesnet_select.network.connections import Layout


@dataclass(frozen=True, eq=False)
class SparseDraws:
    """Both arrays are (..., slot). Each draw lists its connections in rising order, padded with -1."""

    layout: Layout
    connections: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, layout: Layout, structure: np.ndarray, weights: np.ndarray | float = 0.0) -> SparseDraws:
        """Compress structures, as (..., connection), in which absent units must have no connection on."""
        structure = structure.astype(bool, copy=False)
        sizes = structure.sum(axis=-1)
        filled = np.arange(sizes.max(initial=1)) < sizes[..., None]
        live = cls(layout, np.full(filled.shape, -1, dtype=np.int32), np.zeros(filled.shape))
        live.connections[filled] = np.flatnonzero(structure) % layout.n_connections
        live.weights[filled] = np.broadcast_to(weights, structure.shape)[structure]
        return live

    def __getitem__(self, draws: Any) -> SparseDraws:
        return SparseDraws(self.layout, self.connections[draws], self.weights[draws])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.connections.shape[:-1]

    @property
    def size(self) -> np.ndarray:
        return (self.connections >= 0).sum(axis=-1)

    @property
    def units(self) -> np.ndarray:
        return self.any_by(self.layout.targets, self.layout.units).sum(axis=-1)

    @cached_property
    def inclusion(self) -> np.ndarray:
        """Whether each input has a path to an output, as (..., input)."""
        return self.any_by(self.layout.owners, len(self.layout.inputs))

    @property
    def structure(self) -> np.ndarray:
        """The indicators as a dense (..., connection) array, which can be large."""
        return self.any_by(np.arange(self.layout.n_connections), self.layout.n_connections)

    def towards(self, output: int) -> SparseDraws:
        """Keep the connections that lie on a path to one output. The others' slots become spare."""
        layout = self.layout
        is_last = layout.targets == layout.units + output
        feeders = self.any_by(np.where(is_last, layout.sources - layout.fan_in, -1), layout.units)
        is_output = np.broadcast_to(np.arange(layout.outputs) == output, (*self.shape, layout.outputs))
        on_path = np.concatenate([feeders, is_output], axis=-1)
        is_kept = np.take_along_axis(on_path, layout.targets[self.connections], axis=-1)
        return SparseDraws(layout, np.where(is_kept, self.connections, -1), self.weights * is_kept)

    def bending(self, curved: Collection[str]) -> np.ndarray:
        """Mark the inputs that feed a unit, or use a ``curved`` column, such as a logarithm."""
        layout = self.layout
        bends = (layout.targets < layout.units) | layout.leaving(curved)
        return self.any_by(np.where(bends, layout.owners, -1), len(layout.inputs))

    def any_by(self, kinds: np.ndarray, count: int) -> np.ndarray:
        """Return (..., count): whether any connection of each kind is on. Kinds out of range are ignored."""
        kinds = np.append(np.where((kinds >= 0) & (kinds < count), kinds, count), count)
        found = np.zeros((*self.shape, count + 1), dtype=bool)
        np.put_along_axis(found, kinds[self.connections], True, axis=-1)
        return found[..., :-1]

    def frequencies(self, chosen: np.ndarray | bool = True) -> np.ndarray:
        """Return the mean number of each input's ``chosen`` connections that are on."""
        layout = self.layout
        counts = np.bincount(self.connections.ravel() + 1, minlength=layout.n_connections + 1)[1:]
        return np.bincount(layout.owners + 1, counts * chosen, len(layout.inputs) + 1)[1:] / np.prod(
            self.shape
        )

    def written_over(self, dense: np.ndarray) -> np.ndarray:
        """Write the weights into ``dense``, of shape (..., connection), and return it."""
        *draws, _ = filled = np.nonzero(self.connections >= 0)
        dense[(*draws, self.connections[filled])] = self.weights[filled]
        return dense
