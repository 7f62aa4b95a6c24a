"""Which part of a date matters: its trend, weekday, season or hour."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesnet_select.checks import interval_quantiles
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.inputs.effects import named_inputs
from bayesnet_select.results.inputs.findings import LEVEL
from bayesnet_select.results.inputs.partial_dependence import moved_by_parts
from bayesnet_select.results.kinds import as_fit

_NUMBERS = ["inclusion", "effect", "effect_lower", "effect_upper"]


def date_parts(
    fit: Trace, inputs: Iterable[str] | None = None, prob: float = 0.9, network: str | None = None
) -> pd.DataFrame:
    """Return a row for each ``input`` that is a date and each ``part`` of it, the largest effect first.

    The parts are the "trend", and whichever of the "weekday", "season" and "hour" the dates can show.
    ``inclusion`` is the chance that the part moves the prediction, and ``effect`` is as in ``effects``.
    If the level may drift with the date, "drift" has the chance that it does, and the effect of the drift
    and the trend together, since the data can hardly tell them apart.

    Other functions take a part as an input, under a name such as "date (weekday)".
    """
    view, tails = as_fit(fit, network), interval_quantiles(prob)
    predictor, rows = view.predictor, []
    for name in (one for row in named_inputs(view, inputs) for one in predictor.members(row)):
        if predictor.codings[name].kind != "date" or not predictor.can_vary(name):
            continue
        moved = sorted(moved_by_parts(predictor, name).items(), key=lambda item: -item[1].mean())
        for part, by_draw in moved:
            chance = view.drift_chance if part == "drift" else (by_draw > 0).mean()
            rows.append([name, part, chance, by_draw.mean(), *np.quantile(by_draw, tails)])
    table = pd.DataFrame(rows, columns=["input", "part", *_NUMBERS])
    return table.astype(dict.fromkeys(_NUMBERS, float)).set_index(["input", "part"])


def sure_parts(fit: Fit, row: str) -> list[str]:
    """Return the parts that surely matter in a row of the relevance table, the largest effect first.

    A fit that switches nothing off uses every part, so only its largest is named.
    """
    table = date_parts(fit, [row])
    parts = list(table.index[table["inclusion"] >= LEVEL].get_level_values("part"))
    return parts if isinstance(fit, SelectingFit) else parts[:1]
