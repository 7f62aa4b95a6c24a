"""From a run's chains to the trace that ``pm.sample`` would return for the same model, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from bayesnet_select.compat.arviz import Trace, group, group_names, make_trace
from bayesnet_select.network import settings
from bayesnet_select.network.clusters import effect_dims
from bayesnet_select.network.connections import LAYERS
from bayesnet_select.network.specification import NETWORK, TERM, Specification
from bayesnet_select.network.stored import LIVE_GROUP, live_group, read_live, with_dense
from bayesnet_select.runs.chains import Chains, Kept
from bayesnet_select.runs.state import restored_states, saved_states
from bayesnet_select.sampler.chain import Sampler

STATE_GROUP = "sampler_state"  # It holds where each chain stood at its last draw, for ``extend``.
_BY_DRAW = ("chain", "draw")

Dims = Mapping[str, Mapping[str, Sequence[str] | None]]  # By variable, these are its dimensions' labels.


def to_trace(spec: Specification, sampler: Sampler, chains: Chains, count: int) -> Trace:
    """Return the trace of the first ``count`` draws of each chain."""
    draws, live = Kept(*(values[:, :count] for values in chains.draws)), chains.live(spec.layout, count)
    summaries = {"size": live.size, "units": live.units, "inclusion": live.inclusion.astype(np.int8)}
    variables = _parameters(spec, sampler, draws) | {
        f"{NETWORK}_{key}": one for key, one in summaries.items()
    }
    of_effects = effect_dims(TERM, spec.observed, spec.family, spec.layout)
    dims = {f"{TERM}_{key}": one for key, one in of_effects.items()}
    dims[f"{NETWORK}_variance"] = {f"{NETWORK}_layer": list(LAYERS)}
    dims[f"{NETWORK}_inclusion"] = {f"{NETWORK}_input": list(spec.layout.inputs)}
    groups = {
        "posterior": _dataset(variables, _BY_DRAW, dims),
        "sample_stats": _dataset(sampler.stats(draws), _BY_DRAW, {}),
    }
    made = {"created_at": datetime.now(UTC).isoformat(), "inference_library": "pymc"}
    for dataset in groups.values():
        dataset.attrs = made | {"inference_library_version": pm.__version__, "tuning_steps": chains.tune}
    groups |= _data_groups(spec, list(sampler.problem.parameter_starts))
    groups[STATE_GROUP] = state_group(saved_states(chains.states, sampler.problem))
    return with_dense(make_trace(groups | {LIVE_GROUP: live_group(live, chains.seed)}))


def _parameters(spec: Specification, sampler: Sampler, draws: Kept) -> dict[str, np.ndarray]:
    """Return views of the free variables other than the connections, by their names in the trace."""
    found = {f"{NETWORK}_variance": draws.variance} if spec.weight_scale == "auto" else {}
    return found | {
        f"{TERM}_{key}": one for key, one in sampler.problem.split_parameters(draws.parameters).items()
    }


def _data_groups(spec: Specification, sampled: list[str]) -> dict[str, xr.Dataset]:
    seen, X, groups = spec.observed, f"{NETWORK}_X", {}
    arrays = {X: spec.X} | {f"{TERM}_{key}": values for key, values in seen.row_data.items()}
    y = None if spec.family.is_observed(seen.row_weights) else f"{TERM}_y"
    if y is None:
        groups["observed_data"] = _dataset({TERM: seen.y}, (), {})
    else:
        arrays[y] = seen.y
    data = _dataset(arrays, (), {X: {f"{NETWORK}_row": None, f"{NETWORK}_column": spec.layout.columns}})
    for described in (
        settings.of_network(NETWORK, spec.layout, spec.prior, spec.weight_scale, X),
        settings.of_likelihood(TERM, NETWORK, spec.family, y, sampled, spec.constants, spec.given, seen),
    ):
        variable = settings.as_variable(described)
        data[variable.name] = variable
    return {"constant_data": data, **groups}


def state_group(states: dict[str, np.ndarray]) -> xr.Dataset:
    return _dataset(states, ("chain",), {})


def chains_of(idata: Trace, spec: Specification, sampler: Sampler, seed: int) -> Chains:
    """Return the chains that ``to_trace`` was given, ready to go on."""
    posterior, stats = group(idata, "posterior"), group(idata, "sample_stats")
    live = read_live(idata, NETWORK, spec.layout)
    others = Kept.of(live.layout, sampler.empty_draws(0))[2:]
    draws = Kept(live.connections, live.weights, *(np.zeros(live.shape + one.shape[1:]) for one in others))
    for name, into in _parameters(spec, sampler, draws).items():
        into[...] = posterior[name].values
    for name, into in sampler.stats(draws).items():
        into[...] = stats[name].values if name in stats else np.nan  # A move may be newer than the fit.
    states = {str(name): values.values for name, values in group(idata, STATE_GROUP).items()}
    tune = int(posterior.attrs["tuning_steps"])
    # After Ctrl-C some chains were ahead of the trace. They go on from where they stood.
    states["draws_made"] = np.full(live.shape[0], tune + live.shape[1])
    return Chains(seed, tune, restored_states(states, sampler.problem), draws)


def with_draws(idata: Trace, longer: Trace) -> Trace:
    """Return ``idata`` with the draws of ``longer``, and without any other group that goes by draw."""
    kept = {
        name: dataset for name in group_names(idata) if "draw" not in (dataset := group(idata, name)).dims
    }
    renewed = {name: group(longer, name) for name in ("posterior", "sample_stats", STATE_GROUP, LIVE_GROUP)}
    renewed[LIVE_GROUP] = renewed[LIVE_GROUP].assign(group(idata, LIVE_GROUP).drop_dims("draw").data_vars)
    return with_dense(make_trace(kept | renewed, idata.attrs))


def _dataset(arrays: Mapping[str, np.ndarray], lead: tuple[str, ...], dims: Dims) -> xr.Dataset:
    """Name and number the dimensions as ArviZ does, where ``dims`` has no labels for them."""
    variables, coords = {}, dict[str, Any]()
    for name, values in arrays.items():
        unnamed = dict.fromkeys(f"{name}_dim_{at}" for at in range(values.ndim - len(lead)))
        labelled = {**dict.fromkeys(lead), **dims.get(name, unnamed)}
        variables[name] = (tuple(labelled), values)
        for (dim, labels), length in zip(labelled.items(), values.shape, strict=True):
            coords[dim] = np.arange(length) if labels is None else np.array(labels, dtype=str)
    return xr.Dataset(variables, coords)
