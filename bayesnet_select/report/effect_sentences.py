"""An effect in sentences, each with its baseline. ``Markup.format`` escapes every value that is put in."""

import math
from collections.abc import Iterator

from markupsafe import Markup

from bayesnet_select.report.comparisons import Comparison, Effect
from bayesnet_select.report.formatting import (
    Rounding,
    either,
    joined,
    name,
    names,
    quoted_value,
    value_text,
    with_interval,
)
from bayesnet_select.report.summary import Summary
from bayesnet_select.results.inputs.contrasts import early_and_late
from bayesnet_select.results.inputs.findings import LEVEL
from bayesnet_select.results.inputs.shapes import SURE
from bayesnet_select.results.inputs.subgroups import MISSING

_FEW_LEVELS = 3  # More comparisons than this are told as lists, and not with a sentence each.
_MOST_UNCLEAR = 6
_TIME_UNITS = ("hours", "days", "weeks", "months", "years")
_PARTS = {"weekday": "day of the week", "season": "month", "hour": "hour of the day"}


def heading(effect: Effect) -> Markup:
    text = either(effect.inputs)
    text = (
        text if effect.member == effect.inputs[0] else Markup("{}, in {}").format(name(effect.member), text)
    )
    return Markup("{}: {}").format(text, _PARTS.get(effect.part, effect.part)) if effect.part else text


def subject(summary: Summary, index: int) -> Markup:
    """Name what is predicted, as in "the chance that status is “bad”"."""
    predictor, record = summary.fit.predictor, summary.fit.record
    output = predictor.outputs[index]
    if predictor.is_classifier:
        label = Markup("{}").format(output) if output.lstrip("-").isdigit() else quoted_value(output)
        target = name(record.target) if record and record.target else "the class"
        return Markup("the chance that {} is {}").format(target, label)
    if predictor.family.link.ratio_of == "hazard":
        return Markup("the risk of {} by {}").format(event(summary), time(summary, predictor.family.horizon))
    per = name(record.exposure_name) if record and record.exposure_name else "exposure"
    per = "" if predictor.exposure is None else Markup(" for one unit of {}").format(per)
    return Markup("the average {}{}").format(name(output), per)


def event(summary: Summary) -> Markup:
    """A column's name, such as "status", seldom says what happened, so only a label names the event."""
    column = summary.fit.record.target_names[-1] if summary.fit.record else ""
    return name(column) if column in summary.options.labels else Markup("the event")


def time_unit(summary: Summary) -> str:
    if (record := summary.fit.record) is None:
        return ""
    column = record.target_names[0]
    unit = summary.options.unit(column).strip() or summary.options.label(column).lower() * (
        summary.options.label(column).lower() in _TIME_UNITS
    )
    return "days" if record.has_durations else unit


def time(summary: Summary, value: float) -> str:
    unit = time_unit(summary)
    return f"{value:,.10g} {unit}" if unit else f"time {value:,.10g}"


def figures(effect: Effect, one: Comparison) -> tuple[str, str, float]:
    """Return the two means as text, and the difference between them as they are shown."""
    shown = effect.rounding
    return (
        _bounded(shown, one.before),
        _bounded(shown, one.after),
        shown.rounded(one.after) - shown.rounded(one.before),
    )


def _bounded(shown: Rounding, value: float) -> str:
    """Format a mean. A chance is never rounded to certainty."""
    step = 10.0**-shown.decimals / 100
    if shown.is_percent and shown.rounded(value) in (0, 100):
        return f"under {shown(step)}" if value < 0.5 else f"over {shown(1 - step)}"
    return shown(value)


def lead_sentence(summary: Summary, effect: Effect) -> Markup:
    """Return the one sentence that stands for an effect on the first screen."""
    if effect.lead is None:
        return next(_omissions(effect), Markup(""))
    # Every arm of a trial belongs on the first screen.
    levels = [one for one in effect.comparisons if isinstance(one.b, str) and one is not effect.lead]
    levels = levels if effect.is_forced else []
    others = [] if effect.lead.is_clear or "early" in effect.lead.ratios else _other_outputs(effect)
    told = [
        *_condition(effect),
        _sentence(summary, effect, effect.lead),
        *others,
        *_lists(effect, levels),
        *_partners(summary, effect),
    ]
    return Markup(" ").join(told)


