"""An input's encoded columns in SQL. The tests hold them equal to what ``InputCoding.write`` gives."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from unicodedata import normalize

import numpy as np

from bayesnet_select.data.coding import InputCoding, standard_indicator
from bayesnet_select.data.format_2 import Format2Coding
from bayesnet_select.data.reading.spelling import MISSING_SPELLINGS, unpunctuated, word_of
from bayesnet_select.results.sql.calendar import cycle_columns
from bayesnet_select.results.sql.cells import Cells, stored_forms
from bayesnet_select.results.sql.terms import Term, call, case, cast, clipped, is_null

DAY = 86_400_000.0  # milliseconds
_MISSING, _UNSEEN = -1, -2


def encoded_columns(coding: InputCoding, cells: Cells, from_file: bool = False) -> list[Any]:
    """If the fit was made ``from_file``, text such as "NA" is missing, as it was in the file."""
    if coding.kind == "category":
        code = _level_code(coding, cells, from_file)
        positions = map(coding.levels.index, coding.indicated)
        columns = [_indicator(code == at, coding.shares[at], code < 0) for at in positions]
        is_absent = code == _MISSING
    else:
        time = cells.milliseconds(coding.name) if coding.kind == "date" else None
        value = cells.number(coding.name) if time is None else time / DAY
        value = _as_in_format_2(coding, value) if isinstance(coding, Format2Coding) else value
        columns, is_absent = _number_columns(coding, value), is_null(value)
        columns += [] if time is None else cycle_columns(coding, time)
    return [*columns, _indicator(is_absent, coding.missing_share)] if coding.missing else columns


def _indicator(holds: Term, share: float, is_unknown: Term | None = None) -> Term:
    off, on = standard_indicator(np.array([0, 1]), share)
    return cast(case([(holds, on), *([] if is_unknown is None else [(is_unknown, 0.0)])], off), "double")


def _number_columns(coding: InputCoding, value: Term) -> list[Any]:
    if not coding.scale:
        return []
    (lowest, highest), width = coding.span, coding.high - coding.low
    least, most = coding.low - width * (lowest == coding.low), coding.high + width * (highest == coding.high)
    first, others = (clipped(value, least, most) - coding.mean) / coding.scale, []
    for one in coding.far:
        excess = case([(is_null(value), 0.0)], np.maximum((value - one.edge) / (one.end - one.edge), 0.0))
        others.append((np.minimum(excess, 2.0 if one.end in coding.span else 1.0) - one.mean) / one.scale)
        if one.is_narrow and one.edge in (coding.low, coding.high):
            first = first * (1 - np.minimum(excess, 1.0))
    first = case([(is_null(value), 0.0)], first)
    return [first, *others, *([coding.log.of(first)] if coding.log else [])]


def _as_in_format_2(coding: Format2Coding, value: Term) -> Term:
    low, high, below, above = coding.low, coding.high, coding.wild_below, coding.wild_above
    wild = [*([] if below is None else [value <= below]), *([] if above is None else [value >= above])]
    outside = [(value < 2 * low - high, low), (value > 2 * high - low, high)]
    return case([*((one, None) for one in wild), *outside], value)


def _level_code(coding: InputCoding, cells: Cells, from_file: bool) -> Term:
    """Return the position in ``levels``. As in ``match_levels``, the exact spelling is tried first."""
    text, exact = cells.text(coding.name), {level: at for at, level in enumerate(coding.levels)}
    stored = {one: at for level, at in exact.items() for one in _stored_forms(level)}
    code: Any = _UNSEEN
    if coding.notation is not None:
        bare, words = call("RTRIM", cells.tidy(text), ".,;! "), _unambiguous(coding, word_of)
        spellings = ((call("LOWER", one), at) for word, at in words.items() for one in _cases(word))
        code = case(spellings, code, call("LOWER", bare))
        by_case = [pair for pair in _unambiguous(coding, unpunctuated).items() if pair[0] not in words]
        code = case(by_case, code, bare)
    if from_file:
        code = case(
            ((one, _MISSING) for one in sorted(MISSING_SPELLINGS)), code, call("LOWER", call("TRIM", text))
        )
    return case([(is_null(text), _MISSING)], case((stored | exact).items(), code, text))


def _unambiguous(coding: InputCoding, key: Callable[[str], str]) -> dict[str, int]:
    counts = Counter(map(key, coding.levels))
    return {unpunctuated(level): at for at, level in enumerate(coding.levels) if counts[key(level)] == 1}


def _cases(word: str) -> list[str]:
    """Return the usual spellings of a word that LOWER may not merge, since SQLite's knows only A to Z."""
    cases = (word, word.lower(), word.upper(), word.title(), word.capitalize())
    spellings = (normalize(form, one) for one in cases for form in ("NFC", "NFD"))
    return list({one.encode().lower(): one for one in spellings if word_of(one) == word_of(word)}.values())


def _stored_forms(level: str) -> list[str]:
    """Return the text that a database may show for a level that it stores as a number or a boolean."""
    if level in ("False", "True"):
        return [level.lower(), f"{level == 'True':d}", f"{level == 'True':.1f}"]
    return stored_forms(level) + {"0": ["false"], "1": ["true"]}.get(level, [])
