"""Births and deaths of single connections, informed by the residual gradient.

Two dot products give a Gaussian guess at a connection's weight and at its posterior odds. The guess
decides whether a flip is tried at all, and proposes the weight. So most hopeless flips cost no
evaluation of the network, and the exact ratio corrects for the guess in both directions.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.forward import adopt, outgoing
from bayesnet_select.kernel.maths import log_normal
from bayesnet_select.kernel.random import normal, passes, uniform
from bayesnet_select.kernel.signs import required_sign
from bayesnet_select.kernel.state import FLIP, Forward, Workspace
from bayesnet_select.kernel.structure import log_structure, log_weight, switch
from bayesnet_select.kernel.trials import accept, laplace, likelihood_gain, try_connection
from bayesnet_select.kernel.vectors import copy, fill

# A death is tried this often even when the guess is against it; else a strong birth could not be reversed.
LOG_LEAST_DEATH_CHANCE = math.log(0.03)


@inner
def flip_sweep(w: Workspace) -> None:
    """Offer a flip to every connection of every output and live unit."""
    graph, share = w.graph, w.effort.flip_share
    for target in range(graph.units + graph.outputs):
        if target < graph.units and w.counts.entering[target] == 0:
            continue
        _pull_at(w, w.now, target, w.pull[0])
        for source in range(graph.first[target + 1] - graph.first[target]):
            if _offered(w, target, source) and (share == 1 or uniform(w.stream) < share):
                _flip(w, target, source)


@inner
def _offered(w: Workspace, target: int, source: int) -> bool:
    """Decide whether to consider this flip, with a chance that is the same before and after it."""
    graph, counts = w.graph, w.counts
    on = int(w.on[graph.first[target] + source])
    if source >= graph.fan_in:
        return counts.leaving[source - graph.fan_in] > on
    if target < graph.units and counts.entering[target] == on:
        return False
    if source == 0:
        return not w.prior.biases_always_on
    owner = graph.input_of[source]
    return counts.by_input[owner] > on or uniform(w.stream) < graph.attention[owner]


@inner
def _flip(w: Workspace, target: int, source: int) -> None:
    """Propose the birth of a connection that is off, or the death of one that is on."""
    connection = w.graph.first[target] + source
    born, old = not w.on[connection], w.weights[connection]
    sign = 1.0 if born else -1.0
    log_before = log_structure(w)
    switch(w, target, source, born)
    log_prior_odds = sign * w.status.prior_beta * (log_structure(w) - log_before)
    mean, precision, log_factor = _guess(w, w.pull[0], target, source, old)
    log_forward = _log_chance(log_factor + log_prior_odds, born)
    if math.isfinite(log_prior_odds) and passes(w.stream, log_forward):
        new = mean + normal(w.stream) / math.sqrt(precision) if born else 0.0
        log_likelihood = try_connection(w, target, source, new - old)
        _pull_at(w, w.trial, target, w.pull[1])
        back_mean, back_precision, back_factor = _guess(w, w.pull[1], target, source, new)
        log_proposal = (
            log_normal(new, mean, precision) if born else log_normal(old, back_mean, back_precision)
        )
        log_odds = log_prior_odds + w.status.prior_beta * log_weight(w, connection, new + old) - log_proposal
        log_back = _log_chance(back_factor + log_prior_odds, not born)
        w.weights[connection] = new
        if accept(
            w, np.int64(FLIP), likelihood_gain(w, log_likelihood) + sign * log_odds + log_back - log_forward
        ):
            adopt(w, log_likelihood, target, min(target + 1, w.graph.units))
            copy(w.pull[0, 0], w.pull[1, 0])
            copy(w.pull[0, 1], w.pull[1, 1])
            return
        w.weights[connection] = old
    switch(w, target, source, not born)


@inner
def _log_chance(log_odds: float, born: bool) -> float:
    """Return the log chance of trying a flip, given the guessed log odds that the connection is on."""
    return min(0.0, log_odds if born else max(-log_odds, LOG_LEAST_DEATH_CHANCE))


@inner
def _guess(
    w: Workspace, pull: np.ndarray, target: int, source: int, weight: float
) -> tuple[float, float, float]:
    """Return the Laplace approximation for one connection, whose weight is now ``weight``."""
    if source < w.graph.fan_in:
        slope, curve = _project(pull[0], pull[1], w.rough.table.X[source])
        # Random intercepts, or a drift, absorb part of a shortcut.
        if w.graph.units <= target < w.graph.units + w.clusters.outputs:
            curve *= 1 - w.status.tied * w.clusters.between[source]
    else:
        slope, curve = _project(pull[0], pull[1], w.now.activation[source - w.graph.fan_in])
    slope += curve * weight
    if slope * required_sign(w, target, source) < 0:
        # The data press the weight against 0, so its density falls off exponentially from there.
        slope, curve = 0.0, curve + 0.5 * w.status.beta * slope * slope
    return laplace(w, w.graph.layer[w.graph.first[target] + source], slope, curve)


@inner
def _project(slopes: np.ndarray, curves: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    slope, curve = np.float32(0), np.float32(0)
    for i in range(len(values)):
        value = np.float32(values[i])
        slope += slopes[i] * value
        curve += curves[i] * value * value
    return float(slope), float(curve)


@inner
def _pull_at(w: Workspace, f: Forward, target: int, pull: np.ndarray) -> None:
    """Back-propagate the log-likelihood's slope and curvature to one target's weighted sum."""
    slope, curve = pull[0], pull[1]
    if target >= w.graph.units:
        copy(slope, f.slope[target - w.graph.units])
        copy(curve, f.curve[target - w.graph.units])
        return
    fill(slope, 0.0)
    fill(curve, 0.0)
    activation = f.activation[target]
    for k in range(w.graph.outputs):
        weight, slope_k, curve_k = np.float32(outgoing(w, target, k)), f.slope[k], f.curve[k]
        if weight != 0:
            for i in range(len(slope)):
                value = np.float32(activation[i])
                gain = weight * (np.float32(1) - value * value)
                slope[i] += gain * slope_k[i]
                curve[i] += gain * gain * curve_k[i]
