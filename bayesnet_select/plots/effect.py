"""The effect curve of one input."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.inputs.effects import curve_of
from bayesnet_select.results.inputs.partial_dependence import PartialDependence, dependence_on
from bayesnet_select.results.kinds import as_fit

_MOST_CLASSES = 4
_MOST_LEVELS = 12
_MOST_MARKS = 150


def plot_effect(
    idata: Trace,
    input: str,
    prob: float = 0.9,
    output: Any = None,
    *,
    network: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot ``effect_curve`` with its credible band, in the input's units, over a rug of training values.

    ``output`` names a class, a target or an output. Of many, the default is the four that move most.
    """
    fit, output = as_fit(idata, network).with_data(input).narrowed(output)
    dependence = dependence_on(fit.predictor, input)
    dependence.predictor.output_index(output)
    return draw_effect(
        dependence,
        curve_of(dependence, prob, _MOST_LEVELS if dependence.coding.kind == "category" else 40),
        output,
        ax,
    )


def draw_effect(
    dependence: PartialDependence, curve: pd.DataFrame, output: Any = None, ax: Axes | None = None
) -> Axes:
    predictor, coding = dependence.predictor, dependence.coding
    chosen = [predictor.output_index(output)]
    curves = [part for _, part in curve.groupby("output", sort=False)]
    several = output is None and predictor.has_several_outputs
    if several:
        chosen = sorted(np.argsort([-np.ptp(part["mean"]) for part in curves], kind="stable")[:_MOST_CLASSES])
    count, is_line = len(curves[0]) - bool(coding.missing), dependence.is_continuous
    ax, values, drawn = style.axes(ax), curves[0]["value"].to_numpy()[:count], []
    for place, index in enumerate(chosen):
        colour, shift = style.COLOURS[index % 10 if several else 0], 0.7 * ((place + 0.5) / len(chosen) - 0.5)
        if not is_line:
            drawn.append(_points(ax, curves[index], np.arange(len(curves[index])) + shift, colour, place))
            ax.set_xlim(-0.5, len(curves[index]) - 0.5)
            continue
        drawn.append(_band(ax, curves[index][:count], colour, place))
        if coding.missing:
            beyond = values[-1] + (values[-1] - values[0]) * (0.12 + shift / 10)
            _points(ax, curves[index][count:], np.array([beyond]), colour, place)
            if place == 0:
                ax.text(
                    beyond,
                    0.01,
                    "missing",
                    transform=ax.get_xaxis_transform(),
                    ha="center",
                    va="bottom",
                    size="small",
                    color=style.GREY,
                )
                ax.margins(x=0.06)
    if is_line:
        _rug(ax, dependence.observed.to_numpy(), values)
    else:
        shown = [
            f"{one:.6g}" if isinstance(one, float) else str(one)[: 10 if coding.kind == "date" else None]
            for one in values
        ]
        values = np.array(shown + ["(missing)"] * bool(coding.missing), dtype=object)
    cut = f" ({count} of {len(coding.levels):,} levels)" if count < len(coding.levels) else ""
    style.input_axis(ax.xaxis, coding.name, values)
    ax.xaxis.label.set_text(ax.get_xlabel() + cut)
    if several:
        names = style.short_names([predictor.outputs[index] for index in chosen], 20)
        style.legend(ax, drawn, names, columns=4 if max(map(len, names)) < 5 else 2)
        label, what = ("probability", "classes") if predictor.is_classifier else ("prediction", "outputs")
        ax.set_ylabel(
            f"{label}\n({len(names)} of {len(curves)} {what})" if len(names) < len(curves) else label
        )
        return ax
    ax.set_ylabel(style.output_label(predictor, chosen[0]), parse_math=False)
    if predictor.family.link.gives_probability:
        ax.set_ylim(-0.02, 1.02)
    return ax


def _band(ax: Axes, curve: pd.DataFrame, colour: str, place: int) -> Any:
    values = curve["value"].to_numpy()
    ax.fill_between(values, curve["lower"], curve["upper"], color=colour, alpha=0.2, lw=0)
    ax.margins(x=0.02)
    return ax.plot(values, curve["mean"], color=colour, ls=style.DASHES[place], lw=2)[0]


def _points(ax: Axes, curve: pd.DataFrame, positions: np.ndarray, colour: str, place: int) -> Any:
    ax.vlines(positions, curve["lower"], curve["upper"], color=colour, alpha=0.35, lw=4)
    return ax.plot(positions, curve["mean"], style.MARKERS[place], color=colour, ms=5)[0]


def _rug(ax: Axes, observed: np.ndarray, values: np.ndarray) -> None:
    inside = np.sort(observed[(observed >= values[0]) & (observed <= values[-1])])
    marks = np.unique(inside[:: len(inside) // _MOST_MARKS + 1])
    ax.vlines(marks, 0, 0.03, transform=ax.get_xaxis_transform(), color=style.GREY, lw=0.6, alpha=0.6)
