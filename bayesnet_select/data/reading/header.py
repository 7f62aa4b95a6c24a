"""Which of a file's first rows holds the column names, if any does."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from bayesnet_select.data.reading.dates import looks_like_date
from bayesnet_select.data.reading.numbers import parse_number
from bayesnet_select.data.reading.spelling import as_words, means_missing, tidy

Row = tuple[
    int, list[str]
]  # A row is the number that an editor or a spreadsheet shows for it, and its cells.

ROWS_SEARCHED = 60
_COLUMNS_COMPARED = 50


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def names_found(cells: Sequence[str], expected: Collection[str]) -> int:
    """Count the ``expected`` names among the cells. The names have been through ``as_words``."""
    return len({as_words(cell) for cell in cells}.intersection(expected)) if expected else 0


def find_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    """Return the header's position in ``rows``. It is the wide row with the most ``expected`` names.

    Titles and export details are narrow. Without an expected name, it is the first row that is nearly full.
    """
    widths = [filled(cells) for _, cells in rows]
    widest = max(widths)
    # R and pandas leave the name of the row numbers empty, and such a header counts as full.
    widths = [
        widest if 0 < n == widest - 1 and not row[1][0].strip() else n
        for n, row in zip(widths, rows, strict=True)
    ]
    found = {at: names_found(rows[at][1], expected) for at, width in enumerate(widths) if 2 * width > widest}
    if most := max(found.values()):
        return max((at for at in found if found[at] == most), key=lambda at: _wordiness(rows[at][1]))
    return next(at for at in found if widths[at] > 0.7 * widest)


def _wordiness(cells: Sequence[str]) -> tuple[bool, int]:
    """Rank rows that name a column. A comment or a note above the table has fewer words than the header."""
    words = sum(bool(cell.strip()) and parse_number(cell.strip()) is None for cell in cells)
    return not cells[0].startswith("# "), words + (not cells[0].strip())


def looks_like_data(header: list[str], others: Sequence[Row], expected: Collection[str]) -> bool:
    """Return whether the cells of a supposed header are like the other values of their columns.

    Two expected names prove a header, and so does a word above numbers or dates. Otherwise the columns vote.
    """
    found, digits = names_found(header, expected), [int(cell) for cell in header if cell.isdecimal()]
    if found > 1:
        return False
    # Columns are often named 1, 2, 3, so such cells are no sign of data even if the values are as small.
    are_numbered = len(header) > 2 and len(digits) > 1 and all(b == a + 1 for a, b in pairwise(digits))
    votes, numbers = -(header[:3] == ["0", "1", "2"]), 0  # pandas names columns so.
    for position, name in enumerate(map(tidy, header[:_COLUMNS_COMPARED])):
        column = [tidy(cells[position]) for _, cells in others if position < len(cells) and cells != header]
        column = [cell for cell in column if not means_missing(cell, among_numbers=True)]
        values = [number.value(".") for number in map(parse_number, column) if number]
        number = parse_number(name)
        numbers += number is not None
        if not column or means_missing(name, among_numbers=True):
            continue
        if 2 * len(values) > len(column):
            if number is None:
                return False
            low, high = min(values), max(values)
            is_near = 2 * low - high <= number.value(".") <= 2 * high - low
            votes += 0 if are_numbered and name.isdecimal() else 1 if is_near else -1
        elif 2 * sum(map(looks_like_date, column)) > len(column):
            if not looks_like_date(name):
                return False
            votes += 1
        else:
            votes += 1 if name in column else -(2 * len(set(column)) <= len(column))
    return votes > 0 or (2 * numbers >= filled(header[:_COLUMNS_COMPARED]) and not found)
