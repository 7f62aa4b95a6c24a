"""The plots that suit a fit, each with its caption."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import pandas as pd
from matplotlib.axes import Axes

from bayesnet_select.compat.arviz import group_names
from bayesnet_select.plots.bars import plot_models, plot_visits
from bayesnet_select.plots.calibration import draw_calibration, draw_residuals, plot_calibration
from bayesnet_select.plots.connections import plot_connections, plot_network
from bayesnet_select.plots.cv import plot_cv
from bayesnet_select.plots.effect import draw_effect
from bayesnet_select.plots.inputs import TOP, plot_chains, plot_frequency, plot_inclusion, plot_scales
from bayesnet_select.plots.ladder import plot_ladder, plot_replicas
from bayesnet_select.plots.size import plot_size, plot_units
from bayesnet_select.plots.smallest import draw_smallest_set
from bayesnet_select.plots.style import height_for, short
from bayesnet_select.plots.surface import drawable_inputs, plot_regions, plot_surface
from bayesnet_select.plots.survival import plot_survival
from bayesnet_select.report.analysis import Analysis
from bayesnet_select.report.effect_descriptions import EffectDescription
from bayesnet_select.report.pictures import CARD, HEIGHT, Picture, picture
from bayesnet_select.results.cv import CV_GROUP
from bayesnet_select.results.diagnostics.ladder import is_tempered
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.inputs.effects import MEASURED_INPUTS
from bayesnet_select.results.kinds import ArdFit, NetworkFit, SearchFit
from bayesnet_select.results.prediction.predictor import Predictor

MOST_CURVES = 6
_NETWORK_INPUTS = 12


def relevance_pictures(fit: Fit) -> Iterator[Picture]:
    height = _height(fit, TOP)
    if isinstance(fit, ArdFit):
        yield picture("Scales", "A larger scale lets an input weigh more.", partial(plot_scales, fit), height)
        return
    caption = "The diamond is the probability before any data. The Bayes factor is the input's own evidence."
    yield picture("Inclusion", caption, partial(plot_inclusion, fit), height)
    if isinstance(fit, SearchFit):
        caption = "Each column is a model, best first. A dark square is an input that it uses."
        yield picture("The best models", caption, partial(plot_models, fit), height)
    else:
        caption = "Pooled over the hidden units. A shortcut goes straight to the output."
        yield picture("Connections of each input", caption, partial(plot_frequency, fit), height)


def with_curves(
    told: list[EffectDescription], everyone: list[EffectDescription]
) -> list[tuple[EffectDescription, Picture | None]]:
    """Pair each description with its plot. Predictions share one scale, so a larger effect looks larger."""
    shown = [one.curve for one in everyone if one.plotted is one and one.curve is not None]
    limits = _limits(everyone[0].dependence.predictor, pd.concat(shown)) if shown else None

    def draw(description: EffectDescription, ax: Axes) -> None:
        assert description.curve is not None
        if "change" in description.reached:  # The risk at one time would hide curves that cross.
            plot_survival(description.analysis.fit, description.member, ax=ax)
            return
        draw_effect(description.dependence, description.curve, None, ax)
        ax.set_ylim(*(limits if limits and not description.output else (0, None)))
        _relabel(ax, description.analysis, description.member)

    def card(one: EffectDescription) -> Picture | None:
        title = f"Effect of {one.analysis.options.label(one.member)}"
        return None if one.curve is None else picture(title, "", partial(draw, one), *CARD)

    return [(one, card(one.plotted)) for one in told]


def _limits(predictor: Predictor, curves: pd.DataFrame) -> tuple[float, float]:
    if not predictor.has_several_outputs:
        curves = curves[curves["output"] == predictor.outputs[predictor.output_index(None)]]
    low, high = curves["lower"].min(), curves["upper"].max()
    margin = 0.07 * (high - low) or 0.01 * abs(high) or 1
    return low - margin, high + margin / 2


def _relabel(ax: Axes, analysis: Analysis, *inputs: str) -> None:
    targets = analysis.fit.record.target_names if analysis.fit.record else analysis.fit.predictor.outputs
    for key in inputs:
        ax.xaxis.label.set_text(
            ax.get_xlabel().replace(short(key, 40), short(analysis.options.label(key), 50), 1)
        )
    for key, text in product(targets, [ax.yaxis.label, *[ax.xaxis.label] * (not inputs)]):
        words = short(analysis.options.label(key), 24).replace("\\", "\\\\")
        text.set_text(re.sub(rf"(?<= ){re.escape(short(key, 20))}(?=\s|$)", words, text.get_text(), count=1))


def pair_pictures(analysis: Analysis) -> Iterator[Picture]:
    fit, notable = analysis.fit, _drawn_inputs(analysis)
    for name in notable[:MOST_CURVES] if analysis.is_survival else ():
        yield picture(f"Survival by {name}", "", partial(plot_survival, fit, name), 2.9)
    if len(notable) < 2:
        return
    drawable = drawable_inputs(fit)
    pairs = [pair for pair in analysis.strong_pairs if set(pair) <= set(drawable)]
    x, y = pairs[0] if pairs else notable[:2]
    others = ", averaged over the other inputs" if len(drawable) > 2 else ""
    title = "The strongest interaction" if pairs else "The top two inputs together"
    yield picture(title, f"The prediction{others}.", partial(plot_surface, fit, x, y), 3.9)
    if fit.predictor.is_classifier:
        caption = f"The likeliest class{others}. Each mark is a training row."
        yield picture("Decision regions", caption, partial(plot_regions, fit, x, y), 3.9)


def accuracy_pictures(analysis: Analysis) -> Iterator[Picture]:
    fit = analysis.fit

    def labelled(draw: Callable[..., Axes], ax: Axes) -> None:
        _relabel(draw(ax=ax), analysis)

    caption = "Points near the dashed line mean that predictions can be taken at their word."
    if (found := analysis.loo) is not None:
        draw = partial(draw_calibration, fit.predictor, found.predictions, "left out")
        yield picture("Calibration", caption, partial(labelled, draw))
        if found.intervals is not None:
            caption = "A funnel or a bend means that the model misses something."
            yield picture(
                "Residuals", caption, partial(labelled, partial(draw_residuals, fit.predictor, found))
            )
    elif isinstance(fit, SearchFit):
        caption += " These are the rows that were fitted, which flatters the model."
        yield picture("Calibration", caption, partial(labelled, partial(plot_calibration, fit)))
    if not (table := analysis.smallest_set.rename(index=analysis.options.label)).empty:
        caption = "Each line adds one input to those above it, give or take one standard error."
        caption += " Only the mean is judged, and not the spread." * ("spread" in fit.output_names)
        yield picture(
            "The inputs worth keeping",
            caption,
            partial(draw_smallest_set, table),
            max(height_for(len(table)), HEIGHT),
        )
    if CV_GROUP in group_names(fit.idata):
        caption = "The settings that were tried, give or take one standard error."
        yield picture("Cross-validation", caption, partial(plot_cv, fit.idata))


def network_pictures(fit: Fit) -> Iterator[Picture]:
    if isinstance(fit, ArdFit):
        return
    if isinstance(fit, NetworkFit):
        height = _height(fit, _NETWORK_INPUTS, fit.draws.layout.outputs + 3)
        aligned = "Hidden units swap places between draws, so they were first matched by their weights."
        caption = f"A heavier line is a more probable connection. {aligned}"
        yield picture("Diagram", caption, partial(plot_network, fit, _NETWORK_INPUTS), height)
        caption = "The same connections as a grid, with the faint ones too."
        yield picture("Each connection", caption, partial(plot_connections, fit, _NETWORK_INPUTS), height)
        yield picture("Size", "How many connections the data ask for.", partial(plot_size, fit))
    yield picture("Hidden units", "With none, the model is linear.", partial(plot_units, fit))


def run_pictures(fit: Fit) -> Iterator[Picture]:
    if isinstance(fit, SearchFit) and fit.search.record.paths.size:
        caption = "In a search that has settled, the probable models lie near the dashed line."
        yield picture("Visits", caption, partial(plot_visits, fit))
    if not isinstance(fit, NetworkFit):
        return
    if fit.draws.live.shape[0] > 1:
        caption = "The chains are independent runs, and the result is their mean."
        yield picture("Inclusion by chain", caption, partial(plot_chains, fit, 12), _height(fit, 12))
    if is_tempered(fit.idata):
        caption = "A bar near 0 is a gap that replicas rarely cross."
        yield picture("The ladder", caption, partial(plot_ladder, fit))
        caption = "Replicas should wander over the whole ladder."
        yield picture("The replicas' travels", caption, partial(plot_replicas, fit))


def _drawn_inputs(analysis: Analysis) -> list[str]:
    if not analysis.fit.has_rows:
        return []
    predictor = analysis.fit.predictor
    members = (name for row in analysis.notable[:MEASURED_INPUTS] for name in predictor.members(row))
    return [name for name in members if predictor.can_vary(name)]


def _height(fit: Fit, top: int, more: int = 0) -> float:
    return max(height_for(min(len(fit.table), top) + more), 0.75 * HEIGHT)
