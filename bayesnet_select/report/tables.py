"""The tables of a report, as text to show and values to sort by."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from bayesnet_select.compat.arviz import group_names
from bayesnet_select.report.analysis import Analysis
from bayesnet_select.report.formatting import either, name, names, number
from bayesnet_select.results.cv import CV_GROUP, cv_table, folds_of
from bayesnet_select.results.diagnostics.run import convergence
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.inputs.bayes_factors import factor_texts
from bayesnet_select.results.inputs.effects import MEASURED_INPUTS
from bayesnet_select.results.inputs.relevance import input_sets
from bayesnet_select.results.kinds import NetworkFit
from bayesnet_select.results.prediction.performance import coverage, measures

_MOST_SETS = 5
_LEAST_NAMED = 0.25  # Below this inclusion, the output that an input reaches is not worth naming.
_LONG_SET = 6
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


def relevance_table(
    table: pd.DataFrame, effects: pd.DataFrame | None = None, directions: pd.Series | None = None
) -> Table:
    columns = [_names("Input", table.index), *(_scales(table) if "scale" in table else _inclusions(table))]
    if effects is not None and not effects.empty:
        found = effects.reindex(table.index)
        meaning = (
            "How far a row's prediction moves, on average, when the input takes another row's value. "
            "For classes and survival it is a probability."
        )
        if len(effects) < len(table):
            meaning += f" Measured for the top {MEASURED_INPUTS} inputs."
        # Use the same decimals in every row, so that sizes compare at a glance.
        show = _like(found["effect"].max())
        columns += [
            _numbers("Effect", found["effect"], show, meaning),
            _intervals(found["effect_lower"], found["effect_upper"], show),
        ]
    if directions is not None and not directions.empty:
        meaning = "What the prediction does as the input goes up, where the fit is sure of it."
        columns.append(
            Column("Direction", list(map(Cell, directions.reindex(table.index).fillna(""))), meaning)
        )
    if "output" in table:
        columns.append(_outputs(table["output"].where(table["inclusion"] > _LEAST_NAMED, "")))
    return Table("Relevance", columns)


def findings_table(analysis: Analysis) -> Table | None:
    if analysis.findings.empty:
        return None
    inputs, probabilities = analysis.findings["inputs"], analysis.findings["probability"]
    meaning = "An input that matters, or correlated ones among which the data cannot choose."
    columns = [
        Column("Finding", [Cell(either(members)) for members in inputs], meaning, is_text=True),
        _chances("Probability", probabilities, "That the model needs it, or at least one of them."),
    ]
    if "output" in analysis.findings:
        columns.append(_outputs(analysis.findings["output"]))
    return Table("Findings", columns)


def hazard_table(analysis: Analysis) -> Table | None:
    ratios = analysis.hazard_ratios
    if ratios.empty:
        return None
    meaning = (
        "The hazard at the second value over that at the first, with the other inputs as they are. "
        "A number goes from its lower to its upper quartile."
    )
    values = (ratios[end].map(lambda one: number(one) if isinstance(one, float) else one) for end in "ab")
    columns = [
        _names("Input", ratios.index),
        *map(_texts, ("From", "To"), values),
    ]
    for when in ("early_", "late_") if "early_time" in ratios else ("",):
        heading = f"Ratio at time {ratios[when + 'time'].iloc[0]:,.10g}" if when else "Hazard ratio"
        columns += [
            _numbers(heading, ratios[when + "ratio"], meaning=meaning * (when != "late_")),
            _intervals(ratios[when + "lower"], ratios[when + "upper"], "{:.2f}".format),
        ]
    return Table("Hazard ratios", columns)


def outlier_table(analysis: Analysis) -> Table | None:
    if not analysis.outlying_rows:
        return None
    labels, observed, expected = zip(*analysis.outlying_rows, strict=True)
    columns = [
        _texts("Row", labels),
        _numbers("Observed", observed, number),
        _numbers("Expected", expected, number),
    ]
    return Table("Outlying rows, furthest first", columns)


def set_tables(analysis: Analysis) -> list[Table]:
    """Return the tables of the most probable sets of inputs, and of the pairs that may interact."""
    if not analysis.selects:
        return []
    sets, pairs = input_sets(analysis.fit, _MOST_SETS), analysis.interactions.head(_MOST_SETS)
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


def score_table(analysis: Analysis) -> Table | None:
    if analysis.loo is None:
        return None
    scores = analysis.loo.scores
    rows = len(analysis.loo.predictions)
    unreliable = len(analysis.loo.unreliable)
    meaning = f"For {rows:,} training rows, each predicted as if it had been left out. Lower is better."
    if analysis.fit.predictor.clusters is not None:
        whole = "whole cluster" if analysis.fit.drift_chance is None else "stretch of time"
        meaning = meaning.replace("it had", f"its {whole} had")
    if analysis.loo.folds:
        folds = f"from {analysis.loo.folds} short fits that each left some out"
        meaning = meaning.replace("each predicted as if it had been left out", folds)
    if unreliable:
        meaning += f" The estimate is unreliable for {unreliable:,} of them, which sway the fit too much."
    columns = [
        _texts("Measure", scores.index.str.replace("_", " ").str.capitalize()),
        _numbers("Score", scores["score"], number, meaning),
        _numbers("Standard error", scores["standard_error"], lambda value: number(float(f"{value:.2g}"))),
        _numbers("With no input", scores["baseline"], number),
    ]
    return Table("Errors on rows that are left out", columns)


def measure_table(analysis: Analysis) -> Table | None:
    if analysis.loo is None or (found := measures(analysis.fit.predictor, analysis.loo)).empty:
        return None
    headings = {"model": "This model", "linear": "A linear model", "no_input": "With no input"}
    columns = [_numbers(text, found[key], "{:.3f}".format) for key, text in headings.items() if key in found]
    return Table("Beside plain models, on the same rows", [_texts("Measure", found.index), *columns])


def coverage_table(analysis: Analysis) -> Table | None:
    if analysis.loo is None or (found := coverage(analysis.fit.predictor, analysis.loo)).empty:
        return None
    columns = [
        _texts("Quarter", found.index),
        _numbers("Predicted", found["mean"], number),
        _numbers("Observed", found["observed"], number),
        _numbers(
            "Covered", found["covered"], "{:.0%}".format, "The share of rows inside their 90% interval."
        ),
    ]
    return Table("By quarter of the predictions", columns)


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
        _numbers(
            "Feeds a unit",
            table["nonlinear"],
            meaning="The probability that it feeds a hidden unit, as a straight effect can too.",
        ),
        _numbers("Connections", table["frequency"], "{:.1f}".format, "Its mean number of connections."),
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


def _like(largest: float) -> Callable[[float], str]:
    """Return a formatter with the decimals that give ``largest`` three significant figures."""
    exponent = int(f"{largest:e}".partition("e")[2])
    return f"{{:,.{max(2 - exponent, 0)}f}}".format if -5 < exponent < 9 else "{:.2e}".format
