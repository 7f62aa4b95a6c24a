"""Measures of predictive performance, and a check of the coverage of predictive intervals."""

import numpy as np
import pandas as pd

from bayesnet_select.data.censoring import KaplanMeier, discordance_losses
from bayesnet_select.data.observed import Observed
from bayesnet_select.families import families_for
from bayesnet_select.families.regression import log_likelihoods
from bayesnet_select.results.diagnostics.baseline import is_plain, plain_predictions
from bayesnet_select.results.prediction.calibration import Z, mean_error, wilson
from bayesnet_select.results.prediction.loo import COVERAGE, Loo, row_groups
from bayesnet_select.results.prediction.predictor import Predictor

_LEAST_ROWS = 40
_HIGHER_IS_BETTER = ("AUC", "concordance", "R²")
_QUARTERS = ("lowest", "second", "third", "highest")
# Coverage is a misfit if it falls short both by this much and by this many standard errors.
_SHORTFALL, _ERRORS = 0.05, 3


def measures(predictor: Predictor, found: Loo, index: int) -> pd.DataFrame:
    """Return each measure's ``score``, ``lower`` and ``upper``, beside ``no_input`` and a ``linear`` model.

    The family's own measure comes first. ``index`` is the class or the target that the others speak of.
    ``is_better`` is 1 where a paired comparison shows the model to be better than no input.
    """
    assert predictor.y is not None
    rows, model = found.predictions.index.to_numpy(), found.predictions.to_numpy() / predictor.unit
    y, shares, groups = predictor.y[rows], predictor.shares(rows), row_groups(predictor, rows)
    if predictor.family.y_columns > 1:
        curve = KaplanMeier.of(y, shares)
        plain = np.full(model.shape, 1 - curve.survival[curve.step_at(predictor.family.horizon)])
    else:
        y = y if predictor.is_classifier else y / predictor.unit
        targets = np.eye(len(predictor.outputs))[y] if predictor.is_classifier else y
        exposure = np.ones(len(y)) if predictor.exposure is None else predictor.exposure[rows]
        plain = np.outer(exposure / (shares @ exposure), shares @ targets)
    rivals = {"score": model, "no_input": plain}
    if is_plain(predictor) and predictor.X.shape[1] and len(rows) >= _LEAST_ROWS:
        rivals["linear"] = plain_predictions(predictor, predictor.X[rows], targets, shares)
    by_row = {name: _by_row(predictor, y, one, plain, shares, index) for name, one in rivals.items()}
    table = pd.DataFrame({name: {key: shares @ one for key, one in by_row[name].items()} for name in rivals})
    for key, values in by_row["score"].items():
        score = table.at[key, "score"]
        error = mean_error(values, shares, groups)
        gains = (values - by_row["no_input"][key]) * (1 if key in _HIGHER_IS_BETTER else -1)
        table.loc[key, "is_better"] = float(shares @ gains > Z * mean_error(gains, shares, groups) + 1e-12)
        ends = score - Z * error, score + Z * error
        if key.endswith("_rate") or key in ("AUC", "concordance"):
            ends = wilson(score, score * (1 - score) / error**2 if error > 1e-9 else 1 / (shares @ shares))
        table.loc[key, ["lower", "upper"]] = np.clip(ends, *((None, 1) if key == "R²" else (0, None)))
    table.loc[table.index == "absolute_error", table.columns != "is_better"] *= predictor.unit
    return table.dropna(subset="score")


def _by_row(
    predictor: Predictor, y: np.ndarray, said: np.ndarray, plain: np.ndarray, shares: np.ndarray, index: int
) -> dict[str, np.ndarray]:
    """Return values by row for each measure. Their mean is the measure, and their spread gives its error."""
    if not predictor.family.link.gives_probability:
        y, said, plain = (one[:, [index]] for one in (y, said, plain))
    losses = reversed(predictor.family.losses(y, said, plain, shares).items())
    values = {name: np.asarray(ours, dtype=float) for name, (ours, _) in losses}
    if predictor.is_classifier:
        # The AUC is the concordance of times in which the class is an event that comes first.
        is_it = y == index
        values["AUC"] = 1 - discordance_losses(np.column_stack([~is_it, is_it]), said[:, index], shares)
        values["brier_score"] = (is_it - said[:, index]) ** 2
    elif "discordance_rate" in values:
        values["concordance"] = 1 - values["discordance_rate"]
    elif total := shares @ (theirs := (y - plain)[:, 0] ** 2):
        left = shares @ (ours := (y - said)[:, 0] ** 2) / total
        values["R²"] = 1 - left - (ours - left * theirs) / total
    return values


def coverage(predictor: Predictor, found: Loo) -> pd.DataFrame:
    """Return the predicted ``mean``, ``observed`` mean and share ``covered`` in each quarter of the rows.

    The share's ``error`` allows for clusters, whose rows are missed together.
    """
    if found.intervals is None or len(found.predictions) < _LEAST_ROWS:
        return pd.DataFrame()
    assert predictor.y is not None
    predicted = found.predictions.iloc[:, 0].sort_values(kind="stable")
    y, ends = predictor.y[predicted.index, 0], found.intervals.loc[predicted.index].to_numpy()
    values = np.column_stack([predicted, y, (ends[:, 0] <= y) & (y <= ends[:, 1])])
    quarters = np.array_split(np.arange(len(y)), len(_QUARTERS))
    weights = predictor.row_weights[predicted.index]
    rows = [[len(some), *np.average(values[some], axis=0, weights=weights[some])] for some in quarters]
    table = pd.DataFrame(rows, list(_QUARTERS), ["rows", "mean", "observed", "covered"])
    errors = np.sqrt(COVERAGE * (1 - COVERAGE) / table["rows"].to_numpy())
    for at, some in enumerate(quarters if predictor.clusters is not None else ()):
        own = predicted.index[some].to_numpy()
        errors[at] = max(
            errors[at], mean_error(values[some, 2], predictor.shares(own), row_groups(predictor, own))
        )
    return table.assign(error=errors)


def misfit(predictor: Predictor, found: Loo) -> str | None:
    """Say in words where the intervals fail, if they do, and which family explains the target best."""
    if (table := coverage(predictor, found)).empty:
        return None
    assert predictor.y is not None and found.intervals is not None
    y = predictor.y[found.predictions.index, 0]
    short = table["covered"][table["covered"] < COVERAGE - np.maximum(_SHORTFALL, _ERRORS * table["error"])]
    if len(short):
        worst, covered = short.idxmin(), short.min()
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
