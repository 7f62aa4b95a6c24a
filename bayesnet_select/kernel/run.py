"""The sampler's main loop. Each replica takes a turn, the coldest is recorded, and the rungs swap."""

import math

import numpy as np

from bayesnet_select.kernel.collapsed.stand_in import average_centre
from bayesnet_select.kernel.collapsed.sweep import collapsed_sweep
from bayesnet_select.kernel.compile import entry, inner
from bayesnet_select.kernel.forward import evaluate
from bayesnet_select.kernel.ladder import Rungs, describe, swap
from bayesnet_select.kernel.moves.exchange import exchange_move
from bayesnet_select.kernel.moves.flip import flip_sweep
from bayesnet_select.kernel.moves.fold import fold_move
from bayesnet_select.kernel.moves.gradient import gradient_move
from bayesnet_select.kernel.moves.scales import draw_variances, rescale_move, sharpen_move
from bayesnet_select.kernel.moves.unit import unit_sweep
from bayesnet_select.kernel.random import below, normal, uniform
from bayesnet_select.kernel.reference import by_reference
from bayesnet_select.kernel.scoring import call
from bayesnet_select.kernel.state import Draws, Replicas, Tuning, Workspace
from bayesnet_select.kernel.structure import list_live, log_prior, switch
from bayesnet_select.kernel.vectors import copy, fill


@entry
def run_draws(
    workspace: Workspace,
    replicas: Replicas,
    tuning: Tuning,
    rungs: Rungs,
    draws: Draws,
    start: int,
    stop: int,
) -> None:
    """Make the draws numbered ``start`` to ``stop``. How a run is cut into calls does not change it."""
    w, everyone = by_reference(workspace), by_reference(replicas)
    for d in range(start, stop):
        _draw(w, everyone, by_reference(tuning), by_reference(rungs), by_reference(draws), d)


@inner
def _draw(w: Workspace, replicas: Replicas, tuning: Tuning, rungs: Rungs, draws: Draws, d: int) -> None:
    for rounds_left in range(w.effort.rounds - 1, -1, -1):
        # The hottest goes first, so that the workspace ends with the cold replica in it.
        for rung in range(len(rungs.beta) - 1, -1, -1):
            replica = rungs.replica[rung]
            w.status.beta, w.status.prior_beta = rungs.beta[rung], rungs.beta[rung] if rungs.paper else 1.0
            load(w, replicas, replica)
            _take_up_tuning(w, tuning, rung)
            _take_turn(w)
            store(w, replicas, replica)
            replicas.tempered[replica] = w.status.log_likelihood + (log_prior(w) if rungs.paper else 0.0)
            for move in range(len(w.tried)):
                tuning.tried[rung, move] += w.tried[move]
                tuning.accepted[rung, move] += w.accepted[move]
        if rounds_left == 0:
            _write(w, draws, d)
            copy(replicas.stream[rungs.replica[0]], w.stream)
        swap(rungs, replicas.tempered)
    describe(rungs, replicas.log_likelihood, draws.ladder[d])


@inner
def _take_up_tuning(w: Workspace, tuning: Tuning, rung: int) -> None:
    status, centre = w.status, tuning.centre[rung]
    status.step_size, status.leapfrogs = tuning.step_size[rung], tuning.leapfrogs[rung]
    status.batch = tuning.batch[rung]
    if w.effort.collapsed_moves == 0:
        return
    if status.is_tuning or tuning.averaged[rung] == 0:
        average_centre(w, centre, tuning.averaged[rung])
        tuning.averaged[rung] += 1
    for moment in range(2):
        for k in range(w.graph.outputs):
            copy(w.stand_in.centre[moment, k], centre[moment, k])


