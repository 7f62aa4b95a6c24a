"""The three answers that open a report: what matters, how well it predicts, and whether to trust it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from bayesnet_select.auto.rows import BLOCKS, COPIES, INDEX, ROW_ORDER
from bayesnet_select.data.messages import counted
from bayesnet_select.families import Family
from bayesnet_select.report.effect_sentences import lead_sentence
from bayesnet_select.report.formatting import (
    Estimate,
    Rounding,
    chance,
    either,
    name,
    names,
    number,
    with_interval,
)
from bayesnet_select.report.summary import Accuracy, Candidate, Summary
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.inputs.findings import LEVEL
from bayesnet_select.results.inputs.relevance import linear_probability
from bayesnet_select.results.kinds import NetworkFit
from bayesnet_select.results.prediction.calibration import Z
from bayesnet_select.results.prediction.loo import TOLERATED

_WEAK_FACTOR = 3
_MOST_NAMED, _MOST_LINES, _MOST_FORCED = 12, 5, 2
_LITTLE_EXPLAINED = 0.2
_FAIR_SLOPE = 0.8  # A calibration slope between this and its inverse raises no doubt.
_CLUSTERS_OF = {BLOCKS: " of neighbouring rows", COPIES: " of copies", INDEX: " by their index"}
_SLOPE_WORDS = {True: "too extreme: high ones are too high, and low ones too low", False: "too cautious"}


class Answers(NamedTuple):
    headline: Markup
    sizes: list[tuple[Candidate, Markup]]  # These are the leading inputs, each with the sentence on its size.
    remarks: list[Markup]
    accuracy: list[Markup]
    doubts: list[Markup]  # These are about the model.
    assumptions: list[Markup]
    run: list[Markup]  # These are about the sampler.
    is_sound: bool

    @classmethod
    def of(cls, summary: Summary) -> "Answers":
        doubts = list(_doubts(summary))
        likely = [*summary.findings, *(one for one in summary.others if (one.chance or 1) > 0.5)]
        sizes = [
            (one, size(summary, one))
            for one in summary.requested[:_MOST_FORCED] + (likely or summary.others[:1])[:_MOST_LINES]
        ]
        return cls(
            headline(summary),
            [(one, sentence) for one, sentence in sizes if sentence],
            list(_remarks(summary)),
            [*_accuracy(summary), *_smallest_set(summary)],
            doubts,
            list(_assumptions(summary)),
            list(_run(summary)),
            summary.verdict.ok and not doubts,
        )


def certainty(summary: Summary, inputs: tuple[str, ...], probability: float | None) -> str:
    if probability is None:
        if inputs[0] in summary.fit.confounders:
            return "Kept as a confounder"
        return "Included on request" * (inputs[0] in summary.fit.forced)
    return f"Chance that {'one of them' if inputs[1:] else 'it'} matters: {chance(probability)}"


def size(summary: Summary, candidate: Candidate) -> Markup:
    """Return the sentence on how much a finding matters, or nothing if it is not described."""
    for effect in summary.effects:
        if effect.inputs == candidate.inputs:
            return lead_sentence(summary, effect)
    return (
        drift_sentence(summary)
        if summary.drift and candidate.inputs[0] in summary.fit.time_inputs
        else Markup("")
    )


def headline(summary: Summary) -> Markup:
    others = [one.inputs[0] for one in summary.others if (one.chance or 1) > 0.5]
    if not summary.selects:
        return Markup("The inputs with the largest scales, in order: {}.").format(names(others[:5]) or "none")
    found, parts = summary.findings, []
    if found:
        shown = [
            either(one.inputs) + " (for the spread)" * (one.output == "spread") for one in found[:_MOST_NAMED]
        ]
        besides = Markup(", besides {}").format(names(summary.fit.forced, 4)) if summary.fit.forced else ""
        more = [f"and {len(found) - len(shown):,} more"] * (len(found) > len(shown))
        parts.append(Markup("What probably matters{}: {}.").format(besides, Markup("; ").join(shown + more)))
    if others:
        start = "Less sure, but likely" if found else "Nothing is sure. More likely than not to matter"
        parts.append(Markup("{}: {}.").format(start, names(others)))
    if summary.fit.forced and not parts:
        return Markup("Apart from {}, no input is likely to matter.").format(names(summary.fit.forced))
    return Markup(" ").join(parts) or Markup("No input is likely to matter.")


def _remarks(summary: Summary) -> Iterator[Markup]:
    if not summary.selects:
        yield Markup("This method ranks the inputs, and does not say which can be dropped.")
        return
    if any(one.inputs[1:] for one in summary.findings[:_MOST_NAMED]):
        yield Markup("Inputs joined by “or” stand in for each other: the data cannot say which is needed.")
    alone = [one.inputs[0] for one in summary.findings + summary.others if not one.inputs[1:]]
    table = summary.fit.table.loc[alone]
    if (weak := (table["inclusion"] > 0.5) & (table["bayes_factor"] < _WEAK_FACTOR)).any():
        yield Markup("The evidence is weak for {}: the data did not even triple the odds.").format(
            names(table.index[weak])
        )
    if (undecided := table["inclusion"] <= 0.5).any():
        yield Markup("The data do not rule out {}.").format(names(table.index[undecided], 6))


def measure_texts(accuracy: Accuracy, key: str) -> list[str]:
    """Return a measure's score, its interval, and its values with no input and for a linear model."""
    row = accuracy.measures.loc[key]
    estimate = Estimate(*row[["score", "lower", "upper"]])
    shown = (
        Rounding(2)
        if key in ("AUC", "concordance")
        else Rounding.of(estimate, key.endswith("_rate") or key == "R²")
    )
    if shown.is_percent and 0 < estimate.value < 0.1:
        shown = shown.finer(1)
    return [
        shown(estimate.value),
        shown.interval(estimate),
        *map(shown, row.drop(["score", "lower", "upper", "is_better"])),
    ]


