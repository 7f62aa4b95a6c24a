"""What a fit assumed of its rows, and the description of a drift."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from bayesnet_select.plots.drift import draw_drift, drift_path
from bayesnet_select.report.analysis import Analysis
from bayesnet_select.report.formatting import chance, name, names, number
from bayesnet_select.report.pictures import CARD, Picture, picture
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.inputs.findings import LEVEL


class DriftDescription(NamedTuple):
    """A card beside those of the inputs."""

    heading: Markup
    certainty: str
    sentences: list[Markup]


def assumptions(analysis: Analysis) -> Iterator[Markup]:
    """Yield a sentence on how the rows depend on each other, and one on each further assumption."""
    fit, record = analysis.fit, analysis.fit.record
    if fit.drift_chance is not None:
        does = "drifts" if fit.drift_chance >= LEVEL else "is allowed to drift"
        yield Markup("The level {} {}. The inputs' effects are judged apart from that.").format(
            does, _along(fit)
        )
    elif fit.has_rows and (predictor := fit.predictor).clusters is not None:
        effects = predictor.effects
        slopes = dict.fromkeys(predictor.columns[one.column] for one in effects.slopes) if effects else {}
        by = Markup(" by {}").format(name(record.clusters_name)) if record and record.clusters_name else ""
        yield Markup(
            "The rows form {:,} clusters{}, each with its own level{}. Effects are for a new cluster."
        ).format(
            len(set(predictor.clusters)),
            by,
            Markup(" and its own slope on {}").format(names(slopes)) if slopes else "",
        )
    elif record and "evidence" not in record.reasons:
        yield Markup("The rows are taken to be independent of each other.")
    if record and (cause := record.reasons.get("evidence")):
        yield Markup("The data count {:.1f} times less than they seem to, since {}.").format(
            record.tempering, cause
        )
    if "change" in fit.output_names:
        yield Markup("Effects are allowed to change with time, so the hazards need not be proportional.")


def drift_cards(analysis: Analysis) -> list[tuple[DriftDescription, Picture]]:
    """Return the drift's card, if the drift is more likely material than not."""
    fit = analysis.fit
    if fit.drift_chance is None or fit.drift_chance <= 0.5:
        return []
    predictor, path = fit.predictor, drift_path(fit)
    unit = predictor.family.link.scale_words or analysis.options.unit(predictor.outputs[0])
    size = Markup(
        "Beyond what the inputs explain, the level moves by about {}{} from its lowest to its highest."
    )
    told = DriftDescription(
        Markup("Drift {}").format(_along(fit)),
        f"Probability that it matters: {chance(fit.drift_chance)}",
        [size.format(number(np.ptp(path.mean(axis=1), axis=0).max(), 2), unit)],
    )
    return [(told, picture("The drift", "", partial(draw_drift, fit), *CARD))]


def _along(fit: Fit) -> Markup:
    if fit.record and fit.record.time_name:
        return Markup("with {}").format(name(fit.record.time_name))
    return Markup(
        "with the order of the rows" if fit.record and fit.record.time_source == "row order" else "over time"
    )
