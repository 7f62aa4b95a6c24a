"""The network's structure: switching a connection, keeping the tallies, and computing the log prior."""

import math

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import log_normal
from bayesnet_select.kernel.random import below, uniform
from bayesnet_select.kernel.signs import log_scaling
from bayesnet_select.kernel.state import Workspace


@inner
def switch(w: Workspace, target: int, source: int, on: bool) -> None:
    """Turn one connection on or off; it must be in the other state. Its weight is left alone."""
    graph, counts, status = w.graph, w.counts, w.status
    step = 1 if on else -1
    w.on[graph.first[target] + source] = on
    status.size += step
    status.forced_in += step * int(graph.pinned[graph.first[target] + source])
    counts.entering[target] += step
    if target < graph.units and counts.entering[target] == int(on):
        status.units += step
    if source >= graph.fan_in:
        counts.leaving[source - graph.fan_in] += step
    elif source > 0:
        owner = graph.input_of[source]
        counts.by_input[owner] += step
        if target < graph.units:
            _count_link_to_unit(w, owner, step)
        counts.links_by_width[graph.width_class[owner]] += step
        if counts.by_input[owner] == int(on):
            counts.inputs_by_width[graph.width_class[owner]] += step
            status.columns_in += step * graph.widths[graph.width_class[owner]]
            status.attention_out -= step * graph.widths[graph.width_class[owner]] * graph.attention[owner]
            status.forced_in += step * int(graph.forced[owner])
            status.free_in += step * (1 - int(graph.forced[owner]))
            status.log_odds += step * w.prior.by_input[owner]


@inner
def _count_link_to_unit(w: Workspace, owner: int, step: int) -> None:
    reaching, status = w.counts.reaching, w.status
    w.counts.into_units[owner] += step
    if step > 0 and w.counts.into_units[owner] == 1:
        reaching[status.reaching] = owner
        status.reaching += 1
    elif w.counts.into_units[owner] == 0:
        status.reaching -= 1
        for place in range(status.reaching):
            if reaching[place] == owner:
                reaching[place] = reaching[status.reaching]


@inner
def log_structure(w: Workspace) -> float:
    """Return the log prior of the structure. The moves never leave a unit half connected."""
    prior, status = w.prior, w.status
    if status.forced_in < w.graph.n_forced:
        return -math.inf
    total = prior.by_size[status.size] + prior.by_inputs[status.free_in] + prior.by_units[status.units]
    for width in range(len(prior.by_width)):
        total += w.counts.inputs_by_width[width] * prior.by_width[width, status.units]
        total += w.counts.links_by_width[width] * prior.by_link[width]
    for owner in w.counts.reaching[: status.reaching if prior.by_reach.size else 0]:
        total += prior.by_reach[w.graph.width_class[owner], status.units, w.counts.into_units[owner]]
    return total + status.log_odds + log_scaling(w)


@inner
def log_weight(w: Workspace, connection: int, value: float) -> float:
    """Return the log prior density of one live weight."""
    return log_normal(value, 0.0, 1.0 / w.variance[w.graph.layer[connection]])


@inner
def list_live(w: Workspace) -> None:
    """Bring ``w.live`` up to date with the structure."""
    live, first, on, count = w.live, w.graph.first, w.on, 0
    for target in range(len(first) - 1):
        live.first[target] = count
        if w.counts.entering[target]:
            for connection in range(first[target], first[target + 1]):
                if on[connection]:
                    live.source[count], live.connection[count] = connection - first[target], connection
                    count += 1
    live.first[len(first) - 1] = count


@inner
def weight_energy(w: Workspace) -> float:
    """Return minus the log prior of the weights in ``w.live``, without its constant."""
    total = 0.0
    for connection in w.live.connection[: w.status.size]:
        total += 0.5 * w.weights[connection] ** 2 / w.variance[w.graph.layer[connection]]
    return total


@inner
def log_prior(w: Workspace) -> float:
    """Return the log prior of the structure and its weights. ``w.live`` must be up to date."""
    total = log_structure(w)
    for connection in w.live.connection[: w.status.size]:
        total += log_weight(w, connection, w.weights[connection])
    return total


@inner
def draw_column(w: Workspace) -> int:
    """Draw a column in proportion to its input's attention, and return its number as a source."""
    while True:
        source = 1 + below(w.stream, w.graph.fan_in - 1)
        if uniform(w.stream) < w.graph.attention[w.graph.input_of[source]]:
            return source


@inner
def nth_unit(w: Workspace, n: int, live: bool) -> int:
    """Return the n-th live unit, or the n-th absent one."""
    for unit in range(w.graph.units):
        if (w.counts.entering[unit] > 0) == live:
            if n == 0:
                return unit
            n -= 1
    return -1
