"""Counts that vary more than Poisson's, as most real ones do."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.graph.basic import equal_computations
from pytensor.scalar.math import Sigmoid
from pytensor.tensor.elemwise import DimShuffle
from scipy import special

from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import Parameters, Twin, Twins
from bayesnet_select.families.poisson import Poisson

# These are an inverse gamma's shape and scale, so 1 / alpha is exponential and the Poisson limit is likely.
ALPHA_PRIOR = 1.0, 1.0


def negative_binomial_likelihood(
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
    """Counts with mean ``mu = exposure * exp(net.output)`` and variance ``mu + mu**2 / {name}_alpha``."""
    return NegativeBinomial(rate=1.0).add_to(
        name,
        net,
        y,
        row_weights,
        exposure=exposure,
        clusters=clusters,
        cluster_slopes=cluster_slopes,
        drift=drift,
    )


class NegativeBinomial(Poisson):
    name = kernel = "negative_binomial"
    sampled = ("alpha",)
    handicap = 0
    reason_words = "the target is a count, with a variance above its mean"
    advice_if_unsettled = ()

    def constants(self, observed: Observed) -> tuple[float, ...]:
        return ALPHA_PRIOR

    def priors(self, term: str, constants: Sequence[float]) -> Parameters:
        return {"alpha": pm.InverseGamma(f"{term}_alpha", *constants)}

    def distribution(self, output: Any, parameters: Parameters) -> tuple[Any, dict[str, Any]]:
        _, mean = super().distribution(output, parameters)
        return pm.NegativeBinomial, mean | {"alpha": parameters["alpha"]}

    def twins(self) -> Twins:
        return {pm.NegativeBinomial: _read_twin}

    def log_density(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        alpha = parameters["alpha"]
        log_odds = np.log(self.rate / alpha) + outputs[..., 0]
        # A difference of log gammas would cancel near the Poisson limit, and the log beta does not.
        ways = -special.betaln(y + 1, alpha) - np.log(y + alpha)
        return ways + y * log_odds - (y + alpha) * np.logaddexp(0, log_odds)

    def predictive(self, outputs: np.ndarray, levels: np.ndarray, parameters: Parameters) -> np.ndarray:
        factor = special.gammaincinv(parameters["alpha"], levels) / parameters["alpha"]
        return super().predictive(outputs + np.log(factor.clip(1e-300))[:, None], levels, parameters)

    def noise_variance(self, outputs: np.ndarray, parameters: Parameters) -> np.ndarray:
        means = self.mean(outputs, parameters)[..., 0]
        return means + means**2 / parameters["alpha"]

    def shown(self, parameters: Parameters) -> dict[str, np.ndarray]:
        return {"spread beyond Poisson's": parameters["alpha"] ** -0.5}


def _read_twin(form: Any, alpha: Any, p: Any) -> Twin | None:
    """PyMC 5 keeps p as alpha / (mu + alpha), and PyMC 6 as sigmoid(log(alpha) - log(mu))."""
    if (logit := form.inside(p, Sigmoid)) and (logs := form.inside(logit[0], ps.Sub)):
        *copies, mu = ((form.inside(one, ps.Log) or [p])[0] for one in logs)
    elif (ratio := form.inside(p, ps.TrueDiv)) and (summed := form.inside(ratio[1], ps.Add)):
        mu, copies = summed[0], [ratio[0], pt.add(*summed[1:]) if len(summed) > 2 else summed[1]]
    else:
        return None
    if not all(equal_computations([_bare(alpha)], [_bare(one)]) for one in copies):
        return None
    return Twin(NegativeBinomial(rate=1.0), form.log_offset(mu), [alpha])


def _bare(tensor: Any) -> Any:
    """Return a scalar as it was before it was cast and broadcast."""
    operation = tensor.owner and tensor.owner.op
    is_wrapped = isinstance(operation, DimShuffle) or isinstance(getattr(operation, "scalar_op", 0), ps.Cast)
    return _bare(tensor.owner.inputs[0]) if is_wrapped else tensor
