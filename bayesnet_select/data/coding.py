"""How one input becomes its encoded columns, and how those are turned back into its values."""

from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.data.columns import Column, Kind, as_days, as_levels, as_numbers, reread_column
from bayesnet_select.data.cycles import WEEKDAYS, Cycle, clock, cycle_position
from bayesnet_select.data.messages import counted, listed, quoted, row_name, warn

# Standardising a rare indicator in full would give its few rows values of 30 or more.
LEAST_INDICATOR_SCALE = 0.25
_ABSURD = 1e100  # standard deviations


class FarRange(NamedTuple):
    """Training values from ``near`` to ``end``, which a wide gap parts from the others, ending at ``edge``.

    Their column is the excess over ``edge``: it rises from 0 there to 1 at ``end``, and is then
    standardised with ``mean`` and ``scale``.
    """

    edge: float
    near: float
    end: float
    mean: float = 0.0
    scale: float = 1.0
    keeps_order: bool = False  # True if the input is monotone, so that even a code counts as its number.

    @property
    def is_narrow(self) -> bool:
        """Whether the values are all much the same, as a code for missing or a typing mistake is."""
        return not self.keeps_order and abs(self.end - self.near) <= abs(self.near - self.edge) / 10

    def excess(self, values: np.ndarray, most: float = 1.0) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.nan_to_num((values - self.edge) / (self.end - self.edge)).clip(0, most)


class LogColumn(NamedTuple):
    """The logarithm of a number with a long upper tail, as a function of its standardised column.

    On its own scale such a number's common values all look alike, so no unit could tell them apart. The
    column is ``log(1 + (value - origin) / knee)``, standardised with ``mean`` and ``scale``.
    """

    origin: float
    knee: float
    mean: float = 0.0
    scale: float = 1.0

    def of(self, standardised: Any) -> Any:
        """Take an array or a term of SQL."""
        return (np.log(1 + np.maximum(standardised - self.origin, 0.0) / self.knee) - self.mean) / self.scale


