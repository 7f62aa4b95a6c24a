"""Measures of predictive performance, and a check of the coverage of predictive intervals."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from bayesnet_select.data.observed import Observed
from bayesnet_select.families import families_for
from bayesnet_select.families.regression import log_likelihoods
from bayesnet_select.results.diagnostics.baseline import is_plain, plain_predictions
from bayesnet_select.results.prediction.loo import COVERAGE, Loo
from bayesnet_select.results.prediction.predictor import Predictor

_LEAST_ROWS = 40
_QUARTERS = ("lowest", "second", "third", "highest")
# Coverage is a misfit if it falls short both by this much and by this many standard errors.
_SHORTFALL, _ERRORS = 0.05, 3


def measures(predictor: Predictor, found: Loo) -> pd.DataFrame:
    """Return AUC and Brier score, or R², for the ``model``, a ``linear`` one, and one with ``no_input``."""
    if predictor.family.y_columns > 1 or len(found.predictions) < _LEAST_ROWS:
        return pd.DataFrame()
    assert predictor.y is not None
    rows = found.predictions.index.to_numpy()
    y, shares = predictor.y[rows], predictor.shares(rows)
    targets = np.eye(len(predictor.outputs))[y] if predictor.is_classifier else y / predictor.unit
    rivals = {"model": found.predictions.to_numpy() / predictor.unit}
    rivals["no_input"] = np.tile(shares @ targets, (len(y), 1))
    if is_plain(predictor) and predictor.X.shape[1]:
        rivals["linear"] = plain_predictions(predictor, predictor.X[rows], targets, shares)
    squares = {name: shares @ ((targets - one) ** 2).sum(axis=1) for name, one in rivals.items()}
    if not predictor.is_classifier:
        base = squares["no_input"]
        return pd.DataFrame({"R²": {name: 1 - one / base for name, one in squares.items() if base}}).T
    present = np.flatnonzero(np.ptp(targets, axis=0))
    if not len(present):
        return pd.DataFrame()
    areas = {
        name: roc_auc_score(targets[:, present], one[:, present], sample_weight=shares)
        for name, one in rivals.items()
    }
    halved = 2 if targets.shape[1] == 2 else 1  # Two classes count each error twice.
    return pd.DataFrame(
        {"AUC": areas, "Brier score": {name: one / halved for name, one in squares.items()}}
    ).T


def coverage(predictor: Predictor, found: Loo) -> pd.DataFrame:
    """Return the predicted ``mean``, ``observed`` mean and share ``covered`` in each quarter of the rows."""
    if found.intervals is None or len(found.predictions) < _LEAST_ROWS:
        return pd.DataFrame()
    assert predictor.y is not None
    predicted = found.predictions.iloc[:, 0].sort_values(kind="stable")
    y, ends = predictor.y[predicted.index, 0], found.intervals.loc[predicted.index].to_numpy()
    values = np.column_stack([predicted, y, (ends[:, 0] <= y) & (y <= ends[:, 1])])
    quarters = np.array_split(np.arange(len(y)), len(_QUARTERS))
    weights = predictor.row_weights[predicted.index]
    rows = [[len(some), *np.average(values[some], axis=0, weights=weights[some])] for some in quarters]
    return pd.DataFrame(rows, list(_QUARTERS), ["rows", "mean", "observed", "covered"])


def misfit(predictor: Predictor, found: Loo) -> str | None:
    """Say in words where the intervals fail, if they do, and which family explains the target best."""
    if (table := coverage(predictor, found)).empty:
        return None
    assert predictor.y is not None and found.intervals is not None
    y = predictor.y[found.predictions.index, 0]
    worst, error = table["covered"].idxmin(), np.sqrt(COVERAGE * (1 - COVERAGE) / table["rows"].min())
    if (covered := table["covered"].min()) < COVERAGE - max(_SHORTFALL, _ERRORS * error):
        fault = (
            f"In the {worst} quarter of the predictions, {COVERAGE:.0%} intervals cover only {covered:.0%}."
        )
    elif y.min() >= 0 and (below := (found.intervals["lower"] < 0).mean()) > _SHORTFALL:
        fault = f"The intervals reach below 0 for {below:.0%} of the rows, though no value does."
    else:
        return None
    rows = found.predictions.index
    exposure = None if predictor.exposure is None else predictor.exposure[rows]
    observed = Observed(_as_counted(y), predictor.row_weights[rows], exposure)
    fitted = found.predictions.iloc[:, 0].to_numpy() / observed.exposures / predictor.unit
    candidates = [family for family in families_for("regression") if family.suits(observed)]
    fixed = [family for family in candidates if not family.lacks_shape]
    learned, own = [family.name for family in candidates if family.lacks_shape], predictor.family.name
    best = next(iter(log_likelihoods(fixed, observed, fitted)), predictor.family).name
    best = learned[0] if best == own and learned else best
    if best == own or own in learned:
        return f"{fault} The noise differs between rows in a way that no family here allows for."
    return f'{fault} Try likelihood="{best}" (--likelihood {best}).'


def _as_counted(y: np.ndarray) -> np.ndarray:
    """Undo the rounding error that standardising leaves in whole numbers."""
    return y.round() if np.allclose(y, y.round(), rtol=0, atol=1e-9) and np.ptp(y) >= 1 else y
