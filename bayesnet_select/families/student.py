"""A number, with Student-t noise, so that a few outlying rows decide nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
from scipy import special

from bayesnet_select.data.observed import Observed
from bayesnet_select.data.wild import wild_limits
from bayesnet_select.families.base import Parameters, Twin, Twins, weighted_quantiles
from bayesnet_select.families.gaussian import NOISE_SHAPE, NOISE_SHARE, Gaussian
from bayesnet_select.families.location_scale import read_twin
from bayesnet_select.families.spread import Scaled

NU_SHAPE, NU_RATE = 2.0, 0.1  # The degrees of freedom have this gamma prior.
_FENCE = 3  # A value counts in the scale as if at most this many widths of the middle 80% away.
_MOST_TIED = 0.25  # With a larger share of the rows at one value, a t would fit those rows alone.


def student_likelihood(
    name: str,
    net: Any,
    y: Any,
    row_weights: Any = None,
    *,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """Student-t noise around ``net.output``, with ``{name}_nu`` degrees of freedom.

    ``{name}_variance`` is the square of its scale. On a network with ``outputs=2``, the second output is the
    log scale instead. The weights' priors suit a standardised ``y``.
    """
    return Student().add_to(
        name, net, y, row_weights, clusters=clusters, cluster_slopes=cluster_slopes, drift=drift
    )


def fenced(y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return y with its far values clipped to a fence around the middle 80%."""
    low, high = weighted_quantiles(y, [0.1, 0.9], weights)
    return y.clip(low - _FENCE * (high - low), high + _FENCE * (high - low)) if low < high else y


class Student(Scaled):
    name = "student"
    noise_parameters = ("variance", "nu")
    has_outliers = True
    handicap = 6
    reason_words = "some rows lie far from the rest"

    def suits(self, observed: Observed) -> bool:
        most_tied = np.unique(observed.y, return_counts=True)[1].max()
        return super().suits(observed) and bool(most_tied <= _MOST_TIED * len(observed.y))

    def scaling(self, y: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        return Gaussian().scaling(fenced(y, weights), weights)

    def constants(self, observed: Observed) -> tuple[float, ...]:
        if self.has_spread:
            return NU_SHAPE, NU_RATE
        scale = self.scaling(observed.y, observed.counts)[1] if observed.counts.any() else 1.0
        return NOISE_SHAPE, NOISE_SHARE * scale**2, NU_SHAPE, NU_RATE

    def priors(self, term: str, constants: Sequence[float]) -> Parameters:
        scale = {} if self.has_spread else {"variance": pm.InverseGamma(f"{term}_variance", *constants[:2])}
        return scale | {"nu": pm.Gamma(f"{term}_nu", *constants[-2:])}

    def distribution(self, output: Any, parameters: Parameters) -> tuple[Any, dict[str, Any]]:
        level, variance = self.level_and_variance(output, parameters)
        return pm.StudentT, {"nu": parameters["nu"], "mu": level, "lam": 1 / variance}

    def mean(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return outputs[..., :1] + np.asarray(parameters.get("shift", 0.0))[..., None]

    def formula(self, outputs: Sequence[Any], parameters: Parameters, column: int) -> Any:
        return outputs[0] + parameters.get("shift", 0.0)

    def corrections(self, residuals: np.ndarray, weights: np.ndarray) -> dict[str, float]:
        """Under skewed noise the t's centre is not the mean, so predictions add the mean residual.

        A residual beyond a wide gap, such as a typing mistake, is left out of that mean.
        """
        low, high = wild_limits(residuals)
        ordinary = (residuals > (-np.inf if low is None else low)) & (residuals < (high or np.inf))
        return {"shift": float(np.average(residuals, weights=weights * ordinary))}

    def twins(self) -> Twins:
        def read(form: Any, nu: Any, mu: Any, sigma: Any) -> Twin | None:
            return read_twin(form, Twin(self, form.offset(mu), [sigma**2, nu]), mu, sigma, nu)

        return {pm.StudentT: read}

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        nu, width = parameters["nu"], parameters["nu"] * self.variance(outputs, parameters)
        height = -special.betaln(nu / 2, 0.5) - 0.5 * np.log(width)
        return height - (nu + 1) / 2 * np.log1p((y - outputs[..., 0]) ** 2 / width)

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        scale = np.sqrt(self.variance(outputs, parameters))
        return outputs[..., 0] + scale * special.stdtrit(parameters["nu"], levels)

    def noise_variance(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Return that of the Normal with the same middle 68%, since the t's variance may be infinite."""
        return self.variance(outputs, parameters) * special.stdtrit(parameters["nu"], special.ndtr(1)) ** 2

    def shown(self, parameters: Parameters) -> dict[str, np.ndarray]:
        scale = {} if self.has_spread else {"noise": np.sqrt(parameters["variance"])}
        return scale | {"degrees of freedom": parameters["nu"]}
