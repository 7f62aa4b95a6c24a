"""Any ordered number, by a learned transformation: skewed, bounded, tied, or with a spike at zero.

It is a semiparametric transformation model with logistic noise, and so a proportional-odds model. The
transformation is learned from a trial fit, and is fixed while the posterior is sampled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import logit

from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import Parameters
from bayesnet_select.families.links import RANKS
from bayesnet_select.families.spread import Scaled
from bayesnet_select.families.transformation import Transformation
from bayesnet_select.kernel.likelihoods.ranks import LOGISTIC_SD

NOISE_PRIOR = 1.0, 1.0  # These are a gamma prior's shape and rate. The latent value has a variance of 1.
_LARGEST = 1e100  # Beyond this size, or below its inverse, the target is rescaled so that it can be squared.


def ranks_likelihood(
    name: str,
    net: Any,
    y: Any,
    row_weights: Any = None,
    *,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """Any ordered ``y``, in its own units: a rising function of ``net.output`` plus logistic noise.

    The function is learned from a linear fit as the term is added. The noise has the standard deviation
    ``{name}_noise``, or with ``outputs=2`` the exponential of the second output. The term is a Potential.
    """
    return Ranks().add_to(
        name, net, y, row_weights, clusters=clusters, cluster_slopes=cluster_slopes, drift=drift
    )


@lru_cache(maxsize=8)
def _transformation(cuts: tuple, values: tuple, ordinary: tuple) -> Transformation:
    """Equal families share one, since its table of moments takes a while to fill."""
    return Transformation(np.array(cuts, float), np.array(values, float), ordinary)


@dataclass(frozen=True)
class Ranks(Scaled):
    # These three are the fields of a ``Transformation``.
    cuts: Sequence[float] = ()
    values: Sequence[float] = ()
    ordinary: Sequence[float] = ()
    is_whole: bool = False  # True if every target is a whole number.

    name = kernel = "ranks"
    noise_parameters = ("noise",)
    link = RANKS
    is_potential = True
    handicap = 8  # Its shape has seen the rows that a score leaves out.
    shape_words = "score behind the ranks"
    reason_words = "the target is skewed, bounded or tied in a way that its ranks describe best"

    @property
    def transformation(self) -> Transformation:
        return _transformation(tuple(self.cuts), tuple(self.values), tuple(self.ordinary))

    @property
    def lacks_shape(self) -> bool:
        return not self.cuts

    @property
    def support(self) -> tuple[float, float]:
        return self.transformation.support if self.cuts else super().support

    @property
    def predicts_whole_numbers(self) -> bool:
        return self.is_whole

    def why_not_monotone(self, outputs: int) -> str | None:
        return "the mean of ranks also follows their spread. Give outputs=1" if self.has_spread else None

    def invalid_targets(self, y: np.ndarray) -> tuple[np.ndarray, str] | None:
        if self.lacks_shape:
            return None
        low, high = self.support
        is_out = ((y < low) | (y > high)) & ~np.logical_or(*self.transformation.far_out(y))
        return is_out, f"this term was made for values from {low:g} to {high:g}. Build the model anew"

    def suits(self, observed: Observed) -> bool:
        return super().suits(observed) and len(np.unique(observed.y)) > 2

    def scaling(self, y: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        """Leave the target in its own units if possible, since its atoms and bounds are exact there."""
        size = float(np.abs(y).max()) or 1.0
        return 0.0, 1.0 if 1 / _LARGEST < size < _LARGEST else 2.0 ** (np.frexp(size)[1] - 2)

    def suited_to(self, observed: Observed) -> Self:
        return self if self.cuts else self.shaped(observed, np.zeros((1, 1, 2)), {"noise": np.ones(1)})

    def shaped(self, observed: Observed, outputs: np.ndarray, parameters: Parameters) -> Self:
        y, weights = observed.y[observed.counts > 0], observed.counts[observed.counts > 0]
        if not len(y):
            raise ValueError(f"{self.title.capitalize()} has no rows to learn from. Choose another.")
        found = Transformation.matching(y, weights, outputs[..., 0], self._scale(outputs, parameters))
        cuts, values = tuple(found.cuts.tolist()), tuple((found.values + 0.0).tolist())
        is_whole = bool((y == y.round()).all())
        return replace(self, cuts=cuts, values=values, ordinary=found.ordinary, is_whole=is_whole)

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        return np.stack(self.transformation.latent(y))

    def constants(self, observed: Observed) -> tuple[float, ...]:
        return () if self.has_spread else NOISE_PRIOR

    def priors(self, term: str, constants: Sequence[float]) -> Parameters:
        return {name: pm.Gamma(f"{term}_{name}", *constants) for name in self.sampled}

    def set_aside(self, y: np.ndarray) -> np.ndarray:
        return np.any(self.transformation.far_out(y), axis=0)

    def log_rows(self, output: Any, y: Any, parameters: Parameters) -> Any:
        level, noise = (
            (output[:, 0], output[:, 1].exp()) if self.has_spread else (output, parameters["noise"])
        )
        return self._log_chance(level, noise / np.float64(LOGISTIC_SD), pt.as_tensor(y), pt)

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        """Return the log probability of an atom, and the log density of any other value."""
        return self._log_chance(outputs[..., 0], self._scale(outputs, parameters), y, np)

    def mean(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return self.transformation.moment(1, outputs[..., 0], self._scale(outputs, parameters))[..., None]

    def formula(self, outputs: Sequence[Any], parameters: Parameters, column: int) -> Any:
        log_noise = outputs[1] if self.has_spread else np.log(parameters["noise"])
        return self.transformation.mean_formula(outputs[0], log_noise - np.log(LOGISTIC_SD))

    def noise_variance(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        return self.transformation.moment(2, outputs[..., 0], self._scale(outputs, parameters))

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        y = self.transformation.target(outputs[..., 0] + self._scale(outputs, parameters) * logit(levels))
        return y.round() if self.is_whole else y

    def shown(self, parameters: Parameters) -> dict[str, np.ndarray]:
        return {} if self.has_spread else {"noise on the scale of ranks": parameters["noise"]}

    def _scale(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        noise = np.exp(outputs[..., 1].clip(-150, 150)) if self.has_spread else parameters["noise"]
        return noise / LOGISTIC_SD

    def _log_chance(self, level: Any, scale: Any, y: Any, xp: Any) -> Any:
        lower, upper, log_slope = self.transformation.latent(y, xp)
        # Both branches must be finite in every row, or a tensor's gradient is not.
        gap = xp.where(upper > lower, upper - lower, 1.0) / scale
        width = log_slope + xp.where(upper > lower, xp.log(-xp.expm1(-gap)), -xp.log(scale))
        softplus = pt.softplus if xp is pt else lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
        return width - softplus((lower - level) / scale) - softplus((level - upper) / scale)
