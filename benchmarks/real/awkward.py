"""Do findings and intervals hold on skewed, bounded, weighted, clustered and serial tables, by default?"""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error

from benchmarks.real import Options
from benchmarks.real.awkward_cases import Case, with_controls, with_planted
from benchmarks.real.awkward_tables import DEVELOPMENT, HELD_OUT
from benchmarks.real.outcome_tables import Rows
from benchmarks.tables import Table, as_line, cpu_timed, target

PROB = 0.9
THIRDS = ("narrow third", "middle third", "wide third")
SCORE, MEAN_ERRORS = "score over boosted quantiles", ("RMSE over CatBoost's", "RMSE over two-part GLM's")
Row = dict[str, Any]


def run(quick: bool, options: Options) -> Iterator[Table]:
    names, short = _chosen(options), {"draws": 20, "tune": 20, "chains": 2} if quick else {}
    if quick and not options.tables:
        names = names[:1]
    if not quick:  # so that loading the kernel is not timed
        with_controls(names[0]).fit(draws=1, tune=0, hidden_units=0)
    results = []
    for name in names:
        case = with_controls(name)
        fit, seconds = cpu_timed(lambda: case.fit(**short))  # noqa: B023
        parts = [_findings(case, fit) | {"CPU s": seconds}, {}, {}]
        if case.source.outcome in ("numbers", "counts"):
            parts[1] = _predictions(case, fit, options.peers, {"iterations": 20} if quick else {})
        if not options.controls_only:
            parts[2] = _planted(with_planted(name), short)
        row = {"table": name, "kind": case.source.kind}
        results.append([row | part if part else {} for part in parts])
        print(as_line(row | parts[0] | parts[1] | parts[2]), file=sys.stderr, flush=True)
    controls, predictions, planted = ([row for row in rows if row] for rows in zip(*results, strict=True))
    yield Table("Awkward tables: the real targets, with controls", controls)
    targets = _control_targets(pd.DataFrame(controls))
    if predictions:
        yield Table(f"Awkward tables: the coverage of {PROB:.0%} intervals, by their width", predictions)
        targets += _prediction_targets(pd.DataFrame(predictions))
    if planted:
        yield Table("Awkward tables: planted signals", planted)
        targets += _planted_targets(pd.DataFrame(planted))
    yield Table("Awkward tables: the targets", targets)


def _chosen(options: Options) -> list[str]:
    sources = DEVELOPMENT if options.development else HELD_OUT
    words = {name: {name, source.kind, source.outcome} for name, source in sources.items()}
    known = set().union(*words.values())
    wanted = set(options.tables.split(",")) if options.tables else known
    if unknown := wanted - known:
        half = "With" if options.development else "Without"
        sys.exit(f"There is no table {min(unknown)}. {half} --development: {', '.join(sorted(known))}.")
    return [name for name in sources if words[name] & wanted]


def _findings(case: Case, fit: Any) -> Row:
    findings = list(fit.findings()["inputs"])
    selected = {*fit.select(), *(name for inputs in findings for name in inputs)}
    used = {"clusters": fit.clusters_, "time": fit.time_, "weights": fit.weight_kind_}
    assumed = [f"{name}: {value}" for name, value in used.items() if value]
    return {
        "rows": len(case.X),
        "likelihood": fit.likelihood_,
        "assumed": ", ".join(assumed) or "independent",
        "sound": bool(fit.diagnose().ok),
        "findings": len(findings),
        "controls": len(case.controls),
        "selected": len(case.controls & selected),
    }


def _predictions(case: Case, fit: Any, peers: bool, boosting: Row) -> Row:
    y, (lower, upper) = case.y_test, fit.predict_interval(case.X_test, PROB)
    covered, (least, most) = (lower <= y) & (y <= upper), case.source.bounds
    thirds = np.array_split(covered[np.argsort(upper - lower, kind="stable")], 3)
    row: Row = {"test rows": len(y)} | {name: one.mean() for name, one in zip(THIRDS, thirds, strict=True)}
    row["out of range"] = np.mean((lower < least) | (upper > most))
    row["interval score"] = _interval_score(y, lower, upper)
    if peers:
        loss = f"MultiQuantile:alpha={(1 - PROB) / 2:.3f},{(1 + PROB) / 2:.3f}"
        ends = np.sort(_boosted(case, loss_function=loss, **boosting)).clip(least, most)
        row[SCORE] = row["interval score"] / _interval_score(y, *ends.T)
    if case.source.kind == "zeros":
        row["RMSE"] = root_mean_squared_error(y, fit.predict(case.X_test))
        others = (_boosted(case, **boosting), _two_part(case)) if peers else ()
        for name, mean in zip(MEAN_ERRORS, others, strict=False):
            row[name] = row["RMSE"] / root_mean_squared_error(y, mean)
    return row