def _accuracy(summary: Summary) -> Iterator[Markup]:
    if (accuracy := summary.accuracy) is None or accuracy.measures.empty:
        return
    fit, found, keys = summary.fit, accuracy.found, accuracy.measures.index
    start = "On rows that it has not seen"
    if found.scores.empty:
        start = "On the rows that it was fitted to, which flatters it"
    elif fit.predictor.clusters is not None:
        stretches = "stretches of rows" if _follows_rows(fit) else "stretches of time"
        start = f"In {'clusters' if fit.drift_chance is None else stretches} that it has not seen"
    if summary.outlying_rows and not summary.has_many_outliers:
        start += f", apart from {counted(len(summary.outlying_rows), 'outlier')}"
    score, interval, baseline, *_ = measure_texts(accuracy, keys[0])
    words = fit.predictor.family.accuracy_words.format(score=score, interval=interval, baseline=baseline)
    if "concordance" in keys:
        words = "has a concordance (C-index) of {} {}. A coin has 0.5, and perfect ranking has 1.".format(
            *measure_texts(accuracy, "concordance")
        )
    yield Markup("{}, the model {}").format(start, words)
    if not accuracy.has_skill:
        yield Markup("These rows <b>do not show that it predicts better than a guess</b>.")
    elif "AUC" in keys:
        which = (
            Markup(" for “{}”").format(fit.predictor.outputs[summary.index])
            * fit.predictor.has_several_outputs
        )
        yield Markup("Its AUC{} is {} {}. A coin has 0.5, and perfect ranking has 1.").format(
            which, *measure_texts(accuracy, "AUC")
        )
    elif "R²" in keys and not accuracy.measures.loc["R²", "is_better"]:
        yield Markup("These rows do not show that it explains any of the variation.")
    elif "R²" in keys:
        score, interval, *_ = measure_texts(accuracy, "R²")
        little = ", so it describes groups better than single rows" * bool(
            accuracy.measures.loc["R²", "upper"] < _LITTLE_EXPLAINED
        )
        yield Markup("It explains {} of the variation {}{}.").format(score, interval, little)
    if accuracy.coverage is not None:
        yield Markup("Its 90% intervals hold {:.0%} of the rows.").format(accuracy.coverage)


def _smallest_set(summary: Summary) -> Iterator[Markup]:
    """Name the smallest set by how it differs from the findings, and say why it does."""
    table, fit = summary.smallest_set, summary.fit
    if table.empty:
        return
    if (table["gap"] > Z * table["standard_error"]).all():
        yield Markup("Even the best {:,} inputs predict worse than all {:,}.").format(
            len(table), len(fit.table)
        )
        return
    needed = list(table.index[table["needed"]])
    if not 0 < len(needed) < len(fit.table):
        return
    what = " the average" * ("spread" in fit.output_names) + ", beside the drift," * (
        summary.drift is not None
    )
    verb = "predict" if needed[1:] else "predicts"
    start = f"{counted(len(needed), 'input')} {verb}{what} about as well as all {len(fit.table):,}"
    leaders = [one.inputs[0] for one in summary.findings]
    left = [one for one in leaders if one not in needed and one not in fit.time_inputs]
    added = [one for one in needed if one not in leaders + fit.forced] if leaders else []
    kept = names([one for one in needed if one not in added], _MOST_NAMED)
    words = "are no findings of their own" if added[1:] else "is no finding of its own"
    more = Markup(", with {}, which {}").format(names(added, 5), words) if added else ""
    parts = [Markup("{}: {}{}.").format(start, kept, more)]
    if left:
        words = "matter too, they add" if left[1:] else "matters too, it adds"
        parts.append(Markup("Although {} {} little to the prediction.").format(names(left, 5), words))
    yield Markup(" ").join(parts)


def _doubts(summary: Summary) -> Iterator[Markup]:
    yield from (Markup("{}").format(one) for one in summary.fit.doubts)
    if (accuracy := summary.accuracy) is None:
        return
    if accuracy.misfit:
        yield Markup("<b>The model does not fit well.</b> {}").format(accuracy.misfit)
    if (slope := accuracy.slope) and (slope.upper < _FAIR_SLOPE or slope.lower > 1 / _FAIR_SLOPE):
        yield Markup("<b>Its predictions are {}.</b> The calibration slope is {}, where 1 is right.").format(
            _SLOPE_WORDS[slope.value < 1], with_interval(slope)
        )
    if (share := len(accuracy.found.unreliable) / len(accuracy.found.predictions)) > TOLERATED:
        yield Markup(
            "The scores may flatter the model, since {:.0%} of the rows sway it too much to be left out."
        ).format(share)


