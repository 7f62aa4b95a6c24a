"""Reading from a model's graph how its tensors depend on a network's output."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.shape import SpecifyShape
from pytensor.tensor.subtensor import Subtensor

from bayesnet_select.network.graphs import substituted
from bayesnet_select.network.inputs import row_count
from bayesnet_select.network.model import SparseNetwork

Factors = dict[int, Any]  # By output, the number or the tensor that multiplies it.
WHOLE = -1  # This key stands for the whole of ``net.output``, if that is a matrix.

# An operation's sign for each argument in a sum, and in the logarithm of a product.
_SUM_SIGNS = {ps.Sub: [1, -1], ps.Neg: [-1]}
_PRODUCT_SIGNS: dict[type, list[Any]] = {ps.TrueDiv: [1, -1], ps.Reciprocal: [-1], ps.Sqrt: [0.5]}


def sum_signs(operation: Any, count: int) -> list[Any] | None:
    return [1] * count if isinstance(operation, ps.Add) else _SUM_SIGNS.get(type(operation))


def product_signs(operation: Any, count: int) -> list[Any] | None:
    return [1] * count if isinstance(operation, ps.Mul) else _PRODUCT_SIGNS.get(type(operation))


class Form:
    """Reads how the tensors of a model depend on the network's output."""

    def __init__(self, model: Any, net: SparseNetwork) -> None:
        self.net, self.blockers = net, [net.output, net.structure, *model.basic_RVs]
        self._whole = {0 if net.output.ndim == 1 else WHOLE: 1}

    def moves(self, tensor: Any) -> bool:
        """Return True if the tensor depends on the network."""
        return bool({self.net.output, self.net.structure} & set(ancestors([tensor], self.blockers)))

    def offset(self, tensor: Any) -> Any:
        """Return b if the tensor is output + b, where b does not depend on the network; otherwise None."""
        return self.at_zero(tensor) if self.factors(tensor) == self._whole else None

    def log_offset(self, tensor: Any) -> Any:
        """Return b if the tensor is exp(output + b); otherwise None."""
        return pt.log(self.at_zero(tensor)) if self.log_factors(tensor) == self._whole else None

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
        is_elementwise = isinstance(tensor.owner.op, Elemwise)
        return (
            self.parts(inputs[0]) if is_idle else (operation if is_elementwise else tensor.owner.op, inputs)
        )

    def factors(self, tensor: Any) -> Factors | None:
        """Return the outputs' factors if each row of the tensor is linear in that row's outputs."""
        if not self.moves(tensor):
            return {}
        operation, inputs = self.parts(tensor)
        if operation is None:
            return dict(self._whole) if inputs[0] is self.net.output else None
        if (column := self.column(tensor)) is not None:
            return {column: 1}
        if signs := sum_signs(operation, len(inputs)):
            return _combined(self.factors, inputs, signs)
        moving, *more = (at for at, one in enumerate(inputs) if self.moves(one))
        if not more and isinstance(operation, ps.Mul):
            return _combined(
                self.factors, [inputs[moving]], [pt.mul(1, *inputs[:moving], *inputs[moving + 1 :])]
            )
        if not more and not moving and isinstance(operation, ps.TrueDiv):
            return _combined(self.factors, inputs[:1], [np.float64(1) / inputs[1]])
        return None

    def log_factors(self, tensor: Any) -> Factors | None:
        """Return the ``factors`` of the tensor's logarithm."""
        if not self.moves(tensor):
            return {}
        operation, inputs = self.parts(tensor)
        if isinstance(operation, ps.Exp):
            return self.factors(inputs[0])
        signs = product_signs(operation, len(inputs))
        return _combined(self.log_factors, inputs, signs) if signs else None

    def column(self, tensor: Any) -> int | None:
        """Return k if the tensor is ``output[:, k]``, however that was written; otherwise None."""
        source, output = tensor, self.net.output
        while source is not output:
            operation, inputs = self.parts(source)
            if operation is None and inputs[0] is output:
                break
            are_fixed = all(isinstance(one, Constant) for one in graph_inputs(inputs[1:]))
            if not (isinstance(operation, Subtensor | DimShuffle) and are_fixed):
                return None
            source = inputs[0]
        shape = (row_count(self.net.X), self.net.layout.outputs)
        if tensor.ndim != 1 or not shape[0]:
            return 0 if tensor is output and tensor.ndim == 1 else None
        # Slices and transposes only rearrange cells, so numbering those shows which it has taken.
        cells = np.arange(np.prod(shape), dtype=output.dtype).reshape(shape)
        numbered = pt.constant(cells if output.ndim == 2 else cells[:, 0])
        taken = substituted(tensor, {output: numbered}).eval(mode="FAST_COMPILE")
        return next((k for k, one in enumerate(cells.T) if np.array_equal(one, taken)), None)

    def at_zero(self, tensor: Any) -> Any:
        shape = (self.net.X.shape[0], self.net.layout.outputs)[: self.net.output.ndim]
        return substituted(tensor, {self.net.output: pt.zeros(shape, self.net.output.dtype)})


def _combined(read: Callable[[Any], Factors | None], tensors: list[Any], signs: list[Any]) -> Factors | None:
    total: Factors = {}
    for tensor, sign in zip(tensors, signs, strict=True):
        if (factors := read(tensor)) is None:
            return None
        total |= {k: total.get(k, 0) + sign * factor for k, factor in factors.items()}
    return total
