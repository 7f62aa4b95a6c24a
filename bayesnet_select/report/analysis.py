"""The results that a report shows, each computed once. A result that does not apply to the fit is empty."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.report.options import ReportOptions
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.inputs.contrasts import hazard_ratios
from bayesnet_select.results.inputs.effects import MEASURED_INPUTS, effects
from bayesnet_select.results.inputs.findings import findings
from bayesnet_select.results.inputs.interactions import interactions
from bayesnet_select.results.inputs.selection import select_inputs
from bayesnet_select.results.inputs.shapes import directions
from bayesnet_select.results.inputs.smallest import smallest_set
from bayesnet_select.results.kinds import NetworkFit
from bayesnet_select.results.prediction.loo import Loo, loo, loo_obstacle
from bayesnet_select.results.prediction.outliers import outlying_rows
from bayesnet_select.results.prediction.predictor import Predictor

_DRAWS = 300  # The description of an effect uses this many draws.
# The smallest set is sought among at most this many inputs, which must have this inclusion.
_LEAST_INCLUSION, _MOST_KEPT = 0.1, 25
_LEAST_STRENGTH = 0.15  # A weaker interaction gets no sentence.


@dataclass(frozen=True, eq=False)
class Analysis:
    fit: Fit
    options: ReportOptions = field(default_factory=ReportOptions)

    @cached_property
    def predictor(self) -> Predictor:
        return self.fit.predictor_with(_DRAWS)

    @property
    def selects(self) -> bool:
        """Whether there are inclusion probabilities, which an ARD network lacks."""
        return isinstance(self.fit, SelectingFit)

    @cached_property
    def selected(self) -> list[str]:
        return select_inputs(self.fit.table["inclusion"], None, self.findings["inputs"])

    @cached_property
    def notable(self) -> list[str]:
        """The rows of the relevance table whose effects are worth drawing, largest first."""
        table = self.fit.table
        if not self.selects:
            return list(table.index[table["scale"] > 0])
        ranked = self.effects.index if self.fit.has_rows else table.index
        return [name for name in ranked if name in self.selected]

    @cached_property
    def findings(self) -> pd.DataFrame:
        return findings(self.fit) if self.selects else pd.DataFrame({"inputs": [], "probability": []})

    @cached_property
    def findings_by_effect(self) -> pd.DataFrame:
        if self.effects.empty:
            return self.findings
        sizes = [self.effects["effect"].reindex(inputs).sum() for inputs in self.findings["inputs"]]
        return self.findings.iloc[np.argsort(np.negative(sizes), kind="stable")]

    @cached_property
    def in_findings(self) -> set[str]:
        return {name for names in self.findings["inputs"] for name in names}

    @cached_property
    def effects(self) -> pd.DataFrame:
        if not self.fit.has_rows:
            return pd.DataFrame()
        return effects(self.fit, self.fit.table.index[:MEASURED_INPUTS])

    @cached_property
    def interactions(self) -> pd.DataFrame:
        return interactions(self.fit) if self.selects and self.fit.has_rows else pd.DataFrame()

    @cached_property
    def strong_pairs(self) -> list[tuple[str, ...]]:
        return [
            tuple(sorted([str(pair["first"]), str(pair["second"])]))
            for pair in self.interactions.to_dict("records")
            if pair["strength"] > _LEAST_STRENGTH and pair["shared_unit"] > 0.5
        ]

    @property
    def is_survival(self) -> bool:
        return self.fit.has_rows and self.fit.predictor.family.task == "survival"

    @cached_property
    def hazard_ratios(self) -> pd.DataFrame:
        """The hazard ratios of the notable inputs, for a survival fit."""
        if not self.is_survival:
            return pd.DataFrame()
        return hazard_ratios(self.fit, self.notable[:MEASURED_INPUTS])

    @cached_property
    def outlying_rows(self) -> list[list[Any]]:
        if self.fit.record or not (isinstance(self.fit, NetworkFit) and self.fit.has_rows):
            return self.fit.record.outlying_rows if self.fit.record else []
        return outlying_rows(self.fit.draws, (0.0, 1.0), range(len(self.fit.predictor.X)))

    @cached_property
    def loo(self) -> Loo | None:
        return None if loo_obstacle(self.fit) else loo(self.fit, refit=True)

    @cached_property
    def directions(self) -> pd.Series:
        return directions(self.fit, self.fit.table.index[:MEASURED_INPUTS])

    @cached_property
    def smallest_set(self) -> pd.DataFrame:
        """The table of ``smallest_set``, which is empty unless there are inputs to choose between."""
        if not self.fit.has_rows or self.fit.predictor.y is None or len(self.notable) < 2:
            return pd.DataFrame()
        if set(self.fit.time_inputs) & set(self.notable):  # The small networks have no drift.
            return pd.DataFrame()
        likely = (self.fit.table["inclusion"] > _LEAST_INCLUSION).sum() if self.selects else len(self.notable)
        return smallest_set(self.fit, int(np.clip(likely, 2, _MOST_KEPT)))
