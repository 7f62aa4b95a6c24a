"""The sparse network for times to an event, some of which are censored."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from bayesnet_select.checks import check_choice, check_positive
from bayesnet_select.data.axes import check_row_order
from bayesnet_select.data.censoring import censored_times, discordance_losses, time_and_event
from bayesnet_select.data.row_data import check_same_units, holds_durations, numbers_of, refuse_rows
from bayesnet_select.data.weights import sample_weights
from bayesnet_select.estimators.network import NetworkEstimator
from bayesnet_select.families import Family, Task
from bayesnet_select.families.survival import Survival
from bayesnet_select.network.likelihoods import check_target
from bayesnet_select.results.inputs.contrasts import hazard_ratios


@dataclass(eq=False, repr=False)
class BNNSurvival(NetworkEstimator):
    """Censored times, with the sparse network as the log hazard ratio and a learned baseline.

    ``y`` is a table of two columns, the time and then the event (1, or 0 if censored), or scikit-survival's
    structured array. If the times are durations, so must a horizon and any other time be.
    The other parameters are ``BNNClassifier``'s.

    Parameters
    ----------
    horizon
        The time by which ``predict``, effects and calibration give the risk. By default, about the median
        of the times. The one used is ``horizon_``. It has no bearing on the draws.
    hazards
        "proportional", or "changing" for effects that change with time. "auto" tests which the data need.
    """

    _: KW_ONLY
    horizon: Any = None
    hazards: str = "auto"

    _task: ClassVar[Task] = "survival"
    __metadata_request__fit = __metadata_request__score = {"clusters": True}  # noqa: RUF012

    @property
    def horizon_(self) -> float | pd.Timedelta:
        """The time that ``predict`` speaks of."""
        horizon = self._draws.family.horizon
        return pd.Timedelta(days=horizon) if self._record.has_durations else horizon

    def predict(self, X: Any, *, clusters: Any = None) -> np.ndarray:
        """A risk score, higher for a sooner event: the chance of one by ``horizon_``."""
        return self._mean(X, None, clusters)[:, 0]

    def predict_interval(
        self, X: Any, prob: float = 0.9, *, clusters: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ends of an equal-tailed credible interval for ``predict``."""
        lower, upper = self._interval(X, None, clusters, prob)
        return lower[:, 0], upper[:, 0]

    def predict_survival(self, X: Any, times: Any, *, clusters: Any = None) -> np.ndarray:
        """The chance that the event comes later, as (row, time). Past the last step, its hazard goes on."""
        if np.ndim(times) > 1 or not np.size(times):
            raise ValueError("times must be a list of one or more finite numbers, none below 0.")
        check_same_units(times, "times", self._record.has_durations)
        times = numbers_of(pd.Series(times), "times")
        refuse_rows(times, times < 0, "times", "none may be below 0")
        return 1 - self._predictor(for_mean=True).risks(self._new_rows(X, None, clusters), times.to_numpy())

    def hazard_ratios(self, prob: float = 0.9) -> pd.DataFrame:
        """By input, the hazard at ``b`` over that at ``a``: between a number's quartiles, or two levels."""
        return hazard_ratios(self, prob=prob)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, clusters: Any = None) -> float:
        """Harrell's concordance: the share of comparable pairs in which the riskier row fails first."""
        check_row_order(X, y=y, sample_weight=sample_weight)
        table, risks = censored_times(y), self.predict(X, clusters=clusters)
        if len(table) != len(risks):
            raise ValueError(f"X has {len(risks)} rows and y has {len(table)}. Give a time for each row.")
        check_target(self._draws.family, table, "The target")
        weights = sample_weights(sample_weight, len(table))
        weights = np.ones(len(table)) if weights is None else weights
        losses = discordance_losses(table.to_numpy(), risks, weights)
        if np.isnan(losses).any():
            raise ValueError("No event comes before another row's time, so no pair compares. Give more rows.")
        return 1 - float(np.average(losses, weights=weights))

    def _read_target(self, y: Any) -> tuple[np.ndarray, list[str]]:
        table = censored_times(y)
        return table.to_numpy(), list(map(str, table.columns))

    def _has_durations(self, y: Any, exposure: Any) -> bool:
        has_durations = holds_durations(time_and_event(y).iloc[:, 0])
        if self.horizon is not None:
            check_same_units(self.horizon, "horizon", has_durations)
        return has_durations

    def _offered(self) -> list[Family]:
        check_choice("hazards", self.hazards, ("auto", "proportional", "changing"))
        days = 0.0
        if (horizon := self.horizon) is not None:
            days = pd.Timedelta(horizon) / pd.Timedelta(days=1) if holds_durations(horizon) else horizon
            days = check_positive("horizon", days)
        offered = {"proportional": Survival(days), "changing": Survival(days, changes=True)}
        return [family for name, family in offered.items() if self.hazards in ("auto", name)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
