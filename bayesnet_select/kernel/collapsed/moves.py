"""Proposals that change the basis of output k, each accepted or rejected under the stand-in alone.

They leave alone the units that also feed another output, since the sweep holds the other outputs fixed.
"""

import math

import numpy as np

from bayesnet_select.kernel.collapsed.basis import log_gain, log_loss, measure, place_of, remove, take
from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import log_normal
from bayesnet_select.kernel.random import below, normal, passes, uniform
from bayesnet_select.kernel.state import GROW, HIDDEN_LAYER, LINK, SHORTCUT, STEP, SWAP, Workspace
from bayesnet_select.kernel.structure import draw_column, log_structure, nth_unit, switch
from bayesnet_select.kernel.trials import read_candidate, switch_candidate
from bayesnet_select.kernel.vectors import fill

NO_COLUMNS, ONE_MORE = 0.04, 0.5  # A new unit has no column, or else a geometric number, with these chances.
NEWCOMER = 0.5  # An input that is out is offered to a unit as often as one with this many connections.


@inner
def flip_shortcut(w: Workspace, k: int) -> bool:
    """Propose to add or to drop a shortcut."""
    target, source = w.graph.units + k, draw_column(w)
    place, before = place_of(w, source), log_structure(w)
    switch(w, target, source, place < 0)
    if place < 0:
        measure(w, k, source, np.int64(0))
    log_factor = log_gain(w, k, source, place) if place < 0 else -log_loss(w, k, place)
    if not decide(w, np.int64(SHORTCUT), log_factor + _structure_gain(w, before)):
        switch(w, target, source, place >= 0)
        return False
    if place < 0:
        take(w, source, place)
    else:
        remove(w, place)
    return True


@inner
def bear_unit(w: Workspace, k: int) -> bool:
    """Propose a new unit, with incoming weights from their prior."""
    candidate, absent = w.candidate, w.graph.units - w.status.units
    if absent == 0:
        return False
    candidate.sources[0], count, more = 0, 1, uniform(w.stream) > NO_COLUMNS
    while more:
        source = _draw_source(w)
        if _position(w, source, count) >= 0:
            return False
        candidate.sources[count], count, more = source, count + 1, uniform(w.stream) < ONE_MORE
    for c in range(count):
        candidate.incoming[c] = normal(w.stream) * math.sqrt(w.variance[HIDDEN_LAYER])
    for other in range(w.graph.outputs):
        candidate.feeds[other], candidate.outgoing[other] = other == k, 0.0
    unit, before = nth_unit(w, below(w.stream, absent), np.bool_(False)), log_structure(w)
    log_ratio = _log_birth_odds(w, count, _count_units(w) + 1)
    switch_candidate(w, unit, count, np.bool_(True))
    if _offer(w, k, unit, count, np.int64(GROW), log_ratio + _structure_gain(w, before)):
        return True
    switch_candidate(w, unit, count, np.bool_(False))
    return False


@inner
def kill_unit(w: Workspace, k: int) -> bool:
    """Propose the reverse of ``bear_unit``."""
    unit = _pick_unit(w, k)
    if unit < 0 or not w.on[w.graph.first[unit]]:
        return False
    count, place, before = read_candidate(w, unit), place_of(w, w.graph.fan_in + unit), log_structure(w)
    switch_candidate(w, unit, count, np.bool_(False))
    log_ratio = (
        _structure_gain(w, before) - _log_birth_odds(w, count, _count_units(w)) - log_loss(w, k, place)
    )
    if not decide(w, np.int64(GROW), log_ratio):
        switch_candidate(w, unit, count, np.bool_(True))
        return False
    remove(w, place)
    w.stand_in.changed[unit] = True
    return True


