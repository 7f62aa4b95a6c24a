"""Fills the templates: the report, which opens offline, and the notebook's view of a fit."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from bayesnet_select.atomic import atomic_path
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.network.draws import network_names
from bayesnet_select.report import tables
from bayesnet_select.report.answers import Answers, certainty, linearity, outliers
from bayesnet_select.report.cards import calibration_card, cards
from bayesnet_select.report.effect_sentences import event
from bayesnet_select.report.formatting import either, name
from bayesnet_select.report.options import ReportOptions
from bayesnet_select.report.pictures import pictures
from bayesnet_select.report.provenance import overview, provenance
from bayesnet_select.report.summary import Summary
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.kinds import NetworkFit, as_fit

_SUMMARY_ROWS = 8
_LOADER = PackageLoader("bayesnet_select", "report/templates")
# Everything is escaped unless it is Markup.
_TEMPLATES = Environment(
    loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.globals |= {"certainty": certainty, "either": either}


def report(
    idata: Trace,
    path: str | os.PathLike[str],
    network: str | None = None,
    *,
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    notes: str | Iterable[str] | None = None,
    inputs: Iterable[str] | None = None,
    positive: Any = None,
    output: str | None = None,
) -> Path:
    """Write the findings, how well the fit predicts, and the checks as one HTML file, and return its path.

    ``idata`` is a fitted estimator, its trace, or what ``pm.sample`` returned. A hand-written model gets a
    part for each network and each named output, unless ``network`` or ``output`` names one.
    ``labels`` maps an input or the target to the words to show, and a unit in brackets at
    their end goes into the sentences. ``notes`` stand under the ``title``, and ``inputs`` chooses the curves.
    ``positive`` is the class that sentences speak of, by default the rarer of two. The page needs no network
    connection, and the same fit gives the same bytes. It shows some values of the training rows.
    """
    parts = _parts(as_fit(idata, network), output)
    options = ReportOptions.for_each(list(parts.values()), title, labels, notes, inputs, positive)
    return write_page(dict(zip(parts, map(Summary, parts.values(), options), strict=True)), path)


def _parts(whole: Fit, output: str | None) -> dict[Markup, Fit]:
    """Return, by heading, the fit of each network and of each named output that no family explains."""
    if type(whole) is not NetworkFit:
        return {Markup(): whole.for_output(output)}
    networks = [] if whole.network else network_names(whole.idata)
    fits = {one: NetworkFit(whole.idata, one) for one in networks} if networks[1:] else {"": whole}
    if output is not None:
        fits = {one: fit for one, fit in fits.items() if output in fit.given_names} or fits
    parts: dict[Markup, Fit] = {}
    for network, fit in fits.items():
        are_apart = output is None and fit.draws.family.name is None and fit.output_names[1:]
        for one in fit.output_names if are_apart else [output]:
            words = [Markup("network {}").format(name(network))] * bool(network)
            words += [Markup("output {}").format(name(one))] if one else []
            parts[Markup("The ") + Markup(", ").join(words) if words else Markup()] = fit.for_output(one)
    return parts


def write_page(summaries: Summary | Mapping[Markup, Summary], path: str | os.PathLike[str]) -> Path:
    """Write one summary, or several under their headings."""
    parts = {Markup(): summaries} if isinstance(summaries, Summary) else summaries
    with atomic_path(path) as temporary:  # A bad path is refused before the work starts.
        page = next(iter(parts.values())).options.applied_to(_page(parts))
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace", newline="\n")
    return Path(path)


def _page(summaries: Mapping[Markup, Summary]) -> str:
    parts, doubts, first = [], [], next(iter(summaries.values()))
    for number, (heading, summary) in enumerate(summaries.items()):
        answers, start = Answers.of(summary), f"part-{number + 1}-" * bool(number)
        # A user's quotes are escaped, so only the templates' own ids and links are matched.
        sections = re.sub(r'( id="| href="#)', rf"\g<1>{start}", _sections(summary, answers))
        parts.append((heading, Markup(sections)))
        doubts += [f"{start}verdict"] * (not answers.is_sound)
    return _TEMPLATES.get_template("page.html").render(
        title=first.options.title or _title(first),
        overview=overview(first.fit),
        notes=first.options.notes,
        doubts=doubts,
        parts=parts,
    )


def _sections(summary: Summary, answers: Answers) -> str:
    fit = summary.fit
    return _TEMPLATES.get_template("sections.html").render(
        summary=summary,
        provenance=provenance(fit),
        answers=answers,
        cards=cards(summary),
        subgroups=list(tables.subgroup_tables(summary)),
        comparisons=tables.comparison_table(summary),
        calibration=calibration_card(summary),
        scores=[
            tables.calibration_table(summary),
            tables.measure_table(summary),
            tables.smallest_table(summary),
        ],
        outlying=list(outliers(summary)),
        outliers=tables.outlier_table(summary),
        relevance=tables.relevance_table(summary),
        linearity=list(linearity(summary)),
        sets=[*tables.set_tables(summary), tables.cross_validation_table(fit)],
        pictures=list(pictures(summary)),
        convergence=tables.convergence_table(fit),
    )


def _title(summary: Summary) -> str:
    fit, options = summary.fit, summary.options
    if fit.has_rows and fit.predictor.family.link.ratio_of == "hazard":
        return f"Which inputs matter for the time to {options.as_text(event(summary))}?"
    return (
        f"Which inputs matter for {options.label(fit.record.target)}?"
        if fit.record and fit.record.target
        else "Which inputs matter?"
    )


def summary_html(idata: Trace) -> str:
    """Return the three answers and the top inputs as unstyled HTML, so that a notebook's theme applies."""
    summary = Summary(fit := as_fit(idata))
    return _TEMPLATES.get_template("summary.html").render(
        overview=overview(fit),
        summary=summary,
        answers=Answers.of(summary),
        table=tables.relevance_table(summary, _SUMMARY_ROWS),
        more=len(fit.table) - _SUMMARY_ROWS,
    )
