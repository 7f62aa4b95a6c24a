"""The drift of the level over time."""

import numpy as np
from matplotlib.axes import Axes

from bayesnet_select.network.drift import DriftEffects
from bayesnet_select.plots import style
from bayesnet_select.results.fit import Fit

_MOST_CLASSES = 4


def drift_path(fit: Fit) -> np.ndarray:
    """Return the drift as (block, draw, output), in the target's units unless there is a link."""
    predictor = fit.predictor
    assert isinstance(predictor.effects, DriftEffects)
    return predictor.effects.path * (1.0 if predictor.family.link.scale_words else predictor.scaling[1])


def draw_drift(fit: Fit, ax: Axes) -> Axes:
    """Draw the posterior mean and a 90% band, against the time's column or else the rows in order."""
    predictor, drift, path = fit.predictor, fit.predictor.effects, drift_path(fit)
    assert isinstance(drift, DriftEffects)
    column, times = fit.record.time_name if fit.record else None, drift.times
    if column is None:
        times = np.cumsum(np.bincount(drift.blocks, minlength=len(times)))
    elif column in predictor.codings:
        times = predictor.codings[column].in_own_units(times)
    lines = []
    for by_draw, colour, dashes in zip(path.T[:_MOST_CLASSES], style.COLOURS, style.DASHES, strict=False):
        ax.fill_between(times, *np.quantile(by_draw, [0.05, 0.95], axis=0), color=colour, alpha=0.2, lw=0)
        lines += ax.plot(times, by_draw.mean(axis=0), color=colour, ls=dashes, lw=1.5)
    if lines[1:]:
        style.legend(ax, lines, style.short_names(predictor.outputs[: len(lines)], 16), columns=4)
    style.input_axis(style.axes(ax).xaxis, column or "rows, in order of time", times)
    ax.set_ylabel(f"drift{predictor.family.link.scale_words}")
    return ax
