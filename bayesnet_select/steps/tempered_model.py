"""A view of a PyMC model whose log density is tempered, for steps to be built on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

from bayesnet_select.network import settings
from bayesnet_select.network.finding import networks_in
from bayesnet_select.network.graphs import substituted
from bayesnet_select.network.inputs import plain


class TemperedModel(pm.Model):
    """A model that shares the variables of ``model``, and whose ``logp()`` is ``fixed + beta * tempered``.

    ``beta`` is a shared variable, so that one compiled function serves every rung.
    """

    def __init__(self, model: Any, likelihood: list[Any], paper: bool) -> None:
        self.__dict__.update(vars(model))
        self.likelihood, self.paper = likelihood, paper
        self.beta = pytensor.shared(np.float64(1), "beta")
        self.times_asked = 0  # A step that never asks for the whole log density is not tempered.
        self._harmless_point = model.initial_point(0)

    def logp(self, vars: Any = None, jacobian: bool = True, sum: bool = True) -> Any:
        if vars is not None or not sum:
            return super().logp(vars, jacobian, sum)
        self.times_asked += 1
        fixed, tempered = self.parts(jacobian)
        # At beta = 0 the likelihood may overflow. Neither it nor its gradient may then reach the result.
        heard = self.beta > 0
        muted = {
            value: value.type.filter_variable(
                pt.switch(heard, plain(value), self._harmless_point[value.name])
            )
            for value in self.continuous_value_vars
        }
        return fixed + weighted(self.beta, substituted(tempered, muted))

    def parts(self, jacobian: bool = True) -> tuple[Any, Any]:
        """Return the log density that beta leaves alone, and the one that it multiplies."""
        if self.paper:
            # What is switched off is no part of the paper's posterior.
            unused = self.replace_rvs_by_values([net.log_prior_of_unused() for net in networks_in(self)])
            fixed = pt.add(0.0, 0.0, *unused)
            return fixed, super().logp(jacobian=jacobian) - fixed
        priors = [term for term in (*self.free_RVs, *self.potentials) if not self.tempers(term)]
        return super().logp(priors, jacobian), self.log_likelihood()

    def log_likelihood(self) -> Any:
        return super().logp(self.likelihood) if self.likelihood else pt.constant(0.0, dtype="float64")

    def tempers(self, term: Any) -> bool:
        return self.paper or any(term is tempered for tempered in self.likelihood)

    def improper_variables(self) -> list[str]:
        """Name the variables with a flat prior on which no untempered Potential bears."""
        held = set(ancestors([term for term in self.potentials if not self.tempers(term)]))
        flat = [rv for rv in self.free_RVs if isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)]
        return [rv.name for rv in flat if rv not in held]


def weighted(beta: Any, log_density: Any) -> Any:
    """Return ``beta * log_density``, where zero times minus infinity is zero."""
    return pt.switch(beta > 0, beta * log_density, 0.0)


def likelihood_of(model: Any, named: str | Sequence[str] | None) -> list[Any]:
    """Return the observed variables, the built-in likelihoods, and the Potentials that are ``named``."""
    listed = [] if named is None else list(named) if isinstance(named, list | tuple | set) else [named]
    names = [getattr(term, "name", term) for term in listed]
    structure_priors = [name for net in networks_in(model) for name in net.prior_names]
    potentials = [term for term in model.potentials if term.name not in structure_priors]
    allowed = [term.name for term in (*potentials, *model.observed_RVs)]
    for name in names:
        if name not in allowed:
            raise ValueError(
                f"likelihood_terms names {name!r}, which is no Potential of yours in this model. "
                f"Choose among {allowed}."
            )
    names += [described["name"] for described in settings.of_model(model, "likelihood")]
    return [*model.observed_RVs, *(term for term in potentials if term.name in names)]
