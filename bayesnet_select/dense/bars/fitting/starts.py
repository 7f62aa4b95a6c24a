"""Starting points for a fit: random, or borrowed from a neighbouring model."""

import numpy as np

from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.fitting.weights import Weights
from bayesnet_select.dense.bars.space import Model

_JITTER = 0.01  # This much noise keeps a new input's weights off a saddle point.


def random_start(problem: SearchProblem, model: Model, rng: np.random.Generator) -> np.ndarray:
    shape = problem.shape(model)
    hidden = _random_units(shape.columns, shape.units, rng)
    output = rng.normal(0, 0.3 if shape.units else 0, ((shape.units or shape.columns) + 1, shape.outputs))
    return _with_noise(problem, model, hidden, output)


def warm_start(
    problem: SearchProblem, model: Model, neighbour: Model, parameters: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return weights for ``model`` that imitate the neighbour's fitted ``parameters``."""
    old = Weights.unravel(parameters, problem.shape(neighbour))
    first_layer = _on_columns_of(
        problem, model, neighbour, old.hidden if neighbour.units else old.output, rng
    )
    no_units = first_layer[:, :0]
    if model.units == neighbour.units:
        hidden, output = (first_layer, old.output) if model.units else (no_units, first_layer)
        return _with_noise(problem, model, hidden, output)

    old_layer = old.last_layer(problem.design(neighbour))
    if neighbour.units:
        use = old_layer[1:].std(axis=1) * np.linalg.norm(old.output[1:], axis=1)
        kept = first_layer[:, np.argsort(-use)[: model.units]]
    else:  # A unit on a shrunken linear predictor is close to the linear model.
        kept = 0.7 * first_layer[:, : model.units if neighbour.inputs else 0]
    hidden = np.hstack([kept, _random_units(len(kept) - 1, model.units - kept.shape[1], rng)])
    layer = old._replace(hidden=hidden).last_layer(problem.design(model))
    target = old.output.T @ old_layer
    output = np.linalg.solve(layer @ layer.T + 1e-2 * np.eye(len(layer)), layer @ target.T)
    return _with_noise(problem, model, hidden, output + rng.normal(0, _JITTER, output.shape))


def _random_units(columns: int, units: int, rng: np.random.Generator) -> np.ndarray:
    hidden = rng.normal(0, 1.5 / np.sqrt(max(columns, 1)), (columns + 1, units))
    hidden[0] = rng.normal(size=units)
    return hidden


def _on_columns_of(
    problem: SearchProblem, model: Model, neighbour: Model, layer: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the neighbour's first layer without the dropped columns, and near 0 for the added ones."""
    row_of = {column: row for row, column in enumerate(problem.columns(neighbour), start=1)}
    rows = np.array([0, *(row_of.get(column, -1) for column in problem.columns(model))])
    moved = layer[rows]
    moved[rows < 0] = rng.normal(0, _JITTER, moved[rows < 0].shape)
    return moved


def _with_noise(problem: SearchProblem, model: Model, hidden: np.ndarray, output: np.ndarray) -> np.ndarray:
    """Return all the parameters, with a regression's noise variance set to the mean squared residual."""
    weights = Weights(hidden, output, np.empty(0))
    if problem.classes is None:
        errors = ((problem.y.T - weights.predict(problem.design(model))) ** 2).mean(axis=0)
        weights = weights._replace(
            log_variance=np.log([np.average(errors, weights=problem.row_weights) + 1e-8])
        )
    return weights.ravel()
