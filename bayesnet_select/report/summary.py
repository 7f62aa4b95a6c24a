"""The sentences that summarise a fit. ``Markup.format`` escapes every value that is put into them."""

from collections.abc import Iterator

from markupsafe import Markup

from bayesnet_select.data.messages import counted
from bayesnet_select.families import Family
from bayesnet_select.report.analysis import Analysis
from bayesnet_select.report.assumptions import assumptions
from bayesnet_select.report.formatting import chance, either, name, names, number
from bayesnet_select.results.fit import SelectingFit
from bayesnet_select.results.inputs.relevance import linear_probability
from bayesnet_select.results.prediction.loo import TOLERATED
from bayesnet_select.results.prediction.performance import misfit

_UNDECIDED = 0.25  # An input is undecided if its inclusion is between this and one half.
_WEAK_FACTOR = 3
_MOST_FINDINGS = 12


def sentences(analysis: Analysis) -> list[Markup]:
    """Return the sentences at the top of the report."""
    parts = (assumptions, _caveats, _stand_ins, _smallest_set)
    return [headline(analysis), *(sentence for part in parts for sentence in part(analysis))]


def details(analysis: Analysis) -> list[Markup]:
    return [*_largest_effect(analysis), *_shape(analysis)]


def headline(analysis: Analysis) -> Markup:
    """Return the sentence that says which inputs matter."""
    if not analysis.selects:
        return Markup("The inputs with the largest scales, in order: {}.").format(
            names(analysis.notable[:5]) or "none"
        )
    found, parts = list(analysis.findings_by_effect["inputs"]), []
    if found:
        outputs = analysis.findings_by_effect.get("output", [""] * len(found))
        shown = [
            either(inputs) + " (for the spread)" * (output == "spread")
            for inputs, output in zip(found[:_MOST_FINDINGS], outputs, strict=False)
        ]
        more = [f"and {len(found) - len(shown):,} more"] * (len(found) > len(shown))
        parts.append(Markup("What probably matters: {}.").format(Markup("; ").join(shown + more)))
    forced = analysis.fit.forced
    if others := [one for one in analysis.selected if one not in analysis.in_findings and one not in forced]:
        start = "Less sure" if found else "Nothing is sure"
        parts.append(Markup("{}, but more likely in than out: {}.").format(start, names(others)))
    nothing = "No other input" if forced else "No input"
    return Markup(" ").join(parts) or Markup("{} is more likely in than out.").format(nothing)


def _caveats(analysis: Analysis) -> Iterator[Markup]:
    if not analysis.selects:
        yield Markup("This method ranks the inputs, and does not say which can be dropped.")
        return
    table, forced = analysis.fit.table, analysis.fit.forced
    if forced:
        yield Markup("The prior forces {} in, so the data had no say.").format(names(forced))
    shared = [one for inputs in analysis.findings["inputs"] if len(inputs) > 1 for one in inputs]
    table = table.drop(index=forced + shared)
    if (weak := (table["inclusion"] > 0.5) & (table["bayes_factor"] < _WEAK_FACTOR)).any():
        yield Markup(
            "The evidence is weak for {}: the data did not even triple the odds that the prior gave."
        ).format(names(table.index[weak]))
    undecided = table.index[table["inclusion"].between(_UNDECIDED, 0.5)]
    if len(undecided):
        yield Markup("The data do not rule out {}.").format(names(undecided, 6))


def _stand_ins(analysis: Analysis) -> Iterator[Markup]:
    if any(len(inputs) > 1 for inputs in analysis.findings["inputs"]):
        yield Markup("Inputs joined by “or” stand in for each other: the data cannot say which is needed.")


def _smallest_set(analysis: Analysis) -> Iterator[Markup]:
    if analysis.smallest_set.empty:
        return
    needed = list(analysis.smallest_set.index[analysis.smallest_set["needed"]])
    if 0 < len(needed) < len(analysis.fit.table):
        yield Markup("{} {}{} about as well as all {:,}: {}.").format(
            counted(len(needed), "input"),
            "predict" if needed[1:] else "predicts",
            " the mean" * ("spread" in analysis.fit.output_names),
            len(analysis.fit.table),
            names(needed),
        )


def _largest_effect(analysis: Analysis) -> Iterator[Markup]:
    if analysis.effects.empty or not analysis.notable:
        return
    top, predictor = analysis.effects.iloc[0], analysis.fit.predictor
    if predictor.family.link.gives_probability:
        what = "predicted probability" if predictor.is_classifier else name(predictor.outputs[0])
        moved, values, unit = Markup("the {}").format(what), (100 * top).round(1), " percentage points"
    elif predictor.has_several_outputs:
        moved, values, unit = Markup("an output"), top, ""
    else:
        whose = (
            "the network's" if predictor.outputs == ["output"] and predictor.y is None else "the predicted"
        )
        moved, values, unit = Markup("{} {}").format(whose, name(predictor.outputs[0])), top, ""
        unit = "" if predictor.exposure is None else " for a unit of exposure"
    effect, lower, upper = map(number, values)
    interval = f" (90% interval: {lower} to {upper})" if analysis.fit.has_weight_draws else ""
    yield Markup(
        "{} has the largest effect. Giving a row another row's value moves {} by {}{} on average{}."
    ).format(name(top.name), moved, effect, unit, interval)


def _shape(analysis: Analysis) -> Iterator[Markup]:
    fit = analysis.fit
    if not isinstance(fit, SelectingFit) or not analysis.notable:
        return
    what, prior = (fit.predictor.family if fit.has_rows else Family).shape_words, fit.level.prior_structures
    before = f" (before any data, {chance(prior.chance(prior.is_linear))})" if prior else ""
    yield Markup("The chance that the {} is exactly linear is {}{}.").format(
        what, chance(linear_probability(fit)), before
    )
    if analysis.strong_pairs:
        pairs = Markup("; ").join(
            Markup("{} with {}").format(*map(name, pair)) for pair in analysis.strong_pairs[:3]
        )
        yield Markup("Some effects depend on another input: {}.").format(pairs)


def accuracy(analysis: Analysis) -> Iterator[Markup]:
    if (found := analysis.loo) is None:
        return
    predictor, measure = analysis.fit.predictor, found.scores.index[-1]
    scores = found.scores.loc[measure].map(float if measure.endswith("_rate") else number).to_dict()
    row = "rows" if analysis.is_survival else "a row"
    if predictor.clusters is not None:
        row += " of a cluster" if analysis.fit.drift_chance is None else " in a stretch of time"
    start, share = f"For {row} that it has not seen", len(found.unreliable) / len(found.predictions)
    if share > TOLERATED:
        start = (
            f"By an estimate that may flatter it (unreliable for {share:.0%} of the rows): {start.lower()}"
        )
    yield Markup(f"{start}, the model {predictor.family.accuracy_words}").format(**scores)
    if fault := misfit(predictor, found):
        yield Markup("<b>The model does not fit well.</b> {}").format(fault)


def outliers(analysis: Analysis) -> Iterator[Markup]:
    if rows := analysis.outlying_rows:
        label, observed, expected = rows[0]
        yield Markup(
            "Outlying, and so given little say: {} {}{}. Row {} has {}, where about {} is expected."
        ).format(
            "rows" if rows[1:] else "row",
            names([row[0] for row in rows], 6),
            "" if analysis.fit.record and analysis.fit.record.from_file else ", counting from 0",
            name(label),
            number(observed),
            number(expected),
        )
