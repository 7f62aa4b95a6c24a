"""Reads a finished search back from its trace.

``search`` has a row for each model, best first. ``posterior`` has the walkers' paths as chains.
``constant_data`` has the encoded rows. ``sample_best`` adds ``best_posterior`` and ``best_sample_stats``.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayesnet_select.compat.arviz import Trace, group, group_names
from bayesnet_select.dense.bars.fitting.weights import Architecture, Weights
from bayesnet_select.dense.bars.scored_models import ScoredModels, incidence

SEARCH, BEST, BEST_STATISTICS = "search", "best_posterior", "best_sample_stats"


@dataclass(frozen=True, eq=False)
class SavedSearch:
    """A view of the trace of a search. Models go by their number, which is their rank from 0."""

    idata: Trace

    @cached_property
    def table(self) -> xr.Dataset:
        return group(self.idata, SEARCH)

    @cached_property
    def data(self) -> xr.Dataset:
        return group(self.idata, "constant_data")

    @cached_property
    def record(self) -> ScoredModels:
        table, walked = self.table, "posterior" in group_names(self.idata)
        return ScoredModels(
            incidence(table["members"].values, table["input_count"].values, len(self.names)),
            table["hidden_units"].values,
            table["bic"].values + table["log_prior"].values,
            group(self.idata, "posterior")["model"].values if walked else np.empty((0, 0), dtype=int),
        )

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self.table["input"].values]

    @cached_property
    def input_columns(self) -> list[list[int]]:
        owner = self.table["column_input"].values
        return [np.flatnonzero(owner == index).tolist() for index in range(len(self.names))]

    @property
    def classes(self) -> int | None:
        return int(self.table.attrs["classes"]) or None

    @property
    def probabilities(self) -> np.ndarray:
        return self.table["probability"].values

    @property
    def uses_laplace(self) -> bool:
        """Whether intervals cover the weights of unsampled models. Those of formats 1 and 2 do not."""
        return bool(self.table.attrs.get("laplace"))

    def columns(self, number: int) -> list[int]:
        return [column for index in self.record.model(number).inputs for column in self.input_columns[index]]

    def shape(self, number: int) -> Architecture:
        outputs = self.classes - 1 if self.classes else self.data.sizes["output"]
        return Architecture(
            len(self.columns(number)), int(self.record.units[number]), outputs, not self.classes
        )

    def mode(self, number: int) -> np.ndarray:
        """Return the parameters of a model's best fit."""
        parameters, ends = self._parameters
        return parameters[ends[number] : ends[number + 1]]

    @cached_property
    def _parameters(self) -> tuple[np.ndarray, np.ndarray]:
        return self.table["parameters"].values, np.cumsum([0, *self.table["parameter_count"].values])

    @cached_property
    def sampled(self) -> int:
        """The number of best models that have draws of their weights."""
        return int(group(self.idata, BEST).attrs["models"]) if BEST in group_names(self.idata) else 0

    def draws(self, number: int) -> np.ndarray:
        """Return the draws of a sampled model as a (chain, draw, parameter) array."""
        posterior = group(self.idata, BEST)
        names = [name for name in _VARIABLES if f"model{number}_{name}" in posterior]
        parts = {name: posterior[f"model{number}_{name}"].values for name in names}
        if "noise_variance" in parts:
            parts["noise_variance"] = np.log(parts["noise_variance"])
        return np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts.values()], axis=-1)

    def draws_as_variables(self, number: int, draws: np.ndarray) -> xr.Dataset:
        """Undo ``draws``: return ``lee_network``'s variables, each prefixed with the model's number."""
        shape, columns = self.shape(number), self.data["column"].values[self.columns(number)]
        hidden, output, log_variance = Weights.unravel(np.arange(shape.parameters), shape)
        column, unit = f"model{number}_column", f"model{number}_unit"
        layout: list[tuple[np.ndarray, tuple[str, ...]]] = [
            (hidden[0], (unit,)),
            (hidden[1:], (column, unit)),
            (output[0], ("output",)),
            (output[1:], (unit if shape.units else column, "output")),
        ]
        variables: dict[str, Any] = {
            f"model{number}_{name}": (("chain", "draw", *dims), draws[..., positions])
            for name, (positions, dims) in zip(_VARIABLES, layout, strict=False)
            if positions.size
        }
        if shape.regression:
            variables[f"model{number}_noise_variance"] = (
                ("chain", "draw"),
                np.exp(draws[..., log_variance[0]]),
            )
        coords = {"chain": range(draws.shape[0]), "draw": range(draws.shape[1])}
        return xr.Dataset(variables, coords | ({column: columns} if len(columns) else {}))


_VARIABLES = ("hidden_bias", "hidden_weights", "output_bias", "output_weights", "noise_variance")
