"""The training rows that heavy-tailed noise, or a likelihood on ranks, sets aside."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from bayesnet_select.families.base import Parameters
from bayesnet_select.network.draws import NetworkDraws

_FALSE_ALARM = 0.01  # Normal noise puts any row of the table beyond the limit with this chance.
_MOST, _DRAWS = 200, 200


def outlying_rows(
    draws: NetworkDraws, scaling: tuple[float, float], numbers: Sequence[int]
) -> list[list[Any]]:
    """Return each one's number, target and expected target, furthest first."""
    if (seen := draws.observed) is None or draws.X is None:
        return []
    few, (mean, scale) = draws.thinned(_DRAWS), scaling
    if draws.family.has_outliers:
        residuals = draws.residuals()
        rows = _far_from_fit(few, residuals)
        # Under skewed noise the prediction is not the centre from which the distance was measured.
        corrections = draws.family.corrections(residuals, seen.counts)
        more = {name: np.full(few.live.shape, value) for name, value in corrections.items()}
        few = replace(few, parameters=few.parameters | more)
    else:
        rows = np.flatnonzero(draws.family.set_aside(seen.y) & (seen.counts > 0))
        rows = rows[np.argsort(-np.abs(seen.y[rows] - np.median(seen.y)))] if rows.size else rows
    if not (rows := rows[:_MOST]).size:
        return []
    expected = few.predictions(draws.X[rows], seen.take(rows).clusters).mean(axis=(0, 1))[:, 0]
    return [
        [int(numbers[row]), float(mean + scale * seen.y[row]), float(mean + scale * one)]
        for row, one in zip(rows, expected, strict=True)
    ]


def _far_from_fit(draws: NetworkDraws, residuals: np.ndarray) -> np.ndarray:
    def noise(outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        variances = draws.family.noise_variance(outputs, parameters)
        return np.sqrt(np.broadcast_to(variances, outputs.shape[:2]))[..., None]

    assert draws.X is not None and draws.observed is not None
    chunks = draws.chunks(draws.X, draws.observed.clusters, noise)
    sizes = np.concatenate([chunk.mean(axis=(0, 1))[:, 0] for chunk in chunks])
    distance = np.abs(residuals) / sizes * (draws.observed.counts > 0)
    count = (distance > -ndtri(_FALSE_ALARM / 2 / len(distance))).sum()
    return np.argsort(-distance, kind="stable")[:count]
