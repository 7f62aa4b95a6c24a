"""The default prior on the connections, given which inputs are in: many units, each on a few columns.

The number of live units is geometric. An input that is in usually has a shortcut. It also has its own
chance of entering a unit, from a beta distribution, as in the Indian buffet process. So a few inputs are in
many units, and an input with a straight effect pays little for the units that pass it by. A group's columns
share its chances. These constants belong to the saved format, since a fit must go on under its own prior.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logit, softmax

from bayesnet_select.network.connections import Layout

MOST_COLUMNS = 400  # A wider table gets a fixed density, since its moves must be spent on finding the inputs.
ONE_MORE_UNIT = 0.9  # This is the prior odds of h + 1 live units against h.
HAS_SHORTCUT = 0.6
REACH = 0.5  # The chance of entering a unit is Beta(REACH, ``_miss``).
MISS, MISS_BY_UNIT = 1.5, 0.5
# These are the inverse gammas of the weights' variances. The weights out may become small.
VARIANCE_SHAPE, VARIANCE_SCALE = np.array([3.0, 3.0, 1.5, 3.0]), np.array([3.0, 5.0, 1.0, 8.0])


class InputTerms(NamedTuple):
    """An input's part of the log prior, for each width. h counts the live units, and m its links to them."""

    unconnected: np.ndarray  # (width, h): the log chance of no connection, before that is ruled out
    by_link: np.ndarray  # (width,): the log odds of a shortcut
    by_reach: np.ndarray  # (width, h, m): what m links to units add, beyond m times ``by_link``


def enough_units(rows: int) -> int:
    """Return a limit on the live units that a table of this size seldom reaches."""
    return int(np.clip(1.3 * np.sqrt(rows), 10, 80))


def log_unit_counts(most: int) -> np.ndarray:
    """Return the log chance of 0, 1, ... ``most`` live units."""
    return np.log(softmax(np.arange(most + 1) * np.log(ONE_MORE_UNIT)))


def shortcut_chance(widths: np.ndarray, outputs: int) -> np.ndarray:
    """Return the chance of one column's shortcut to one output."""
    return -np.expm1(np.log1p(-HAS_SHORTCUT) / (widths * outputs))


def _miss(units: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return the beta's second parameter. Where there are few units, they may be wide."""
    return (MISS + MISS_BY_UNIT * units) * widths


def input_terms(layout: Layout) -> InputTerms:
    widths, h = np.unique(layout.input_widths)[:, None, None], np.arange(layout.units + 1)[:, None]
    slots, miss = widths * h, _miss(h, widths)
    links = np.minimum(np.arange(slots.max(initial=0) + 1), slots)
    by_count = betaln(REACH + links, miss + slots - links) - betaln(REACH, miss)
    by_link = logit(shortcut_chance(widths, layout.outputs))
    by_reach = by_count - by_count[..., :1] - links * by_link
    return InputTerms(by_count[..., 0] + np.log1p(-HAS_SHORTCUT), by_link.ravel(), by_reach)


def connect_inputs(
    layout: Layout, structures: np.ndarray, is_in: np.ndarray, rng: np.random.Generator
) -> None:
    """Draw the inputs' connections into ``structures``, which have their live units and biases already."""
    first, pending = layout.target_starts[:-1], is_in.copy()
    present, owners = structures[:, first], np.array(layout.column_input, dtype=int)
    structures |= layout.pinned
    while pending.any():  # An input that got no connection is drawn again.
        (draw, owner), reach = np.nonzero(pending), np.zeros(pending.shape)
        units = present[draw, : layout.units].sum(axis=1)
        reach[draw, owner] = rng.beta(REACH, _miss(units, layout.input_widths[owner]))
        draw, column = np.nonzero(pending[:, owners])
        owner, places = owners[column], (draw[:, None], first + 1 + column[:, None])
        shortcut = shortcut_chance(layout.input_widths[owner], layout.outputs)
        chance = np.where(np.arange(len(first)) < layout.units, reach[draw, owner, None], shortcut[:, None])
        structures[places] |= present[draw] & (rng.random(chance.shape) < chance)
        is_connected = structures[places].any(axis=1)
        pending[draw[is_connected], owner[is_connected]] = False
