"""How much of some columns the others already tell."""

import numpy as np

_PENALTY = 1.0  # This is the information in one row of standardised columns.


def regressed_on(known: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes of a ridge regression of ``wanted`` on ``known``, and its leave-one-out residuals.

    Both are (row, column). Ordinary residuals would make many columns seem to explain a few rows.
    """
    known, wanted = known - known.mean(axis=0), wanted - wanted.mean(axis=0)
    scales = np.maximum(known.std(axis=0), 1e-12)
    left, values, right = np.linalg.svd(known / scales, full_matrices=False)
    slopes = (right.T * (values / (values**2 + _PENALTY))) @ (left.T @ wanted) / scales[:, None]
    leverage = 1 / len(known) + left**2 @ (values**2 / (values**2 + _PENALTY))
    return slopes, (wanted - known @ slopes) / np.maximum(1 - leverage, 1e-9)[:, None]
