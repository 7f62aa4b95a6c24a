"""Draws from the Laplace approximation to the posterior of a model's weights."""

import numpy as np

from bayesnet_select.dense.bars.fitting.curvature import curvature
from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.fitting.weights import Weights
from bayesnet_select.dense.bars.space import Model


def laplace_steps(
    problem: SearchProblem, model: Model, mode: Weights, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (draw, parameter) steps away from the mode, for ``Weights.predict_linearised``.

    The weights' steps come in opposite pairs, so that the draws are centred on the mode. A regression's noise
    variance is drawn as in least squares, which gives a linear model its Student-t intervals.
    """
    size, pairs = mode.hidden.size + mode.output.size, (count + 1) // 2
    precisions, axes = np.linalg.eigh(curvature(problem, problem.design(model), mode)[0][:size, :size])
    precisions = precisions.clip(min=problem.weight_scale**-2)  # Only rounding takes one below the prior's.
    steps = (rng.standard_normal((pairs, size)) / np.sqrt(precisions)) @ axes.T
    if problem.classes:
        return np.vstack([steps, -steps])[:count]
    values = problem.sample_size * problem.outputs
    ratios = values / rng.chisquare(max(values - size, 1), (pairs, 1))
    return np.vstack([np.hstack([sign * np.sqrt(ratios) * steps, np.log(ratios)]) for sign in (1, -1)])[
        :count
    ]
