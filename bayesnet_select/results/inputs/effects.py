"""How far, and which way, each input moves the prediction."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.checks import check_count, interval_quantiles
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.data.date_parts import CycleCoding
from bayesnet_select.data.grouping import as_list
from bayesnet_select.data.messages import quoted, suggestion
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.partial_dependence import PartialDependence, dependence_on, moved_by
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.prediction.predictor import Predictor

EFFECT_ROWS = 300
MEASURED_INPUTS = 40  # A report and the command line measure this many inputs.
_SURFACE_ROWS = 40
_TAIL = 0.01  # A curve omits this share at each end, so that outliers do not take up most of the axis.


class Surface(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    mean: np.ndarray  # (y, x, output)


@with_given_names
def effects(
    idata: Trace,
    inputs: Iterable[str] | None = None,
    prob: float = 0.9,
    output: Any = None,
    network: str | None = None,
) -> pd.DataFrame:
    """Return each input's ``effect``, largest first, between ``effect_lower`` and ``effect_upper``.

    The effect is the mean absolute change in a row's prediction when the input takes another row's value.
    It is in the target's units, or in probability. Unless ``output`` names one, it is all the probability
    that moves between classes, or the mean over several targets. A draw without the input counts as 0.
    """
    (fit, output), tails = as_fit(idata, network).narrowed(output), interval_quantiles(prob)
    predictor = fit.predictor
    index, rows = None if output is None else predictor.output_index(output), {}
    for name in named_inputs(fit, inputs):
        by_draw = moved_by(predictor, name, index) if fit.ever_uses(name) else np.zeros(1)
        rows[name] = [by_draw.mean(), *np.quantile(by_draw, tails)]
    table = pd.DataFrame(list(rows.values()), list(rows), ["effect", "effect_lower", "effect_upper"], float)
    return table.rename_axis("input").sort_values("effect", ascending=False, kind="stable")


def named_inputs(fit: Fit, inputs: Iterable[str] | None) -> list[str]:
    """Return the given names after checking them against the relevance table, or all of its names."""
    names = list(fit.table.index if inputs is None else map(str, as_list(inputs)))
    for name in names:
        if name not in fit.table.index:
            raise ValueError(f"There is no input named {quoted(name)}. {suggestion(name, fit.table.index)}")
    return names


def exchanged(predictor: Predictor, X: np.ndarray, names: list[str]) -> np.ndarray:
    """Return a copy of shuffled rows in which the named inputs take the previous row's values."""
    columns = predictor.positions([column for name in names for column in predictor.groups.get(name, [])])
    changed = X.copy()
    changed[:, columns] = np.roll(X[:, columns], 1, axis=0)
    return changed


def effect_curve(
    idata: Trace,
    input: str,
    prob: float = 0.9,
    points: int = 40,
    network: str | None = None,
    *,
    output: Any = None,
) -> pd.DataFrame:
    """Return the partial dependence: the mean prediction with all training rows at one value of ``input``.

    There is a row for each ``value``, in the input's own units, and each ``output``, with the posterior
    ``mean`` and a credible interval from ``lower`` to ``upper``. A category gives its ``points`` commonest
    levels, and an input with two values gives both. If the input was ever missing, the last value is missing.

    A date's curve is over the part of it that matters most: weekdays, months, hours, or dates for its trend.
    A name such as "date (season)" or "date (trend)" chooses the part. See ``date_parts``.
    The argument ``output`` keeps to one class, target or named output.
    """
    fit, output = as_fit(idata, network).with_data(input).narrowed(output)
    name = fit.predictor.outputs[fit.predictor.output_index(output)]
    curve = curve_of(dependence_on(fit.predictor, input), prob, check_count("points", points, 2))
    return curve if output is None else curve[curve["output"] == name].reset_index(drop=True)


def curve_of(dependence: PartialDependence, prob: float, points: int) -> pd.DataFrame:
    outputs, tails = dependence.predictor.outputs, interval_quantiles(prob)
    values = _grid(dependence, points, _TAIL) if len(dependence.values) != 2 else dependence.values
    if dependence.coding.missing:
        values = np.append(values, np.array([None]).astype(values.dtype))
    by_draw = dependence.means(values)
    lower, upper = np.quantile(by_draw, tails, axis=0)
    columns = {"mean": by_draw.mean(axis=0), "lower": lower, "upper": upper}
    return pd.DataFrame(
        {"value": np.tile(values, len(outputs)), "output": np.repeat(outputs, len(values))}
        | {name: column.T.ravel() for name, column in columns.items()}
    )


def effect_surface(predictor: Predictor, x: str, y: str, tail: float = _TAIL) -> Surface:
    """Return the posterior mean of the partial dependence on two inputs, over a grid."""
    if str(x) == str(y):
        raise ValueError(f"Both axes are {quoted(x)}. Name two different inputs.")
    predictor = predictor.varying(str(x)).varying(str(y))
    rows, points = (1, 80) if len(predictor.codings) == 2 else (_SURFACE_ROWS, 24)
    first, second, X = dependence_on(predictor, x), dependence_on(predictor, y), predictor.background(rows)
    across, up, lines = _grid(first, points, tail), _grid(second, points, tail), []
    for encoded in second.coding.encode(up):
        X[:, predictor.positions(second.coding.columns)] = encoded
        lines.append(
            np.concatenate([one.mean(axis=(0, 2)) for one in first.by_row(across, X, predictor.by_draw)])
        )
    return Surface(across, up, np.array(lines))


def _grid(dependence: PartialDependence, points: int, tail: float) -> np.ndarray:
    predictor, coding = dependence.predictor, dependence.coding
    if coding.kind == "category":
        return dependence.values[np.sort(np.argsort(-dependence.shares.to_numpy(), kind="stable")[:points])]
    if isinstance(coding, CycleCoding):
        return np.linspace(dependence.values[0], dependence.values[-1], points)
    ordered = np.sort(predictor.X[:, predictor.columns.index(coding.columns[0])]) * coding.scale + coding.mean
    low, high = ordered[int(tail * len(ordered))], ordered[-1 - int(tail * len(ordered))]
    if low == high:
        low, high = (coding.low, coding.high) if coding.low < coding.high else (low - 1, high + 1)
    return coding.in_own_units(np.linspace(low, high, points))
