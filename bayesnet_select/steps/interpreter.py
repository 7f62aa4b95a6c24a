"""Evaluation of a small graph in NumPy, for the steps' work between draws."""

from typing import Any

import numpy as np
import pytensor.scalar as ps
from pymc.pytensorf import compile as compile_function
from pytensor.graph.basic import Constant
from pytensor.tensor.elemwise import Elemwise

from bayesnet_select.network.graphs import INTERPRETED

_UFUNCS: dict[type, Any] = {ps.Add: np.add, ps.Sub: np.subtract, ps.Mul: np.multiply, ps.TrueDiv: np.divide}
_UFUNCS |= {ps.Neg: np.negative, ps.Exp: np.exp, ps.Log: np.log, ps.Sqr: np.square, ps.Sqrt: np.sqrt}


class Interpreted:
    """A function that needs no compiling, which would take seconds. Its arguments are not checked.

    PyTensor's own interpreter spends tens of microseconds on the checks of each arithmetic operation.
    """

    def __init__(self, inputs: list[Any], outputs: list[Any]) -> None:
        self._function = compile_function(inputs, outputs, on_unused_input="ignore", **INTERPRETED)
        graph = self._function.maker.fgraph
        self._inputs, self._outputs = list(graph.inputs), graph.outputs[: len(outputs)]
        self._steps = [(node, _ufunc_of(node)) for node in graph.toposort()]
        self._constants = [one for one in graph.variables if isinstance(one, Constant)]

    def __call__(self, *arguments: Any) -> list[np.ndarray]:
        shared = [cell.storage[0] for cell in self._function.input_storage[len(arguments) :]]
        values = {one: one.data for one in self._constants}
        values.update(zip(self._inputs, [*arguments, *shared], strict=True))
        with np.errstate(all="ignore"):
            for node, ufunc in self._steps:
                given = [values[one] for one in node.inputs]
                if ufunc is not None:
                    values[node.outputs[0]] = np.asarray(ufunc(*given, dtype=np.float64))
                    continue
                cells: list[list[Any]] = [[None] for _ in node.outputs]
                node.op.perform(node, given, cells)
                values.update(zip(node.outputs, (cell[0] for cell in cells), strict=True))
        return [values[one] for one in self._outputs]


def _ufunc_of(node: Any) -> Any:
    is_double = isinstance(node.op, Elemwise) and node.outputs[0].dtype == "float64"
    ufunc = _UFUNCS.get(type(node.op.scalar_op)) if is_double else None
    return ufunc if ufunc is not None and ufunc.nin == len(node.inputs) else None
