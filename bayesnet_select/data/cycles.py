"""The parts of a date that repeat: the weekday, the season and the hour, and their encoded columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
PERIODS = {"weekday": 7, "season": 12, "hour": 24}
_STEPS = {"weekday": "D", "season": "M", "hour": "h"}  # These are NumPy's units of time.
# A hidden unit makes a peak of any width from one sine and cosine, so a few harmonics are enough.
_HARMONICS = {"season": 2, "hour": 3}
_LEAST_REPEATS = 1.9  # A cycle that was not seen about twice cannot be told from a trend.
_MONTHLY_DAYS = 7  # The dates of monthly data fall on no more days of the month than this.
_LEAST_SCALE = 0.25
_MOST_CLASSES = 10


@dataclass(frozen=True)
class Cycle:
    """One repeating part of a date, with a column ``(term - mean) / scale`` for each of its ``terms``.

    A term is a function of the date's ``position`` in the cycle. It is a weekday's name or "weekend", which
    are 1 or 0, or a wave such as "sin 2", which is ``sin(2 * 2 * pi * position / period)``.
    All columns are 0 for a missing date, and for a weekday that is not among those ``seen``.
    """

    name: str
    terms: tuple[str, ...]
    means: tuple[float, ...]
    scales: tuple[float, ...]
    seen: tuple[int, ...]  # These are the whole parts of the training positions.
    fraction: float  # This is the mean of what is left of them, such as 0.5 for dates all through the month.

    def encode(self, positions: np.ndarray) -> np.ndarray:
        columns = (_terms(self.name, self.terms, positions) - self.means) / self.scales
        columns[np.isnan(positions) | self.is_unseen(positions)] = 0.0
        return columns

    def is_unseen(self, positions: np.ndarray) -> np.ndarray:
        """Mark the weekdays that training lacked. Waves reach the months and the hours between their own."""
        return (self.name == "weekday") & ~np.isnan(positions) & ~np.isin(positions, self.seen)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Cycle":
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
        return cls(**fields)


def clock(days: np.ndarray, zone: str | None) -> pd.DatetimeIndex:
    """Turn days since 1970 in UTC into the dates and times that a clock in the zone shows."""
    times = pd.DatetimeIndex(np.round(days * 86_400_000).astype("datetime64[ms]"))
    return times if zone is None else times.tz_localize("UTC").tz_convert(zone).tz_localize(None)


def cycle_position(cycle: str, times: pd.DatetimeIndex) -> np.ndarray:
    """Return the days since Monday, the months since 1 January or the hours since midnight. NaT gives NaN."""
    if cycle == "weekday":
        return np.asarray(times.day_of_week, dtype=float)
    if cycle == "season":
        return np.asarray(times.month - 1 + (times.day - 1) / 31, dtype=float)
    return np.asarray(times.hour + times.minute / 60, dtype=float)


def learn_cycles(times: pd.DatetimeIndex, weights: np.ndarray, drop_reference: bool) -> tuple[Cycle, ...]:
    """Return the cycles that these training dates can show. ``drop_reference`` leaves no redundant term."""
    cycles = []
    for name in PERIODS:
        positions = cycle_position(name, times)
        seen = np.unique(positions.astype(int)).tolist()
        if not _repeats(name, times, seen):
            continue
        if name != "weekday":
            terms = [f"{wave} {k + 1}" for k in range(_HARMONICS[name]) for wave in ("sin", "cos")]
        else:
            terms = [WEEKDAYS[day] for day in seen]
            terms = terms[1:] if drop_reference else [*terms, "weekend"]
        values = _terms(name, terms, positions)
        means = np.average(values, axis=0, weights=weights)
        spreads = np.sqrt(np.average((values - means) ** 2, axis=0, weights=weights))
        varies = spreads > 1e-9
        kept = (np.array(terms), means, np.maximum(spreads, _LEAST_SCALE))
        terms_kept, means_kept, scales = (tuple(one[varies].tolist()) for one in kept)
        fraction = float(np.average(positions % 1, weights=weights))
        cycles.append(Cycle(name, terms_kept, means_kept, scales, tuple(seen), fraction))
    return tuple(cycles)


def lowers_bic(cycle: Cycle, times: pd.DatetimeIndex, target: np.ndarray) -> bool:
    """Say whether a cycle earns its columns in a linear fit to the target's ranks or to one of its classes.

    A score that counts parameters charges an input for all its columns, so idle cycles would hide a trend.
    """
    target = target.reshape(len(times), -1)[:, 0]
    values = np.unique(target)
    y = target[:, None] == values if len(values) <= _MOST_CLASSES else rankdata(target)[:, None]
    trend = np.column_stack([np.ones(len(times)), rankdata(times.to_numpy().astype(float)) / len(times)])
    without, with_cycle = (
        ((y - X @ np.linalg.lstsq(X, y.astype(float), rcond=None)[0]) ** 2).sum(axis=0)
        for X in (trend, np.hstack([trend, cycle.encode(cycle_position(cycle.name, times))]))
    )
    return bool((with_cycle * len(times) ** (len(cycle.terms) / len(times)) < without).any())


def _repeats(cycle: str, times: pd.DatetimeIndex, seen: list[int]) -> bool:
    if cycle == "weekday" and times.day.nunique() <= _MONTHLY_DAYS:
        return False
    if cycle == "hour" and len(seen) == 2 and seen[1] - seen[0] in (1, 23):
        return False  # This is one time of day, which summer time has moved.
    steps = times.to_numpy().astype(f"datetime64[{_STEPS[cycle]}]")
    return len(seen) > 1 and len(np.unique(steps)) >= _LEAST_REPEATS * len(seen)


def _terms(cycle: str, terms: Any, positions: np.ndarray) -> np.ndarray:
    columns = np.empty((len(positions), len(terms)))
    for at, term in enumerate(terms):
        if cycle == "weekday":
            columns[:, at] = positions >= 5 if term == "weekend" else positions == WEEKDAYS.index(term)
        else:
            wave, harmonic = term.split()
            angles = 2 * np.pi * int(harmonic) * positions / PERIODS[cycle]
            columns[:, at] = np.sin(angles) if wave == "sin" else np.cos(angles)
    return columns