def _assumptions(summary: Summary) -> Iterator[Markup]:
    """Yield a sentence on how the rows depend on each other, and one on each further assumption."""
    fit, record = summary.fit, summary.fit.record
    if fit.drift_chance is not None:
        does = "drifts" if fit.drift_chance >= LEVEL else "is allowed to drift"
        yield Markup("The level {} {}. The inputs' effects are judged apart from that.").format(
            does, along(fit)
        )
    elif fit.has_rows and (predictor := fit.predictor).clusters is not None:
        effects = predictor.effects
        owners = {column: key for key, coding in predictor.codings.items() for column in coding.columns}
        slopes = (
            dict.fromkeys(owners[predictor.columns[one.column]] for one in effects.slopes) if effects else {}
        )
        by = Markup(" by {}").format(name(record.clusters_name)) if record and record.clusters_name else ""
        by = by or _CLUSTERS_OF.get((record and record.clusters_source) or "", "")
        yield Markup(
            "The rows form {:,} clusters{}, each with its own level{}. Effects are for a new cluster."
        ).format(
            len(set(predictor.clusters)),
            by,
            Markup(" and its own slope on {}").format(names(slopes)) if slopes else "",
        )
    elif record and "evidence" not in record.reasons:
        yield Markup("The rows are taken to be independent of each other.")
    if record and (cause := record.reasons.get("evidence")):
        yield Markup("The data count {:.1f} times less than they seem to, since {}.").format(
            record.tempering, cause
        )
    if fit.confounders:
        yield Markup("The effect of {} is adjusted for {}, which could confound it.").format(
            names(one.inputs[0] for one in summary.requested), names(fit.confounders)
        )
    if isinstance(fit, NetworkFit) and any((layout := fit.draws.layout).directions):
        columns = {column for column, sign in zip(layout.columns, layout.directions, strict=True) if sign}
        held = [row for row, own in layout.groups.items() if columns & set(own)]
        yield Markup("The direction of the effect was given, and not found, for {}.").format(names(held))
    if summary.outlying_rows and summary.has_many_outliers:
        yield Markup(
            "{:,} rows lie far from their predictions, and had little say. The table may lack their cause."
        ).format(len(summary.outlying_rows))
    if "change" in fit.output_names:
        yield Markup("Effects are allowed to change with time, so the hazards need not be proportional.")
    if not fit.has_weight_draws:
        yield Markup(
            "The intervals cover only the choice of model, so they are too narrow. sample_best widens them."
        )
    yield Markup("Helping to predict is not causation: changing an input need not change the outcome.")


def _run(summary: Summary) -> Iterator[Markup]:
    if summary.verdict.ok:
        yield Markup("The computation passed its checks.")
        return
    faults = [one for one in summary.verdict.messages if one not in summary.fit.doubts]
    has_own = not summary.fit.doubts or any(one.startswith("What to change") for one in faults)
    yield Markup("<b>{}</b> {}").format(summary.verdict.headline, " ".join(faults[:has_own]))


def along(fit: Fit) -> Markup:
    if fit.record and fit.record.time_name:
        return Markup("with {}").format(name(fit.record.time_name))
    return Markup("with the order of the rows" if _follows_rows(fit) else "over time")


def _follows_rows(fit: Fit) -> bool:
    return fit.record is not None and fit.record.time_source == ROW_ORDER


def drift_sentence(summary: Summary) -> Markup:
    assert summary.drift is not None
    predictor = summary.fit.predictor
    unit = predictor.family.link.scale_words or summary.options.unit(predictor.outputs[0])
    return Markup(
        "Beyond what the inputs explain, the level moves by about {}{} from its lowest to its highest."
    ).format(number(np.ptp(summary.drift.mean), 2), unit)


def linearity(summary: Summary) -> Iterator[Markup]:
    fit = summary.fit
    if isinstance(fit, SelectingFit) and (summary.findings or summary.others):
        what, prior = (
            (fit.predictor.family if fit.has_rows else Family).shape_words,
            fit.level.prior_structures,
        )
        before = f" (before any data, {chance(prior.chance(prior.is_linear))})" if prior else ""
        yield Markup("The chance that the {} is exactly linear is {}{}.").format(
            what, chance(linear_probability(fit)), before
        )


def outliers(summary: Summary) -> Iterator[Markup]:
    if rows := summary.outlying_rows:
        label, observed, expected = rows[0]
        yield Markup(
            "Outlying, and so given little say: {} {}{}. Row {} has {}, where about {} is predicted."
        ).format(
            "rows" if rows[1:] else "row",
            names([row[0] for row in rows], 6),
            "" if summary.fit.record and summary.fit.record.from_file else ", counting from 0",
            name(label),
            number(observed),
            number(expected),
        )
