"""A reparametrisation that lets the clusters' effects follow the network while it moves.

Held fixed, the effects would pin the output's bias and every input that is constant in a cluster. So they are
*tied* to the network: ``anchor = effects + beta * inverse @ (weighted' @ output)`` is held fixed instead. The
second term is the part of a change in the output that a cluster's effects would absorb. Its matrices depend
on neither the network nor the effects, so this change of variables has a Jacobian of 1. For Gaussian noise it
equals integrating the effects out.
"""

import numpy as np

from bayesnet_select.kernel.compile import inlined, inner
from bayesnet_select.kernel.reference import by_reference
from bayesnet_select.kernel.scoring import family_score
from bayesnet_select.kernel.state import EFFECTS, Forward, Table, Workspace
from bayesnet_select.kernel.vectors import copy, fill


@inner
def tie(w: Workspace) -> float:
    """Compute the anchors at the start of a turn, and return what ``rows`` does."""
    clusters, outputs, count = w.clusters, w.clusters.outputs, len(w.clusters.first) - 1
    for j in range(EFFECTS):
        clusters.precision[j] = clusters.parameters[j] ** -2 if j < clusters.used else 1.0
    score_at_zero(w)
    tied = total = 0.0
    for c in range(count):
        information = _invert(w, c, w.trial.curve[0])
        tied += information * (1 - clusters.inverse[c, 0, 0] * clusters.precision[0])
        total += information
        for k in range(outputs):
            taken = _times(
                clusters.inverse, c, _project(clusters.weighted, w.now.output[k], clusters.first, c)
            )
            for j in range(EFFECTS):
                effect = clusters.parameters[place_of(w, j, c, k)] if j < clusters.used else 0.0
                clusters.anchor[k, c, j] = effect + w.status.beta * taken[j]
    w.status.tied = min(tied / (total + 1e-300), 1.0)
    return rows(w, w.now, np.bool_(True))


@inner
def score_at_zero(w: Workspace) -> None:
    """Evaluate the trial at outputs of 0. The curvature there weights the rows in the tie."""
    for k in range(w.graph.outputs):
        fill(w.trial.output[k], 0.0)
    family_score(w, w.trial, np.bool_(True))


@inner
def shifted_score(w: Workspace, f: Forward, exact: bool) -> float:
    """Score ``f.shifted``, after copying into it the outputs that have no effects."""
    for k in range(w.clusters.outputs, len(f.output)):
        copy(f.shifted[k], f.output[k])
    table = Table(f.table.X, f.table.y, f.table.weight)
    whole = Forward(table, f.pre, f.activation, f.shifted, f.slope, f.curve, f.term, f.spare, f.shifted)
    return family_score(w, by_reference(whole), exact)


@inner
def place_of(w: Workspace, j: int, c: int, k: int) -> int:
    """Return where ``clusters.parameters`` holds cluster c's effect j on output k."""
    return w.clusters.used + (j * (len(w.clusters.first) - 1) + c) * w.clusters.outputs + k


@inner
def _invert(w: Workspace, c: int, curve: np.ndarray) -> float:
    """Fill one cluster's ``weighted`` and ``inverse``, and return its rows' total curvature."""
    clusters, matrix, total = w.clusters, w.clusters.inverse[c], 0.0
    for j in range(EFFECTS):
        for m in range(EFFECTS):
            matrix[j, m] = clusters.precision[j] if j == m else 0.0
    for i in range(clusters.first[c], clusters.first[c + 1]):
        total += curve[i]
        for j in range(clusters.used):
            clusters.weighted[i, j] = curve[i] * clusters.design[i, j]
            for m in range(clusters.used):
                matrix[j, m] += w.status.beta * clusters.weighted[i, j] * clusters.design[i, m]
    for pivot in range(clusters.used):  # This is Gauss-Jordan elimination, in place.
        factor, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for m in range(clusters.used):
            matrix[pivot, m] *= factor
        for j in range(clusters.used):
            if j != pivot:
                factor, matrix[j, pivot] = matrix[j, pivot], 0.0
                for m in range(clusters.used):
                    matrix[j, m] -= factor * matrix[pivot, m]
    return total


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    """Return the log-likelihood plus the tied effects' log prior, divided by beta to undo its tempering."""
    clusters, beta, log_prior = w.clusters, w.status.beta, 0.0
    first, design, weighted, inverse = clusters.first, clusters.design, clusters.weighted, clusters.inverse
    precision = _four(clusters.precision)
    for k in range(clusters.outputs):
        output, shifted, anchor, effects = f.output[k], f.shifted[k], clusters.anchor[k], clusters.effects[k]
        for c in range(len(first) - 1):
            taken = _times(inverse, c, _project(weighted, output, first, c))
            for j in range(EFFECTS):
                effects[c, j] = anchor[c, j] - beta * taken[j]
                log_prior += 0.5 * precision[j] * taken[j] * (anchor[c, j] + effects[c, j])
            _add(shifted, output, design, _four(effects[c]), first, c)
    log_likelihood = shifted_score(w, f, exact)
    for k in range(clusters.outputs):
        slope, effects = f.slope[k], clusters.effects[k]
        for c in range(len(first) - 1):
            a, b, d, e = _project(design, slope, first, c)
            pull = (
                precision[0] * effects[c, 0] - beta * a,
                precision[1] * effects[c, 1] - beta * b,
                precision[2] * effects[c, 2] - beta * d,
                precision[3] * effects[c, 3] - beta * e,
            )
            _add(slope, slope, weighted, _times(inverse, c, pull), first, c)
    return log_likelihood + log_prior


# All four effects are always written out, used or not, so that they stay in registers.


@inlined
def _four(values: np.ndarray) -> tuple:
    return values[0], values[1], values[2], values[3]


@inlined
def _dot(matrix: np.ndarray, i: int, four: tuple) -> float:
    return matrix[i, 0] * four[0] + matrix[i, 1] * four[1] + matrix[i, 2] * four[2] + matrix[i, 3] * four[3]


@inlined
def _times(matrices: np.ndarray, c: int, four: tuple) -> tuple:
    matrix = matrices[c]
    return _dot(matrix, 0, four), _dot(matrix, 1, four), _dot(matrix, 2, four), _dot(matrix, 3, four)


@inlined
def _project(lines: np.ndarray, values: np.ndarray, first: np.ndarray, c: int) -> tuple:
    a = b = d = e = 0.0
    for i in range(first[c], first[c + 1]):
        a, b = a + lines[i, 0] * values[i], b + lines[i, 1] * values[i]
        d, e = d + lines[i, 2] * values[i], e + lines[i, 3] * values[i]
    return a, b, d, e


@inlined
def _add(
    into: np.ndarray, values: np.ndarray, lines: np.ndarray, four: tuple, first: np.ndarray, c: int
) -> None:
    for i in range(first[c], first[c + 1]):
        into[i] = values[i] + _dot(lines, i, four)
