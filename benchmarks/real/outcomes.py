"""Outliers, costs, counts, grades, survival times and clustered rows, each beside its usual regression."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.real import Options, truths
from benchmarks.real.outcome_tables import DEVELOPMENT, HELD_OUT, Rows, Source
from benchmarks.real.usual import OUTCOMES, usual_predictions
from benchmarks.tables import Table, cpu_timed, target

MOST_TEST_ROWS = 3000
CLUSTER_SPREAD = 0.5  # beside a planted signal of variance 1


def run(quick: bool, options: Options) -> Iterator[Table]:
    sources, seeds = (DEVELOPMENT, (100, 101, 102)) if options.development else (HELD_OUT, (0, 1, 2))
    short = {"draws": 20, "tune": 20} if quick else {}
    if quick:
        sources, seeds = {name: sources[name] for name in ("gbsg", "RiceFarms") if name in sources}, seeds[:1]
    for planted in (False, True):
        cases = [(name, seed) for name in sources for seed in (seeds[:1] if planted else seeds)]
        tasks = (delayed(_compared)(sources[name], seed, planted, short) for name, seed in cases)
        results = zip(cases, Parallel(n_jobs=1 if quick else -1)(tasks), strict=True)
        runs = pd.DataFrame([{"table": name} | row for (name, _), row in results if row])
        rows = [_summary(sources[name], part, planted) for name, part in runs.groupby("table", sort=False)]
        yield Table(
            f"Other outcomes: {'planted signals' if planted else 'real targets, with controls'}", rows
        )


def _compared(source: Source, seed: int, planted: bool, short: dict[str, int]) -> dict[str, Any] | None:
    rows, outcome = source.load(), OUTCOMES[source.outcome]
    rng = truths.stream(rows.X, seed, planted)
    if (made := (_planted if planted else _with_controls)(source, rows, rng)) is None:
        return None
    (train, test), named = _split(made[0], rng), made[1]
    fit = outcome.estimator(n_jobs=1, random_state=seed, progressbar=False, **short)
    with warnings.catch_warnings(action="ignore"):
        seconds = cpu_timed(lambda: fit.fit(train.X, train.y, clusters=train.clusters, **train.row_data))[1]
        ours = getattr(fit, "predict_proba", fit.predict)(test.X, **test.row_data)
        usual = usual_predictions(source.outcome, train, test)
    findings = list(fit.findings()["inputs"])
    selected = {*fit.select(), *(name for inputs in findings for name in inputs)}
    return {
        "rows": len(train.y),
        "likelihood": fit.likelihood_,
        "named": len(named),
        "selected": len(named & selected),
        "findings": len(findings),
        "false": sum(named.isdisjoint(inputs) for inputs in findings),
        "ours": outcome.loss(test.y, ours),
        "usual": outcome.loss(test.y, usual),
        "passed": fit.diagnose().ok,
        "CPU s": seconds,
    }


def _with_controls(source: Source, rows: Rows, rng: np.random.Generator) -> tuple[Rows, frozenset[str]]:
    """With clusters, every other control is constant in a cluster, which is the kind that misleads."""
    names = rng.choice(rows.X.columns, min(truths.CONTROLS, rows.X.shape[1]), replace=False)
    controls = {}
    for at, name in enumerate(names):
        order = rng.permutation(len(rows.y))
        if rows.clusters is not None and at % 2 == 0:
            order = order[pd.factorize(rows.clusters)[0]]
        controls[f"shuffled {name}"] = rows.X[name].to_numpy()[order]
    return rows._replace(X=rows.X.assign(**controls)), frozenset(controls)


def _planted(source: Source, rows: Rows, rng: np.random.Generator) -> tuple[Rows, frozenset[str]] | None:
    if (found := truths.signal_in(rows.X, rng, "smooth")) is None:
        return None
    signal, names = found
    if rows.clusters is not None:
        signal = signal + rng.normal(0, CLUSTER_SPREAD, len(signal))[pd.factorize(rows.clusters)[0]]
    return rows._replace(y=OUTCOMES[source.outcome].simulate(signal, rng), exposure=None), names


def _split(rows: Rows, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """No cluster has rows on both sides."""
    groups = np.arange(len(rows.y)) if rows.clusters is None else pd.factorize(rows.clusters)[0]
    turn = rng.permutation(groups.max() + 1)[groups]
    is_training = turn < np.sort(turn)[min(int(truths.TRAINING_SHARE * len(turn)), truths.MOST_ROWS)]
    test = rng.permutation(np.flatnonzero(~is_training))[:MOST_TEST_ROWS]
    return rows.take(np.flatnonzero(is_training)), rows.take(test)


def _summary(source: Source, runs: pd.DataFrame, planted: bool) -> dict[str, Any]:
    outcome, total = OUTCOMES[source.outcome], runs.sum(numeric_only=True)
    ratio, share = total["ours"] / total["usual"], f"{total['selected']:.0f} of {total['named']:.0f}"
    found = {"true inputs found": share, "false findings": int(total["false"])}
    return {
        "table": runs["table"].iloc[0] + ", clustered" * bool(source.clusters),
        "rows": int(runs["rows"].iloc[0]),
        "likelihood": ", ".join(dict.fromkeys(runs["likelihood"])),
        **(found if planted else {"findings": f"{runs['findings'].mean():.1f}", "controls selected": share}),
        "test loss": f"{outcome.score} {runs['ours'].mean():.3g}",
        "usual regression": outcome.usual,
        "ours over it": ratio,
        "passed": f"{total['passed']:.0f} of {len(runs)}",
        "CPU s": runs["CPU s"].mean(),
        "target": target(ratio <= 0.95, "5% better") if planted else target(ratio <= 1.02, "within 2%"),
    }
