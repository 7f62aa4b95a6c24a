"""A Hamiltonian Monte Carlo move on all the live weights."""

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.forward import adopt, differentiate, evaluate
from bayesnet_select.kernel.random import normal, uniform
from bayesnet_select.kernel.state import GRADIENT, HIDDEN_LAYER, OUTPUT_LAYER, Workspace
from bayesnet_select.kernel.structure import list_live, weight_energy
from bayesnet_select.kernel.trials import accept, likelihood_gain

# The right step depends on the structure, which keeps changing, so each move draws its own.
SHORTEST_STEP = 0.4


@inner
def gradient_move(w: Workspace) -> None:
    live, size = w.live, w.status.size
    list_live(w)
    # Larger outgoing weights make the fit more sensitive to the weights that enter the units.
    hidden_scale = w.variance[OUTPUT_LAYER] ** -0.5
    for c in range(size):
        live.saved[c] = live.position[c] = w.weights[live.connection[c]]
        live.momentum[c] = normal(w.stream)
        layer = w.graph.layer[live.connection[c]]
        live.precision[c] = w.status.prior_beta / w.variance[layer]
        live.step_scale[c] = hidden_scale if layer == HIDDEN_LAYER else 1.0
    before = _energy(w)
    _leapfrog(w, w.status.step_size * (SHORTEST_STEP + (1 - SHORTEST_STEP) * uniform(w.stream)))
    log_likelihood = evaluate(w, w.trial, np.bool_(True))
    if accept(w, np.int64(GRADIENT), likelihood_gain(w, log_likelihood) + before - _energy(w)):
        adopt(w, log_likelihood, np.int64(0), w.graph.units)
    else:
        for c in range(size):
            w.weights[live.connection[c]] = live.saved[c]


@inner
def _leapfrog(w: Workspace, step: float) -> None:
    live, steps, beta = w.live, w.status.leapfrogs, w.status.beta
    position, momentum, gradient = live.position, live.momentum, live.gradient
    step_scale, precision = live.step_scale, live.precision
    for n in range(steps + 1):
        differentiate(w)
        kick, drift = step / 2 if n == 0 or n == steps else step, step if n < steps else 0.0
        for c in range(w.status.size):
            momentum[c] += kick * step_scale[c] * (beta * gradient[c] - precision[c] * position[c])
            position[c] += drift * step_scale[c] * momentum[c]
        for c, connection in enumerate(live.connection[: w.status.size]):
            w.weights[connection] = position[c]


@inner
def _energy(w: Workspace) -> float:
    kinetic = 0.0
    for momentum in w.live.momentum[: w.status.size]:
        kinetic += 0.5 * momentum * momentum
    return kinetic + w.status.prior_beta * weight_energy(w)