def sentences(summary: Summary, effect: Effect) -> list[Markup]:
    """Return all that a card says of an effect."""
    told = effect.comparisons
    levels = [one for one in told if isinstance(one.b, str)]
    listed = [
        one
        for one in levels
        if one is not effect.lead and (len(levels) > _FEW_LEVELS or not (one.is_clear or effect.is_forced))
    ]
    first = sorted(told, key=lambda one: bool(levels) and one is not effect.lead)
    return [
        *_condition(effect),
        *(_sentence(summary, effect, one) for one in first if one not in listed),
        *_lists(effect, listed),
        *_omissions(effect),
        *_other_outputs(effect),
        *_shape(summary, effect),
        *_partners(summary, effect),
    ]


def _condition(effect: Effect) -> list[Markup]:
    is_unsure = effect.chance is not None and effect.chance < LEVEL and effect.comparisons
    what = f"its {_PARTS.get(effect.part, effect.part)}" if effect.part else "it"
    return [Markup("If {} does matter:").format(what)] if is_unsure else []


def _sentence(summary: Summary, effect: Effect, one: Comparison) -> Markup:
    if one.b is None and not one.is_clear and one is not effect.lead:
        return Markup("Its being missing ({:,} rows) makes no clear difference.").format(one.rows)
    change = Markup("{} {}").format(subject(summary, effect.index), _change(summary, effect, one))
    ratios = {key: with_interval(ratio) for key, ratio in one.ratios.items()}
    more = [f"That is {ratios['mean']} times as much."] if "mean" in ratios else []
    if "early" in ratios:
        early, late = (time(summary, at) for at in early_and_late(summary.fit.predictor).values())
        more += [f"The hazard ratio is {ratios['early']} at {early}, and {ratios['late']} at {late}."]
    elif "hazard" in ratios:
        average = ", on average over time" * ("change" in summary.fit.output_names)
        more += [f"The hazard ratio is {ratios['hazard']}{average}."]
    if "spread" in ratios:
        spread = (
            f"the rows vary {ratios['spread']} times as much{summary.fit.predictor.family.link.scale_words}"
        )
        if effect.reached == ["spread"] and not _shifts(summary, one):
            change, more = Markup("{}").format(spread), ["It has no clear effect on the average."]
        elif not one.ratios["spread"].lower <= 1 <= one.ratios["spread"].upper:
            more += [f"Also, {spread}."]
    return Markup(" ").join([Markup("{}, {}.").format(_opening(summary, effect, one), change), *more])


def _shifts(summary: Summary, one: Comparison) -> bool:
    """Say whether a change of spread moves the mean too, as it does if the target is skewed."""
    predictor = summary.fit.predictor
    scale = 0 if predictor.y is None else (predictor.y / predictor.unit).std() * predictor.unit
    return one.is_clear and abs(one.difference.value) > 0.1 * scale


def _opening(summary: Summary, effect: Effect, one: Comparison) -> Markup:
    member, unit = name(effect.member), summary.options.unit(effect.member)
    unit = " days" if effect.is_tied and effect.dependence.coding.kind == "date" else unit
    a, b = quoted_value(one.a, one.b), quoted_value(one.b, one.a)
    if one.b is None:
        usual = "usual" if effect.is_tied else Markup("{}{}").format(a, unit)
        text = Markup("Where {} is missing ({:,} rows) rather than {}").format(member, one.rows, usual)
    elif effect.is_tied:
        text = Markup("Among rows alike in {}, as {} goes up by {}{}").format(
            names(effect.alike), member, value_text(one.b - one.a), unit
        )
    elif effect.part in _PARTS:
        text = Markup("From {} to {}").format(
            *(one if isinstance(one, str) else f"{one:g} h" for one in one[:2])
        )
    else:
        text = Markup("As {} goes from {} to {}{}").format(member, a, b, unit)
    if not effect.followers:
        return text
    return Markup("{} (with {} in step)").format(
        text, names(effect.followers) if len(effect.followers) < 2 else "its stand-ins"
    )


def _change(summary: Summary, effect: Effect, one: Comparison) -> str:
    (before, after, difference), shown = figures(effect, one), effect.rounding
    unit = (
        " points" if shown.is_percent else summary.options.unit(summary.fit.predictor.outputs[effect.index])
    )
    lower, upper = map(shown.rounded, one.difference[1:])
    if not (one.is_clear and difference):
        ends = f"{shown.plain(lower)} to {'+' * (upper > 0)}{shown.plain(upper)}"
        return f"goes from {before} to {after}, which is no clear change ({ends}{unit})"
    least, most = sorted(abs(end) for end in one.difference[1:])
    # An end that is clear of 0 must not read as 0.
    finer = (
        shown if shown.rounded(least) else shown.finer(-math.floor(math.log10(least)) - 2 * shown.is_percent)
    )
    near, far = finer.plain(finer.rounded(least)), shown.plain(shown.rounded(most))
    size = shown.plain(abs(difference))
    unit = " point" if (size, unit) == ("1", " points") else unit
    verb = "rises" if difference > 0 else "falls"
    return f"{verb} from {before} to {after}, by {size}{unit} ({near} to {far})"


