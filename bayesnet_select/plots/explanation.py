"""The reasons for one row's prediction, or for many rows'."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from pandas.api.types import is_numeric_dtype

from bayesnet_select.checks import check_count
from bayesnet_select.data.encoding import as_table
from bayesnet_select.plots import style
from bayesnet_select.results.explanation.shapley import BASELINE

_SHADES = LinearSegmentedColormap.from_list("values", [style.BLUE, "#C9CDD3", style.ORANGE]).with_extremes(
    bad=style.GREY
)


def plot_explanation(
    fit: Any, X: Any, top: int = 10, *, label: Any = None, ax: Axes | None = None, **row_data: Any
) -> Axes:
    """Plot ``fit.explain(X)`` for the ``top`` inputs. ``row_data`` is any ``exposure`` or ``clusters``.

    One row, such as ``X.iloc[[7]]``, gives the steps from the baseline to its prediction. Several rows give a
    dot for each row and input, coloured by the input's value.
    """
    if not hasattr(fit, "explain"):
        raise TypeError(f"plot_explanation needs a fitted estimator, and not a {type(fit).__name__}.")
    top, table = check_count("top", top, 1), fit.explain(X, label=label, **row_data)
    baseline, meaning = table.pop(BASELINE).iloc[0], style.short(fit._ensemble().for_label(label).meaning, 50)
    sizes = table.abs().mean().to_numpy()
    table = table.iloc[:, np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
    rows = pd.DataFrame(as_table(X)).infer_objects()
    rows = rows if hasattr(X, "columns") else rows.set_axis(fit.encoder_.inputs, axis="columns")
    ax = style.axes(ax, style.height_for(min(table.shape[1], top + 1) + 1))
    if len(table) == 1:
        _draw_steps(ax, table, rows, baseline, top)
    else:
        _draw_dots(ax, table, rows, top)
    ax.set_xlabel(meaning if len(table) == 1 else f"change in the {meaning}", parse_math=False)
    return ax


def _draw_steps(ax: Axes, table: pd.DataFrame, row: pd.DataFrame, baseline: float, top: int) -> None:
    names = [
        f"{style.short(name, 22)} = {_shown(row[name].iloc[0])}" if name in row else name
        for name in table.columns[:top]
    ]
    steps = table.to_numpy()[0]
    if len(steps) > top:
        names, steps = [*names, f"{len(steps) - top:,} more"], np.r_[steps[:top], steps[top:].sum()]
    ends, prediction = baseline + np.r_[0, np.cumsum(steps)], baseline + steps.sum()
    colours = np.where(steps > 0, style.ORANGE, style.BLUE).tolist()
    bars = ax.barh(range(len(steps)), steps, 0.6, ends[:-1], color=colours)
    ax.bar_label(bars, [_shown(step, 2, "+") for step in steps], padding=3, fontsize="small")
    lines = [
        ax.axvline(at, color=style.GREY, ls=dashes, lw=1, zorder=0)
        for at, dashes in ((baseline, ":"), (prediction, "-"))
    ]
    style.legend(ax, lines, [f"baseline: {_shown(baseline)}", f"this row: {_shown(prediction)}"])
    style.name_rows(ax, names, len(names))
    style.name_ticks(ax.yaxis, names, 40)
    ax.use_sticky_edges = False
    ax.margins(x=0.15)


def _draw_dots(ax: Axes, table: pd.DataFrame, rows: pd.DataFrame, top: int) -> None:
    heights, names = np.random.default_rng(0).uniform(-0.3, 0.3, len(table)), list(table.columns[:top])
    for place, name in enumerate(names):
        has_order = name in rows and (is_numeric_dtype(rows[name]) or rows[name].dtype.kind in "mM")
        ranks = rows[name].rank(pct=True).to_numpy(float, na_value=np.nan) if has_order else heights * np.nan
        ax.scatter(table[name], place + heights, s=9, color=_SHADES(ranks), alpha=0.8, lw=0)
    ax.axvline(0, color=style.GREY, lw=0.8, zorder=0)
    keys = [Line2D([], [], marker="o", ls="", color=one) for one in (style.BLUE, style.ORANGE, style.GREY)]
    style.legend(ax, keys, ["low value", "high value", "a level, or missing"])
    style.name_rows(ax, names, table.shape[1])


def _shown(value: Any, digits: int = 3, sign: str = "") -> str:
    if pd.isna(value):
        return "missing"
    if isinstance(value, float):
        return (
            f"{value:{sign},.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:{sign}.{digits}g}"
        )
    return style.short(str(value).removesuffix(" 00:00:00"), 15)
