"""A Hamiltonian Monte Carlo move on all the live weights.

A weight whose sign is fixed moves as the softplus of its position, so that no trajectory ends at a wall.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.forward import adopt, differentiate, evaluate
from bayesnet_select.kernel.random import normal, uniform
from bayesnet_select.kernel.signs import required_sign
from bayesnet_select.kernel.state import GRADIENT, HIDDEN_LAYER, OUTPUT_LAYER, Workspace
from bayesnet_select.kernel.structure import list_live, weight_energy
from bayesnet_select.kernel.trials import accept, likelihood_gain

# The right step depends on the structure, which keeps changing, so each move draws its own.
SHORTEST_STEP = 0.4
KNEE_STEPS = 2.0  # The softplus bends over this many steps, so that the leapfrog can follow it.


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
    _set_knees(w)
    before = _energy(w)
    _leapfrog(w, w.status.step_size * (SHORTEST_STEP + (1 - SHORTEST_STEP) * uniform(w.stream)))
    log_likelihood = evaluate(w, w.trial, np.bool_(True))
    if accept(w, np.int64(GRADIENT), likelihood_gain(w, log_likelihood) + before - _energy(w)):
        adopt(w, log_likelihood, np.int64(0), w.graph.units)
    else:
        for c in range(size):
            w.weights[live.connection[c]] = live.saved[c]


@inner
def _set_knees(w: Workspace) -> None:
    """Give each weight whose sign is fixed its softplus, and find the position that it stands for."""
    live = w.live
    for target in range(len(live.first) - 1):
        for c in range(live.first[target], live.first[target + 1]):
            width = KNEE_STEPS * w.status.step_size * live.step_scale[c]
            live.knee[c] = width * required_sign(w, target, live.source[c])
            if live.knee[c]:
                live.position[c] += live.knee[c] * math.log(_stretch(w, c))


@inner
def _stretch(w: Workspace, c: int) -> float:
    """Return the derivative of a listed weight by its position, if it has a softplus."""
    return -math.expm1(-w.weights[w.live.connection[c]] / w.live.knee[c])


@inner
def _softplus(value: float) -> float:
    return max(value, 0.0) + math.log1p(math.exp(-abs(value)))


@inner
def _leapfrog(w: Workspace, step: float) -> None:
    live, steps, beta = w.live, w.status.leapfrogs, w.status.beta
    position, momentum, gradient = live.position, live.momentum, live.gradient
    step_scale, precision, knee = live.step_scale, live.precision, live.knee
    for n in range(steps + 1):
        differentiate(w)
        kick, drift = step / 2 if n == 0 or n == steps else step, step if n < steps else 0.0
        for c, connection in enumerate(live.connection[: w.status.size]):
            force = beta * gradient[c] - precision[c] * w.weights[connection]
            if knee[c]:
                stretch = _stretch(w, c)
                force = force * stretch + (1 - stretch) / knee[c]
            momentum[c] += kick * step_scale[c] * force
            position[c] += drift * step_scale[c] * momentum[c]
            w.weights[connection] = knee[c] * _softplus(position[c] / knee[c]) if knee[c] else position[c]


@inner
def _energy(w: Workspace) -> float:
    kinetic, log_jacobian = 0.0, 0.0
    for c, momentum in enumerate(w.live.momentum[: w.status.size]):
        kinetic += 0.5 * momentum * momentum
        if w.live.knee[c]:
            log_jacobian += math.log(_stretch(w, c))
    return kinetic + w.status.prior_beta * weight_energy(w) - log_jacobian
