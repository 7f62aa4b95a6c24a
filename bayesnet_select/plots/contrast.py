"""A forest plot of one contrast in subgroups of the rows."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.inputs.contrasts import contrast
from bayesnet_select.results.inputs.subgroups import MISSING
from bayesnet_select.results.kinds import as_fit

_MOST_SUBGROUPS = 30
_SCALES = {"difference": "difference in", "ratio": "ratio of", "odds": "odds ratio for the"}


def plot_contrast(
    fit: Trace,
    name: str,
    a: Any,
    b: Any,
    scale: str = "difference",
    prob: float = 0.9,
    *,
    by: Any = None,
    rows: Any = None,
    output: Any = None,
    network: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot ``contrast`` with its interval, for each subgroup. Their differences stand on the right.

    ``output`` names a class or a target. Of many, the default is the one that moves most.
    """
    predictor = (view := as_fit(fit, network)).predictor
    index, table = predictor.output_index(output), contrast(view, name, a, b, scale, prob, by=by, rows=rows)
    no_effect = float(scale != "difference")
    if predictor.has_several_outputs:
        sizes = (table["estimate"] - no_effect).abs().to_numpy().reshape(-1, len(predictor.outputs))
        index = int(sizes.mean(axis=0).argmax()) if output is None else index
        table = table[index :: len(predictor.outputs)]
    total, table = len(table), table.head(_MOST_SUBGROUPS)
    ax, places = style.axes(ax, 0.6 + style.height_for(len(table))), np.arange(len(table))
    ax.axvline(no_effect, color=style.GREY, lw=0.8)
    ax.hlines(places, table["lower"], table["upper"], color=style.PALE, lw=4)
    ax.plot(table["estimate"], places, "o", color=style.BLUE)
    what = style.output_label(predictor, index).replace("\n", " ")
    versus = f"{style.short(name)}: {_text(b)} against {_text(a)}, with {100 * prob:g}% intervals"
    ax.set_xlabel(f"{_SCALES[scale]} {what}\n{versus}", parse_math=False)
    if by is None:
        style.name_rows(ax, ["all rows" if rows is None else "the chosen rows"], 1)
        return ax
    style.name_rows(ax, list(map(_text, table.index.get_level_values(0))), len(table))
    cut = f"\n({len(table)} of {total:,} subgroups)" * (len(table) < total)
    ax.set_ylabel(style.short(by, 20) + cut, parse_math=False)
    ends = table[["difference", "difference_lower", "difference_upper"]].to_numpy()[1:]
    beside = ax.secondary_yaxis("right")
    beside.set_yticks(places, ["reference", *("{:+,.3g} ({:,.3g} to {:,.3g})".format(*one) for one in ends)])
    beside.tick_params(length=0, labelsize="small")
    beside.spines["right"].set_visible(False)
    beside.set_ylabel("difference from the first")
    return ax


def _text(value: Any) -> str:
    return MISSING if pd.isna(value) else f"{value:.12g}" if isinstance(value, float) else style.short(value)
