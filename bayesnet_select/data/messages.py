"""How errors and warnings quote the user's names and values, and how they name a row."""

import difflib
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

# The name of an index that holds each row's line number in a file. The labels of any other index may be
# private, such as people's names, so they are never shown or saved.
FILE_ROW = "file row"


class DataWarning(UserWarning):
    """The data was used, but not quite as it was given."""


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=3)


def row_numbers(rows: Any) -> np.ndarray:
    """Return each row's line number if the table was read from a file, and otherwise its position from 0."""
    lines = _file_rows(rows)
    return np.arange(len(rows)) if lines is None else lines.to_numpy(dtype=np.int64)


def row_name(rows: Any, position: int) -> str:
    """Name the row at a position of a table, column or index, by its number and never by its label."""
    lines = _file_rows(rows)
    return f"row {position} (counting from 0)" if lines is None else f"row {lines[position]}"


def _file_rows(rows: Any) -> pd.Index | None:
    index = rows if isinstance(rows, pd.Index) else getattr(rows, "index", None)
    is_from_file = isinstance(index, pd.Index) and index.name == FILE_ROW and index.dtype.kind in "iu"
    return index if is_from_file else None


def listed(values: Iterable[object], limit: int = 8) -> str:
    """Quote the first few values, as in ``'a', 'b' and 3 more``."""
    values = list(values)
    shown = ", ".join(quoted(value) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def quoted(value: object) -> str:
    """Quote a value on one line, and cut it short if it is long."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def counted(count: int, noun: str) -> str:
    """Put a count before a noun, as in ``1 row`` or ``2 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: object, known: Iterable[str]) -> str:
    """Return a sentence that offers the known names nearest to a misspelt one."""
    known = list(known)
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=3, cutoff=0.6)
    if nearest:
        return f"Did you mean {' or '.join(quoted(by_folded[match]) for match in nearest)}?"
    return f"The names are {listed(known)}."
