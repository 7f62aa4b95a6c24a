"""Right-censored times, as two columns of time and event: reading them, and scoring a risk on them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.data.messages import quoted
from bayesnet_select.data.row_data import numbers_of, refuse_rows

_EVENT_WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_PAIRS_AT_ONCE = 4_000_000


def time_and_event(y: Any) -> pd.DataFrame:
    """Return the two columns as given, from a table or from scikit-survival's structured array."""
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    if getattr(getattr(y, "dtype", None), "names", None):
        table = pd.DataFrame(y)
        table = table.iloc[:, ::-1] if table.dtypes.iloc[0].kind == "b" else table
    elif isinstance(y, pd.DataFrame) or np.ndim(y) != 2:
        table = pd.DataFrame(y)
    else:
        table = pd.DataFrame(y).rename(columns={0: "time", 1: "event"})
    if table.shape[1] != 2:
        raise ValueError(
            f"y must have two columns, the time and then the event (1 or 0), but it has {table.shape[1]}."
        )
    return table


def censored_times(y: Any) -> pd.DataFrame:
    """Return the time and the event as floats. Durations count as days."""
    time, event = (column for _, column in time_and_event(y).items())
    if time.dtype.kind in "bM":
        raise ValueError(
            f"The time {quoted(time.name)} holds {time.dtype}, not numbers or durations. Put the time before "
            "the event, and subtract the starting date from a date."
        )
    if event.dtype.kind not in "biuf":
        event = event.astype(object).map(lambda word: _EVENT_WORDS.get(str(word).lower(), word))
        is_word = event.notna() & pd.to_numeric(event, errors="coerce").isna()
        wanted = "it must be 1 or 0. Compare it with the word that means an event (--event-is WORD)"
        refuse_rows(event, is_word, "The event", wanted)
    return pd.concat([numbers_of(time, "The time"), numbers_of(event, "The event")], axis="columns")


class KaplanMeier(NamedTuple):
    """The product-limit estimate of survival, as a step function that starts at minus infinity."""

    times: np.ndarray
    survival: np.ndarray
    variance: np.ndarray  # This is Greenwood's variance of the log survival.

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray) -> "KaplanMeier":
        times, which = np.unique(y[:, 0], return_inverse=True)
        at_risk = np.bincount(which, weights)[::-1].cumsum()[::-1]
        hazard = np.bincount(which, weights * y[:, 1]) / np.maximum(at_risk, 1e-300)
        variance = hazard / np.maximum(at_risk * (1 - hazard), 1e-300)
        return cls(np.r_[-np.inf, times], np.r_[1, np.cumprod(1 - hazard)], np.r_[0, variance.cumsum()])

    def step_at(self, times: Any, just_before: bool = False) -> Any:
        return np.searchsorted(self.times, times, "left" if just_before else "right") - 1


def by_horizon(y: np.ndarray, weights: np.ndarray, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Return whether each row had its event by the horizon, and its inverse chance of not being censored.

    The latter is 0 for a row whose fate is unknown.
    """
    followed = KaplanMeier.of(np.column_stack([y[:, 0], 1 - y[:, 1]]), weights)
    chance = followed.survival[followed.step_at(np.minimum(y[:, 0], horizon), just_before=True)]
    happened = (y[:, 0] <= horizon) & (y[:, 1] == 1)
    return happened, (happened | (y[:, 0] >= horizon)) / np.maximum(chance, 1e-12)


def brier_losses(y: np.ndarray, risks: np.ndarray, weights: np.ndarray, horizon: float) -> np.ndarray:
    """Return the squared errors at the horizon, weighted by the inverse probability of not being censored."""
    happened, factors = by_horizon(y, weights, horizon)
    return factors * (happened - risks) ** 2


def discordance_losses(y: np.ndarray, risks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return values by row, whose mean is 1 minus Harrell's concordance and whose spread gives its error."""
    time, event = y[:, 0], y[:, 1] == 1
    pairs, wrong = np.zeros((2, len(y)))
    for first in np.array_split(np.flatnonzero(event), event.sum() * len(y) // _PAIRS_AT_ONCE + 1):
        sooner = (time[first, None] < time) | ((time[first, None] == time) & ~event)
        misplaced = sooner * (1 - np.sign(risks[first, None] - risks)) / 2
        for total, of_pairs in ((pairs, sooner), (wrong, misplaced)):
            total[first] += of_pairs @ weights
            total += weights[first] @ of_pairs
    if not weights @ pairs:
        return np.full(len(y), np.nan)
    rate = (weights @ wrong) / (weights @ pairs)
    return rate + 2 * (wrong - rate * pairs) / np.average(pairs, weights=weights)
