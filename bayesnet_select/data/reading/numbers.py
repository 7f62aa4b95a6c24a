"""Numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayesnet_select.data.reading.spelling import tidy

_SYMBOL = "(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_DECORATED = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_SYMBOL}?) ?(?P<inner>-?)(?P<digits>[\d.,](?:[\d.,' ]*\d)?\.?)"
    rf"(?P<exponent>[eE][-+]?\d+)? ?(?P<after>{_SYMBOL}|%|)(?P<trailing>-?)",
    re.ASCII,
)
_ROWS_OF_EVIDENCE = 200
_MARKS = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'"})


def _digits_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in (thousands, " ", "'"))
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if thousands == "," else ""
    return re.compile(rf"(?:\d+|{grouped}{lakhs})(?:[{decimal}]\d*)?|[{decimal}]\d+")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


class Number(NamedTuple):
    """A cell's value under each decimal mark (None if it cannot have that mark), and its currency or %."""

    with_point: float | None
    with_comma: float | None
    symbol: str = ""

    @property
    def is_ambiguous(self) -> bool:
        """True if the value depends on the decimal mark, as that of 1,234 or 1.234 does."""
        return None not in self[:2] and self.with_point != self.with_comma

    @property
    def decimal(self) -> str | None:
        """The only decimal mark under which the cell is a number, or None if it is one under both."""
        return "." if self.with_comma is None else "," if self.with_point is None else None

    def value(self, decimal: str | None) -> float:
        value = self.with_comma if (self.decimal or decimal) == "," else self.with_point
        assert value is not None
        return value


def parse_number(text: str) -> Number | None:
    """Parse a tidy cell, which may have thousands marks, a currency or %, and brackets for minus."""
    if not text.isascii():
        # NFKC turns full-width digits into plain ones, but would also turn a power into a digit.
        if any(unicodedata.category(character) == "No" for character in text):
            return None
        text = unicodedata.normalize("NFKC", text).translate(_MARKS)
    if text.lstrip("+-").casefold() in ("inf", "infinity", "∞"):
        return Number(float("inf"), float("inf"))
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    parts = _DECORATED.fullmatch(text)
    if parts is None or len(signs := parts["sign"] + parts["inner"] + parts["trailing"]) > 1:
        return None
    factor = (-1 if signs == "-" else 1) / (100 if parts["after"] == "%" else 1)
    with_point, with_comma = (_value(parts, decimal, factor) for decimal in ".,")
    if with_point is None and with_comma is None:
        return None
    return Number(with_point, with_comma, parts["before"] + parts["after"])


def _value(parts: re.Match[str], decimal: str, factor: float) -> float | None:
    if not _DIGITS[decimal].fullmatch(parts["digits"]):
        return None
    whole, _, fraction = parts["digits"].partition(decimal)
    if parts["exponent"] and whole and not whole.isdigit():
        return None
    return factor * float(f"{re.sub('[^0-9]', '', whole)}.{fraction}0{parts['exponent'] or ''}")


def first_numbers(cells: pa.ChunkedArray) -> Iterator[Number | None]:
    """Parse the first rows of a column, which are the evidence for its decimal mark."""
    return (parse_number(tidy(cell.as_py() or "")) for cell in cells[:_ROWS_OF_EVIDENCE])


def plain_numbers(cells: pa.ChunkedArray, decimal: str | None) -> tuple[np.ndarray | None, str]:
    """Convert a column of undecorated numbers at Arrow's speed, and return it with its decimal mark, if any.

    The values are None if the cells need ``parse_number``.
    """
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(["", "NA"])), None, cells)
    mark = "".join(mark for mark in ".," if pc.any(pc.match_substring(cells, mark)).as_py())
    proofs = (number.decimal for number in first_numbers(cells) if number and number.decimal)
    if mark and mark != (decimal or next(proofs, None)):
        return None, ""
    try:
        return (pc.replace_substring(cells, ",", ".") if mark == "," else cells).cast(
            "float64"
        ).to_numpy(), mark
    except pa.ArrowInvalid:
        return None, ""
