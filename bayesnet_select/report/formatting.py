"""How a report writes numbers and the user's names."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

_HUGE = 1e15  # Smaller figures, such as a country's income, are written out in full.


class Estimate(NamedTuple):
    """A figure with its 90% interval."""

    value: float
    lower: float
    upper: float

    @classmethod
    def of(cls, value: float, draws: np.ndarray) -> "Estimate":
        return cls(float(value), *np.quantile(draws, [0.05, 0.95]).tolist())

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out 0."""
        return self.lower > 0 or self.upper < 0


@dataclass(frozen=True)
class Rounding:
    """Figures that stand together, rounded to one decimal place. Probabilities become percentages."""

    decimals: int
    is_percent: bool = False

    @classmethod
    def of(cls, estimate: Estimate, is_percent: bool = False) -> "Rounding":
        """Keep no digit that the interval makes meaningless. Percentages are whole wherever that serves."""
        size, lower, upper = (one * (100 if is_percent else 1) for one in estimate)
        step = max((upper - lower) / 4, abs(size) / 200) or 1.0
        if is_percent:
            step = 1.0 if abs(size) >= 3 and upper - lower >= 2 else min(max(step, abs(size) / 20), 1.0)
        return cls(-math.floor(math.log10(step)), is_percent)

    def finer(self, decimals: int) -> "Rounding":
        return Rounding(max(self.decimals, decimals), self.is_percent)

    def rounded(self, value: float) -> float:
        return round(float(value) * (100 if self.is_percent else 1), self.decimals) + 0.0

    def plain(self, rounded: float) -> str:
        return (
            f"{rounded:,.{max(self.decimals, 0)}f}"
            if abs(rounded) < _HUGE and self.decimals < 9
            else f"{rounded:.6g}"
        )

    def __call__(self, value: float) -> str:
        return self.plain(self.rounded(value)) + "%" * self.is_percent

    def interval(self, estimate: Estimate) -> str:
        return f"({self(estimate.lower)} to {self(estimate.upper)})"


def with_interval(estimate: Estimate) -> str:
    """Format a figure near 1, such as a ratio or an AUC, and its interval."""
    decimals = 2 if abs(estimate.value) < 2 else 1
    shown = (f"{one:.{decimals}f}" if 0.02 < abs(one) < 20 else number(one, 2) for one in estimate)
    return "{} ({} to {})".format(*shown)


def chance(value: float) -> str:
    """Format a probability, without ever rounding it to certainty."""
    return "over 99%" if value > 0.99 else "under 1%" if value < 0.01 else f"{value:.0%}"


def number(value: float, figures: int = 3) -> str:
    """Format a number to significant figures, with an exponent only if it is very large or very small."""
    rounded = float(f"{value:.{figures}g}")
    return f"{rounded:,.0f}" if 10 ** (figures - 1) <= abs(rounded) < _HUGE else f"{value:.{figures}g}"


def value_text(value: Any, other: Any = None) -> str:
    """Format a value of an input. It has no comma if it could be a year, as could the ``other`` beside it."""
    if value is None:
        return "missing"
    if isinstance(value, np.datetime64 | str):
        return str(value if isinstance(value, str) else value.astype("datetime64[D]"))
    is_year = all(1700 <= one < 2200 for one in (value, other) if one is not None)
    return f"{float(f'{value:.10g}'):{'' if is_year else ','}.15g}"


def quoted_value(value: Any, other: Any = None) -> Markup:
    template = "“<span dir=auto>{}</span>”" if isinstance(value, str) else "{}"
    return Markup(template).format(value_text(value, other))


def name(text: object) -> Markup:
    """Escape a name, and isolate it so that right-to-left text cannot reorder the sentence around it."""
    return Markup("<bdi>{}</bdi>").format(str(text))


def either(texts: Iterable[object]) -> Markup:
    """Join the inputs of a finding as ``a, b or c``."""
    return names(texts, last="or")


def names(texts: Iterable[object], limit: int = 10, last: str = "and") -> Markup:
    return joined(map(name, texts), limit, last)


def joined(parts: Iterable[str], limit: int = 1000, last: str = "and") -> Markup:
    """Join phrases as ``a, b and c``, or as ``a, b and 7 more`` beyond the limit."""
    parts = list(parts)
    parts = [*parts[:limit], f"{len(parts) - limit:,} more"] if len(parts) > limit else parts
    return Markup(f" {last} ").join(filter(None, [Markup(", ").join(parts[:-1]), *parts[-1:]]))
