"""The signs that make the main outputs monotone in some columns.

Along every path from such a column to such an output, the product of the weights has the column's direction.
Given a structure, the weights' prior is the usual Normal, cut down to those signs and scaled up to mass 1.
"""

import math

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.state import Workspace


@inner
def required_sign(w: Workspace, target: int, source: int) -> float:
    """Return the sign that a connection's weight must have, given the other weights, or 0 if it is free."""
    graph = w.graph
    if len(graph.monotone) == 0 or target >= graph.units + graph.main_outputs:
        return 0.0
    if source >= graph.fan_in:
        for column in graph.monotone:
            weight = w.weights[graph.first[source - graph.fan_in] + column]
            if weight != 0:
                return math.copysign(1.0, graph.direction[column] * weight)
        return 0.0
    if target >= graph.units or graph.direction[source] == 0:
        return graph.direction[source]
    for output in range(graph.units, graph.units + graph.main_outputs):
        weight = w.weights[graph.first[output] + graph.fan_in + target]
        if weight != 0:
            return math.copysign(1.0, graph.direction[source] * weight)
    return 0.0


@inner
def keeps_signs(w: Workspace) -> bool:
    """Return whether every weight in ``w.weights`` has the sign that it must have."""
    graph = w.graph
    for source in graph.monotone:
        for output in range(graph.units, graph.units + graph.main_outputs):
            first, direction = graph.first[output], graph.direction[source]
            if direction * w.weights[first + source] < 0:
                return False
            for unit in range(graph.units):
                leaving = w.weights[first + graph.fan_in + unit]
                if direction * w.weights[graph.first[unit] + source] * leaving < 0:
                    return False
    return True


@inner
def log_scaling(w: Workspace) -> float:
    """Return the log of the factor by which the prior is scaled up, which is 2 for each sign that is set."""
    graph, count = w.graph, 0
    if len(graph.monotone) == 0:
        return 0.0
    for target in range(graph.units + graph.main_outputs):
        if w.counts.entering[target] == 0:
            continue
        entering, leaving = 0, 0
        for source in graph.monotone:
            entering += w.on[graph.first[target] + source]
        if target >= graph.units:
            count += entering
        elif entering:
            for output in range(graph.units, graph.units + graph.main_outputs):
                leaving += w.on[graph.first[output] + graph.fan_in + target]
            # One sign stays free, since negating a whole unit changes nothing.
            count += entering + leaving - 1 if leaving else 0
    return count * math.log(2.0)
