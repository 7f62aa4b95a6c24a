"""A PyMC model's log density and gradient, compiled once for data and variables of any size."""

import math
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numba import NumbaPerformanceWarning
from pytensor.graph.replace import graph_replace

# A density maps a parameter vector to the log posterior, its gradient and the log likelihood.
Density = Callable[[np.ndarray], tuple[float, np.ndarray, float]]

# PyTensor's compiler and its functions both keep state, and joblib's backend may be threads.
_lock = threading.RLock()
_compiled: dict[tuple[Any, ...], "CompiledDensity"] = {}


class CompiledDensity:
    """The density of a model whose free variables all have dims and whose data are all ``pm.Data``.

    The parameters are the model's value variables, in its order, ravelled into one vector.
    """

    def __init__(self, model: Any, jacobian: bool) -> None:
        dims_of = {rv: model.named_vars_to_dims.get(rv.name, ()) for rv in model.free_RVs}
        lengths = {dim: pt.lscalar(dim) for dims in dims_of.values() for dim in dims}
        data = {var.name: var.type(var.name) for var in model.data_vars}
        parameters = pt.dvector("parameters")

        replacements = {model[name]: var for name, var in data.items()}
        start = 0
        for rv, dims in dims_of.items():
            shape = [lengths[dim] for dim in dims]
            end = start + (pt.prod(shape) if shape else 1)
            value = parameters[start:end].reshape(shape) if shape else parameters[start]
            replacements[model.rvs_to_values[rv]] = value
            start = end
        prior = model.logp(model.free_RVs, jacobian=jacobian)
        likelihood = model.logp([*model.observed_RVs, *model.potentials])
        prior, likelihood = graph_replace([prior, likelihood], replacements, strict=False)
        total = pm.pytensorf.rewrite_pregrad(prior + likelihood)

        self._dims, self._data_types = list(lengths), {name: var.dtype for name, var in data.items()}
        self._function = pytensor.function(
            [parameters, *lengths.values(), *data.values()],
            [total, pt.grad(total, parameters), likelihood],
            on_unused_input="ignore",
            trust_input=True,
            mode="NUMBA",
        )
        self._compile_now(model, list(data))

    def _compile_now(self, model: Any, data_names: list[str]) -> None:
        """Call the function once, since Numba compiles on the first call, which must be under the lock."""
        lengths = {dim: len(model.coords[dim]) for dim in self._dims}
        dims_of = [model.named_vars_to_dims.get(rv.name, ()) for rv in model.free_RVs]
        size = sum(math.prod(lengths[dim] for dim in dims) for dims in dims_of)
        self.bind(lengths, {name: model[name].get_value() for name in data_names})(np.zeros(size))

    def bind(self, lengths: Mapping[str, int], data: Mapping[str, Any]) -> Density:
        """Return the density for these lengths of the dims and these values of the ``pm.Data``."""
        fixed = [np.array(lengths[dim], dtype="int64") for dim in self._dims]
        fixed += [np.require(data[name], dtype, ["C", "W", "A"]) for name, dtype in self._data_types.items()]

        def density(parameters: np.ndarray) -> tuple[float, np.ndarray, float]:
            try:
                with _lock:
                    total, gradient, likelihood = self._function(parameters, *fixed)
            except SystemError as error:  # Numba wraps a Ctrl-C in this error.
                cause: BaseException = error
                while cause.__cause__ is not None:
                    cause = cause.__cause__
                raise (cause if isinstance(cause, KeyboardInterrupt) else error) from None
            return float(total), gradient, float(likelihood)

        return density


def compile_once(template: Callable[..., Any], *options: Any, jacobian: bool) -> CompiledDensity:
    """Return the density of the model ``template(*options)``, compiled on its first use in this process."""
    key = (template, options, jacobian)
    with _lock:
        if key not in _compiled:
            # Numba compiles the result, so PyTensor need not call a C++ compiler to fold constants.
            with warnings.catch_warnings(), pytensor.config.change_flags(cxx=""):
                # The user cannot act on this advice about speed, and Numba uses SciPy's BLAS anyway.
                warnings.simplefilter("ignore", NumbaPerformanceWarning)
                warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
                _compiled[key] = CompiledDensity(template(*options), jacobian)
        return _compiled[key]
