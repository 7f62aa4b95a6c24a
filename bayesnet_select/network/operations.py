"""A network's part of a PyMC graph, as three operations that are compiled once.

Written out in tensors it would be about a hundred operations, which PyMC would compile again for each
function of each model. NUTS would also evaluate every absent unit at each of its steps.
"""

import hashlib
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import register_funcify_and_cache_key

from bayesnet_select.kernel.compile import entry
from bayesnet_select.kernel.vectors import activate

_SOURCE = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()


class _Compiled(Op):
    """An operation whose ``function`` is compiled by Numba, and returns a tuple if it has several outputs."""

    __props__ = ()
    function: ClassVar[Any]

    def perform(self, node: Apply, inputs: list[np.ndarray], storage: list[list[Any]]) -> None:
        found = self.function(*inputs)
        for cell, values in zip(storage, found if len(storage) > 1 else [found], strict=True):
            cell[0] = values


@register_funcify_and_cache_key(_Compiled)
def _for_numba(op: _Compiled, *args: Any, **options: Any) -> tuple[Any, str]:
    return op.function, hashlib.sha256(f"{op.function.py_func.__qualname__}{_SOURCE}".encode()).hexdigest()


@entry
def _pruned(indicators: np.ndarray, sizes: np.ndarray, log_chances: np.ndarray) -> tuple:
    fan_in, units, outputs = sizes[0], sizes[1], sizes[2]
    structure, log_chance = np.empty(len(indicators), np.int8), 0.0
    for c in range(len(indicators)):
        structure[c] = indicators[c] != 0
    for unit in range(units):
        entering, leaving = range(unit * fan_in, (unit + 1) * fan_in), (units + 1) * fan_in + unit
        into = out_of = 0
        for c in entering:
            into += structure[c]
        for k in range(outputs):
            out_of += structure[leaving + k * (fan_in + units)]
        if not (into and out_of):
            log_chance += log_chances[0] + (into + out_of) * log_chances[1]
            for c in entering:
                structure[c] = 0
            for k in range(outputs):
                structure[leaving + k * (fan_in + units)] = 0
    return structure, np.full((), log_chance)


class Prune(_Compiled):
    """Switches off the dangling indicators, and also gives their log probability.

    ``sizes`` has the layout's ``fan_in``, ``units`` and ``outputs``. ``log_chances`` has the log probability
    that an absent unit has no indicator on, and what each one that is on adds.
    """

    function = staticmethod(_pruned)

    def make_node(self, indicators: Any, sizes: Any, log_chances: Any) -> Apply:
        inputs = [pt.as_tensor(one) for one in (indicators, sizes, log_chances)]
        return Apply(self, inputs, [pt.tensor(dtype="int8", shape=inputs[0].type.shape), pt.dscalar()])

    def infer_shape(self, *given: Any) -> list[Any]:  # Only PyTensor 2 passes the graph first.
        return [given[-1][0], ()]


@entry
def _tallied(
    structure: np.ndarray,
    connections: np.ndarray,
    is_forced: np.ndarray,
    by_link: np.ndarray,
    by_size: np.ndarray,
    by_inputs: np.ndarray,
    by_units: np.ndarray,
    by_input: np.ndarray,
    by_reach: np.ndarray,
    widths: np.ndarray,
) -> tuple:
    is_live, is_in = np.zeros(len(by_units), np.int8), np.zeros(len(is_forced), np.int8)
    reach = np.zeros(len(is_forced), np.int64)
    size, units, free_in, log_prior = 0, 0, 0, 0.0
    for c in range(len(structure)):
        if structure[c]:
            owner, unit = connections[0, c], connections[1, c]
            size, log_prior = size + 1, log_prior + by_link[c]
            if unit >= 0 and not is_live[unit]:
                is_live[unit], units = 1, units + 1
            if owner >= 0:
                is_in[owner], reach[owner] = 1, reach[owner] + (unit >= 0)
    for c in range(len(structure)):
        if connections[2, c] and not structure[c] and (connections[1, c] < 0 or is_live[connections[1, c]]):
            log_prior = -np.inf
    for owner in range(len(is_in)):
        if is_in[owner]:
            free_in, log_prior = free_in + 1 - is_forced[owner], log_prior + by_input[owner, units]
            if len(by_reach):
                log_prior += by_reach[widths[owner], units, reach[owner]]
        elif is_forced[owner]:
            log_prior = -np.inf
    log_prior += by_size[size] + by_inputs[free_in] + by_units[units]
    return np.full((), size), np.full((), units), is_in, np.full((), log_prior)


