"""Columns of whole numbers that only count or identify the rows.

In a file that is sorted by the target, such a column predicts the target perfectly and hides every real
input. But a year or a dose can run 1, 2, 3 as well, so the values alone cannot decide: the name and the
target are needed too.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.data.messages import quoted

_LEAST_ROWS = 20
_LEAST_BLOCK = 5  # rows in a run of one class
_ID_WORDS = re.compile("id|uid|pid|rowid|rownames?|rownum")
_COUNTING_WORDS = re.compile(
    r"rows?|line|record|case|obs|observation|subject|patient|participant|respondent|sample|serial|seq|key"
    r"|index|idx|unnamed|no|nr|num|number|#|0"
)
_TIME_WORDS = re.compile("(year|quarter|month|week|day|hour|minute|second|period)s?|yr|date|time|t|trend|age")


def counts_rows(name: str, values: np.ndarray, target: Any, is_alone: bool) -> bool:
    """Decide whether a column of numbers is a row counter or an id, or raise if the table cannot tell.

    ``target`` has a value or a row of values for each of ``values``, or is None if it is not known.
    ``is_alone`` says that the table has no other input.
    """
    present = ~np.isnan(values)
    values = values[present]
    if len(values) < _LEAST_ROWS or (values % 1).any() or len(np.unique(values)) < 0.9 * len(values):
        return False
    words = re.findall(r"[^\W\d_]+|\d+|#", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
    if _ID_WORDS.fullmatch(words[0]) or _ID_WORDS.fullmatch(words[-1]):
        return True
    # Dropped rows and the folds of a cross-validation leave gaps in a counter, and a split shuffles it.
    steps, order = np.diff(values), np.argsort(values, kind="stable")
    is_in_order, is_dense = (steps >= 0).all() or (steps <= 0).all(), np.median(np.diff(values[order])) <= 2
    if not (is_in_order or is_dense) or any(map(_TIME_WORDS.fullmatch, words)):
        return False
    if all(map(_COUNTING_WORDS.fullmatch, words)):
        return True
    if is_alone:
        return False
    if target is None:
        return bool(values[0] in (0, 1) and (steps == 1).all())
    if not any(map(_is_sorted, np.asarray(target).reshape(len(present), -1)[present][order].T)):
        return False
    if is_in_order and is_dense:
        return True
    raise ValueError(
        f"Column {quoted(name)} puts the target in perfect order, as an id does in a file that was sorted by "
        "the target. If it is an id, drop it (--drop). If it is a measurement, name it in always_include "
        "(--always-include)."
    )


def _is_sorted(target: np.ndarray) -> bool:
    """Whether the rows come in blocks of one class, or in the order of a numeric target."""
    codes, classes = pd.factorize(target)
    blocks = np.diff(np.flatnonzero(np.diff(codes, prepend=-2, append=-2)))
    if len(classes) == 1 or blocks.min() >= _LEAST_BLOCK or len(blocks) == len(classes) <= len(codes) / 2:
        return len(classes) > 1
    if target.dtype.kind not in "iuf":
        return False
    # The steps of a sorted sample are erratic, and those of a smooth function of the column are not.
    steps = np.diff(target.astype(float))
    is_erratic = np.median(np.abs(np.diff(steps))) >= np.median(np.abs(steps)) / 2
    return bool(is_erratic and ((steps >= 0).all() or (steps <= 0).all()))
