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

TUNE, DRAWS, UNITS, ROWS = 200, 100, 10, 2000


@dataclass(frozen=True, eq=False)
class Pilot:
    """Its rows and its seed are fixed, so the data alone decide, and ``random_state`` has no say."""

    X: np.ndarray
    observed: Observed
    columns: list[str]
    groups: dict[str, list[str]]

    @classmethod
    def of(cls, data: TrainingData, observed: Observed, among: np.ndarray | None = None) -> Pilot:
        """Take a sample of the rows, or of those whose positions are ``among``."""
        among = np.arange(len(data.X)) if among is None else among
        rows = among[np.sort(np.random.default_rng(0).permutation(len(among))[:ROWS])]
        return cls(data.X[rows], observed.take(rows), data.encoder.columns, data.groups)

    def run(
        self, family: Family, classes: int, given: dict[str, float], constants: tuple[float, ...]
    ) -> NetworkDraws:
        layout = Layout.build(self.columns, UNITS, family.output_count(classes), self.groups)
        # A pilot only predicts, which the more lenient prior does best.
        spec = Specification(layout, InputSparsity(), "auto", self.X, self.observed, family, given, constants)
        return Run(spec, RunPlan(chains=1, draws=DRAWS, tune=TUNE), seed=0).sample_first().draws()
