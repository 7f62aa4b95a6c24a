"""Rebuilding a PyMC step on another model, and copying one without compiling it again."""

from __future__ import annotations

import inspect
import io
import pickle
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from pytensor.compile import Function
from pytensor.graph.basic import Variable

from bayesnet_select.compat.pymc import MODEL
from bayesnet_select.network.model import SparseNetwork

_SHARED = (Function, Variable, MODEL, SparseNetwork, FunctionType, ModuleType, type)


def single_steps(step: Any) -> list[Any]:
    """Return the steps inside any nesting of lists and ``CompoundStep``."""
    inner = step if isinstance(step, list | tuple) else getattr(step, "methods", None)
    return [step] if inner is None else [single for part in inner for single in single_steps(part)]


def stats_to_pass_on(steps: list[Any]) -> dict[str, tuple[int, str, Any]]:
    """Map each scalar statistic's name in the trace to its step's number, its name there, and its type."""
    found: dict[str, tuple[int, str, Any]] = {}
    for at, step in enumerate(steps):
        for name, (dtype, shape) in step.stats_dtypes_shapes.items():
            if shape == [] and np.dtype(dtype) != object and name not in ("tune", "model_logp"):
                found[f"{name}_{at}" if name in found else name] = (at, name, dtype)
    return found


def rebuilt(step: Any, model: Any) -> Any:
    """Build the step again on ``model``, from the arguments that PyMC keeps for pickling."""
    (_, *args), kwargs = step.__getnewargs_ex__()
    parameters = inspect.signature(type(step).__init__).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    kwargs = {k: v for k, v in (kwargs | {"model": model}).items() if takes_any or k in parameters}
    with model:
        return type(step)(list(step.vars), *args, **kwargs)


def fresh_copy(step: Any) -> Any:
    """Return a deep copy with its own tuning, which shares the model and the compiled functions.

    Steps set their functions' shared variables before each use, so copies can take turns.
    """
    shared: list[Any] = []

    # Unlike deepcopy, a pickler lets us decide by type what is left uncopied.
    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if not isinstance(part, _SHARED):
                return None
            shared.append(part)
            return len(shared) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return shared[number]

    buffer = io.BytesIO()
    Writer(buffer).dump(step)
    buffer.seek(0)
    return Reader(buffer).load()
