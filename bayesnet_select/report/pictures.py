"""The analyst's plots, as images that a page can carry."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import NamedTuple

from matplotlib import style
from matplotlib.figure import Figure

from bayesnet_select.compat.arviz import group_names
from bayesnet_select.plots.bars import plot_models
from bayesnet_select.plots.cv import plot_cv
from bayesnet_select.plots.ladder import plot_ladder
from bayesnet_select.plots.style import height_for
from bayesnet_select.plots.surface import drawable_inputs, plot_surface
from bayesnet_select.report.summary import Summary
from bayesnet_select.results.cv import CV_GROUP
from bayesnet_select.results.diagnostics.ladder import is_tempered
from bayesnet_select.results.kinds import NetworkFit, SearchFit

_WIDTH, _HEIGHT = 4.8, 3.3  # These are inches, narrow enough to read on a phone.
# Text stays text, so the browser's fonts draw the scripts that Matplotlib's lack.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "report", "font.sans-serif": ["DejaVu Sans", "Arial"]}


class Picture(NamedTuple):
    title: str
    caption: str
    source: str  # This is a data URL.


def pictures(summary: Summary) -> Iterator[Picture]:
    """Yield the plots that show what no table on the page does. Each takes a fifth of a second."""
    fit = summary.fit
    for pair in [pair for pair in summary.strong_pairs if set(pair) <= set(drawable_inputs(fit))][:1]:
        output = fit.predictor.outputs[summary.index]
        caption = "The prediction, averaged over any other inputs."
        yield _picture(
            "The strongest interaction", caption, partial(plot_surface, fit, pair[0], pair[1], output), 3.9
        )
    if isinstance(fit, SearchFit):
        caption = "Each column is a model, best first. A dark square is an input that it uses."
        yield _picture(
            "The best models",
            caption,
            partial(plot_models, fit),
            max(_HEIGHT, height_for(min(len(fit.table), 20))),
        )
    if isinstance(fit, NetworkFit) and is_tempered(fit.idata):
        yield _picture(
            "The ladder", "A bar near 0 is a gap that replicas rarely cross.", partial(plot_ladder, fit)
        )
    if CV_GROUP in group_names(fit.idata):
        caption = "The settings that were tried, give or take one standard error."
        yield _picture("Cross-validation", caption, partial(plot_cv, fit.idata))


def _picture(title: str, caption: str, plot: Callable[..., object], height: float = _HEIGHT) -> Picture:
    """Render ``plot(ax=...)`` as reproducible SVG, without touching pyplot or the user's style."""
    svg = BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure((_WIDTH, height), layout="constrained")
        plot(ax=figure.subplots())
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Picture(title, caption, f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}")
