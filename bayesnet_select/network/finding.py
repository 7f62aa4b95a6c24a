"""Rebuilds a model's networks from its graph and its settings, which any copy of the model has too."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import LogTransform

from bayesnet_select.data.observed import ROW_DATA
from bayesnet_select.families import family_named
from bayesnet_select.network import settings
from bayesnet_select.network.likelihoods import Likelihood
from bayesnet_select.network.marks import beneath, marks_in
from bayesnet_select.network.model import SparseNetwork

Marks = dict[tuple[str, str], Any]


def networks_in(model: Any) -> list[SparseNetwork]:
    """Return the model's networks, but for any in which ``pm.do`` or ``pm.observe`` has fixed a variable."""
    marks = marks_in(model)
    found = (_network(model, described, marks) for described in settings.of_model(model, "network"))
    return [net for net in found if net is not None]


def _network(model: Any, described: dict[str, Any], marks: Marks) -> SparseNetwork | None:
    net, name, scale = object.__new__(SparseNetwork), described["name"], described["weight_scale"]
    parts = "weights", "indicators", "variance", "size", "units", "inclusion"
    vars(net).update({part: model.named_vars.get(f"{name}_{part}") for part in parts})
    net.name, net.variance = name, net.variance if scale == "auto" else None
    if not _are_free(model, [net.weights, net.indicators, *[net.variance] * (scale == "auto")]):
        return None
    net.wiring, net.output_bias = net.indicators.owner.op.wiring, "centre" not in described
    net.weight_scale = marks.get((name, "weight scale"), None if scale == "auto" else scale)
    net.prior_terms = [one for one in model.potentials if one.name in net.prior_names]
    net.structure = marks[name, "structure"]
    if (name, "output") in marks:
        net.X, net.output = beneath(marks[name, "X"]), marks[name, "output"]
    else:  # Nothing in the model reads the output.
        net.X, net.output = pt.constant(np.zeros((0, len(net.layout.columns)))), pt.vector()
    net.centre = beneath(marks[name, "centre"]) if (name, "centre") in marks else None
    terms = (one for one in settings.of_model(model, "likelihood") if one["network"] == name)
    net.likelihoods = list(filter(None, (_likelihood(model, one, marks) for one in terms)))
    return net


def _likelihood(model: Any, described: dict[str, Any], marks: Marks) -> Likelihood | None:
    """Return a built-in term, or None if the model has lost it or has fixed one of its parameters."""
    name, named = described["name"], model.named_vars
    family, term = family_named(described["kind"], **described.get("fields", {})), named.get(name)
    sampled = {key: named.get(f"{name}_{key}") for key in described["sampled"]}
    if term not in (*model.observed_RVs, *model.potentials) or not _are_free(model, list(sampled.values())):
        return None
    y = beneath(marks[name, "y"]) if term in model.potentials else model.rvs_to_values[term]
    row_data = {key: named[f"{name}_{key}"] for key in ROW_DATA if f"{name}_{key}" in named}
    given = {key: marks.get((name, key), described[key]) for key in family.given}
    constants, effects = tuple(described["constants"]), settings.effects_of(described)
    return Likelihood(family, term, y, row_data, given, sampled, constants, **effects)


def _are_free(model: Any, rvs: list[Any]) -> bool:
    """Return whether all are free variables, each either untransformed or on the log scale."""
    return all(
        rv in model.free_RVs and isinstance(model.rvs_to_transforms[rv], LogTransform | None) for rv in rvs
    )
