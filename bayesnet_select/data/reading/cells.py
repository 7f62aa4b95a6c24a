"""A file's cells in named columns, before they have types, and without the rows that are not data."""

import re
from array import array
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesnet_select.data.limits import MAX_COLUMNS, MAX_ROWS
from bayesnet_select.data.messages import counted, quoted, warn
from bayesnet_select.data.reading.header import ROWS_SEARCHED, Row, find_header, looks_like_data
from bayesnet_select.data.reading.numbers import parse_number
from bayesnet_select.data.reading.options import ReadOptions
from bayesnet_select.data.reading.short_rows import check_short_rows
from bayesnet_select.data.reading.spelling import means_missing, tidy

_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|\.\.\.1|__index_level_\d+__|row\.?names")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)
_AVERAGE = re.compile(r"(average|mean):?", re.IGNORECASE)
_BATCH_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class Cells:
    """Named columns of text, or of the types that the format stores, with each row's number in the file."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    rows: np.ndarray
    separator: str | None  # This is None unless the file is text.
    row_labels: list[str]  # These columns only number the rows.
    empty_rows: Sequence[int] = ()  # These rows lie among the data, and were skipped.

    def column(self, name: str) -> pa.ChunkedArray:
        if self.names.count(name) > 1:
            raise ValueError(f"More than one column is named {quoted(name)}. Rename one, or --drop both.")
        return self.columns[self.names.index(name)]

    def only(self, kept: np.ndarray) -> "Cells":
        """Return the rows where ``kept`` is true."""
        if kept.all():
            return self
        mask = pa.array(kept)
        return replace(self, columns=[column.filter(mask) for column in self.columns], rows=self.rows[kept])


def check_size(rows: int, columns: int) -> None:
    for count, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise ValueError(f"The table has more than the limit of {limit:,} {what}. Use a part of it.")


def cells_from_rows(
    rows: Iterator[Row], separator: str | None, options: ReadOptions, expected: Collection[str]
) -> Cells:
    """Find the header among a file's rows, and gather the rows below it into columns."""
    skipped, first = set(options.skip_rows), options.header_row or 1
    empty: list[int] = []
    rows = _not_empty((row for row in rows if row[0] >= first and row[0] not in skipped), empty)
    start = list(islice(rows, ROWS_SEARCHED))
    if not any(_has_text(cells) for _, cells in start):
        raise ValueError(
            "The file is empty." if first == 1 else f"--header-row: the file ends before row {first}."
        )
    check_size(0, max(len(cells) for _, cells in start))
    at = find_header(start, expected) if options.header_row is None else 0
    (number, header), below = start[at], start[at + 1 :]
    if options.header_row == 0:
        header, below = [f"column {n + 1}" for n in range(max(len(cells) for _, cells in start))], start
    elif _starts_with_row_names(header, below):
        header = ["", *header]
    if options.header_row is None:
        if looks_like_data(header, start[:at] + below, expected):
            raise ValueError(
                f"The file seems to have no header: row {number} is like the other rows. Pass --header-row "
                "0, which names the columns 'column 1' and so on. If it has one, give that row's number."
            )
        if at:
            warn(f"Took row {number} as the header, and skipped the rows above. --header-row overrides that.")
        below = _without_dashes(below)
    columns, numbers, lengths = _gather(_without_repeats(header, chain(below, rows)), len(header))
    found = _without_total(named_cells(header, columns, numbers, separator))
    named = max((at + 1 for at, name in enumerate(header) if name.strip()), default=0)
    check_short_rows(columns[:named], found.rows, {row: n for row, n in lengths.items() if n < named})
    return replace(found, empty_rows=[row for row in empty if found.rows[0] < row < found.rows[-1]])


def _not_empty(rows: Iterator[Row], empty: list[int]) -> Iterator[Row]:
    for number, cells in rows:
        # A lone pair of quotation marks is how a one-column file writes a missing value.
        if cells == [""] or _has_text(cells):
            yield number, cells
        else:
            empty.append(number)


