"""Moves on a drift, and on its scale and its memory, while the network is held fixed."""

import math

import numpy as np

from bayesnet_select.kernel.clusters.drift import FIRST_EFFECT, MEMORY, SCALE, factor, rows, set_prior
from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.random import below, normal, passes, uniform
from bayesnet_select.kernel.scoring import family_score
from bayesnet_select.kernel.state import Drift, Forward, Workspace
from bayesnet_select.kernel.vectors import copy

LONGEST_STRETCH = 100  # Unless the noise is Normal, a proposal for more blocks than this is seldom accepted.
# These are the directions of the steps in the log scale and the log memory. The last keeps scale^2 / memory,
# which the rows tell best where the drift is strong.
DIRECTIONS = ((1.0, 0.0), (0.0, 2.0), (1.0, 2.0)) * 2


@inner
def release(w: Workspace) -> float:
    """End the tie of ``drift.py`` and move the drift. From here on ``w.now.output`` includes it."""
    clusters, drift = w.clusters, w.clusters.drift
    rows(w, w.now, np.bool_(True))
    for k in range(w.graph.outputs):
        copy(w.now.output[k], w.now.shifted[k])
    w.status.log_likelihood = family_score(w, w.now, np.bool_(True))
    for k in range(clusters.outputs):
        _move_stretches(w, k, np.int64(1), np.bool_(False))
        _move_stretches(w, k, 1 + below(w.stream, np.int64(8)), np.bool_(True))
        _move_stretches(w, k, 1 + below(w.stream, np.int64(LONGEST_STRETCH)), np.bool_(True))
    _move_prior(w)
    for k in range(clusters.outputs):
        for c in range(len(drift.pull)):
            clusters.parameters[FIRST_EFFECT + k * len(drift.pull) + c] = drift.effects[k, c]
    return w.status.log_likelihood


@inner
def _move_stretches(w: Workspace, k: int, length: int, newton: bool) -> None:
    """Make a Metropolis-Hastings step on each stretch of ``length`` blocks, for output k.

    One block between two stretches stays fixed, which makes them independent. A Newton proposal is a Gibbs
    step under Normal noise, and a random walk escapes from the tails.
    """
    drift, blocks = w.clusters.drift, len(w.clusters.drift.pull)
    effects, proposed, offset = drift.effects[k], drift.proposed[k], below(w.stream, length + 1)
    sharpness = 1.0 if newton else 0.25 * 0.05 ** uniform(w.stream)
    for other in range(w.clusters.outputs):
        copy(drift.proposed[other], drift.effects[other])
    for edge in range(-offset, blocks, length + 1):
        start, stop = max(edge, 0), min(edge + length, blocks)
        if start < stop:
            before, step = _approximate(w, w.now, k, effects, start, stop, newton), 0.0
            for c in range(stop - 1, start - 1, -1):
                noise = normal(w.stream) * math.sqrt(drift.inverse[c] / sharpness)
                step = drift.pull[c] * drift.inverse[c] + drift.carry[c] * step + noise
                proposed[c] += step
            drift.sums[start] = before + _log_proposal(drift, effects, proposed, start, stop, sharpness)
    _score_proposed(w, w.trial)
    for edge in range(-offset, blocks, length + 1):
        start, stop = max(edge, 0), min(edge + length, blocks)
        if start < stop:
            after = _approximate(w, w.trial, k, proposed, start, stop, newton)
            log_back = _log_proposal(drift, proposed, effects, start, stop, sharpness)
            if not passes(w.stream, after + log_back - drift.sums[start]):
                for c in range(start, stop):
                    proposed[c] = effects[c]
    _adopt_proposed(w)


@inner
def _approximate(
    w: Workspace, f: Forward, k: int, effects: np.ndarray, start: int, stop: int, newton: bool
) -> float:
    """Set up the Normal proposal for a stretch's step from ``effects``, and return its log density there."""
    drift, first, beta = w.clusters.drift, w.clusters.first, w.status.beta
    left = drift.link[start - 1] * effects[start - 1] if start else 0.0
    log_density = left * effects[start]
    for c in range(start, stop):
        right = drift.link[c] * effects[min(c + 1, len(effects) - 1)]
        log_density += effects[c] * (right - 0.5 * drift.diagonal[c] * effects[c])
        slope, curve = left + right - drift.diagonal[c] * effects[c], 0.0
        for i in range(first[c], first[c + 1]):
            slope += beta * f.slope[k, i]
            curve += f.curve[k, i]
            log_density += beta * f.table.weight[i] * f.term[i]
        drift.pull[c], drift.curve[c], left = slope if newton else 0.0, curve, drift.link[c] * effects[c]
    factor(drift, drift.curve, beta, start, stop)
    for c in range(start + 1, stop):
        drift.pull[c] += drift.carry[c - 1] * drift.pull[c - 1]
    return log_density


