"""Liang's births, deaths and blocked Metropolis move, with the corrections in docs/method.md."""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.forward import adopt, evaluate
from bayesnet_select.kernel.maths import log_normal
from bayesnet_select.kernel.random import below, normal, uniform
from bayesnet_select.kernel.state import BIRTH, DEATH, METROPOLIS, Workspace
from bayesnet_select.kernel.structure import list_live, log_structure, log_weight, switch, weight_energy
from bayesnet_select.kernel.trials import (
    accept,
    likelihood_gain,
    read_candidate,
    switch_candidate,
    try_connection,
    try_unit,
)


@inner
def paper_move(w: Workspace) -> float:
    """Make a birth, a death or a Metropolis move, and return the log-likelihood."""
    u, birth = uniform(w.stream), _birth_chance(w, w.status.size)
    if u < birth:
        _birth(w)
    elif u < birth + _death_chance(w, w.status.size):
        _death(w)
    else:
        _metropolis(w)
    return w.status.log_likelihood


@inner
def _birth_chance(w: Workspace, size: int) -> float:
    return 0.0 if size == len(w.on) else 2 / 3 if size == w.prior.min_size else 1 / 3


@inner
def _death_chance(w: Workspace, size: int) -> float:
    return 0.0 if size == w.prior.min_size else 2 / 3 if size == len(w.on) else 1 / 3


@inner
def _birth(w: Workspace) -> None:
    connection = below(w.stream, len(w.on))
    while w.on[connection]:
        connection = below(w.stream, len(w.on))
    target, source, unit = _ends(w, connection)
    spread = math.sqrt(_sample_variance(w))
    if unit < 0 or w.counts.entering[unit]:
        _type_one(w, target, source, spread * normal(w.stream))
        return
    candidate, is_incoming = w.candidate, target == unit
    candidate.sources[0] = source if is_incoming else below(w.stream, w.graph.fan_in)
    candidate.incoming[0] = spread * normal(w.stream)
    output = below(w.stream, w.graph.outputs) if is_incoming else target - w.graph.units
    for k in range(w.graph.outputs):
        candidate.feeds[k], candidate.outgoing[k], candidate.shift[k] = k == output, 0.0, 0.0
    candidate.outgoing[output] = spread * normal(w.stream)
    _type_two(w, unit)


@inner
def _death(w: Workspace) -> None:
    list_live(w)
    while True:
        target, source, unit = _ends(w, w.live.connection[below(w.stream, w.status.size)])
        if unit < 0 or (w.counts.entering[unit] if target == unit else w.counts.leaving[unit]) > 1:
            _type_one(w, target, source, 0.0)
            return
        if w.counts.entering[unit] == 1 and w.counts.leaving[unit] == 1:
            read_candidate(w, unit)
            _type_two(w, unit)
            return


@inner
def _type_one(w: Workspace, target: int, source: int, new: float) -> None:
    """Propose Liang's type I jump, in which one connection is born with the weight ``new``, or dies."""
    connection = w.graph.first[target] + source
    born, old = not w.on[connection], w.weights[connection]
    log_odds, variance = -_log_side(w, not born), _sample_variance(w)
    switch(w, target, source, born)
    w.weights[connection] = new
    log_odds += _log_side(w, born)
    variance = variance if born else _sample_variance(w)
    log_odds += (1.0 if born else -1.0) * _log_weight_odds(w, connection, new + old, variance)
    log_likelihood = try_connection(w, target, source, new - old)
    if accept(w, BIRTH if born else DEATH, log_odds + likelihood_gain(w, log_likelihood)):
        adopt(w, log_likelihood, target, min(target + 1, w.graph.units))
    else:
        switch(w, target, source, not born)
        w.weights[connection] = old


@inner
def _type_two(w: Workspace, unit: int) -> None:
    """Propose Liang's type II jump, in which a unit with one connection in and one out is born or dies."""
    graph, one, born = w.graph, np.int64(1), w.counts.entering[unit] == 0
    log_odds, variance = -_log_side(w, not born), _sample_variance(w)
    switch_candidate(w, unit, one, born)
    log_odds += _log_side(w, born)
    variance = variance if born else _sample_variance(w)
    # Either connection may be picked first in a birth, and either may be picked in a death.
    log_birth_odds = math.log(2 / (1 / graph.outputs + 1 / graph.fan_in))
    log_birth_odds += _log_weight_odds(w, graph.first[unit], w.candidate.incoming[0], variance)
    for k in range(graph.outputs):
        if w.candidate.feeds[k]:
            connection = graph.first[graph.units + k] + graph.fan_in + unit
            log_birth_odds += _log_weight_odds(w, connection, w.candidate.outgoing[k], variance)
    log_odds += log_birth_odds if born else -log_birth_odds
    log_likelihood = try_unit(w, unit, one, born)
    if accept(w, BIRTH if born else DEATH, log_odds + likelihood_gain(w, log_likelihood)):
        adopt(w, log_likelihood, unit, unit + 1)
    else:
        switch_candidate(w, unit, one, not born)


@inner
def _log_side(w: Workspace, larger: bool) -> float:
    """Return the tempered log prior at one end of a jump, plus the log chance of choosing that jump."""
    size = w.status.size
    if size < w.prior.min_size:
        return -math.inf
    chance = _death_chance(w, size) / _deletable(w) if larger else _birth_chance(w, size) / (len(w.on) - size)
    return w.status.prior_beta * log_structure(w) + math.log(chance)


@inner
def _log_weight_odds(w: Workspace, connection: int, weight: float, variance: float) -> float:
    return w.status.prior_beta * log_weight(w, connection, weight) - log_normal(weight, 0.0, 1 / variance)


@inner
def _deletable(w: Workspace) -> int:
    """Count the connections that may die. A unit's only one on a side may not, if the other has several."""
    count = w.status.size
    for unit in range(w.graph.units):
        count -= (w.counts.entering[unit] == 1) != (w.counts.leaving[unit] == 1)
    return count


@inner
def _sample_variance(w: Workspace) -> float:
    total, squares, size = 0.0, 0.0, w.status.size
    for weight in w.weights:
        total += weight
        squares += weight * weight
    return (squares - total * total / size) / (size - 1)


@inner
def _ends(w: Workspace, connection: int) -> tuple[int, int, int]:
    """Return a connection's target, its source, and the unit at either end, or else a negative number."""
    target = 0
    while w.graph.first[target + 1] <= connection:
        target += 1
    source = connection - w.graph.first[target]
    return target, source, target if target < w.graph.units else source - w.graph.fan_in


@inner
def _metropolis(w: Workspace) -> None:
    """Move each block of live weights a Normal distance in a uniformly random direction."""
    live, size = w.live, w.status.size
    list_live(w)
    for start in range(0, size, w.effort.block_size):
        stop, length, before = min(start + w.effort.block_size, size), 0.0, weight_energy(w)
        for c in range(start, stop):
            live.saved[c], live.momentum[c] = w.weights[live.connection[c]], normal(w.stream)
            length += live.momentum[c] ** 2
        distance = w.status.step_size * normal(w.stream) / math.sqrt(length)
        for c in range(start, stop):
            w.weights[live.connection[c]] += distance * live.momentum[c]
        log_likelihood = evaluate(w, w.trial, np.bool_(True))
        log_ratio = likelihood_gain(w, log_likelihood) + w.status.prior_beta * (before - weight_energy(w))
        if accept(w, np.int64(METROPOLIS), log_ratio):
            adopt(w, log_likelihood, np.int64(0), w.graph.units)
        else:
            for c in range(start, stop):
                w.weights[live.connection[c]] = live.saved[c]
