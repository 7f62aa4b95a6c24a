"""Fills the templates: the report, which opens offline, and the notebook's view of a fit."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayesnet_select.atomic import atomic_path
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.report import gallery, tables
from bayesnet_select.report.digest import Digest
from bayesnet_select.report.provenance import overview, provenance
from bayesnet_select.report.sentences import accuracy, details, headline, outliers, sentences
from bayesnet_select.report.stories import stories
from bayesnet_select.report.wording import Wording
from bayesnet_select.results.kinds import as_fit

_SUMMARY_ROWS = 8
_LOADER = PackageLoader("bayesnet_select", "report/templates")
# Everything is escaped unless it is Markup.
_TEMPLATES = Environment(
    loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


def report(
    idata: Trace,
    path: str | os.PathLike[str],
    network: str | None = None,
    *,
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    notes: str | Iterable[str] | None = None,
    inputs: Iterable[str] | None = None,
) -> Path:
    """Write the findings, how well the fit predicts, and the checks as one HTML file, and return its path.

    ``idata`` is a fitted estimator, its trace, or what ``pm.sample`` returned. ``network`` names one of
    several in a trace. ``labels`` maps an input or the target to the words to show, and a unit in brackets at
    their end goes into the sentences. ``notes`` stand under the ``title``, and ``inputs`` chooses the curves.
    The page needs no network connection, and the same fit gives the same bytes. Its plots show some of the
    training rows.
    """
    fit = as_fit(idata, network)
    digest = Digest(fit, Wording.checked(fit, title, labels, notes, inputs))
    with atomic_path(path) as temporary:  # which refuses a bad path before the work
        page = digest.wording.applied_to(_page(digest))
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace", newline="\n")
    return Path(path)


def _page(digest: Digest) -> str:
    fit, wording, (found, adjusted) = digest.fit, digest.wording, stories(digest)
    target = f" for {wording.label(fit.record.target)}" if fit.record and fit.record.target else ""
    scores = (tables.score_table, tables.measure_table, tables.coverage_table)
    together = [tables.findings_table(digest), tables.hazard_table(digest), *tables.set_tables(digest)]
    return _TEMPLATES.get_template("page.html").render(
        title=wording.title or f"Which inputs matter{target}?",
        notes=wording.notes,
        selects=digest.selects,
        verdict=(as_fit(fit.idata) if fit.network else fit).verdict(),
        sentences=sentences(digest),
        found=gallery.with_curves(found, found + adjusted),
        adjusted=gallery.with_curves(adjusted, found + adjusted),
        has_weight_draws=fit.has_weight_draws,
        accuracy=list(accuracy(digest)),
        scores=list(filter(None, [*(table(digest) for table in scores), tables.cross_validation_table(fit)])),
        accuracy_pictures=list(gallery.accuracy_pictures(digest)),
        outlying=list(outliers(digest)),
        outliers=tables.outlier_table(digest),
        relevance=tables.relevance_table(fit.table, digest.effects, digest.directions),
        details=details(digest),
        sets=list(filter(None, together)),
        relevance_pictures=list(gallery.relevance_pictures(fit)),
        pair_pictures=list(gallery.pair_pictures(digest)),
        network_pictures=list(gallery.network_pictures(fit)),
        convergence=tables.convergence_table(fit),
        run_pictures=list(gallery.run_pictures(fit)),
        provenance=provenance(fit),
    )


def summary_html(idata: Trace) -> str:
    """The findings, top inputs and verdict, with no style or script, so that the notebook's theme applies."""
    fit = as_fit(idata)
    return _TEMPLATES.get_template("summary.html").render(
        overview=overview(fit),
        headline=headline(Digest(fit)),
        table=tables.relevance_table(fit.table.head(_SUMMARY_ROWS)),
        more=len(fit.table) - _SUMMARY_ROWS,
        verdict=fit.verdict(),
    )
