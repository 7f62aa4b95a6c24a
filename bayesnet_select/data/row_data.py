"""Checks on what is known of each row beside its inputs: its time, its exposure and its cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.data.columns import as_days, kind_of, read_column
from bayesnet_select.data.messages import counted, quoted, row_name


def column_of(values: Any, argument: str, rows: int) -> pd.Series:
    """Return an argument as a Series with one value for each row, under its own name if it has one."""
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = pd.DataFrame(values).iloc[:, 0]
    if np.shape(values) != (rows,):
        found = f"has shape {np.shape(values)}" if np.ndim(values) else f"is {quoted(values)}"
        raise ValueError(f"{argument} must hold one value for each of the {rows:,} rows, but it {found}.")
    return pd.Series(values)


def refuse_rows(column: pd.Series, bad: Any, what: str, wanted: str) -> None:
    """Raise an error on the first ``bad`` row. ``what`` begins the sentence, and ``wanted`` ends it."""
    if len(rows := np.flatnonzero(bad)):
        value, name = column.iloc[rows[0]], "" if column.name is None else f" {quoted(column.name)}"
        shown = (
            "nothing" if pd.isna(value) else f"{value:.10g}" if isinstance(value, float) else quoted(value)
        )
        more = f" (and {counted(len(rows) - 1, 'more row')} like it)" if len(rows) > 1 else ""
        raise ValueError(f"{what}{name} holds {shown} in {row_name(column, rows[0])}{more}, but {wanted}.")


def holds_durations(values: Any) -> bool:
    """Say whether a value, or every value of a sequence, is a duration."""
    cells = pd.Series(values).astype(object)
    return pd.api.types.infer_dtype(cells) in ("timedelta", "timedelta64")


def numbers_of(column: pd.Series, what: str) -> pd.Series:
    """Return finite floats. Durations count as days."""
    if holds_durations(column):
        numbers = pd.to_timedelta(column.astype(object)) / pd.Timedelta(days=1)
    else:  # Through text, since pandas would read a duration among numbers as its nanoseconds.
        cells = column.astype(object).map(lambda one: str(one) if isinstance(one, np.timedelta64) else one)
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    wanted = "it must be all finite numbers, or all durations. Correct it, or drop the row"
    refuse_rows(column, ~np.isfinite(numbers), what, wanted)
    return numbers


def check_same_units(values: Any, argument: str, fitted_on_durations: bool) -> None:
    """Refuse to mix durations with plain numbers, whose unit is not known."""
    if holds_durations(values) and not fitted_on_durations:
        raise ValueError(
            f"{argument} is a duration, but the fit has plain numbers, whose unit it cannot know. "
            "Give numbers in that unit, or fit on durations."
        )
    if fitted_on_durations and not holds_durations(values):
        raise ValueError(
            f"{argument} has plain numbers, but the fit has durations. Give a duration, such as "
            'pd.Timedelta("30D"), or 30d on the command line.'
        )


def times_of(column: pd.Series) -> np.ndarray:
    """Return numbers, dates or durations as floats. Dates and durations count as days."""
    column, _ = read_column(str(column.name), column)
    if kind_of(str(column.name), column) != "date":
        return numbers_of(column, "The time").to_numpy()
    days = as_days(str(column.name), column)
    refuse_rows(column, np.isnan(days), "The time", "every row needs one. Fill it in, or drop the row")
    return days


def index_times(table: Any) -> np.ndarray | None:
    """Return the days since 1970 of a table that is indexed by dates, and otherwise None."""
    index = getattr(table, "index", None)
    is_dated = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex) and not index.hasnans
    return as_days("index", pd.Series(index)) if is_dated else None


def checked_exposure(column: pd.Series) -> np.ndarray:
    numbers = numbers_of(column, "The exposure")
    wanted = "it must be above 0. Drop the rows that were never at risk, and give no logarithm"
    refuse_rows(numbers, numbers <= 0, "The exposure", wanted)
    return numbers.to_numpy()


def checked_times(column: pd.Series) -> np.ndarray:
    """Return the times of a drift as floats. Dates count as days since 1970, and durations as days."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if pd.api.types.infer_dtype(column) in ("datetime64", "datetime", "date"):
        column = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return numbers_of(column, "The time").to_numpy()


def checked_clusters(column: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return each row's cluster number, and the labels as text in the order in which they first appear."""
    codes, labels = pd.factorize(_as_text(column))
    refuse_rows(
        column, codes < 0, "The cluster", "every row needs one. Give it a label of its own, or drop it"
    )
    if len(labels) < 2:
        raise ValueError(
            f"All rows are in one cluster, {quoted(labels[0])}. Leave clusters out, or give the column that "
            "tells them apart."
        )
    return codes.astype(np.int64), tuple(labels)


def cluster_codes(column: pd.Series, known: Sequence[str]) -> np.ndarray:
    """Return each row's position among the ``known`` labels, or -1 for a new or missing one."""
    return pd.Index(known, dtype=object).get_indexer(pd.Index(_as_text(column), dtype=object))


def _as_text(column: pd.Series) -> pd.Series:
    """7 and 7.0 are one label, since a gap turns a column of integers into floats."""

    def text(value: Any) -> str | None:
        return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip() or None

    if column.dtype == object:  # Its cells may be of any type, so that 1 and True would pass for one.
        return column.map(text, na_action="ignore")
    codes, distinct = pd.factorize(column)
    return pd.Series(np.array([*map(text, distinct.astype(object)), None], dtype=object)[codes], dtype=object)
