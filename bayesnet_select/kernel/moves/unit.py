"""Births and deaths of whole units, which may bring up to two new columns in with them.

The incoming weights come from their prior. The outgoing ones come from a Gaussian guess, which also
screens the birth before the network is evaluated. The output biases absorb the unit's mean.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.forward import adopt
from bayesnet_select.kernel.maths import log_normal
from bayesnet_select.kernel.random import below, normal, passes, uniform
from bayesnet_select.kernel.state import HIDDEN_LAYER, OUTPUT_LAYER, UNIT, Forward, Workspace
from bayesnet_select.kernel.structure import draw_column, log_structure, log_weight, nth_unit
from bayesnet_select.kernel.trials import (
    accept,
    activate_candidate,
    laplace,
    likelihood_gain,
    read_candidate,
    switch_candidate,
    try_unit,
)
from bayesnet_select.kernel.vectors import dot

NEW_COLUMN_CHANCES = (0.4, 0.35, 0.25)  # Two at once can find an interaction that has no main effect.


@inner
def unit_sweep(w: Workspace) -> None:
    listed_at = -1
    for _ in range(w.effort.unit_moves):
        absent = w.graph.units - w.status.units
        if uniform(w.stream) >= w.effort.birth_share:
            if w.status.units:
                _death(w, nth_unit(w, below(w.stream, w.status.units), np.bool_(True)))
        elif absent:
            if listed_at != w.accepted[UNIT]:
                listed_at = w.accepted[UNIT]
                _list_known(w)
            _birth(w, nth_unit(w, below(w.stream, absent), np.bool_(False)))


@inner
def _list_known(w: Workspace) -> None:
    count = 0
    for source in range(1, w.graph.fan_in):
        w.candidate.known[count] = source
        count += _is_in(w, source)


@inner
def _birth(w: Workspace, unit: int) -> None:
    candidate, count = w.candidate, _draw_candidate(w)
    if count == 0:
        return
    log_odds = _log_odds_of_wiring(w, unit, count)
    _centre(w, unit, count)
    log_screen = min(0.0, log_odds + _guess_outgoing(w, w.now, unit))
    if not passes(w.stream, log_screen):
        return
    for k in range(w.graph.outputs):
        if candidate.feeds[k]:
            candidate.outgoing[k] = candidate.mean[k] + normal(w.stream) / math.sqrt(candidate.precision[k])
    switch_candidate(w, unit, count, np.bool_(True))
    _decide(w, unit, count, try_unit(w, unit, count, np.bool_(True)), log_odds - log_screen, np.bool_(True))


@inner
def _death(w: Workspace, unit: int) -> None:
    count = read_candidate(w, unit)
    switch_candidate(w, unit, count, np.bool_(False))
    log_odds = _log_odds_of_wiring(w, unit, count)
    if not math.isfinite(log_odds):
        switch_candidate(w, unit, count, np.bool_(True))
        return
    _centre(w, unit, count)
    log_likelihood = try_unit(w, unit, count, np.bool_(False))
    log_screen = min(0.0, log_odds + _guess_outgoing(w, w.trial, unit))
    _decide(w, unit, count, log_likelihood, log_odds - log_screen, np.bool_(False))


@inner
def _decide(w: Workspace, unit: int, count: int, log_likelihood: float, log_odds: float, born: bool) -> None:
    """Add the outgoing weights' and the biases' part to a birth's ``log_odds``, and accept or undo."""
    candidate, sign, log_ratio = w.candidate, 1.0 if born else -1.0, likelihood_gain(w, log_likelihood)
    for k in range(w.graph.outputs):
        if candidate.feeds[k]:
            bias, weight = w.graph.first[w.graph.units + k], candidate.outgoing[k]
            log_odds += w.status.prior_beta * log_weight(w, bias + w.graph.fan_in + unit, weight)
            log_odds -= log_normal(weight, candidate.mean[k], candidate.precision[k])
            moved = w.weights[bias] - sign * weight * candidate.shift[k]
            log_ratio += w.status.prior_beta * (
                log_weight(w, bias, moved) - log_weight(w, bias, w.weights[bias])
            )
    if accept(w, np.int64(UNIT), log_ratio + sign * log_odds):
        for k in range(w.graph.outputs):
            w.weights[w.graph.first[w.graph.units + k]] -= sign * candidate.outgoing[k] * candidate.shift[k]
        adopt(w, log_likelihood, unit, unit + 1)
    else:
        switch_candidate(w, unit, count, not born)


@inner
def _known_chance(w: Workspace, source: int) -> float:
    """Return the chance that a new unit takes a column whose input is already in."""
    return w.prior.column_density[w.graph.width_class[w.graph.input_of[source]]]


@inner
def _is_in(w: Workspace, source: int) -> bool:
    return w.counts.by_input[w.graph.input_of[source]] > 0


