"""The ways in which a table's rows might form clusters, judged from the table's layout alone."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

_ID = re.compile(r"(.*[\W_])?(id|patient|subject|participant)|id[\W_].*|.*(?-i:[a-z](Id|ID))", re.IGNORECASE)
_TIME = re.compile(r"(.*[\W_])?(year|yr|quarter|week|day|date|time|timestamp|period)|t", re.IGNORECASE)
_ROWS, _COLUMNS, _KEYS = 50_000, 200, 10  # No more than these are looked at.
_LEAST_GROUPS, _LEAST_NAMED_GROUPS = 20, 8
_LEAST_TURNS = (
    0.25  # A column that is no smooth function of a key changes direction this often for each group.
)
_FILLED = 0.75  # Serial numbers use this share of those up to their greatest.
_SURPRISE = 20.0  # A pattern is beyond chance if minus the log of its probability is above this.


class Key(NamedTuple):
    """A column whose values may label clusters."""

    name: str
    is_named: bool  # True if it is named like an id.
    is_id: bool  # True if it is named so or holds text. As the clusters, it is then no input.
    is_whole: bool = True
    is_serial: bool = False  # True if its numbers count up from 0 or 1, with few gaps.


def names_time(name: str) -> bool:
    return bool(_TIME.fullmatch(name))


def collision_chance(codes: np.ndarray) -> float:
    """Return the chance that two rows, drawn at random with replacement, have the same code."""
    return float(((np.bincount(codes) / len(codes)) ** 2).sum())


def codes_of(column: pd.Series) -> np.ndarray:
    """Number a column's values from 0. Numbers keep their order, and a missing value has a number too."""
    column = column.astype(str) if column.dtype == object else column  # A cell may hold a list.
    return pd.factorize(column, sort=column.dtype.kind in "iuf", use_na_sentinel=False)[0]


def _counts_up(column: pd.Series) -> bool:
    return column.min() in (0, 1) and column.nunique() >= _FILLED * column.max()


class RowLayout:
    """The first rows of a table, with each column's values numbered."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table, self.rows = table, min(len(table), _ROWS)
        is_looked_at = [at < _COLUMNS or bool(_ID.fullmatch(name)) for at, name in enumerate(table.columns)]
        self._codes = {str(name): codes_of(one) for name, one in table.iloc[:_ROWS, is_looked_at].items()}
        self._chances = {name: collision_chance(codes) for name, codes in self._codes.items()}

    def keys(self, wanted: Collection[str]) -> list[Key]:
        """Return the columns that may label clusters. One that the user ``wanted`` as an input is no id."""
        return list(islice(self._keys(wanted), _KEYS))

    def _keys(self, wanted: Collection[str]) -> Iterator[Key]:
        for name, codes in sorted(self._codes.items(), key=lambda item: not _ID.fullmatch(item[0])):
            groups, kind = codes.max() + 1, self._table[name].dtype.kind
            if groups > 0.8 * self.rows or kind in "mM" or names_time(name):
                continue
            if _ID.fullmatch(name) and groups >= _LEAST_NAMED_GROUPS:
                yield Key(name, name not in wanted, name not in wanted)
            elif groups >= _LEAST_GROUPS and self._looks_like_key(name, kind in "iuf"):
                is_whole = kind != "f" or not (self._table[name] % 1 > 0).any()
                is_serial = (
                    kind in "iuf" and is_whole and name not in wanted and _counts_up(self._table[name])
                )
                yield Key(name, False, kind not in "iuf" and name not in wanted, is_whole, is_serial)

    def _looks_like_key(self, name: str, is_number: bool) -> bool:
        """A key fills blocks of rows, or fixes another column, or makes a panel with a column of times."""
        key = self._codes[name]
        groups = key.max() + 1
        if np.count_nonzero(np.diff(key)) < 1.25 * groups:
            return True
        a_row_of = np.empty(groups, dtype=int)
        a_row_of[key] = np.arange(self.rows)
        pairs = (self._chances[name] * self.rows - 1) * self.rows / 2
        for other, codes in self._codes.items():
            if other == name or (chance := self._chances[other]) == 1:
                continue
            by_group = codes[a_row_of]
            is_fixed = all((by_group[key[:rows]] == codes[:rows]).all() for rows in (500, self.rows))
            if is_fixed and -np.log(chance) * (self.rows - groups) > _SURPRISE:
                steps = np.diff(by_group)
                turns = np.count_nonzero(np.diff(np.sign(steps[steps != 0])))
                if not is_number or turns >= _LEAST_TURNS * groups * (1 - chance):
                    return True
            is_time = names_time(other) or self._table[other].dtype.kind == "M"
            if (
                is_time
                and pairs * chance > _SURPRISE
                and len(np.unique(key * self.rows + codes)) == self.rows
            ):
                return True
        return False

    def blocks(self) -> np.ndarray:
        """Number the runs of rows in which every column that seldom changes stays constant."""
        changes = np.zeros(len(self._table) - 1, dtype=bool)
        for name, codes in self._codes.items():
            expected = (1 - self._chances[name]) * self.rows
            if np.count_nonzero(np.diff(codes)) < min(0.6 * expected, expected - 5 * np.sqrt(expected)):
                changes |= np.diff(codes_of(self._table[name])) != 0
        return np.r_[0, changes.cumsum()]


def is_sorted_by(target: np.ndarray, blocks: np.ndarray) -> bool:
    """Say whether the rows were sorted by a column of the target, as a whole or within blocks of rows."""
    within = np.diff(blocks) == 0
    for values in target.reshape(len(target), -1).T.astype(float):
        steps, distinct = np.diff(values), len(np.unique(values))
        if distinct > 1 and np.count_nonzero(steps) < distinct <= len(values) / 2:
            return True  # Each class fills one block, in whatever order.
        for sign in (1, -1) if distinct > 1 else ():
            if within.mean() >= 0.75 and (sign * steps[within] < 0).mean() <= 0.002:
                return True
    return False
