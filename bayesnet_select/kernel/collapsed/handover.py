"""A proposal that hands all of a column's connections to a correlated column, with the weights adjusting."""

import numpy as np

from bayesnet_select.kernel.collapsed.basis import log_gain, measure, place_of, take
from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.random import below, uniform
from bayesnet_select.kernel.state import Workspace
from bayesnet_select.kernel.structure import draw_column, log_structure, switch
from bayesnet_select.kernel.trials import read_candidate


@inner
def hand_over(w: Workspace, k: int) -> float:
    """Make the change, and return its log ratio under the stand-in, or 0 if nothing has changed.

    The pair is drawn without regard to the state, and the move undoes itself.
    """
    graph, old = w.graph, draw_column(w)
    signed = graph.neighbours[
        old, below(w.stream, graph.neighbours.shape[1])
    ]  # It has the correlation's sign.
    new, sign = abs(signed), 1.0 if signed > 0 else -1.0
    had, has = _count_links(w, k, old), _count_links(w, k, new)
    if (had > 0) == (has > 0):
        return 0.0
    old, new = (old, new) if had else (new, old)
    # The way back must meet the connections in the opposite order.
    log_ratio, is_rising = -w.status.prior_beta * log_structure(w), uniform(w.stream) < 0.5
    for step in range(graph.units + 1):
        unit = step if is_rising else graph.units - step
        target = unit if unit < graph.units else graph.units + k
        if _is_link(w, k, target, old):
            log_ratio += _move_link(w, k, target, old, new, sign)
    log_ratio += w.status.prior_beta * log_structure(w)
    return log_ratio if log_ratio != 0 else 1e-300  # Under a flat stand-in, a change can have a ratio of 1.


@inner
def _move_link(w: Workspace, k: int, target: int, old: int, new: int, sign: float) -> float:
    first, is_unit = w.graph.first[target], target < w.graph.units
    switch(w, target, new, np.bool_(True))
    switch(w, target, old, np.bool_(False))
    w.weights[first + new], w.weights[first + old] = sign * w.weights[first + old], 0.0
    w.stand_in.changed[target] = True
    source = w.graph.fan_in + target if is_unit else new
    place = place_of(w, source if is_unit else old)
    measure(w, k, source, read_candidate(w, target) if is_unit else 0)
    gain = log_gain(w, k, source, place)
    take(w, source, place)
    return gain


@inner
def _count_links(w: Workspace, k: int, source: int) -> int:
    count = 1 if _is_link(w, k, w.graph.units + k, source) else 0
    for unit in range(w.graph.units):
        count += _is_link(w, k, unit, source)
    return count


@inner
def _is_link(w: Workspace, k: int, target: int, source: int) -> bool:
    """Return whether the source enters this target, which must be output k or a unit that feeds it alone."""
    graph = w.graph
    if not w.on[graph.first[target] + source]:
        return False
    if target >= graph.units:
        return True
    return w.counts.leaving[target] == 1 and w.on[graph.first[graph.units + k] + graph.fan_in + target]
