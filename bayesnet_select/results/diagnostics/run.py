"""The verdict on a run, and the figures behind it."""

import pandas as pd

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.network.probes import probes
from bayesnet_select.results.diagnostics.mixing import Mixing, mixing, switches
from bayesnet_select.results.diagnostics.quantities import overall
from bayesnet_select.results.kinds import NetworkFit, as_fit, as_kind
from bayesnet_select.results.verdict import Verdict


def diagnose(idata: Trace, network: str | None = None) -> Verdict:
    """Return whether a run can be trusted, and if not, what to change. ``convergence`` has the figures.

    Every network in the trace is judged, unless ``network`` names one.
    """
    return as_fit(idata, network).verdict()


def convergence(idata: Trace, network: str | None = None) -> pd.DataFrame:
    """Return ``mcse``, ``ess`` and split ``r_hat`` for the predictions, size, energy and each inclusion.

    ``gap`` is the distance between the chains' means, and ``switches`` counts the changes between draws.
    """
    fit = as_kind(NetworkFit, idata, network)
    idata, draws = fit.idata, fit.draws
    is_in = draws.live.inclusion
    series = probes(draws).series | overall(idata, draws)
    series |= {f"inclusion of {name}": is_in[..., i] for i, name in enumerate(draws.layout.inputs)}
    table = pd.DataFrame([mixing(one) for one in series.values()], list(series), list(Mixing._fields))
    return table.assign(switches=[switches(one) for one in series.values()]).rename_axis("quantity")
