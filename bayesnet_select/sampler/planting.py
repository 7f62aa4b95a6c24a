"""A warm-up aid that adds the product of two columns to the network, if the residuals call for it.

A product needs two units at once, and the sharper the likelihood, the less either gains alone. All
chains can then miss it together, which no diagnostic shows. Planting keeps no distribution
invariant, so it must never follow the warm-up. The moves remove what does not belong.
"""

from __future__ import annotations

import numpy as np

from bayesnet_select.kernel.state import HIDDEN_LAYER, OUTPUT_LAYER, Workspace
from bayesnet_select.network.signs import with_signs
from bayesnet_select.sampler.problem import Problem

PLANTING_INTERVAL = 40  # A product is sought after every so many draws.
MOST_COLUMNS = 2000
MOST_PRODUCTS = 2e9  # One search covers at most this many rows times pairs.
BEND, SLANT = 0.66, 0.5  # These are where tanh curves most, and a standardised column's weight.
_BLOCK_ROWS = 32_768  # Copies of all the rows of a tall table would set the peak of memory.


def least_gain(problem: Problem) -> float:
    """Return a gain in log-likelihood that is a little more than the best of all pairs makes by chance."""
    return 2 * np.log(problem.layout.fan_in) + 2


def with_product(problem: Problem, w: Workspace, attempt: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the weights and indicators with a product added, or None if none is wanted or fits."""
    layout, rows = problem.layout, problem.rows
    absent = np.flatnonzero(w.counts.entering[: layout.units] == 0)[:2]
    if len(absent) < 2 or not 2 <= len(layout.columns) <= MOST_COLUMNS or not rows:
        return None
    output = attempt % layout.outputs
    slope, curve = w.now.slope[output, :rows], w.now.curve[output, :rows]
    pair, promise = _best_pair(problem.rough.X[1:, :rows], slope)
    columns = problem.exact.X[pair, :rows]
    # Nearly constant columns would need weights that the prior rules out.
    if not promise > least_gain(problem) or 100 * columns.var(axis=1).min() * w.variance[HIDDEN_LAYER] < 1:
        return None

    # tanh(b + x + y) - tanh(b + x - y) is nearly a multiple of x y, plus one of y that a shortcut cancels.
    incoming = SLANT * np.array([[1, 1], [1, -1]]) / columns.std(axis=1)
    biases = BEND - incoming @ columns.mean(axis=1)
    added = np.vstack([np.tanh(biases[:, None] + incoming @ columns), columns[1], np.ones(rows)])
    precision = np.einsum("ai,bi,i->ab", added, added, curve) + np.eye(4) / w.variance[OUTPUT_LAYER]
    newton_step = np.linalg.solve(precision, (added * slope).sum(axis=1))

    weights, on = w.weights.copy(), w.on.copy()
    (inner, outer), (inner_on, outer_on) = layout.split(weights), layout.split(on)
    entering, leaving = np.ix_(absent, np.array([0, *pair])), [*(layout.fan_in + absent), pair[1], 0]
    inner[entering], inner_on[entering] = np.column_stack([biases, incoming]), True
    outer[output, leaving] += newton_step
    outer_on[output, leaving] = True
    return with_signs(layout, weights, on), on


def _best_pair(X: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the two sources whose product best follows the slope, and the gain that a score test expects."""
    step = int(X.size * len(X) / MOST_PRODUCTS) + 1
    X, slope = X[:, ::step], slope[::step]
    means, (score, variance) = X.mean(axis=1, keepdims=True), np.zeros((2, len(X), len(X)), X.dtype)
    with np.errstate(all="ignore"):
        for start in range(0, len(slope), _BLOCK_ROWS):
            centred = X[:, start : start + _BLOCK_ROWS] - means
            weighted = centred * slope[start : start + _BLOCK_ROWS]
            score += weighted @ centred.T
            variance += weighted**2 @ (centred**2).T
        gain = np.nan_to_num(0.5 * score**2 / variance, posinf=0)
    gain = np.triu(gain, 1)
    return 1 + np.array(np.unravel_index(gain.argmax(), gain.shape)), float(gain.max())
