"""How closely two inputs go together, whatever their numbers of columns."""

import numpy as np
from scipy.linalg import orth

from bayesnet_select.results.prediction.predictor import Predictor

_ROWS = 2000


def associations(predictor: Predictor, names: list[str]) -> np.ndarray:
    """Return the root mean square of the canonical correlations of each pair of inputs.

    That is the absolute correlation of two numbers, the correlation ratio of a number and a category, and
    Cramér's V of two categories. A date is tried with and without its cycles, and the closer link counts.
    """
    X = predictor.background(_ROWS)
    plain, whole = ([_value_columns(predictor, name, cycles) for name in names] for cycles in (False, True))
    return np.max([_associations(X, one) for one in ([plain] if plain == whole else [plain, whole])], axis=0)


def _associations(X: np.ndarray, columns: list[list[int]]) -> np.ndarray:
    bases = [_basis(X[:, some]) for some in columns]
    ranks, stacked = np.array([basis.shape[1] for basis in bases]), np.hstack(bases)
    starts = np.cumsum(ranks) - ranks
    shared = np.add.reduceat(np.add.reduceat((stacked.T @ stacked) ** 2, starts), starts, axis=1)
    # This much is expected of independent inputs.
    by_chance = (np.outer(ranks, ranks) - 1) / max(len(X) - 1, 1)
    room = np.maximum(np.minimum.outer(ranks, ranks) - by_chance, 1e-9)
    return np.sqrt(np.clip((shared - by_chance) / room, 0, 1))


def _value_columns(predictor: Predictor, name: str, with_cycles: bool) -> list[int]:
    """Return an input's columns without its flags of missing or far values, unless it has no others."""
    codings = [predictor.codings[member] for member in predictor.members(name)]
    values = [column for one in codings for column in one.columns[: 1 if one.scale else len(one.indicated)]]
    if with_cycles:
        values += [column for one in codings for place in one.cycle_slices for column in one.columns[place]]
    return predictor.positions(values or predictor.groups[name])


def _basis(columns: np.ndarray) -> np.ndarray:
    if not np.ptp(columns, axis=0).any():
        return np.zeros((len(columns), 1))
    return orth(columns - columns.mean(axis=0), rcond=1e-8)
