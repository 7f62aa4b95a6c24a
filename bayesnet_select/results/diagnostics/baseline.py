"""Detect a fit that has learned nothing where a linear model does, which convergence checks miss."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold

from bayesnet_select.results.fit import Fit
from bayesnet_select.results.prediction.predictor import Predictor

_ROWS, _LEAST_ROWS, _DRAWS, _FOLDS = 2000, 30, 40, 3
_LITTLE = 0.05  # A fit that removes this share of the null model's loss has learned something.
_ERRORS = 4  # The linear model's gain must exceed this many standard errors.
_TIMES = 4  # It must also be this many times the fit's in-sample gain.
_HEDGE = 0.05  # The base rate gets this weight in the probabilities, since a fold may lack a class.


def baseline_faults(fit: Fit, remedy: str) -> list[str]:
    """Return a message, in a list, if the fit gains little and a cross-validated linear model gains much."""
    predictor = fit.predictor_with(_DRAWS)
    rows = predictor.chosen_rows(_ROWS)
    if len(rows) < _LEAST_ROWS or not is_plain(predictor):
        return []
    assert predictor.y is not None
    X, y, weights = predictor.X[rows], predictor.y[rows], predictor.row_weights[rows]
    targets = np.eye(len(predictor.outputs))[y] if predictor.is_classifier else y
    shares = weights / weights.sum()
    targets, fitted = targets / predictor.unit, predictor.by_draw(X).mean(axis=0) / predictor.unit
    base = _losses(predictor, targets, shares @ targets)
    gain = shares @ (base - _losses(predictor, targets, fitted))
    if not gain < _LITTLE * (shares @ base):
        return []
    allowed = fit.table.index[fit.table["prior_inclusion"] > 0]
    X = X[:, predictor.positions([column for name in allowed for column in predictor.groups[name]])]
    if not X.size:
        return []
    gains = base - _losses(predictor, targets, plain_predictions(predictor, X, targets, shares))
    plain_gain = shares @ gains
    if plain_gain <= max(_ERRORS * np.linalg.norm(shares * (gains - plain_gain)), _TIMES * gain):
        return []
    guess, loss = ("base rate", "log loss") if predictor.is_classifier else ("mean", "squared error")
    return [
        f"The fit predicts hardly better than the {guess}, though a plain linear model cuts the {loss} by "
        f"{plain_gain / (shares @ base):.0%} on rows that it has not seen. {remedy}"
    ]


def _losses(predictor: Predictor, targets: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    if predictor.is_classifier:
        return -np.log(np.maximum((targets * predictions).sum(axis=1), 1e-12))
    return ((targets - predictions) ** 2).sum(axis=1)


def is_plain(predictor: Predictor) -> bool:
    """Return whether an ordinary linear model suits: a mean, with no exposure, clusters or censoring."""
    has_mean = predictor.family.task is not None and predictor.family.y_columns == 1
    return predictor.exposure is None and predictor.clusters is None and has_mean


def plain_predictions(
    predictor: Predictor, X: np.ndarray, targets: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """Return the cross-validated predictions of a ridge or logistic regression."""
    predictions, weights = np.tile(shares @ targets, (len(X), 1)), shares / shares.mean()
    for train, test in KFold(_FOLDS, shuffle=True, random_state=0).split(X):
        if not predictor.is_classifier:
            model = RidgeCV(np.logspace(-1, 4, 6)).fit(X[train], targets[train], weights[train])
            predictions[test] = model.predict(X[test]).reshape(len(test), -1)
        elif np.ptp(codes := targets[train].argmax(axis=1)):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # A rough fit is enough here.
                warnings.filterwarnings("ignore", "The number of unique classes")
                # Scaling the weights down strengthens the penalty when there are many columns.
                model = LogisticRegression().fit(X[train], codes, weights[train] * min(1, 10 / X.shape[1]))
            predictions[test] *= _HEDGE
            predictions[np.ix_(test, model.classes_)] += (1 - _HEDGE) * model.predict_proba(X[test])
    return predictions
