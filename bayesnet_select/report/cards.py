"""A card for each effect: how sure it is, its sentences, and its chart."""

from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from bayesnet_select.report import effect_sentences as words
from bayesnet_select.report.answers import along, certainty, drift_sentence
from bayesnet_select.report.charts import Axis, calibration_chart, dot_chart, line_chart
from bayesnet_select.report.comparisons import Curve, Effect
from bayesnet_select.report.formatting import chance, value_text, with_interval
from bayesnet_select.report.summary import Summary

_MOST_CURVES, _MOST_UNSORTED = 4, 4
_RUG = np.linspace(0.01, 0.99, 50)


class Card(NamedTuple):
    heading: Markup
    certainty: str
    sentences: list[Markup]
    chart: Markup
    is_forced: bool = False


def cards(summary: Summary) -> list[Card]:
    """Return the cards. Their predictions share one scale, so that a larger effect looks larger."""
    drawn = {effect: _points(effect) for effect in summary.effects if effect.comparisons}
    ends = [end for effect, curve in drawn.items() if not _is_spread(effect) for end in curve[1:]]
    found = [
        Card(
            words.heading(effect),
            certainty(summary, effect.inputs, effect.chance),
            words.sentences(summary, effect),
            _chart(summary, effect, drawn[effect], ends) if effect in drawn else Markup(""),
            effect.is_forced,
        )
        for effect in summary.effects
    ]
    if (drift := summary.drift) is not None:
        fit = summary.fit
        time = summary.options.label((fit.record and fit.record.time_name) or "rows, in order of time")
        labels = time, f"drift{fit.predictor.family.link.scale_words}"
        chart = line_chart("The drift", {"": drift}, Axis.over(drift[1:]), labels)
        sure = f"Chance that it matters: {chance(fit.drift_chance or 0)}"
        found.append(Card(Markup("Drift {}").format(along(fit)), sure, [drift_sentence(summary)], chart))
    return found


def calibration_card(summary: Summary) -> Card | None:
    """Without skill, a left-out row's prediction mostly mirrors its own outcome, so there is no card."""
    if (accuracy := summary.accuracy) is None or not accuracy.has_skill:
        return None
    points = Curve(*accuracy.calibration[["predicted", "observed", "lower", "upper"]].to_numpy().T)
    told = [
        Markup("Points near the dashed line mean that {} can be taken at its word.").format(
            words.subject(summary, summary.index)
        )
    ]
    if accuracy.slope:
        told.append(
            Markup("The calibration slope is {}, where 1 is right.").format(with_interval(accuracy.slope))
        )
    chart = calibration_chart(points, summary.fit.predictor.family.link.gives_probability)
    return Card(Markup("Calibration"), "", told, chart)


def _is_spread(effect: Effect) -> bool:
    return effect.reached == ["spread"] and _is_line(effect)


def _is_line(effect: Effect) -> bool:
    return effect.dependence.is_continuous and effect.comparisons[0].b is not None


def _points(effect: Effect) -> Curve:
    """Return a number's curve, or each level's mean with the interval of its difference from the first."""
    if _is_line(effect):
        return effect.curve
    a, _, _, before, *_ = effect.comparisons[0]
    rows: list[tuple[Any, ...]] = [(value_text(a), before, before, before)]
    rows += [(value_text(one.b), *(one.before + np.array(one.difference))) for one in effect.comparisons]
    if len(rows) > _MOST_UNSORTED and not effect.part and not effect.dependence.coding.order:
        rows[1:] = sorted(rows[1:], key=lambda row: -row[1])
    return Curve(*map(np.array, zip(*rows, strict=True)))


def _chart(summary: Summary, effect: Effect, points: Curve, ends: list[np.ndarray]) -> Markup:
    link, options = summary.fit.predictor.family.link, summary.options
    label = options.label(effect.member)
    title = f"Effect of {label}" + f" ({effect.part})" * bool(effect.part)
    # The risk at one time would hide curves that cross, and a trial is read from its survival curves.
    if (
        link.ratio_of == "hazard"
        and ("change" in effect.reached or not _is_line(effect))
        and len(effect.comparisons) < _MOST_CURVES
    ):
        curves = {value_text(value): curve for value, curve in effect.survival_curves.items()}
        labels = words.time_unit(summary) or "time", "share with no event yet"
        return line_chart(title, curves, Axis.over([0, 1], True), labels)
    if _is_spread(effect):
        axis, what = Axis.over([0, *points.upper]), "relative spread"
    else:
        axis = Axis.over(np.concatenate(ends), link.gives_probability)
        what = options.as_text(words.subject(summary, effect.index)).removeprefix("the ")
    if not _is_line(effect):
        return dot_chart(title, points, axis, what)
    if effect.is_tied:
        return line_chart(title, {"": points}, axis, (f"{label}, above that of like rows", what))
    label = "hour of the day" if effect.part == "hour" else label
    return line_chart(title, {"": points}, axis, (label, what), np.unique(effect.dependence.quantiles(_RUG)))
