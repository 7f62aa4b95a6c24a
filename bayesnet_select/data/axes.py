"""The labels of a table's rows and columns. Values go by position, so another order must not pass unseen."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.data.messages import listed


def check_row_order(rows: Any, **by_row: Any) -> None:
    """Refuse an argument that has the labels of the ``rows`` of X, a table or its index, in another order.

    Aligning it would be a guess: a permutation test shuffles the target on purpose.
    """
    labels = rows.index if isinstance(rows, pd.DataFrame) else rows
    for name, values in by_row.items():
        has_labels = isinstance(labels, pd.Index) and isinstance(values, pd.Series | pd.DataFrame)
        if has_labels and _is_reordered(values.index, labels):
            raise ValueError(
                f"{name} has the row labels of X in another order. To match the rows by label, pass "
                f"{name}.loc[X.index]; to match them by position, pass {name}.to_numpy()."
            )


def check_column_order(table: Any, inputs: Sequence[str]) -> None:
    """Refuse the fit's columns in another order. scikit-learn does so only for names that are text."""
    if isinstance(table, pd.DataFrame) and _is_reordered(pd.Index(map(str, table)), pd.Index(inputs)):
        raise ValueError(f"X has the columns of the fit in another order. Put them as {listed(inputs)}.")


def column_labels(table: Any) -> list[Any] | None:
    """Return the column labels in a form that JSON holds, or None if they are all text."""
    if not isinstance(table, pd.DataFrame) or all(isinstance(label, str) for label in table):
        return None
    return json.loads(json.dumps(list(table), default=_plain), parse_constant=str)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)


def _is_reordered(labels: pd.Index, others: pd.Index) -> bool:
    labels, others = labels.to_flat_index(), others.to_flat_index()
    if len(labels) != len(others) or labels.equals(others):
        return False
    return bool(labels.isin(others).all() and others.isin(labels).all())
