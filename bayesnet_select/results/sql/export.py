"""Writing the query, and measuring how far it is from ``predict``."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sqlglot import exp

from bayesnet_select.atomic import atomic_path, check_writable
from bayesnet_select.checks import check_choice
from bayesnet_select.data.columns import level_name
from bayesnet_select.data.messages import counted, warn
from bayesnet_select.results.prediction.ensemble import Ensemble
from bayesnet_select.results.prediction.network import NewRows
from bayesnet_select.results.sql.cells import Cells
from bayesnet_select.results.sql.effects import UNKNOWN
from bayesnet_select.results.sql.encoding import DAY, encoded_columns
from bayesnet_select.results.sql.formula import FewDraws
from bayesnet_select.results.sql.query import DIALECTS, checked_text, query
from bayesnet_select.results.sql.terms import Term, call, case, operator

PREDICTION = "prediction"


class Export(NamedTuple):
    """What ``export`` wrote. The gaps are from ``predict`` on the training rows, in its units."""

    path: Path
    draws: int
    largest_gap: float
    mean_gap: float
    clusters: int = 0  # The query holds the label and the effect of this many.

    def __str__(self) -> str:
        return (
            f"The query averages {counted(self.draws, 'draw')}. On the training rows, its largest gap from "
            f"predict is {_rounded_up(self.largest_gap)}, and its mean gap is {self.mean_gap:.2g}."
        ) + f" It holds the label and the effect of each of {self.clusters:,} clusters." * bool(self.clusters)


class Source(NamedTuple):
    """Where the query reads its rows, and the columns that it reads beside the inputs."""

    table: str
    schema: str | None
    keep: list[str]
    exposure: str | None
    clusters: str | bool | None
    missing: list[Any]


def export(ensemble: Ensemble, path: str | os.PathLike[str], dialect: str, source: Source) -> Export:
    check_choice("dialect", dialect, DIALECTS)
    _check_source(ensemble, source)
    ensemble.draws.family.check_formula()
    check_writable(path)
    record, cells = ensemble.record, Cells(dialect, [level_name(code).strip() for code in source.missing])
    key, training = _keyed(ensemble, source, cells)
    # ``predict`` may know of a cluster or a time that the query leaves out, and that counts in the gap.
    knows_more = ensemble.finds_effects and key is None
    wanted = ensemble.mean(training._replace(clusters=ensemble.training.clusters) if knows_more else training)
    few = FewDraws.of(ensemble, training, wanted, is_keyed=key is not None)
    gaps = np.abs(few.for_rows(training) - wanted)
    clusters = 0 if training.clusters is None else int(training.clusters.max()) + 1
    result = Export(Path(path), len(few.shares), float(gaps.max()), float(gaps.mean()), clusters)

    codings = record.encoder.codings.values()
    value = few.prediction([c for one in codings for c in encoded_columns(one, cells, record.from_file)], key)
    if source.exposure is not None:
        exposure = cells.number(source.exposure)
        value = case([(exposure > 0, value * exposure)])
    kept = {f"input_{name}" if name.lower() == PREDICTION else name: cells.raw(name) for name in source.keep}
    sql = query(kept | {PREDICTION: value}, source.table, source.schema, dialect)
    remarks = [f"Written by bayesnet-select for {dialect}.", *_remarks(ensemble, source, training), result]
    with atomic_path(path) as temporary:
        temporary.write_bytes("".join([*(f"-- {line}\n" for line in remarks), sql, "\n"]).encode())
    return result


def _check_source(ensemble: Ensemble, source: Source) -> None:
    names = [("table", source.table), *(("Each of keep", name) for name in source.keep)]
    names += [(key, name) for key in ("schema", "exposure") if (name := getattr(source, key)) is not None]
    has_clusters = source.clusters is not None and source.clusters is not False
    for argument, name in names + [("clusters", source.clusters)] * has_clusters:
        if not isinstance(name, str) or not checked_text(name):
            found = repr(name) if name is None or np.isscalar(name) else f"a {type(name).__name__}"
            raise ValueError(f"{argument} must be a name in the database, as text; got {found}.")
    if source.exposure is not None and not ensemble.draws.family.has_counts:
        raise ValueError("exposure is for counts, which this fit does not model. Leave it out.")
    if has_clusters and not (ensemble.draws.effects and ensemble.record.clusters_source):
        raise ValueError("This fit has no effects of clusters. Leave clusters out.")


def _keyed(ensemble: Ensemble, source: Source, cells: Cells) -> tuple[Term | None, NewRows]:
    """Return any key into an ``EffectTable``, and the training rows as the query sees them."""
    record, (X, exposure, clusters, _) = ensemble.record, ensemble.training
    rows, name = NewRows(X, None if source.exposure is None else exposure), record.lookup_column
    if ensemble.draws.effects is None or (seen := ensemble.draws.observed) is None:
        return None, rows
    if record.time_source:
        if name is None or name not in record.encoder.codings:
            warn(
                "The drift does not follow an input, so the query averages over it, as predict does for a "
                "row without a time. To keep the drift, make the time a column of dates, and fit again."
            )
            return None, rows
        coding = record.encoder.codings[name]
        times = coding.numbers(coding.decode(X[:, record.encoder.slices[name]]))
        key = cells.milliseconds(name) / DAY if coding.kind == "date" else cells.number(name)
        return call("COALESCE", key, UNKNOWN), rows._replace(times=times)
    if (
        source.clusters is False
        or (name := name if source.clusters is None else str(source.clusters)) is None
    ):
        return None, rows
    # A database shows a whole number that it stores as a float with ".0".
    text = call("TRIM", cells.text(name))
    text = case([(operator(exp.Like, text, "%.0"), call("SUBSTR", text, 1, call("LENGTH", text) - 2))], text)
    numbers = ((label.removesuffix(".0"), at) for at, label in enumerate(seen.cluster_labels))
    return case(numbers, UNKNOWN, text), rows._replace(clusters=clusters)


def _remarks(ensemble: Ensemble, source: Source, training: NewRows) -> list[str]:
    """Say what is predicted. JSON keeps a name on one line, so that it cannot leave the comment."""
    remarks = [f"The column {PREDICTION} is the {json.dumps(ensemble.meaning)}."]
    if ensemble.training.exposure is not None and source.exposure is None:
        remarks.append("It is for one unit of exposure.")
    if ensemble.draws.effects and training.clusters is None and training.times is None:
        remarks.append(
            f"It is for {'a row without a time' if ensemble.record.time_source else 'a new cluster'}."
        )
    return remarks


def _rounded_up(value: float) -> str:
    """Give two digits, which are still a bound."""
    step = 10.0 ** (np.floor(np.log10(value)) - 1) if value else 1.0
    return f"{np.ceil(value / step) * step:,.10g}"