class Tally(_Compiled):
    """Gives a structure's size, its number of live units, which inputs are in, and its log prior.

    The lines of ``connections`` hold each one's input, the unit that it enters (both -1 for none), and
    whether it must be on wherever its target is. The other arguments are the prior's tables.
    """

    function = staticmethod(_tallied)

    def make_node(self, structure: Any, connections: Any, is_forced: Any, *tables: Any) -> Apply:
        inputs = [pt.as_tensor(one) for one in (structure, connections, is_forced, *tables)]
        is_in = pt.tensor(dtype="int8", shape=inputs[2].type.shape)
        return Apply(self, inputs, [pt.lscalar(), pt.lscalar(), is_in, pt.dscalar()])

    def infer_shape(self, *given: Any) -> list[Any]:
        return [(), (), given[-1][2], ()]


@entry
def forward(X: np.ndarray, weights: np.ndarray, structure: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the outputs as (row, output), touching only the connections that are on."""
    (rows, columns), fan_in, units, outputs = X.shape, sizes[0], sizes[1], sizes[2]
    if columns + 1 != fan_in:
        raise ValueError("X must have the columns that the network was built on.")
    sums, total, result = np.empty((units, rows)), np.empty(rows), np.empty((rows, outputs))
    c = 0
    for target in range(units + outputs):
        is_live = False
        for i in range(rows):
            total[i] = 0.0
        for source in range(fan_in + units * (target >= units)):
            weight, c = weights[c], c + 1
            if not structure[c - 1]:
                continue
            is_live = True
            if source == 0:
                for i in range(rows):
                    total[i] += weight
            elif source < fan_in:
                for i in range(rows):
                    total[i] += weight * X[i, source - 1]
            else:
                for i in range(rows):
                    total[i] += weight * sums[source - fan_in, i]
        if target >= units:
            for i in range(rows):
                result[i, target - units] = total[i]
        elif is_live:
            activate(sums[target], total)
    return result


class Outputs(_Compiled):
    """Gives the network's outputs, from X, the weights, the structure and the ``sizes`` of ``Prune``."""

    function = staticmethod(forward)

    def make_node(self, X: Any, weights: Any, structure: Any, sizes: Any) -> Apply:
        inputs = [pt.cast(X, "float64"), pt.cast(weights, "float64"), structure, pt.as_tensor(sizes)]
        shape = inputs[0].type.shape[0], int(inputs[3].data[2])
        return Apply(self, inputs, [pt.tensor(dtype="float64", shape=shape)])

    def infer_shape(self, *given: Any) -> list[Any]:
        node, shapes = given[-2:]
        return [(shapes[0][0], node.inputs[3][2])]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [True], [False], [False]]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        """Differentiate the same network, written out in tensors."""
        (X, weights), (fan_in, units, count) = (one.copy() for one in inputs[:2]), map(int, inputs[3].data)
        live = weights * inputs[2]
        outer = live[units * fan_in :].reshape((count, fan_in + units))
        output = outer[:, 0] + X @ outer[:, 1:fan_in].T
        if units:
            inner = live[: units * fan_in].reshape((units, fan_in))
            output += pt.tanh(inner[:, 0] + X @ inner[:, 1:].T) @ outer[:, fan_in:].T
        slopes = pytensor.grad(None, [X, weights], known_grads={output: cotangents[0]})
        return [*slopes, DisconnectedType()(), DisconnectedType()()]

    L_op = pullback  # This is its name in PyTensor 2.
