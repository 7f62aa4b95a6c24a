"""A screen for the columns that deserve more proposals. It is fixed before the run, and so biases nothing."""

import numpy as np
from scipy.stats import rankdata

NEIGHBOURS = 3
FULL_ATTENTION = 100  # Up to this many columns, all are treated alike.
_FAVOURITES = 25  # Beyond this rank, a column's attention falls.
_ROWS = 1000  # The screen looks at no more rows than these.
_POOL = 2000  # Neighbours are sought among this many of the most promising columns.
_STEPS = 8  # The forward selection takes this many steps.


def attention(X: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return each column's chance of being offered entry in a sweep. ``targets`` is (line, row)."""
    columns = X.shape[1]
    if columns <= FULL_ATTENTION:
        return np.ones(columns)
    sample = _sample(X).astype(np.float32)
    terms = np.hstack([sample, _standardised(np.abs(sample))])  # These catch a trend and a U shape.
    residuals = _standardised(rankdata(targets.T[:: _stride(X)], axis=0)).astype(np.float32)
    best, taken = np.zeros(2 * columns), np.zeros((len(sample), 0), np.float32)
    # The strongest terms are taken out in turn, since they would hide the others.
    for _ in range(min(_STEPS, len(sample))):
        strength = np.abs(residuals.T @ terms).max(axis=0, initial=0).round(4)
        best = np.maximum(best, strength)
        taken = np.linalg.qr(np.column_stack([taken, terms[:, strength.argmax()]]))[0]
        residuals = _standardised(residuals - taken @ (taken.T @ residuals))
    ranks = rankdata(-best.reshape(2, columns).max(axis=0))
    return np.minimum(1, _FAVOURITES / ranks + (FULL_ATTENTION - 2 * _FAVOURITES) / columns)


def neighbours(X: np.ndarray, attention: np.ndarray) -> np.ndarray:
    """Return each source's most correlated other columns, negated where the correlation is negative."""
    columns, sample = X.shape[1], _sample(X)
    found = np.zeros((columns + 1, min(NEIGHBOURS, max(columns - 1, 0))), dtype=np.int64)
    pool = np.sort(np.argsort(-attention, kind="stable")[:_POOL])
    pooled = sample[:, pool]
    for start in range(0, columns, 256):
        # Rounding keeps the last bits of a threaded matrix product from changing the choice.
        correlation = (sample[:, start : start + 256].T @ pooled).round(6)
        strength, line = np.abs(correlation), np.arange(len(correlation))
        strength[start + line[:, None] == pool] = -1
        for place in range(found.shape[1]):
            best = strength.argmax(axis=1)
            found[1 + start + line, place] = (1 + pool[best]) * np.where(correlation[line, best] < 0, -1, 1)
            strength[line, best] = -1
    return found


def _stride(X: np.ndarray) -> int:
    return len(X) // _ROWS + 1


def _sample(X: np.ndarray) -> np.ndarray:
    return _standardised(X[:: _stride(X)])


def _standardised(values: np.ndarray) -> np.ndarray:
    values = values - values.sum(axis=0) / max(len(values), 1)
    return values / np.maximum(np.linalg.norm(values, axis=0), 1e-30)