@inner
def _take_turn(w: Workspace) -> None:
    """Apply each move to the replica in the workspace, and then draw its variances and parameters."""
    effort = w.effort
    for _ in range(effort.paper_moves):
        call(w.hooks.paper_move, (w,))
    # Short batches mean a poor stand-in, and then the gradient must do more of the work.
    is_thorough = effort.gradient_share == 1 or uniform(w.stream) < effort.gradient_share + (
        w.status.batch < 1
    )
    for _ in range(effort.gradient_moves * is_thorough):
        gradient_move(w)
    first = below(w.stream, w.graph.outputs) if effort.collapsed_moves else 0
    for sweep in range(effort.collapsed_sweeps * (effort.collapsed_moves > 0)):
        collapsed_sweep(w, (first + sweep) % w.graph.outputs)
    unit_sweep(w)
    for _ in range(effort.exchanges):
        exchange_move(w)
    for _ in range(effort.flip_sweeps):
        flip_sweep(w)
    list_live(w)
    for _ in range(effort.folds):
        fold_move(w)
    for _ in range(effort.rescales * is_thorough):
        rescale_move(w)
    for _ in range(effort.sharpenings):
        sharpen_move(w)
    if w.prior.learn_variance:
        draw_variances(w)
    if w.hooks.release:
        w.status.log_likelihood = call(w.hooks.release, (w,))
    if w.hooks.draw_parameters:
        w.status.log_likelihood = call(w.hooks.draw_parameters, (w,))


@inner
def load(w: Workspace, replicas: Replicas, replica: int) -> None:
    """Unpack a replica and evaluate it afresh, so that rounding in the caches cannot build up."""
    status, counts, on = w.status, w.counts, replicas.on[replica]
    status.size = status.units = status.free_in = status.forced_in = status.columns_in = status.reaching = 0
    status.attention_out, status.log_odds = w.graph.all_attention, 0.0
    for tally in (counts.entering, counts.leaving, counts.by_input, counts.inputs_by_width):
        fill(tally, 0.0)
    for tally in (counts.into_units, counts.links_by_width, w.tried, w.accepted):
        fill(tally, 0.0)
    fill(w.on, 0.0)
    for target in range(w.graph.units + w.graph.outputs):
        first = w.graph.first[target]
        for source in range(w.graph.first[target + 1] - first):
            if on[first + source]:
                switch(w, target, source, np.bool_(True))
    copy(w.weights, replicas.weights[replica])
    copy(w.variance, replicas.variance[replica])
    copy(w.stream, replicas.stream[replica])
    parameters = replicas.parameters[replica]
    count = len(parameters) - len(w.clusters.parameters)
    copy(w.parameters[:count], parameters)
    copy(w.clusters.parameters, parameters[count:])
    if w.hooks.derive:
        call(w.hooks.derive, (w,))
    list_live(w)
    status.log_likelihood = evaluate(w, w.now, np.bool_(True))
    if w.hooks.tie:
        status.log_likelihood = call(w.hooks.tie, (w,))


@inner
def store(w: Workspace, replicas: Replicas, replica: int) -> None:
    """Pack the workspace's state back into a replica."""
    copy(replicas.on[replica], w.on)
    copy(replicas.weights[replica], w.weights)
    copy(replicas.variance[replica], w.variance)
    copy(replicas.stream[replica], w.stream)
    _store_parameters(w, replicas.parameters[replica])
    replicas.log_likelihood[replica] = w.status.log_likelihood


@inner
def _store_parameters(w: Workspace, into: np.ndarray) -> None:
    count = len(into) - len(w.clusters.parameters)
    copy(into[:count], w.parameters)
    copy(into[count:], w.clusters.parameters)


@inner
def _write(w: Workspace, draws: Draws, d: int) -> None:
    """Record the workspace as draw ``d``."""
    weights = draws.weights[d]
    copy(draws.on[d], w.on)
    copy(weights, w.weights)
    for c in range(len(weights) * w.effort.fills_weights):
        if not w.on[c]:
            weights[c] = normal(w.stream) * math.sqrt(w.variance[w.graph.layer[c]])
    copy(draws.variance[d], w.variance)
    _store_parameters(w, draws.parameters[d])
    draws.energy[d] = -(w.status.log_likelihood + log_prior(w))
    for move in range(len(w.tried)):
        draws.acceptance[d, move] = w.accepted[move] / w.tried[move]  # It is NaN if the move was not tried.
