"""Recognition of an ordinary PyMC likelihood of a network's output as one of the kernel's families.

The graph is read for its form, since no finite set of values could show that a match holds everywhere.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.shape import SpecifyShape

from bayesnet_select.data.observed import Observed
from bayesnet_select.families import FAMILIES, Family
from bayesnet_select.families.base import Twin
from bayesnet_select.network.graphs import substituted
from bayesnet_select.network.inputs import current_value
from bayesnet_select.network.likelihoods import checked_targets
from bayesnet_select.network.model import SparseNetwork


@dataclass(frozen=True, eq=False)
class Match:
    """A term that is its family's twin, with the term's target."""

    twin: Twin
    y: Any

    @property
    def family(self) -> Family:
        return self.twin.family

    def current_data(self, outputs: int, rows: int) -> Observed:
        """Return the data as they stand. A binomial becomes a share of successes, weighted by its trials."""
        if self.twin.trials is None:
            return Observed(checked_targets(self.family, self.y, outputs, rows))
        counts = self.y, self.twin.trials
        y, trials = (np.broadcast_to(current_value(one), rows).astype(float) for one in counts)
        if not ((y >= 0) & (y <= trials)).all():
            raise ValueError("A binomial's successes must lie between 0 and its trials. Correct the data.")
        return Observed(y / np.maximum(trials, 1), trials)


def match(model: Any, net: SparseNetwork, terms: list[Any]) -> Match | None:
    """Return the family and the offset that ``terms`` amount to, or None if they have no such form."""
    if len(terms) != 1 or terms[0] not in model.observed_RVs:
        return None
    (term,), form = terms, Form(model, net)
    twins = (pair for family in FAMILIES.values() for pair in family.twins().items())
    reader = next((read for kind, read in twins if isinstance(term.owner.op, kind)), None)
    found = reader and reader(form, *term.owner.op.dist_params(term.owner))
    if found is None or found.offset is None or any(form.moves(one) for one in found.parameters):
        return None
    y, others = model.rvs_to_values[term], [one for one in (found.trials,) if one is not None]
    is_random = set(ancestors([y, *others])) & set(model.basic_RVs)
    are_scalars = all(all(one.broadcastable) for one in found.parameters)
    is_plain = found.offset.ndim == net.output.ndim and are_scalars
    if is_random or not is_plain or (net.output.ndim == 2) != isinstance(term.owner.op, pm.Categorical):
        return None
    return Match(found, y)


class Form:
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
