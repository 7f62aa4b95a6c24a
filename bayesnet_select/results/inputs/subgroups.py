"""Subgroups of the training rows: those of a mask, split by the levels or the thirds of an input."""

from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.data.messages import quoted
from bayesnet_select.results.inputs.partial_dependence import PartialDependence

MISSING = "(missing)"


def checked_mask(rows: Any, count: int) -> np.ndarray:
    """Return the argument ``rows`` as a boolean for each of the ``count`` training rows. None marks all."""
    if rows is None:
        return np.ones(count, dtype=bool)
    mask = np.asarray(rows)
    if mask.ndim != 1 or pd.api.types.infer_dtype(mask, skipna=False) != "boolean":
        raise ValueError(
            "rows must hold True or False for each training row, with none missing, such as X.age > 65."
        )
    if len(mask) != count:
        raise ValueError(
            f"rows has {len(mask):,} values, but the fit has {count:,} training rows. Make it from the table "
            "that was fitted, in the same order and without any rows of weight 0."
        )
    if not mask.any():
        raise ValueError("No training row is among those chosen. Widen the condition.")
    return mask.astype(bool)


def own_values(dependence: PartialDependence) -> pd.Series:
    """Return an input's training values, without the rounding that standardising leaves."""
    values, coding = dependence.observed, dependence.coding
    if coding.kind != "number":
        return values
    return values.mask(values.abs() < 1e-12 * coding.scale, 0.0).map(lambda one: float(f"{one:.12g}"))


def subgroups(by: PartialDependence, mask: np.ndarray) -> dict[Any, np.ndarray]:
    """Return the positions of the marked rows in each subgroup, under its label. Missing values come last.

    A category, or a number with up to three values, gives its levels. Otherwise the rows are cut into thirds
    by weight. Equal values stay together, so there may be only two.
    """
    coding, values = by.coding, own_values(by)[mask]
    totals = pd.Series(by.predictor.row_weights[mask], values.index).groupby(values).sum()
    if coding.kind == "category":
        parts: dict[Any, list[Any]] = {
            level: [level] for level in coding.order or coding.levels if level in totals.index
        }
    elif len(totals) <= 3:
        parts = {
            int(value) if coding.kind == "number" and value % 1 == 0 else value: [value]
            for value in totals.index
        }
    else:
        thirds = np.floor(3 * (totals.cumsum() - totals / 2) / totals.sum())
        parts = {_range(one.index): one.index for _, one in totals.groupby(thirds)}
    found = {label: values.index[values.isin(members)].to_numpy() for label, members in parts.items()}
    if values.isna().any():
        found[MISSING + "'" * (MISSING in found)] = values.index[values.isna()].to_numpy()
    if len(found) < 2:
        raise ValueError(
            f"The chosen rows all have the same {quoted(coding.name)}, so there are no subgroups to compare. "
            "Choose more rows, or split them by another input."
        )
    return found


def _range(values: pd.Index) -> str:
    """Name a third by its least and greatest value, with as many digits as it takes to tell them apart."""
    if isinstance(values, pd.DatetimeIndex):
        is_long = values[-1] - values[0] > pd.Timedelta(days=7) or values.is_normalized
        return " to ".join(dict.fromkeys(str(one.date() if is_long else one) for one in values[[0, -1]]))
    if len(values) == 1:
        return f"{values[0]:.12g}"
    decimals = max(0, 2 - int(np.floor(np.log10(values[-1] - values[0]))))
    return " to ".join(f"{round(one, decimals) + 0.0:.12g}" for one in values[[0, -1]])