@inner
def _log_birth_odds(w: Workspace, count: int, feeding: int) -> float:
    """Return a birth's log ratio without the likelihood and the structure prior. The unit must be out."""
    columns, log_odds = count - 1, math.log((w.graph.units - w.status.units) / feeding)
    log_odds -= math.log(
        (1 - NO_COLUMNS) * (1 - ONE_MORE) * ONE_MORE ** (columns - 1) if columns else NO_COLUMNS
    )
    for c in range(count):
        log_odds += (w.status.prior_beta - 1) * _log_incoming(w, w.candidate.incoming[c])
        if c:  # The columns may be drawn in any order.
            log_odds -= math.log(c * _source_chance(w, w.candidate.sources[c]))
    return log_odds


@inner
def flip_link(w: Workspace, k: int) -> bool:
    """Propose to add a column to a unit, or to drop one."""
    candidate, unit, joins = w.candidate, _pick_unit(w, k), uniform(w.stream) < 0.5
    if unit < 0:
        return False
    count, before = read_candidate(w, unit), log_structure(w)
    columns = count - w.on[w.graph.first[unit]]
    spread = math.sqrt(w.variance[HIDDEN_LAYER]) * min(1.0, 3 * _draw_step(w))
    if joins:
        source, weight = _draw_source(w), spread * normal(w.stream)
        if _position(w, source, count) >= 0:
            return False
        chance = _source_chance(w, source) * (columns + 1)
        switch(w, unit, source, joins)
        candidate.sources[count], candidate.incoming[count] = source, weight
    else:
        if columns == 0 or count == 1:
            return False
        c = count - 1 - below(w.stream, columns)
        source, weight = candidate.sources[c], candidate.incoming[c]
        switch(w, unit, source, joins)
        chance = _source_chance(w, source) * columns
        candidate.sources[c], candidate.incoming[c] = (
            candidate.sources[count - 1],
            candidate.incoming[count - 1],
        )
    sign = 1 if joins else -1
    log_odds = w.status.prior_beta * _log_incoming(w, weight) - log_normal(weight, 0.0, spread**-2)
    log_ratio = sign * (log_odds - math.log(chance)) + _structure_gain(w, before)
    if _offer(w, k, unit, count + sign, np.int64(LINK), log_ratio):
        return True
    switch(w, unit, source, not joins)
    return False


@inner
def swap_column(w: Workspace, k: int) -> bool:
    """Propose to put a correlated column in the place of a shortcut's, or of one of a unit's."""
    graph, candidate, place = w.graph, w.candidate, below(w.stream, w.status.basis_size)
    old, target, count, c = w.basis.source[place], graph.units + k, 0, 0
    if old >= graph.fan_in:
        target = old - graph.fan_in
        count = read_candidate(w, target)
        c = below(w.stream, count)
        old = candidate.sources[c] if w.counts.leaving[target] == 1 else 0
    if old == 0 or graph.neighbours.shape[1] == 0:
        return False
    signed = graph.neighbours[old, below(w.stream, graph.neighbours.shape[1])]
    new, is_mutual = abs(signed), False
    for back in graph.neighbours[new]:
        is_mutual |= back == (old if signed > 0 else -old)
    if w.on[graph.first[target] + new] or not is_mutual:
        return False
    before = log_structure(w)
    _hand_over(w, target, old, new)
    if count:
        candidate.sources[c] = new
        candidate.incoming[c] *= 1.0 if signed > 0 else -1.0
        if _offer(w, k, target, count, np.int64(SWAP), _structure_gain(w, before)):
            return True
    else:
        measure(w, k, new, count)
        if decide(w, np.int64(SWAP), log_gain(w, k, new, place) + _structure_gain(w, before)):
            take(w, new, place)
            return True
    _hand_over(w, target, new, old)
    return False


@inner
def _hand_over(w: Workspace, target: int, old: int, new: int) -> None:
    switch(w, target, new, np.bool_(True))
    switch(w, target, old, np.bool_(False))


