"""The models of a BARS search."""

import numpy as np
from matplotlib.axes import Axes

from bayesnet_select.checks import check_count
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.kinds import SearchFit, as_kind

MOST_INPUTS = 20
_MOST_MODELS = 500


def plot_models(idata: Trace, top: int = 10, *, ax: Axes | None = None) -> Axes:
    """Plot the ``top`` models as columns, best first, with a mark for each input that a model has."""
    fit, top = as_kind(SearchFit, idata), check_count("top", top, 1)
    saved, has_input = fit.search, fit.structures.has_input[:top]
    position = {name: index for index, name in enumerate(saved.names)}
    inputs = [name for name in fit.table.index if name in position][:MOST_INPUTS]
    grid = has_input[:, [position[name] for name in inputs]]
    ax = style.axes(ax, style.height_for(len(inputs) + 2))
    colours = np.where(grid.ravel(), style.BLUE, "#E5E7EB").tolist()
    models, rows = np.indices(grid.shape).reshape(2, -1)
    ax.scatter(models, rows, 110, colours, marker="s", lw=0)
    style.name_rows(ax, inputs, len(saved.names))
    percents = [f"{100 * chance:.0f}" if chance >= 0.005 else "<1" for chance in saved.probabilities[:top]]
    ax.set(xlim=(-0.6, len(grid) - 0.4), xlabel="probability of the model (%)")
    ax.set_xticks(range(len(grid)), percents)
    above = ax.secondary_xaxis("top")
    above.set_xticks(range(len(grid)), saved.record.units[:top])
    above.set_xlabel("hidden units")
    for side in (ax, above):
        side.spines[:].set_visible(False)
        side.tick_params(length=0)
    ax.grid(False)
    return ax


def plot_visits(idata: Trace, *, ax: Axes | None = None) -> Axes:
    """Plot each model's visit frequency against its renormalised probability. The two should agree."""
    record = as_kind(SearchFit, idata).search.record
    if not record.paths.size:
        raise ValueError("An exhaustive search has no walkers, and so no visits. Use plot_models.")
    visited = np.flatnonzero(record.visits)[:_MOST_MODELS]
    shares = record.visits[visited] / record.paths.size
    least = 0.1 / record.paths.size
    ax = style.axes(ax)
    points = ax.scatter(
        np.maximum(record.renormalised[visited], least), shares, 16, style.BLUE, lw=0, alpha=0.7
    )
    (ideal,) = ax.plot([least, 1], [least, 1], color=style.GREY, ls="--", lw=1)
    ax.set(xscale="log", yscale="log", xlabel="renormalised probability", ylabel="share of the visits")
    style.legend(ax, [points, ideal], ["a model", "agreement"])
    return ax
