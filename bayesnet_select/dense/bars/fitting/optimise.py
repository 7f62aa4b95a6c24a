"""Finds a mode of the posterior, by damped Newton steps for a small model and L-BFGS for a large one."""

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.optimize import minimize

from bayesnet_select.dense.bars.fitting.curvature import curvature
from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.fitting.weights import Weights
from bayesnet_select.dense.bars.space import Model
from bayesnet_select.dense.compiled import Density

_TOLERANCE = 1e-3  # This is in log density, so it is also the relative error of a model's probability.
_MOST_NEWTON_STEPS = 200
_MOST_NEWTON_COST = 20_000  # A Hessian costs outputs * parameters**2 multiplications for each row.
_PATIENCE = 25  # At its present pace, the optimiser must reach its goal within this many steps.


def climb(
    problem: SearchProblem, model: Model, start: np.ndarray, goal: float = -np.inf
) -> tuple[np.ndarray, float, float]:
    """Return the parameters, the log posterior and the log likelihood at the mode nearest to ``start``.

    The optimiser stops early once its log likelihood is clearly not going to reach ``goal``.
    """
    shape, density = problem.shape(model), problem.density(model)
    with np.errstate(over="ignore", invalid="ignore"):
        if shape.outputs * shape.parameters**2 <= _MOST_NEWTON_COST:
            parameters = _damped_newton(problem, model, density, start, goal)
        else:
            parameters = _quasi_newton(density, start)
    log_posterior, _, log_likelihood = density(parameters)
    return parameters, log_posterior, log_likelihood


def _damped_newton(
    problem: SearchProblem, model: Model, density: Density, point: np.ndarray, goal: float
) -> np.ndarray:
    shape, design, identity = problem.shape(model), problem.design(model), np.eye(len(point))
    height, gradient, _ = density(point)
    damping = 1.0 if model.units else 1e-3  # A linear model's log posterior is concave.
    for count in range(_MOST_NEWTON_STEPS):
        definite, rest = curvature(problem, design, Weights.unravel(point, shape))
        while True:
            _, step, failed = dposv(definite + rest + damping * identity, gradient)
            if failed:  # The log posterior is not concave here, so Fisher scoring takes over.
                _, step, failed = dposv(definite + damping * identity, gradient)
            if not failed:
                expected = 0.5 * step @ (gradient + damping * step)
                new_height, new_gradient, log_likelihood = density(point + step)
                if new_height > height and np.isfinite(new_gradient).all():
                    break
            if damping > 1e14 or (not failed and expected < 1e-9):
                return point
            damping = max(4 * damping, 1e-3)
        gain = new_height - height
        point, height, gradient = point + step, new_height, new_gradient
        if expected < _TOLERANCE and damping * (step @ step) < expected:
            break
        if count >= 3 and log_likelihood + _PATIENCE * max(gain, expected) < goal:
            break
        damping *= 0.25 if gain > 0.75 * expected else 0.8 if gain > 0.25 * expected else 2.0
    return point


def _quasi_newton(density: Density, start: np.ndarray) -> np.ndarray:
    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        height, gradient, _ = density(parameters)
        return -height, -gradient

    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-7, "maxiter": 1000}).x