@inner
def _log_proposal(
    drift: Drift, here: np.ndarray, there: np.ndarray, start: int, stop: int, sharpness: float
) -> float:
    """Return the log density of a step under the proposal that ``_approximate`` has set up."""
    total, later = 0.0, 0.0
    for c in range(stop - 1, start - 1, -1):
        noise = there[c] - here[c] - drift.pull[c] * drift.inverse[c] - drift.carry[c] * later
        total -= 0.5 * sharpness * noise**2 / drift.inverse[c]
        later = there[c] - here[c]
    return total - _half_log_covariance(drift, start, stop)


@inner
def _half_log_covariance(drift: Drift, start: int, stop: int) -> float:
    """Return half the log determinant of the factored matrix's inverse, taking few logarithms."""
    total, product = 0.0, 1.0
    for c in range(start, stop):
        product *= drift.inverse[c]
        if not 1e-100 < product < 1e100:
            total, product = total + math.log(product), 1.0
    return 0.5 * (total + math.log(product))


@inner
def _score_proposed(w: Workspace, f: Forward) -> float:
    """Give ``f`` the current outputs with the proposed drift in place of the current one, and score it."""
    drift, first = w.clusters.drift, w.clusters.first
    for k in range(w.graph.outputs):
        into = f.output[k]
        copy(into, w.now.output[k])
        for c in range(len(drift.pull) if k < w.clusters.outputs else 0):
            step = drift.proposed[k, c] - drift.effects[k, c]
            for i in range(first[c], first[c + 1]):
                into[i] += step
    return family_score(w, f, np.bool_(True))


@inner
def _adopt_proposed(w: Workspace) -> None:
    w.status.log_likelihood = _score_proposed(w, w.now)
    for k in range(w.clusters.outputs):
        copy(w.clusters.drift.effects[k], w.clusters.drift.proposed[k])


@inner
def _move_prior(w: Workspace) -> None:
    """Move the scale and the memory together with the drift, by Murray and Adams's (2010) surrogate data.

    The surrogate is a noisy copy of the drift, about as informative as the rows. It stays fixed, and so do
    the drift's standardised residuals from its posterior given the surrogate.
    """
    drift, parameters, beta = w.clusters.drift, w.clusters.parameters, w.status.beta
    for k in range(w.clusters.outputs):
        for c in range(len(drift.pull)):
            precision = beta * drift.information[c]
            drift.surrogate[k, c] = precision * drift.effects[k, c] + math.sqrt(precision) * normal(w.stream)
    before = _log_marginal(w, parameters[SCALE], parameters[MEMORY], np.bool_(True))
    for along_scale, along_memory in DIRECTIONS:
        step = 1.2 * normal(w.stream) * 0.15 ** uniform(w.stream)
        scale = parameters[SCALE] * math.exp(along_scale * step)
        memory = parameters[MEMORY] * math.exp(along_memory * step)
        after = _log_marginal(w, scale, memory, np.bool_(False))
        if passes(w.stream, after - before + beta * (_score_proposed(w, w.trial) - w.status.log_likelihood)):
            parameters[SCALE], parameters[MEMORY], before = scale, memory, after
            _adopt_proposed(w)


@inner
def _log_marginal(w: Workspace, scale: float, memory: float, is_current: bool) -> float:
    """Return the log density of the surrogate and of the two parameters' logarithms.

    At the current parameters this finds the drift's residuals. At others it proposes the drift that has them.
    """
    drift, (centre, spread) = w.clusters.drift, w.clusters.drift.log_memory
    blocks, total = len(drift.pull), set_prior(drift, scale, memory)
    factor(drift, drift.information, w.status.beta, np.int64(0), blocks)
    total = w.clusters.outputs * (total + _half_log_covariance(drift, np.int64(0), blocks))
    for k in range(w.clusters.outputs):
        pull = carry = later = 0.0
        for c in range(blocks):
            pull = drift.surrogate[k, c] + carry * pull
            drift.pull[c], carry = pull, drift.carry[c]
            total += 0.5 * pull**2 * drift.inverse[c]
        for c in range(blocks - 1, -1, -1):
            mean = drift.pull[c] * drift.inverse[c] + drift.carry[c] * later
            if is_current:
                drift.residuals[k, c] = (drift.effects[k, c] - mean) / math.sqrt(drift.inverse[c])
            later = drift.proposed[k, c] = mean + drift.residuals[k, c] * math.sqrt(drift.inverse[c])
    log_prior = math.log(scale) - 0.5 * (scale / w.clusters.prior_scale) ** 2
    return total + log_prior - 0.5 * ((math.log(memory) - centre) / spread) ** 2
