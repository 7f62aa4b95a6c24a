"""Wider intervals for new rows that are unlike any training row.

A posterior only knows the shapes that the network can take, so it is too sure of itself away from the data.
Beyond the training range an effect may level off or go on, and a cell that the fit cannot read may stand for
any of the input's values. The interval of such a row is widened to hold each of these.

Inputs that moved together in the training rows are extrapolated together. The data determine only their joint
trend, and their separate trends can be large and opposite.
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
_TOGETHER = 0.8  # Inputs moved together if their correlation is at least this large.
_COMPANY = 0.25  # Such an input follows another in full once it has gone this share as far beyond the data.
_MOST_PARTNERS, _TRAINING_ROWS = 20, 2000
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
    """The rows in which some inputs are unlike their training values.

    ``settled`` is their encoding if their effect levels off. Each of ``trials`` is another encoding, and
    the multiple of the change that it makes to the prediction which the interval must allow for.
    """

    codings: list[InputCoding]
    rows: np.ndarray
    settled: np.ndarray
    trials: list[tuple[np.ndarray, np.ndarray]]


class _Excursion(NamedTuple):
    """A numeric input whose new ``values`` leave the data, each from one of the ``anchors``."""

    coding: InputCoding
    values: np.ndarray
    anchors: np.ndarray
    training: np.ndarray  # These are some of its training values.

    def way_back(self, rows: np.ndarray) -> np.ndarray:
        """Return the step from each anchor to the other end of the range."""
        anchors = self.anchors[rows]
        return np.where(self.values[rows] > anchors, self.coding.low, self.coding.high) - anchors

    def encoded(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return _encoded(self.coding, self.anchors[rows] + steps, self.values[rows])

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Return how far each value lies beyond its anchor, in lengths of the way back."""
        beyond = self.anchors[rows] - self.values[rows]
        return np.divide(beyond, self.way_back(rows), out=np.zeros(len(rows)), where=np.abs(beyond) > 0)


def widened(
    interval: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
    mean: Callable[[np.ndarray, np.ndarray], np.ndarray],
    encoder: InputEncoder,
    table: Table,
    encoded: np.ndarray,
    training: np.ndarray,
    link: str = "identity",
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of each row's interval, widened where the row is unlike the training rows.

    ``interval`` and ``mean`` take encoded rows and their positions in ``table``, and answer in the target's
    units. A trend goes on in a straight line on the scale of the ``link``: "identity", "log" or "logit".
    ``training`` holds the encoded training rows.
    """
    lower, upper = interval(encoded, np.arange(len(encoded)))
    positions, slices = np.arange(encoded.shape[1]), encoder.slices
    doubts = [
        (np.concatenate([positions[slices[coding.name]] for coding in doubt.codings]), doubt)
        for doubt in _doubts(encoder, table, training)
    ]
    if not doubts:
        return lower, upper
    rows = np.unique(np.concatenate([doubt.rows for _, doubt in doubts]))
    settled = encoded[rows]
    for columns, doubt in doubts:
        settled[np.ix_(np.searchsorted(rows, doubt.rows), columns)] = doubt.settled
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


def _doubts(encoder: InputEncoder, table: Table, training: np.ndarray) -> Iterator[_Doubt]:
    excursions, slices = [], encoder.slices
    training = training[:: -(-len(training) // _TRAINING_ROWS)]
    for coding, column in encoder.kept_columns(table):
        if isinstance(coding, Format2Coding):
            continue
        if coding.kind == "category":
            yield from _unknown_levels(coding, column)
        elif coding.scale:
            values = coding.numbers(column)
            yield from _unknown_numbers(coding, values)
            if (np.abs(values - (anchors := _anchors(coding, values))) > 0).any():
                seen = training[:, slices[coding.name].start]
                excursions.append(_Excursion(coding, values, anchors, coding.mean + coding.scale * seen))
    with np.errstate(all="ignore"):  # A constant column is correlated with nothing.
        correlations = np.atleast_2d(np.corrcoef([one.training for one in excursions] or [np.arange(2)]))
    np.fill_diagonal(correlations, 0)
    for excursion, line in zip(excursions, np.nan_to_num(correlations), strict=False):
        closest = np.argsort(-np.abs(line), kind="stable")[:_MOST_PARTNERS]
        partners = [(excursions[at], np.sign(line[at])) for at in closest if abs(line[at]) >= _TOGETHER]
        yield _beyond_the_data(excursion, partners)


def _unknown_levels(coding: InputCoding, column: Column) -> Iterator[_Doubt]:
    codes, _ = coding.level_codes(column)
    if len(rows := np.flatnonzero(codes < (-1 if coding.missing else 0))):
        commonest = np.array(coding.levels, dtype=object)[np.argsort(coding.shares)[-_MOST_LEVELS:]]
        choices = coding.encode(commonest)
        average = np.where(np.arange(choices.shape[1]) < len(coding.indicated), 0.0, choices[0])
        yield _Doubt([coding], rows, average, [(choice, np.ones(1)) for choice in choices])


def _unknown_numbers(coding: InputCoding, values: np.ndarray) -> Iterator[_Doubt]:
    if not coding.missing and len(rows := np.flatnonzero(np.isnan(values))):
        usual = (coding.mean + coding.scale * np.arange(-2, 3)).clip(coding.low, coding.high)
        choices = _encoded(coding, usual)
        yield _Doubt([coding], rows, choices[2], [(choice, np.ones(1)) for choice in choices])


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


def _beyond_the_data(lead: _Excursion, partners: list[tuple[_Excursion, float]]) -> _Doubt:
    """Measure an input's trend by stepping back into the data.

    ``partners`` moved with it in training, each with the sign of its correlation. Those that have left the
    data too keep to the same quantile as it does, so that the step stays among rows like the training rows.
    They share one trend between them.
    """
    rows = np.flatnonzero(np.abs(lead.values - lead.anchors) > 0)
    anchors, way_back, distances = lead.anchors[rows], lead.way_back(rows), lead.distances(rows)
    moved, sharing = [lead], 1.0
    steps = [np.outer((0, *_CHORDS), way_back)]
    for partner, sign in partners:
        is_alongside = np.sign(partner.way_back(rows)) == sign * np.sign(way_back)
        follows = is_alongside * np.minimum(partner.distances(rows) / (_COMPANY * distances), 1)
        path = np.interp(anchors + steps[0], np.sort(lead.training), sign * np.sort(sign * partner.training))
        moved, sharing = [*moved, partner], sharing + follows
        steps.append(follows * (path - path[0]))
    settled, *tried = (
        np.hstack([one.encoded(rows, step) for one, step in zip(moved, by_input, strict=True)])
        for by_input in zip(*steps, strict=True)
    )
    multiples = (-_STEEPER * distances / share / sharing for share in _CHORDS)
    return _Doubt([one.coding for one in moved], rows, settled, list(zip(tried, multiples, strict=True)))


def _encoded(coding: InputCoding, values: np.ndarray, days: np.ndarray | None = None) -> np.ndarray:
    """Encode numbers. A date whose trend is moved keeps the weekday, the season and the hour of ``days``."""
    out = np.empty((len(values), len(coding.columns)))
    coding.write_numbers(values, out)
    if days is not None:
        coding.write_cycles(days, out)
    return out
