"""Neal's network with automatic relevance determination (ARD), as a PyMC model."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from bayesnet_select.dense.compiled import Density, compile_once
from bayesnet_select.dense.observed import observe


def ard_network(
    X: Any,
    y: Any,
    classes: int,
    hidden_units: int = 5,
    *,
    column_input: Sequence[int] | None = None,
    inputs: Sequence[str] | None = None,
    row_weights: Any = None,
) -> Any:
    """Return a new ``pm.Model`` with one layer of tanh units on ``X``, as given, for the class codes ``y``.

    All the weights out of an input are Normal(0, its ``input_scale``), and those scales are half Student-t
    around a common one. ``column_input`` gives each column's input, so that several may share a scale.
    The weights are non-centred: ``{name}_raw`` is what NUTS moves.
    """
    X = np.asarray(X, dtype=float)
    owner = np.asarray(range(X.shape[1]) if column_input is None else column_input, dtype="int32")
    coords = {
        "row": range(len(X)),
        "column": range(X.shape[1]),
        "input": range(owner.max(initial=-1) + 1) if inputs is None else list(inputs),
        "unit": range(hidden_units),
        "output": range(outputs_for(classes)),
    }
    with pm.Model(coords=coords, model=None) as model:
        # Rows run along the last axis, where the compiled loops are long.
        columns = pm.Data("X", X.T, dims=("column", "row"))
        common_scale = pm.HalfNormal("common_scale", 1)
        input_scale = _scaled(
            "input_scale", pm.HalfStudentT("input_scale_raw", 3, 1, dims="input"), common_scale
        )
        column_scale = input_scale[pm.Data("column_input", owner, dims="column")]
        hidden_bias = pm.Normal("hidden_bias", 0, 1.5, dims="unit")
        hidden = _scaled(
            "hidden_weights", pm.Normal("hidden_weights_raw", dims=("column", "unit")), column_scale[:, None]
        )
        output_scale = pm.HalfNormal("output_scale", 3)
        output_bias = pm.Normal("output_bias", 0, 2.5, dims="output")
        output = _scaled(
            "output_weights", pm.Normal("output_weights_raw", dims=("unit", "output")), output_scale
        )
        # This is tanh, written with the logistic function because that compiles to faster code.
        activations = 2 * pt.sigmoid(2 * (hidden_bias[:, None] + hidden.T @ columns)) - 1
        logits = output_bias[:, None] + output.T @ activations
        observe("categorical", logits[0] if classes == 2 else logits.T, np.asarray(y, "int32"), row_weights)
    return model


def _scaled(name: str, raw: Any, scale: Any) -> Any:
    return pm.Deterministic(name, raw * scale, dims=pm.modelcontext(None).named_vars_to_dims[raw.name])


def outputs_for(classes: int) -> int:
    return 1 if classes == 2 else classes


# These are the model's free variables, in its order, with their dims. NUTS moves each scale's logarithm.
FREE_VARIABLES = {
    "common_scale": (),
    "input_scale_raw": ("input",),
    "hidden_bias": ("unit",),
    "hidden_weights_raw": ("column", "unit"),
    "output_scale": (),
    "output_bias": ("output",),
    "output_weights_raw": ("unit", "output"),
}


def ard_density(lengths: Mapping[str, int], data: Mapping[str, np.ndarray]) -> Density:
    """Return the density of ``ard_network`` for these dims and data. One compilation serves every size."""
    return compile_once(_template, 2 if lengths["output"] == 1 else 3, jacobian=True).bind(lengths, data)


def _template(classes: int) -> Any:
    return ard_network(np.eye(2), [0, 1], classes, row_weights=np.ones(2))


def parameter_count(lengths: Mapping[str, int]) -> int:
    return sum(math.prod(lengths[dim] for dim in dims) for dims in FREE_VARIABLES.values())


def ard_posterior(parameters: np.ndarray, lengths: Mapping[str, int], column_input: np.ndarray) -> xr.Dataset:
    """Turn a (chain, draw, parameter) array into the variables that ``pm.sample`` would return."""
    chains, draws, _ = parameters.shape
    posterior, start = xr.Dataset(coords={"chain": range(chains), "draw": range(draws)}), 0
    for name, dims in FREE_VARIABLES.items():
        shape = [lengths[dim] for dim in dims]
        values = parameters[..., start : start + math.prod(shape)].reshape(chains, draws, *shape)
        posterior[name] = ("chain", "draw", *dims), np.exp(values) if "scale" in name else values
        start += math.prod(shape)
    posterior["input_scale"] = posterior["input_scale_raw"] * posterior["common_scale"]
    column_scale = posterior["input_scale"].values[..., column_input, None]
    posterior["hidden_weights"] = posterior["hidden_weights_raw"] * column_scale
    posterior["output_weights"] = posterior["output_weights_raw"] * posterior["output_scale"]
    return posterior