def _interval_score(y: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    """Gneiting and Raftery's score: the width, plus a penalty for a miss's distance. Lower is better."""
    return float(np.mean(upper - lower + 2 / (1 - PROB) * np.abs(y - np.clip(y, lower, upper))))


def _boosted(case: Case, **settings: Any) -> np.ndarray:
    from benchmarks.real.methods import catboost_model, text_as_strings

    X, X_test = (text_as_strings(case.inputs(table)) for table in (case.X, case.X_test))
    weights = None if case.weights is None else case.weights / case.weights.mean()
    return catboost_model(X, **settings).fit(X, case.y, sample_weight=weights).predict(X_test)


def _two_part(case: Case) -> np.ndarray:
    """A logistic regression for whether the amount is positive, times a gamma regression for its size."""
    from benchmarks.real.usual import usual_predictions

    train, test = Rows(case.X, case.y, None, None), Rows(case.X_test, case.y_test, None, None)
    chance = usual_predictions("classes", train._replace(y=1 * (case.y > 0)), test)[:, 1]
    return chance * usual_predictions("costs", train.take(np.flatnonzero(case.y)), test)


def _planted(case: Case, short: Row) -> Row:
    """A finding of the date is neither true nor false, since the noise of a series may have a real trend."""
    findings = list(case.fit(**short).findings()["inputs"])
    judged = [one for one in findings if case.source.date not in one or case.planted.intersection(one)]
    row = {
        "planted": len(case.planted),
        "found": len(case.planted & set().union(*findings)),
        "judged findings": len(judged),
        "false": sum(map(case.planted.isdisjoint, judged)),
    }
    told = case.fit(told=True, **short).findings()["inputs"]
    return row | {"found when told": len(case.planted & set().union(*told))}


def _measure(name: str, value: Any, met: bool, wording: str) -> Row:
    return {"measure": name, "value": value, "target": target(met, wording)}


def _share(name: str, count: float, total: float, least: float = 0, most: float = 1) -> Row:
    met = least * total <= count <= most * total
    return _measure(name, f"{count:.0f} of {total:.0f}", met, f"{least or most:.0%}")


def _control_targets(runs: pd.DataFrame) -> list[Row]:
    misled = runs["sound"][runs["selected"] > 0]
    return [
        _share("controls selected", runs["selected"].sum(), runs["controls"].sum(), most=0.02),
        {"measure": "runs with a control that look sound", "value": f"{misled.sum()} of {len(misled)}"},
    ]


def _prediction_targets(runs: pd.DataFrame) -> list[Row]:
    """Each table counts once. The mean distance shows where too much and too little coverage cancel."""
    rows = [
        _measure(f"coverage, {name}", share, 0.85 <= share <= 0.95, "0.85 to 0.95")
        for name, share in runs[list(THIRDS)].mean().items()
    ]
    distance = (runs[list(THIRDS)] - PROB).abs().to_numpy().mean()
    rows.append({"measure": f"mean distance of a table's third from {PROB}", "value": distance})
    outside = runs["out of range"].mean()
    rows.append(_measure("share of intervals that leave the target's range", outside, outside == 0, "none"))
    if SCORE in runs:
        for name, value, most in (("median", runs[SCORE].median(), 1), ("worst", runs[SCORE].max(), 1.1)):
            rows.append(_measure(f"interval {SCORE}, {name}", value, value <= most, str(most)))
    for name, ratio in runs.filter(MEAN_ERRORS).median().items():
        rows.append(_measure(f"zero-heavy amounts: {name}, median", ratio, ratio < 1, "under 1"))
    return rows


def _planted_targets(runs: pd.DataFrame) -> list[Row]:
    total = runs.sum(numeric_only=True)
    default, told = total[["found", "found when told"]] / total["planted"]
    is_close = told - default <= 0.05
    return [
        _share("findings that are false", total["false"], total["judged findings"], most=0.05),
        _share("planted inputs found", total["found"], total["planted"], least=0.85),
        _measure("found by default; when told", f"{default:.0%}; {told:.0%}", is_close, "within 5 points"),
    ]
