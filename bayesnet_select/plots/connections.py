"""The network's connections, as a grid and as a diagram. Units are aligned across draws."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D

from bayesnet_select.checks import check_count
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.inputs.alignment import Connections, aligned_connections
from bayesnet_select.results.kinds import NetworkFit, as_kind
from bayesnet_select.results.prediction.predictor import prediction_names

TOP = 15
_FAINTEST = 0.15  # The diagram omits connections that are less probable than this.


class _Shown(NamedTuple):
    found: Connections  # This covers only the inputs that are shown.
    inputs: list[str]
    outputs: list[str]
    total: int


def plot_connections(
    idata: Trace, top: int = TOP, *, network: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the probability of each connection of the ``top`` inputs, as in Liang's figure 6.

    Units swap places between draws, so each draw's are first matched to the others' by their weights.
    """
    found, inputs, outputs, total = _shown(as_kind(NetworkFit, idata, network), top)
    units = len(found.live)
    leaving = np.hstack([found.out_of_units.T, np.full((len(outputs), len(outputs)), np.nan)])
    grid = np.vstack([np.hstack([found.into_units, found.shortcuts]), found.biases, leaving])
    ax = style.axes(ax, style.height_for(len(grid) + 2))
    edges = [np.arange(length + 1) - 0.5 for length in grid.shape[::-1]]
    mesh = ax.pcolormesh(*edges, np.ma.masked_invalid(grid), cmap="Blues", vmin=0, vmax=1, ec="white", lw=0.5)
    from_units = [f"(unit → {name})" for name in style.short_names(outputs, 14)]
    style.name_rows(ax, [*inputs, "(bias)", *from_units], 0)
    targets = [*(f"unit {unit + 1}" for unit in range(units)), *outputs]
    style.name_ticks(ax.xaxis, targets, 14, rotation=90)
    ax.tick_params(labelsize="small" if len(targets) < 15 else "x-small")
    ax.axvline(units - 0.5, color=style.GREY, lw=1)
    ax.axhline(len(inputs) - 0.5, color=style.GREY, lw=1)
    ax.set_xlabel("to (units aligned across draws)")
    ax.set_ylabel("from" if len(inputs) == total else f"from (the top {len(inputs)} of {total:,} inputs)")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    ax.figure.colorbar(mesh, ax=ax, label="probability of the connection", aspect=30).outline.set_visible(
        False
    )
    return ax


def plot_network(idata: Trace, top: int = TOP, *, network: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the network, with thicker edges for more probable connections. Units are aligned across draws."""
    found, inputs, outputs, total = _shown(as_kind(NetworkFit, idata, network), top)
    ax = style.axes(ax, style.height_for(max(len(inputs), 10)))
    units = np.flatnonzero(found.live > _FAINTEST)
    left, middle, right = _column(0, len(inputs)), _column(1, len(units)), _column(2, len(outputs))
    _edges(ax, left, right, found.shortcuts, style.ORANGE, "--", bow=0.25 / max(len(units), 3))
    _edges(ax, left, middle, found.into_units[:, units], style.BLUE, "-")
    _edges(ax, middle, right, found.out_of_units[units], style.BLUE, "-")
    ends = np.vstack([left, right])
    ax.scatter(ends[:, 0], ends[:, 1], s=36, color="#333333", zorder=3)
    ax.scatter(middle[:, 0], middle[:, 1], s=190, color="white", edgecolors="#333333", zorder=3)
    for unit, (x, y) in zip(units, middle, strict=True):
        ax.text(x, y, str(unit + 1), ha="center", va="center_baseline", fontsize="small", zorder=4)
    for names, places, side, align in ((inputs, left, -7, "right"), (outputs, right, 7, "left")):
        for text, place in zip(style.short_names(names, 22 if side < 0 else 14), places, strict=True):
            ax.annotate(
                text, place, (side, 0), textcoords="offset points", ha=align, va="center", parse_math=False
            )
    ax.set(xlim=(-0.06, 2.06), ylim=(1, 0), xticks=[], yticks=[])
    note = "" if len(inputs) == total else f"\nthe top {len(inputs)} of {total:,} inputs"
    ax.set_xlabel(f"units aligned across draws{note}", color=style.GREY)
    ax.spines[:].set_visible(False)
    keys = [Line2D([], [], color=style.BLUE), Line2D([], [], color=style.ORANGE, ls="--")]
    style.legend(ax, keys, ["through a unit", "shortcut"])
    return ax


def _shown(fit: NetworkFit, top: int) -> _Shown:
    check_count("top", top, 1)
    layout, found = fit.draws.layout, aligned_connections(fit.draws)
    position = {name: index for index, name in enumerate(layout.inputs)}
    inputs = [name for name in fit.table.index if name in position][:top]
    rows = [position[name] for name in inputs]
    found = found._replace(into_units=found.into_units[rows], shortcuts=found.shortcuts[rows])
    outputs = list(fit.draws.given_names or (["output"] if layout.outputs == 1 else fit.draws.family.outputs))
    if len(outputs) < layout.outputs:  # There is one output for each class, or they have no names.
        outputs = prediction_names(fit.draws, fit.record)
    return _Shown(found, inputs, outputs, len(layout.inputs))


def _column(x: float, count: int) -> np.ndarray:
    return np.column_stack([np.full(count, x), (np.arange(count) + 0.5) / max(count, 1)])


def _edges(
    ax: Axes,
    starts: np.ndarray,
    ends: np.ndarray,
    chances: np.ndarray,
    colour: str,
    dash: str,
    bow: float = 0.0,
) -> None:
    """Draw edges. ``bow`` bends them, so that a horizontal shortcut does not seem to cross a unit."""
    pairs, along = np.argwhere(chances > _FAINTEST), np.linspace(0, 1, 13 if bow else 2)[:, None]
    bend = 4 * along * (1 - along) * [0, bow]
    shown = chances[chances > _FAINTEST]
    heaviest = np.clip(60 / max(shown.sum(), 1), 0.9, 2.6)  # Thin the edges when there are many.
    lines = LineCollection(
        [starts[start] + along * (ends[end] - starts[start]) + bend for start, end in pairs],
        linewidths=0.3 + heaviest * shown**2,
        colors=[to_rgba(colour, 0.05 + 0.85 * chance**1.5) for chance in shown],
        linestyles=dash,
    )
    ax.add_collection(lines, autolim=False)
