"""What a user may hand to a network as X, and the checks on it."""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from pymc.data import MinibatchOp
from pytensor.compile import SharedVariable
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.traversal import ancestors

from bayesnet_select.data.encoding import InputEncoder, as_table
from bayesnet_select.data.messages import listed, warn

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def as_pandas(X: Any) -> Any:
    """Turn a polars or Arrow table into a DataFrame, and leave anything else as it is."""
    return as_table(X) if hasattr(type(X), "columns") and not isinstance(X, pd.DataFrame) else X


def is_raw(X: Any) -> bool:
    """Return whether X is a table with categories, text, dates, durations or gaps, which need encoding."""
    return isinstance(X, pd.DataFrame) and any(
        pd.api.types.infer_dtype(column) not in _NUMBERS or column.isna().any() for _, column in X.items()
    )


def refuse_minibatch(what: str, data: Any) -> None:
    if isinstance(data, Variable) and any(
        one.owner and isinstance(one.owner.op, MinibatchOp) for one in ancestors([data])
    ):
        raise ValueError(
            f"{what} is a pm.Minibatch, but the network is sampled by MCMC, which needs every row at every "
            "step. Pass all the rows, as an array, a DataFrame or a pm.Data."
        )


def encoded_rows(encoder: InputEncoder, X: Any) -> pd.DataFrame:
    """Encode rows of the raw table. A table's columns are matched by name, and an array's by position."""
    if isinstance(X := as_pandas(X), pd.DataFrame):
        X = X.set_axis([str(name) for name in X.columns], axis=1)
        if absent := [name for name in encoder.inputs if name not in X]:
            raise ValueError(f"X lacks {listed(absent)}, which the network was built on.")
        X = X[encoder.inputs]
    for note in encoder.wild_notes(X):
        warn(note)
    return pd.DataFrame(encoder.transform(X), getattr(X, "index", None), encoder.columns)


def plain(tensor: Any) -> Any:
    """Strip the dimensions' names from a variable of ``pymc.dims``, and leave anything else as it is."""
    return tensor.values if has_dims(tensor) else tensor


def before_plain(tensor: Any) -> Any:
    """Undo ``plain``."""
    inputs = tensor.owner.inputs if tensor.owner and isinstance(tensor.owner.op, TypeCastingOp) else []
    return inputs[0] if inputs and has_dims(inputs[0]) else tensor


def has_dims(tensor: Any) -> bool:
    """Return whether it is a variable of ``pymc.dims``, whose type cannot be imported without a warning."""
    return isinstance(tensor, Variable) and hasattr(tensor.type, "dims")


def checked_inputs(model: Any, X: Any) -> tuple[Any, list[str]]:
    """Return X as a tensor or an array, and the names of its columns."""
    if isinstance(X, Variable):
        return _symbolic(model, X)
    columns = [str(c) for c in X.columns] if isinstance(X, pd.DataFrame) else None
    try:
        values = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"X must hold numbers only ({error}). Give a DataFrame and encode=True to have text encoded."
        ) from None
    _check_matrix(values.ndim)
    columns = columns or _numbered(values.shape[1])
    check_values(values, columns)
    return values, columns


def as_data(model: Any, name: str, X: Any, columns: list[str]) -> Any:
    """An array becomes ``{name}_X``, so that it travels in the trace and ``pm.set_data`` can replace it."""
    if isinstance(X, Variable):
        return plain(X)
    full = model.name_for(name)
    model.add_coord(f"{full}_column", columns)
    return pm.Data(f"{name}_X", X, dims=(f"{full}_row", f"{full}_column"))


def current_value(tensor: Any) -> np.ndarray:
    """Return what a tensor without random ancestors holds now, after any ``pm.set_data``."""
    tensor = before_plain(tensor)
    if isinstance(tensor, Constant):
        return tensor.data
    return (
        tensor.get_value(borrow=True)
        if isinstance(tensor, SharedVariable)
        else tensor.eval(mode="FAST_COMPILE")
    )


def row_count(X: Any) -> int:
    """Return the number of rows of an array or a tensor, or 0 if that is not known without evaluating it."""
    if isinstance(X, Variable) and not isinstance(X, SharedVariable):
        return X.type.shape[0] or 0
    return len(current_value(X) if isinstance(X, Variable) else X)


def check_values(values: np.ndarray, columns: list[str] | tuple[str, ...]) -> None:
    if values.shape[1] != len(columns):
        raise ValueError(f"X has {values.shape[1]} columns, but the network was built on {len(columns)}.")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"Column {columns[column]!r} of X holds {values[row, column]} in row {row}. "
            "Impute or drop such values first."
        )


def _symbolic(model: Any, X: Any) -> tuple[Any, list[str]]:
    refuse_minibatch("X", X)
    _check_matrix(X.ndim)
    width = X.type.shape[1]
    if width is None:
        width = (
            X.get_value(borrow=True).shape[1]
            if isinstance(X, SharedVariable)
            else int(plain(X).shape[1].eval())
        )
    dims = model.named_vars_to_dims.get(X.name) or (None, None)
    names = model.coords.get(dims[1])
    columns = _numbered(width) if names is None else [str(c) for c in names]
    if isinstance(X, SharedVariable):
        check_values(current_value(X), columns)
    return X, columns


def _numbered(width: int) -> list[str]:
    return [f"x{j}" for j in range(width)]


def _check_matrix(ndim: int) -> None:
    if ndim != 2:
        raise ValueError(f"X must have rows and columns, but it has {ndim} dimension(s). Reshape it.")
