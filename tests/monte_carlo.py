"""Comparisons whose tolerance is counted in Monte Carlo standard errors."""

import numpy as np
from scipy import stats

LIMIT = 4.5  # A z-score passes this limit by chance once in 150,000 comparisons.
BATCHES = 40


def _batch_means(draws):
    parts = np.array_split(np.asarray(draws, dtype=float), max(BATCHES // len(draws), 5), axis=1)
    return np.concatenate([part.mean(axis=1) for part in parts])


def standard_error(draws):
    """Return the error of the mean of (chain, draw, ...) by batch means, which allow for autocorrelation."""
    means = _batch_means(draws)
    return means.std(axis=0, ddof=1) / np.sqrt(len(means))


def z_scores(draws, expected, expected_error=0.0):
    """Return the errors of the means, scaled so that they pass ``LIMIT`` as rarely as a standard Normal."""
    draws = np.asarray(draws, dtype=float)
    mean, count = draws.mean(axis=(0, 1)), np.prod(draws.shape[:2])
    # The error is itself estimated, so the ratio has Student's distribution.
    error = standard_error(draws) * stats.t.isf(stats.norm.sf(LIMIT), len(_batch_means(draws)) - 1) / LIMIT
    # A chain that sees too little of a rare event also understates its variance. So, as in a score test, an
    # indicator's variance is the one that the expected chance implies.
    is_indicator = np.isin(draws, (0, 1)).all(axis=(0, 1))
    understated = expected * (1 - np.asarray(expected)) / np.maximum(mean * (1 - mean), 1 / count)
    error = error * np.sqrt(np.where(is_indicator, np.maximum(understated, 1), 1))
    # An event too rare to have been seen still has an error of about one draw.
    return (mean - expected) / np.hypot(np.hypot(error, expected_error), 1 / count)


def assert_mean(draws, expected, expected_error=0.0, largest_error=None):
    """``largest_error`` stops a chain that hardly moves from passing by its own wide error."""
    z = z_scores(draws, expected, expected_error)
    assert np.abs(z).max() < LIMIT, f"mean {np.mean(draws, axis=(0, 1))}, expected {expected}, z {z}"
    if largest_error is not None:
        assert np.max(standard_error(draws)) < largest_error


def assert_same_mean(draws, other_draws):
    assert_mean(draws, np.mean(other_draws, axis=(0, 1)), standard_error(other_draws))
