"""A sweep over one output: batches of moves under the stand-in, each confirmed by the true likelihood.

The moves of a batch are drawn independently, so the batch is reversible under the stand-in's posterior. Its
Metropolis-Hastings ratio is then the change in the true log-likelihood less the change in the stand-in.
"""

import math

import numpy as np

from bayesnet_select.kernel.collapsed.basis import copy_basis, log_gain, log_stand_in, measure, redraw, take
from bayesnet_select.kernel.collapsed.handover import hand_over
from bayesnet_select.kernel.collapsed.moves import (
    bear_unit,
    decide,
    flip_link,
    flip_shortcut,
    kill_unit,
    step_unit,
    swap_column,
)
from bayesnet_select.kernel.collapsed.stand_in import expand
from bayesnet_select.kernel.compile import inner, spliced
from bayesnet_select.kernel.forward import adopt
from bayesnet_select.kernel.random import uniform
from bayesnet_select.kernel.scoring import score
from bayesnet_select.kernel.state import BATCH, HANDOVER, Workspace
from bayesnet_select.kernel.structure import switch
from bayesnet_select.kernel.trials import accept, activate_candidate, likelihood_gain, read_candidate
from bayesnet_select.kernel.vectors import add_four, copy, fill


@inner
def collapsed_sweep(w: Workspace, k: int) -> None:
    expand(w, k)
    if not _build_basis(w, k):
        w.tried[BATCH] += 1
        return
    left = w.effort.collapsed_moves
    while left > 0:
        # A batch has a random length, since a long one may never pass where the stand-in is poor.
        count, has_moved = 1 + int(2 * uniform(w.stream) * w.status.batch), False
        size, before = w.status.basis_size, log_stand_in(w)
        for _ in range(min(count, left)):
            has_moved |= _try_move(w, k)
        left -= count
        if has_moved:
            _confirm(w, k, log_stand_in(w) - before, size)
    for _ in range(w.effort.handovers):
        _try_handover(w, k)


@inner
def _try_handover(w: Workspace, k: int) -> None:
    """A handover is a batch of its own, since its steps must be made before it can be judged."""
    size, before = w.status.basis_size, log_stand_in(w)
    log_ratio = hand_over(w, k)
    if log_ratio == 0:
        return
    if decide(w, np.int64(HANDOVER), log_ratio):
        _confirm(w, k, log_stand_in(w) - before, size)
    else:
        _go_back(w, k, size, np.bool_(False))


@inner
def _build_basis(w: Workspace, k: int) -> bool:
    """Fill the basis from the current network, and return whether its covariance came out positive."""
    basis, first, fan_in = w.basis, w.graph.first[w.graph.units + k], w.graph.fan_in
    w.status.basis_size = 0
    for source in range(fan_in + w.graph.units):
        if w.on[first + source]:
            measure(w, k, source, read_candidate(w, source - fan_in) if source >= fan_in else 0)
            if not math.isfinite(log_gain(w, k, source, np.int64(-1))):
                return False
            take(w, source, np.int64(-1))
    for place in range(w.status.basis_size):
        basis.weight[place] = w.weights[first + basis.source[place]]
    fill(w.stand_in.changed, 1.0)
    _keep(w, k)
    return True


@inner
def _try_move(w: Workspace, k: int) -> bool:
    shortcut, unit, link, swap, step = w.effort.collapsed_shares
    u, size = uniform(w.stream), w.status.basis_size
    if u < shortcut:
        return flip_shortcut(w, k)
    if (u := u - shortcut) < unit:
        return bear_unit(w, k) if u < unit / 2 else kill_unit(w, k)
    if (u := u - unit) < link:
        return flip_link(w, k)
    if size == 0:
        return False
    if (u := u - link) < swap:
        return swap_column(w, k)
    if u - swap < step:
        return step_unit(w, k)
    redraw(w)
    return True


