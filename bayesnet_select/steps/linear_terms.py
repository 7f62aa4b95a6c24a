"""The search for the user's linear terms beside a network: Normal variables that are added to an output."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.distributions.transforms import ZeroSumTransform
from pytensor.graph.traversal import ancestors, toposort
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Dot, Sum
from pytensor.tensor.shape import Shape, Shape_i
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor

from bayesnet_select.network.model import SparseNetwork
from bayesnet_select.steps.form import WHOLE, Form, product_signs, sum_signs

# Each of these is linear in its first argument. PyTensor 2 has a separate class for a single index.
_PICKING = Subtensor | AdvancedSubtensor | DimShuffle | Sum
_PICKING |= getattr(pt.subtensor, "AdvancedSubtensor1", Subtensor)


@dataclass(frozen=True, eq=False)
class LinearTerm:
    """A variable with a Normal prior, which the rest of the model reads only as ``output + line``."""

    variable: Any
    output: int
    line: Any  # This tensor is linear in the variable, and has a value for each row or one for all.
    mean: Any  # These are the parameters of its prior.
    sigma: Any


class _NotLinear(Exception):
    pass


def linear_terms(model: Any, net: SparseNetwork, terms: list[Any]) -> list[LinearTerm]:
    """Return the linear terms in ``terms``, which are all that read the network."""
    form, found = Form(model, net), list[LinearTerm]()
    for rv in model.free_RVs:
        if rv in terms or (prior := _normal_prior(model, rv)) is None:
            continue
        if (term := _beside_an_output(model, form, rv, prior)) is None:
            continue
        # The product of two such variables is linear in either, but not in both at once.
        read = set(ancestors([term.line], form.blockers))
        if not any(one.variable in read or rv in ancestors([one.line], form.blockers) for one in found):
            found.append(term)
    return found


def _normal_prior(model: Any, rv: Any) -> tuple[Any, Any] | None:
    op, transform = rv.owner.op, model.rvs_to_transforms[rv]
    if isinstance(op, pm.Normal) and transform is None:
        return tuple(op.dist_params(rv.owner))
    if isinstance(op, pm.ZeroSumNormal) and isinstance(transform, ZeroSumTransform) and rv.ndim == 1:
        return pt.zeros(()), op.dist_params(rv.owner)[0]
    return None


def _beside_an_output(model: Any, form: Form, rv: Any, prior: tuple[Any, Any]) -> LinearTerm | None:
    """Look for a sum or a product through which alone the model reads both the variable and one output."""
    readers = [one for term in model.basic_RVs for one in term.owner.inputs]
    readers += [*model.potentials, *(model.rvs_to_values[one] for one in model.observed_RVs)]
    for node in toposort(readers, blockers=form.blockers):
        joint = node.outputs[0]
        if not isinstance(node.op, Elemwise) or joint.ndim != 1 or not form.moves(joint):
            continue
        if rv not in ancestors([joint], form.blockers):
            continue
        rest = _reached(form, readers, joint)
        is_product = (factors := form.factors(joint)) is None
        factors = (form.log_factors(joint) if is_product else factors) or {}
        for k, factor in factors.items():
            if isinstance(factor, int) and factor == 1 and not rest & {rv, k, WHOLE}:
                try:
                    return LinearTerm(rv, k, (_log_part if is_product else _part)(form, joint, rv), *prior)
                except _NotLinear:
                    return None
    return None


def _reached(form: Form, readers: list[Any], joint: Any) -> set[Any]:
    """Return the variables and the outputs' numbers whose values are read other than through ``joint``."""
    found, seen, stack = set[Any](), {joint}, list(readers)
    while stack:
        if (one := stack.pop()) in seen:
            continue
        seen.add(one)
        if one in form.blockers:
            found.add(WHOLE if one is form.net.output else one)
        elif isinstance(one.type, pt.TensorType) and (column := form.column(one)) is not None:
            found.add(column)
        elif one.owner is not None and not isinstance(one.owner.op, Shape | Shape_i):
            stack.extend(one.owner.inputs)
    return found


def _part(form: Form, tensor: Any, rv: Any) -> Any:
    """Return the part of the tensor that is proportional to the variable, if the rest is free of it."""
    operation, inputs = form.parts(tensor)
    if operation is None:
        return rv
    reading = [at for at, one in enumerate(inputs) if rv in ancestors([one], form.blockers)]
    if signs := sum_signs(operation, len(inputs)):
        total: Any = sum(signs[at] * _part(form, inputs[at], rv) for at in reading)
        is_narrower = total.broadcastable != tensor.broadcastable and not form.moves(tensor)
        return pt.broadcast_to(total, tensor.shape) if is_narrower else total
    takes_any = isinstance(operation.core_op if isinstance(operation, Blockwise) else operation, ps.Mul | Dot)
    is_linear = takes_any or (reading == [0] and isinstance(operation, _PICKING | ps.TrueDiv))
    if not is_linear or len(reading) > 1 or form.moves(tensor):
        raise _NotLinear
    (at,), inputs = reading, list(inputs)
    part = _part(form, inputs[at], rv)
    inputs[at] = part if part.ndim == inputs[at].ndim else part.reshape((1,) * inputs[at].ndim)
    return (Elemwise(operation) if isinstance(operation, ps.ScalarOp) else operation)(*inputs)


def _log_part(form: Form, tensor: Any, rv: Any) -> Any:
    """Return the ``_part`` of the tensor's logarithm."""
    operation, inputs = form.parts(tensor)
    if isinstance(operation, ps.Exp):
        return _part(form, inputs[0], rv)
    reading = [at for at, one in enumerate(inputs) if rv in ancestors([one], form.blockers)]
    if isinstance(operation, _PICKING) and not isinstance(operation, Sum) and reading == [0]:
        part = _log_part(form, inputs[0], rv)
        if part.broadcastable == inputs[0].broadcastable:
            return operation(part, *inputs[1:])
    elif signs := product_signs(operation, len(inputs)):
        return sum(signs[at] * _log_part(form, inputs[at], rv) for at in reading)
    raise _NotLinear
