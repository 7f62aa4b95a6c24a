"""A small trace of identified quantities, to pass to ArviZ's summaries and plots."""

import numpy as np
import xarray as xr

from bayesnet_select.compat.arviz import Trace, group, group_names, make_trace, trace_of
from bayesnet_select.data.messages import counted
from bayesnet_select.network.draws import network_names
from bayesnet_select.network.probes import probes
from bayesnet_select.results.diagnostics.quantities import overall, user_variable_names
from bayesnet_select.results.kinds import NetworkFit, as_kind

_MOST = 20  # ArviZ draws at most 40 panels, and a trace plot takes two for each quantity.
_PROBES = 3
_LEAST_VALUES = 3  # ArviZ's rank statistics need this many distinct values.


def identified(idata: Trace, network: str | None = None) -> Trace:
    """Return a trace of at most 20 quantities on which chains can be compared, ready for ArviZ.

    It has the model's own variables, a few elements of each long one, and each network's size, noise and
    least certain predictions. A quantity with fewer than three distinct values is left out, so use
    ``plot_chains`` for inclusion.
    """
    idata = trace_of(idata)
    posterior = group(idata, "posterior")
    series: dict[str, np.ndarray] = {}
    names: list[str | None] = [network] if network else [*network_names(idata)] or [None]
    for name in names:
        draws, prefix = as_kind(NetworkFit, idata, name).draws, f"{name}: " * (len(names) > 1)
        found = overall(idata, draws) | dict(list(probes(draws, thin=False).series.items())[:_PROBES])
        series |= {prefix + key: values for key, values in found.items()}
    by_size = sorted(user_variable_names(idata), key=lambda name: posterior[name].size)
    for at, name in enumerate(by_size):
        values = posterior[name]
        count = max((_MOST - len(series)) // (len(by_size) - at), 1)
        places = list(np.ndindex(values.shape[2:]))
        for place in places[:: -(-len(places) // count)]:
            labels = [str(values[dim].values[i]) for dim, i in zip(values.dims[2:], place, strict=True)]
            series[f"{name}[{', '.join(labels)}]" if place else name] = values.values[:, :, *place]
    kept = [(name.replace("/", "\N{DIVISION SLASH}"), one) for name, one in series.items() if _is_judged(one)]
    if not kept:
        raise ValueError(f"Nothing varies in {counted(posterior.sizes['draw'], 'draw')}. Take more.")
    variables = {name: (("chain", "draw"), one.astype(float)) for name, one in kept[:_MOST]}
    groups = {"posterior": xr.Dataset(variables, {dim: posterior[dim] for dim in ("chain", "draw")})}
    if "sample_stats" in group_names(idata):
        groups["sample_stats"] = group(idata, "sample_stats")
    return make_trace(groups)


def _is_judged(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).all()) and all(len(np.unique(chain)) >= _LEAST_VALUES for chain in values)
