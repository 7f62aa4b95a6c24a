"""An amount that is often 0, in two parts (a hurdle model): whether there is any, and how much if so."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pytensor.tensor as pt
from scipy.special import expit, log_expit

from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import Parameters
from bayesnet_select.families.ranks import Ranks
from bayesnet_select.families.transformation import FAR

_LEAST_ROWS = 20  # "auto" wants this many rows in each part.


def two_part_likelihood(
    name: str,
    net: Any,
    y: Any,
    row_weights: Any = None,
    *,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """A ``y`` of 0 or more, on a network with ``outputs=2``. The term is a Potential.

    The second output is the log odds that ``y`` is above 0. If it is, it follows ``ranks_likelihood`` on the
    first output, with noise whose standard deviation is ``{name}_noise``.
    """
    return TwoPart().add_to(
        name, net, y, row_weights, clusters=clusters, cluster_slopes=cluster_slopes, drift=drift
    )


@dataclass(frozen=True)
class TwoPart(Ranks):
    name = kernel = "two_part"
    outputs = ("level", "chance above zero")
    reason_words = "whether the target is 0 follows the inputs otherwise than its size does"

    @property
    def support(self) -> tuple[float, float]:
        return 0.0, super().support[1]

    def with_spread(self) -> None:
        return None

    def main_outputs(self, outputs: int) -> int:
        return outputs

    def invalid_targets(self, y: np.ndarray) -> tuple[np.ndarray, str]:
        return y < 0, 'the two-part likelihood needs values of 0 or more. Use likelihood="ranks"'

    def suits(self, observed: Observed) -> bool:
        parts = np.bincount(observed.y > 0, observed.counts, minlength=2)
        return super().suits(observed) and bool(parts.min() >= _LEAST_ROWS)

    def shaped(self, observed: Observed, outputs: np.ndarray, parameters: Parameters) -> Self:
        # Each row and draw stands for the rows above 0 in proportion to its chance of being one.
        order = np.argsort(outputs[..., 0], axis=None)
        reached = np.cumsum(expit(outputs[..., 1]).flat[order])
        picked = order[np.searchsorted(reached, (np.arange(len(order)) + 0.5) / len(order) * reached[-1])]
        noise = np.broadcast_to(parameters["noise"], outputs.shape[:2]).flat[picked]
        levels = outputs[..., 0].flat[picked][None, :, None]
        return super().shaped(observed.take(np.flatnonzero(observed.y > 0)), levels, {"noise": noise})

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        amounts = super().targets(self._above_zero(y, np), outputs, exposure)
        return np.vstack([np.where(y > 0, amounts, [[-FAR], [FAR], [0.0]]), y > 0])

    def set_aside(self, y: np.ndarray) -> np.ndarray:
        return super().set_aside(y) & (y > 0)

    def log_rows(self, output: Any, y: Any, parameters: Parameters) -> Any:
        amount = super().log_rows(output[:, 0], self._above_zero(y, pt), parameters)
        return pt.where(y > 0, amount - pt.softplus(-output[:, 1]), -pt.softplus(output[:, 1]))

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        amount = super().log_density(outputs, self._above_zero(y, np), parameters)
        return np.where(y > 0, amount, -outputs[..., 1]) + log_expit(outputs[..., 1])

    def mean(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return expit(outputs[..., 1:]) * super().mean(outputs, parameters)

    def formula(self, outputs: Sequence[Any], parameters: Parameters, column: int) -> Any:
        return expit(outputs[1]) * super().formula(outputs, parameters, column)

    def noise_variance(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        chance, amount = expit(outputs[..., 1]), super().mean(outputs, parameters)[..., 0]
        return chance * (super().noise_variance(outputs, parameters) + (1 - chance) * amount**2)

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        within = 1 - (1 - levels) / expit(outputs[..., 1]).clip(1e-300)
        return np.where(within > 0, super().predictive(outputs, within.clip(1e-12), parameters), 0.0)

    def _above_zero(self, y: Any, xp: Any) -> Any:
        """Put a value that the ranks allow in place of each 0, whose own term ignores it."""
        return xp.where(y > 0, y, np.float64(self.values[-1]))
