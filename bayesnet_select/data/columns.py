"""One column of a DataFrame or an array, whatever its dtype, as numbers, days or levels."""

import datetime
import numbers
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesnet_select.data.messages import quoted, row_name
from bayesnet_select.data.reading.text import TextColumn

Kind = Literal["number", "date", "category"]
Column: TypeAlias = np.ndarray | pd.Series

# Under this key of ``DataFrame.attrs``, a file's table has each date column's order of day and month.
DATE_ORDERS = "bayesnet_select.date_orders"

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")
_NUMBER_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "empty", "timedelta"}
_DATE_TYPES = {"datetime64", "datetime", "date", "period"}
_TEXT_TYPES = {"string", "bytes", "mixed", "mixed-integer"}
_SCALARS = (str, bytes, numbers.Real, Decimal, np.bool_, datetime.date, datetime.time, pd.Interval, pd.Period)


def read_column(name: str, column: Column) -> tuple[Column, str]:
    """Convert a training column of text to numbers, dates, durations or levels. Others stay as they are.

    Also return its notation: the decimal mark or the order of day and month that it shows, or else "".
    """
    if not _is_text(column):
        return column, getattr(column, "attrs", {}).get(DATE_ORDERS, {}).get(name, "")
    text = _text_column(name, pd.Series(column))
    return text.read(), text.notation


def reread_column(
    name: str, column: Column, kind: Kind, levels: Sequence[str], notation: str | None
) -> Column:
    """Convert new rows of text as ``read_column`` converted the training rows.

    A fit in format 1 or 2 has a notation of None, and its new rows are left as they are.
    """
    if notation is None or not (isinstance(column.dtype, pd.CategoricalDtype) or _is_text(column)):
        return column
    if kind == "category" and set(as_levels(column)[1]) <= set(levels):
        return column
    text = _text_column(name, pd.Series(column), notation)
    return text.levels(levels) if kind == "category" else text.dates() if kind == "date" else text.numbers()


def _is_text(column: Column) -> bool:
    if column.dtype.kind not in "OUS" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return pd.api.types.infer_dtype(pd.Series(column).dropna()) in _TEXT_TYPES


def _text_column(name: str, column: pd.Series, notation: str = "") -> TextColumn:
    if pd.api.types.infer_dtype(column) != "string":
        column = column.astype(object)
        for position, value in enumerate(column):
            if not (isinstance(value, _SCALARS) or pd.isna(value) is True):
                raise TypeError(
                    f"Column {quoted(name)} holds a {type(value).__name__} in {row_name(column, position)}. "
                    "Each value of the argument must be a string, a date or a number."
                )
        column = column.map(_cell_text, na_action="ignore").astype(object)
    cells = pa.chunked_array([pa.array(column.to_numpy(dtype=object), pa.string(), from_pandas=True)])
    return TextColumn(name, cells, column.index, notation=notation)


def _cell_text(value: Any) -> str:
    return level_name(value.start_time if isinstance(value, pd.Period) else value)


def kind_of(name: str, column: Column) -> Kind:
    """Return whether a column from ``read_column`` holds numbers (or durations), dates or categories."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b":
        return "category"
    if column.dtype.kind in "iufmM":
        return "date" if column.dtype.kind == "M" else "number"
    present = pd.Series(column).dropna()
    inferred = pd.api.types.infer_dtype(present) if len(present) else "empty"
    if inferred == "complex":
        raise ValueError(
            f"Complex data not supported: column {quoted(name)}. Split it into two real columns."
        )
    return "number" if inferred in _NUMBER_TYPES else "date" if inferred in _DATE_TYPES else "category"


def as_numbers(name: str, column: Column) -> np.ndarray:
    """Return floats, with NaN where a value is missing, and durations in seconds. They may be a view."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufb":
        values = np.asarray(column, dtype=float)
    else:
        values = _convert(name, pd.Series(column))
    if np.isinf(values).any():
        row = row_name(column, int(np.isinf(values).argmax()))
        raise ValueError(
            f"Column {quoted(name)} holds an infinite value (inf) in {row}. "
            "Replace it with a number, or with NaN if it is unknown."
        )
    return values


def _convert(name: str, column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "iufb":
        return column.to_numpy(dtype=float, na_value=np.nan)
    if pd.api.types.infer_dtype(column) in ("timedelta", "timedelta64"):
        return pd.to_timedelta(column).dt.total_seconds().to_numpy(dtype=float)
    cells = column.astype(object).where(column.notna(), np.nan)
    values = pd.to_numeric(cells, errors="coerce")
    _refuse_strays(name, column, values, "numbers")
    return values.to_numpy(dtype=float)


def as_days(name: str, column: Column) -> np.ndarray:
    """Return dates as days since 1970 in UTC, with NaN where one is missing."""
    cells = pd.Series(column)
    if cells.dtype.kind != "M":
        # Going through text refuses a bare number, which pandas would take for nanoseconds.
        cells = cells.astype(object).map(_cell_text, na_action="ignore").astype(object)
    dates = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
    _refuse_strays(name, pd.Series(column), dates, "dates")
    return ((dates - _EPOCH) / pd.Timedelta(days=1)).to_numpy(dtype=float)


def _refuse_strays(name: str, column: pd.Series, converted: pd.Series, what: str) -> None:
    stray = column.notna().to_numpy() & converted.isna().to_numpy()
    if stray.any():
        at = int(stray.argmax())
        raise ValueError(
            f"Column {quoted(name)} holds {what}, but {row_name(column, at)} has {quoted(column.iloc[at])}. "
            "Correct it, or make it NaN if it is unknown. For categories, give the column the category dtype."
        )


def as_levels(column: Column) -> tuple[np.ndarray, list[str]]:
    """Return each row's position in a list of level names, or -1 where it is missing, and that list."""
    codes, values = pd.factorize(pd.Series(column))
    merged, names = pd.factorize(np.array([level_name(value) for value in values], dtype=object))
    return np.append(merged, -1)[codes], list(names)


def level_name(value: Any) -> str:
    """Return a level's text. 1 and 1.0 are one level, since a gap turns a column of integers into floats."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)
