"""Calibration and residual plots."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.kinds import SearchFit, as_fit
from bayesnet_select.results.prediction.calibration import by_prediction, wilson
from bayesnet_select.results.prediction.loo import loo, loo_obstacle
from bayesnet_select.results.prediction.predictor import Predictor

_MOST_ROWS = 2000
_MOST_POINTS = 600


def plot_calibration(idata: Trace, *, network: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot observed outcomes against leave-one-out predictions for the training rows.

    Classes are binned by predicted probability, with 90% intervals; of many, the likeliest class counts.
    Survival is binned by the risk at the horizon, against Kaplan and Meier's estimate in each bin.
    A BARS search cannot leave rows out, so its predictions are the fitted ones, which flatter it.
    """
    fit = as_fit(idata, network)
    predictor = fit.predictor
    if isinstance(fit, SearchFit):
        rows = predictor.chosen_rows(_MOST_ROWS)
        predicted, how = pd.DataFrame(predictor.by_draw(predictor.X[rows]).mean(axis=0), rows), "fitted"
    elif obstacle := loo_obstacle(fit):
        raise ValueError(obstacle)
    else:
        predicted, how = loo(fit, _MOST_ROWS).predictions, "leave-one-out"
    ax = style.axes(ax)
    by_task: dict[str | None, Callable[..., str]] = {"classification": _reliability, "survival": _at_horizon}
    draw = by_task.get(predictor.family.task, _scatter)
    ax.set_xlabel(f"{draw(ax, predictor, predicted)} ({how})", parse_math=False)
    return ax


def plot_residuals(idata: Trace, *, network: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot leave-one-out residuals against predictions, and mark the rows outside their 90% interval."""
    fit = as_fit(idata, network)
    if obstacle := loo_obstacle(fit):
        raise ValueError(obstacle)
    predictor, found = fit.predictor, loo(fit, _MOST_ROWS)
    if found.intervals is None or predictor.y is None:
        raise ValueError("plot_residuals needs a numeric target. For any other, use plot_calibration.")
    ax, few = style.axes(ax), found.predictions.iloc[:: len(found.predictions) // _MOST_POINTS + 1, 0]
    y, ends = predictor.y[few.index, 0], found.intervals.loc[few.index]
    inside = ((ends["lower"] <= y) & (y <= ends["upper"])).to_numpy()
    marks = [
        ax.scatter(few[some], (y - few)[some], 12, colour, marker=marker, lw=0, alpha=0.6)
        for some, colour, marker in ((inside, style.BLUE, "o"), (~inside, style.ORANGE, "^"))
    ]
    ax.axhline(0, color=style.GREY, ls="--", lw=1)
    ax.set_xlabel(f"predicted {style.short(predictor.outputs[0], 20)}", parse_math=False)
    ax.set_ylabel("observed less predicted")
    style.legend(ax, marks, ["inside its 90% interval", "outside"])
    return ax


def _reliability(ax: Axes, predictor: Predictor, predicted: pd.DataFrame) -> str:
    assert predictor.y is not None
    values = predicted.to_numpy()
    y = predictor.y[predicted.index]
    weights = predictor.row_weights[predicted.index]
    binary = values.shape[1] == 2
    said, came_true = (values[:, 1], y == 1) if binary else (values.max(axis=1), values.argmax(axis=1) == y)
    bins = int(np.clip(len(y) // 60, 4, 10))
    which = np.unique(np.minimum((said * bins).astype(int), bins - 1), return_inverse=True)[1]
    total = np.bincount(which, weights)
    mean, share = np.bincount(which, weights * said) / total, np.bincount(which, weights * came_true) / total
    _binned(ax, mean, share, *wilson(share, total**2 / np.bincount(which, weights**2)))
    return style.output_label(predictor, 1) if binary else "probability of the likeliest class"


def _at_horizon(ax: Axes, predictor: Predictor, predicted: pd.DataFrame) -> str:
    bins = by_prediction(predictor, predicted, 0, int(np.clip(len(predicted) // 80, 3, 10)))
    _binned(ax, *bins[["predicted", "observed", "lower", "upper"]].to_numpy().T)
    return style.output_label(predictor, 0)


def _binned(ax: Axes, mean: np.ndarray, share: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
    (ideal,) = ax.plot([0, 1], [0, 1], color=style.GREY, ls="--", lw=1)
    bars = ax.vlines(mean, lower, upper, color=style.PALE, lw=4)
    (points,) = ax.plot(mean, share, "o", color=style.BLUE)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), ylabel="share of rows in which it came true")
    style.legend(ax, [points, bars, ideal], ["observed", "90% interval", "ideal"])


def _scatter(ax: Axes, predictor: Predictor, predicted: pd.DataFrame) -> str:
    assert predictor.y is not None
    few = predicted.iloc[:: len(predicted) // _MOST_POINTS + 1, 0]
    points = ax.scatter(few, predictor.y[few.index, 0], 12, style.BLUE, lw=0, alpha=0.6)
    ideal = ax.axline((few.mean(), few.mean()), slope=1, color=style.GREY, ls="--", lw=1)
    ax.set_ylabel(f"observed {style.short(predictor.outputs[0])}", parse_math=False)
    style.legend(ax, [points, ideal], ["a row", "ideal"])
    return f"predicted {style.short(predictor.outputs[0], 20)}"
