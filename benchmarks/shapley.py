"""Shapley values by their definition, from nothing but a function that predicts a table."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from math import comb

import numpy as np
import pandas as pd


def brute_force(
    predict: Callable[[pd.DataFrame], np.ndarray],
    rows: pd.DataFrame,
    background: pd.DataFrame,
    players: Mapping[str, Sequence[str]] | None = None,
    weights: np.ndarray | None = None,
) -> pd.DataFrame:
    """Try every set of players, each a list of columns, with every row of the background."""
    players = players or {name: [name] for name in rows}
    own = rows.iloc[np.repeat(np.arange(len(rows)), len(background))].reset_index(drop=True)
    other = pd.concat([background] * len(rows), ignore_index=True)
    count = len(players)
    values = np.zeros((len(rows), count + 1))
    for is_in in product([False, True], repeat=count):
        taken = {column for on, some in zip(is_in, players.values(), strict=True) if on for column in some}
        mixed = pd.DataFrame({name: (own if name in taken else other)[name] for name in rows})
        worth, size = np.average(predict(mixed).reshape(len(rows), -1), 1, weights), sum(is_in)
        factors = [1 / comb(count - 1, size - 1) if on else -1 / comb(count - 1, size) for on in is_in]
        values += worth[:, None] * [*np.divide(factors, count), size == 0]
    return pd.DataFrame(values, rows.index, [*players, "baseline"])
