"""Chooses a classifier's likelihood, by how well each one's pilot run predicts rows that are left out."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesnet_select.auto.pilot import DRAWS, Pilot
from bayesnet_select.data.observed import Observed
from bayesnet_select.families import Family, families_for
from bayesnet_select.families.links import with_both_classes
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.results.prediction.loo import left_out
from bayesnet_select.results.prediction.predictor import Predictor

# A rival must lead by this many standard errors, since on real tables the default is more often the better.
_LEAST_LEAD = 0.5


class ClassPilot:
    """The pilot's run under the default likelihood, against which the others are measured."""

    def __init__(self, pilot: Pilot, classes: int) -> None:
        rows = Observed(pilot.observed.y, pilot.observed.row_weights)
        self._pilot, self._classes = replace(pilot, observed=rows), classes
        self._default = families_for("classification")[0]

    def given_for(self, family: Family) -> dict[str, float]:
        """Return the automatic values of a family's given parameters, such as tau."""
        return family.matched_given(self._probabilities, self._pilot.observed) if family.given else {}

    def best_of(self, rivals: list[Family], given: dict[str, float]) -> tuple[Family, str]:
        """Return the default or the rival with the clearest lead over it, and the reason in words."""
        shares = self._pilot.observed.counts / self._pilot.observed.counts.sum()
        losses = {rival: _log_losses(self._run(rival, given)) for rival in rivals}
        rival, usual = min(rivals, key=lambda one: shares @ losses[one]), _log_losses(self._draws)
        leads = usual - losses[rival]
        error = np.linalg.norm(shares * (leads - shares @ leads))
        figures = (
            f"{shares @ losses[rival]:.3f} against the {self._default.name} likelihood's {shares @ usual:.3f}"
        )
        if shares @ leads > _LEAST_LEAD * error:
            return rival, f"in a pilot run, {rival.title} had the lower log loss: {figures}"
        return (
            self._default,
            f"in a pilot run, the log loss of {rival.title} was not clearly lower: {figures}",
        )

    def _run(self, family: Family, given: dict[str, float]) -> NetworkDraws:
        family = family.suited_to(self._pilot.observed)
        values = {name: given[name] for name in family.given}
        return self._pilot.run(family, self._classes, values, family.constants(self._pilot.observed))

    @cached_property
    def _draws(self) -> NetworkDraws:
        return self._run(self._default, {})

    @cached_property
    def _probabilities(self) -> np.ndarray:
        return with_both_classes(self._draws.predictions(self._pilot.X).mean(axis=(0, 1)))


def _log_losses(draws: NetworkDraws) -> np.ndarray:
    predictor = Predictor.of_network(draws, None, DRAWS)
    # A line of the table may count as many rows, and only one of those is left out.
    one_row = replace(predictor, row_weights=np.minimum(predictor.row_weights, 1))
    return left_out(one_row, np.arange(len(predictor.X))).log_loss
