"""What the moves share: evaluating a small change from the cached activations, and accepting it."""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.forward import outgoing, sums_of
from bayesnet_select.kernel.random import passes
from bayesnet_select.kernel.scoring import score
from bayesnet_select.kernel.signs import keeps_signs
from bayesnet_select.kernel.state import Forward, Workspace
from bayesnet_select.kernel.structure import switch
from bayesnet_select.kernel.vectors import activate, add_scaled, copy, fill


@inner
def accept(w: Workspace, move: int, log_ratio: float) -> bool:
    """Make the Metropolis-Hastings decision, and tally it under ``move``.

    ``w.weights`` must hold the proposal, which is refused if it breaks a monotone constraint.
    """
    w.tried[move] += 1
    accepted = passes(w.stream, log_ratio) and keeps_signs(w)
    w.accepted[move] += accepted
    return accepted


@inner
def likelihood_gain(w: Workspace, log_likelihood: float) -> float:
    """Return the tempered log-likelihood ratio of a proposal to the current state."""
    return w.status.beta * (log_likelihood - w.status.log_likelihood)


@inner
def try_connection(w: Workspace, target: int, source: int, change: float) -> float:
    """Fill the trial as if one weight had changed, and return its log-likelihood."""
    now, trial, units, fan_in = w.now, w.trial, w.graph.units, w.graph.fan_in
    values = now.table.X[source] if source < fan_in else now.activation[source - fan_in]
    if target < units:
        pre, old, new = trial.pre[target], now.activation[target], trial.activation[target]
        copy(pre, now.pre[target])
        add_scaled(pre, change, values)
        activate(new, pre)
        for k in range(w.graph.outputs):
            output, before, weight = trial.output[k], now.output[k], outgoing(w, target, k)
            for i in range(len(output)):
                output[i] = before[i] + weight * (new[i] - old[i])
    else:
        for k in range(w.graph.outputs):
            copy(trial.output[k], now.output[k])
        add_scaled(trial.output[target - units], change, values)
    return score(w, trial, np.bool_(True))


@inner
def activate_candidate(w: Workspace, f: Forward, unit: int, count: int) -> None:
    """Compute the activation of the candidate unit, which has ``count`` sources."""
    sums = sums_of(f, unit)
    fill(sums, 0.0)
    for c in range(count):
        add_scaled(sums, w.candidate.incoming[c], f.table.X[w.candidate.sources[c]])
    activate(f.activation[unit], sums)


@inner
def try_unit(w: Workspace, unit: int, count: int, born: bool) -> float:
    """Fill the trial with the candidate unit added or taken away, and return its log-likelihood."""
    if born:
        activate_candidate(w, w.trial, unit, count)
    activation = w.trial.activation[unit] if born else w.now.activation[unit]
    for k in range(w.graph.outputs):
        output, before, shift = w.trial.output[k], w.now.output[k], w.candidate.shift[k]
        weight = w.candidate.outgoing[k] if born else -w.candidate.outgoing[k]
        for i in range(len(output)):
            output[i] = before[i] + weight * (activation[i] - shift)
    return score(w, w.trial, np.bool_(True))


@inner
def read_candidate(w: Workspace, unit: int) -> int:
    """Make a live unit the candidate, and return its number of sources."""
    candidate, first, count = w.candidate, w.graph.first[unit], 0
    for source in range(w.graph.fan_in):
        if w.on[first + source]:
            candidate.sources[count], candidate.incoming[count] = source, w.weights[first + source]
            count += 1
    for k in range(w.graph.outputs):
        candidate.feeds[k] = w.on[w.graph.first[w.graph.units + k] + w.graph.fan_in + unit]
        candidate.outgoing[k], candidate.shift[k] = outgoing(w, unit, k), 0.0
    return count


@inner
def switch_candidate(w: Workspace, unit: int, count: int, on: bool) -> None:
    """Put the candidate into the network, with its weights, or take it out."""
    candidate, graph = w.candidate, w.graph
    for c in range(count):
        switch(w, unit, candidate.sources[c], on)
        w.weights[graph.first[unit] + candidate.sources[c]] = candidate.incoming[c] if on else 0.0
    for k in range(graph.outputs):
        if candidate.feeds[k]:
            switch(w, graph.units + k, graph.fan_in + unit, on)
            w.weights[graph.first[graph.units + k] + graph.fan_in + unit] = (
                candidate.outgoing[k] if on else 0.0
            )


@inner
def laplace(w: Workspace, layer: int, slope: float, curve: float) -> tuple[float, float, float]:
    """Approximate one weight's conditional by a Normal, from the slope and the curvature at zero.

    Return its mean, its precision, and the log Bayes factor for having the weight at all.
    """
    variance, status = w.variance[layer], w.status
    precision = status.beta * curve + status.prior_beta / variance
    mean = status.beta * slope / precision
    log_prior_height = -0.5 * status.prior_beta * math.log(2 * math.pi * variance)
    return (
        mean,
        precision,
        0.5 * (precision * mean * mean - math.log(precision / (2 * math.pi))) + log_prior_height,
    )
