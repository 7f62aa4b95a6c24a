"""The rows of a CSV or TSV file."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import chardet

from bayesnet_select.data.messages import quoted, warn
from bayesnet_select.data.reading.header import ROWS_SEARCHED, Row, filled, find_header, names_found
from bayesnet_select.data.reading.options import ReadOptions

_SEPARATORS = "\t;,| "  # The earlier wins a tie: a comma is often inside a value, and a tab seldom.
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_WRAPPING = ("```", "\x1a")  # These are a Markdown code fence, and the end-of-file mark of DOS.


def delimited_rows(
    content: bytes, options: ReadOptions, expected: Collection[str]
) -> tuple[Iterator[Row], str]:
    """Return the file's rows, and its separator."""
    lines = ("\n" if line.startswith(_WRAPPING) else line for line in _lines(content, options.encoding))
    first = next(lines, "").lstrip("\ufeff")
    hint = _EXCEL_HINT.fullmatch(first)
    start = ["\n" if hint else first, *islice(lines, 3 * ROWS_SEARCHED)]
    sample = [line for line in start if line.strip()][:ROWS_SEARCHED]
    separator = options.separator or (
        hint[1] if hint else max(_SEPARATORS, key=lambda separator: _fit_of(separator, sample, expected))
    )
    return _rows(chain(start, lines), separator), separator


def _lines(content: bytes, given: str | None) -> Iterator[str]:
    """Decode the file. Big5 is never guessed, since German in a Windows code page would be taken for it."""
    era, size = chardet.EncodingEra.MODERN_WEB, len(content) + 1
    encoding = (
        given or chardet.detect(content, False, era, max_bytes=size, exclude_encodings=["big5"])["encoding"]
    )
    if encoding is None:
        raise ValueError("The file is not a table. Give one saved as CSV, TSV, xlsx or Parquet.")
    if not (given or encoding.lower().startswith(("utf", "ascii"))):
        words = dict.fromkeys(
            re.findall(r"\w*[^\x00-\x7f]\w*", content[:100_000].decode(encoding, "replace"))
        )
        warn(
            f"The file is not UTF-8, and was read as {encoding}, which gives {quoted(' '.join(words))}. "
            "If that is garbled, pass --encoding."
        )
    try:
        with io.TextIOWrapper(io.BytesIO(content), encoding) as lines:
            yield from lines
    except (LookupError, UnicodeError):
        raise ValueError(
            f"The file cannot be read as {quoted(encoding)}. Pass --encoding, such as utf-8 or cp1252."
        ) from None


def _split(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":  # This stands for any run of spaces and tabs, as in R.
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = _split(lines, separator)
    number, width = 1, 0
    try:
        for cells in reader:
            if reader.line_num > number and _swallows_rows(cells, separator, width):
                raise csv.Error
            yield number, cells
            number, width = reader.line_num + 1, max(width, len(cells))
    except csv.Error as error:
        problem = "opens a quotation mark that is not closed. Close or remove it."
        if "field limit" in str(error):
            problem = f"has a value of more than {csv.field_size_limit():,} characters, or else {problem}"
        raise ValueError(f"Row {number} {problem}") from None


def _swallows_rows(cells: list[str], separator: str, width: int) -> bool:
    """Return whether a quoted value that runs over several lines looks like rows of the table."""
    if width < 2:
        return False
    runs_on = [cell.split("\n")[1:] for cell in cells if "\n" in cell]
    whole_lines = [[line.count(separator) == width - 1 for line in lines if line] for lines in runs_on]
    if len(cells) != width:
        return any(separator in line for lines in runs_on for line in lines)
    return any(lines and all(lines) for lines in whole_lines)


def _fit_of(separator: str, lines: list[str], expected: Collection[str]) -> tuple[int, float]:
    """Score a separator by the expected names that it reveals, and then by how evenly it splits the rows."""
    try:
        split = _split(lines, separator)
        rows = [(number, cells) for number, cells in enumerate(split) if filled(cells)]
    except csv.Error:
        rows = []
    if not rows:
        return 0, 0.0
    number, header = rows[find_header(rows, expected)]
    width, count = Counter(len(cells) for _, cells in rows).most_common(1)[0]
    evenness = count / len(rows) if min(width, len(header)) > 1 else 0.0
    if separator == " ":
        if "\t" in lines[number] or any(mark in "".join(header) for mark in ",;"):
            return 0, 0.0
        evenness = evenness / 2 if evenness > 0.9 else 0.0
    return names_found(header, expected), evenness
