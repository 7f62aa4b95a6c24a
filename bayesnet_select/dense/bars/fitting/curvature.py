"""The negative Hessian of the log posterior, for Newton's method and the Laplace approximation."""

import numpy as np

from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.fitting.weights import Weights, class_probabilities


def curvature(problem: SearchProblem, design: np.ndarray, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    """Return it in two parts: the Fisher information plus the prior's precision, and the remainder."""
    layer = weights.last_layer(design)
    residuals, roots = _residuals_and_roots(problem, weights, weights.output.T @ layer)
    size = sum(part.size for part in weights)
    count = size - len(weights.log_variance)
    definite, rest = np.zeros((size, size)), np.zeros((size, size))
    slopes = layer[1:] * (1 - layer[1:]) if weights.hidden.size else layer[:0]

    jacobian = np.empty((count, design.shape[1]))
    of_hidden, of_output = jacobian[: weights.hidden.size], jacobian[weights.hidden.size :]
    for root in roots:
        if weights.hidden.size:
            _outer_by_row(design, slopes * (weights.output[1:] @ root), of_hidden)
        _outer_by_row(layer, root, of_output)
        definite[:count, :count] += jacobian @ jacobian.T
    definite.flat[: count * (size + 1) : size + 1] += problem.weight_scale**-2
    if problem.classes is None:
        expected = 0.5 * problem.sample_size * len(residuals)
        observed = 0.5 * np.exp(weights.log_variance[0]) * (residuals**2 / problem.row_weights).sum()
        definite[-1, -1] = max(expected, observed)
    if weights.hidden.size:
        _fill_second_order_terms(rest, design, layer[1:], weights, residuals)
    return definite, rest


def _outer_by_row(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    np.multiply(left[:, None], right[None], out=out.reshape(len(left), len(right), -1))


def _residuals_and_roots(
    problem: SearchProblem, weights: Weights, output: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log likelihood's gradient in the outputs, and square roots of its negative Hessian."""
    row_weights, identity = problem.row_weights, np.eye(len(output))[:, :, None]
    if problem.classes is None:
        precision = row_weights * np.exp(-weights.log_variance[0])
        return precision * (problem.y.T - output), identity * np.sqrt(precision)
    if problem.classes == 2:
        first = 0.5 + 0.5 * np.tanh(0.5 * output)
        return row_weights * (1 - problem.y - first), np.sqrt(row_weights * first * (1 - first))[None]
    chances = class_probabilities(output)
    targets = np.eye(problem.classes)[:, :-1]
    roots = np.sqrt(row_weights * chances)[:, None] * (targets[:, :, None] - chances[:-1])
    return row_weights * (targets[problem.y].T - chances[:-1]), roots


def _fill_second_order_terms(
    rest: np.ndarray, design: np.ndarray, activations: np.ndarray, weights: Weights, residuals: np.ndarray
) -> None:
    """Fill in the terms in which a residual multiplies a second derivative of the output."""
    units, outputs, end = len(activations), len(residuals), weights.hidden.size
    slopes = activations * (1 - activations)
    bends = slopes * (1 - 2 * activations) * (weights.output[1:] @ residuals)
    for unit in range(units):
        incoming = slice(unit, end, units)
        outgoing = slice(end + (unit + 1) * outputs, end + (unit + 2) * outputs)
        rest[incoming, incoming] = -(design * bends[unit]) @ design.T
        rest[incoming, outgoing] = -design @ (slopes[unit] * residuals).T
        rest[outgoing, incoming] = rest[incoming, outgoing].T
