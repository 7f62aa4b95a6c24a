"""The weekday, the season and the hour of a time, by arithmetic that is the same in every dialect."""

from typing import Any

import numpy as np

from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.cycles import PERIODS, WEEKDAYS, clock
from bayesnet_select.results.sql.terms import Term, case, cast, is_null, lookup

_MINUTES = 1440  # in a day
_ZONE_DAYS = 50 * 365  # A zone's changes of clock are listed for this long on either side of the data.


def cycle_columns(coding: InputCoding, milliseconds: Term) -> list[Term]:
    """Return the columns that ``InputCoding.write_cycles`` writes."""
    minutes: Any = np.floor(milliseconds / 60_000.0)
    if coding.zone:
        minutes = minutes + lookup(minutes, *_offsets(coding))
    day = np.floor(minutes / float(_MINUTES))
    positions = {
        "weekday": _modulo(day + 3, 7),
        "season": _season(day),
        "hour": _modulo(minutes, _MINUTES) / 60.0,
    }
    columns = []
    for cycle in coding.cycles:
        position, is_unknown = positions[cycle.name], is_null(milliseconds)
        for unseen in sorted(set(range(7)) - set(cycle.seen)) if cycle.name == "weekday" else ():
            is_unknown = is_unknown | (position == unseen)
        for term, mean, scale in zip(cycle.terms, cycle.means, cycle.scales, strict=True):
            columns.append(case([(is_unknown, 0.0)], (_term(cycle.name, term, position) - mean) / scale))
    return columns


def _term(cycle: str, term: str, position: Any) -> Any:
    if cycle == "weekday":
        holds = position >= 5 if term == "weekend" else position == WEEKDAYS.index(term)
        return cast(case([(holds, 1)], 0), "double")
    wave, harmonic = term.split()
    return (np.sin if wave == "sin" else np.cos)(2 * np.pi * int(harmonic) / PERIODS[cycle] * position)


def _season(day: Any) -> Any:
    """Return the months since 1 January. Years are counted from March, so that a leap day comes last."""
    of_era = _modulo(day + 719_468, 146_097)  # The calendar repeats after 400 years, of this many days.
    leap_days = np.floor(of_era / 1460.0) - np.floor(of_era / 36_524.0) + np.floor(of_era / 146_096.0)
    year = np.floor((of_era - leap_days) / 365.0)
    of_year = of_era - (365 * year + np.floor(year / 4.0) - np.floor(year / 100.0))
    month = np.floor((5 * of_year + 2) / 153.0)  # Five months from March on have 153 days.
    return _modulo(month + 2, 12) + (of_year - np.floor((153 * month + 2) / 5.0)) / 31.0


def _modulo(value: Any, period: int) -> Any:
    return value - period * np.floor(value / float(period))


def _offsets(coding: InputCoding) -> tuple[np.ndarray, np.ndarray]:
    """Return the minutes at which the zone's clock changes, and its offsets. SQLite knows no zones."""

    def offsets(minutes: np.ndarray) -> np.ndarray:
        shown = (
            clock(minutes.ravel() / _MINUTES, coding.zone).to_numpy().astype("datetime64[m]").astype(float)
        )
        return shown.reshape(minutes.shape) - minutes

    midnights = _MINUTES * np.arange(coding.low // 1 - _ZONE_DAYS, coding.high + _ZONE_DAYS)
    daily = offsets(midnights)
    changes = np.flatnonzero(np.diff(daily))
    by_minute = offsets(midnights[changes, None] + np.arange(_MINUTES + 1))
    edges = midnights[changes] + (by_minute != daily[changes, None]).argmax(axis=1)
    return edges, daily[np.r_[0, changes + 1]]
