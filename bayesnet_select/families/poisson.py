"""Counts, whose variance is their mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pymc as pm
from scipy import special

from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import HEADROOM, Amount, Parameters, Twin, Twins
from bayesnet_select.families.links import LOG

_MOST = 1e15  # Larger counts lose their last digits as floats.
_SMALL_COUNT = 10  # Whole numbers that never come down to this are amounts, such as prices.


def poisson_likelihood(
    name: str,
    net: Any,
    y: Any,
    row_weights: Any = None,
    *,
    exposure: Any = None,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """Poisson counts with mean ``exposure * exp(net.output)``."""
    return Poisson(rate=1.0).add_to(
        name,
        net,
        y,
        row_weights,
        exposure=exposure,
        clusters=clusters,
        cluster_slopes=cluster_slopes,
        drift=drift,
    )


def is_count(observed: Observed) -> bool:
    """Say whether a numeric target should be taken for a count."""
    y = observed.y
    looks_counted = (y == y.round()).all() and 0 <= y.min() <= _SMALL_COUNT and y.max() < 1e9
    return observed.exposure is not None or bool(looks_counted)


@dataclass(frozen=True)
class Poisson(Amount):
    rate: float = 0.0  # This is the mean at an output of 0, for one unit of exposure.

    name = kernel = "poisson"
    has_counts = True
    link = LOG
    handicap = -3
    shape_words = "logarithm of the mean"
    reason_words = "the target is a count, with a variance near its mean"
    advice_if_unsettled: ClassVar[tuple[str, ...]] = ('use likelihood="negative_binomial"',)

    def invalid_targets(self, y: np.ndarray) -> tuple[np.ndarray, str]:
        wanted = (
            "counts are whole numbers of 0 or more. Correct it; for a rate, give the count and its exposure"
        )
        return (y < 0) | (y != y.round()) | (y > _MOST), wanted

    def suits(self, observed: Observed) -> bool:
        return super().suits(observed) and is_count(observed)

    def typed_target(self, y: np.ndarray, outputs: int) -> np.ndarray:
        return super().typed_target(y, outputs).astype(np.int64)

    def suited_to(self, observed: Observed) -> Self:
        events, exposure = observed.counts @ observed.y, observed.counts @ observed.exposures
        return self if self.rate else replace(self, rate=float(max(events, 0.5) / exposure))

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        expected = self.rate * exposure
        return np.stack([y, expected, y * np.log(expected) - special.gammaln(y + 1)])

    def distribution(self, output: Any, parameters: Parameters) -> tuple[Any, dict[str, Any]]:
        return pm.Poisson, {"mu": np.float64(self.rate) * pm.math.exp(output)}

    def mean(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return self.rate * super().mean(outputs, parameters)

    def formula(self, outputs: Sequence[Any], parameters: Parameters, column: int) -> Any:
        return self.rate * np.exp(outputs[0])

    def ceiling(self, observed: Observed) -> float:
        return float(np.log(HEADROOM * np.max(np.maximum(observed.y, 1) / observed.exposures) / self.rate))

    def twins(self) -> Twins:
        return {pm.Poisson: lambda form, mu: Twin(Poisson(rate=1.0), form.log_offset(mu))}

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        log_mean = np.log(self.rate) + outputs[..., 0]
        return y * log_mean - np.exp(log_mean) - special.gammaln(y + 1)

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        # Poisson quantiles are slow. Each row has the same stream, so its place in a table changes nothing.
        means = self.mean(outputs, parameters)[..., 0].clip(max=_MOST)
        return np.reshape([np.random.default_rng(0).poisson(row) for row in means], means.shape)

    def noise_variance(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return self.mean(outputs, parameters)[..., 0]
