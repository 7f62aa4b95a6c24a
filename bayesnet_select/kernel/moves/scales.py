"""Moves on the weight variances."""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.forward import adopt, evaluate
from bayesnet_select.kernel.random import below, gamma, normal
from bayesnet_select.kernel.scoring import score
from bayesnet_select.kernel.state import HIDDEN_LAYER, RESCALE, Workspace
from bayesnet_select.kernel.trials import accept, likelihood_gain
from bayesnet_select.kernel.vectors import add_scaled, fill

# Each row gives the factor's power in each layer. A move scales the output, or the units' incoming weights,
# or one against the other.
STRETCHES = np.array([[0, 1, 1, 1], [0, 1, 1, 1], [1, 0, 0, 0], [1, 0, -1, 0]])
STRETCH_SPREAD = 0.3  # This is the standard deviation of the factor's logarithm.


@inner
def rescale_move(w: Workspace) -> None:
    """Multiply layers' live weights and their prior scale by one factor, since neither moves far alone."""
    _stretch(w, below(w.stream, len(STRETCHES)))


@inner
def sharpen_move(w: Workspace) -> None:
    """Rescale the output alone, which needs no unit to be evaluated.

    Where classes hardly overlap, the likelihood falls off slowly in this direction, and a Gaussian stand-in
    seldom proposes to go far along it.
    """
    _stretch(w, np.int64(0))


@inner
def _stretch(w: Workspace, kind: int) -> None:
    powers, log_factor = STRETCHES[kind], STRETCH_SPREAD * normal(w.stream)
    live, log_ratio = w.live, 0.0
    factors = (math.exp(-log_factor), 1.0, math.exp(log_factor))
    for c, connection in enumerate(live.connection[: w.status.size]):
        live.saved[c] = w.weights[connection]
        w.weights[connection] *= factors[1 + powers[w.graph.layer[connection]]]
    for layer in range(len(w.variance)):
        # The weights' prior cancels their Jacobian, which leaves the prior of the log variance.
        change = 2 * powers[layer] * log_factor
        log_ratio -= change * w.prior.variance_shape[layer]
        log_ratio -= w.prior.variance_scale[layer] / w.variance[layer] * math.expm1(-change)
    units_move = powers[HIDDEN_LAYER] != 0
    log_likelihood = evaluate(w, w.trial, np.bool_(True)) if units_move else _try_sharper(w, factors[2])
    if accept(w, np.int64(RESCALE), log_ratio + likelihood_gain(w, log_likelihood)):
        adopt(w, log_likelihood, np.int64(0), w.graph.units if units_move else 0)
        for layer in range(len(w.variance)):
            w.variance[layer] *= math.exp(2 * powers[layer] * log_factor)
    else:
        for c in range(w.status.size):
            w.weights[live.connection[c]] = live.saved[c]


@inner
def _try_sharper(w: Workspace, factor: float) -> float:
    for k in range(w.graph.outputs):
        fill(w.trial.output[k], 0.0)
        add_scaled(w.trial.output[k], factor, w.now.output[k])
    return score(w, w.trial, np.bool_(True))


@inner
def draw_variances(w: Workspace) -> None:
    """Draw each layer's variance by Gibbs sampling. The switched-off weights are integrated out."""
    for layer in range(len(w.variance)):
        shape, scale = w.prior.variance_shape[layer], w.prior.variance_scale[layer]
        for connection in w.live.connection[: w.status.size]:
            if w.graph.layer[connection] == layer:
                shape += 0.5
                scale += 0.5 * w.weights[connection] ** 2
        w.variance[layer] = scale / gamma(w.stream, shape)
