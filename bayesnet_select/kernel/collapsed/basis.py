"""The posterior of one output's weights under the stand-in, as basis functions come and go.

The weights are Gaussian. Their covariance and mean change by rank one with each function, and so does their
marginal likelihood. A function that comes gets a weight from its marginal distribution. The others then move
along their regression on it, so that they keep their distance from their conditional mean.
"""

import math

import numpy as np

from bayesnet_select.kernel.collapsed.stand_in import draw_sketch, weigh
from bayesnet_select.kernel.compile import inlined, inner, spliced
from bayesnet_select.kernel.random import below, normal
from bayesnet_select.kernel.state import ROWS_IN_CACHE, Basis, Workspace
from bayesnet_select.kernel.vectors import activate, add_four, add_scaled, copy, dot, dot_four, fill

MOST_REDRAWS = 24


@inner
def measure(w: Workspace, k: int, source: int, count: int) -> None:
    """Make a function the newcomer, and take its products with the pull, the basis and itself.

    The function is the column ``source``, or if that is a unit, the candidate with ``count`` sources.
    """
    stand_in, is_unit, pull = w.stand_in, source >= w.graph.fan_in, 0.0
    line = stand_in.line if is_unit else w.rough.table.X[source]
    for start in range(0, len(line), ROWS_IN_CACHE):
        block = line[start : start + ROWS_IN_CACHE]
        if is_unit:
            _activate_block(w, block, start, count)
        pull += dot(block, stand_in.pull[start:])
    if is_unit:
        draw_sketch(w)
    sketch = stand_in.sketch if is_unit else stand_in.columns[source]
    weigh(w, k, sketch)
    fill(stand_in.products[: w.status.basis_size + 4], 0.0)
    lean = square = 0.0
    is_exact = len(stand_in.origin) == 0
    for start in range(0, len(stand_in.weighted), ROWS_IN_CACHE):
        block = stand_in.weighted[start : start + ROWS_IN_CACHE]
        if w.status.is_precise:
            wide, values = w.trial.spare[0, : len(block)], sketch[start:]
            for i in range(len(wide)):
                wide[i] = np.float64(stand_in.curve[start + i]) * values[i] if is_exact else block[i]
                lean += np.float64(stand_in.lean[start + i]) * values[i]
            square += _add_products(w, wide, sketch, start)
        else:
            lean += dot(stand_in.lean[start : start + ROWS_IN_CACHE], sketch[start:])
            square += _add_products(w, block, sketch, start)
    w.status.new_pull = w.status.beta * (pull + lean)
    w.status.new_square = w.status.beta * square * (1 + w.status.ridge)


@inner
def _add_products(w: Workspace, block: np.ndarray, sketch: np.ndarray, start: int) -> float:
    """Add one block of rows to the products with the basis, and return its product with the newcomer."""
    for j in range(0, w.status.basis_size, 4):
        lines = _line(w, j, start), _line(w, j + 1, start), _line(w, j + 2, start), _line(w, j + 3, start)
        sums = dot_four(block, lines)
        for offset in range(4):
            w.stand_in.products[j + offset] += w.status.beta * sums[offset]
    return dot(block, sketch[start:])


@inner
def _activate_block(w: Workspace, block: np.ndarray, start: int, count: int) -> None:
    sums, sources, incoming = w.rough.spare[0, : len(block)], w.candidate.sources, w.candidate.incoming
    for c in range(0, count, 2):
        other, X = min(c + 1, count - 1), w.rough.table.X
        a, b = np.float32(incoming[c]), np.float32(incoming[other] * (other > c))
        p, q = X[sources[c], start:], X[sources[other], start:]
        for i in range(len(sums)):
            sums[i] = (sums[i] if c else np.float32(0)) + a * p[i] + b * q[i]
    activate(block, sums)


@spliced
def _line(w: Workspace, place: int, start: int) -> np.ndarray:
    source, fan_in = w.basis.source[place] if place < w.status.basis_size else 0, w.graph.fan_in
    return (
        w.stand_in.columns[source, start:] if source < fan_in else w.stand_in.units[source - fan_in, start:]
    )


@inner
def log_gain(w: Workspace, k: int, source: int, replaced: int) -> float:
    """Return the log Bayes factor for taking the newcomer, in place of the function ``replaced`` if any.

    It leaves behind the newcomer's regression on the other functions, and its weight's marginal distribution.
    """
    basis, status = w.basis, w.status
    products, direction = w.stand_in.products[: status.basis_size], w.stand_in.direction[: status.basis_size]
    for j in range(0, len(products), 4):
        factors = products[j], _at(products, j + 1), _at(products, j + 2), _at(products, j + 3)
        lines = basis.covariance[j], basis.covariance[j + 1], basis.covariance[j + 2], basis.covariance[j + 3]
        add_four(direction, 0.0, j == 0, factors, lines)
    pull, loss = status.new_pull - dot(products, basis.mean), 0.0
    if replaced >= 0:
        share = direction[replaced] / basis.covariance[replaced, replaced]
        add_scaled(direction, -share, basis.covariance[replaced])
        pull, loss = pull + share * basis.mean[replaced], log_loss(w, k, replaced)
    precision = (
        status.new_square + status.prior_beta / _prior_variance(w, k, source) - dot(products, direction)
    )
    status.new_mean, status.new_precision = pull / precision, precision
    return _log_factor(w, k, source, pull * pull / precision, precision) - loss


@inlined
def _at(values: np.ndarray, place: int) -> float:
    return values[place] if place < len(values) else 0.0


