"""Predictions from stored draws, touching only the connections that are on."""

from typing import NamedTuple

import numpy as np

from bayesnet_select.kernel.compile import entry, inner, spliced
from bayesnet_select.kernel.maths import exp
from bayesnet_select.kernel.vectors import activate, add_four, copy, softmax_parts


class LiveConnections(NamedTuple):
    """A sparse matrix in CSR form, with a row for each unit and then each output of each draw."""

    starts: np.ndarray
    sources: np.ndarray
    weights: np.ndarray
    units: int


@entry
def predict_rows(live: LiveConnections, sources: np.ndarray, result: np.ndarray, squash: bool) -> None:
    """Fill ``result`` (draw, output, row). ``sources`` holds ones, the columns, and room for the units."""
    outputs, rows = result.shape[1:]
    first_unit = len(sources) - live.units
    scratch, top, total = np.empty((outputs, rows)), np.empty(rows), np.empty(rows)
    for d in range(len(result)):
        slot = d * (live.units + outputs)
        for unit in range(live.units):
            if live.starts[slot + unit] < live.starts[slot + unit + 1]:
                _weighted_sum(total, live, slot + unit, sources)
                activate(sources[first_unit + unit], total)
        for k in range(outputs):
            _weighted_sum(scratch[k], live, slot + live.units + k, sources)
        if squash:
            _probabilities(result[d], scratch, top, total)
        else:
            for k in range(outputs):
                copy(result[d, k], scratch[k])


@inner
def _weighted_sum(into: np.ndarray, live: LiveConnections, slot: int, sources: np.ndarray) -> None:
    start, stop = live.starts[slot], live.starts[slot + 1]
    for c in range(start, max(stop, start + 1), 4):
        a, p = _term(live, c, stop, sources)
        b, q = _term(live, c + 1, stop, sources)
        d, r = _term(live, c + 2, stop, sources)
        e, s = _term(live, c + 3, stop, sources)
        add_four(into, 0.0, c == start, (a, b, d, e), (p, q, r, s))


@spliced
def _term(live: LiveConnections, c: int, stop: int, sources: np.ndarray) -> tuple:
    return live.weights[c] if c < stop else 0.0, sources[live.sources[c] if c < stop else 0]


@inner
def _probabilities(into: np.ndarray, outputs: np.ndarray, top: np.ndarray, total: np.ndarray) -> None:
    if len(outputs) == 1:
        for i in range(len(top)):
            into[0, i] = 1.0 / (1.0 + exp(-outputs[0, i]))
        return
    softmax_parts(outputs, into, top, total)
    for k in range(len(outputs)):
        for i in range(len(top)):
            into[k, i] /= total[i]
