"""Looking for signs that rows belong together, in a fit that was given no clusters."""

import re

import numpy as np
import pandas as pd

from bayesnet_select.data.messages import quoted

_ID = re.compile(r"(.*[\W_])?(id|patient|subject|participant)|.*(?-i:[a-z](Id|ID))", re.IGNORECASE)
_ROWS, _COLUMNS, _KEYS = 3000, 200, 20  # No more than these are looked at.
_LEAST_GROUPS = 20
_LEAST_TURNS = 0.25  # changes between rising and falling, for each group


def doubt_about_independence(table: pd.DataFrame) -> str | None:
    """Return a warning's text if the rows seem to come in clusters, and otherwise None."""
    table = table.iloc[:_ROWS, :_COLUMNS]
    numbers = table.select_dtypes("number").astype(float).dropna(axis="columns")
    sign = _repeated_id(table) or _constant_blocks(numbers)
    return sign and (
        f"Rows may belong together, as one patient's visits do: {sign}. Noise that they share looks like "
        "a finding. If they do, pass clusters (--clusters)."
    )


def _repeated_id(table: pd.DataFrame) -> str | None:
    for name, column in table.items():
        if _ID.fullmatch(str(name)) and _LEAST_GROUPS / 2 <= column.astype(str).nunique() <= 0.8 * len(table):
            return f"{quoted(name)} is named like an id, and its values repeat"
    return None


def _constant_blocks(numbers: pd.DataFrame) -> str | None:
    """Describe a column whose values each fill one block of rows, or each fix another column's value."""
    values, distinct = numbers.to_numpy(), numbers.nunique().to_numpy()
    keys = np.flatnonzero((distinct >= _LEAST_GROUPS) & (distinct <= len(numbers) / 2))
    for key in keys[np.argsort(-distinct[keys], kind="stable")][:_KEYS]:
        name, groups, steps = quoted(numbers.columns[key]), distinct[key], np.diff(values[:, [key]], axis=0)
        if np.count_nonzero(steps) < 1.25 * groups and _is_jagged(steps, groups)[0]:
            return f"{name} is constant in blocks of rows"
        steps = np.diff(values[np.argsort(values[:, key], kind="stable")], axis=0)
        if (fixed := ~steps[steps[:, key] == 0].any(axis=0) & _is_jagged(steps, groups)).any():
            return f"rows that share {name} also share {quoted(numbers.columns[fixed.argmax()])}"
    return None


def _is_jagged(steps: np.ndarray, groups: int) -> np.ndarray:
    """Mark the columns that often change direction, unlike a sorted column or a smooth function of one."""
    turns = [np.count_nonzero(np.diff(np.sign(column[column != 0]))) for column in steps.T]
    return np.array(turns) >= _LEAST_TURNS * groups