@inner
def log_loss(w: Workspace, k: int, place: int) -> float:
    """Return the log Bayes factor for keeping a function of the basis."""
    basis = w.basis
    precision = 1 / basis.covariance[place, place]
    return _log_factor(w, k, basis.source[place], basis.mean[place] ** 2 * precision, precision)


@inner
def _log_factor(w: Workspace, k: int, source: int, z_squared: float, precision: float) -> float:
    log_height = w.status.prior_beta * math.log(2 * math.pi * _prior_variance(w, k, source))
    return 0.5 * (z_squared - math.log(precision / (2 * math.pi)) - log_height)


@inner
def _prior_variance(w: Workspace, k: int, source: int) -> float:
    return w.variance[w.graph.layer[w.graph.first[w.graph.units + k] + source]]


@inner
def take(w: Workspace, source: int, replaced: int) -> None:
    """Put the newcomer that ``log_gain`` has just judged into the basis, and draw its weight."""
    basis, status, products = w.basis, w.status, w.stand_in.products
    place = replaced if replaced >= 0 else status.basis_size
    if replaced < 0:
        # A function that is independent of the others stands in for the one to be replaced.
        for j in range(place):
            basis.covariance[j, place] = basis.covariance[place, j] = 0.0
        basis.covariance[place, place], basis.mean[place], basis.weight[place] = 1.0, 0.0, 0.0
        status.basis_size += 1
    direction = w.stand_in.direction[: status.basis_size]
    direction[place], products[place] = -1.0, status.new_square
    _condition_on_zero(w, place, 1 / status.new_precision)
    weight = status.new_mean + normal(w.stream) / math.sqrt(status.new_precision)
    add_scaled(basis.mean[: len(direction)], -status.new_mean, direction)
    add_scaled(basis.weight[: len(direction)], -weight, direction)
    for j in range(len(direction)):
        basis.gram[j, place] = basis.gram[place, j] = products[j]
    basis.source[place], basis.pull[place] = source, status.new_pull
    if source >= w.graph.fan_in:
        copy(w.stand_in.units[source - w.graph.fan_in], w.stand_in.sketch)


@inner
def _condition_on_zero(w: Workspace, place: int, added: float) -> None:
    """Fix one weight at 0. In the same pass, add ``added`` times the direction's square to the covariance."""
    basis, size = w.basis, w.status.basis_size
    leaving, direction, variance = (
        w.stand_in.leaving[:size],
        w.stand_in.direction,
        basis.covariance[place, place],
    )
    copy(leaving, basis.covariance[place])
    add_scaled(basis.mean[:size], -basis.mean[place] / variance, leaving)
    add_scaled(basis.weight[:size], -basis.weight[place] / variance, leaving)
    for j in range(size):
        line, out, back = basis.covariance[j], leaving[j] / variance, added * direction[j]
        for m in range(size):
            line[m] += back * direction[m] - out * leaving[m]


@inner
def remove(w: Workspace, place: int) -> None:
    """Take a function out of the basis. The last takes its place."""
    basis, last = w.basis, w.status.basis_size - 1
    fill(w.stand_in.direction[: last + 1], 0.0)
    _condition_on_zero(w, place, np.float64(0))
    for matrix in (basis.covariance, basis.gram):
        for j in range(last + 1):
            matrix[place, j] = matrix[last, j]
        for j in range(last + 1):
            matrix[j, place] = matrix[j, last]
    for vector in (basis.mean, basis.weight, basis.pull):
        vector[place] = vector[last]
    basis.source[place], w.status.basis_size = basis.source[last], last


@inner
def redraw(w: Workspace) -> None:
    """Draw a few linear functions of the weights afresh, and move the weights along their regressions.

    One weight alone moves them where the basis is collinear, which hardly changes the output. So most are the
    output at a random row.
    """
    basis, size = w.basis, w.status.basis_size
    factors, direction = w.stand_in.products[:size], w.stand_in.direction[:size]
    for _ in range(1 + below(w.stream, min(2 * size, MOST_REDRAWS))):
        row, place = below(w.stream, len(w.stand_in.weighted)), below(w.stream, 4 * size)
        fill(direction, 0.0)
        for j in range(size):
            unit = basis.source[j] - w.graph.fan_in
            value = w.stand_in.columns[basis.source[j], row] if unit < 0 else w.stand_in.units[unit, row]
            factors[j] = np.float64(value) if place >= size else 1.0 if j == place else 0.0
            add_scaled(direction, factors[j], basis.covariance[j])
        variance, gap = dot(factors, direction), dot(factors, basis.mean) - dot(factors, basis.weight)
        if variance > 0:
            change = gap + normal(w.stream) * math.sqrt(variance)
            add_scaled(basis.weight[:size], change / variance, direction)


@inner
def place_of(w: Workspace, source: int) -> int:
    for place in range(w.status.basis_size):
        if w.basis.source[place] == source:
            return place
    return -1


@inner
def log_stand_in(w: Workspace) -> float:
    """Return the tempered stand-in at the basis's weights."""
    basis, total = w.basis, 0.0
    weight = basis.weight[: w.status.basis_size]
    for j in range(len(weight)):
        total += weight[j] * (basis.pull[j] - 0.5 * dot(weight, basis.gram[j]))
    return total


@inner
def copy_basis(into: Basis, basis: Basis, size: int) -> None:
    for j in range(size):
        into.source[j], into.pull[j] = basis.source[j], basis.pull[j]
        into.mean[j], into.weight[j] = basis.mean[j], basis.weight[j]
        copy(into.gram[j, :size], basis.gram[j])
        copy(into.covariance[j, :size], basis.covariance[j])
