"""Wider intervals for new rows that are unlike any training row.

A posterior only knows the shapes that the network can take, so it is too sure of itself away from the data.
Beyond the training range an effect may level off or go on, and a cell that the fit cannot read may stand for
any of the input's values. The interval of such a row is widened to hold each of these.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.columns import Column
from bayesnet_select.data.encoding import InputEncoder, Table
from bayesnet_select.data.format_2 import Format2Coding

_CHORDS = (0.25, 1.0)  # The trend is measured near the edge and overall, over these shares of the range.
_STEEPER = 1.5  # The measured trend is itself uncertain, so the true one may be this many times as steep.
_MOST_LEVELS = 20  # that are tried for an unknown one
_TINY = 1e-12
_LINKS: dict[str, tuple[Callable[..., Any], Callable[..., Any], tuple[float, float]]] = {
    "identity": (np.asarray, np.asarray, (-np.inf, np.inf)),
    "log": (
        lambda mean: np.log(np.maximum(mean, 1e-300)),
        lambda log: np.exp(log.clip(max=700)),
        (0, np.inf),
    ),
    "logit": (lambda chance: logit(chance.clip(_TINY, 1 - _TINY)), expit, (0, 1)),
}


class _Doubt(NamedTuple):
    """The rows in which one input is unlike its training values.

    ``settled`` is the input's encoding if its effect levels off. Each of ``trials`` is another encoding, and
    the multiple of the change that it makes to the prediction which the interval must allow for.
    """

    rows: np.ndarray
    settled: np.ndarray
    trials: list[tuple[np.ndarray, np.ndarray]]


def widened(
    interval: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
    mean: Callable[[np.ndarray, np.ndarray], np.ndarray],
    encoder: InputEncoder,
    table: Table,
    encoded: np.ndarray,
    link: str = "identity",
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of each row's interval, widened where the row is unlike the training rows.

    ``interval`` and ``mean`` take encoded rows and their positions in ``table``, and answer in the target's
    units. A trend goes on in a straight line on the scale of the ``link``: "identity", "log" or "logit".
    """
    lower, upper = interval(encoded, np.arange(len(encoded)))
    slices = encoder.slices
    doubts = [
        (slices[coding.name], doubt)
        for coding, column in encoder.kept_columns(table)
        if not isinstance(coding, Format2Coding)
        for doubt in _doubts(coding, column)
    ]
    if not doubts:
        return lower, upper
    rows = np.unique(np.concatenate([doubt.rows for _, doubt in doubts]))
    settled = encoded[rows]
    for columns, doubt in doubts:
        settled[np.searchsorted(rows, doubt.rows), columns] = doubt.settled
    forward, inverse, support = _LINKS[link]
    centre = mean(settled, rows).astype(float)
    fall, rise = np.zeros((2, *centre.shape))
    for columns, doubt in doubts:
        at = np.searchsorted(rows, doubt.rows)
        tried, shifts = settled[at], []
        for encoding, multiple in doubt.trials:
            tried[:, columns] = encoding
            change = forward(mean(tried, doubt.rows).astype(float)) - forward(centre[at])
            shifts.append((multiple * change.T).T)
        fall[at] += np.min(shifts, axis=0, initial=0.0)
        rise[at] += np.max(shifts, axis=0, initial=0.0)
    ends = [lower[rows], upper[rows]]
    for end, shift in zip(interval(settled, rows), (fall, rise), strict=True):
        # An end at 0 or 1 cannot move on the link's scale, so it also moves by as much as the mean does.
        moved = inverse(forward(centre) + shift) - centre
        ends += [inverse(forward(end.astype(float)) + shift), (end + moved).clip(*support)]
    lower, upper = lower.astype(float), upper.astype(float)
    lower[rows], upper[rows] = np.min(ends, axis=0), np.max(ends, axis=0)
    return lower, upper


def _doubts(coding: InputCoding, column: Column) -> Iterator[_Doubt]:
    if coding.kind == "category":
        codes, _ = coding.level_codes(column)
        if len(rows := np.flatnonzero(codes < (-1 if coding.missing else 0))):
            commonest = np.array(coding.levels, dtype=object)[np.argsort(coding.shares)[-_MOST_LEVELS:]]
            choices = coding.encode(commonest)
            average = np.where(np.arange(choices.shape[1]) < len(coding.indicated), 0.0, choices[0])
            yield _Doubt(rows, average, [(choice, np.ones(1)) for choice in choices])
    elif coding.scale:
        values = coding.numbers(column)
        if not coding.missing and len(rows := np.flatnonzero(np.isnan(values))):
            usual = (coding.mean + coding.scale * np.arange(-2, 3)).clip(coding.low, coding.high)
            choices = _encoded(coding, usual)
            yield _Doubt(rows, choices[2], [(choice, np.ones(1)) for choice in choices])
        anchors = _anchors(coding, values)
        if len(rows := np.flatnonzero((values < anchors) | (values > anchors))):
            yield _beyond_the_data(coding, rows, values[rows], anchors[rows])


def _anchors(coding: InputCoding, values: np.ndarray) -> np.ndarray:
    """Return the value from which each one is an extrapolation, which is itself where there are data.

    In the gap before a far range, that is the inner edge up to halfway. From there it catches up, so that
    the interval has no jump.
    """
    anchors = values.clip(*coding.span)
    for edge, near, *_ in coding.far:
        in_gap = (min(edge, near) < values) & (values < max(edge, near))
        share = (values[in_gap] - edge) / (near - edge)
        anchors[in_gap] = edge + (near - edge) * np.maximum(2 * share - 1, 0)
    return anchors


def _beyond_the_data(
    coding: InputCoding, rows: np.ndarray, values: np.ndarray, anchors: np.ndarray
) -> _Doubt:
    trials = []
    for share in _CHORDS:
        step = share * (np.where(values > anchors, coding.low, coding.high) - anchors)
        trials.append((_encoded(coding, anchors + step, values), _STEEPER * ((values - anchors) / step)))
    return _Doubt(rows, _encoded(coding, anchors, values), trials)


def _encoded(coding: InputCoding, values: np.ndarray, days: np.ndarray | None = None) -> np.ndarray:
    """Encode numbers. A date whose trend is moved keeps the weekday, the season and the hour of ``days``."""
    out = np.empty((len(values), len(coding.columns)))
    coding.write_numbers(values, out)
    if days is not None:
        coding.write_cycles(days, out)
    return out
