"""The trace of a BARS search."""

from functools import cached_property

import numpy as np
import pandas as pd

from bayesnet_select.compat.arviz import Trace, group, group_names
from bayesnet_select.dense.bars.trace import BEST, SEARCH, SavedSearch
from bayesnet_select.results.diagnostics.bars import search_verdict
from bayesnet_select.results.diagnostics.baseline import baseline_faults
from bayesnet_select.results.fit import SelectingFit
from bayesnet_select.results.inputs.bayes_factors import search_factors
from bayesnet_select.results.inputs.structures import Structures
from bayesnet_select.results.prediction.bars import predicting_by_draw
from bayesnet_select.results.prediction.predictor import Predictor
from bayesnet_select.results.verdict import Verdict

_IF_FLAT = "BIC charges too much for these inputs or classes. Use the sparse network (--method bnn)."


class SearchFit(SelectingFit):
    described_as = "a BARS search"
    method = "BARS model search"
    ranked_by = ("inclusion", "bayes_factor")

    @staticmethod
    def holds(idata: Trace) -> bool:
        return SEARCH in group_names(idata)

    @cached_property
    def search(self) -> SavedSearch:
        return SavedSearch(self.idata)

    def models(self) -> pd.DataFrame:
        """Return every model that was scored, best first. A model that was never accepted has no visits."""
        record, table, names = self.search.record, self.search.table, self.search.names
        inputs = [tuple(names[i] for i in record.model(n).inputs) for n in range(len(record.units))]
        scores = {
            name: table[name].values for name in ("hidden_units", "log_likelihood", "bic", "probability")
        }
        return pd.DataFrame({"inputs": pd.Series(inputs, dtype=object), **scores, "visits": record.visits})

    def _table(self) -> pd.DataFrame:
        """Return the relevance table, whose ``mcse`` is that of the walkers' visit frequencies."""
        saved = self.search
        record, probabilities, forced = saved.record, saved.probabilities, saved.table["forced"].values > 0
        targets = np.where(record.units > 0, record.units, saved.shape(0).outputs)
        columns = {
            "inclusion": np.where(forced, 1.0, record.inclusion(probabilities)),
            "mcse": np.where(forced, 0.0, record.inclusion_error()),
            "prior_inclusion": saved.table["prior_inclusion"].values,
            "bayes_factor": search_factors(saved),
            "nonlinear": record.inclusion(probabilities * (record.units > 0)),
            "frequency": record.has_input.T @ (probabilities * targets) * list(map(len, saved.input_columns)),
        }
        return pd.DataFrame(columns, index=saved.names)

    def verdict(self) -> Verdict:
        verdict = search_verdict(self.search, self.structures.units_posterior)
        return verdict.with_faults(self.doubts + baseline_faults(self, _IF_FLAT))

    @property
    def interruption(self) -> str | None:
        if self.search.table.attrs["interrupted"]:
            return "The search was interrupted."
        is_cut = self.search.sampled and group(self.idata, BEST).attrs.get("interrupted")
        return "The sampling of the best models was interrupted." if is_cut else None

    @cached_property
    def structures(self) -> Structures:
        return Structures.of_search(self.search)

    def sharing(self, inputs: list[int]) -> np.ndarray:
        has_input = self.structures.has_input[:, inputs]  # In BARS, every input feeds all the units.
        return (has_input.T * self.structures.shares * (self.structures.units > 0)) @ has_input

    @property
    def has_weight_draws(self) -> bool:
        return self.search.uses_laplace or self.search.sampled > 0

    @property
    def draw_shape(self) -> tuple[int, int]:
        """A search has no draws, so 1,000 draws of a model and its weights stand for its average."""
        return 1, 1000

    def predictor_with(self, most: int) -> Predictor:
        return Predictor.of_dense(predicting_by_draw(self.idata, most), self.idata, self.record)

    def loo_obstacle(self) -> str:
        return "A BARS search has no posterior draws to reweight. Use scikit-learn's cross_val_score."
