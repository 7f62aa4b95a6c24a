"""Real tables with controls and with planted signals, beside CatBoost, stochtree, IPSS, DART and SuSiE."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks.problems import Split
from benchmarks.real import Options, methods, truths
from benchmarks.real.methods import Answer, Method
from benchmarks.real.tables import DEVELOPMENT, HELD_OUT, Source
from benchmarks.tables import Table, target

OURS = "ours"
REFERENCE = {"chains": 12, "tune": 1500, "draws": 750}
REPEATS, CONTRADICTS = 0.15, 0.25  # gaps in an inclusion
Row = dict[str, Any]


def run(quick: bool, options: Options) -> Iterator[Table]:
    sources, seeds = (DEVELOPMENT, (100, 101)) if options.development else (HELD_OUT, (0, 1))
    signals, short = list(truths.SIGNALS), {}
    if quick:
        sources, seeds, signals = dict(list(sources.items())[9:10]), seeds[:1], signals[:1]
        short = {"draws": 60, "tune": 60}
    everyone = {OURS: partial(methods.ours, **short)} | (methods.peers() if options.peers else {})

    reference = short or REFERENCE
    controls = _gathered(partial(_with_controls, everyone, {seeds[0]: reference}), sources, seeds)
    yield _by_table(controls)
    yield _by_method(controls)
    yield _settling(controls)
    planted = pd.concat([_gathered(partial(_planted, everyone, one), sources, seeds[:1]) for one in signals])
    yield _found(planted)


def _gathered(
    job: Callable[[Source, int], list[Row]], sources: dict[str, Source], seeds: Any
) -> pd.DataFrame:
    cases = [(name, seed) for name in sources for seed in seeds]
    results = Parallel(n_jobs=-1)(delayed(_quietly)(job, sources[name], seed) for name, seed in cases)
    return pd.DataFrame(
        [{"table": name} | row for (name, _), rows in zip(cases, results, strict=True) for row in rows]
    )


def _quietly(job: Callable[[Source, int], list[Row]], source: Source, seed: int) -> list[Row]:
    with warnings.catch_warnings(action="ignore"):
        return job(source, seed)


def _answers(everyone: dict[str, Method], split: Split, seed: int) -> dict[str, Answer]:
    methods.load_kernel(split)
    return {name: answer for name, method in everyone.items() if (answer := method(split, seed))}


def _with_controls(
    everyone: dict[str, Method], references: dict[int, Row], source: Source, seed: int
) -> list[Row]:
    split, rows = truths.with_controls(source, seed), []
    for name, answer in _answers(everyone, split, seed).items():
        row: Row = {"method": name, "CPU s": answer.seconds}
        if answer.predicted is not None:
            loss = log_loss if source.has_classes else root_mean_squared_error
            row["loss"] = loss(split.y_test, answer.predicted)
        if answer.findings is not None:
            selected = {one for inputs in answer.findings for one in inputs}
            selected |= set(answer.fit.select()) if answer.fit else set()
            row |= {"controls": len(split.truth), "selected": len(selected & split.truth)}
        if fit := answer.fit:
            again = everyone[OURS](split, seed + 1000)
            row |= {
                "rows": len(split.X),
                "inputs": split.X.shape[1] - len(split.truth),
                "likelihood": fit.likelihood_,
                "findings": len(answer.findings),
                "repeated": repeated_findings(answer, again),
                "factors": list(fit.relevance()["bayes_factor"][list(split.truth)]),
                "passed": fit.diagnose().ok,
                "gap": (fit.inclusion_probabilities_ - again.fit.inclusion_probabilities_).abs().max(),
                "chains": fit.idata_["posterior"].sizes["chain"],
            }
            if seed in references:
                long = methods.ours(split, seed + 2000, **references[seed]).fit.relevance()
                gaps = (fit.relevance()["inclusion"] - long["inclusion"]).abs()
                row["from the reference"] = (
                    gaps[gaps >= 2 * long["mcse"][gaps.index]].to_numpy().max(initial=0)
                )
        rows.append(row)
    return rows


def repeated_findings(answer: Answer, again: Answer) -> int:
    """Count the findings that the other run also has, with the very same members."""
    return len(set(map(frozenset, answer.findings or ())) & set(map(frozenset, again.findings or ())))


def _planted(everyone: dict[str, Method], signal: str, source: Source, seed: int) -> list[Row]:
    if (split := truths.planted(source, seed, signal)) is None:
        return []
    split, rows = replace(split, X_test=split.X_test[:1]), []  # no prediction is scored here
    for name, answer in _answers(everyone, split, seed).items():
        found = answer.findings
        if found is None:  # a ranking is told how many inputs are true
            found = [(one,) for one in answer.ranking[: len(split.truth)]]
        rows.append(
            {
                "method": name,
                "signal": signal,
                "planted": len(split.truth),
                "covered": len(split.truth & {one for inputs in found for one in inputs}),
                "findings": len(found),
                "false": sum(split.truth.isdisjoint(inputs) for inputs in found),
                "members": sum(map(len, found)),
                "CPU s": answer.seconds,
            }
        )
    return rows


def _losses(controls: pd.DataFrame) -> pd.DataFrame:
    """(table, method), over the seeds."""
    return controls.pivot_table("loss", "table", "method", sort=False)


def _by_table(controls: pd.DataFrame) -> Table:
    rows, losses = [], _losses(controls)
    for name, runs in controls[controls["method"] == OURS].groupby("table", sort=False):
        rows.append(
            {
                "table": name,
                "rows": int(runs["rows"].iloc[0]),
                "inputs": int(runs["inputs"].iloc[0]),
                "likelihood": ", ".join(dict.fromkeys(runs["likelihood"])),
                "findings": f"{runs['findings'].mean():.1f}",
                "controls selected": f"{runs['selected'].sum():.0f} of {runs['controls'].sum():.0f}",
                "their median factor": float(np.median(np.concatenate(list(runs["factors"])))),
                "test loss": losses.loc[name, OURS],
                "over CatBoost's": losses.loc[name, OURS] / losses.loc[name].get("CatBoost", np.nan),
                "passed": f"{runs['passed'].sum():.0f} of {len(runs)}",
                "gap between seeds": runs["gap"].max(),
                "chains": int(runs["chains"].max()),
                "CPU s": runs["CPU s"].mean(),
                "CatBoost's": controls.query("table == @name and method == 'CatBoost'")["CPU s"].mean(),
            }
        )
    is_low = all(row["their median factor"] < 1 for row in rows)
    rows.append({"table": "target", "their median factor": target(is_low, "under 1")})
    return Table("The real targets, with controls: log loss or RMSE, and the largest gap in inclusion", rows)


def _by_method(controls: pd.DataFrame) -> Table:
    rows, losses = [], _losses(controls)
    for name, runs in controls.groupby("method", sort=False):
        row: Row = {"method": name, "runs": len(runs), "median CPU s": runs["CPU s"].median()}
        if runs["controls"].sum():
            row["controls selected"] = f"{runs['selected'].sum():.0f} of {runs['controls'].sum():.0f}"
        if name in losses and "CatBoost" in losses:
            ratios = losses[name] / losses["CatBoost"]
            row |= {"median loss over CatBoost's": ratios.median(), "worst": ratios.max()}
        if name == OURS:
            targets = [target(runs["selected"].sum() <= 0.03 * runs["controls"].sum(), "3% of controls")]
            if "worst" in row:
                targets += [
                    target(ratios.median() <= 1, "median 1"),
                    target(row["worst"] <= 1.15, "worst 1.15"),
                ]
            row["target"] = "; ".join(targets)
        rows.append(row)
    return Table("The real targets, by method", rows)


def _settling(controls: pd.DataFrame) -> Table:
    runs, seconds = controls[controls["method"] == OURS], controls.pivot_table("CPU s", "table", "method")
    passed, repeats = runs["passed"].astype(bool), runs["gap"] <= REPEATS
    reference = runs["from the reference"]
    counts = {
        "runs that pass": (passed, 0.95),
        f"runs that another seed repeats within {REPEATS}": (repeats, 0.95),
        "findings that another seed repeats": (
            np.arange(runs["findings"].sum()) < runs["repeated"].sum(),
            0.9,
        ),
        f"misses: passed, and another seed differs by {CONTRADICTS}": (
            runs["gap"][passed] > CONTRADICTS,
            None,
        ),
        "misses: passed, and the long reference does": (reference[passed].dropna() > CONTRADICTS, None),
        "false alarms: failed, and another seed repeats": (repeats[~passed], None),
    }
    rows = [
        {"measure": name, "value": f"{found.sum()} of {len(found)}"}
        | ({"target": target(found.mean() >= least, f"{least:.0%}")} if least else {})
        for name, (found, least) in counts.items()
    ]
    if "CatBoost" in seconds:
        ratios = seconds[OURS] / seconds["CatBoost"]
        for name, ratio, most in (("median", ratios.median(), 1), ("worst", ratios.max(), 5)):
            met = target(ratio <= most, str(most))
            rows.append(
                {"measure": f"CPU time over CatBoost's, {name}", "value": f"{ratio:.1f}", "target": met}
            )
    return Table("The real targets: does a run settle, and does its verdict say so?", rows)


def _found(planted: pd.DataFrame) -> Table:
    rows = []
    for name, runs in planted.groupby("method", sort=False):
        total, by_signal = (
            runs.sum(numeric_only=True),
            runs.groupby("signal", sort=False).sum(numeric_only=True),
        )
        rows.append(
            {
                "method": name,
                "planted": int(total["planted"]),
                "found": total["covered"] / total["planted"],
                **(by_signal["covered"] / by_signal["planted"]),
                "findings": int(total["findings"]),
                "false": total["false"] / max(total["findings"], 1),
                "mean size": total["members"] / max(total["findings"], 1),
                "median CPU s": runs["CPU s"].median(),
            }
        )
    ours, *others = rows
    ahead = all(ours["found"] > other["found"] and ours["false"] < other["false"] for other in others)
    targets = {"88% found": ours["found"] >= 0.88, "6% false": ours["false"] <= 0.06}
    targets |= {"size 1.6": ours["mean size"] < 1.6} | ({"ahead of every peer": ahead} if others else {})
    ours["target"] = "; ".join(target(met, wording) for wording, met in targets.items())
    return Table("Planted signals: the share of true inputs in a finding, and of findings with none", rows)
