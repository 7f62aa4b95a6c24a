"""The sample of a tall table's rows on which the warm-up starts, and which gives the stand-in's precision.

It is a priority sample: rows with rare values are sure to be in, and the others stand
for those left out. It shapes only proposals, so it cannot bias the draws.
"""

from typing import NamedTuple

import numpy as np

FIRST_ROWS = 1024  # The warm-up starts on so many rows, and keeps doubling them.
SAMPLED_ROWS = 16384  # With fewer, the likelihood rejected most batches of a large network.
_LONGEST = 200  # A longer warm-up reaches all the rows no later than one of this length.
_GROWING_SHARE = 0.85
_STANDING_OUT = 0.5  # This much of the sample goes to the rows by their leverage, and the rest evenly.


def sample_first(X: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return an order of the rows in which any first part is a sample, and the sampled rows' multipliers.

    There are no multipliers where a sample would save little.
    """
    leverage = np.full(len(X), 1e-300)
    for column in X.T:
        squares = weights * (column - column.mean()) ** 2
        leverage += squares / max(squares.sum(), 1e-300)
    size = _STANDING_OUT * leverage / leverage.sum() + (1 - _STANDING_OUT) * weights / weights.sum()
    priority = size / (1 - np.random.default_rng(0).random(len(X)))
    order = np.argsort(-priority, kind="stable")
    if len(X) < 1.5 * SAMPLED_ROWS:
        return order, None
    boost = priority[order[SAMPLED_ROWS]] / np.maximum(size[order[:SAMPLED_ROWS]], 1e-300)
    return order, np.maximum(boost, 1).astype(np.float32)


def boost_among(boost: np.ndarray, rows: int) -> np.ndarray:
    """Return the multipliers for a problem that has only the first ``rows``."""
    if rows <= SAMPLED_ROWS or boost.max() == 1:
        return np.ones(rows, dtype=np.float32)
    # A row's chance of being among the first rows grows with their number, until it is sure.
    low, high = 1.0, float(boost.max())
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if np.minimum(boost, middle).sum() < rows else (low, middle)
    return np.minimum(boost, low).astype(np.float32)


class Stage(NamedTuple):
    rows: int
    stop: int  # the draw at which it ends


def stages(rows: int, tune: int) -> list[Stage]:
    """Return the stages of the warm-up that come before all the rows are used."""
    sizes = [FIRST_ROWS << doublings for doublings in range((2 * rows // 3 // FIRST_ROWS).bit_length())]
    edges = [int(_GROWING_SHARE * min(tune, _LONGEST) * at / len(sizes)) for at in range(len(sizes) + 1)]
    return [Stage(size, edges[at + 1]) for at, size in enumerate(sizes) if edges[at] < edges[at + 1]]
