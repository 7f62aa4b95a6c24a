"""Which training rows each draw is compared with, and how much each comparison counts.

Comparing every draw with every row would repeat much the same sum hundreds of times. Instead the rows are
dealt out among the draws, so that each draw gets low and high predictions, and all rows are used alike.
"""

import numpy as np
from scipy import sparse

from bayesnet_select.results.explanation.walks import ragged

_RIDGE = 1e-3


def dealt(
    counts: np.ndarray, predictions: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the draw and the training row of each walk, given how many walks each draw has."""
    draw, place = ragged(counts)
    levels = (place + rng.random(len(draw))) / counts[draw]
    order = np.argsort(predictions, kind="stable")
    reached, rows = np.cumsum(weights[order]) / weights.sum(), np.empty_like(draw)
    rows[np.argsort(levels)] = order[np.searchsorted(reached, (np.arange(len(draw)) + 0.5) / len(draw))]
    return draw, rows


def calibrated(draw: np.ndarray, shares: np.ndarray, controls: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return the walks' weights, under which the ``controls`` (walk, control) have their known ``means``.

    This is the regression estimator of survey sampling. The first control is matched exactly, and the others
    nearly. The weights of each draw's walks still sum to its share.
    """
    counts = np.bincount(draw)
    weights = (shares / counts)[draw]
    averaging = sparse.csr_array((1 / counts[draw], (draw, np.arange(len(draw)))))
    centred = controls - (averaging @ controls)[draw]
    covariance = (centred.T * weights) @ centred + np.diag(np.r_[1e-18, np.full(len(means) - 1, _RIDGE)])
    return weights * (1 + centred @ np.linalg.solve(covariance, means - weights @ controls))