@inner
def step_unit(w: Workspace, k: int) -> bool:
    """Propose a random step in a unit's incoming weights: in all, in one, or in their common scale."""
    incoming, unit = w.candidate.incoming, _pick_unit(w, k)
    if unit < 0:
        return False
    count, step, kind = read_candidate(w, unit), _draw_step(w), below(w.stream, np.int64(3))
    chosen, log_factor = below(w.stream, count), step * normal(w.stream) if kind == 0 else 0.0
    log_ratio, spread = count * log_factor, step * math.sqrt(w.variance[HIDDEN_LAYER])
    for c in range(count):
        old = incoming[c]
        incoming[c] *= math.exp(log_factor)
        if kind == 1 or (kind == 2 and c == chosen):
            incoming[c] += spread * normal(w.stream)
        log_ratio += 0.5 * w.status.prior_beta * (old**2 - incoming[c] ** 2) / w.variance[HIDDEN_LAYER]
    return _offer(w, k, unit, count, np.int64(STEP), log_ratio)


@inner
def _draw_step(w: Workspace) -> float:
    """Draw a step's size, evenly on the log scale. Units differ too much for any one size to suit them."""
    return w.effort.least_step ** uniform(w.stream)


@inner
def _offer(w: Workspace, k: int, unit: int, count: int, move: int, log_ratio: float) -> bool:
    """Judge the candidate as the new form of a unit, whose indicators are switched already."""
    source, first = w.graph.fan_in + unit, w.graph.first[unit]
    place = place_of(w, source)
    measure(w, k, source, count)
    if not decide(w, move, log_ratio + log_gain(w, k, source, place)):
        return False
    take(w, source, place)
    fill(w.weights[first : first + w.graph.fan_in], 0.0)
    for c in range(count):
        w.weights[first + w.candidate.sources[c]] = w.candidate.incoming[c]
    w.stand_in.changed[unit] = True
    return True


@inner
def decide(w: Workspace, move: int, log_ratio: float) -> bool:
    accepted = passes(w.stream, log_ratio)
    w.tried[move] += 1
    w.accepted[move] += accepted
    return accepted


@inner
def _structure_gain(w: Workspace, before: float) -> float:
    return w.status.prior_beta * (log_structure(w) - before)


@inner
def _log_incoming(w: Workspace, weight: float) -> float:
    return log_normal(weight, 0.0, 1 / w.variance[HIDDEN_LAYER])


@inner
def _count_units(w: Workspace) -> int:
    count = 0
    for place in range(w.status.basis_size):
        count += w.basis.source[place] >= w.graph.fan_in
    return count


@inner
def _pick_unit(w: Workspace, k: int) -> int:
    """Pick one of the units that feed output k. Return -1 if there is none, or if it feeds another too."""
    if _count_units(w) == 0:
        return -1
    while True:
        unit = w.basis.source[below(w.stream, w.status.basis_size)] - w.graph.fan_in
        if unit >= 0:
            return unit if w.counts.leaving[unit] == 1 else -1


@inner
def _position(w: Workspace, source: int, count: int) -> int:
    for c in range(count):
        if w.candidate.sources[c] == source:
            return c
    return -1


@inner
def _draw_source(w: Workspace) -> int:
    """Draw a column for a unit. Its input is drawn in proportion to the connections that it has."""
    graph, left = w.graph, uniform(w.stream) * _total_popularity(w)
    for owner in range(len(graph.forced)):
        left -= max(w.counts.by_input[owner], NEWCOMER)
        if left < 0:
            break
    first = graph.first_column[owner]
    return graph.columns[first + below(w.stream, graph.first_column[owner + 1] - first)]


@inner
def _source_chance(w: Workspace, source: int) -> float:
    owner = w.graph.input_of[source]
    width = w.graph.widths[w.graph.width_class[owner]]
    return max(w.counts.by_input[owner], NEWCOMER) / (width * _total_popularity(w))


@inner
def _total_popularity(w: Workspace) -> float:
    total = NEWCOMER * len(w.graph.forced)
    for width in range(len(w.graph.widths)):
        total += w.counts.links_by_width[width] - NEWCOMER * w.counts.inputs_by_width[width]
    return total
