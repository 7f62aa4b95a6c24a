"""Classes, under Liang's pseudo-likelihood. It predicts and is scored as the categorical family is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import Parameters
from bayesnet_select.families.categorical import Categorical

TAU_RANGE = (1.0, 4.0)  # An automatic tau lies between these.


def pseudo_likelihood(
    name: str,
    net: Any,
    y: Any,
    tau: Any,
    row_weights: Any = None,
    *,
    clusters: Any = None,
    cluster_slopes: Any = (),
    drift: Any = None,
) -> Any:
    """Liang's pseudo-likelihood: the Potential ``-tau * H``.

    H is the sum of squared differences between the sigmoid or softmax outputs and the 0/1 targets.
    ``y`` holds class numbers from 0, as an array or ``pm.Data``. ``tau`` is a positive number or a
    scalar variable of the model. ``row_weights`` multiplies each row's share of H.
    """
    return Squared().add_to(
        name, net, y, row_weights, tau=tau, clusters=clusters, cluster_slopes=cluster_slopes, drift=drift
    )


class Squared(Categorical):
    name = kernel = "squared"
    given = ("tau",)
    is_potential = True
    title = "the squared error"
    advice_if_unsettled = ("use a smaller tau",)
    advice_if_flat = 'The squared error says little where no class is likely. Use likelihood="categorical".'

    def suits(self, observed: Observed) -> bool:
        """The spread between clusters can only be learned from a true likelihood."""
        return observed.clusters is None

    def log_rows(self, output: Any, y: Any, parameters: Parameters) -> Any:
        if output.ndim == 1:
            return -parameters["tau"] * (pt.sigmoid(output) - y) ** 2
        targets = pt.eq(y[:, None], pt.arange(output.shape[1]))
        return -parameters["tau"] * ((pt.special.softmax(output, axis=1) - targets) ** 2).sum(axis=1)

    def log_term(self, outputs: np.ndarray, y: np.ndarray, parameters: Parameters) -> np.ndarray:
        values = self.mean(outputs, parameters)
        errors = (values - np.eye(values.shape[-1])[y][:, None]) ** 2
        return -parameters["tau"] * (errors[..., 1] if errors.shape[-1] == 2 else errors.sum(axis=-1))

    def matched_given(self, probabilities: np.ndarray, observed: Observed) -> dict[str, float]:
        """Return the tau at which the squared error carries as much evidence as a true likelihood would."""
        # With V = diag(p) - pp', H's expected curvature is 2 V^2, and its slope has the variance 4 V^3.
        # A likelihood has the two equal, which tau = tr V^2 / (2 tr V^3) restores.
        p, weights = probabilities, observed.counts
        s2, s3, s4 = ((p**power).sum(axis=1) for power in (2, 3, 4))
        square, cube = s2 - 2 * s3 + s2**2, s3 - 3 * s4 + 3 * s2 * s3 - s2**3
        tau = (weights @ square) / max(2 * weights @ cube, 1e-12)
        if p.shape[1] == 2:
            tau *= 2  # Two classes have one output, so H counts each error once and not twice.
        else:
            # That is too timid for classes that separate. Let a sure mistake, 2 tau, cost its log odds.
            error = (weights @ (p.argmax(axis=1) != observed.y) + 0.5) / (weights.sum() + 1)
            tau = max(tau, 0.5 * np.log((1 - error) * (p.shape[1] - 1) / error))
        return {"tau": round(float(np.clip(tau, *TAU_RANGE)), 1)}

    def needed_temperature(self, given: Mapping[str, float]) -> float | None:
        """A tau above any that the data would choose splits the posterior, so it is tempered down to 1."""
        return given["tau"] if given["tau"] > TAU_RANGE[1] else None
