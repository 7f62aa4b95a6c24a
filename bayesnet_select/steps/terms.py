"""The search for the terms of a model that depend on a network. To miss one would change the posterior."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayesnet_select.network.graphs import substituted
from bayesnet_select.network.inputs import plain
from bayesnet_select.network.likelihoods import Likelihood
from bayesnet_select.network.model import SparseNetwork


@dataclass(frozen=True, eq=False)
class Dependence:
    """How the rest of a model depends on one network."""

    terms: list[Any]  # the variables and Potentials that read the network, other than its priors
    builtin: Likelihood | None  # the built-in likelihood, if it is the only such term
    obstacle: str | None  # the reason, if the kernel cannot sample this network at all


def dependence(model: Any, net: SparseNetwork) -> Dependence:
    raw = [rv for rv in (net.weights, net.indicators, net.variance) if rv is not None]
    others = [t for t in (*model.basic_RVs, *model.potentials) if not _among(t, [*raw, *net.prior_terms])]
    cuts, blockers = [net.output, net.structure], [net.output, net.structure, *model.basic_RVs]
    reads = {term: _read_by(term, blockers) for term in others}
    terms = [term for term in others if reads[term] & {*cuts, *raw}]

    obstacle = None
    if set(ancestors([net.X])) & set(model.basic_RVs):
        obstacle = "its X is itself random"
    for term in terms:
        if direct := [rv for rv in raw if rv in reads[term]]:
            obstacle = f"{term.name!r} reads {direct[0].name}, which includes what is switched off"
        elif _among(term, model.free_RVs) and _bounds_follow(model, term, net):
            obstacle = f"the bounds of {term.name!r} depend on it"
        elif any(rv.owner is term.owner and rv is not term for rv in model.basic_RVs):
            obstacle = f"{term.name!r} is one part of a multivariate distribution with missing values"

    builtin = next((lk for lk in net.likelihoods if len(terms) == 1 and lk.term is terms[0]), None)
    if builtin is not None:
        given = [v for v in (builtin.y, *builtin.given.values()) if isinstance(v, pt.TensorVariable)]
        data = [one for one in (builtin.y, *builtin.row_data.values()) if isinstance(one, pt.TensorVariable)]
        random_y = set(ancestors(data)) & set(model.basic_RVs)
        its_own = [builtin.term, *builtin.sampled.values()]
        readers = [*(reads[term] for term in others if not _among(term, its_own)), ancestors([net.weights])]
        is_shared = any(set(builtin.sampled.values()).intersection(read) for read in readers)
        if random_y or is_shared or set(ancestors(given, blockers)) & set(cuts):
            builtin = None
    return Dependence(terms, builtin, obstacle)


def cut_log_density(model: Any, net: SparseNetwork, terms: list[Any], output: Any, structure: Any) -> Any:
    """Return the terms' log density, with ``output`` and ``structure`` in place of the network's own."""
    total, cuts = pt.constant(0.0, dtype="float64"), {net.output: output, net.structure: structure}
    for term in terms:
        read = _read_by(term, [*cuts, *model.basic_RVs])
        parents = [variable for variable in read if _among(variable, model.basic_RVs)]
        cut = substituted(term, cuts | {rv: _value(model, rv) for rv in parents})
        is_potential = _among(term, model.potentials)
        total += plain(cut if is_potential else pm.logp(cut, _value(model, term), warn_rvs=False)).sum()
    return total


def _read_by(term: Any, blockers: list[Any]) -> set[Any]:
    return set(ancestors(term.owner.inputs, blockers)) if term.owner else set()


def _value(model: Any, rv: Any) -> Any:
    """Return a variable's untransformed value, as a function of the value variables."""
    return rv.type.filter_variable(model.replace_rvs_by_values([rv])[0])


def _bounds_follow(model: Any, rv: Any, net: SparseNetwork) -> bool:
    """Return True if the transform of ``rv``, and so its support, depends on the network."""
    return model.rvs_to_values[net.indicators] in ancestors([_value(model, rv)])


def _among(variable: Any, variables: list[Any]) -> bool:
    return any(variable is other for other in variables)
