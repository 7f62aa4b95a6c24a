"""The parameters of Lee's network as plain arrays, and its output."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax


class Architecture(NamedTuple):
    """The sizes of a network's layers, and whether it has a noise variance."""

    columns: int
    units: int
    outputs: int
    regression: bool

    @property
    def parameters(self) -> int:
        """The number of parameters that BIC charges for, including a regression's noise variance."""
        last_layer = self.units or self.columns
        return self.units * (self.columns + 1) + self.outputs * (last_layer + 1) + self.regression


class Weights(NamedTuple):
    """A network's parameters. The first row of each matrix holds the biases."""

    hidden: np.ndarray  # (1 + columns, units)
    output: np.ndarray  # (1 + units, outputs), or (1 + columns, outputs) in the linear model
    log_variance: np.ndarray  # This has one value in a regression, and is otherwise empty.

    @classmethod
    def unravel(cls, parameters: np.ndarray, shape: Architecture) -> "Weights":
        """Return views of a vector that is in the order of the PyMC model's variables."""
        middle, end = shape.units * (shape.columns + 1), len(parameters) - shape.regression
        return cls(
            parameters[:middle].reshape(shape.columns + 1, shape.units),
            parameters[middle:end].reshape(-1, shape.outputs),
            parameters[end:],
        )

    def ravel(self) -> np.ndarray:
        return np.concatenate([part.ravel() for part in self])

    def last_layer(self, design: np.ndarray) -> np.ndarray:
        """Return the features in which the outputs are linear, from the model's ``design_matrix``."""
        if not self.hidden.shape[1]:
            return design
        # This is the logistic function, written with tanh because NumPy vectorises that.
        return design_matrix(0.5 + 0.5 * np.tanh((0.5 * self.hidden.T) @ design))

    def predict(self, design: np.ndarray) -> np.ndarray:
        """Return the (output, row) values before any softmax."""
        return self.output.T @ self.last_layer(design)

    def predict_linearised(self, design: np.ndarray, step: "Weights") -> np.ndarray:
        """Return ``predict`` after a step in the weights, to first order.

        The Laplace approximation is the posterior of this linearised network (Immer, Korzepa and Bauer 2021).
        In the network itself, its draws would leave the curved ridge on which the weights fit the data.
        """
        layer = self.last_layer(design)
        output = (self.output + step.output).T @ layer
        if self.hidden.size:
            output += self.output[1:].T @ (layer[1:] * (1 - layer[1:]) * (step.hidden.T @ design))
        return output


def design_matrix(columns: np.ndarray) -> np.ndarray:
    """Return a (column, row) matrix with a row of ones put on top."""
    design = np.empty((len(columns) + 1, columns.shape[1]))
    design[0], design[1:] = 1.0, columns
    return design


def class_probabilities(output: np.ndarray) -> np.ndarray:
    """Return (class, row) probabilities from the outputs of all classes but the last, whose output is 0."""
    return softmax(np.pad(output, [(0, 1), (0, 0)]), axis=0)
