"""Posterior means and credible intervals of predictions that arrive a few rows at a time."""

from collections.abc import Iterable

import numpy as np

from bayesnet_select.checks import interval_quantiles


def mean_of(chunks: Iterable[np.ndarray]) -> np.ndarray:
    """Return the posterior mean of each row, given chunks of shape (draw, row, ...)."""
    return np.concatenate([chunk.mean(axis=0) for chunk in chunks])


def interval_of(chunks: Iterable[np.ndarray], prob: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper ends of each row's equal-tailed credible interval."""
    tails = interval_quantiles(prob)
    lower, upper = np.concatenate([np.quantile(chunk, tails, axis=0) for chunk in chunks], axis=1)
    return lower, upper
