"""Tests whether the hazards are proportional, by Grambsch and Therneau's test on Schoenfeld residuals.

The risks come from a pilot network and not from a linear model, because a curve or a cluster's effect that
is left out makes every other effect seem to fade with time.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from bayesnet_select.auto.pilot import Pilot
from bayesnet_select.data.messages import quoted
from bayesnet_select.data.observed import Observed
from bayesnet_select.data.training import TrainingData
from bayesnet_select.families import Family

FALSE_ALARMS = 0.05  # This bounds the chance for all the columns together. The true chance is lower.
_LEAST_EVENTS = 40
_LEAST_CHANGE = 0.1  # From the first event to the last, in the log hazard ratio of one standard deviation.
_FARTHEST = 3.0  # Columns are clipped at this many standard deviations, so that no few rows decide.
_COLUMNS_AT_ONCE = 64


def choose_hazards(data: TrainingData, observed: Observed, offered: list[Family]) -> tuple[Family, str]:
    """Return the proportional family or the changing one, which are ``offered`` in that order, and why."""
    proportional, changing = offered
    family = proportional.suited_to(observed)
    has_steps = family.starts()["baseline"].size > 1
    if observed.counts @ observed.y[:, 1] < _LEAST_EVENTS or not has_steps or not data.X.size:
        return proportional, "there is too little to show whether an effect changes with time"
    pilot = Pilot.of(data, observed)
    draws = pilot.run(family, 0, {}, family.constants(pilot.observed)).thinned(40)
    # The pilot knows the clusters' effects only from its own rows.
    rows = pilot if observed.clusters is not None else replace(pilot, X=data.X, observed=observed)

    def mean_hazard(outputs: np.ndarray, parameters: dict[str, np.ndarray]) -> np.ndarray:
        return np.exp(outputs.clip(-50, 50)) * parameters["baseline"].mean(axis=1)[:, None]

    chunks = draws.chunks(rows.X, rows.observed.clusters, mean_hazard)
    risks = np.concatenate([chunk.mean(axis=(0, 1))[:, 0] for chunk in chunks])
    blocks = np.array_split(rows.X, -(-rows.X.shape[1] // _COLUMNS_AT_ONCE), axis=1)
    scores, changes = np.hstack([trend_tests(block, rows.observed, risks) for block in blocks])
    scores = np.abs(scores) * (np.abs(changes) >= _LEAST_CHANGE)
    if (p := 2 * ndtr(-scores.max()) * len(scores)) > FALSE_ALARMS:
        return proportional, "a test of the Schoenfeld residuals finds no effect that changes with time"
    column = quoted(pilot.columns[scores.argmax()])
    return changing, (
        f"the effect of {column} changes with time (in a test of the Schoenfeld residuals that allows for "
        f"the number of columns, p {f'= {p:.1g}' if p >= 1e-4 else '< 0.0001'})"
    )


def trend_tests(X: np.ndarray, observed: Observed, risks: np.ndarray) -> np.ndarray:
    """Return each column's z-score for a trend in its effect over the events' ranks, and the trend's size.

    ``risks`` are the rows' relative hazards. The variance is the model's or the empirical, if larger.
    """
    order = np.argsort(-observed.y[:, 0], kind="stable")
    (time, event), weights = observed.y[order].T, observed.counts[order]
    X = X[order] - np.average(X, axis=0, weights=observed.counts)
    X = (X / np.sqrt(np.average(X**2, axis=0, weights=weights) + 1e-300)).clip(-_FARTHEST, _FARTHEST)
    # With the latest time first, an event's risk set is every row down to the last that ties with it.
    events, at_risk = np.flatnonzero(event), (weights * risks[order])[:, None]
    start, stop = (np.searchsorted(-time, -time[events], side) for side in ("left", "right"))
    total, first, second = (np.cumsum(at_risk * X**power, axis=0)[stop - 1] for power in range(3))
    residuals, variances = X[events] - first / total, np.maximum(second / total - (first / total) ** 2, 0)
    later, weights = np.r_[0, np.cumsum(weights * event)], weights[events]
    rank = (1 - (later[start] + later[stop]) / 2 / later[-1])[:, None]
    # Centring by the information makes the test indifferent to an error in the column's constant effect.
    rank = rank - weights @ (rank * variances) / (weights @ variances + 1e-12)
    score, information = weights @ (rank * residuals), weights @ (rank**2 * variances) + 1e-12
    variance = np.maximum(information, weights @ (rank * residuals) ** 2)
    return np.stack([score / np.sqrt(variance), score / information])
