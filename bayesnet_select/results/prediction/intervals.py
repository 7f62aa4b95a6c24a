"""Posterior means and credible intervals of predictions that arrive a few rows at a time."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from bayesnet_select.checks import check_between, interval_quantiles


def mean_of(chunks: Iterable[np.ndarray]) -> np.ndarray:
    """Return the posterior mean of each row, given chunks of shape (draw, row, ...)."""
    return np.concatenate([chunk.mean(axis=0) for chunk in chunks])


def interval_of(chunks: Iterable[np.ndarray], prob: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and upper ends of each row's equal-tailed credible interval."""
    tails = interval_quantiles(prob)
    lower, upper = np.concatenate([np.quantile(chunk, tails, axis=0) for chunk in chunks], axis=1)
    return lower, upper


def quantiles_of(interval: Callable[[float], tuple[np.ndarray, np.ndarray]], q: Any) -> np.ndarray:
    """Return quantiles along a last axis, each as one end of the equal-tailed ``interval`` that it bounds."""
    levels = [check_between("Each of q", level, 0, 1) for level in np.ravel(q).tolist()]
    if not levels:
        raise ValueError("q is empty. Give at least one probability, such as [0.1, 0.5, 0.9].")
    ends = cache(interval)
    found = [ends(max(round(abs(2 * level - 1), 12), 1e-9)) for level in levels]
    chosen = [
        (a + b) / 2 if level == 0.5 else b if level > 0.5 else a
        for level, (a, b) in zip(levels, found, strict=True)
    ]
    return np.stack(chosen, axis=-1)
