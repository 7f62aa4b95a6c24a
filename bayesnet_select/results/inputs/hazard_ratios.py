"""How far each input raises or lowers the hazard."""

from collections.abc import Iterable

import pandas as pd

from bayesnet_select.checks import interval_quantiles
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.contrasts import CONTRAST_DRAWS, hazard_ratio, usual_values
from bayesnet_select.results.inputs.effects import named_inputs
from bayesnet_select.results.inputs.partial_dependence import dependence_on
from bayesnet_select.results.kinds import as_fit


@with_given_names
def hazard_ratios(
    idata: Trace, inputs: Iterable[str] | None = None, prob: float = 0.9, network: str | None = None
) -> pd.DataFrame:
    """Return each input's hazard ``ratio`` of ``b`` to ``a``, with an interval from ``lower`` to ``upper``.

    A number goes from its lower to its upper quartile, and a category from its commonest level to each
    other. Where the ratio depends on other inputs, it is the geometric mean over the training rows.
    """
    fit, _ = as_fit(idata, network), interval_quantiles(prob)
    predictor, rows = fit.predictor_with(CONTRAST_DRAWS), []
    if predictor.family.link.ratio_of != "hazard":
        raise ValueError("hazard_ratios needs a survival fit. For any other, use contrast or effect_curve.")
    members = (one for row in named_inputs(fit, inputs) for one in predictor.members(row))
    for name in filter(predictor.can_vary, members):
        values = usual_values(dependence := dependence_on(predictor, name))
        ratios = hazard_ratio(dependence, values, prob).to_numpy()
        rows += [[name, values[0], value, *ratio] for value, ratio in zip(values[1:], ratios, strict=True)]
    table = pd.DataFrame(rows, columns=["input", "a", "b", "ratio", "lower", "upper"], dtype=object)
    return table.astype(dict.fromkeys(["ratio", "lower", "upper"], float)).set_index("input")
