"""The arrays of a model that repeat an input of its network, and so must change when that input does.

A PyTensor graph does not record that ``table.age`` and a column of X are the same thing, so the values are
compared. An array that is exactly linear in one input's encoded columns is a copy: that covers the column
itself, other units, dummies and a category's codes. Any other function of the inputs cannot be recomputed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

_TOLERANCE = 1e-5  # This share of an array's range allows for single precision.
_SPARE_ROWS = 3  # An exact fit proves nothing unless the rows outnumber the coefficients by this many.
_MOST_PAIRED = 60  # With more columns, there are too many products to try.


@dataclass(frozen=True, eq=False)
class Copy:
    """An array with a value for each training row, and how it follows the columns of X."""

    values: np.ndarray  # The rows are on the first axis.
    slopes: np.ndarray  # (column of X, cell of a row)

    def sources(self, inputs: dict[str, list[int]]) -> list[str]:
        """Return the inputs that it follows."""
        return [name for name, columns in inputs.items() if self.slopes[columns].any()]

    def at(self, rows: np.ndarray, change: np.ndarray) -> np.ndarray:
        """Return the array for these training rows, once ``change`` has been added to their X."""
        values, moved = self.values[rows], change.any(axis=0) & self.slopes.any(axis=1)
        if not moved.any():
            return values
        shifted = values + (change[:, moved] @ self.slopes[moved]).reshape(values.shape)
        # Rounding error must not turn the code 2 into 1.9999999, which a model may compare or index with.
        spreads = np.ptp(self.values.astype(float), axis=0)
        scale = 10.0 ** (9 - np.ceil(np.log10(np.where(spreads > 0, spreads, 1.0))))
        return np.where(shifted == values, values, np.round(shifted * scale) / scale)


def find_copy(values: np.ndarray, X: np.ndarray, inputs: dict[str, list[int]]) -> tuple[Copy, set[str]]:
    """Return how an array follows X, and the inputs that it seems to follow in a way that is not known.

    ``inputs`` gives the positions of each input's columns in X.
    """
    cells = values.reshape(len(X), -1).astype(float)
    has_gaps, cells = ~np.isfinite(cells).all(axis=0), np.nan_to_num(cells, posinf=0, neginf=0)
    varying = np.flatnonzero((cells != cells[0]).any(axis=0))
    slopes, doubtful = np.zeros((X.shape[1], cells.shape[1])), set[str]()
    matches: dict[int, list[tuple[str, np.ndarray]]] = {cell: [] for cell in varying.tolist()}
    for name, columns in inputs.items():
        is_exact, fitted = _exact_fit(X[:, columns], cells[:, varying])
        for cell, own_slopes in zip(varying[is_exact], fitted.T[is_exact], strict=True):
            matches[cell].append((name, own_slopes))
    for cell, found in matches.items():
        # A site's size is also a function of the site, but it is a copy of the input that has one column.
        narrowest = [one for one in found if len(one[1]) == min(len(other[1]) for other in found)]
        if len(narrowest) == 1 and not has_gaps[cell]:
            name, own_slopes = narrowest[0]
            slopes[inputs[name], cell] = own_slopes
        else:
            doubtful.update(dict(narrowest) or _sources(cells[:, cell], X, inputs))
    return Copy(values, slopes), doubtful


def _exact_fit(design: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which columns of ``cells`` are exactly linear in ``design``, and the slopes of each."""
    design, cells = design - design.mean(axis=0), cells - cells.mean(axis=0)
    slopes, _, rank, _ = np.linalg.lstsq(design, cells, rcond=1e-10)
    is_exact = np.abs(design @ slopes - cells).max(axis=0) <= _TOLERANCE * np.ptp(cells, axis=0)
    return is_exact & (len(design) >= rank + _SPARE_ROWS), slopes


def is_linear_in(design: np.ndarray, values: np.ndarray) -> bool:
    """Return whether every column of ``values`` is exactly linear in the columns of ``design``."""
    values = values.reshape(len(design), -1)
    return bool(np.isfinite(values).all() and _exact_fit(design, values - values[0])[0].all())


def _sources(values: np.ndarray, X: np.ndarray, inputs: dict[str, list[int]]) -> Iterator[str]:
    """Yield the inputs of which ``values`` is a curve, a step, a product or a weighted sum."""
    owners = {column: name for name, columns in inputs.items() for column in columns}
    curved = [name for column, name in owners.items() if _is_function_of(X[:, column], values)]
    yield from curved
    if curved or not owners:
        return
    is_exact, slopes = _exact_fit(X, values[:, None])
    if is_exact[0]:
        matters = np.abs(slopes[:, 0]) * np.ptp(X, axis=0) > _TOLERANCE * np.ptp(values)
        yield from (name for column, name in owners.items() if matters[column])
    elif len(owners) <= _MOST_PAIRED:
        for pair in combinations(owners, 2):
            if is_linear_in(np.column_stack([X[:, pair], X[:, pair].prod(axis=1)]), values):
                yield from (owners[column] for column in pair)


def _is_function_of(x: np.ndarray, values: np.ndarray) -> bool:
    """Return whether equal x have equal values, which turn far less often along x than in a random order."""
    order = np.argsort(x, kind="stable")
    steps = np.diff(values[order])
    if steps[np.diff(x[order]) == 0].any():
        return False
    return 4 * (_turns(steps) + 1) < _turns(np.diff(np.random.default_rng(0).permutation(values)))


def _turns(steps: np.ndarray) -> int:
    return int(np.count_nonzero(np.diff(np.sign(steps[steps != 0]))))