@inner
def _confirm(w: Workspace, k: int, stand_in_gain: float, size_before: int) -> None:
    """Evaluate the network that a batch has led to, and keep it or go back."""
    basis, first = w.basis, w.graph.first[w.graph.units + k]
    fill(w.weights[first : w.graph.first[w.graph.units + k + 1]], 0.0)
    for place in range(w.status.basis_size):
        w.weights[first + basis.source[place]] = basis.weight[place]
    log_likelihood = _evaluate(w, k)
    gain = likelihood_gain(w, log_likelihood)
    # Far from the posterior, the stand-in overrates good moves. The warm-up need not be exact, and takes
    # them.
    is_clear = w.status.is_tuning and gain > 10 + w.status.basis_size
    if accept(w, np.int64(BATCH), 0.0 if is_clear else gain - stand_in_gain):
        adopt(w, log_likelihood, np.int64(0), np.int64(0))
        _keep(w, k)
    else:
        _go_back(w, k, size_before, np.bool_(True))


@inner
def _evaluate(w: Workspace, k: int) -> float:
    """Fill the trial's outputs from the basis, in double precision.

    The changed units are activated in place, since a second copy of them all would take much memory.
    """
    for unit in range(w.graph.units):
        if w.stand_in.changed[unit] and w.counts.entering[unit]:
            activate_candidate(w, w.now, unit, read_candidate(w, unit))
    for other in range(w.graph.outputs):
        if other != k:
            copy(w.trial.output[other], w.now.output[other])
    for j in range(0, max(w.status.basis_size, 1), 4):
        factors = _weight(w, j), _weight(w, j + 1), _weight(w, j + 2), _weight(w, j + 3)
        lines = _line(w, j), _line(w, j + 1), _line(w, j + 2), _line(w, j + 3)
        add_four(w.trial.output[k], 0.0, j == 0, factors, lines)
    return score(w, w.trial, np.bool_(True))


@inner
def _weight(w: Workspace, place: int) -> float:
    return w.basis.weight[place] if place < w.status.basis_size else 0.0


@spliced
def _line(w: Workspace, place: int) -> np.ndarray:
    source = w.basis.source[place] if place < w.status.basis_size else 0
    unit = source - w.graph.fan_in
    return w.now.table.X[source] if unit < 0 else w.now.activation[unit]


@inner
def _keep(w: Workspace, k: int) -> None:
    """Make the current state the one that a rejected batch goes back to."""
    stand_in, first = w.stand_in, w.graph.first
    copy_basis(w.kept, w.basis, w.status.basis_size)
    stand_in.changed[w.graph.units + k] = True
    for target in range(len(stand_in.changed)):
        if stand_in.changed[target]:
            copy(stand_in.kept_weights[first[target] : first[target + 1]], w.weights[first[target] :])
            copy(stand_in.kept_on[first[target] : first[target + 1]], w.on[first[target] :])
            if target < w.graph.units and w.counts.entering[target]:
                copy(stand_in.kept_units[target], stand_in.units[target])
    fill(stand_in.changed, 0.0)


@inner
def _go_back(w: Workspace, k: int, size: int, was_evaluated: bool) -> None:
    stand_in, first = w.stand_in, w.graph.first
    copy_basis(w.basis, w.kept, size)
    w.status.basis_size, stand_in.changed[w.graph.units + k] = size, True
    for target in range(len(stand_in.changed)):
        if stand_in.changed[target]:
            for connection in range(first[target], first[target + 1]):
                w.weights[connection] = stand_in.kept_weights[connection]
                if w.on[connection] != stand_in.kept_on[connection]:
                    switch(w, target, connection - first[target], stand_in.kept_on[connection])
            if target < w.graph.units and w.counts.entering[target]:
                copy(stand_in.units[target], stand_in.kept_units[target])
                if was_evaluated:
                    activate_candidate(w, w.now, target, read_candidate(w, target))
    fill(stand_in.changed, 0.0)
