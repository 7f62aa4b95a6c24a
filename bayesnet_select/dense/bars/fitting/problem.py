"""The data of a search, and the log posterior of any one model on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayesnet_select.dense.bars.fitting.network import WEIGHT_SCALE, lee_network
from bayesnet_select.dense.bars.fitting.weights import Architecture, design_matrix
from bayesnet_select.dense.bars.space import Model, ModelSpace
from bayesnet_select.dense.compiled import Density, compile_once


@dataclass(frozen=True, eq=False)
class SearchProblem:
    """The training data. ``y`` holds class codes, or numbers by (row, output) if ``classes`` is None."""

    X: np.ndarray
    y: np.ndarray
    classes: int | None
    input_columns: Sequence[Sequence[int]]
    row_weights: np.ndarray
    weight_scale: float = WEIGHT_SCALE

    @classmethod
    def of(
        cls,
        data: xr.Dataset,
        classes: int | None,
        input_columns: Sequence[Sequence[int]],
        weight_scale: float,
    ) -> "SearchProblem":
        """Read a trace's ``constant_data``, and standardise a regression's targets."""
        y = data["y"] if classes else (data["y"] - data["target_mean"]) / data["target_scale"]
        X = np.asfortranarray(data["X"].values)
        return cls(X, y.values, classes, input_columns, data["row_weights"].values, float(weight_scale))

    @cached_property
    def sample_size(self) -> float:
        return float(self.row_weights.sum())

    def columns(self, model: Model) -> list[int]:
        return [column for index in model.inputs for column in self.input_columns[index]]

    def design(self, model: Model) -> np.ndarray:
        return design_matrix(self.X.T[self.columns(model)])

    @property
    def outputs(self) -> int:
        return self.y.shape[1] if self.classes is None else self.classes - 1

    def shape(self, model: Model) -> Architecture:
        return Architecture(
            len(self.columns(model)), model.units, self.outputs, regression=self.classes is None
        )

    def space(self, max_units: int, forced: Sequence[int] = ()) -> ModelSpace:
        """Return the space of models that have at most half as many parameters as there are rows."""
        widths = tuple(len(columns) for columns in self.input_columns)
        limit = min(len(self.X), self.sample_size) / 2
        return ModelSpace(widths, max_units, tuple(sorted(forced)), self.outputs, self.classes is None, limit)

    def bic(self, model: Model, log_likelihood: float) -> float:
        """Return Schwarz's approximation to the log marginal likelihood, so larger is better."""
        return log_likelihood - 0.5 * self.shape(model).parameters * float(np.log(self.sample_size))

    def density(self, model: Model, jacobian: bool = False) -> Density:
        """Return the log density of ``lee_network`` on this model's columns alone."""
        shape = self.shape(model)
        classes = self.classes and min(self.classes, 3)  # One compiled graph serves any count above two.
        jacobian = jacobian and shape.regression  # Only the noise variance is transformed.
        compiled = compile_once(_template, min(model.units, 1), classes, jacobian=jacobian)
        return compiled.bind(
            {"column": shape.columns, "unit": shape.units, "output": shape.outputs},
            {
                "X": self.X.T[self.columns(model)],
                "y_data": self.y.T,
                "row_weights": self.row_weights,
                "weight_scale": self.weight_scale,
            },
        )


def _template(units: int, classes: int | None) -> Any:
    return lee_network(np.eye(2), [0, 1], units, classes=classes, row_weights=np.ones(2))
