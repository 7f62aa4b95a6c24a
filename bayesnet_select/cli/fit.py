"""``bayesnet-select fit``."""

import re
import sys
import warnings
from argparse import Namespace
from contextlib import redirect_stdout
from typing import Any

import pandas as pd

from bayesnet_select.cli.choosing import as_class_labels, asked_task, build_estimator, choose_task
from bayesnet_select.cli.files import check_outputs, read_options
from bayesnet_select.cli.outcome import (
    NONE,
    as_grades,
    check_outcome_flags,
    family_for_grades,
    pop_event,
    pop_row_data,
    pop_weights,
)
from bayesnet_select.cli.printing import remark, remark_on_likelihood
from bayesnet_select.cli.report import wording
from bayesnet_select.cli.results import deliver
from bayesnet_select.data.columns import level_name
from bayesnet_select.data.messages import DataWarning, counted, listed, quoted
from bayesnet_select.data.reading.spelling import find_name, find_names
from bayesnet_select.data.reading.tables import read_training
from bayesnet_select.report.options import class_named
from bayesnet_select.results.kinds import as_fit


def run(args: Namespace) -> None:
    check_outputs({"--out": args.out, "--report": args.report, "--checkpoint": args.checkpoint}, [args.data])
    check_outcome_flags(args)
    asked = asked_task(args)
    X, y, notes = _read(args)
    row_data = pop_row_data(X, args)
    weights, event = pop_weights(X, args.sample_weight), pop_event(X, args.event, args.event_is)
    groups = _groups(args.group, list(X))
    forced = find_names(args.always_include, list(dict.fromkeys([*X, *groups])), "--always-include")
    args.odds = _numbers(args.odds, list(dict.fromkeys([*X, *groups])), "--odds")
    args.monotonic_cst = _numbers(args.monotonic_cst, list(X), "--monotonic-cst")
    words = wording(args, [*X, *groups, str(y.name)])
    task = choose_task(y, asked)
    target: Any = as_class_labels(y) if task == "classification" else y
    if args.positive is not None:  # A wrong class is refused before the fit, and not after it.
        class_named(
            args.positive, list(map(level_name, target.dropna().unique())) * (task == "classification")
        )
    if args.levels:
        target, args.likelihood = as_grades(target, args.levels), family_for_grades(args.likelihood)
    elif event is not None:
        target = pd.concat([y, event], axis="columns")
    if args.sample_best and args.method != "bars":
        raise ValueError(f"--sample-best does not apply to --method {args.method}. Remove it.")
    for_sample_best = _given(args, "tune", "target_accept") if args.sample_best else {}
    if args.fdr is not None and args.method == "ard":
        raise ValueError("--fdr needs inclusion probabilities, which --method ard lacks. Remove it.")
    estimator = build_estimator(
        args, args.method, task, group=groups, always_include=forced, **dict.fromkeys(for_sample_best)
    )
    if args.cluster_slopes not in (None, "auto"):
        named = [] if args.cluster_slopes == "none" else [args.cluster_slopes]
        estimator.set_params(cluster_slopes=find_names(named, list(X), "--cluster-slopes"))
    _describe(args, X, y, task if asked == "auto" else None)

    with redirect_stdout(sys.stderr):  # Some libraries draw their progress on stdout.
        estimator.fit(X, target, weights, **row_data)
        if args.sample_best and not as_fit(estimator).interruption:
            estimator.sample_best(args.sample_best, **for_sample_best)
    estimator._add_notes(notes)
    remark_on_likelihood(args, estimator)
    deliver(args, estimator, words)


def _read(args: Namespace) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """Return the inputs, the target, and notes for the report on what was done to the file."""
    said: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as said:
            X, y = read_training(
                args.data,
                args.target,
                read_options(args),
                drop=args.drop,
                categorical=args.categorical,
                clusters=None if args.clusters == NONE else args.clusters,
            )
    finally:
        for one in said:
            warnings.warn(one.message, stacklevel=1)
    notes = [str(one.message) for one in said if issubclass(one.category, DataWarning)]
    if args.drop:
        notes.append(f"Left out on request: {listed(args.drop)}.")
    if args.skip_rows:
        notes.append(
            f"Skipped {counted(len(args.skip_rows), 'row')} on request, first row {min(args.skip_rows)}."
        )
    return X, y, list(dict.fromkeys(notes))


def _given(args: Namespace, *flags: str) -> dict[str, Any]:
    return {flag: getattr(args, flag) for flag in flags if getattr(args, flag) is not None}


def _groups(given: list[str], names: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in given:
        group, equals, members = text.partition("=")
        if not (group.strip() and equals):
            raise ValueError(f"--group takes NAME=A,B; got {quoted(text)}.")
        groups.setdefault(group.strip(), []).extend(find_names([members], names, "--group"))
    return groups


def _numbers(given: list[str], names: list[str], flag: str) -> dict[str, float]:
    """Read lists like ``a=1,b=-1``. A name may itself hold commas or equals signs."""
    numbers = {}
    for text in given:
        parts = re.split(r"=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:,|$)", text)
        if parts.pop().strip() or not parts:
            raise ValueError(f"{flag} takes NAME=NUMBER, or several with commas between; got {quoted(text)}.")
        for name, number in zip(parts[::2], map(float, parts[1::2]), strict=True):
            numbers[find_name(name, names, flag)] = int(number) if number in (1, -1) else number
    return numbers


def _describe(args: Namespace, X: pd.DataFrame, y: pd.Series, guessed_task: str | None) -> None:
    remark(args, f"Read {counted(len(X), 'row')} and {counted(X.shape[1], 'input')} from {args.data}:")
    width = min(30, max(map(len, X), default=0))
    for name in X:
        remark(args, f"  {name:<{width}}  {_how_read(X[name])}")
    remark(args, f"Target {quoted(y.name)}: {_how_read(y)}")
    if y.dtype.kind == "f" and (task := guessed_task):
        other = "classification" if task == "regression" else "regression"
        remark(
            args, f"It has {counted(y.nunique(), 'value')}, so this is {task}; --task {other} overrides that."
        )


def _how_read(column: pd.Series) -> str:
    """Describe a column's type and values, for the user to check."""
    present, gaps = column.dropna(), int(column.isna().sum())
    if present.empty:
        return "empty"
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels, kind = present.unique().sort_values(), "ordered" if column.dtype.ordered else "text"
        account = f"{kind}, {counted(len(levels), 'level')}: {listed(levels, limit=4)}"
    elif column.dtype.kind == "M":
        account = f"dates, {present.min():%Y-%m-%d} to {present.max():%Y-%m-%d}"
    elif column.dtype.kind == "m":
        account = f"durations, {present.min()} to {present.max()}".replace(" 00:00:00", "")
    else:
        account = f"numbers, {present.min():.7g} to {present.max():.7g}"
    return f"{account}; {gaps:,} missing" if gaps else account
