"""A cost or a price: positive, with a spread that grows with its mean."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
from scipy import special

from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import HEADROOM, Amount, Parameters, Twin, Twins
from bayesnet_select.families.links import LOG
from bayesnet_select.families.poisson import is_count

# These are a gamma prior's shape and rate. It is Gaussian noise's prior, with 1 / shape for the variance.
SHAPE_PRIOR = 1.0, 0.01


def gamma_likelihood(
    name: str,
    net: Any,
    y: Any,
    row_weights: Any = None,
    *,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """A gamma distribution with mean ``exp(net.output)`` and the shape ``{name}_shape``.

    The weights' priors suit a ``y`` that has been divided by its mean.
    """
    return Gamma().add_to(
        name, net, y, row_weights, clusters=clusters, cluster_slopes=cluster_slopes, drift=drift
    )


class Gamma(Amount):
    name = kernel = "gamma"
    sampled = ("shape",)
    link = LOG
    handicap = 3
    shape_words = "logarithm of the mean"
    reason_words = "the target is positive, and its spread grows with its mean"

    def invalid_targets(self, y: np.ndarray) -> tuple[np.ndarray, str]:
        return y <= 0, 'the gamma likelihood needs values above 0. Correct it, or use likelihood="student"'

    def suits(self, observed: Observed) -> bool:
        return super().suits(observed) and not is_count(observed)

    def scaling(self, y: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        return 0.0, float(np.average(y, weights=weights))

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        return np.stack([y, np.log(y)])

    def constants(self, observed: Observed) -> tuple[float, ...]:
        return SHAPE_PRIOR

    def priors(self, term: str, constants: Sequence[float]) -> Parameters:
        return {"shape": pm.Gamma(f"{term}_shape", *constants)}

    def distribution(self, output: Any, parameters: Parameters) -> tuple[Any, dict[str, Any]]:
        return pm.Gamma, {"alpha": parameters["shape"], "beta": parameters["shape"] * pm.math.exp(-output)}

    def ceiling(self, observed: Observed) -> float:
        return float(np.log(HEADROOM * observed.y.max()))

    def twins(self) -> Twins:
        return {pm.Gamma: lambda form, shape, scale: Twin(self, form.log_offset(shape * scale), [shape])}

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        shape, log_ratio = parameters["shape"], np.log(y) - outputs[..., 0]
        return shape * (np.log(shape) + log_ratio - np.exp(log_ratio)) - special.gammaln(shape) - np.log(y)

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        return (
            np.exp(outputs[..., 0]) * special.gammaincinv(parameters["shape"], levels) / parameters["shape"]
        )

    def noise_variance(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return np.exp(2 * outputs[..., 0]) / parameters["shape"]

    def shown(self, parameters: Parameters) -> dict[str, np.ndarray]:
        return {"noise over the mean": parameters["shape"] ** -0.5}
