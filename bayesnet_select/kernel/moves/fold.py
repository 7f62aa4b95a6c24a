"""A move that folds some of an output's shortcuts into a new unit, or unfolds a unit into shortcuts.

``v tanh(w x / v)`` is ``w x`` where that is small, which for a classifier is where the rows are in doubt.
Single births and deaths cannot cross between the two, since a network that is half of each fits badly.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.forward import adopt, evaluate
from bayesnet_select.kernel.maths import log_normal
from bayesnet_select.kernel.random import below, normal, uniform
from bayesnet_select.kernel.state import FOLD, OUTPUT_LAYER, Workspace
from bayesnet_select.kernel.structure import list_live, log_prior, nth_unit, switch
from bayesnet_select.kernel.trials import accept, likelihood_gain, read_candidate, switch_candidate

# A log-normal factor with these parameters makes the unit steeper, to make up for the tanh's levelling off.
STEEPER, STEEPER_SPREAD = 0.3, 0.3
LEFT_PRECISION = 4.0  # A bias that is always on leaves behind a Normal remainder with this precision.


@inner
def fold_move(w: Workspace) -> None:
    """Propose a fold or its reverse. ``w.live`` must be up to date, and it stays so."""
    candidate, units, born = w.candidate, w.graph.units, uniform(w.stream) < 0.5
    k, absent = below(w.stream, w.graph.outputs), units - w.status.units
    if (absent if born else w.status.units) == 0:
        return
    unit = nth_unit(w, below(w.stream, absent if born else w.status.units), not born)
    count = _draw_fold(w, k) if born else _read_fold(w, k, unit)
    if count == 0:
        return
    bias, steeper = w.graph.first[units + k], math.exp(STEEPER + STEEPER_SPREAD * normal(w.stream))
    factor = steeper / candidate.outgoing[k]  # It turns a shortcut's weight into the unit's.
    left = 0.0
    if w.prior.biases_always_on:
        left = normal(w.stream) / math.sqrt(LEFT_PRECISION) if born else w.weights[bias]
    for c in range(count * born):
        source = candidate.sources[c]
        candidate.incoming[c] = factor * (w.weights[bias + source] - (source == 0) * left)

    log_before = log_prior(w)
    log_odds = _log_odds(w, k, count, factor, left) if born else 0.0
    _fold(w, k, unit, count, factor, left, born)
    log_odds = log_odds if born else -_log_odds(w, k, count, factor, left)
    log_odds += w.status.prior_beta * (log_prior(w) - log_before)
    log_likelihood = evaluate(w, w.trial, np.bool_(True))
    if accept(w, np.int64(FOLD), likelihood_gain(w, log_likelihood) + log_odds):
        adopt(w, log_likelihood, unit, unit + 1)
    else:
        _fold(w, k, unit, count, factor, left, not born)


@inner
def _draw_fold(w: Workspace, k: int) -> int:
    """Choose all of the output's shortcuts, or each with chance one half, and return their number."""
    candidate, live, count, takes_all = w.candidate, w.live, 0, uniform(w.stream) < 0.5
    for c in range(live.first[w.graph.units + k], live.first[w.graph.units + k + 1]):
        source = live.source[c]
        if source < w.graph.fan_in and (takes_all or _is_split(w, source) or uniform(w.stream) < 0.5):
            candidate.sources[count] = source
            count += 1
    for other in range(w.graph.outputs):
        candidate.feeds[other] = other == k
    candidate.outgoing[k] = normal(w.stream) * math.sqrt(w.variance[OUTPUT_LAYER])
    return count


@inner
def _read_fold(w: Workspace, k: int, unit: int) -> int:
    """Make the unit the candidate and return its number of sources, or 0 if no fold could have made it."""
    first = w.graph.first[w.graph.units + k]
    if w.counts.leaving[unit] > 1 or not w.on[first + w.graph.fan_in + unit]:
        return 0
    count = read_candidate(w, unit)
    for c in range(count):
        if w.on[first + w.candidate.sources[c]] and not _is_split(w, w.candidate.sources[c]):
            return 0
    return count


@inner
def _is_split(w: Workspace, source: int) -> bool:
    """Return True for a bias that is always on, which the unit and the output then share."""
    return source == 0 and w.prior.biases_always_on


@inner
def _fold(w: Workspace, k: int, unit: int, count: int, factor: float, left: float, born: bool) -> None:
    target = w.graph.units + k
    switch_candidate(w, unit, count, born)
    for c in range(count):
        source = w.candidate.sources[c]
        folded = 0.0 if born else w.candidate.incoming[c] / factor
        w.weights[w.graph.first[target] + source] = folded + (source == 0) * left
        if not _is_split(w, source):
            switch(w, target, source, not born)
    list_live(w)


@inner
def _log_odds(w: Workspace, k: int, count: int, factor: float, left: float) -> float:
    """Return the proposal's and the Jacobian's part of a fold's log ratio. The unit must be unfolded."""
    live, shortcuts, units = w.live, 0, w.status.units
    for c in range(live.first[w.graph.units + k], live.first[w.graph.units + k + 1]):
        shortcuts += live.source[c] < w.graph.fan_in
    free = shortcuts - w.prior.biases_always_on
    log_chance = math.log(0.5 * (count == shortcuts) + 0.5 * math.exp(-free * math.log(2.0)))
    log_chance += log_normal(w.candidate.outgoing[k], 0.0, 1 / w.variance[OUTPUT_LAYER])
    if w.prior.biases_always_on:
        log_chance += log_normal(left, 0.0, LEFT_PRECISION)
    return math.log((w.graph.units - units) / (units + 1)) + count * math.log(abs(factor)) - log_chance
