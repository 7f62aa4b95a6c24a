"""Exact sums over the sets of inputs, where a set's weight is the product of its members' odds.

The totals by size are elementary symmetric polynomials. Inputs with equal odds give them in closed form, and
two parts' totals combine by convolution.
"""

import numpy as np
from scipy.special import softmax

from bayesnet_select.network.set_priors import log_subsets


class WeightedSets:
    """``log_odds`` must be sorted. ``log_totals`` has the log weight of all sets of 0, 1, ... inputs."""

    log_totals: np.ndarray

    def __init__(self, log_odds: np.ndarray) -> None:
        self.inputs, steps = len(log_odds), 1 + np.flatnonzero(np.diff(log_odds))
        halves = np.split(log_odds, [steps[len(steps) // 2]]) if len(steps) else []
        self.parts = [WeightedSets(half) for half in halves]
        if not self.parts:
            self.log_totals = log_subsets(self.inputs) + np.append(0.0, log_odds.cumsum())
            return
        few, many = sorted((part.log_totals for part in self.parts), key=len)
        padding = np.full(len(few) - 1, -np.inf)
        self.log_totals = _log_correlate(np.concatenate([padding, many, padding]), few[::-1])

    def inclusion(self, log_mass: np.ndarray) -> np.ndarray:
        """Return each input's inclusion, given the log of a set's mass over its weight, by size."""
        if not self.parts:
            mean = softmax(log_mass + self.log_totals) @ np.arange(self.inputs + 1)
            return np.full(self.inputs, mean / max(self.inputs, 1))
        pairs = zip(self.parts, self.parts[::-1], strict=True)
        return np.hstack([a.inclusion(_log_correlate(log_mass, b.log_totals)) for a, b in pairs])

    def draw(self, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a set of each size in proportion to its weight, as booleans of shape (sets, inputs)."""
        if not self.parts:
            return rng.random((len(sizes), self.inputs)).argsort(axis=1) < sizes[:, None]
        first, second = self.parts
        rest = sizes[:, None] - np.arange(first.inputs + 1)
        log_chance = first.log_totals + second.log_totals[rest.clip(0, second.inputs)]
        log_chance[(rest < 0) | (rest > second.inputs)] = -np.inf
        taken = (log_chance + rng.gumbel(size=rest.shape)).argmax(axis=1)
        return np.hstack([first.draw(taken, rng), second.draw(sizes - taken, rng)])


def _log_correlate(long: np.ndarray, short: np.ndarray) -> np.ndarray:
    """Return the log of ``np.correlate`` of the exponentials, which would overflow."""
    count = len(long) - len(short) + 1
    if count < len(short):
        return np.array([np.logaddexp.reduce(long[at : at + len(short)] + short) for at in range(count)])
    total = np.full(count, -np.inf)
    for at, value in enumerate(short):
        np.logaddexp(total, long[at : at + count] + value, out=total)
    return total
