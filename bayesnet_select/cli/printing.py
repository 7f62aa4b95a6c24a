"""Results on stdout, and remarks on stderr."""

import json
import math
import sys
import textwrap
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayesnet_select.data.messages import counted
from bayesnet_select.data.writing import write_csv
from bayesnet_select.report.analysis import Analysis
from bayesnet_select.report.effect_descriptions import EffectDescription
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.inputs.bayes_factors import factor_texts
from bayesnet_select.results.inputs.effects import MEASURED_INPUTS, effects
from bayesnet_select.results.inputs.findings import LEVEL
from bayesnet_select.results.inputs.shapes import directions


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


def print_findings(findings: pd.DataFrame, fit: Fit | None = None) -> None:
    """Print the findings. One that moves more than the level gets the sentences of the report."""
    if findings.empty:
        print(f"No finding: no input, and no set of correlated ones, is in with probability {LEVEL}.\n")
        return
    print("Findings, with the probability that at least one of the inputs matters:")
    for inputs, probability, *output in findings.itertuples(index=False):
        print(f"  {probability:.3f}  {' or '.join(inputs)}", *(f"({one})" for one in output))
        if fit and output and output != ["level"]:
            member = fit.predictor.members(inputs[0])[0]
            sentences = EffectDescription(Analysis(fit), inputs, member, probability).sentences
            print(textwrap.indent(textwrap.fill(" ".join(one.striptags() for one in sentences), 90), " " * 9))
    print()


def with_effects(fit: Fit) -> pd.DataFrame:
    """Return the relevance table, with the size and the direction of the leading inputs' effects."""
    top = fit.table.index[:MEASURED_INPUTS]
    table = fit.table.assign(effect=effects(fit, top)["effect"], direction=directions(fit, top))
    return table.fillna({"direction": ""})


def print_relevance(
    table: pd.DataFrame,
    selected: Sequence[str] | None,
    style: str,
    findings: pd.DataFrame | None = None,
    fit: Fit | None = None,
) -> None:
    """Print the relevance table, with a ``selected`` column unless the method does not select.

    The findings head a table for reading. In CSV and JSON, a column numbers each input's finding from 1.
    """
    last = ["effect", "direction"]
    table = table if selected is None else table.assign(selected=table.index.isin(selected))
    if findings is not None and style == "table":
        print_findings(findings, fit)
    elif findings is not None:
        numbers = {name: at + 1 for at, inputs in enumerate(findings["inputs"]) for name in inputs}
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
