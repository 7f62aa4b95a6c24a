"""Finding values so far from the rest of their column that they would set its scale and flatten the rest."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

_LEAST_ROWS = 20
_WILD_JUMP = 10  # times as far from the column's middle as every nearer value
_CODE_JUMP = 3  # the same, for a value that is written like a code for missing, such as -999
_WILD_SHARE = 0.05  # A larger share of the rows, with different values, may set the column's scale.
_LEAST_VALUES = 10  # Among fewer distinct values, a common far one is just another dose or grade.
_MOST_CODES = 3
_MOST_GROUPS = 3  # of far values, on one side
_CODE = re.compile(r"-?(9+[6-9]|7{3,}|8{3,})(\.9+)?|-9")


def far_groups(values: np.ndarray) -> Iterator[tuple[float, float, float]]:
    """Yield each group of far values as the last value before its gap, its nearest value and its farthest.

    A further wide gap starts a new group, so that one typing mistake does not flatten real far values.
    """
    for sign, limit in zip((-1, 1), wild_limits(values), strict=True):
        if limit is None:
            continue
        distinct = np.unique(sign * values)
        first = int(np.searchsorted(distinct, sign * limit))
        log_distance = np.log(distinct[first:] / 2 - distinct[first - 1] / 2)
        widest = np.argsort(-(jumps := np.diff(log_distance)), kind="stable")[: _MOST_GROUPS - 1]
        starts = first + 1 + np.sort(widest[jumps[widest] > np.log(_CODE_JUMP)])
        for start, stop in pairwise([first, *starts, len(distinct)]):
            yield tuple((sign * distinct[[start - 1, start, stop - 1]]).tolist())


def wild_limits(values: np.ndarray) -> tuple[float | None, float | None]:
    """Return the nearest far value below the ordinary ones and the nearest above them, or None for either.

    A long tail is not far: there must be a gap that is several times as wide as all the ordinary values.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if len(values) < _LEAST_ROWS or len(distinct) < 3:
        return None, None
    middle = distinct[len(distinct) // 2]
    is_wild = _beyond_a_gap(distinct, counts, np.abs(distinct / 2 - middle / 2))
    # Among amounts that are never negative, -999 is a code however wide the column is.
    negative = distinct[distinct < 0]
    if len(distinct) >= _LEAST_VALUES and _are_codes(negative) and negative.max() <= -99:
        is_wild |= distinct < 0
    below, above = distinct[is_wild & (distinct < middle)], distinct[is_wild & (distinct > middle)]
    return float(below[-1]) if len(below) else None, float(above[0]) if len(above) else None


def _beyond_a_gap(distinct: np.ndarray, counts: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Mark the distinct values that lie beyond the first gap which is wide enough."""
    order = np.argsort(distance, kind="stable")
    gaps = np.flatnonzero(distance[order[1:]] / _CODE_JUMP > distance[order[:-1]]) + 1
    for first in gaps[gaps >= max(2, len(order) / 2)]:
        far = order[first:]
        rows, is_remote = counts[far].sum(), distance[far[0]] / _WILD_JUMP > distance[order[first - 1]]
        is_rare = rows <= _WILD_SHARE * counts.sum()
        is_one_value = len(far) == 1 and first >= _LEAST_VALUES
        is_coded = _are_codes(distinct[far]) and (is_remote or rows > len(far))
        if is_coded or (is_remote and (is_rare or is_one_value)):
            return distance >= distance[far[0]]
    return np.zeros(len(order), dtype=bool)


def _are_codes(values: np.ndarray) -> bool:
    return 0 < len(values) <= _MOST_CODES and all(_CODE.fullmatch(f"{value:.15g}") for value in values)
