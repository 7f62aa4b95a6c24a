"""Contrasts of the mean prediction, or of the hazard, between two values of an input."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.checks import check_choice, interval_quantiles
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.families.base import weighted_quantiles
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.effects import named_inputs
from bayesnet_select.results.inputs.partial_dependence import PartialDependence, dependence_on
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.prediction.predictor import Predictor

CONTRAST_DRAWS = 1000


def contrast(
    fit: Trace,
    name: str,
    a: Any,
    b: Any,
    scale: str = "difference",
    prob: float = 0.9,
    network: str | None = None,
) -> pd.DataFrame:
    """Compare the mean prediction over the training rows with an input set to ``b`` and set to ``a``.

    The ``estimate``, from ``lower`` to ``upper``, is a difference, a ratio or a ratio of odds.
    There is a row for each class if they are more than two, and otherwise one. None stands for missing.
    """
    check_choice("scale", scale, ("difference", "ratio", "odds"))
    predictor = as_fit(fit, network).predictor_with(CONTRAST_DRAWS)
    dependence = PartialDependence(predictor, predictor.codings.get(str(name)) or predictor.coding(name))
    means = dependence.means([dependence.checked(a), dependence.checked(b)])
    if scale == "odds" and not (
        predictor.family.link.gives_probability or (predictor.y is None and (abs(means - 0.5) <= 0.5).all())
    ):
        raise ValueError('scale="odds" needs a probability. Use "difference" or "ratio".')
    if scale == "ratio" and not (means > 0).all():
        raise ValueError('A ratio needs predictions above 0, and some are not. Use scale="difference".')
    table = compared(means, scale, prob).set_axis(pd.Index(predictor.outputs, name="output"))
    return table if predictor.has_several_outputs else table.iloc[[predictor.output_index(None)]]


@with_given_names
def hazard_ratios(
    idata: Trace, inputs: Iterable[str] | None = None, prob: float = 0.9, network: str | None = None
) -> pd.DataFrame:
    """Return each input's hazard ``ratio`` of ``b`` to ``a``, with an interval from ``lower`` to ``upper``.

    A number goes from its lower to its upper quartile, and a category from its commonest level to each
    other. Where the ratio depends on other inputs, it is the geometric mean over the training rows.

    If the fit lets effects change with time, ``ratio`` is also a geometric mean over the events' times. Then
    ``early_ratio`` holds at ``early_time``, by which a tenth of the events have happened, and ``late_ratio``
    at ``late_time``, after which a tenth remain. Each has its interval, such as ``early_lower``.
    """
    fit, _ = as_fit(idata, network), interval_quantiles(prob)
    predictor, rows = fit.predictor_with(CONTRAST_DRAWS), []
    if predictor.family.link.ratio_of != "hazard":
        raise ValueError("hazard_ratios needs a survival fit. For any other, use contrast or effect_curve.")
    members, times = (
        (one for row in named_inputs(fit, inputs) for one in predictor.members(row)),
        early_and_late(predictor),
    )
    for name in filter(predictor.can_vary, members):
        values = usual_values(dependence := dependence_on(predictor, name))
        ratios = np.hstack(hazard_ratio(dependence, values, prob))
        rows += [[name, values[0], value, *ratio] for value, ratio in zip(values[1:], ratios, strict=True)]
    numbers = [
        f"{when}{part}"
        for when in ("", *(f"{one}_" for one in times))
        for part in ("ratio", "lower", "upper")
    ]
    table = pd.DataFrame(rows, columns=["input", "a", "b", *numbers], dtype=object)
    table = table.astype(dict.fromkeys(numbers, float)).set_index("input")
    return table.assign(**{f"{when}_time": time for when, time in times.items()})


def early_and_late(predictor: Predictor) -> dict[str, float]:
    """Return the two times for which a survival fit's ratios are given, or none if they are constant."""
    if len(predictor.family.outputs) == 1 or predictor.y is None:
        return {}
    time, event = predictor.y.T
    early, late = weighted_quantiles(time, [0.1, 0.9], predictor.row_weights * event)
    return {"early": float(f"{early:.2g}"), "late": float(f"{late:.2g}")}


def compared(means: np.ndarray, scale: str, prob: float = 0.9) -> pd.DataFrame:
    """Summarise a contrast of (draw, 2, output) means: a difference by its mean, a ratio by its median."""
    if scale == "odds":
        means = means.clip(1e-15, 1 - 1e-15)
        means = means / (1 - means)
    by_draw = means[:, 1] - means[:, 0] if scale == "difference" else means[:, 1] / means[:, 0]
    lower, upper = np.quantile(by_draw, interval_quantiles(prob), axis=0)
    estimate = by_draw.mean(axis=0) if scale == "difference" else np.median(by_draw, axis=0)
    return pd.DataFrame({"estimate": estimate, "lower": lower, "upper": upper})


def usual_values(dependence: PartialDependence) -> np.ndarray:
    """Return the values to compare, reference first: a number's quartiles, or levels by frequency."""
    if dependence.coding.kind == "category":
        return dependence.values[np.argsort(-dependence.shares.to_numpy(), kind="stable")]
    quartiles = dependence.quantiles([0.25, 0.75])
    if quartiles[0] < quartiles[1]:
        return quartiles
    # The quartiles tie, so compare their value with the median of the rows on its more populous side.
    below, above = (
        dependence.shares.to_numpy()[side].sum()
        for side in (dependence.values < quartiles[0], dependence.values > quartiles[0])
    )
    return dependence.quantiles([0.5, 1 - above / 2] if above >= below else [below / 2, 0.5])


def hazard_ratio(dependence: PartialDependence, values: np.ndarray, prob: float = 0.9) -> list[pd.DataFrame]:
    """Return the hazard ratios of each value to the first: over all times, and then at any early and late."""
    predictor, times = dependence.predictor, list(early_and_late(dependence.predictor).values())

    def log_ratios(X: np.ndarray) -> np.ndarray:
        outputs = predictor.linear(X).swapaxes(0, 1)
        return np.dstack([outputs[..., 0], *(predictor.family.log_ratio_at(outputs, time) for time in times)])

    logs = dependence.means(values, log_ratios)
    by_time = np.exp(logs[:, 1:] - logs[:, :1]).transpose(2, 0, 1)
    return [compared(np.stack([np.ones_like(ratios), ratios], axis=1), "ratio", prob) for ratios in by_time]
