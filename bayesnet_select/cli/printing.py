"""Results on stdout, and remarks on stderr."""

import json
import math
import sys
import textwrap
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from bayesnet_select.data.messages import counted
from bayesnet_select.data.writing import write_csv
from bayesnet_select.report.answers import Answers, size
from bayesnet_select.report.summary import Candidate, Summary
from bayesnet_select.results.inputs.bayes_factors import factor_texts

_WIDTH = 100


def remark(args: Namespace, text: str) -> None:
    if not args.quiet:
        print(text, file=sys.stderr)


def remark_on_likelihood(args: Namespace, estimator: Any) -> None:
    if reason := estimator._record.reasons.get("likelihood"):
        remark(args, f"Likelihood: {estimator.likelihood_}, because {reason}.")
    for setting, start in (
        ("clusters", "Clusters, because"),
        ("time", "A drift, because"),
        ("evidence", "The data count for less, because"),
    ):
        if reason := estimator._record.reasons.get(setting):
            remark(args, f"{start} {reason}.")
    if "change" in estimator._fit.output_names and (reason := estimator._record.reasons.get("hazards")):
        remark(args, f"The hazards are not proportional, because {reason}.")
    if rows := [str(number) for number, *_ in estimator._record.outlying_rows]:
        shown = ", ".join(rows[:8]) + " and others" * (len(rows) > 8)
        remark(args, f"Outlying, and so given little say: {counted(len(rows), 'row')} ({shown}).")


def print_answers(summary: Summary) -> None:
    """Print what the report's first screen says, with every finding."""
    answers = Answers.of(summary)

    def show(sentences: Iterable[str], indent: int = 2) -> None:
        if text := " ".join(map(summary.options.as_text, sentences)):
            print(textwrap.indent(textwrap.fill(text, _WIDTH - indent, break_on_hyphens=False), " " * indent))

    def show_sizes(heading: str, candidates: Sequence[Candidate]) -> None:
        print(f"{heading}\n" * bool(candidates), end="")
        for one in candidates:
            chance, output = (
                "" if one.chance is None else f"{one.chance:.3f}",
                f" ({one.output})" * bool(one.output),
            )
            print(f"  {chance:5}  {' or '.join(one.inputs)}{output}")
            show([size(summary, one)], 9)

    if not summary.findings:
        show([answers.headline], 0)
    show_sizes("Included on request:", summary.requested)
    show_sizes("Findings, with the probability that at least one of the inputs matters:", summary.findings)
    show_sizes("Less sure:", [one for one in summary.others if one.chance and one.chance > 0.5])
    show([*answers.remarks, "Brackets hold 90% intervals."], 0)
    trust = answers.doubts + answers.assumptions + answers.run
    for heading, sentences in (("How well it predicts", answers.accuracy), ("Whether to trust it", trust)):
        print(f"\n{heading}:\n" * bool(sentences), end="")
        show(sentences)
    print()


def print_relevance(summary: Summary, selected: Sequence[str] | None, style: str) -> None:
    """Print the relevance table, with a ``selected`` column unless the method does not select.

    The report's answers head a table for reading. In CSV and JSON, a column numbers each input's finding,
    from 1 for the surest.
    """
    last, table = ["effect", "direction"], summary.readable_table if style == "table" else summary.table
    table = table.drop(columns=["effect_lower", "effect_upper"])
    table = table if selected is None else table.assign(selected=table.index.isin(selected))
    if style == "table":
        print_answers(summary)
    elif summary.selects:
        surest = sorted(
            summary.findings, key=lambda one: (-(one.chance or 0), table.index.get_loc(one.inputs[0]))
        )
        numbers = {name: at + 1 for at, one in enumerate(surest) for name in one.inputs}
        table = table.assign(finding=pd.Series(numbers, dtype="Int64"))
    table = table[[*table.columns.drop(last), *last]].rename_axis("input").reset_index()
    if style == "csv":
        write_csv(table, sys.stdout)
    elif style == "json":
        records = json.loads(table.to_json(orient="records", double_precision=15))
        print(json.dumps(records, indent=2, ensure_ascii=False))
    else:
        if "bayes_factor" in table:  # A bound is shown as a sign before the figure, as in the report.
            table = table.assign(bayes_factor=factor_texts(table)).drop(columns="bound", errors="ignore")
        shown = table.set_index("input").rename_axis(index=None, columns="input").map(_shown)
        with pd.option_context("display.unicode.east_asian_width", True):
            print(shown.to_string())


def _shown(value: object) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return f"{value:.3f}" if abs(value) < 100 else f"{value:.0f}"
    return "yes" * value if isinstance(value, bool) else str(value)
