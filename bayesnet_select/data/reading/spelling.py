"""When two pieces of text mean the same level, the same column name, or a missing value."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bayesnet_select.data.messages import listed, quoted, suggestion

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\ufeff]")
_INNER_UNDERSCORE = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0{1,2})?")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # East Asian keyboards type these.
_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!"}
_MISSING = {"", "n/a", "n.a.", "nan", "null", "<na>", "?", "\\n", "(blank)", *_SPREADSHEET_ERRORS}
MISSING_SPELLINGS = {*_MISSING, "na"}  # These are in lower case.
# In a text column these can be real levels: pain "None", a "-" result, the element "Na".
_MISSING_NUMBER = {"na", "nat", "none", "nil", "missing", "unknown", ".", "..", "-", "--", "\u2013", "\u2014"}
_COMMON_ROWS, _COMMON_SHARE = 5, 0.05  # A spelling is common with this many rows, and this share of its word.
_COMMON_ROWS_ALONE = 3  # Fewer suffice if the column has no other word, since merging would leave a constant.


def tidy(text: str) -> str:
    """Remove invisible characters and surplus spaces, and compose accents."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def _plain(text: str) -> str:
    """Remove the differences that never carry meaning: spaces, width, and 1 against +1 or 1.0."""
    text = tidy(text).translate(_FULL_WIDTH)
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def unpunctuated(text: str) -> str:
    """Remove those differences, and any final punctuation."""
    text = _plain(text)
    return text.rstrip(".,;! ") or text


def word_of(text: str) -> str:
    """Return a key that all spellings of a level share, whatever their case and final punctuation."""
    return unpunctuated(text).casefold()


def choose_levels(counts: Mapping[str, int], *, is_target: bool = False) -> list[str]:
    """Return the spellings that become levels, given the number of rows that have each.

    Every word keeps its commonest spelling. An input also keeps its other common spellings, as the genotypes
    AA, Aa and aa require. Once a word has two, case evidently has meaning, so its rare ones are kept too.
    """
    spellings = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):  # The rows' order must not matter.
        spellings[word_of(text)].append(text)
    levels = []
    for first, *others in spellings.values():
        rows = counts[first] + sum(counts[text] for text in others)
        common = float("inf") if is_target else max(_COMMON_ROWS, _COMMON_SHARE * rows)
        common = _COMMON_ROWS_ALONE if len(spellings) == 1 else common
        kept = [first]
        for text in others:
            key = _plain if counts[text] >= common else unpunctuated if len(kept) > 1 else word_of
            if key(text) not in map(key, kept):
                kept.append(text)
        levels += kept
    return levels


def match_levels(texts: Iterable[str], levels: Sequence[str]) -> dict[str, str]:
    """Map each text that is a level, or another spelling of exactly one level, to that level."""
    matched: dict[str, str] = {}
    unmatched = set(texts)
    for key in (str, _plain, unpunctuated, word_of):
        if unmatched:
            keys = [key(level) for level in levels]
            repeats = Counter(keys)
            by_key = {one: level for one, level in zip(keys, levels, strict=True) if repeats[one] == 1}
            matched |= {text: by_key[one] for text in unmatched if (one := key(text)) in by_key}
            unmatched -= matched.keys()
    return matched


def means_missing(text: str, extra: Iterable[str] = (), *, among_numbers: bool = False) -> bool:
    """Return whether a tidy cell is a usual spelling of a missing value, or one of the ``extra`` ones."""
    lower = text.casefold()
    if lower in _MISSING or text in ("NA", "na") or (among_numbers and lower in _MISSING_NUMBER):
        return True
    return any(_folded(text) == _folded(spelling) for spelling in extra)


def _folded(text: str) -> str:
    return _plain(text).casefold()


def as_words(name: str) -> str:
    """Return a key that the column names ``customer_id`` and ``Customer ID`` share."""
    return _folded(_INNER_UNDERSCORE.sub(" ", name))


def same_names(name: str, names: Sequence[str]) -> list[str]:
    """Return the names that equal ``name``. Failing that, ignore spaces, then case, then underscores."""
    if name in names:
        return [name]
    for key in (tidy, _folded, as_words):
        if matches := [other for other in names if key(other) == key(name)]:
            return matches
    return []


def find_name(name: str, names: Sequence[str], where: str) -> str:
    """Return the one column that the user means by ``name``. An error starts with ``where``."""
    matches = same_names(name, names)
    if not matches:
        raise ValueError(f"{where}: there is no column {quoted(name)}. {suggestion(name, names)}")
    if len(matches) > 1:
        raise ValueError(f"{where}: {quoted(name)} could be {listed(matches)}. Spell it exactly.")
    return matches[0]


def find_names(given: Sequence[str], names: Sequence[str], where: str) -> list[str]:
    """Return the columns in lists like ``a,b``. A name that itself holds a comma is taken whole."""
    parts = [part for text in given for part in ([text] if same_names(text, names) else text.split(","))]
    return list(dict.fromkeys(find_name(part, names, where) for part in parts if part.strip()))
