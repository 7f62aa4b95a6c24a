"""Fills the templates: the report, which opens offline, and the notebook's view of a fit."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayesnet_select.atomic import atomic_path
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.report import gallery, tables
from bayesnet_select.report.analysis import Analysis
from bayesnet_select.report.assumptions import drift_cards
from bayesnet_select.report.effect_descriptions import describe_effects
from bayesnet_select.report.options import ReportOptions
from bayesnet_select.report.provenance import overview, provenance
from bayesnet_select.report.summary import accuracy, details, headline, outliers, sentences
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
    analysis = Analysis(fit, ReportOptions.checked(fit, title, labels, notes, inputs))
    with atomic_path(path) as temporary:  # A bad path is refused before the work starts.
        page = analysis.options.applied_to(_page(analysis))
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace", newline="\n")
    return Path(path)


def _page(analysis: Analysis) -> str:
    fit, options, (found, adjusted) = analysis.fit, analysis.options, describe_effects(analysis)
    target = f" for {options.label(fit.record.target)}" if fit.record and fit.record.target else ""
    scores = (tables.score_table, tables.measure_table, tables.coverage_table)
    together = [tables.findings_table(analysis), tables.hazard_table(analysis), *tables.set_tables(analysis)]
    return _TEMPLATES.get_template("page.html").render(
        title=options.title or f"Which inputs matter{target}?",
        notes=options.notes,
        selects=analysis.selects,
        verdict=(as_fit(fit.idata) if fit.network else fit).verdict(),
        sentences=sentences(analysis),
        found=[*gallery.with_curves(found, found + adjusted), *drift_cards(analysis)],
        adjusted=gallery.with_curves(adjusted, found + adjusted),
        has_weight_draws=fit.has_weight_draws,
        accuracy=list(accuracy(analysis)),
        scores=list(
            filter(None, [*(table(analysis) for table in scores), tables.cross_validation_table(fit)])
        ),
        accuracy_pictures=list(gallery.accuracy_pictures(analysis)),
        outlying=list(outliers(analysis)),
        outliers=tables.outlier_table(analysis),
        relevance=tables.relevance_table(fit.table, analysis.effects, analysis.directions),
        details=details(analysis),
        sets=list(filter(None, together)),
        relevance_pictures=list(gallery.relevance_pictures(fit)),
        pair_pictures=list(gallery.pair_pictures(analysis)),
        network_pictures=list(gallery.network_pictures(fit)),
        convergence=tables.convergence_table(fit),
        run_pictures=list(gallery.run_pictures(fit)),
        provenance=provenance(fit),
    )


def summary_html(idata: Trace) -> str:
    """Return the findings, top inputs and verdict as unstyled HTML, so that a notebook's theme applies."""
    fit = as_fit(idata)
    return _TEMPLATES.get_template("summary.html").render(
        overview=overview(fit),
        headline=headline(Analysis(fit)),
        table=tables.relevance_table(fit.table.head(_SUMMARY_ROWS)),
        more=len(fit.table) - _SUMMARY_ROWS,
        verdict=fit.verdict(),
    )
