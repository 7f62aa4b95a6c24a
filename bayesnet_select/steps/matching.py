"""Recognition of an ordinary PyMC likelihood of a network's output as one of the kernel's families.

The graph is read for its form, since no finite set of values could show that a match holds everywhere.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors
from pytensor.scalar.math import Sigmoid
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import SpecifyShape
from pytensor.tensor.special import Softmax

from bayesnet_select.data.observed import Observed
from bayesnet_select.families import Family, family_named
from bayesnet_select.network.graphs import substituted
from bayesnet_select.network.inputs import current_value
from bayesnet_select.network.likelihoods import checked_targets
from bayesnet_select.network.model import SparseNetwork


@dataclass(frozen=True, eq=False)
class Match:
    """The term is ``family`` on the output plus ``offset``. No tensor here depends on the network."""

    family: Family
    offset: Any
    parameters: list[Any] = field(default_factory=list)  # the values of ``family.sampled``
    trials: Any = None  # a binomial's numbers of trials
    y: Any = None

    def current_data(self, outputs: int, rows: int) -> Observed:
        """Return the data as they stand. A binomial becomes a share of successes, weighted by its trials."""
        if self.trials is None:
            return Observed(checked_targets(self.family, self.y, outputs, rows))
        y, trials = (np.broadcast_to(current_value(one), rows).astype(float) for one in (self.y, self.trials))
        if not ((y >= 0) & (y <= trials)).all():
            raise ValueError("A binomial's successes must lie between 0 and its trials. Correct the data.")
        return Observed(y / np.maximum(trials, 1), trials)


def match(model: Any, net: SparseNetwork, terms: list[Any]) -> Match | None:
    """Return the family and the offset that ``terms`` amount to, or None if they have no such form."""
    if len(terms) != 1 or terms[0] not in model.observed_RVs:
        return None
    (term,), form = terms, _Form(model, net)
    reader = next((read for kind, read in _READERS.items() if isinstance(term.owner.op, kind)), None)
    found = reader and reader(form, *term.owner.op.dist_params(term.owner))
    if found is None or found.offset is None or any(form.moves(one) for one in found.parameters):
        return None
    y, others = model.rvs_to_values[term], [one for one in (found.trials,) if one is not None]
    is_random = set(ancestors([y, *others])) & set(model.basic_RVs)
    are_scalars = all(all(one.broadcastable) for one in found.parameters)
    is_plain = found.offset.ndim == net.output.ndim and are_scalars
    if is_random or not is_plain or (net.output.ndim == 2) != isinstance(term.owner.op, pm.Categorical):
        return None
    return replace(found, y=y)


class _Form:
    """Reads how the tensors of a model depend on the network's output."""

    def __init__(self, model: Any, net: SparseNetwork) -> None:
        self.net, self.blockers = net, [net.output, net.structure, *model.basic_RVs]

    def moves(self, tensor: Any) -> bool:
        """Return True if the tensor depends on the network."""
        return bool({self.net.output, self.net.structure} & set(ancestors([tensor], self.blockers)))

    def offset(self, tensor: Any) -> Any:
        """Return b if the tensor is output + b, where b does not depend on the network; otherwise None."""
        return self._at_zero(tensor) if self._is_shifted(tensor) else None

    def log_offset(self, tensor: Any) -> Any:
        """Return b if the tensor is exp(output + b); otherwise None."""
        return pt.log(self._at_zero(tensor)) if self._power(tensor) == 1 else None

    def offset_inside(self, tensor: Any, link: type) -> Any:
        """Return b if the tensor is link(output + b); otherwise None."""
        return self.offset(inputs[0]) if (inputs := self.inside(tensor, link)) else None

    def inside(self, tensor: Any, kind: type) -> list[Any]:
        """Return the tensor's inputs if an operation of this kind made it; otherwise an empty list."""
        operation, inputs = self.parts(tensor)
        return inputs if isinstance(operation, kind) else []

    def parts(self, tensor: Any) -> tuple[Any, list[Any]]:
        """Return the operation that made the tensor and its inputs, skipping any that change no value."""
        if tensor.owner is None or tensor in self.blockers:
            return None, [tensor]
        operation, inputs = getattr(tensor.owner.op, "scalar_op", tensor.owner.op), tensor.owner.inputs
        is_idle = isinstance(operation, TypeCastingOp | ps.Identity | SpecifyShape) or (
            isinstance(operation, DimShuffle) and all(tensor.broadcastable)
        )
        is_elementwise = isinstance(tensor.owner.op, pt.elemwise.Elemwise)
        return (
            self.parts(inputs[0]) if is_idle else (operation if is_elementwise else tensor.owner.op, inputs)
        )

    def _is_shifted(self, tensor: Any) -> bool:
        operation, inputs = self.parts(tensor)
        moving = [one for one in inputs if self.moves(one)]
        if operation is None or len(moving) != 1:
            return operation is None and inputs[0] is self.net.output
        adds = isinstance(operation, ps.Add) or (isinstance(operation, ps.Sub) and moving[0] is inputs[0])
        return adds and self._is_shifted(moving[0])

    def _power(self, tensor: Any) -> float:
        """Return k if the tensor is exp(k output) times a factor free of the network; otherwise NaN."""
        if not self.moves(tensor):
            return 0
        operation, inputs = self.parts(tensor)
        if isinstance(operation, ps.Exp):
            return 1 if self._is_shifted(inputs[0]) else np.nan
        signs = {ps.Mul: [1] * len(inputs), ps.TrueDiv: [1, -1], ps.Reciprocal: [-1]}.get(type(operation))
        return np.dot(signs, [self._power(one) for one in inputs]) if signs else np.nan

    def _at_zero(self, tensor: Any) -> Any:
        shape = (self.net.X.shape[0], self.net.layout.outputs)[: self.net.output.ndim]
        return substituted(tensor, {self.net.output: pt.zeros(shape, self.net.output.dtype)})


