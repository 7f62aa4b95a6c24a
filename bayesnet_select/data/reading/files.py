"""From a path to its cells. The content says what kind of file it is, whatever its name."""

import datetime
import gzip
import io
import os
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayesnet_select.data.columns import level_name
from bayesnet_select.data.limits import check_memory
from bayesnet_select.data.messages import listed, quoted, suggestion, warn
from bayesnet_select.data.reading.cells import Cells, cells_from_rows, check_size, named_cells
from bayesnet_select.data.reading.delimited import delimited_rows
from bayesnet_select.data.reading.header import ROWS_SEARCHED, Row, filled, find_header, names_found
from bayesnet_select.data.reading.options import ReadOptions
from bayesnet_select.data.reading.spelling import as_words, same_names

_MEMORY_PER_BYTE = 4  # Memory holds the file, its cells, their numbers and the encoded matrix.
_THREE_DECIMALS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def read_cells(path: str | os.PathLike[str], options: ReadOptions, expected: Iterable[str] = ()) -> Cells:
    """Read CSV, TSV (either may be gzipped), Excel, Parquet, Arrow, Stata or SPSS.

    ``expected`` has column names that the caller needs. They help to find the separator, sheet and header.
    """
    path, names = Path(path).expanduser(), {as_words(name) for name in expected}
    check_memory(_MEMORY_PER_BYTE * path.stat().st_size, "Reading this file")
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        content = _gunzipped(content)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return cells_from_rows(_workbook_rows(content, options.sheet, names), None, options, names)
    if (table := _typed_table(content)) is None:
        rows, separator = delimited_rows(content, options, names)
        return cells_from_rows(rows, separator, options, names)
    check_size(*table.shape)
    cells = named_cells(table.column_names, table.columns, np.arange(1, len(table) + 1), None)
    return cells.only(~np.isin(cells.rows, options.skip_rows))


def _gunzipped(content: bytes) -> bytes:
    """Unpack a piece at a time, so as to stop before the memory is full. Gzip's own size field overflows."""
    packed, unpacked = gzip.GzipFile(fileobj=io.BytesIO(content)), io.BytesIO()
    while True:
        with _reading("a gzip file"):
            if not unpacked.write(packed.read(2**24)):
                return unpacked.getvalue()
        check_memory(_MEMORY_PER_BYTE * unpacked.tell(), "Reading even the start of this file")


@contextmanager
def _reading(what: str, package: str = "") -> Iterator[None]:
    """Turn the errors of a format's library, each of which has its own, into one that names the format."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # It warns of styles, not of values.
            yield
    except ImportError:
        raise ImportError(f"This is {what}, which needs a package to read: pip install {package}") from None
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(
            f"This is {what}, and cannot be read ({error}). It may be damaged: save it again, or as CSV."
        ) from error


def _typed_table(content: bytes) -> pa.Table | None:
    """Read a format that stores each column's type, or return None for any other."""
    if content.startswith(b"PAR1\x15") or content.endswith(b"\x00PAR1"):
        with _reading("a Parquet file"):
            file = pq.ParquetFile(pa.BufferReader(content))
        rows, columns = file.metadata.num_rows, file.metadata.num_columns
        check_memory(3 * 8 * rows * columns, f"Reading {rows:,} rows of {columns:,} columns")
        with _reading("a Parquet file"):
            return file.read(use_threads=False)
    if content.startswith(b"ARROW1\0"):
        with _reading("an Arrow file"):
            return pa.ipc.open_file(content).read_all()
    if content.startswith(b"<stata_dta>") or (
        b"h" <= content[:1] <= b"s" and content[1:3] in (b"\1\1", b"\2\1")
    ):
        with _reading("a Stata file"):
            return _labelled_table(pd.read_stata(io.BytesIO(content)))
    if content.startswith((b"$FL2@", b"$FL3@")):
        with _reading("an SPSS file", "pyreadstat"):
            import pyreadstat

            frame, about = pyreadstat.read_sav(io.BytesIO(content))
        for name, labels in about.variable_value_labels.items():
            codes = sorted(frame[name].dropna().unique())
            named = {code: labels.get(code, level_name(code)) for code in codes}
            frame[name] = pd.Categorical(frame[name].map(named), list(dict.fromkeys(named.values())), True)
        return _labelled_table(frame)
    return None


def _labelled_table(frame: pd.DataFrame) -> pa.Table:
    """Convert labelled values to text in the order of their codes. A value with no label keeps its number."""
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.rename_categories(level_name)
    return pa.Table.from_pandas(frame, preserve_index=False)


def _workbook_rows(content: bytes, sheet: str | None, expected: Collection[str]) -> Iterator[Row]:
    """Return the rows of the named sheet, or else of the first one that has the ``expected`` columns."""
    is_old = not content.startswith(b"PK")
    what = "an old or password-protected Excel file" if is_old else "an xlsx workbook or another zip file"
    with _reading(what):
        parts = [] if is_old else zipfile.ZipFile(io.BytesIO(content)).infolist()
    check_memory(_MEMORY_PER_BYTE * sum(part.file_size for part in parts), "Reading this workbook")
    with _reading(what, "xlrd"):
        log = {"logfile": io.StringIO()} if is_old else None
        book = pd.ExcelFile(io.BytesIO(content), "xlrd" if is_old else "openpyxl", engine_kwargs=log)

    def rows(title: str, count: int | None = None) -> Iterator[Row]:
        with _reading(what):
            cells = pd.read_excel(book, title, header=None, dtype=object, na_filter=False, nrows=count)
        return enumerate((list(map(_cell_text, row)) for row in cells.itertuples(index=False)), start=1)

    def fitness(title: str) -> tuple[int, bool, bool]:
        start = [row for row in rows(title, ROWS_SEARCHED) if filled(row[1])]
        header = start[find_header(start, expected)][1] if start else []
        is_visible = is_old or book.book[title].sheet_state == "visible"
        return names_found(header, expected), len(start) > 1 and filled(header) > 1, is_visible

    titles = book.sheet_names
    if sheet is not None and not (titles := same_names(sheet, titles)[:1]):
        raise ValueError(f"--sheet: there is no sheet {quoted(sheet)}. {suggestion(sheet, book.sheet_names)}")
    scores = {title: fitness(title) for title in titles}
    best = [title for title in titles if scores[title] == max(scores.values())]
    if len(best) > 1:
        warn(f"Read the sheet {quoted(best[0])}, and not {listed(best[1:])}. Choose another with --sheet.")
    return rows(best[0]) if best else iter(())


def _cell_text(value: Any) -> str:
    """Write a sheet's cell as text that ``TextColumn`` reads back as the same value."""
    if isinstance(value, float) and _THREE_DECIMALS.fullmatch(repr(value)):
        return f"{value!r}0"  # A true 1.234 must not be taken for 1234.
    if isinstance(value, datetime.timedelta):
        return str(pd.Timedelta(value))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime.datetime) else str(value)
