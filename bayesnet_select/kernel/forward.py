"""The network's forward pass and its gradient, computed from the list of live connections."""

import numpy as np

from bayesnet_select.kernel.compile import inlined, inner, spliced
from bayesnet_select.kernel.reference import by_reference
from bayesnet_select.kernel.scoring import score
from bayesnet_select.kernel.state import Forward, Table, Workspace
from bayesnet_select.kernel.vectors import activate, add_four, copy, dot_four, fill


@inner
def evaluate(w: Workspace, f: Forward, exact: bool) -> float:
    """Fill ``f`` from the current weights, and return what ``score`` does."""
    units = w.graph.units
    for target in range(units + w.graph.outputs):
        if target < units and w.counts.entering[target] == 0:
            continue
        total = sums_of(f, target) if target < units else f.output[target - units]
        _weighted_sum(w, f, target, total)
        if target < units:
            activate(f.activation[target], total)
    return score(w, f, exact)


@spliced
def sums_of(f: Forward, unit: int) -> np.ndarray:
    """Return the line for a unit's weighted sums."""
    return f.pre[min(unit, len(f.pre) - 1)]


@inlined
def _weighted_sum(w: Workspace, f: Forward, target: int, into: np.ndarray) -> None:
    """Sum the weighted values that enter one unit or output, four connections in each pass."""
    bias, stop, real = w.graph.first[target], w.live.first[target + 1], into.dtype.type
    start = w.live.first[target] + w.on[bias]
    for c in range(start, max(stop, start + 1), 4):
        factors = (
            real(_listed_weight(w, c, stop)),
            real(_listed_weight(w, c + 1, stop)),
            real(_listed_weight(w, c + 2, stop)),
            real(_listed_weight(w, c + 3, stop)),
        )
        add_four(into, real(w.weights[bias]), c == start, factors, _four_lines(w, f, c, stop))


@inlined
def _listed_weight(w: Workspace, c: int, stop: int) -> float:
    return w.weights[w.live.connection[c]] if c < stop else 0.0


@spliced
def _four_lines(w: Workspace, f: Forward, c: int, stop: int) -> tuple:
    """Return the values that four listed connections carry. Ones stand in for those past ``stop``."""
    return _line(w, f, c, stop), _line(w, f, c + 1, stop), _line(w, f, c + 2, stop), _line(w, f, c + 3, stop)


@spliced
def _line(w: Workspace, f: Forward, c: int, stop: int) -> np.ndarray:
    source = w.live.source[c] if c < stop else 0
    return f.table.X[source] if source < w.graph.fan_in else f.activation[source - w.graph.fan_in]


@inner
def differentiate(w: Workspace) -> None:
    """Set ``w.live.gradient`` to the gradient of the log-likelihood, in single precision.

    Any deterministic force leaves a leapfrog trajectory reversible, so rounding here costs no exactness.
    """
    slabs, f = w.slabs, w.slab
    fill(w.live.gradient[: w.status.size], 0.0)
    for s in range(len(slabs.weight)):
        table = Table(slabs.X[s], slabs.y[s], slabs.weight[s])
        slab = Forward(table, f.pre, f.activation, f.output, f.slope, f.curve, f.term, f.spare, f.shifted)
        _add_gradient(w, by_reference(slab))


@inner
def _add_gradient(w: Workspace, f: Forward) -> None:
    live, units = w.live, w.graph.units
    evaluate(w, f, np.bool_(False))
    for target in range(units + w.graph.outputs):
        if w.counts.entering[target] == 0:
            continue
        slope = f.spare[0] if target < units else f.slope[target - units]
        if target < units:
            _slope_at_unit(w, f, target, slope)
        stop = live.first[target + 1]
        for c in range(live.first[target], stop, 4):
            sums = dot_four(slope, _four_lines(w, f, c, stop))
            for offset in range(min(4, stop - c)):
                live.gradient[c + offset] += sums[offset]


@inner
def _slope_at_unit(w: Workspace, f: Forward, unit: int, into: np.ndarray) -> None:
    """Back-propagate the log-likelihood's slope to a unit's weighted sum."""
    activation, first = f.activation[unit], True
    for k in range(w.graph.outputs):
        weight, slope = np.float32(outgoing(w, unit, k)), f.slope[k]
        if weight == 0 and not first:
            continue
        for i in range(len(into)):
            part = weight * slope[i] * (np.float32(1) - activation[i] * activation[i])
            into[i] = part if first else into[i] + part
        first = False


@inner
def outgoing(w: Workspace, unit: int, output: int) -> float:
    """Return the weight from a unit to an output."""
    return w.weights[w.graph.first[w.graph.units + output] + w.graph.fan_in + unit]


@inner
def adopt(w: Workspace, log_likelihood: float, first_unit: int, last_unit: int) -> None:
    """Make the trial current. Only the units in [first_unit, last_unit) have changed."""
    w.status.log_likelihood = log_likelihood
    for unit in range(first_unit, last_unit):
        if w.counts.entering[unit]:
            copy(sums_of(w.now, unit), sums_of(w.trial, unit))
            copy(w.now.activation[unit], w.trial.activation[unit])
    for k in range(w.graph.outputs):
        copy(w.now.output[k], w.trial.output[k])
        copy(w.now.slope[k], w.trial.slope[k])
        copy(w.now.curve[k], w.trial.curve[k])