@inner
def _draw_candidate(w: Workspace) -> int:
    """Draw a unit's connections and incoming weights. Return its number of sources, or 0 for no unit."""
    candidate, stream, columns = w.candidate, w.stream, w.graph.fan_in - 1
    u, count = uniform(stream), 0
    new = int(u > NEW_COLUMN_CHANCES[0]) + int(u > NEW_COLUMN_CHANCES[0] + NEW_COLUMN_CHANCES[1])
    if new > columns - w.status.columns_in:
        return 0
    while count < new:
        source = draw_column(w)
        if not _is_in(w, source) and (count == 0 or candidate.sources[0] != source):
            candidate.sources[count] = source
            count += 1
    candidate.sources[count] = 0
    count += w.prior.biases_always_on or uniform(stream) < 0.5
    for c in range(w.status.columns_in):
        if uniform(stream) < _known_chance(w, candidate.known[c]):
            candidate.sources[count] = candidate.known[c]
            count += 1
    for c in range(count):
        candidate.incoming[c] = normal(stream) * math.sqrt(w.variance[HIDDEN_LAYER])
    reached = False
    while not reached:
        for k in range(w.graph.outputs):
            candidate.feeds[k], candidate.outgoing[k] = uniform(stream) < w.prior.density, 0.0
            reached |= candidate.feeds[k]
    return count


@inner
def _log_odds_of_wiring(w: Workspace, unit: int, count: int) -> float:
    """Return a birth's log ratio without the likelihood and the outgoing weights. The unit must be out."""
    candidate, status, effort = w.candidate, w.status, w.effort
    log_odds = -status.prior_beta * log_structure(w) - _log_chance_of_wiring(w, count)
    log_odds += math.log((w.graph.units - status.units) / (status.units + 1) * (1 / effort.birth_share - 1))
    for c in range(count):
        log_odds += (status.prior_beta - 1) * log_weight(w, w.graph.first[unit], candidate.incoming[c])
    switch_candidate(w, unit, count, np.bool_(True))
    log_odds += status.prior_beta * log_structure(w)
    switch_candidate(w, unit, count, np.bool_(False))
    return log_odds


@inner
def _log_chance_of_wiring(w: Workspace, count: int) -> float:
    """Return the log chance that ``_draw_candidate`` picks these sources and outputs."""
    log_chance, new, reached, outputs, density = 0.0, 0, 0, w.graph.outputs, w.prior.density
    for width, chance in enumerate(w.prior.column_density):
        log_chance += w.counts.inputs_by_width[width] * w.graph.widths[width] * math.log1p(-chance)
    out, ways = w.status.attention_out, 0.0
    for source in w.candidate.sources[:count]:
        if source > 0 and _is_in(w, source):
            log_chance += math.log(_known_chance(w, source) / (1 - _known_chance(w, source)))
        elif source > 0:
            attention = w.graph.attention[w.graph.input_of[source]]
            log_chance += math.log(attention)
            new, ways = new + 1, ways + 1 / (out - attention)  # Either of two may be drawn first.
    if new >= len(NEW_COLUMN_CHANCES):
        return -math.inf
    for k in range(outputs):
        reached += w.candidate.feeds[k]
    orders = (1.0, 1 / out, ways / out)[new] * (1.0 if w.prior.biases_always_on else 0.5)
    log_chance += math.log(NEW_COLUMN_CHANCES[new] * orders / (1 - (1 - density) ** outputs))
    return log_chance + reached * math.log(density) + (outputs - reached) * math.log1p(-density)


@inner
def _centre(w: Workspace, unit: int, count: int) -> None:
    """Activate the candidate in float32, and set the shift of each output whose bias can absorb its mean."""
    activate_candidate(w, w.rough, unit, count)
    weight = w.rough.table.weight
    mean = dot(w.rough.activation[unit], weight) / max(dot(w.rough.table.X[0], weight), 1e-30)
    for k in range(w.graph.outputs):
        w.candidate.shift[k] = mean if w.on[w.graph.first[w.graph.units + k]] else 0.0


@inner
def _guess_outgoing(w: Workspace, without: Forward, unit: int) -> float:
    """Set the outgoing weights' proposals from the network without the unit. Return the log Bayes factor."""
    candidate, activation, total = w.candidate, w.rough.activation[unit], 0.0
    for k in range(w.graph.outputs):
        if candidate.feeds[k]:
            slopes, curves, shift = without.slope[k], without.curve[k], np.float32(candidate.shift[k])
            slope, curve = np.float32(0), np.float32(0)
            for i in range(len(activation)):
                slope += slopes[i] * (activation[i] - shift)
                curve += curves[i] * (activation[i] - shift) * (activation[i] - shift)
            guess = laplace(w, np.int64(OUTPUT_LAYER), np.float64(slope), np.float64(curve))
            candidate.mean[k], candidate.precision[k] = guess[0], guess[1]
            total += guess[2]
    return total
