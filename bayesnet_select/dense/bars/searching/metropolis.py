"""Metropolis-Hastings over models: the proposals, their Hastings factors and the walk."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from math import comb, exp, log
from random import Random
from typing import NamedTuple

import numpy as np

from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.space import Model, ModelSpace


class Move(NamedTuple):
    added: int
    dropped: int
    units: int

    def reverse(self) -> "Move":
        return Move(self.dropped, self.added, -self.units)


_SWAP = Move(1, 1, 0)
# The kind is drawn first, so that a few drops and changes of size are not drowned by hundreds of additions.
_FORWARD = {
    Move(1, 0, 0): 28,  # This move and the next are Lee's own.
    Move(0, 0, 1): 6,
    _SWAP: 16,  # Correlated inputs trade places.
    Move(0, 0, 2): 1,  # A bump needs two units at once.
    Move(1, 0, 1): 2,
    Move(1, 0, 2): 2,
    Move(1, 0, -1): 1,
    Move(2, 0, 0): 1,  # An interaction needs two inputs at once.
    Move(2, 0, 2): 1,
    Move(2, 0, 3): 2,
}
# A move and its reverse are equally likely, so only the numbers of neighbours enter the Hastings factor.
_CHANCES = _FORWARD | {move.reverse(): chance for move, chance in _FORWARD.items()}
_PARTNER_SHARE = 0.75  # This share of the swaps exchanges an input for one of its partners.
_LEAST_CORRELATION = 0.5  # Inputs are partners only above this correlation.
_MOST_PARTNERS = 4  # A column chooses this many at most, though more may choose it.
_MOST_ROWS = 2000  # Correlations are estimated from about this many rows.


@dataclass(frozen=True, eq=False)
class Proposal:
    """Proposes a neighbouring model. ``partners`` is as ``find_partners`` returns it."""

    space: ModelSpace
    partners: Mapping[int, Sequence[int]] = field(default_factory=dict)
    chances: Mapping[Move, float] = field(default_factory=_CHANCES.copy)

    def __call__(self, model: Model, rng: Random) -> tuple[Model, float]:
        """Return a neighbour and the log Hastings factor, or the model itself if the move is impossible."""
        moves, cumulative = self._lottery
        move = moves[bisect(cumulative, rng.random() * cumulative[-1])]
        inside = [index for index in model.inputs if index not in self.space.forced]
        if move == _SWAP and inside and self.partners and rng.random() < _PARTNER_SHARE:
            inputs, ratio = self._swap_partners(model, inside, rng)
        else:
            inputs, ratio = self._change_at_random(model, inside, move, rng)
        proposed = Model(tuple(sorted(inputs)), model.units + move.units)
        return (proposed, log(ratio)) if ratio and proposed in self.space else (model, 0.0)

    def tuned(self, paths: Sequence[Sequence[Model]]) -> "Proposal":
        """Return a proposal that tries each kind of move more often if these paths often accepted it."""
        accepted = Counter(_between(*pair) for path in paths for pair in pairwise(path) if pair[0] != pair[1])
        rates = {move: (accepted[move] + accepted[move.reverse()]) / self.chances[move] for move in _CHANCES}
        usual = sum(rates[move] * chance for move, chance in _CHANCES.items()) / sum(_CHANCES.values())
        if not usual:
            return self
        chances = {move: chance * min(max(rates[move] / usual, 0.25), 2) for move, chance in _CHANCES.items()}
        return replace(self, chances=chances)

    @cached_property
    def _lottery(self) -> tuple[list[Move], list[float]]:
        return list(self.chances), list(accumulate(self.chances.values()))

    def _change_at_random(
        self, model: Model, inside: list[int], move: Move, rng: Random
    ) -> tuple[set[int], float]:
        """Return the new inputs and the Hastings factor, which is 0 if there is no such neighbour."""
        inputs, outside = set(model.inputs), len(self.space.free) - len(inside)
        forward = _neighbours(move, len(inside), outside)
        if not forward:
            return inputs, 0.0
        while len(inputs) < len(model.inputs) + move.added:
            inputs.add(rng.choice(self.space.free))
        if move.dropped:
            inputs.difference_update(rng.sample(inside, move.dropped))
        growth = move.added - move.dropped
        return inputs, forward / _neighbours(move.reverse(), len(inside) + growth, outside - growth)

    def _swap_partners(self, model: Model, inside: list[int], rng: Random) -> tuple[set[int], float]:
        inputs, leaving = set(model.inputs), rng.choice(inside)
        partners = self.partners.get(leaving)
        if not partners or (entering := rng.choice(partners)) in inputs:
            return inputs, 0.0
        return inputs ^ {leaving, entering}, len(partners) / len(self.partners[entering])


def _neighbours(move: Move, inside: int, outside: int) -> int:
    return comb(outside, move.added) * comb(inside, move.dropped)


def _between(old: Model, new: Model) -> Move:
    common = len(set(old.inputs) & set(new.inputs))
    return Move(len(new.inputs) - common, len(old.inputs) - common, new.units - old.units)


def find_partners(problem: SearchProblem, free: Sequence[int]) -> dict[int, list[int]]:
    """Return, for each free input, the free inputs that correlate with it most. The relation is mutual."""
    owners = np.array([index for index in free for _ in problem.input_columns[index]])
    columns = [column for index in free for column in problem.input_columns[index]]
    values = problem.X[:: 1 + len(problem.X) // _MOST_ROWS, columns].T
    values = values - values.mean(axis=1, keepdims=True)
    values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-12)
    partners = defaultdict(set)
    for owner, column in zip(owners.tolist(), values, strict=True):
        strength = np.abs(values @ column) * (owners != owner)
        close = np.flatnonzero(strength > _LEAST_CORRELATION)
        for other in owners[close[np.argsort(-strength[close], kind="stable")[:_MOST_PARTNERS]]].tolist():
            partners[owner].add(other)
            partners[other].add(owner)
    return {index: sorted(others) for index, others in partners.items()}


def walk(
    start: Model,
    propose: Proposal,
    score: Callable[[Model], float],
    steps: int,
    rng: Random,
    prepare: Callable[[Model, Model], None] | None = None,
) -> list[Model]:
    """Return the model after each step. ``score`` is the log posterior, up to a constant.

    ``prepare(proposed, current)`` runs before the two are compared, and may fit the proposed model.
    """
    current, path = start, []
    for _ in range(steps):
        proposed, log_hastings = propose(current, rng)
        if prepare is not None:
            prepare(proposed, current)
        if proposed is not current:
            log_ratio = score(proposed) - score(current) + log_hastings
            if log_ratio >= 0 or rng.random() < exp(log_ratio):
                current = proposed
        path.append(current)
    return path
