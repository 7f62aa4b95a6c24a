"""The quantities on which chains can be compared. Raw weights are not among them: units swap places."""

from typing import NamedTuple

import numpy as np

from bayesnet_select.compat.arviz import Trace, group
from bayesnet_select.families import family_named
from bayesnet_select.network.clusters import NAMES
from bayesnet_select.network.draws import NetworkDraws, network_names
from bayesnet_select.network.settings import UNIDENTIFIED, recorded
from bayesnet_select.results.diagnostics.ladder import statistics
from bayesnet_select.results.record import ATTRIBUTE

_CANDIDATE_ROWS = 32
_PROBES = 8
_MOST_DRAWS = 4000  # of predictions
_MOST_ELEMENTS = 20  # of each of the user's own variables
_NETWORK_PARTS = ("weights", "indicators", "variance", "size", "units", "inclusion")


class Probes(NamedTuple):
    """Predictions for a few rows, and the size of a difference that spans their whole range."""

    series: dict[str, np.ndarray]
    span: float


def probes(draws: NetworkDraws, thin: bool = True) -> Probes:
    """Of some rows from across the data, those whose prediction is least certain."""
    X, what = draws.X, "row"
    if X is None or not len(X):
        shape = (_CANDIDATE_ROWS, len(draws.layout.columns))
        X, what = np.random.default_rng(0).standard_normal(shape), "random point"
    step = -(-len(X) // _CANDIDATE_ROWS)
    values = (draws.thinned(_MOST_DRAWS) if thin else draws).predictions(X[::step])
    spread = values.std(axis=(0, 1))
    rows = np.sort(np.argsort(-spread.max(axis=1), kind="stable")[:_PROBES])
    series = {f"prediction for {what} {row * step}": values[..., row, spread[row].argmax()] for row in rows}
    return Probes(series, 1.0 if draws.family.link.gives_probability else 4 * float(values.std()))


def overall(idata: Trace, draws: NetworkDraws) -> dict[str, np.ndarray]:
    """What describes the network as a whole."""
    found = {"size": draws.live.size, "number of units": draws.live.units}
    stats = statistics(idata)
    energy = stats.get(f"{draws.name}_energy", stats.get("network_energy"))
    if energy is not None and energy.ndim == 2 and np.isfinite(energy.values).all():
        found["energy"] = energy.values
    return found | shown_parameters(draws)


def shown_parameters(draws: NetworkDraws) -> dict[str, np.ndarray]:
    """The scalars of the likelihood, under a reader's names."""
    if not set(draws.family.sampled) <= set(draws.parameters):
        return {}
    spread = draws.parameters.get("cluster_scale")
    return draws.family.shown(draws.parameters) | ({} if spread is None else {"clusters' spread": spread})


def user_variable_names(idata: Trace) -> list[str]:
    """The variables that belong to no network, and are not known to be made of single connections."""
    if ATTRIBUTE in idata.attrs:  # An estimator's model has nothing beside its network.
        return []
    taken = {f"{name}_{part}" for name in network_names(idata) for part in _NETWORK_PARTS}
    if taken:
        terms = recorded(group(idata, "constant_data"), "likelihood")
        for term in terms:
            own = (*family_named(term["kind"]).sampled, *NAMES)
            taken |= {f"{term['name']}_{name}" for name in own}
    stats = statistics(idata)
    names = map(str, group(idata, "posterior"))
    return [name for name in names if name not in taken and UNIDENTIFIED + name not in stats]


def user_variables(idata: Trace) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Of those: the scalars, and some elements of each of the others."""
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
