"""Reports: whether their sentences are true, how long they take, and whether the demo's findings hold."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.reports.sentences import checks
from benchmarks.reports.tables import TABLES, Case
from benchmarks.tables import Table, cpu_timed, target

_SMALL_ROWS, _SECONDS, _SHARE = 1000, 2, 0.1
_TALL_ROWS = 20_000


def run(quick: bool) -> Iterator[Table]:
    settings, rows = {"draws": 60, "tune": 60, "chains": 2} if quick else {}, []
    for name in list(TABLES)[: 2 if quick else None]:
        case = TABLES[name]()
        fit, seconds = cpu_timed(lambda case=case: case.fit(**settings))
        rows.append({"table": name} | checked(case, fit, seconds))
    yield Table("Reports: figures that agree with each source, and CPU seconds", rows)
    yield demo(1 if quick else 10, settings)


def checked(case: Case, fit: Any, fit_seconds: float) -> dict[str, Any]:
    from benchmarks.reports.peer import peer_checks  # The tests import this package without statsmodels.

    with tempfile.TemporaryDirectory() as folder:
        path, seconds = cpu_timed(lambda: fit.report(Path(folder) / "report.html"))
        page = path.read_text(encoding="utf-8")
    found = [*checks(fit, case.X, page), *peer_checks(case, fit, page)]
    row: dict[str, Any] = {"rows": len(case.X)}
    for source in ("itself", "predict", "contrast", "loo", "statsmodels"):
        held = [one.holds for one in found if one.against == source]
        row[source] = f"{sum(held)} of {len(held)}"
    row |= {"fit": fit_seconds, "report": seconds}
    if len(case.X) <= _SMALL_ROWS:
        row["target"] = target(seconds < _SECONDS, f"under {_SECONDS} s")
    elif len(case.X) >= _TALL_ROWS:
        row["target"] = target(seconds < _SHARE * fit_seconds, "a tenth of the fit")
    wrong = (
        f"{one.against} has {one.expected:.3g} for {one.said:.3g}: {one.text}"
        for one in found
        if not one.holds
    )
    return row | {"disagreements": " ".join(wrong)}


def demo(seeds: int, settings: dict[str, Any]) -> Table:
    """Count the seeds under which a finding has an input of each line that the README shows."""
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    shown = dict.fromkeys(re.findall(r"(?m)^ *[01]\.\d{3}  (.+)$", readme), 0)
    for seed in range(seeds):
        found = TABLES["demo"]().fit(random_state=seed, **settings).findings()["inputs"]
        for line in shown:
            shown[line] += any(set(line.split(" or ")) & set(inputs) for inputs in found)
    rows = [
        {"finding": line, "seeds": count, "target": target(count == seeds, "all")}
        for line, count in shown.items()
    ]
    return Table(f"The README's findings of the demo, under {seeds} seeds", rows)