def _negative_binomial(form: _Form, alpha: Any, p: Any) -> Match | None:
    """PyMC 5 keeps p as alpha / (mu + alpha), and PyMC 6 as sigmoid(log(alpha) - log(mu))."""
    if (logit := form.inside(p, Sigmoid)) and (logs := form.inside(logit[0], ps.Sub)):
        *copies, mu = ((form.inside(one, ps.Log) or [p])[0] for one in logs)
    elif (ratio := form.inside(p, ps.TrueDiv)) and (summed := form.inside(ratio[1], ps.Add)):
        mu, copies = summed[0], [ratio[0], pt.add(*summed[1:]) if len(summed) > 2 else summed[1]]
    else:
        return None
    if not all(equal_computations([_bare(alpha)], [_bare(one)]) for one in copies):
        return None
    return Match(family_named("negative_binomial", rate=1.0), form.log_offset(mu), [alpha])


def _bare(tensor: Any) -> Any:
    """A scalar, before it was cast and broadcast."""
    operation = tensor.owner and tensor.owner.op
    is_dressed = isinstance(operation, DimShuffle) or isinstance(getattr(operation, "scalar_op", 0), ps.Cast)
    return _bare(tensor.owner.inputs[0]) if is_dressed else tensor


def _categorical(form: _Form, p: Any) -> Match | None:
    is_by_row = getattr(form.parts(p)[0], "axis", None) in (-1, 1, (-1,), (1,))
    return Match(family_named("categorical"), form.offset_inside(p, Softmax)) if is_by_row else None


# Each takes the parameters in the order in which PyMC keeps them.
_READERS: dict[type, Callable[..., Match | None]] = {
    pm.Normal: lambda form, mu, sigma: Match(family_named("gaussian"), form.offset(mu), [sigma**2]),
    pm.StudentT: lambda form, nu, mu, sigma: Match(family_named("student"), form.offset(mu), [sigma**2, nu]),
    pm.Bernoulli: lambda form, p: Match(family_named("categorical"), form.offset_inside(p, Sigmoid)),
    pm.Binomial: lambda form, n, p: Match(family_named("categorical"), form.offset_inside(p, Sigmoid), [], n),
    pm.Categorical: _categorical,
    pm.Poisson: lambda form, mu: Match(family_named("poisson", rate=1.0), form.log_offset(mu)),
    pm.NegativeBinomial: _negative_binomial,
    pm.Gamma: lambda form, shape, scale: Match(
        family_named("gamma"), form.log_offset(shape * scale), [shape]
    ),
}
