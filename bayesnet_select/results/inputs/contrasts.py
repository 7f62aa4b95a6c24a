"""Which way, and how far, the mean prediction moves between two values of an input."""

from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.checks import check_choice, interval_quantiles
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.results.inputs.partial_dependence import PartialDependence
from bayesnet_select.results.kinds import as_fit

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


def hazard_ratio(dependence: PartialDependence, values: np.ndarray, prob: float = 0.9) -> pd.DataFrame:
    """Return the hazard ratio of each value to the first, as a geometric mean over the rows."""
    logs = dependence.means(values, lambda X: dependence.predictor.linear(X).swapaxes(0, 1))[..., 0]
    ratios = np.exp(logs[:, 1:] - logs[:, :1])
    return compared(np.stack([np.ones_like(ratios), ratios], axis=1), "ratio", prob)
