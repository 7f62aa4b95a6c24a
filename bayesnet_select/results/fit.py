"""The interface that tables, plots and reports use to read any kind of fit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayesnet_select.compat.arviz import Trace, group
from bayesnet_select.data.messages import listed, quoted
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
    output: int | None = None  # If this is set, only the paths to that one of ``output_names`` count.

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
        whole = (
            whole.fillna({"bayes_factor": 1.0, "output": ""})
            .fillna(0.0)
            .astype(table.dtypes)
            .rename_axis("input")
        )
        whole = self._with_drift(whole)
        return self._untied(whole.sort_values(list(self.ranked_by), ascending=False, kind="stable"))

    def _with_drift(self, table: pd.DataFrame) -> pd.DataFrame:
        return table

    @property
    def drift_chance(self) -> float | None:
        """The chance that the level drifts materially over time, or None if the fit has no drift."""
        return None

    @property
    def time_inputs(self) -> list[str]:
        """The row of the relevance table whose column a drift follows, if there is one."""
        record = self.record
        return (
            [row for row, members in record.members.items() if record.time_name in members] if record else []
        )

    def _untied(self, table: pd.DataFrame) -> pd.DataFrame:
        return table

    @cached_property
    def forced(self) -> list[str]:
        """The inputs that the prior leaves no doubt about. The ``confounders`` come last."""
        prior = self.table.get("prior_inclusion")
        forced = [] if prior is None else prior.index[prior >= 1 - 1e-12]
        return sorted(forced, key=self.confounders.__contains__)

    @property
    def confounders(self) -> list[str]:
        """The inputs that were forced in only because they predict a forced one."""
        return self.record.confounders if self.record else []

    @property
    def output_names(self) -> tuple[str, ...]:
        """The names that the family gives to the network's outputs. The logits of classes share one."""
        return ("level",)

    @property
    def given_names(self) -> tuple[str, ...]:
        """The user's names for those outputs, which are the family's unless a hand-written model gave any."""
        return self.output_names

    def in_given_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the table with the user's names in its column ``output``, if it has one."""
        if "output" not in table or self.given_names == self.output_names:
            return table
        given = dict(zip(self.output_names, self.given_names, strict=True))
        words = [" ".join(given.get(word, word) for word in one.split()) for one in table["output"]]
        return table.assign(output=pd.Series(words, table.index, object))

    def with_data(self, *names: Any) -> Self:
        """Return the fit in which any of these that name a ``pm.Data`` can be varied as inputs are."""
        return self

    def narrowed(self, output: Any) -> tuple[Self, Any]:
        """Return the fit for a named output and None, or else this fit and the class or target as given."""
        is_named = isinstance(output, str) and output in self.given_names + self.output_names
        return (self.for_output(output), None) if is_named and self.output_names[1:] else (self, output)

    def for_output(self, name: str | None) -> Self:
        """Return the fit as one named output sees it. None stands for all of them."""
        name = dict(zip(self.given_names, self.output_names, strict=True)).get(name, name)  # type: ignore[arg-type]
        if name is not None and name not in self.output_names:
            known = listed(self.given_names) if self.output_names else "no named output"
            raise ValueError(
                f"output is {quoted(name)}, but this fit has {known}. Correct it, or leave it out."
            )
        if name is None or len(self.output_names) == 1:
            return self
        return self._by_output[self.output_names.index(name)]

    @cached_property
    def _by_output(self) -> list[Self]:
        views = [replace(self, output=at) for at in range(len(self.output_names))]
        for view in views:  # They share what was read from the trace.
            vars(view).update({key: getattr(self, key) for key in ("record", "draws")})
        return views

    @property
    def level(self) -> Self:
        """The fit as its first output sees it, which is what shapes and interactions speak of."""
        return self.for_output(self.output_names[0]) if self.output_names[1:] else self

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
        """Whether the weights have draws. If not, an interval covers only the choice of model."""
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
    def structures_with_drift(self) -> Structures:
        """The structures, with a material drift counted as a path from the time's column."""
        return self.structures

    @property
    def prior_structures(self) -> Structures | None:
        return None

    def output_chances(self, inputs: Iterable[str]) -> pd.Series:
        """Return the chance that these inputs reach each named output, given that one of them is in."""
        chances = {name: self.for_output(name).structures.chance_of(inputs) for name in self.output_names}
        return pd.Series(chances) / max(self.structures.chance_of(inputs), 1e-300)

    def sharing(self, inputs: list[int]) -> np.ndarray:
        """Return, for each pair of these inputs, the probability that both feed the same unit."""
        raise NotImplementedError
