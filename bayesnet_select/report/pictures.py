"""Turn a plot into an image that a page can carry."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from typing import NamedTuple

from matplotlib import style
from matplotlib.figure import Figure

WIDTH, HEIGHT = 4.8, 3.3  # These are inches, narrow enough to read on a phone.
CARD = 2.7, 3.8  # Three plots of this height and width fit side by side.

# Text stays text, so the browser's fonts draw the scripts that Matplotlib's lack.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "report", "font.sans-serif": ["DejaVu Sans", "Arial"]}


class Picture(NamedTuple):
    title: str
    caption: str
    source: str  # This is a data URL.


def picture(
    title: str, caption: str, plot: Callable[..., object], height: float = HEIGHT, width: float = WIDTH
) -> Picture:
    """Render ``plot(ax=...)`` as reproducible SVG, without touching pyplot or the user's style."""
    svg = BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        plot(ax=figure.subplots())
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return Picture(title, caption, f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}")
