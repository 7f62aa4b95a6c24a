"""Walks from a training row to the row that is explained, and the network's outputs along them.

A walk belongs to one draw. It starts at a training row, and takes the explained row's inputs one at a time,
in a random order. Then it gives them back in the same order, which amounts to the reverse permutation. The
mean of an input's two changes is its exact Shapley value if no three inputs interact, and is unbiased
otherwise. A walk skips the inputs that its draw leaves out, and a step updates only the units that read one.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from bayesnet_select.kernel.compile import entry, inner
from bayesnet_select.kernel.maths import tanh
from bayesnet_select.kernel.vectors import copy, fill
from bayesnet_select.results.prediction.ensemble import Ensemble


class Steps(NamedTuple):
    """The steps of many walks, end to end. A *player* is an input, or else a row's cluster or exposure."""

    walk: np.ndarray
    draw: np.ndarray
    origin: np.ndarray  # The walk starts at this training row.
    player: np.ndarray
    sign: np.ndarray  # This is 0 at the start, 1 as the player is taken, and -1 as it is given back.

    @classmethod
    def of(cls, plays: np.ndarray, draw: np.ndarray, origin: np.ndarray, rng: np.random.Generator) -> Steps:
        """Lay out a walk for each ``draw`` and ``origin``. ``plays`` is a mask of shape (draw, player)."""
        counts, players = plays.sum(axis=1), np.nonzero(plays)[1]
        sizes = counts[draw]
        of_turn, place = ragged(sizes)
        in_order = players[(np.cumsum(counts) - counts)[draw[of_turn]] + place]
        shuffled = np.append(in_order[np.argsort(of_turn + rng.random(len(of_turn)))], 0)
        walk, step = ragged(2 * sizes + 1)
        sign = np.where(step > sizes[walk], -1, np.sign(step))
        turn = (np.cumsum(sizes) - sizes)[walk] + (step - 1) % np.maximum(sizes, 1)[walk]
        return cls(walk, draw[walk], origin[walk], shuffled[turn], sign)

    def between(self, start: int, stop: int) -> Steps:
        return Steps(*(one[start:stop] for one in self))

    def holds(self, player: int) -> np.ndarray:
        """Mark the steps after which a player has the explained row's value."""
        return np.cumsum(self.sign * (self.player == player)) > 0


def ragged(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For lists of these sizes laid end to end, return each item's list and its place in that list."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) - (np.cumsum(sizes) - sizes)[owner]


class Networks(NamedTuple):
    """The draws' weights. Those that leave a column are sorted by draw, then by input, then by target."""

    starts: np.ndarray  # (draw, player + 1)
    columns: np.ndarray
    targets: np.ndarray  # The units come first, and then the outputs.
    weights: np.ndarray
    biases: np.ndarray  # (draw, target)
    outgoing: np.ndarray  # (draw, unit, output)

    @classmethod
    def of(cls, ensemble: Ensemble, players: int) -> Networks:
        layout, count, (draw, connection, weight) = (
            ensemble.draws.layout,
            len(ensemble.shares),
            ensemble.connections,
        )
        source, target, owner = (one[connection] for one in (layout.sources, layout.targets, layout.owners))
        biases, at = np.zeros((count, layout.units + layout.outputs)), source == 0
        biases[draw[at], target[at]] = weight[at]
        outgoing, at = np.zeros((count, layout.units, layout.outputs)), source >= layout.fan_in
        outgoing[draw[at], source[at] - layout.fan_in, target[at] - layout.units] = weight[at]
        keys = draw * players + owner
        at = np.flatnonzero(owner >= 0)
        at = at[np.argsort(keys[at], kind="stable")]
        starts = np.searchsorted(keys[at], np.arange(count)[:, None] * players + np.arange(players + 1))
        return cls(starts, source[at] - 1, target[at], weight[at], biases, outgoing)

    def outputs(self, steps: Steps, X: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Return the outputs as (row of X, step, output). The steps must begin with the start of a walk."""
        result = np.empty((len(steps.sign), self.outgoing.shape[2], len(X)))
        _walk(self, steps, np.array(X.T, order="C"), origins, result)
        return result.transpose(2, 0, 1)


@entry
def _walk(net: Networks, steps: Steps, X: np.ndarray, origins: np.ndarray, result: np.ndarray) -> None:
    units, (outputs, rows) = net.outgoing.shape[1], result.shape[1:]
    sums, activations = np.zeros((units + outputs, rows)), np.zeros((units, rows))
    at_start, change = np.empty(units + outputs), np.empty(rows)
    for s in range(len(result)):
        draw, origin = steps.draw[s], origins[steps.origin[s]]
        if steps.sign[s] == 0:
            _start(net, draw, origin, at_start, sums, activations)
        else:
            first, stop = net.starts[draw, steps.player[s]], net.starts[draw, steps.player[s] + 1]
            for c in range(first, stop):
                target, column = net.targets[c], net.columns[c]
                _add(sums[target], steps.sign[s] * net.weights[c], X[column], origin[column])
                if target < units and (c + 1 == stop or net.targets[c + 1] != target):
                    _activate(activations[target], sums[target], change)
                    for k in range(outputs):
                        _add(sums[units + k], net.outgoing[draw, target, k], change, 0.0)
        for k in range(outputs):
            copy(result[s, k], sums[units + k])


@inner
def _start(
    net: Networks,
    draw: int,
    origin: np.ndarray,
    totals: np.ndarray,
    sums: np.ndarray,
    activations: np.ndarray,
) -> None:
    """Evaluate a draw at a training row, and copy that state to every row."""
    units = len(activations)
    copy(totals, net.biases[draw])
    for c in range(net.starts[draw, 0], net.starts[draw, -1]):
        totals[net.targets[c]] += net.weights[c] * origin[net.columns[c]]
    for unit in range(units):
        activation, is_live = tanh(totals[unit]), False
        for k in range(len(totals) - units):
            totals[units + k] += net.outgoing[draw, unit, k] * activation
            is_live |= net.outgoing[draw, unit, k] != 0
        if is_live:
            fill(sums[unit], totals[unit])
            fill(activations[unit], activation)
    for target in range(units, len(totals)):
        fill(sums[target], totals[target])


@inner
def _add(into: np.ndarray, factor: float, values: np.ndarray, less: float) -> None:
    for i in range(len(into)):
        into[i] += factor * (values[i] - less)


@inner
def _activate(activations: np.ndarray, sums: np.ndarray, change: np.ndarray) -> None:
    for i in range(len(sums)):
        new = tanh(sums[i])
        change[i], activations[i] = new - activations[i], new
