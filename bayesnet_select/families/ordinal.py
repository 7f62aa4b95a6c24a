"""Grades in an order, by proportional odds: one output, cut at learned points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special

from bayesnet_select.data.limits import MAX_CLASSES
from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import Family, Parameters
from bayesnet_select.families.categorical import Categorical
from bayesnet_select.families.links import CUMULATIVE_LOGIT

SPAN = 8.0  # The prior mean of a gap between cutpoints is this, over the number of cutpoints.


def ordinal_likelihood(
    name: str,
    net: Any,
    y: Any,
    row_weights: Any = None,
    *,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """Ordered logit for three or more grades ``y``, numbered from 0, on a network with one output.

    The cutpoint nearest the median grade is 0, since the network has a bias. Its neighbours are
    ``{name}_gaps`` apart.
    """
    return Ordinal().add_to(
        name, net, y, row_weights, clusters=clusters, cluster_slopes=cluster_slopes, drift=drift
    )


@dataclass(frozen=True)
class Ordinal(Categorical):
    grades: int = 0
    anchor: int = 0  # This is the number of the cutpoint that is fixed at 0.

    name = kernel = "ordinal"
    sampled = ("gaps",)
    link = CUMULATIVE_LOGIT
    has_grades = True
    shape_words = "score behind the grades"
    accuracy_words = "is off by {score} grades on average {interval}. With no input it would be {baseline}."

    def invalid_targets(self, y: np.ndarray) -> tuple[np.ndarray, str]:
        grades = self.grades or MAX_CLASSES
        valid = f"grades are numbered from 0 to at most {grades - 1}. Renumber them"
        return ~np.isin(y, np.arange(grades)), valid

    def suits(self, observed: Observed) -> bool:
        """Only the user can say that the classes have an order."""
        return False

    def special_case(self, y: np.ndarray) -> tuple[Family, str] | None:
        return (Categorical(), "with two grades, that is the ordinal model") if y.max() == 1 else None

    def typed_target(self, y: np.ndarray, outputs: int) -> np.ndarray:
        return Family.typed_target(self, y, outputs).astype(np.int64)

    def output_count(self, classes: int) -> int:
        return 1

    def suited_to(self, observed: Observed) -> Self:
        if self.grades:
            return self
        below = np.bincount(observed.y, observed.counts).cumsum()
        if len(below) < 3:
            raise ValueError("ordinal_likelihood needs three grades or more. Use categorical_likelihood.")
        return replace(self, grades=len(below), anchor=int(np.abs(below[:-1] - below[-1] / 2).argmin()))

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        return y[None]

    def starts(self) -> dict[str, np.ndarray]:
        return {"gaps": np.full(self.grades - 2, SPAN / (self.grades - 1))}

    def constants(self, observed: Observed) -> tuple[float, ...]:
        return self.anchor, (self.grades - 1) / SPAN

    def priors(self, term: str, constants: Sequence[float]) -> Parameters:
        return {"gaps": pm.Exponential(f"{term}_gaps", np.float64(constants[1]), shape=self.grades - 2)}

    def distribution(self, output: Any, parameters: Parameters) -> tuple[Any, dict[str, Any]]:
        return pm.Categorical, {"logit_p": self._log_chances(output, parameters["gaps"])}

    def log_rows(self, output: Any, y: Any, parameters: Parameters) -> Any:
        return self._log_chances(output, parameters["gaps"])[pt.arange(output.shape[0]), y]

    def _log_chances(self, output: Any, gaps: Any) -> Any:
        above = output[:, None] - pt.dot(gaps, self._cuts_of_gaps)
        none = pt.zeros_like(above[:, :1])
        at_most, at_least = pt.join(1, -pt.softplus(above), none), pt.join(1, none, -pt.softplus(-above))
        return at_most + at_least + pt.concatenate([[0.0], pt.log1mexp(-gaps), [0.0]])

    @property
    def _cuts_of_gaps(self) -> np.ndarray:
        """The matrix, of shape (gap, cutpoint), that sums the gaps into cutpoints."""
        below = np.triu(np.ones((self.grades - 2, self.grades - 1)), 1)
        return below - below[:, [self.anchor]]

    def mean(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        at_most = self.link.inverse(parameters["gaps"] @ self._cuts_of_gaps - outputs)
        return np.diff(at_most, prepend=0.0, append=1.0)

    def formula(self, outputs: Sequence[Any], parameters: Parameters, column: int) -> Any:
        cuts = parameters["gaps"] @ self._cuts_of_gaps
        at_most = special.expit(cuts[column] - outputs[0]) if column < len(cuts) else 1.0
        return at_most - (special.expit(cuts[column - 1] - outputs[0]) if column else 0.0)

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        cuts = (parameters["gaps"] @ self._cuts_of_gaps).T
        cuts = np.pad(cuts, [(1, 1), (0, 0)], constant_values=(-np.inf, np.inf))
        lower, upper, z = cuts[y], cuts[y + 1], outputs[..., 0]
        return special.log_expit(upper - z) + special.log_expit(z - lower) + np.log(-np.expm1(lower - upper))

    def losses(
        self, y: np.ndarray, predictions: np.ndarray, plain: np.ndarray, shares: np.ndarray
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        ours, theirs = (np.abs((p.cumsum(axis=1) < 0.5).sum(axis=1) - y) for p in (predictions, plain))
        return super().losses(y, predictions, plain, shares) | {"grade_error": (ours, theirs)}
