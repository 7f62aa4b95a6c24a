"""The tie of ``tie.py`` for a drift, whose clusters are blocks of time with an AR(1) prior on their effects.

The prior's precision matrix is tridiagonal, and so is the posterior's. The latter is factored as L D L', so
that each solve is one pass forward through the blocks and one pass back.
"""

import math
from typing import Any

import numpy as np

from bayesnet_select.kernel.clusters.tie import score_at_zero, shifted_score
from bayesnet_select.kernel.compile import inlined, inner
from bayesnet_select.kernel.state import Drift, Forward, Workspace

SCALE, MEMORY, FIRST_EFFECT = range(3)  # These are places in ``clusters.parameters``.


@inner
def tie(w: Workspace) -> float:
    """Compute the anchors at the start of a turn, and return what ``rows`` does."""
    clusters, drift, beta = w.clusters, w.clusters.drift, w.status.beta
    first, blocks, curve = clusters.first, len(drift.pull), w.trial.curve[0]
    score_at_zero(w)
    for c in range(blocks):
        drift.information[c] = 0.0
        for i in range(first[c], first[c + 1]):
            drift.weighted[i] = curve[i]
            drift.information[c] += curve[i]
    set_prior(drift, clusters.parameters[SCALE], clusters.parameters[MEMORY])
    factor(drift, drift.information, beta, np.int64(0), blocks)
    for k in range(clusters.outputs):
        _eliminate(drift, first, w.now.output[k])
        taken = 0.0
        for c in range(blocks - 1, -1, -1):
            taken = drift.pull[c] * drift.inverse[c] + drift.carry[c] * taken
            drift.anchor[k, c] = clusters.parameters[FIRST_EFFECT + k * blocks + c] + beta * taken
    w.status.tied = 1.0
    for source in range(w.graph.fan_in):
        clusters.between[source] = min(beta * _absorbed(drift, first, w.now.table.X[source]), 1.0)
    return rows(w, w.now, np.bool_(True))


@inner
def set_prior(drift: Drift, scale: float, memory: float) -> float:
    """Fill the prior's precision matrix, and return half its log determinant."""
    gap, correlation, precision, half_log, total = np.inf, 0.0, scale**-2, -math.log(scale), 0.0
    for c in range(len(drift.diagonal)):
        drift.diagonal[c] = precision
        total += half_log
        if drift.gaps[c] != gap:  # Most series are evenly spaced, which saves these functions.
            gap = drift.gaps[c]
            correlation, precision = math.exp(-gap / memory), -(scale**-2) / math.expm1(-2 * gap / memory)
            half_log = 0.5 * math.log(precision)
        drift.diagonal[c] += correlation**2 * precision
        drift.link[c] = correlation * precision
    return total


@inner
def factor(drift: Drift, information: np.ndarray, beta: float, start: int, stop: int) -> None:
    """Factor the posterior's precision for the blocks from ``start`` to ``stop``, given all the others."""
    passed = 0.0
    for c in range(start, stop):
        drift.inverse[c] = 1 / (drift.diagonal[c] + beta * information[c] - passed)
        drift.carry[c] = drift.link[c] * drift.inverse[c]
        passed = drift.link[c] * drift.carry[c]


@inlined
def _eliminate(drift: Drift, first: np.ndarray, values: np.ndarray) -> None:
    """Sum the weighted values of each block into ``sums``, and make a solve's forward pass into ``pull``."""
    weighted, sums, pulls, carries = drift.weighted, drift.sums, drift.pull, drift.carry
    pull = carry = 0.0
    for c in range(len(pulls)):
        total = 0.0
        for i in range(first[c], first[c + 1]):
            total += weighted[i] * values[i]
        pull = total + carry * pull
        sums[c], pulls[c], carry = total, pull, carries[c]


@inlined
def _from_end(values: np.ndarray, back: int) -> Any:
    """Return a place counted from the end. It is unsigned, which spares Numba's check for negative ones."""
    return np.uint64(len(values) - 1 - back)


@inner
def _absorbed(drift: Drift, first: np.ndarray, values: np.ndarray) -> float:
    """Return the share of a column's curvature that the drift absorbs, divided by beta."""
    _eliminate(drift, first, values)
    absorbed, total = 0.0, 1e-300
    for c in range(len(drift.pull)):
        absorbed += drift.pull[c] ** 2 * drift.inverse[c]
    for i in range(len(drift.weighted)):
        total += drift.weighted[i] * values[i] ** 2
    return absorbed / total


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    """Return the log-likelihood plus the tied drift's log prior, divided by beta to undo its tempering."""
    drift, first, beta, log_prior = w.clusters.drift, w.clusters.first, w.status.beta, 0.0
    weighted, information, sums = drift.weighted, drift.information, drift.sums
    pulls, inverse, carries, ends = drift.pull, drift.inverse, drift.carry, first[1:]
    for k in range(w.clusters.outputs):
        output, shifted, anchor, effects = f.output[k], f.shifted[k], drift.anchor[k], drift.effects[k]
        _eliminate(drift, first, output)
        taken = 0.0
        for back in range(len(pulls)):
            c = _from_end(pulls, back)
            taken = pulls[c] * inverse[c] + carries[c] * taken
            effects[c] = effect = anchor[c] - beta * taken
            # The first factor is the prior's precision matrix times ``taken``.
            log_prior += 0.5 * (sums[c] - beta * information[c] * taken) * (anchor[c] + effect)
            for i in range(first[c], ends[c]):
                shifted[i] = output[i] + effect
    log_likelihood = shifted_score(w, f, exact)
    for k in range(w.clusters.outputs):
        slope, effects, pull, carry = f.slope[k], drift.effects[k], 0.0, 0.0
        for c in range(len(pulls)):
            total = information[c] * effects[c]
            for i in range(first[c], first[c + 1]):
                total += slope[i]
            pull = total + carry * pull
            pulls[c], carry = pull, carries[c]
        taken = 0.0
        for back in range(len(pulls)):
            c = _from_end(pulls, back)
            taken = pulls[c] * inverse[c] + carries[c] * taken
            for i in range(first[c], ends[c]):
                slope[i] += weighted[i] * (effects[c] - beta * taken)
    return log_likelihood + log_prior
