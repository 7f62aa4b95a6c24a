"""The training rows that heavy-tailed noise sets aside."""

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
    """Return each one's number, target and expected target, furthest first. Light-tailed noise has none."""
    if not draws.family.has_outliers or draws.observed is None:
        return []
    y, residuals, (mean, scale) = draws.observed.y, draws.residuals(), scaling
    few = draws.thinned(_DRAWS)

    def noise(outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        variances = few.family.noise_variance(outputs, parameters)
        return np.sqrt(np.broadcast_to(variances, outputs.shape[:2]))[..., None]

    assert draws.X is not None
    chunks = few.chunks(draws.X, draws.observed.clusters, noise)
    sizes = np.concatenate([chunk.mean(axis=(0, 1))[:, 0] for chunk in chunks])
    distance = np.abs(residuals) / sizes * (draws.observed.counts > 0)
    if not (count := min((distance > -ndtri(_FALSE_ALARM / 2 / len(y))).sum(), _MOST)):
        return []
    rows, seen = np.argsort(-distance, kind="stable")[:count], draws.observed
    # Under skewed noise the prediction is not the centre from which the distance was measured.
    corrections = draws.family.corrections(residuals, seen.counts)
    more = {name: np.full(few.live.shape, value) for name, value in corrections.items()}
    corrected = replace(few, parameters=few.parameters | more)
    expected = corrected.predictions(draws.X[rows], seen.take(rows).clusters).mean(axis=(0, 1))[:, 0]
    return [
        [int(numbers[row]), float(mean + scale * y[row]), float(mean + scale * one)]
        for row, one in zip(rows, expected, strict=True)
    ]
