"""A number, with Normal noise of unknown variance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
from scipy.special import ndtri

from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import Parameters, Twin, Twins
from bayesnet_select.families.location_scale import read_twin
from bayesnet_select.families.spread import Scaled

# The noise variance has an inverse-gamma prior of this shape, whose scale is this share of y's variance.
NOISE_SHAPE, NOISE_SHARE = 1.0, 0.01


def gaussian_likelihood(
    name: str,
    net: Any,
    y: Any,
    row_weights: Any = None,
    *,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """Normal noise around ``net.output``, with an unknown variance named ``{name}_variance``.

    On a network with ``outputs=2``, the second output is the log standard deviation instead.
    The weights' priors suit a standardised ``y``. With ``row_weights`` the term is a Potential.
    ``clusters`` labels the rows, here and in every other term, and gives each cluster a random intercept.
    ``cluster_slopes`` names up to three columns of X on which each has a random slope too.
    ``drift``, in place of clusters, gives each row's time, and adds an effect with an AR(1) prior.
    """
    return Gaussian().add_to(
        name, net, y, row_weights, clusters=clusters, cluster_slopes=cluster_slopes, drift=drift
    )


class Gaussian(Scaled):
    name = "gaussian"
    noise_parameters = ("variance",)
    reason_words = "the noise is close to Normal"

    def scaling(self, y: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        # Dividing by a power of two is exact, and keeps the squares from overflowing.
        unit = 2.0 ** (np.frexp(np.abs(y).max())[1] - 1)
        mean = np.average(y / unit, weights=weights)
        spread = np.sqrt(np.average((y / unit - mean) ** 2, weights=weights))
        return float(unit * mean), float(unit * spread) or 1.0

    def constants(self, observed: Observed) -> tuple[float, ...]:
        if self.has_spread:
            return ()
        weights = observed.counts
        variance = float(np.cov(observed.y, aweights=weights, ddof=0)) if weights.any() else 0.0
        return NOISE_SHAPE, NOISE_SHARE * (variance or 1.0)

    def priors(self, term: str, constants: Sequence[float]) -> Parameters:
        return {name: pm.InverseGamma(f"{term}_{name}", *constants) for name in self.sampled}

    def distribution(self, output: Any, parameters: Parameters) -> tuple[Any, dict[str, Any]]:
        level, variance = self.level_and_variance(output, parameters)
        return pm.Normal, {"mu": level, "sigma": pm.math.sqrt(variance)}

    def twins(self) -> Twins:
        def read(form: Any, mu: Any, sigma: Any) -> Twin | None:
            return read_twin(form, Twin(self, form.offset(mu), [sigma**2]), mu, sigma)

        return {pm.Normal: read}

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        variance = self.variance(outputs, parameters)
        return -0.5 * ((y - outputs[..., 0]) ** 2 / variance + np.log(2 * np.pi * variance))

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        return outputs[..., 0] + np.sqrt(self.variance(outputs, parameters)) * ndtri(levels)

    def noise_variance(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return self.variance(outputs, parameters)

    def shown(self, parameters: Parameters) -> dict[str, np.ndarray]:
        return {} if self.has_spread else {"noise": np.sqrt(parameters["variance"])}
