"""What all plots share. Fonts and backgrounds are left to the active style, such as one of ArviZ's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from bayesnet_select.results.prediction.predictor import Predictor

# Okabe and Ito's colours, and three of Tol's. Markers and dashes tell series apart as well.
BLUE, ORANGE, PALE, GREY = "#0072B2", "#D55E00", "#9CC7E4", "#6B7280"
COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E6B800", "#56B4E9", "#332288", "#882255", "#999933", "#222")
MARKERS = "o^sDvP<X>*"
DASHES = ("-", "--", "-.", ":")
WIDTH, HEIGHT = 6.4, 4.2  # These are inches.


def axes(ax: Axes | None, height: float = HEIGHT) -> Axes:
    """Return the caller's axes, or those of a new pyplot figure."""
    if ax is None:
        import matplotlib.pyplot as plt  # Importing pyplot picks a backend, which a report must avoid.

        _, ax = plt.subplots(figsize=(WIDTH, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def height_for(rows: int) -> float:
    """Return the height of a figure that lists ``rows`` names."""
    return 1.3 + 0.24 * max(rows, 3)


def short(name: Any, limit: int = 26) -> str:
    """Shorten a name to one line by cutting its middle, since long names often differ only at one end."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= limit else f"{text[: limit - 1 - limit // 3]}…{text[-(limit // 3) :]}"


def short_names(names: Sequence[Any], limit: int = 26) -> list[str]:
    """Shorten each name. Names that would then look the same show instead where they begin to differ."""
    texts, alike = [short(name, limit) for name in names], defaultdict(list)
    for place, text in enumerate(texts):
        alike[text].append(place)
    for places in alike.values():
        letters = zip(*(str(names[place]) for place in places), strict=False)
        start = sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, letters)) - limit // 4
        if len(places) > 1 and start > 0:
            for place in places:
                texts[place] = short(f"…{str(names[place])[start:]}", limit)
    return texts


def name_ticks(axis: Axis, names: Sequence[Any], limit: int = 26, **text: Any) -> None:
    """Put names at 0, 1, 2 and so on. Without ``parse_math=False``, two dollar signs start a formula."""
    axis.set_ticks(range(len(names)), short_names(names, limit), parse_math=False, **text)


def name_rows(ax: Axes, names: Sequence[Any], total: int) -> None:
    """Label the rows from the top down, and say how many of the ``total`` are not shown."""
    name_ticks(ax.yaxis, names)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    if len(names) < total:
        ax.set_ylabel(f"the top {len(names)} of {total:,} inputs", color=GREY)


def input_axis(axis: Axis, name: str, values: np.ndarray) -> None:
    """Label an axis that shows ``values`` of an input: levels, dates or numbers."""
    axis.set_label_text(short(name, 40), parse_math=False)
    if values.dtype == object:
        crowded = isinstance(axis, XAxis) and len(values) * max(len(str(value)) for value in values) > 30
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        name_ticks(axis, list(values), 16, **slant)
    elif values.dtype.kind == "M":
        locator = AutoDateLocator(minticks=3, maxticks=7)
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))


def output_label(predictor: Predictor, index: int) -> str:
    name = short(predictor.outputs[index], 20)
    if predictor.is_classifier:
        return f"probability of {'class ' if name.lstrip('-').isdigit() else ''}{name}"
    if predictor.family.link.gives_probability:
        return short(predictor.outputs[index], 36)
    per = "" if predictor.exposure is None else "\nfor a unit of exposure"
    return name if predictor.y is None else f"predicted {name}{per}"


def legend(
    ax: Axes,
    handles: Iterable[Artist | Any],
    labels: Iterable[str],
    columns: int = 3,
    marker_scale: float = 1.0,
) -> None:
    """Put a legend above the axes, where it hides nothing."""
    labels = list(labels)
    box = ax.legend(
        list(handles),
        ["-"] * len(labels),  # Matplotlib would drop a label that starts with an underscore.
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=columns,
        markerscale=marker_scale,
        frameon=False,
        fontsize="small",
        borderaxespad=0.1,
        columnspacing=1.0,
        handlelength=1.6,
        handletextpad=0.4,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
