"""The pilot: short runs on some of the rows, from which the automatic settings are taken."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayesnet_select.data.observed import Observed
from bayesnet_select.data.training import TrainingData
from bayesnet_select.families import Family
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.priors import InputSparsity
from bayesnet_select.network.specification import Specification
from bayesnet_select.runs.run import Run, RunPlan

TUNE, DRAWS, UNITS, ROWS = 125, 75, 10, 2000
_DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Pilot:
    """The data alone decide its result: neither ``random_state`` nor the order of the rows has a say."""

    X: np.ndarray
    observed: Observed
    columns: list[str]
    groups: dict[str, list[str]]

    @classmethod
    def of(cls, data: TrainingData, observed: Observed, among: np.ndarray | None = None) -> Pilot:
        """Take a sample of the rows, or of those whose positions are ``among``."""
        among = np.arange(len(data.X)) if among is None else among
        among = among[_content_order(data.X, observed, among)]
        rows, seen = observed.sample(np.random.default_rng(0).permutation(among), ROWS)
        # The last bits of a standardised column depend on the order in which its rows were summed.
        X = data.X[rows].round(_DECIMALS) + 0.0
        if seen.row_weights is not None:
            seen = seen._replace(row_weights=seen.row_weights.astype(np.float32).astype(float))
        return cls(X, seen, data.encoder.columns, data.groups)

    def run(
        self, family: Family, classes: int, given: dict[str, float], constants: tuple[float, ...]
    ) -> NetworkDraws:
        layout = Layout.build(self.columns, UNITS, family.output_count(classes), self.groups)
        # A pilot only predicts, which the more lenient prior does best.
        spec = Specification(layout, InputSparsity(), "auto", self.X, self.observed, family, given, constants)
        return Run(spec, RunPlan(chains=1, draws=DRAWS, tune=TUNE), seed=0).sample_first().draws()


def _content_order(X: np.ndarray, observed: Observed, among: np.ndarray) -> np.ndarray:
    """Sort the rows ``among`` by their targets and by a random projection of their inputs."""
    projection = (X @ np.random.default_rng(0).standard_normal(X.shape[1])).round(_DECIMALS)
    return np.lexsort(np.column_stack([*observed.row_data.values(), projection, observed.y])[among].T)
