"""Dates as people write them. The patterns are explicit because general parsers guess the fields' order."""

import re
from collections.abc import Sequence
from datetime import timedelta, timezone

import pandas as pd

_TIME = (
    r"(?P<time>(?:T|,? )\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?"
    r"(?: ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?"
)
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = [name[:3] for name in _MONTH_NAMES.split()]
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
# With no day beside it, a month must be spelt in English, or "Decile 10" would be a date.
_LONE_MONTH = rf"(?P<month>{'|'.join([*_MONTH_NAMES.split(), 'sept', *_MONTHS])})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_YEAR, _FULL_YEAR = r"(?P<year>[12]\d{3}|\d\d)", r"(?P<year>(?:1[89]|2[01])\d\d)"
_EITHER_ORDER = re.compile(rf"(?P<first>\d\d?)(?P<mark>[/-])(?P<second>\d\d?)(?P=mark){_YEAR}{_TIME}", re.I)
_PATTERNS = [_EITHER_ORDER] + [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?P<year>[12]\d{{3}})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?){_TIME}",
        rf"{_FULL_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?P<time>T\d{{4}}(?:\d\d)?(?:Z|[-+]\d{{4}})?)?",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>[12]\d{{3}}){_TIME}",
        rf"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d){_TIME}",
        rf"{_WEEKDAY}(?P<day>\d\d?)[-/ ]?{_MONTH}[-/ ]?{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH}[- ](?P<day>\d\d?),?[- ](?P<year>[12]\d{{3}}){_TIME}",
        rf"{_LONE_MONTH}(?:-|,? ?(?=\d{{4}})|/){_YEAR}",
        rf"{_FULL_YEAR}[-/ ]{_LONE_MONTH}",
        rf"{_FULL_YEAR}[-/M](?P<month>0[1-9]|1[0-2])",
        rf"(?P<month>0?[1-9]|1[0-2])[-/]{_FULL_YEAR}",
        rf"{_FULL_YEAR}[- ]?Q(?P<quarter>[1-4])",
    )
]


def looks_like_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _PATTERNS)


def possible_orders(text: str) -> set[str]:
    """Return which of "dmy" and "mdy" suit a date like 01/02/2024, or neither if the order cannot matter."""
    parts = _EITHER_ORDER.fullmatch(text)
    if parts is None or int(parts["first"]) == int(parts["second"]):
        return set()
    months = {"dmy": int(parts["second"]), "mdy": int(parts["first"])}
    return {order for order, month in months.items() if month <= 12}


def parse_dates(texts: Sequence[str], order: str) -> pd.DatetimeIndex:
    """Return times, and NaT for text that is no date. A month is its first day.

    If every time has an offset from UTC, the greatest becomes their zone, so that a local midnight keeps its
    weekday in summer and in winter. Otherwise they are in UTC, without a zone.
    """
    written = pd.Series([_iso(text, order) for text in texts], dtype=object)
    dates = pd.to_datetime(written.tolist(), format="ISO8601", errors="coerce", utc=True).as_unit("us")
    offsets = set(written[dates.notna()].str.extract(r"T.*([-+].*)", expand=False).fillna("Z"))
    shifts = [pd.Timestamp(f"2000-01-01T00:00{offset}").utcoffset() or timedelta() for offset in offsets]
    has_zone = "Z" not in offsets and any(shifts)
    return dates.tz_convert(timezone(max(shifts))) if has_zone else dates.tz_localize(None)


def _iso(text: str, order: str) -> str | None:
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    if found.re is _EITHER_ORDER:
        parts["day"], parts["month"] = found.group("first", "second")[:: -1 if order == "mdy" else 1]
    year, month = int(parts["year"]), parts.get("month") or str(3 * int(parts["quarter"]) - 2)
    if year < 100:
        year += 2000 if year < 50 else 1900
    month_number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    return f"{year}-{month_number:02}-{int(parts.get('day', 1)):02}{_iso_time(parts.get('time') or '')}"


def _iso_time(time: str) -> str:
    if ":" not in time:
        return time.upper()
    hour, rest = re.sub("UTC|GMT", "Z", time.upper()).lstrip("T, ").split(":", 1)
    hours = int(hour) % 12 + 12 * ("PM" in rest) if "M" in rest else int(hour)
    return f"T{hours:02}:{re.sub('[AP]M| ', '', rest)}"