def _has_text(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _starts_with_row_names(header: list[str], below: Sequence[Row]) -> bool:
    """Return whether the header lacks a cell for the row names, as R's write.table leaves it."""
    one_longer = len(below) > 1 and all(len(cells) == len(header) + 1 for _, cells in below)
    distinct = len({cells[0] for _, cells in below}) == len(below)
    return one_longer and distinct and len(header) > 1 and any(cells[-1].strip() for _, cells in below)


def _without_dashes(below: list[Row]) -> list[Row]:
    """Drop a row of dashes right under the header, which is a ruled line or stands for units."""
    if len(below) < 2 or len(below[0][1]) < 2 or set("".join(below[0][1])) - {" "} != {"-"}:
        return below
    warn(f"Left out row {below[0][0]}, which holds only dashes.")
    return below[1:]


def _without_repeats(header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    """Drop the repeats of the header that are left when files are joined end to end."""
    repeats = []
    for row in rows:
        if row[1] == header and len(header) > 1 and not any(map(parse_number, header)):
            repeats.append(row[0])
        else:
            yield row
    if repeats:
        warn(f"Left out {counted(len(repeats), 'repeat')} of the header, first in row {repeats[0]}.")


def _gather(rows: Iterator[Row], width: int) -> tuple[list[pa.ChunkedArray], np.ndarray, dict[int, int]]:
    """Return the columns, the rows' numbers, and the length of each row that was padded or cut to fit.

    The columns go into Arrow a batch at a time, since Python's strings take six times the memory.
    """
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    numbers, lengths = array("q"), {}
    rows = (row for row in rows if width == 1 or row[1] != [""])
    while batch := list(islice(rows, max(100, _BATCH_CELLS // width))):
        flat: list[str] = []
        for number, cells in batch:
            if len(cells) != width:
                if _has_text(cells[width:]) or (len(cells) == 1 and width > 2):
                    raise ValueError(
                        f"Row {number} has {counted(len(cells), 'value')}, but the header has {width}. "
                        "Quote any value that holds the separator, name another with --separator, or pass "
                        f"--skip-rows {number}."
                    )
                lengths[number] = len(cells)
                cells = (cells + [""] * width)[:width]
            flat += cells
            numbers.append(number)
        block, starts = pa.array(flat, pa.string()), np.arange(len(batch)) * width
        for position, column in enumerate(chunks):
            column.append(block.take(starts + position))
        check_size(len(numbers), width)
    return [pa.chunked_array(column, pa.string()) for column in chunks], np.array(numbers), lengths


def named_cells(
    header: Sequence[str], columns: Sequence[pa.ChunkedArray], rows: np.ndarray, separator: str | None
) -> Cells:
    """Tidy the names, drop the columns with neither name nor value, and name the others by position."""
    if not len(rows):
        raise ValueError("The table has a header but no rows of data.")
    names: list[str] = []
    kept, row_labels = [], []
    for position, (name, column) in enumerate(zip(map(tidy, header), columns, strict=True), start=1):
        if not name and _is_blank(column):
            continue
        is_index = _INDEX_NAME.fullmatch(name) or not (name or names)
        names.append(name or f"column {position}")
        kept.append(column)
        if is_index:
            row_labels.append(names[-1])
    return Cells(names, kept, rows, separator, row_labels)


def _is_blank(column: pa.ChunkedArray) -> bool:
    return column.type == pa.string() and pc.all(pc.equal(pc.utf8_trim_whitespace(column), "")).as_py()


def _without_total(cells: Cells) -> Cells:
    """Drop a last row whose only word is "Total" or the like."""
    last = [(tidy(column[-1].as_py()), column) for column in cells.columns]
    words = [
        (text, column) for text, column in last if not means_missing(text) and parse_number(text) is None
    ]
    if len(cells.rows) < 3 or len(words) != 1 or not _labels_a_summary(*words[0]):
        return cells
    warn(f"Left out row {cells.rows[-1]}, which sums up the rows above it.")
    return cells.only(cells.rows != cells.rows[-1])


def _labels_a_summary(word: str, column: pa.ChunkedArray) -> bool:
    if _AVERAGE.fullmatch(word):  # A common level, so it counts only at the foot of a column of ids.
        return len(column) > 10 and pc.count_distinct(column).as_py() == len(column)
    return bool(_TOTAL.fullmatch(word)) and pc.sum(pc.equal(column, column[-1])).as_py() == 1
