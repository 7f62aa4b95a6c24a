"""The interface that tables, plots and reports use to read any kind of fit."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from bayesnet_select.compat.arviz import Trace, group
from bayesnet_select.results.inputs.structures import Structures
from bayesnet_select.results.prediction.predictor import Predictor
from bayesnet_select.results.record import FitRecord
from bayesnet_select.results.verdict import Verdict

EFFECT_DRAWS = 200


@dataclass(frozen=True, eq=False)
class Fit:
    """A trace and the name of one of its networks, with cached results. ``as_fit`` chooses the subclass."""

    idata: Trace
    network: str | None = None

    described_as: ClassVar[str]  # Error messages name the kind of fit in these words.
    method: ClassVar[str]  # Reports name the method in these words.
    ranked_by: ClassVar[tuple[str, ...]]

    @cached_property
    def record(self) -> FitRecord | None:
        return FitRecord.of(self.idata)

    @property
    def doubts(self) -> list[str]:
        """The faults that an estimator found when it tested its own evidence."""
        return self.record.doubts if self.record else []

    @cached_property
    def table(self) -> pd.DataFrame:
        """The relevance table. An input that was left out has a Bayes factor of 1, and otherwise zeros."""
        table = self._table()
        whole = table.reindex(list(self.record.members if self.record else table.index))
        whole = whole.fillna({"bayes_factor": 1.0}).fillna(0.0).astype(table.dtypes).rename_axis("input")
        return self._untied(whole.sort_values(list(self.ranked_by), ascending=False, kind="stable"))

    def _untied(self, table: pd.DataFrame) -> pd.DataFrame:
        return table

    @cached_property
    def forced(self) -> list[str]:
        """The inputs that the prior leaves no doubt about."""
        prior = self.table.get("prior_inclusion")
        return [] if prior is None else list(prior.index[prior >= 1 - 1e-12])

    def ever_uses(self, name: str) -> bool:
        return bool(self.table.at[name, self.ranked_by[0]])

    def _table(self) -> pd.DataFrame:
        raise NotImplementedError

    def verdict(self) -> Verdict:
        raise NotImplementedError

    @property
    def interruption(self) -> str | None:
        """A sentence that says that the run was interrupted, or None if it finished."""
        return None

    @property
    def has_rows(self) -> bool:
        """Whether the trace holds the training inputs, without which there is no ``predictor``."""
        return True

    @property
    def has_weight_draws(self) -> bool:
        """Whether the weights were sampled. If not, an interval covers only the choice of model."""
        return True

    @property
    def draw_shape(self) -> tuple[int, int]:
        """The number of chains, and the number of draws in each."""
        sizes = group(self.idata, "posterior").sizes
        return sizes["chain"], sizes["draw"]

    @cached_property
    def predictor(self) -> Predictor:
        return self.predictor_with(EFFECT_DRAWS)

    def predictor_with(self, most: int) -> Predictor:
        """Return a predictor that uses at most ``most`` draws, spread evenly over the chains."""
        raise NotImplementedError

    def loo_obstacle(self) -> str | None:
        """Return the reason why importance-sampled leave-one-out is impossible, or None if it is possible."""
        return None


class SelectingFit(Fit):
    """A fit that switches inputs off, and so has inclusion probabilities."""

    described_as = "a sparse network or a BARS search"

    @property
    def structures(self) -> Structures:
        raise NotImplementedError

    @property
    def prior_structures(self) -> Structures | None:
        return None

    def sharing(self, inputs: list[int]) -> np.ndarray:
        """Return, for each pair of these inputs, the probability that both feed the same unit."""
        raise NotImplementedError