@dataclass(frozen=True)
class InputCoding:
    """The encoding of one input, as it was learnt from the training rows.

    A number, or a date as days since 1970, gives the column ``(value - mean) / scale``, or none if ``scale``
    is 0. Its ordinary values ran from ``low`` to ``high``. Values far beyond those would flatten the rest,
    so the column is clipped before them, and each range in ``far`` gets a column for its excess.
    A long upper tail adds a column for the ``log``.
    A date then has the columns of its ``cycles``, such as the weekday, by the clock of its ``zone`` or UTC.

    A category has ``levels`` with their ``shares`` of the rows, and a centred column for each level in
    ``indicated``. A missing value is given the training mean. If ``missing`` training values were absent,
    a last column marks them.
    """

    name: str
    kind: Kind
    columns: tuple[str, ...] = ()
    mean: float = 0.0
    scale: float = 0.0
    low: float = 0.0
    high: float = 0.0
    far: tuple[FarRange, ...] = ()  # On each side, the nearest comes first.
    log: LogColumn | None = None
    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    indicated: tuple[str, ...] = ()
    missing: int = 0
    missing_share: float = 0.0
    order: tuple[str, ...] = ()  # The levels from the lowest, if the column was an ordered categorical.
    notation: str | None = None  # How new text is read. See ``reread_column``.
    cycles: tuple[Cycle, ...] = ()
    zone: str | None = None

    def column_names(self) -> list[str]:
        """Return plain names for the columns. ``columns`` holds them, made unique across the table."""
        names = [self.name] if self.scale else [f"{self.name}={level}" for level in self.indicated]
        for one in self.far:
            names.append(
                f"{self.name} ({'above' if one.end > one.edge else 'below'} {self._shown(one.edge, 6)})"
            )
        names += [f"{self.name} (log)"] if self.log else []
        names += [f"{self.name} ({cycle.name}: {term})" for cycle in self.cycles for term in cycle.terms]
        return [*names, f"{self.name} (missing)"] if self.missing else names

    @property
    def cycle_slices(self) -> list[slice]:
        """Where each cycle lies among the input's columns."""
        ends = accumulate((len(cycle.terms) for cycle in self.cycles), initial=1 + len(self.far))
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def source_columns(self) -> tuple[str, ...]:
        """The columns that ``decode`` reads. They differ from ``columns`` only for a part of a date."""
        return self.columns

    def encode(self, values: Any) -> np.ndarray:
        """Encode raw values (numbers, dates or levels) as an array of shape (values, columns)."""
        column = values if isinstance(values, np.ndarray | pd.Series) else pd.Series(values)
        out = np.empty((len(column), len(self.columns)))
        self.write(column, out)
        return out

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        """Return the raw values behind encoded columns, with NaN, NaT or None where they were missing."""
        absent = encoded[:, -1] > 0 if self.missing else np.zeros(len(encoded), dtype=bool)
        if self.kind != "category":
            numbers = encoded[:, 0] * self.scale + self.mean
            for position, one in enumerate(self.far, 1):
                excess = encoded[:, position] * one.scale + one.mean
                numbers = np.where(excess > 1e-12, one.edge + excess * (one.end - one.edge), numbers)
            return self.in_own_units(np.where(absent, np.nan, numbers))
        reference = next((level for level in self.levels if level not in self.indicated), None)
        values = np.full(len(encoded), reference, dtype=object)
        for position, level in enumerate(self.indicated):
            values[encoded[:, position] > 0] = level
        values[absent] = None
        return values

    def numbers(self, column: Column) -> np.ndarray:
        """Return a column of numbers or dates as floats, with NaN where a value is missing."""
        column = reread_column(self.name, column, self.kind, self.levels, self.notation)
        return as_days(self.name, column) if self.kind == "date" else as_numbers(self.name, column)

    def in_own_units(self, values: np.ndarray) -> np.ndarray:
        """Turn days since 1970 back into dates if the input is a date. Leave numbers as they are."""
        if self.kind != "date":
            return values
        return np.round(np.asarray(values) * 86_400_000).astype("datetime64[ms]")

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest training value, far ones included."""
        ends = [self.low, self.high, *(one.end for one in self.far)]
        return min(ends), max(ends)

    def is_far(self, values: np.ndarray) -> np.ndarray:
        """Mark the numbers that are nearer to a far range than to the ordinary values."""
        marks = [
            np.sign(one.end - one.edge) * (values - (one.edge / 2 + one.near / 2)) > 0 for one in self.far
        ]
        return np.any([np.zeros(len(values), dtype=bool), *marks], axis=0)

    def write(self, column: Column, out: np.ndarray) -> None:
        """Encode a column into ``out``, of shape (rows, columns), and warn of unfamiliar cells."""
        if self.kind == "category":
            absent = self._write_levels(column, out)
        else:
            values = self.numbers(column)
            absent = self.write_numbers(values, out)
            self._check_range(column, values)
            self._check_calendar(column, values)
        if absent.any() and not self.missing:
            warn(
                f"Column {quoted(self.name)} has {counted(int(absent.sum()), 'missing value')}, and had none "
                "in training. The training average stands in."
            )

    def write_numbers(self, values: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Encode floats into ``out`` without any warning, and return a mask of the missing ones.

        The encoding follows a value beyond the training range for the width of that range, and is constant
        from there on. So it has no jump, and one absurd cell cannot give an absurd prediction.
        """
        absent, span = np.isnan(values), self.span
        if self.scale:
            low, high = self._standard(self.low), self._standard(self.high)
            least = low if span[0] < self.low else 2 * low - high
            most = high if span[1] > self.high else 2 * high - low
            np.clip(self._standard(values), least, most, out=out[:, 0])
            out[absent, 0] = 0.0
        for position, one in enumerate(self.far, 1):
            out[:, position] = (one.excess(values, 2 if one.end in span else 1) - one.mean) / one.scale
            if one.is_narrow and one.edge in (self.low, self.high):
                # A code says nothing of the true value, so its rows get the mean. At the edge they would
                # need a correction, which any idle input with the code in the same rows could supply.
                out[:, 0] *= 1 - one.excess(values)
        self.write_log(out)
        self.write_cycles(values, out)
        return self._mark_missing(absent, out)

    def write_log(self, out: np.ndarray) -> None:
        """Make the logarithm's column of ``out`` agree with the first column."""
        if self.log:
            out[:, 1 + len(self.far)] = self.log.of(out[:, 0])

    def write_cycles(self, days: np.ndarray, out: np.ndarray) -> None:
        """Encode the weekday, the season and the hour into their columns of ``out``, and leave the rest."""
        for cycle, place in zip(self.cycles, self.cycle_slices, strict=True):
            out[:, place] = cycle.encode(cycle_position(cycle.name, clock(days, self.zone)))

    def _check_calendar(self, column: Column, days: np.ndarray) -> None:
        if self.zone and isinstance(column, pd.Series) and pd.api.types.is_datetime64_dtype(column):
            warn(
                f"Column {quoted(self.name)} has no time zone, so it is taken as UTC. In training it had "
                f"{quoted(self.zone)}. If these are local times, give them that zone with tz_localize."
            )
        for cycle in self.cycles[:1]:
            positions = cycle_position(cycle.name, clock(days, self.zone))
            if unseen := [WEEKDAYS[int(day)] for day in np.unique(positions[cycle.is_unseen(positions)])]:
                warn(
                    f"Column {quoted(self.name)} has {counted(len(unseen), 'weekday')} never seen in "
                    f"training: {listed(unseen)}. The average weekday stands in."
                )

    def _standard(self, values: Any) -> Any:
        with np.errstate(over="ignore"):
            return (values - self.mean) / self.scale

    def _mark_missing(self, absent: np.ndarray, out: np.ndarray) -> np.ndarray:
        if self.missing:
            out[:, -1] = standard_indicator(absent, self.missing_share)
        return absent

    def _check_range(self, column: Column, values: np.ndarray) -> None:
        low, high = self.span
        is_outside = (values < low - (high - low)) | (values > high + (high - low))
        if not (self.scale and is_outside.any()):
            return
        if (is_absurd := is_outside & (np.abs(self._standard(values)) > _ABSURD)).any():
            raise ValueError(
                f"{self._cells(column, values, is_absurd)}, which is too large to be a measurement. "
                "Correct it, or make it NaN if it is unknown."
            )
        warn(
            f"{self._cells(column, values, is_outside)}, far outside the training range of "
            f"{self._range(low, high)}. The data cannot say what happens there, so the prediction levels "
            "off. Check the value and its units."
        )

    def wild_note(self, column: Column) -> str | None:
        """Describe the cells of a column that lie in a far range, if there are any."""
        if not self.far or not (is_far := self.is_far(values := self.numbers(column))).any():
            return None
        return (
            f"{self._cells(column, values, is_far)}, far from its other values "
            f"({self._range(self.low, self.high)}). Far values are kept, with an effect of their own. If one "
            "is a mistake, correct it. If it means missing, make it NaN, or pass "
            f"--missing={self._shown(values[is_far][0])} on the command line."
        )

    def _cells(self, column: Column, values: np.ndarray, chosen: np.ndarray) -> str:
        distinct, first = pd.unique(values[chosen]), row_name(column, int(chosen.argmax()))
        shown = ", ".join(map(self._shown, distinct[:3])) + " and others" * (len(distinct) > 3)
        where = first if chosen.sum() == 1 else f"{chosen.sum():,} rows, first in {first}"
        return f"Column {quoted(self.name)} has {shown} in {where}"

    def _range(self, low: float, high: float) -> str:
        return f"{self._shown(low, 6)} to {self._shown(high, 6)}"

    def _shown(self, value: float, digits: int = 15) -> str:
        return str(np.datetime64(int(value // 1), "D")) if self.kind == "date" else f"{value:.{digits}g}"

    def level_codes(self, column: Column) -> tuple[np.ndarray, list[str]]:
        """Return each row's position in ``levels`` (-1 if missing, -2 if unseen), and the unseen levels."""
        found, names = as_levels(reread_column(self.name, column, self.kind, self.levels, self.notation))
        position_of = {level: position for position, level in enumerate(self.levels)}
        if self.levels == ("False", "True"):
            position_of |= {"0": 0, "1": 1}
        codes = np.array([*(position_of.get(name, -2) for name in names), -1])[found]
        return codes, [name for name in names if name not in position_of]

    def _write_levels(self, column: Column, out: np.ndarray) -> np.ndarray:
        codes, unseen = self.level_codes(column)
        if unseen:
            warn(
                f"Column {quoted(self.name)} has {counted(len(unseen), 'level')} never seen in training: "
                f"{listed(unseen)}. The training average stands in."
            )
        for index, level in enumerate(self.indicated):
            position = self.levels.index(level)
            out[:, index] = standard_indicator(codes == position, self.shares[position])
        out[codes < 0] = 0.0
        return self._mark_missing(codes == -1, out)

    def to_dict(self) -> dict[str, Any]:
        saved = {key: list(one) if isinstance(one, tuple) else one for key, one in asdict(self).items()}
        cycles = [
            {k: list(v) if isinstance(v, tuple) else v for k, v in one.items()} for one in saved["cycles"]
        ]
        return saved | {"far": [list(one) for one in self.far], "cycles": cycles}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "InputCoding":
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in saved.items()}
        fields["far"] = tuple(FarRange(*one) for one in saved.get("far", ()))
        fields["log"] = LogColumn(*saved["log"]) if saved.get("log") else None
        fields["cycles"] = tuple(map(Cycle.from_dict, saved.get("cycles", ())))
        return cls(**fields)


def standard_indicator(is_on: np.ndarray, share: float) -> np.ndarray:
    return (is_on - share) / max(np.sqrt(share * (1 - share)), LEAST_INDICATOR_SCALE)
