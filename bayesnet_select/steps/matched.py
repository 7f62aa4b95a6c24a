"""A PyMC likelihood that runs in the kernel as one of its families, and the check that the two agree."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors

from bayesnet_select.kernel.state import Effort, Workspace
from bayesnet_select.network.graphs import INTERPRETED
from bayesnet_select.network.model import SparseNetwork
from bayesnet_select.sampler.chain import ChainState, Sampler
from bayesnet_select.steps.external import ExternalLikelihood
from bayesnet_select.steps.interpreter import Interpreted
from bayesnet_select.steps.matching import Match

_TRIALS = 4
_TOLERANCE, _RELATIVE_TOLERANCE = 1e-4, 1e-6  # These bound the error in a log-likelihood ratio.


class MatchedLikelihood:
    """Passes a term's offset and parameters from a point of the model to the kernel."""

    def __init__(
        self, model: Any, net: SparseNetwork, term: Any, match: Match, compile_kwargs: dict[str, Any]
    ) -> None:
        self.match = match
        self._model, self._net, self._term, self._compile_kwargs = model, net, term, compile_kwargs
        parameters = [pt.cast(one, "float64").sum() for one in match.twin.parameters]
        # The rewrites make an offset and the density as stable, far out, as what PyMC's own steps compile.
        # Lines need none, and PyTensor 2 would rewrite some of them forever.
        has_lines = match.twin.lines is not None
        lines = match.twin.lines(match.y) if match.twin.lines else [match.twin.offset]
        self._line_count = len(lines)
        tensors = model.replace_rvs_by_values([*(pt.cast(one, "float64") for one in lines), *parameters])
        tensors = tensors if has_lines else rewrite_pregrad(clone_replace(tensors))
        read = set(ancestors(tensors))
        given = [value for value in model.value_vars if value in read]
        self._given = [(value.name, value.dtype) for value in given]
        self._function = Interpreted(given, tensors)
        self._filled: Workspace | None = None
        density = rewrite_pregrad(clone_replace(model.logp([term])))
        self._density = model.compile_fn(
            density, inputs=model.value_vars, on_unused_input="ignore", **INTERPRETED
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_filled": None}

    @cached_property
    def external(self) -> ExternalLikelihood:
        """The same term through PyMC's own density, which is compiled only if it is needed."""
        return ExternalLikelihood(self._model, self._net, [self._term], self._compile_kwargs)

    def condition_on(
        self, point: dict[str, Any], sampler: Sampler, chain: ChainState, workspace: Workspace
    ) -> None:
        """Give the kernel the offset and the family's parameters that follow from ``point``."""
        if self._given or workspace is not self._filled:
            self._filled = workspace
            values = (np.asarray(point[name], dtype) for name, dtype in self._given)
            found = self._function(*values)
            lines, self._parameters = found[: self._line_count], found[self._line_count :]
            if self.match.twin.lines is None:
                sampler.problem.set_offset(workspace, np.atleast_2d(lines[0].T))
            else:
                for at, line in enumerate(lines):
                    sampler.problem.set_lines(workspace, at, line.reshape(1, -1))
        chain.replicas.parameters[:] = self._parameters

    def agrees_at_the_start(self, sampler: Sampler) -> bool:
        """Check the match near the initial point, jittered so that no factor is 1 and no term 0 by chance."""
        rng, point = np.random.default_rng(0), self._model.initial_point(0)
        for value in self._model.continuous_value_vars:
            if value is not self._model.rvs_to_values[self._net.weights]:
                jitter = rng.uniform(-0.3, 0.3, point[value.name].shape)
                point[value.name] = (point[value.name] + jitter).astype(value.dtype)
        return self.agrees(point, sampler)

    def agrees(self, point: dict[str, Any], sampler: Sampler) -> bool:
        """Return True if the kernel's log-likelihood varies as PyMC's does among networks near ``point``."""
        rng, net, found = np.random.default_rng(0), self._net, []
        weights, on = (self._model.rvs_to_values[rv] for rv in (net.weights, net.indicators))
        centre = point[weights.name] * net.layout.effective(point[on.name])
        spread = 1 / (1 + np.abs(sampler.problem.exact.X).sum(axis=0).max())
        at_rest = sampler.workspace()._replace(effort=Effort())  # A draw with no moves only evaluates.
        for _ in range(_TRIALS):
            near = {
                weights.name: (centre + spread * rng.standard_normal(len(centre))).astype(weights.dtype),
                on.name: np.ones(len(centre), on.dtype),
            }
            chain = sampler.start(near[on.name] > 0, rng)
            chain.replicas.weights[:] = near[weights.name]
            with np.errstate(all="ignore"):
                self.condition_on(point, sampler, chain, at_rest)
                sampler.advance(at_rest, chain, sampler.empty_draws(1), tuning=False)
                found.append((float(self._density(point | near)), chain.replicas.log_likelihood[0]))
        theirs, ours = np.array(found).T
        return bool(
            np.isfinite(found).all()
            and np.ptp(theirs - ours) <= _TOLERANCE + _RELATIVE_TOLERANCE * np.ptp(theirs)
        )
