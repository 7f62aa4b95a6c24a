"""Whether a row with too few values lacks only its last ones.

Some programs leave off a row's trailing empty cells. A value lost in the middle looks much the same, but
shifts those after it into the wrong columns.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from bayesnet_select.data.messages import counted, warn
from bayesnet_select.data.reading.dates import looks_like_date
from bayesnet_select.data.reading.numbers import parse_number
from bayesnet_select.data.reading.spelling import means_missing, tidy

_ROWS_COMPARED = 1000
_ENOUGH = 5  # A range needs this many values to be trusted, and a list of levels this many for each level.


class _Usual:
    """The values that a column holds in the full rows."""

    def __init__(self, cells: list[str]) -> None:
        self.values = [value for value in map(_value, cells) if value is not None]
        self.kinds, self.levels = set(map(type, self.values)), set(self.values)
        numbers = [value for value in self.values if isinstance(value, float)]
        self.low, self.high = min(numbers, default=0.0), max(numbers, default=0.0)

    def admits(self, value: object) -> bool:
        """Return whether the value is one of the column's few levels, or else is of its kind and size."""
        if len(self.values) >= _ENOUGH * len(self.levels) and not isinstance(value, float):
            return value in self.levels
        if self.kinds == {float} and isinstance(value, float) and len(self.values) >= _ENOUGH:
            return 2 * self.low - self.high <= value <= 2 * self.high - self.low
        return type(value) in self.kinds


class _Date(str):
    """The text of a date, which is another kind of value than a word."""


def _value(cell: str) -> float | str | None:
    if means_missing(text := tidy(cell), among_numbers=True):
        return None
    if number := parse_number(text):
        return float(number.value("."))
    return _Date(text) if looks_like_date(text) else text.casefold()


def check_short_rows(
    columns: Sequence[pa.ChunkedArray], rows: np.ndarray, lengths: Mapping[int, int]
) -> None:
    """Stop unless each short row's values suit their columns, and its last could be in no later column.

    ``rows`` has each row's number in the file. ``lengths`` maps a short row's number to its count of values.
    """
    is_short, width, value_of = np.isin(rows, list(lengths)), len(columns), cache(_value)
    if not is_short.any():
        return
    full, short = np.flatnonzero(~is_short)[:_ROWS_COMPARED], np.flatnonzero(is_short)
    usual = [_Usual(column.take(full).to_pylist()) for column in columns]
    table = zip(*(column.take(short).to_pylist() for column in columns), strict=True)
    for number, cells in zip(rows[short].tolist(), table, strict=True):
        values = {at: value for at, value in enumerate(map(value_of, cells)) if value is not None}
        last = max(values, default=width)
        is_misplaced = any(usual[at].kinds and type(one) not in usual[at].kinds for at, one in values.items())
        later = usual[last + 1 : last + 1 + width - lengths[number]]
        if is_misplaced or not len(full) or any(column.admits(values[last]) for column in later):
            raise ValueError(
                f"Row {number} has {counted(lengths[number], 'value')}, but the header has {width}, and it "
                "is not clear which columns lack one. Add a separator for each empty cell, or pass "
                f"--skip-rows {number}."
            )
    warn(
        f"Found fewer values than names in {counted(len(short), 'row')}, first in row {rows[short[0]]}. "
        "Their values suit the first columns, so the last ones count as missing."
    )