def _lists(effect: Effect, levels: list[Comparison]) -> Iterator[Markup]:
    """Tell further levels in one sentence, by how each stands to the reference."""
    shown = (lambda value: Markup("{}").format(value)) if effect.part else quoted_value
    clauses = []
    for words, sign in (("higher", 1), ("lower", -1), ("not clearly different", 0)):
        chosen = [one for one in levels if one.is_clear * (1 if one.after > one.before else -1) == sign]
        parts = [
            Markup("{} ({})").format(shown(one.b), figures(effect, one)[1]) if sign else shown(one.b)
            for one in sorted(chosen, key=lambda one: -sign * one.after)
        ]
        if not sign and len(parts) > _MOST_UNCLEAR and not effect.is_forced:
            parts = [Markup("{} others").format(len(parts))]
        clauses += [Markup("{} for {}").format(words, joined(parts))] * bool(parts)
    if clauses:
        yield Markup("Compared with {}, it is {}.").format(shown(levels[0].a), Markup("; ").join(clauses))


def _omissions(effect: Effect) -> Iterator[Markup]:
    """Say what is not told, and why."""

    def value(b: object) -> Markup:
        if b is None or isinstance(b, str):
            return Markup("a missing value") if b is None else quoted_value(b)
        return Markup("a value unlike the rest")

    few = [
        Markup("{} (only {:,})").format(value(b), rows)
        for (_, b), rows in effect.unsupported.items()
        if rows is not None
    ]
    if few:
        yield Markup("Too few rows have {} to say what that does.").format(joined(few, 5, "or"))
    if tied := [
        value(b) if b is None or isinstance(b, str) else Markup("the value {}").format(quoted_value(b))
        for (_, b), rows in effect.unsupported.items()
        if rows is None
    ]:
        yield Markup("Having {} goes so closely with {} that the data cannot show its own effect.").format(
            joined(tied, 5, "or"), names(effect.alike)
        )
    if effect.leaves_the_data:
        yield Markup("Changing it alone gives rows unlike any in the data, so no size can be given.")


def _other_outputs(effect: Effect) -> Iterator[Markup]:
    for output in effect.reached:
        if output == "change":
            yield Markup("Its effect changes with time.")
        elif output not in ("level", "spread"):
            yield Markup("It moves the {}.").format(output)


def _shape(summary: Summary, effect: Effect) -> Iterator[Markup]:
    if effect.part or effect.is_tied or "level" not in (effect.reached or ["level"]):
        return
    if effect.dependence.is_continuous and effect.lead and effect.member in summary.shapes.index:
        # Name the scale, since an effect that is linear in the log odds still bends in the plot.
        shape, scale = summary.shapes.loc[effect.member], summary.fit.predictor.family.link.scale_words
        is_straight = shape["curved"] <= 1 - SURE and max(shape["rises"], shape["falls"]) >= SURE
        if shape["curved"] >= SURE:
            yield Markup("The effect is curved{}.").format(scale)
        elif is_straight and effect.lead.is_clear and not summary.partners(effect):
            yield Markup("The effect is close to straight{}.").format(scale)


def _partners(summary: Summary, effect: Effect) -> Iterator[Markup]:
    if not (others := summary.partners(effect)):
        return
    text = Markup("Its effect depends on {}").format(names(others, 3))
    groups = [one for one in summary.subgroups.get(effect, []) if one.by == others[0]]
    if not groups:
        yield Markup("{}.").format(text)
        return
    ends = sorted(groups, key=lambda one: one.comparison.difference.value)
    parts = [
        Markup("{} where {} is {}").format(
            _signed(effect, one.comparison), name(one.by), subgroup_text(one.label)
        )
        for one in (ends[0], ends[-1])
    ]
    yield Markup("{}: the change is {}.").format(text, joined(parts))


def _signed(effect: Effect, one: Comparison) -> str:
    difference, shown = figures(effect, one)[-1], effect.rounding
    return "+" * (difference > 0) + shown.plain(difference) + " points" * shown.is_percent


def subgroup_text(label: object) -> str:
    return "missing" if label == MISSING else value_text(label)
