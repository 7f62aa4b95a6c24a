"""The arrays of a model that repeat an input of its network, and so must change when that input does.

A PyTensor graph does not record that ``table.age`` and a column of X are the same thing, so the values are
compared. An array that is exactly linear in one input's encoded columns is a copy: that covers the column
itself, other units, dummies and a category's codes. Any other function of the inputs cannot be recomputed.
"""

from dataclasses import dataclass

import numpy as np

from bayesnet_select.results.kinds.derived import source_columns

_TOLERANCE = 1e-5  # This share of an array's range allows for single precision.
_SPARE_ROWS = 3  # An exact fit proves nothing unless the rows outnumber the coefficients by this many.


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
        for cell, its_slopes in zip(varying[is_exact], fitted.T[is_exact], strict=True):
            matches[cell].append((name, its_slopes))
    owners = {column: name for name, columns in inputs.items() for column in columns}
    for cell, found in matches.items():
        # A site's size is also a function of the site, but it is a copy of the input that has one column.
        narrowest = [one for one in found if len(one[1]) == min(len(other[1]) for other in found)]
        if len(narrowest) == 1 and not has_gaps[cell]:
            name, its_slopes = narrowest[0]
            slopes[inputs[name], cell] = its_slopes
        else:
            sources = (owners.get(column) for column in source_columns(cells[:, cell], X))
            doubtful.update(dict(narrowest) or filter(None, sources))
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
