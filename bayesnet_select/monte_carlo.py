"""Monte Carlo errors, which decide both when a run stops and its verdict. Draws are (chain, draw, ...)."""

import numpy as np
from scipy.stats import t as student

MANY_CHAINS = 8  # From this many chains on, the spread between them measures the error.
DRIFT = 0.1  # An inclusion is still moving if it changes by more between the halves of the chains.
POOLED_ERROR = 0.065  # At this error of an inclusion, one rerun in 150 moves it by 0.25.
PREDICTION_ERROR = 0.04  # The verdict allows a prediction this error, as a share of the predictions' span.
LEAST_EFFECTIVE_DRAWS = 10  # The verdict asks this of the median of the monitored predictions.
FINDING_LEVEL = 0.9  # A finding needs this probability by default, so a run is most careful near it.
_DRIFT_ALARMS = 0.002  # This is the false alarm rate of the test for drift.


def batch_errors(draws: np.ndarray, batches: int = 10) -> np.ndarray:
    """Return the standard error of the mean by batch means, which includes disagreement between chains."""
    means = np.concatenate([part.mean(axis=1) for part in np.array_split(draws, batches, axis=1)])
    return means.std(axis=0, ddof=1) / np.sqrt(len(means))


def chain_errors(draws: np.ndarray) -> np.ndarray:
    """Return the standard error of the mean from the spread between chains, however badly each mixes."""
    return batch_errors(draws, 1)


def pooled_ess(draws: np.ndarray) -> np.ndarray:
    """Return the effective sample size from the spread between chains. It is at most the number of draws."""
    count, variance = draws.shape[0] * draws.shape[1], draws.var(axis=(0, 1))
    return count * (variance + 1e-300) / (np.maximum(count * chain_errors(draws) ** 2, variance) + 1e-300)


def passing_share(draws: np.ndarray) -> np.ndarray:
    """Return the share of the variance between the chains' means that longer chains would remove."""
    between = draws.mean(axis=1).var(axis=0, ddof=1)
    return np.minimum((_changes(draws) ** 2).mean(axis=0) / 4 / np.maximum(between, 1e-300), 1)


def drifts(draws: np.ndarray) -> np.ndarray:
    """Return the mean change from the chains' first halves to their second, or 0 if it is not significant."""
    changes = _changes(draws)
    drift, error = np.abs(changes.mean(axis=0)), changes.std(axis=0, ddof=1) / np.sqrt(len(changes))
    return drift * (drift > error * student.isf(_DRIFT_ALARMS / 2, len(changes) - 1))


def _changes(draws: np.ndarray) -> np.ndarray:
    first, second = np.array_split(draws, 2, axis=1)
    return second.mean(axis=1) - first.mean(axis=1)
