"""The prediction over two inputs: as a surface, and as the regions that each class wins."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.dates import date2num
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import distance_transform_edt

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.inputs.effects import Surface, effect_surface
from bayesnet_select.results.inputs.partial_dependence import dependence_on
from bayesnet_select.results.kinds import as_fit

_MOST_POINTS = 400


def plot_surface(
    idata: Trace,
    x: str | None = None,
    y: str | None = None,
    output: Any = None,
    *,
    network: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the mean prediction over two inputs, by default the most relevant, averaged over the others.

    ``output`` names a class, a target or an output. Of many, the default is the one that moves most.
    """
    fit, output = as_fit(idata, network).narrowed(output)
    predictor, (x, y) = fit.predictor, _pair(fit, x, y)
    index, surface = predictor.output_index(output), effect_surface(predictor, x, y)
    if output is None and predictor.has_several_outputs:
        index = int(np.ptp(surface.mean, axis=(0, 1)).argmax())
    ax = style.axes(ax)
    across, up, mean = _laid_out(ax, x, y, surface)
    levels = MaxNLocator(10, steps=[1, 2, 5, 10]).tick_values(
        mean[..., index].min() - 1e-9, mean[..., index].max() + 1e-9
    )
    if predictor.family.link.gives_probability:
        levels = np.unique(np.clip(levels, 0, 1)).tolist()
    filled = ax.contourf(across, up, mean[..., index], levels=levels, cmap="cividis")
    bar = ax.figure.colorbar(filled, ax=ax, aspect=30)
    bar.set_label(style.output_label(predictor, index), parse_math=False)
    bar.outline.set_visible(False)
    return ax


def plot_regions(
    idata: Trace,
    x: str | None = None,
    y: str | None = None,
    *,
    network: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the most probable class over two inputs, with the training rows, as in Liang's figure 5.

    The default inputs are the most relevant. Probabilities are averaged over any others.
    """
    fit = as_fit(idata, network)
    predictor, (x, y) = fit.predictor, _pair(fit, x, y)
    if not predictor.is_classifier:
        raise ValueError("Decision regions need classes and a built-in likelihood. Use plot_surface.")
    surface, ax = effect_surface(predictor, x, y, tail=0), style.axes(ax)
    across, up, mean = _laid_out(ax, x, y, surface)
    rng, marks = np.random.default_rng(0), []
    rows = rng.permutation(len(predictor.X))[:_MOST_POINTS]
    points = [
        _placed(predictor.observed(name)[rows], grid, rng) for name, grid in ((x, surface.x), (y, surface.y))
    ]
    names = style.short_names(predictor.outputs, 14)
    for code, name in enumerate(names):
        colour, lead = style.COLOURS[code % 10], mean[..., code] - np.delete(mean, code, -1).max(axis=-1)
        if lead.max() > 0:
            ax.contourf(across, up, lead, levels=[0, 1.01], colors=[to_rgba(colour, 0.16)])
        if lead.max() > 0 > lead.min():
            ax.contour(across, up, lead, levels=[0], colors="#333333", linewidths=1)
            if len(predictor.outputs) > 2:
                _name_region(ax, across, up, lead > 0, name)
        in_class = np.zeros(len(rows), dtype=bool) if predictor.y is None else predictor.y[rows] == code
        marker = style.MARKERS[code % 10]
        marks.append(
            ax.scatter(points[0][in_class], points[1][in_class], 14, colour, marker=marker, lw=0, alpha=0.8)
        )
    style.legend(
        ax, marks[:20], names[:20], columns=max(2, 60 // (6 + max(map(len, names)))), marker_scale=1.6
    )
    return ax


def drawable_inputs(fit: Fit) -> list[str]:
    """Return the inputs that can be an axis, most relevant first."""
    predictor, rank = fit.predictor, {name: place for place, name in enumerate(fit.table.index)}
    by_column = {column: rank[name] for name, columns in predictor.groups.items() for column in columns}
    names = [name for name in predictor.codings if predictor.can_vary(name)]
    return sorted(names, key=lambda name: by_column[predictor.codings[name].columns[0]])


def _pair(fit: Fit, x: str | None, y: str | None) -> tuple[str, str]:
    spare = [name for name in drawable_inputs(fit) if name not in (str(x), str(y))]
    if len(spare) < (x is None) + (y is None):
        raise ValueError("This plot needs two inputs, and the fit has fewer. Use plot_effect.")
    names = (spare.pop(0) if name is None else name for name in (x, y))
    across, up = (dependence_on(fit.predictor, name).coding.name for name in names)  # A date gives its part.
    return across, up


def _laid_out(ax: Axes, x: str, y: str, surface: Surface) -> Surface:
    """Label the axes, and give the surface in their coordinates. A level becomes a flat strip."""
    places, mean = [], surface.mean
    for axis, name, values, dimension in ((ax.xaxis, x, surface.x, 1), (ax.yaxis, y, surface.y, 0)):
        style.input_axis(axis, name, values)
        if values.dtype == object:
            places.append((np.arange(len(values))[:, None] + [-0.499, 0.499]).ravel())
            mean = np.repeat(mean, 2, axis=dimension)
        else:
            places.append(date2num(values) if values.dtype.kind == "M" else values)
    ax.set(xlim=places[0][[0, -1]], ylim=places[1][[0, -1]])
    ax.grid(False)
    return Surface(places[0], places[1], mean)


def _placed(observed: np.ndarray, grid: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the rows' coordinates on an axis, or NaN if off it. Tied rows are jittered, so that all show."""
    if grid.dtype == object:
        codes = pd.Index(grid).get_indexer(observed)
        return np.where(codes < 0, np.nan, codes + rng.uniform(-0.35, 0.35, len(codes)))
    values = date2num(observed) if grid.dtype.kind == "M" else observed
    distinct = np.unique(values[np.isfinite(values)])
    if not 1 < len(distinct) <= min(20, len(values) / 4):
        return values
    spread = values + np.diff(distinct).min() * rng.uniform(-0.25, 0.25, len(values))
    # The jitter is reflected at the ends.
    return distinct[-1] - np.abs(distinct[-1] - distinct[0] - np.abs(spread - distinct[0]))


def _name_region(ax: Axes, across: np.ndarray, up: np.ndarray, wins: np.ndarray, name: str) -> None:
    depth = distance_transform_edt(np.pad(wins, 1))[1:-1, 1:-1]
    if depth.max() > 1:
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": "none", "alpha": 0.85}
        ax.text(
            across[column],
            up[row],
            name,
            fontsize="x-small",
            ha="center",
            va="center",
            bbox=box,
            parse_math=False,
        )
