"""The one place that decides what a column of text holds, whether it comes from a file or a DataFrame."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesnet_select.data.messages import listed, quoted, row_name, warn
from bayesnet_select.data.reading.dates import looks_like_date, parse_dates, possible_orders
from bayesnet_select.data.reading.numbers import Number, parse_number, plain_numbers
from bayesnet_select.data.reading.options import ReadOptions
from bayesnet_select.data.reading.spelling import choose_levels, match_levels, means_missing, tidy

_FEW_VALUES = 10
_CODE = r"^(0\d{2,}|\d{3,}[xX*]|\d+[xX*]{2,})$"  # 01234 and 067xx are postcodes, not quantities.
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*(?: |(?=[a-z°µ]))(?!xx)(\D{1,8})")
_DURATION = re.compile(r"-?\d+ days?( \+?\d\d:\d\d:\d\d(\.\d+)?)?")  # pandas writes durations like this.
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")  # 2010-11 may be a season, and not a November.
_DOTTED_TIME = re.compile(r"([01]?\d|2[0-4])\.[0-5]\d\.[0-5]\d")  # 18.00.00 resembles a German date.
_FIRST_DAY, _LAST_DAY = 10_000, 80_000  # A spreadsheet's 1927 and 2119. Both 2024 and 20240131 fall outside.
_FLAGS = {
    "as_levels": "pass --categorical",
    "as_missing": "pass --missing with that value or --skip-rows with that row",
    "mark": "Pass --decimal point or --decimal comma",
    "order": "Pass --date-order dmy or --date-order mdy",
}
_PYTHON = {
    "as_levels": "give the column the category dtype",
    "as_missing": "make it NaN if it is unknown",
    "mark": "Convert the column to numbers",
    "order": "Convert the column with pandas.to_datetime, and give that the format or dayfirst",
}


class TextColumn:
    """A column of text, which can be read as numbers, dates, durations or levels.

    Each distinct text is parsed once. A cell that does not fit is an error that names its row. ``options`` is
    None for a DataFrame, whose remedies are in Python, not flags. ``file_marks`` gives the decimal marks that
    the rest of a file suggests.

    ``notation`` is the decimal mark or the order of day and month. Reading the column sets it, if the text
    proves one. New rows start with the notation of the training rows.
    """

    def __init__(
        self,
        name: str,
        cells: pa.ChunkedArray,
        index: pd.Index,
        options: ReadOptions | None = None,
        notation: str = "",
        file_marks: Callable[[bool], set[str]] = lambda has_comma: set(),
    ) -> None:
        self.name, self.cells, self.index, self.notation = name, pc.fill_null(cells, ""), index, notation
        self._is_file, self._options, self._file_marks = bool(options), options or ReadOptions(), file_marks
        self._is_null = cells.is_null().to_numpy()

    def read(self, *, is_target: bool = False) -> pd.Series:
        """Return numbers, dates or durations if most cells are such, and otherwise levels."""
        if self._holds_codes():
            return self.levels(is_target=is_target)
        if self._plain_numbers is not None or self._is_mostly([one is not None for one in self._numbers]):
            # A DataFrame could have stored numbers as numbers, so a few that it stores as text are labels.
            numbers = filter(parse_number, (tidy(text.as_py()) for text in pc.unique(self.cells)))
            is_quantity = self._is_file or len(list(islice(numbers, _FEW_VALUES + 1))) > _FEW_VALUES
            return self.numbers() if is_quantity else self.levels(is_target=is_target)
        if self._holds_durations():
            return self.numbers()
        if self._is_mostly([looks_like_date(text) for text in self._texts]) and not self._holds_seasons():
            return self.dates()
        units = {found[1] if (found := _WITH_UNIT.fullmatch(text)) else None for text in self._values}
        if len(self._values) > _FEW_VALUES and len(units) == 1 and None not in units:
            self._refuse(self._present, "holds numbers with a unit: {cell}. Remove it, or {as_levels}.")
        return self.levels(is_target=is_target)

    def numbers(self) -> pd.Series:
        """Return floats, or timedeltas if the column holds durations."""
        values = self._plain_numbers
        if values is None and self._holds_durations():
            return self._series(pd.to_timedelta(np.where(self._present, self._texts, "NaT"))[self._codes])
        if values is None:
            self._refuse(
                self._present & np.array([number is None for number in self._numbers]),
                "holds numbers, but {cell}. Correct it, or {as_missing}. For categories, {as_levels}.",
            )
            self._refuse_mixed_symbols()
            decimal = self._decimal_mark()
            values = np.array([one.value(decimal) if one else np.nan for one in self._numbers])[self._codes]
        return checked_numbers(self._series(values), self._options) if self._is_file else self._series(values)

    def dates(self) -> pd.Series:
        """Return the times. A spreadsheet that has lost a date's format leaves the number of its day."""
        days = self._plain_numbers if self._is_file else None
        if days is not None and _FIRST_DAY <= pd.Series(days).min() <= np.nanmax(days) <= _LAST_DAY:
            dates, at = pd.to_datetime(days, unit="D", origin="1899-12-30").round("s"), np.nanargmin(days)
            warn(
                f"Column {quoted(self.name)} holds numbers, which were read as a spreadsheet's dates: "
                f"{days[at]:g} is {dates[at]:%Y-%m-%d}. If that is wrong, write them like 2024-01-31."
            )
            return self._series(dates)
        dates = parse_dates(np.where(self._present, self._texts, "").tolist(), self._date_order())
        stray = self._present & dates.isna()
        if all(map(_DOTTED_TIME.fullmatch, self._values)):
            self._refuse(stray, "seems to hold times of day: {cell}. Write them like 18.5, or {as_levels}.")
        order = f" The order of day and month is {self.notation}." * (self.notation in ("dmy", "mdy"))
        self._refuse(
            stray,
            f"holds dates, but {{cell}}.{order} Write it like 2024-01-31, or {{as_missing}}. "
            "For categories, {as_levels}.",
        )
        return self._series(dates[self._codes])

    def levels(self, known: Sequence[str] | None = None, *, is_target: bool = False) -> pd.Series:
        """Return a categorical in which other spellings are merged into the ``known`` or the common levels.

        A DataFrame marks its own gaps, so there "NA" is a level like any other, and levels keep their spaces.
        """
        texts = self._texts if self._is_file else self._encoded.dictionary.to_pylist()
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(self._codes, ~self._is_null, len(texts)), strict=True):
            is_gap = self._is_file and means_missing(text, self._options.missing)
            if count and (not is_gap or text in (known or ())):
                counts[text] += int(count)
        if self._options.keep_case:
            matched = {tidy(level): level for level in known or ()}
        else:
            matched = match_levels(counts, known or choose_levels(counts, is_target=is_target))
        if not known and (merged := [text for text in counts if matched.get(text, text) != text]):
            remedy = "pass --keep-case" if self._is_file else "give the column the category dtype"
            warn(
                f"In column {quoted(self.name)}, took {listed(merged)} for another spelling of the same "
                f"level. To keep such levels apart, {remedy}."
            )
        levels = pd.Categorical([matched.get(text, text) if text in counts else None for text in texts])
        return self._series(levels.take(np.where(self._is_null, -1, self._codes), allow_fill=True))

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return pc.dictionary_encode(self.cells.combine_chunks())

    @cached_property
    def _codes(self) -> np.ndarray:
        """Each row's position among the distinct ``_texts``."""
        return self._encoded.indices.to_numpy()

    @cached_property
    def _texts(self) -> list[str]:
        return [tidy(text) for text in self._encoded.dictionary.to_pylist()]

    @cached_property
    def _present(self) -> np.ndarray:
        """A mask of the texts that are not missing, if the column holds numbers or dates."""
        gaps = [means_missing(text, self._options.missing, among_numbers=True) for text in self._texts]
        return ~np.array(gaps, dtype=bool)

    @cached_property
    def _values(self) -> list[str]:
        return list(compress(self._texts, self._present))

    @cached_property
    def _numbers(self) -> list[Number | None]:
        return [
            parse_number(text) if ok else None for text, ok in zip(self._texts, self._present, strict=True)
        ]

    @cached_property
    def _plain_numbers(self) -> np.ndarray | None:
        given = self._options.decimal or self.notation
        values, mark = plain_numbers(self.cells, given if given in (".", ",") else None)
        self.notation = self.notation or mark
        return values

    def _series(self, values: Any) -> pd.Series:
        return pd.Series(values, index=self.index, name=self.name, copy=False)

    def _holds_codes(self) -> bool:
        """Return whether the cells are digits of one width, of which some are padded with 0 or masked."""
        if not pc.any(pc.match_substring_regex(self.cells, _CODE)).as_py():
            return False
        widths = {len(text) if re.fullmatch(r"\d+[xX*]*", text) else 0 for text in self._values}
        return len(widths) == 1 and min(widths) > 0

    def _holds_durations(self) -> bool:
        return bool(self._values) and all(map(_DURATION.fullmatch, self._values))

    def _holds_seasons(self) -> bool:
        years = map(_SEASON.fullmatch, self._values)
        return all(found and (int(found[1]) + 1) % 100 == int(found[2]) for found in years)

    def _is_mostly(self, fitting: Sequence[bool]) -> bool:
        """Return whether the texts that fit a type fill most rows, or are many beside a few such as "<5"."""
        fits = self._present & np.array(fitting)
        others, rows = self._present & ~fits, np.bincount(self._codes)
        return bool(rows[fits].sum() > rows[others].sum() or fits.sum() > max(_FEW_VALUES, 2 * others.sum()))

    def _refuse(self, bad: Sequence[bool] | np.ndarray, problem: str) -> None:
        """Raise an error for the first row with a ``bad`` text, with its place and remedies filled in."""
        if (in_rows := np.asarray(bad, dtype=bool)[self._codes]).any():
            at = int(in_rows.argmax())
            cell = f"{row_name(self.index, at)} has {quoted(self._texts[self._codes[at]])}"
            remedies = _FLAGS if self._is_file else _PYTHON
            raise ValueError(f"Column {quoted(self.name)} {problem.format(cell=cell, **remedies)}")

    def _refuse_mixed_symbols(self) -> None:
        symbols = Counter(number.symbol for number in self._numbers if number)
        if "%" not in symbols:
            del symbols[""]  # A bare 5 among dollars is 5 dollars, but among percents it may be 5% or 500%.
        odd = [symbol for symbol, _ in symbols.most_common()[1:]]
        is_odd = [number is not None and number.symbol in odd for number in self._numbers]
        self._refuse(is_odd, "mixes units: {cell}. Write every value in the same unit.")

    def _decimal_mark(self) -> str:
        """Return the mark for values like 1,234: the one given, or else the one the column or file proves."""
        marks = {number.decimal for number in self._numbers if number and number.decimal}
        self.notation = self._options.decimal or self.notation or (min(marks) if len(marks) == 1 else "")
        ambiguous = [number is not None and number.is_ambiguous for number in self._numbers]
        if self.notation or not any(ambiguous):
            return self.notation or "."
        has_comma = any("," in text for text in compress(self._texts, ambiguous))
        marks = marks or self._file_marks(has_comma)
        if len(marks) > 1 or (has_comma and not marks):
            self._refuse(
                ambiguous, "is ambiguous: {cell}, where the mark may set off decimals or thousands. {mark}."
            )
        return min(marks, default=".")

    def _date_order(self) -> str:
        """Return "dmy" or "mdy": the order that was given, or else the one that most dates prove."""
        orders = [possible_orders(text) for text in self._texts]
        proven = Counter(min(order) for order in orders if len(order) == 1)
        self.notation = (
            self._options.date_order or self.notation or max(proven, key=proven.__getitem__, default="")
        )
        if not self.notation:
            self._refuse(
                [len(order) == 2 for order in orders],
                "is ambiguous: {cell}, where either the day or the month may come first. {order}.",
            )
        return self.notation


def checked_numbers(column: pd.Series, options: ReadOptions) -> pd.Series:
    """Return a file's numbers with NaN for the codes of ``--missing``. An infinite value is an error."""
    if codes := [code.value(options.decimal) for code in map(parse_number, options.missing) if code]:
        column = column.mask(column.replace(-np.inf, np.inf).isin(codes))
    if (infinite := np.isinf(column.to_numpy())).any():
        raise ValueError(
            f"Column {quoted(column.name)} holds an infinite value (inf) in "
            f"{row_name(column, int(infinite.argmax()))}. Correct it, or pass --missing inf."
        )
    return column
