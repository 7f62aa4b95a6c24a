"""The quantities on which chains can be compared. Raw weights are not among them: units swap places."""

import numpy as np

from bayesnet_select.compat.arviz import Trace, group
from bayesnet_select.families import family_named
from bayesnet_select.network.clusters import NAMES
from bayesnet_select.network.draws import NetworkDraws, network_names
from bayesnet_select.network.drift import DriftEffects
from bayesnet_select.network.settings import UNIDENTIFIED, recorded
from bayesnet_select.results.diagnostics.ladder import statistics
from bayesnet_select.results.record import ATTRIBUTE

_MOST_ELEMENTS = 20  # About this many elements of each of the user's arrays are checked.
_NETWORK_PARTS = ("weights", "indicators", "variance", "size", "units", "inclusion")


def overall(idata: Trace, draws: NetworkDraws) -> dict[str, np.ndarray]:
    """Return the draws of the network's size, number of units, energy and likelihood parameters."""
    found = {"size": draws.live.size, "number of units": draws.live.units}
    stats = statistics(idata)
    energy = stats.get(f"{draws.name}_energy", stats.get("network_energy"))
    if energy is not None and energy.ndim == 2 and np.isfinite(energy.values).all():
        found["energy"] = energy.values
    return found | shown_parameters(draws)


def shown_parameters(draws: NetworkDraws) -> dict[str, np.ndarray]:
    """Return the draws of the likelihood's scalar parameters, under the names that reports use."""
    if not set(draws.family.sampled) <= set(draws.parameters):
        return {}
    found = draws.family.shown(draws.parameters)
    if "cluster_scale" in draws.parameters:
        found |= {"clusters' spread": draws.parameters["cluster_scale"]}
    if isinstance(drift := draws.effects, DriftEffects):
        found |= {"drift's spread": drift.overall[1].reshape(draws.live.shape)}
        found |= {"drift's correlation": drift.correlation.reshape(draws.live.shape)}
    return found


def user_variable_names(idata: Trace) -> list[str]:
    """Return the names of the user's own variables, except those known not to be identified."""
    if ATTRIBUTE in idata.attrs:  # An estimator's model has nothing beside its network.
        return []
    taken = {f"{name}_{part}" for name in network_names(idata) for part in _NETWORK_PARTS}
    if taken:
        terms = recorded(group(idata, "constant_data"), "likelihood")
        for term in terms:
            parameters = (*family_named(term["kind"], **term.get("fields", {})).sampled, *NAMES)
            taken |= {f"{term['name']}_{name}" for name in parameters}
    stats = statistics(idata)
    names = map(str, group(idata, "posterior"))
    return [name for name in names if name not in taken and UNIDENTIFIED + name not in stats]


def user_variables(idata: Trace) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return the draws of the user's scalar variables, and of some elements of each array variable."""
    scalars, elements = {}, {}
    for name, variable in group(idata, "posterior")[user_variable_names(idata)].items():
        if not np.isfinite(variable.values).all():
            continue
        if variable.ndim == 2:
            scalars[str(name)] = variable.values
            continue
        flat = variable.values.reshape(*variable.shape[:2], -1)
        for index in range(0, flat.shape[-1], max(1, flat.shape[-1] // _MOST_ELEMENTS)):
            elements[f"{name}[{index}]"] = flat[..., index]
    return scalars, elements
