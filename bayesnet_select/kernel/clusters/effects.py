"""Moves on the clusters' effects and on their standard deviations, while the network is held fixed."""

import math

import numpy as np

from bayesnet_select.kernel.clusters.tie import place_of, rows
from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import clamp, log_normal
from bayesnet_select.kernel.random import gamma, normal, passes, uniform
from bayesnet_select.kernel.scoring import family_score
from bayesnet_select.kernel.state import Forward, Workspace
from bayesnet_select.kernel.vectors import copy

LONGEST_NEWTON_STEP = 1.0


@inner
def release(w: Workspace) -> float:
    """End the tie of ``tie.py`` and move the effects. From here on ``w.now.output`` includes them."""
    clusters, outputs = w.clusters, w.clusters.outputs
    rows(w, w.now, np.bool_(True))
    for k in range(w.graph.outputs):
        copy(w.now.output[k], w.now.shifted[k])
    w.status.log_likelihood = family_score(w, w.now, np.bool_(True))
    for j in range(clusters.used):
        for k in range(outputs):
            _move_effects(w, j, k, np.bool_(True))
            _move_effects(w, j, k, np.bool_(False))
        _draw_scale(w, j)
        _stretch(w, j)
        for k in range(outputs):
            for c in range(len(clusters.step)):
                clusters.parameters[place_of(w, j, c, k)] = clusters.effects[k, c, j]
    return w.status.log_likelihood


@inner
def _move_effects(w: Workspace, j: int, k: int, newton: bool) -> None:
    """Make a Metropolis-Hastings step on each cluster's effect j on output k.

    A Newton proposal mixes best, and a random walk escapes from the tails.
    """
    effects, step = w.clusters.effects[k], w.clusters.step
    for c in range(len(step)):
        mean, precision, _ = _proposal(w, w.now, j, c, k, effects[c, j], newton)
        step[c] = mean + normal(w.stream) / math.sqrt(precision)
    for other in range(w.graph.outputs):
        copy(w.trial.output[other], w.now.output[other])
    _add_steps(w, w.trial.output[k], j)
    family_score(w, w.trial, np.bool_(True))
    for c in range(len(step)):
        mean, precision, before = _proposal(w, w.now, j, c, k, effects[c, j], newton)
        back_mean, back_precision, after = _proposal(w, w.trial, j, c, k, effects[c, j] + step[c], newton)
        log_back = log_normal(-step[c], back_mean, back_precision) - log_normal(step[c], mean, precision)
        step[c] = step[c] if passes(w.stream, after - before + log_back) else 0.0
        effects[c, j] += step[c]
    _add_steps(w, w.now.output[k], j)
    w.status.log_likelihood = family_score(w, w.now, np.bool_(True))


@inner
def _proposal(
    w: Workspace, f: Forward, j: int, c: int, k: int, effect: float, newton: bool
) -> tuple[float, float, float]:
    """Return the mean and the precision of one effect's proposed step, and its cluster's log density."""
    clusters, beta, prior = w.clusters, w.status.beta, w.clusters.parameters[j] ** -2
    slope, precision, log_density = -prior * effect, prior, -0.5 * prior * effect**2
    for i in range(clusters.first[c], clusters.first[c + 1]):
        slope += beta * f.slope[k, i] * clusters.design[i, j]
        precision += beta * f.curve[k, i] * clusters.design[i, j] ** 2
        log_density += beta * f.table.weight[i] * f.term[i]
    if not newton:
        return 0.0, precision / 4, log_density
    return clamp(slope / precision, LONGEST_NEWTON_STEP), precision, log_density


@inner
def _add_steps(w: Workspace, into: np.ndarray, j: int) -> None:
    clusters = w.clusters
    for c in range(len(clusters.step)):
        for i in range(clusters.first[c], clusters.first[c + 1]):
            into[i] += clusters.step[c] * clusters.design[i, j]


@inner
def _draw_scale(w: Workspace, j: int) -> None:
    """Propose a standard deviation under a flat prior on its logarithm, and correct for the true prior."""
    clusters, squares = w.clusters, 0.0
    for k in range(w.clusters.outputs):
        for c in range(len(clusters.step)):
            squares += clusters.effects[k, c, j] ** 2
    scale = math.sqrt(0.5 * squares / gamma(w.stream, 0.5 * w.clusters.outputs * len(clusters.step)))
    if passes(w.stream, _log_prior_change(w, j, scale)):
        clusters.parameters[j] = scale


@inner
def _stretch(w: Workspace, j: int) -> None:
    """Multiply a standard deviation and its effects by one factor. With little data, neither moves alone."""
    clusters, step = w.clusters, w.clusters.step
    factor = math.exp(normal(w.stream) * 0.02 ** uniform(w.stream))
    for k in range(w.graph.outputs):
        copy(w.trial.output[k], w.now.output[k])
    for k in range(w.clusters.outputs):
        for c in range(len(step)):
            step[c] = (factor - 1) * clusters.effects[k, c, j]
        _add_steps(w, w.trial.output[k], j)
    gain = w.status.beta * (family_score(w, w.trial, np.bool_(True)) - w.status.log_likelihood)
    if passes(w.stream, gain + _log_prior_change(w, j, factor * clusters.parameters[j])):
        clusters.parameters[j] *= factor
        for k in range(w.clusters.outputs):
            copy(w.now.output[k], w.trial.output[k])
            for c in range(len(step)):
                clusters.effects[k, c, j] *= factor
        w.status.log_likelihood = family_score(w, w.now, np.bool_(True))


@inner
def _log_prior_change(w: Workspace, j: int, scale: float) -> float:
    """Return the change in the log prior density of a standard deviation's logarithm."""
    old = w.clusters.parameters[j]
    return math.log(scale / old) - 0.5 * (scale**2 - old**2) / w.clusters.prior_scale**2
