"""The parts of a date, each as an input of its own, so that results can vary one and hold the others."""

from dataclasses import dataclass, replace

import numpy as np

from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.columns import Column, as_numbers
from bayesnet_select.data.cycles import MONTHS, WEEKDAYS, Cycle, clock, cycle_position
from bayesnet_select.data.messages import quoted

_LEVELS = {"weekday": WEEKDAYS, "season": MONTHS}


@dataclass(frozen=True, kw_only=True)
class CycleCoding(InputCoding):
    """One ``cycle`` of a ``date``. A weekday or a month is a level, and an hour is a number from 0 to 24."""

    date: InputCoding
    cycle: Cycle

    @property
    def source_columns(self) -> tuple[str, ...]:
        return self.date.columns

    def decode(self, encoded: np.ndarray) -> np.ndarray:
        times = clock(self.date.numbers(self.date.decode(encoded)), self.date.zone)
        positions = cycle_position(self.cycle.name, times)
        if self.kind == "number":
            return positions
        names = np.array([*_LEVELS[self.cycle.name], None], dtype=object)
        return names[np.nan_to_num(positions, nan=-1).astype(int)]

    def write(self, column: Column, out: np.ndarray) -> None:
        if self.kind == "number":
            positions = as_numbers(self.name, column)
            if ((positions < 0) | (positions > 24)).any():
                raise ValueError(f"{quoted(self.name)} is an hour of the day. Give a number from 0 to 24.")
        else:
            codes, _ = self.level_codes(column)
            positions = np.where(codes < 0, np.nan, np.take(self.cycle.seen, codes.clip(0)))
            positions += self.cycle.fraction
        out[:] = self.cycle.encode(positions)


def parts_of(date: InputCoding) -> dict[str, InputCoding]:
    """Return the "trend" of a date and each of its cycles, or nothing if the input has no cycles."""
    if not date.cycles:
        return {}
    places = date.cycle_slices
    cyclic = {column for place in places for column in date.columns[place]}
    rest = tuple(column for column in date.columns if column not in cyclic)
    parts = {"trend": replace(date, name=f"{date.name} (trend)", columns=rest, cycles=())}
    for cycle, place in zip(date.cycles, places, strict=True):
        name, columns = f"{date.name} ({cycle.name})", date.columns[place]
        coding = CycleCoding(name, "number", columns, scale=1.0, date=date, cycle=cycle)
        if cycle.name in _LEVELS:
            levels = tuple(_LEVELS[cycle.name][at] for at in cycle.seen)
            coding = replace(coding, kind="category", scale=0.0, levels=levels)
        parts[cycle.name] = coding
    return parts
