"""Lee's network as a PyMC model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesnet_select.dense.observed import observe

WEIGHT_SCALE = 10.0
# This prior is nearly flat in the log variance, yet it keeps the score of an exact fit finite.
VARIANCE_PRIOR = {"alpha": 1e-3, "beta": 1e-6}


def lee_network(
    X: Any,
    y: Any,
    hidden_units: int,
    *,
    classes: int | None = None,
    weight_scale: float = WEIGHT_SCALE,
    row_weights: Any = None,
    columns: Sequence[str] | None = None,
) -> Any:
    """Return a new ``pm.Model`` with Lee's network on all the columns of ``X``, used as given.

    It has one layer of logistic units and no shortcuts; with ``hidden_units=0`` it is the linear model.
    With ``classes``, ``y`` holds the codes 0 to ``classes - 1``, and the last class's output is fixed
    at 0. Without, ``y`` is (rows,) or (rows, outputs), and has Gaussian noise of one common variance.
    Every weight is Normal(0, ``weight_scale``). ``row_weights`` count each row that many times.
    """
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    _check(X, y, hidden_units, classes)
    if classes is None:
        y = y.reshape(len(y), -1).astype(float)
    coords = {
        "row": range(len(X)),
        "column": range(X.shape[1]) if columns is None else list(columns),
        "output": range(y.shape[1] if classes is None else classes - 1),
    }
    if hidden_units:
        coords["unit"] = range(hidden_units)
    with pm.Model(coords=coords, model=None) as model:
        # Rows run along the last axis, where the compiled loops are long.
        layer = pm.Data("X", X.T, dims=("column", "row"))
        scale = pm.Data("weight_scale", float(weight_scale))
        if hidden_units:
            layer = pt.sigmoid(_affine("hidden", layer, scale, ("column", "unit")))
        output = _affine("output", layer, scale, ("unit" if hidden_units else "column", "output"))
        if classes is None:
            variance = pm.InverseGamma("noise_variance", **VARIANCE_PRIOR, initval=1.0)
            observe("gaussian", output, y.T, row_weights, variance=variance)
        else:
            logits = -output[0] if classes == 2 else pt.concatenate([output, pt.zeros_like(output[:1])]).T
            observe("categorical", logits, y.astype("int32"), row_weights)
    return model


def _affine(name: str, layer: Any, scale: Any, dims: tuple[str, str]) -> Any:
    bias = pm.Normal(f"{name}_bias", 0, scale, dims=dims[1])
    weights = pm.Normal(f"{name}_weights", 0, scale, dims=dims)
    return bias[:, None] + weights.T @ layer


def _check(X: np.ndarray, y: np.ndarray, hidden_units: int, classes: int | None) -> None:
    if X.ndim != 2 or len(X) != len(y):
        raise ValueError(f"X must be a matrix with a row for each of the {len(y)} targets, not {X.shape}.")
    if not np.isfinite(X).all():
        raise ValueError("X has missing or infinite values. Impute them, or use a BARS estimator.")
    if hidden_units < 0:
        raise ValueError(f"hidden_units must be 0 (the linear model) or more, not {hidden_units}.")
    if classes is not None and (classes < 2 or y.ndim != 1 or not np.isin(y, range(classes)).all()):
        raise ValueError(f"With classes={classes}, y must be a vector of the codes 0 to {classes - 1}.")
