"""Learning an input's encoding from its training column."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesnet_select.data.coding import LEAST_INDICATOR_SCALE, FarRange, InputCoding, LogColumn
from bayesnet_select.data.columns import Column, as_levels, kind_of, level_name, read_column
from bayesnet_select.data.cycles import clock, learn_cycles, lowers_bic
from bayesnet_select.data.limits import MAX_LEVELS
from bayesnet_select.data.messages import quoted
from bayesnet_select.data.wild import far_groups

_LEAST_LOG_VALUES = 15
_KNEE_SHARE = 0.05  # The logarithm's knee lies at this quantile of the values above the lowest.
_MOST_LOG_CORRELATION = 0.8  # A logarithm that follows the number more closely than this adds little.


class Uninformative(Exception):
    """A column that cannot help to predict. The message is the reason."""


def learn_coding(
    name: str,
    column: Column,
    weights: np.ndarray,
    drop_reference: bool,
    is_wanted: bool,
    target: np.ndarray | None = None,
) -> InputCoding:
    """Return the coding of a training column, with ``columns`` still empty, or raise ``Uninformative``.

    Text that looks like an id is uninformative, unless the user asked for the input (``is_wanted``).
    With ``drop_reference``, a date keeps only the cycles that the ``target`` shows, and a number gets no
    logarithm.
    """
    column, notation = read_column(name, column)
    kind = kind_of(name, column)
    if kind == "category":
        codes, names = as_levels(column)
        present = codes >= 0
    else:
        values = InputCoding(name, kind).numbers(column)
        present = ~np.isnan(values)
    if not present.any():
        raise Uninformative("all missing")
    if kind == "category":
        if len(names) >= max(5, 0.9 * present.sum()) and not is_wanted:
            raise Uninformative("id-like text")
        facts = _level_facts(name, codes[present], names, weights[present], drop_reference)
        if getattr(column.dtype, "ordered", False):
            ranked = dict.fromkeys(map(level_name, column.dtype.categories))  # type: ignore[union-attr]
            facts["order"] = tuple(level for level in ranked if level in names)
    else:
        facts = _number_facts(values[present], weights[present])
    facts["notation"] = notation
    missing_share = float(weights[~present].sum() / weights.sum())
    coding = InputCoding(name, kind, missing=int((~present).sum()), missing_share=missing_share, **facts)
    if not coding.column_names():
        raise Uninformative("constant")
    if kind == "number" and coding.scale and not drop_reference:
        rows = present & (coding.low <= values) & (values <= coding.high)
        coding = replace(coding, log=_log_column((values[rows] - coding.mean) / coding.scale, weights[rows]))
    if kind == "date" and coding.scale:
        rows, zone = present & ~coding.is_far(values), _zone(column)
        times = clock(values[rows], zone)
        cycles = learn_cycles(times, weights[rows], drop_reference)
        if drop_reference and target is not None:
            cycles = tuple(cycle for cycle in cycles if lowers_bic(cycle, times, target[rows]))
        coding = replace(coding, cycles=cycles, zone=zone if cycles else None)
    return coding


def _log_column(standardised: np.ndarray, weights: np.ndarray) -> LogColumn | None:
    """Return the logarithm of a column with a long upper tail, or None for any other."""
    origin = float(standardised.min())
    if standardised.max() < -2 * origin or len(np.unique(standardised)) < _LEAST_LOG_VALUES:
        return None
    above = standardised > origin
    knee = np.quantile(standardised[above], _KNEE_SHARE, weights=weights[above], method="inverted_cdf")
    column = LogColumn(origin, float(knee) - origin)
    moments = _moments(column.of(standardised), weights)
    column = column._replace(mean=moments["mean"], scale=moments["scale"])
    correlation = np.average(standardised * column.of(standardised), weights=weights)
    return column if correlation < _MOST_LOG_CORRELATION else None


def _zone(column: Column) -> str | None:
    """Return the name of the first date's time zone, or None if that is UTC or it has none."""
    first = pd.Series(column).dropna().iloc[0]
    zone = pa.scalar(first).type.tz if getattr(first, "tzinfo", None) else None
    return None if zone in ("UTC", "+00:00") else zone


def _number_facts(values: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    """Standardise by the ordinary values alone, so that far ones leave their encoding as it was."""
    far, ordinary = [], np.ones(len(values), dtype=bool)
    for edge, near, end in far_groups(values):
        ordinary &= values < near if near > edge else values > near
        excess = _moments(FarRange(edge, near, end).excess(values), weights)
        far.append(FarRange(edge, near, end, excess["mean"], max(excess["scale"], LEAST_INDICATOR_SCALE)))
    facts = _moments(values[ordinary], weights[ordinary])
    return facts | {"far": tuple(far)} if facts["scale"] else _moments(values, weights)


def _moments(values: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
    low, high = float(values.min()), float(values.max())
    middle, half_range = low / 2 + high / 2, high / 2 - low / 2
    if half_range <= 2 * np.spacing(abs(middle)):  # 0.1 + 0.2 beside 0.3 is rounding, not variation.
        return {"mean": middle, "scale": 0.0, "low": low, "high": high}
    # Within [-1, 1], neither a large offset nor large units cost any precision.
    unit = (values - middle) / half_range
    mean = np.average(unit, weights=weights)
    spread = np.sqrt(np.average((unit - mean) ** 2, weights=weights))
    return {
        "mean": float(middle + half_range * mean),
        "scale": float(half_range * spread),
        "low": low,
        "high": high,
    }


def _level_facts(
    name: str, codes: np.ndarray, names: list[str], weights: np.ndarray, drop_reference: bool
) -> dict[str, Any]:
    if len(names) > MAX_LEVELS:
        raise ValueError(
            f"Column {quoted(name)} has {len(names):,} levels, and the limit is {MAX_LEVELS:,}. "
            "Merge its rare levels, or drop it."
        )
    shares = dict(zip(names, (np.bincount(codes, weights) / weights.sum()).tolist(), strict=True))
    levels = sorted(names)
    if len(levels) <= 2:
        indicated = levels[1:]
    else:
        reference = max(levels, key=shares.__getitem__) if drop_reference else None
        indicated = [level for level in levels if level != reference]
    return {
        "levels": tuple(levels),
        "shares": tuple(shares[level] for level in levels),
        "indicated": tuple(indicated),
    }
