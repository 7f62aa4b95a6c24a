"""The page's own charts, drawn from the summary as inline SVG. Matplotlib would take seconds over them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator

from bayesnet_select.plots.style import COLOURS, short, short_names
from bayesnet_select.report.comparisons import Curve

_WIDTH, _HEIGHT, _LINE = 320, 200, 17  # These are pixels, at about the size of a card on a phone.
_LETTER = 6.3
_DASHES = ("none", "6 3", "2 3", "8 3 2 3")
_KEY = Markup('<span><svg viewBox="0 0 24 8"><polyline points="0,4 24,4" style="{}"/></svg> {}</span>')


class Axis(NamedTuple):
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def over(cls, values: Any, is_percent: bool = False) -> "Axis":
        """Return an axis that holds these numbers or dates."""
        numbers = _numbers(values)
        low, high = numbers.min(), numbers.max()
        margin = 0.03 * (high - low) or 0.01 * abs(high) or 1.0
        if np.asarray(values).dtype.kind == "M":
            dates = AutoDateLocator(minticks=2, maxticks=5, interval_multiples=False)
            places = dates.tick_values(*pd.to_datetime([np.min(values), np.max(values)], utc=True))
            texts = ConciseDateFormatter(
                dates, formats=["%Y", "%b %Y", "%d %b", "%H:%M", "%H:%M", "%S"]
            ).format_ticks(places)
        else:
            places = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low - margin, high + margin)
            comma = "" if 1700 <= low <= high < 2200 else ","  # These could be years.
            texts = [f"{100 * one:.6g}%" if is_percent else f"{one + 0.0:{comma}.10g}" for one in places]
        low, high = low - margin, high + margin
        return cls(
            low, high, [(at, text) for at, text in zip(places, texts, strict=True) if low <= at <= high]
        )

    def onto(self, start: float, end: float) -> Callable[[Any], np.ndarray]:
        return lambda values: (
            start + (end - start) * ((_numbers(values) - self.low) / (self.high - self.low)).clip(0, 1)
        )


class _Canvas:
    def __init__(
        self, title: str, x: Axis, y: Axis, labels: tuple[str, str], height: float = _HEIGHT
    ) -> None:
        self.svg = Element(
            "svg", {"viewBox": f"0 0 {_WIDTH} {height}", "role": "img", "aria-label": f"Plot: {title}"}
        )
        left, top = 10 + _LETTER * max((len(text) for _, text in y.ticks), default=0), 22 if labels[1] else 4
        self.x, self.y = x.onto(left, _WIDTH - 14), y.onto(height - 36, top)
        for at, text in y.ticks:
            self.line([x.low, x.high], [at, at], "rule")
            self.text(left - 5, self.y(at) + 4, text, "end")
        for at, text in x.ticks:
            self.line([at, at], [y.low, y.high], "rule")
            self.text(self.x(at), height - 22, text, "middle")
        self.text(_WIDTH - 4, height - 5, short(labels[0], 50), "end")
        self.text(0, 12, short(labels[1], 50), "start")

    def text(self, x: Any, y: Any, text: str, anchor: str) -> None:
        SubElement(self.svg, "text", {"x": f"{x:.0f}", "y": f"{y:.0f}", "text-anchor": anchor}).text = text

    def line(self, x: Any, y: Any, kind: str, style: str = "") -> None:
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(self.x(x), self.y(y), strict=True))
        SubElement(
            self.svg, "polyline", {"class": kind, "points": points} | ({"style": style} if style else {})
        )

    @property
    def markup(self) -> Markup:
        return Markup(tostring(self.svg, "unicode"))  # ElementTree has escaped every name.


def line_chart(
    title: str, curves: Mapping[str, Curve], y: Axis, labels: tuple[str, str], rug: Any = ()
) -> Markup:
    """Draw curves with their bands, over a ``rug`` of training values. Several curves get a legend."""
    canvas = _Canvas(title, Axis.over(next(iter(curves.values())).x), y, labels)
    keys = []
    for (label, curve), colour, dashes in zip(curves.items(), COLOURS, _DASHES, strict=False):
        style = f"color: {colour}; stroke-dasharray: {dashes}"
        canvas.line(np.r_[curve.x, curve.x[::-1]], np.r_[curve.lower, curve.upper[::-1]], "band", style)
        canvas.line(curve.x, curve.mean, "curve", style)
        keys.append(_KEY.format(style, label))
    for at in rug:
        canvas.line(np.array([at, at]), [y.low, y.low + 0.03 * (y.high - y.low)], "rug")
    return canvas.markup + Markup('<p class="legend">{}</p>').format(Markup(" ").join(keys)) * (len(keys) > 1)


def dot_chart(title: str, points: Curve, x: Axis, label: str) -> Markup:
    """Draw a line for each name in ``points.x``, with its mean and its interval."""
    names = short_names(list(points.x), 18)
    y = Axis(len(names) - 0.4, -0.6, list(enumerate(names)))
    canvas = _Canvas(title, x, y, (label, ""), 46 + _LINE * max(len(names), 3))
    for row, (_, mean, *ends) in enumerate(zip(*points, strict=True)):
        canvas.line(ends, [row, row], "interval")
        canvas.line([mean, mean], [row, row], "dot")
    return canvas.markup


def calibration_chart(points: Curve, is_percent: bool) -> Markup:
    axis = Axis.over(np.concatenate(points), is_percent)
    canvas = _Canvas("Calibration", axis, axis, ("predicted", "observed"), 1.3 * _HEIGHT)
    canvas.line(axis[:2], axis[:2], "ideal")
    for at, mean, *ends in zip(*points, strict=True):
        canvas.line([at, at], ends, "interval")
        canvas.line([at, at], [mean, mean], "dot")
    return canvas.markup


def _numbers(values: Any) -> np.ndarray:
    values = np.asarray(values)
    return np.asarray(date2num(values)) if values.dtype.kind == "M" else values.astype(float)
