"""The model's own compiled log density, as a C function that the kernel can call."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_function
from pymc.pytensorf import rewrite_pregrad
from pytensor.gradient import NullTypeGradError
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors

from bayesnet_select.kernel.state import Workspace
from bayesnet_select.network.graphs import standing_parts, substituted
from bayesnet_select.network.model import SparseNetwork
from bayesnet_select.steps.interpreter import Interpreted
from bayesnet_select.steps.tempered_model import TemperedModel, weighted
from bayesnet_select.steps.terms import cut_log_density


class ExternalLikelihood:
    """The log density of all the terms that read a network, and its derivative by the output."""

    def __init__(self, model: Any, net: SparseNetwork, terms: list[Any], compile_kwargs: Any) -> None:
        # The kernel's buffers hold one output in each line.
        lines = pt.tensor("output", dtype="float64", shape=(net.layout.outputs, None))
        structure = net.structure.type("structure")
        output = (lines[0] if net.layout.outputs == 1 else lines.T).astype(net.output.dtype)
        output = net.output.type.filter_variable(output)
        self._weight = pytensor.shared(np.float64(1), "weight")
        tempered = [term for term in terms if isinstance(model, TemperedModel) and model.tempers(term)]
        fixed = [term for term in terms if not any(term is other for other in tempered)]
        self._all_tempered = not fixed
        log_density = cut_log_density(model, net, fixed, output, structure)
        if tempered:
            log_density += weighted(self._weight, cut_log_density(model, net, tempered, output, structure))
        log_density = rewrite_pregrad(clone_replace(log_density))

        # What does not depend on the network is worked out once in a draw, not at every proposal.
        held = {part: _holder(part) for part in standing_parts(log_density, [lines, structure])}
        log_density = substituted(log_density, held)
        read = set(ancestors(held))
        given = [value for value in model.value_vars if value in read]
        self._given = [(value.name, value.dtype) for value in given]
        self._holders = list(held.values())
        self._prepare = Interpreted(given, list(held)) if held else None
        self._function = compile_function(
            [lines, structure],
            [log_density, _slope(log_density, lines)],
            **{"on_unused_input": "ignore"} | compile_kwargs,
        )
        self._function.trust_input = True
        self._callback: Any = None
        self._failure: BaseException | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_callback": None}

    def attach(self, workspace: Workspace, rows: int) -> Workspace:
        """Return the workspace with a callback to this likelihood in it."""
        function, on = self._function, workspace.on.view(np.int8)
        output, slope = workspace.external.output[:, :rows], workspace.external.slope[:, :rows]

        def evaluate() -> float:
            # An exception cannot cross the kernel. NaN rejects each proposal until the draw is over.
            try:
                if self._failure is None:
                    log_density, slope[...] = function(np.ascontiguousarray(output), on)
                    return float(log_density)
            except BaseException as failure:
                self._failure = failure
            return np.nan

        self._callback = ctypes.CFUNCTYPE(ctypes.c_double)(evaluate)
        address = ctypes.cast(self._callback, ctypes.c_void_p).value
        return workspace._replace(external=workspace.external._replace(address=address or 0))

    def condition_on(self, point: dict[str, Any], beta: float) -> float:
        """Hold the other variables at ``point``, and return the factor of ``beta`` left for the kernel."""
        # The kernel's proposals are better if it knows the temperature, but it would temper a prior too.
        left = beta if self._all_tempered and beta > 0 else 1.0
        self._weight.set_value(np.float64(beta / left))
        if self._prepare is not None:
            parts = self._prepare(*(np.asarray(point[name], dtype=dtype) for name, dtype in self._given))
            for holder, part in zip(self._holders, parts, strict=True):
                holder.set_value(np.array(part, order="C"), borrow=True)
        return left

    def raise_failure(self) -> None:
        """Raise any exception that the callback caught during the last draw."""
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure


def _slope(log_density: Any, lines: Any) -> Any:
    try:
        return pytensor.grad(log_density, lines, disconnected_inputs="ignore")
    except (NotImplementedError, NullTypeGradError):
        return pt.zeros_like(lines)  # The slope only shapes proposals, so zero is safe.


def _holder(part: Any) -> Any:
    """Return a shared variable that can hold the value of ``part``."""
    shape = part.type.shape
    return pytensor.shared(np.zeros([1 if n is None else n for n in shape], part.dtype), shape=shape)
