"""Evens out very unequal survey weights, as far as they say nothing of the target that the inputs do not.

A few large weights leave a sample with the evidence of a few rows. To learn the target given the inputs, only
the part of the weights that follows the target is needed (Pfeffermann and Sverchkov, 1999).
"""

import numpy as np
from scipy.special import ndtri

from bayesnet_select.auto import stiff
from bayesnet_select.data.observed import Observed
from bayesnet_select.data.weights import as_evidence

_LEAST_ROWS, _ROWS_A_COLUMN = 100, 5  # With fewer rows, the test would miss too much.
_LEAST_WASTE = 3.0  # Weights stay as they are unless they make the rows count this many times less.
_LEAST_SCORE, _FALSE_ALARMS = 2.0, 0.05
_MOST_RAISED = 30.0  # No weight rises more than this many times, so a row that should hardly count stays so.
_CLIP = 3.0  # No value counts as more standard deviations than this, so that no few rows decide.


def evened(weights: np.ndarray, X: np.ndarray, observed: Observed, classes: int) -> np.ndarray | None:
    """Return the weights that a fit needs, or None if it needs these.

    Given the inputs, the log weights may rise with the target, as where one outcome was oversampled. If they
    also follow the target's slope on an input, or its spread, they are kept.
    """
    evidence, rows = as_evidence(weights).sum(), len(X)
    if (
        rows < max(_LEAST_ROWS, _ROWS_A_COLUMN * X.shape[1], _LEAST_WASTE * evidence)
        or X.shape[1] > stiff.COLUMNS
    ):
        return None
    by_column = (observed._replace(y=column) for column in observed.y.reshape(rows, -1).T)
    targets = stiff.ridge_residuals(X, np.hstack([stiff.responses(one, classes) for one in by_column]))
    some = np.random.default_rng(0).permutation(rows)[: stiff.ROWS]
    inputs, seen, logs = X[some], targets[some], np.log(weights[some])
    design = np.column_stack([np.ones(len(some)), inputs])
    follows = np.abs(_scores(logs, seen, design)) > _LEAST_SCORE
    design = np.hstack([design, seen[:, follows]])
    slopes = np.linalg.lstsq(design, logs, rcond=None)[0]
    rest, columns = logs - design @ slopes, _tamed(inputs)
    scores = [_scores(rest, seen**2, design), _scores(rest**2, seen, design[:, : 1 + X.shape[1]])]
    for shape in (columns, _tamed(np.abs(columns))):
        scores += [_scores(rest, target[:, None] * shape, design) for target in seen.T]
    sizes = np.abs(np.concatenate(scores))
    if sizes.max() > -ndtri(_FALSE_ALARMS / 2 / len(sizes)):
        return None
    needed = np.exp(targets[:, follows] @ slopes[1 + X.shape[1] :])
    spare = weights / weights.max() / needed
    needed *= np.minimum(_MOST_RAISED * spare / spare.mean(), 1)
    return needed if as_evidence(needed).sum() > 2 * evidence else None


def _scores(values: np.ndarray, terms: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Return a robust z-score for the partial correlation of the values with each term, given the design."""
    both = np.column_stack([values, terms])
    both -= design @ np.linalg.lstsq(design, both, rcond=None)[0]
    products = both[:, :1] * both[:, 1:]
    return products.sum(axis=0) / np.sqrt((products**2).sum(axis=0) + 1e-12)


def _tamed(columns: np.ndarray) -> np.ndarray:
    return stiff.standardised(columns).clip(-_CLIP, _CLIP)
