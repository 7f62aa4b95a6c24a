"""Survival curves at a few values of one input."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesnet_select.checks import interval_quantiles
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.inputs.contrasts import usual_values
from bayesnet_select.results.inputs.partial_dependence import dependence_on
from bayesnet_select.results.kinds import as_fit

_ROWS, _TIMES = 400, 30


def plot_survival(
    idata: Trace, input: str, prob: float = 0.9, *, network: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the mean survival curve when all rows are given one value of ``input``, with its credible band.

    The values are a number's quartiles, or a category's four commonest levels.
    """
    fit, tails = as_fit(idata, network), interval_quantiles(prob)
    predictor, family = fit.predictor, fit.predictor.family
    if family.task != "survival" or predictor.y is None:
        raise ValueError("plot_survival needs a survival fit. For any other, use plot_effect.")
    dependence, X = dependence_on(predictor, input), predictor.background(_ROWS)
    coding, values = dependence.coding, usual_values(dependence)[: len(style.DASHES)]
    times = np.linspace(0, np.quantile(predictor.y[:, 0], 0.98), _TIMES)
    ax, lines = style.axes(ax), []
    for encoded, colour, dashes in zip(coding.encode(values), style.COLOURS, style.DASHES, strict=False):
        X[:, predictor.positions(coding.columns)] = encoded
        risks = predictor.averaged(partial(family.risk, times=times), predictor.linear(X), X)
        curves = 1 - risks.mean(axis=0)
        ax.fill_between(times, *np.quantile(curves, tails, axis=0), color=colour, alpha=0.2, lw=0)
        lines += ax.plot(times, curves.mean(axis=0), color=colour, ls=dashes, lw=2)
    ax.set(ylim=(0, 1.02), xlim=(0, times[-1]), ylabel="share with no event yet")
    ax.set_xlabel(style.short(fit.record.target_names[0] if fit.record else "time", 40), parse_math=False)
    names = [
        f"{value:,.4g}" if isinstance(value, float) else value for value in pd.Series(values).astype(object)
    ]
    style.legend(ax, lines, style.short_names(names, 16), columns=4)
    return ax
