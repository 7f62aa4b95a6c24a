"""Real tables of 7,000 to 230,000 training rows, and a simulated million, beside the boosted trees."""

import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import log_loss, root_mean_squared_error

from benchmarks import problems
from benchmarks.problems import Split
from benchmarks.real import Options, methods, truths
from benchmarks.real.selection import REPEATS, repeated_findings
from benchmarks.real.tables import TALL
from benchmarks.scale import alone
from benchmarks.tables import Table, as_line, target

Row = dict[str, Any]
PEERS = {"CatBoost": methods.catboost, "LightGBM": methods.lightgbm, "EBM": methods.ebm}
MILLION = "million"
HUGE = 100_000  # A table with more rows gets one seed and no EBM, to keep the wait in bounds.


def run(quick: bool, options: Options) -> Iterator[Table]:
    names = options.tables.split(",") if options.tables else ["CPS1988"] if quick else [*TALL, MILLION]
    if real := [name for name in names if name != MILLION]:
        jobs = (delayed(_table)(name, quick, options.peers) for name in real)
        rows = Parallel(n_jobs=-1, batch_size=1)(jobs)
        yield Table("Tall tables, with controls: CPU seconds, and log loss or RMSE", rows)
        yield _targets(
            pd.DataFrame([dict.fromkeys(("gap", "findings", "repeated"), np.nan) | row for row in rows])
        )
    if MILLION in names:
        ours, peer = alone(_million, "ours"), alone(_million, "CatBoost")
        ratio = ours["CPU s"] / peer["CPU s"]
        ours["target"] = target(
            ratio <= 4 and ours["peak GB"] <= 2, f"{ratio:.1f} of 4 times the time, in 2 GB"
        )
        yield Table("A million rows of 20 columns: the five-input problem", [ours, peer])


def _loss(split: Split, predicted: Any) -> float:
    return (log_loss if split.y.dtype.kind == "i" else root_mean_squared_error)(split.y_test, predicted)


def _table(name: str, quick: bool, has_peers: bool) -> Row:
    warnings.simplefilter("ignore")
    split = truths.with_controls(TALL[name], 0, 200 if quick else sys.maxsize)
    methods.load_kernel(split)
    is_huge = len(split.X) > HUGE
    ours, *others = runs = [methods.ours(split, seed) for seed in (0, 1000)[: 2 - is_huge]]
    fit = ours.fit
    selected = {one for inputs in ours.findings or () for one in inputs} | set(fit.select())
    row = {
        "table": name,
        "rows": len(split.X),
        "likelihood": fit.likelihood_,
        "controls selected": len(selected & split.truth),
        "runs": len(runs),
        "passed": sum(one.fit.diagnose().ok for one in runs),
        "CPU s": np.mean([one.seconds for one in runs]),
        "loss": np.mean([_loss(split, one.predicted) for one in runs]),
    }
    for again in others:
        gap = (fit.inclusion_probabilities_ - again.fit.inclusion_probabilities_).abs().max()
        row |= {"gap": gap, "findings": len(ours.findings or ()), "repeated": repeated_findings(ours, again)}
    for peer in list(PEERS)[: 3 - is_huge] if has_peers else ():
        answer = PEERS[peer](split, 0)
        row |= {f"{peer}'s CPU s": answer.seconds, f"{peer}'s loss": _loss(split, answer.predicted)}
    print(as_line(row), file=sys.stderr, flush=True)  # The whole part takes a long while.
    return row


def _targets(runs: pd.DataFrame) -> Table:
    least = {
        "runs that pass": (runs["passed"].sum() / runs["runs"].sum(), 0.8),
        f"runs that another seed repeats within {REPEATS}": (
            (runs["gap"].dropna() <= REPEATS).mean(),
            0.8,
        ),
        "findings that another seed repeats": (runs["repeated"].sum() / max(runs["findings"].sum(), 1), 0.9),
    }
    rows = [
        {"measure": name, "value": share, "target": target(share >= wanted, f"{wanted:.0%}")}
        for name, (share, wanted) in least.items()
    ]
    for peer in [peer for peer in PEERS if f"{peer}'s loss" in runs]:
        for measure, limits in (("CPU s", (1.5, 4)), ("loss", (1, 1.05))):
            ratios = runs[measure] / runs[f"{peer}'s {measure}"]
            for name, ratio, most in zip(
                ("median", "worst"), (ratios.median(), ratios.max()), limits, strict=True
            ):
                met = {"target": target(ratio <= most, str(most))} if peer == "CatBoost" else {}
                rows.append({"measure": f"{measure} over {peer}'s, {name}", "value": ratio} | met)
    return Table("Tall tables: the targets", rows)


def _million(method: str) -> Row:
    split = problems.five_input(0, rows=1_000_000)
    answer = (PEERS | {"ours": methods.ours})[method](split, 0)
    row = {"method": method, "CPU s": answer.seconds, "loss": _loss(split, answer.predicted)}
    if fit := answer.fit:
        row |= {"exact": set(fit.select()) == split.truth, "passed": fit.diagnose().ok}
    return row
