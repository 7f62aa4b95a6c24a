"""The tables of a report, as text to show and values to sort by."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from bayesnet_select.compat.arviz import group_names
from bayesnet_select.report import effect_sentences as words
from bayesnet_select.report.answers import measure_texts
from bayesnet_select.report.comparisons import Comparison, Effect
from bayesnet_select.report.formatting import (
    Estimate,
    Rounding,
    name,
    names,
    number,
    quoted_value,
    value_text,
    with_interval,
)
from bayesnet_select.report.summary import UNDECIDED, Summary
from bayesnet_select.results.cv import CV_GROUP, cv_table, folds_of
from bayesnet_select.results.diagnostics.run import convergence
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.inputs.bayes_factors import factor_texts
from bayesnet_select.results.inputs.contrasts import early_and_late
from bayesnet_select.results.inputs.effects import MEASURED_INPUTS
from bayesnet_select.results.inputs.relevance import input_sets
from bayesnet_select.results.kinds import NetworkFit

_MOST_SETS = 5
_LONG_SET = 6
_MOST_SPARE = 3
_MOST_QUANTITIES = 40


class Cell(NamedTuple):
    text: str
    value: float | None = None  # A numeric column sorts by this value.


class Column(NamedTuple):
    heading: str
    cells: list[Cell]
    meaning: str = ""
    is_text: bool = False
    has_bars: bool = False  # Bars suit values from 0 to 1.


class Table(NamedTuple):
    title: str
    columns: list[Column]

    @property
    def rows(self) -> list[list[tuple[Column, Cell]]]:
        by_row = zip(*(column.cells for column in self.columns), strict=True)
        return [list(zip(self.columns, cells, strict=True)) for cells in by_row]


def relevance_table(summary: Summary, top: int | None = None) -> Table:
    table = summary.readable_table[:top]
    columns = [_names("Input", table.index), *(_scales(table) if "scale" in table else _inclusions(table))]
    if "effect" in table:
        meaning = (
            "How far a row's prediction moves, on average, when the input takes another row's value, "
            "counting the chance that it does not matter. For classes and survival it is a probability. "
            "It is blank for an input that the data rule out, or that cannot move apart from the others, "
            f"and beyond the top {MEASURED_INPUTS}."
        )
        # Use the same decimals in every row, so that sizes compare at a glance.
        largest = table["effect"].fillna(0).max()
        show = Rounding.of(Estimate(largest, 0, largest / 5))
        columns += [
            _numbers("Effect", table["effect"], show, meaning),
            _intervals(table["effect_lower"], table["effect_upper"], show),
            Column(
                "Direction",
                list(map(Cell, table["direction"])),
                Markup("What {} does as the input goes up, where that is sure.").format(
                    words.subject(summary, summary.index)
                ),
                is_text=True,
            ),
        ]
    if "output" in table:
        columns.append(_outputs(table["output"].where(table["inclusion"] > UNDECIDED, "")))
    if "why_not" in table:
        columns.append(_texts("Why it is no finding", table["why_not"]))
    return Table("Relevance", columns)


def comparison_table(summary: Summary) -> Table | None:
    """Return every comparison that the sentences tell, from the same figures."""
    rows = [(effect, one) for effect in summary.effects for one in effect.comparisons]
    if not rows:
        return None
    predictor = summary.fit.predictor
    columns = [
        Column("Input", [Cell(words.heading(effect)) for effect, _ in rows], is_text=True),
        _texts("From", ["like rows" if effect.is_tied else value_text(one.a) for effect, one in rows]),
        _texts(
            "To",
            [
                f"+{value_text(one.b - one.a)}" if effect.is_tied and one.b else value_text(one.b)
                for effect, one in rows
            ],
        ),
        *[_texts("Output", [predictor.outputs[effect.index] for effect, _ in rows])]
        * predictor.has_several_outputs,
        *_changes(summary, rows),
    ]
    return Table(
        "Hazard ratios and risks" if predictor.family.link.ratio_of == "hazard" else "Every comparison",
        columns,
    )


def subgroup_tables(summary: Summary) -> Iterator[Table]:
    for effect, groups in summary.subgroups.items():
        if not effect.is_forced or effect.lead is None:
            continue
        shown = effect.rounding
        labels = [
            Cell(Markup("{}: {}").format(name(one.by), words.subgroup_text(one.label))) for one in groups
        ]
        firsts = {one.by: one for one in reversed(groups)}
        verdicts = [
            ""
            if one is firsts[one.by]
            else f"yes, by {_signed(shown, one.gap)}"
            if one.gap.is_clear
            else "not clearly"
            for one in groups
        ]
        meaning = (
            "Whether this change differs from that in the input's first subgroup. Small subgroups have wide "
            "intervals, and their rows may differ in other ways too."
        )
        columns = [
            Column("Subgroup", labels, is_text=True),
            _numbers("Rows", [one.rows for one in groups], "{:,}".format),
            *_changes(summary, [(effect, one.comparison) for one in groups]),
            _texts("Differs from the first", verdicts)._replace(meaning=meaning),
        ]
        title = Markup("For whom: {} from {} to {}").format(
            name(effect.member), *map(quoted_value, effect.lead[:2])
        )
        yield Table(title, columns)


def _changes(summary: Summary, rows: list[tuple[Effect, Comparison]]) -> list[Column]:
    before, after, differences = zip(*(words.figures(*row) for row in rows), strict=True)
    roundings, told = [effect.rounding for effect, _ in rows], [one for _, one in rows]
    changes = [
        Cell(_signed(shown, one.difference, difference), one.difference.value)
        for one, difference, shown in zip(told, differences, roundings, strict=True)
    ]
    columns = [
        Column("Before", list(map(Cell, before, (one.before for one in told)))),
        Column("After", list(map(Cell, after, (one.after for one in told)))),
        Column("Change" + ", in points" * roundings[0].is_percent, changes),
    ]
    headings = {"mean": "Ratio", "hazard": "Hazard ratio", "spread": "Ratio of spreads"}
    if any("early" in one.ratios for one in told):
        times = early_and_late(summary.fit.predictor)
        headings |= {when: f"At {words.time(summary, time)}" for when, time in times.items()}
    for key, heading in headings.items():
        cells = [
            Cell(with_interval(one.ratios[key]), one.ratios[key].value) if key in one.ratios else Cell("")
            for one in told
        ]
        columns += [Column(heading, cells)] * any(cell.text for cell in cells)
    return columns


def _signed(shown: Rounding, estimate: Estimate, rounded: float | None = None) -> str:
    value, *ends = map(shown.rounded, estimate)
    value = value if rounded is None else rounded
    return "{} ({} to {})".format(*("+" * (one > 0) + shown.plain(one) for one in [value, *ends]))


def outlier_table(summary: Summary) -> Table | None:
    if not summary.outlying_rows:
        return None
    labels, observed, expected = zip(*summary.outlying_rows, strict=True)
    columns = [
        _texts("Row", labels),
        _numbers("Observed", observed, number),
        _numbers("Predicted", expected, number),
    ]
    return Table("Outlying rows, furthest first", columns)


def set_tables(summary: Summary) -> list[Table]:
    """Return the tables of the most probable sets of inputs, and of the pairs that may interact."""
    if not summary.selects:
        return []
    sets, pairs = input_sets(summary.fit, _MOST_SETS), summary.interactions.head(_MOST_SETS)
    columns = [_input_sets(list(sets["inputs"])), _chances("Probability", sets["probability"])]
    tables = [Table("The most probable sets of inputs", columns)]
    if not pairs.empty:
        columns = [
            _sets(zip(pairs["first"], pairs["second"], strict=True)),
            _numbers(
                "Shared unit", pairs["shared_unit"], meaning="The chance that both feed one hidden unit."
            ),
            _chances(
                "Strength",
                pairs["strength"],
                "The part of the output that needs both: 0 if their effects add, 1 for a pure product.",
            ),
        ]
        tables.append(Table("Pairs that share a hidden unit", columns))
    return tables


def measure_table(summary: Summary) -> Table | None:
    if (accuracy := summary.accuracy) is None or accuracy.measures.empty:
        return None
    keys = accuracy.measures.index.drop("discordance_rate", errors="ignore")
    scores, intervals, *rivals = zip(*(measure_texts(accuracy, key) for key in keys), strict=True)
    meaning = f"For {len(accuracy.found.predictions):,} training rows, each predicted "
    if accuracy.found.folds:
        meaning += f"by one of {accuracy.found.folds} short fits that left it out."
    else:
        meaning += "by the fit that saw it." if accuracy.found.scores.empty else "as if it had been left out."
    columns = [
        _texts("Measure", [key[0].upper() + key[1:].replace("_", " ") for key in keys]),
        Column(
            "This model",
            [Cell(f"{one} {ends}") for one, ends in zip(scores, intervals, strict=True)],
            meaning,
        ),
        *(
            Column(text, list(map(Cell, one)))
            for text, one in zip(["No input", "A linear model"], rivals, strict=False)
        ),
    ]
    return Table("Beside plain models", columns)


def calibration_table(summary: Summary) -> Table | None:
    if summary.accuracy is None or not summary.accuracy.has_skill:
        return None
    bins = summary.accuracy.calibration
    is_percent = summary.fit.predictor.family.link.gives_probability
    shown = (
        Rounding(0, True)
        if is_percent and bins["predicted"].max() > 0.1
        else Rounding.of(Estimate(*bins[["observed", "lower", "upper"]].median()), is_percent)
    )
    columns = [
        _numbers(
            "Tenth" if len(bins) == 10 else "Part",
            bins.index + 1,
            str,
            "Of the rows, from the lowest prediction.",
        ),
        _numbers("Rows", bins["rows"], "{:,}".format),
        _numbers("Predicted", bins["predicted"], shown),
        _numbers("Observed", bins["observed"], shown),
        _intervals(bins["lower"], bins["upper"], shown),
    ]
    return Table("Predicted and observed", columns)


def smallest_table(summary: Summary) -> Table | None:
    if (table := summary.smallest_set).empty:
        return None
    table = table.head(table["needed"].sum() + _MOST_SPARE)
    shown = Rounding.of(Estimate(0, 0, 2 * table["standard_error"].max()))
    meaning = (
        "How much worse than the whole model it is expected to predict, with the inputs down to this one."
    )
    columns = [
        _names("Input", table.index),
        _numbers("Extra error", table["gap"], shown, meaning),
        _numbers(
            "Noise",
            table["standard_error"],
            shown,
            "The standard error with which these rows could measure that. "
            "Inputs are needed until the extra error is under 1.645 times this.",
        ),
        Column("Needed", [Cell("yes" * one) for one in table["needed"]]),
    ]
    return Table("The inputs worth keeping", columns)


def cross_validation_table(fit: Fit) -> Table | None:
    if CV_GROUP not in group_names(fit.idata):
        return None
    errors = cv_table(folds_of(fit.idata)).xs("test", axis=1, level="errors")
    by_tau = [_numbers(f"tau = {tau:g}", errors[tau], "{:.1f}".format) for tau in errors]
    return Table(
        "Cross-validation: mean test errors in a fold", [_texts("Poisson rate", errors.index), *by_tau]
    )


def convergence_table(fit: Fit) -> Table | None:
    if not isinstance(fit, NetworkFit):
        return None
    table = convergence(fit).sort_values("r_hat", ascending=False, kind="stable")
    worst, whole = table.head(_MOST_QUANTITIES), "{:,.0f}".format
    columns = [
        _texts("Quantity", worst.index),
        _numbers("Mean", worst["mean"], "{:,.3f}".format),
        _numbers("MCSE", worst["mcse"], "{:,.3f}".format, "The Monte Carlo error of the mean."),
        _numbers("ESS", worst["ess"], whole, "How many independent draws the run is worth."),
        _numbers("R-hat", worst["r_hat"], meaning="Near 1 when the chains agree."),
        _numbers("Switches", worst["switches"], whole, "How often the value changed between draws."),
    ]
    cut = f": the {len(worst)} worst of {len(table):,} quantities" if len(worst) < len(table) else ""
    return Table(f"Convergence{cut}", columns)


def _inclusions(table: pd.DataFrame) -> list[Column]:
    factors = list(map(Cell, factor_texts(table), table["bayes_factor"]))
    return [
        _chances("Inclusion", table["inclusion"], "The probability that the model uses the input."),
        _numbers(
            "MCSE", table["mcse"], "{:.3f}".format, "The Monte Carlo error of that. More draws shrink it."
        ),
        _numbers("Prior", table["prior_inclusion"], meaning="The same probability before any data."),
        Column(
            "Bayes factor",
            factors,
            "The evidence for adding it to the other inputs: above 1 is for, and below 1 against. "
            "It is a bound where the run cannot tell more.",
        ),
    ]


def _outputs(outputs: pd.Series) -> Column:
    meanings = {
        "level": "The level is the typical outcome.",
        "spread": "The spread is how much rows vary around it.",
        "change": "The change is how a hazard ratio grows or fades with time.",
    }
    meaning = " ".join(words for output, words in meanings.items() if output in " ".join(outputs))
    return _texts("Moves", outputs)._replace(meaning=f"Which of the network's outputs it reaches. {meaning}")


def _scales(table: pd.DataFrame) -> list[Column]:
    meaning = "The typical size of the input's weights. It ranks the inputs, and is not a probability."
    return [
        _numbers("Scale", table["scale"], meaning=meaning),
        _intervals(table["scale_lower"], table["scale_upper"], "{:.2f}".format),
    ]


def _texts(heading: str, values: Iterable[Any]) -> Column:
    return Column(heading, [Cell(str(value)) for value in values], is_text=True)


def _names(heading: str, values: Iterable[Any]) -> Column:
    return Column(heading, [Cell(name(value)) for value in values], is_text=True)


def _sets(sets: Iterable[Iterable[str]]) -> Column:
    return Column("Inputs", [Cell(names(members) or "no input") for members in sets], is_text=True)


def _input_sets(sets: list[tuple[str, ...]]) -> Column:
    """Return a column of sets. Long sets are nearly alike, so each shows its difference from the first."""
    first = sets[0]
    if len(first) <= _LONG_SET:
        return _sets(sets)
    cells = [Cell(names(first))]
    for members in sets[1:]:
        changes = [
            Markup("{} {}").format(word, names(changed))
            for word, ours, theirs in (("without", first, set(members)), ("with", members, set(first)))
            if (changed := [one for one in ours if one not in theirs])
        ]
        cells.append(Cell(Markup(", ").join(["the first set", *changes])))
    return Column("Inputs", cells, is_text=True)


def _numbers(
    heading: str, values: Iterable[float], show: Callable[[float], str] = "{:.2f}".format, meaning: str = ""
) -> Column:
    return Column(
        heading, [Cell("") if pd.isna(value) else Cell(show(value), value) for value in values], meaning
    )


def _chances(heading: str, values: Iterable[float], meaning: str = "") -> Column:
    return _numbers(heading, values, meaning=meaning)._replace(has_bars=True)


def _intervals(lower: pd.Series, upper: pd.Series, show: Callable[[float], str]) -> Column:
    cells = [
        Cell("") if pd.isna(low) else Cell(f"{show(low)} to {show(high)}", low)
        for low, high in zip(lower, upper, strict=True)
    ]
    return Column("90% interval", cells)
