"""Each move alone leaves exact posterior draws exact, and the same move with a wrong ratio does not.

A wrong move is the real one's source with one expression replaced, compiled on its own.
"""

import inspect
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
from numba import njit, typeof, types

from bayesnet_select import CappedSparsity
from bayesnet_select.kernel import ladder, linking
from bayesnet_select.kernel.collapsed import basis, handover, moves, stand_in, sweep
from bayesnet_select.kernel.collapsed.basis import log_stand_in
from bayesnet_select.kernel.compile import inner, pointer
from bayesnet_select.kernel.moves import exchange as move_exchange
from bayesnet_select.kernel.moves import flip as move_flip
from bayesnet_select.kernel.moves import fold as move_fold
from bayesnet_select.kernel.moves import gradient as move_gradient
from bayesnet_select.kernel.moves import paper as move_paper
from bayesnet_select.kernel.moves import scales as move_scales
from bayesnet_select.kernel.moves import unit as move_unit
from bayesnet_select.kernel.random import new_streams, passes, uniform
from bayesnet_select.kernel.reference import Reference
from bayesnet_select.kernel.run import run_draws
from bayesnet_select.kernel.scoring import call
from bayesnet_select.kernel.state import COLLAPSED_MOVES, MOVES, Effort, Replicas, Tuning
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from tests.exact import Space
from tests.kernel.cases import (
    FORCED,
    GROUPED,
    MONOTONE,
    ODDS,
    PARTLY_MONOTONE,
    POISSON,
    SPARSITY,
    THREE,
    TWO,
    Case,
)
from tests.kernel.outcomes import FORMS, family_of
from tests.monte_carlo import LIMIT

SPACES = {name: TWO if len(family_of(name).outputs) == 1 else Space(2, 1, 2) for name in FORMS}
CASES = {
    "paper": Case(TWO, POISSON),
    "paper, three classes": Case(THREE, POISSON, tau=0.7),
    "paper, no data": Case(TWO, POISSON, with_data=False, draws=30_000),
    "groups": Case(GROUPED, SPARSITY, learned=True),
    "small units": Case(GROUPED, CappedSparsity(), learned=True),
    "forced": Case(FORCED, SPARSITY, learned=True),
    "monotone": Case(MONOTONE, ODDS, learned=True),
    "partly monotone": Case(PARTLY_MONOTONE, ODDS, tau=0.7, learned=True),
    "three classes": Case(THREE, SPARSITY, tau=0.7, learned=True),
    **{f"family {name}": Case(SPACES[name], SPARSITY, name, learned=True, weighted=True) for name in FORMS},
    **{
        f"clustered {name}": Case(TWO, SPARSITY, name, learned=True, weighted=True, effects=1)
        for name in ("gaussian", "poisson", "survival")
    },
    "family from outside": Case(Space(2, 1, 2), SPARSITY, "location_scale", learned=True, weighted=True),
    "clustered slopes": Case(TWO, SPARSITY, "categorical", learned=True, weighted=True, effects=3),
    "clustered and tempered": Case(TWO, SPARSITY, "poisson", learned=True, effects=2, beta=0.4),
    "clustered three classes": Case(THREE, SPARSITY, "categorical", learned=True, weighted=True, effects=2),
    "clustered spread": Case(
        Space(2, 1, 2), SPARSITY, "location_scale", learned=True, weighted=True, beta=0.6, effects=1
    ),
    "drifting spread": Case(
        Space(2, 1, 2), SPARSITY, "location_scale", learned=True, weighted=True, beta=0.6, drifts=True
    ),
    "drifting gaussian": Case(TWO, SPARSITY, "gaussian", learned=True, weighted=True, drifts=True),
    "drifting and tempered": Case(TWO, SPARSITY, "poisson", learned=True, drifts=True, beta=0.4),
    "drifting three classes": Case(THREE, SPARSITY, "categorical", learned=True, weighted=True, drifts=True),
    "tempered survival": Case(TWO, SPARSITY, "survival", learned=True, beta=0.4),
    "family changing survival": Case(
        Space(2, 1, 2), SPARSITY, "changing survival", learned=True, weighted=True
    ),
    "clustered changing survival": Case(
        Space(2, 1, 2), SPARSITY, "changing survival", learned=True, weighted=True, effects=1
    ),
    "tempered student": Case(TWO, SPARSITY, "student", learned=True, beta=0.4),
}
TIMES = 21  # odd, because an exchange undoes itself
KINDS = COLLAPSED_MOVES[:5]
EFFORTS = {
    "gradient": Effort(gradient_moves=1),
    "flip": Effort(flip_sweeps=1, flip_share=0.8),
    "unit": Effort(unit_moves=2, birth_share=0.7),
    "exchange": Effort(exchanges=1),
    "rescale": Effort(rescales=1),
    "sharpen": Effort(sharpenings=1),
    "fold": Effort(folds=3),
    "scales and noise": Effort(),
    **{
        name: Effort(collapsed_moves=4, collapsed_shares=tuple(float(name == one) for one in KINDS))
        for name in (*KINDS, "redraw")
    },
    "handover": Effort(collapsed_moves=1, collapsed_shares=(0.0,) * 5, handovers=1),
    "all at once": Effort(
        gradient_moves=1,
        flip_sweeps=1,
        unit_moves=2,
        exchanges=1,
        rescales=1,
        folds=1,
        collapsed_moves=8,
        handovers=1,
    ),
    "paper": Effort(paper_moves=5, block_size=3),
}
COUNTS = (
    "collapsed_moves",
    "gradient_moves",
    "flip_sweeps",
    "exchanges",
    "rescales",
    "sharpenings",
    "folds",
    "paper_moves",
)
STEP_SIZE, LEAPFROGS = 1.2, 3  # coarse, so that the accept step has work to do


def applies(move, case):
    """The moves know nothing of the family, so most families get them all at once."""
    learned, is_joint = CASES[case].learned, case.startswith(("family", "clustered", "drifting", "tempered"))
    if is_joint:
        return move == "all at once"
    if move == "all at once" or (case == "paper, no data" and move not in ("paper", "unit", "fold")):
        return False
    if EFFORTS[move].collapsed_moves:
        return case in ("paper", "small units", "monotone") or (case, move) == ("three classes", "grow")
    return (
        not learned if move == "paper" else learned or move not in ("rescale", "sharpen", "scales and noise")
    )


@cache
def exact_draws(name):
    """Independent draws from the posterior, by rejection."""
    case = replace(CASES[name])  # a copy, so that its many prior draws are not kept
    sample, likelihood = case.posterior.sample, case.posterior.likelihood
    kept = np.flatnonzero(np.random.default_rng(2).random(len(likelihood)) * likelihood.max() < likelihood)
    assert len(kept) > 1500 or not case.weighted, "too few to show a mistake"
    kept = kept[: 30_000 if applies("unit", name) else 6_000]
    return [values[kept] for values in (sample.structure, sample.weights, *case.scales)]


def with_uneven_attention(problem):
    """As wide data has it. The stand-in's precision takes only some rows, as on a tall table."""
    if problem.clustering.used <= 1:
        problem = replace(
            problem, order=np.array([6, 1, 4, 3, 0, 2, 5, 7]), boost=np.float32([2, 1, 3, 1, 2])
        )
    attention = np.resize([0.3, 1.0, 0.6], len(problem.graph.attention))
    total = float(attention @ problem.layout.input_widths)
    return replace(problem, graph=problem.graph._replace(attention=attention, all_attention=total))


def shift_in_standard_errors(name, move):
    """Apply ``move(workspace maker, replicas)`` to exact draws. Also returns the share that it changed."""
    case, before = CASES[name], exact_draws(name)
    on, weights, variance, own = (values.copy() for values in before)
    streams = new_streams(np.random.default_rng(3), len(on))
    move(
        with_uneven_attention(case.problem),
        Replicas(weights, on, variance, own, streams, *np.zeros((2, len(on)))),
    )
    change = case.summary(on, weights, variance, own) - case.summary(*before)
    z = change.mean(axis=0) * np.sqrt(len(change)) / (change.std(axis=0) + 1e-9)
    return np.abs(z).max(), (np.abs(change) > 1e-9).any(axis=1).mean()


def take_turns(problem, workspace, replicas, step_size, beta):
    """Move every replica in one call, on a ladder whose rungs are all alike. Return the tallies."""
    count = len(replicas.on)
    sampler = Sampler(problem, MovePlan(), LadderPlan((1.0,) * count))
    tallies = np.zeros((2, count, len(MOVES)), dtype=np.int64)
    # Any centre must do, so this one has nothing to do with the posterior.
    centre = np.random.default_rng(5).random(
        (2, problem.layout.outputs, len(problem.exact.weight)), np.float32
    )
    centres = np.tile(centre, (count, 1, 1, 1)), np.ones(count, dtype=np.int64)
    tuning = Tuning(
        np.full(count, step_size), np.full(count, LEAPFROGS), np.full(count, 2.0), *centres, *tallies
    )
    rungs = sampler.ladder.start(np.random.default_rng(4))
    rungs.beta[:] = beta
    run_draws(workspace, replicas, tuning, rungs, sampler.empty_draws(1), 0, 1)
    return tuning


def in_the_kernel(move, case, problem, replicas):
    rounds, step_size = (9, STEP_SIZE / 3) if move == "all at once" else (TIMES, STEP_SIZE)
    workspace = problem.workspace(EFFORTS[move]._replace(rounds=rounds))
    tuning = take_turns(problem, workspace, replicas, step_size, CASES[case].beta)
    for tallied in (*MOVES[:6], "batch") if move == "all at once" else {move} & set(MOVES):
        assert tuning.accepted[:, MOVES.index(tallied)].sum() > 0.1 * len(replicas.on)


@pytest.mark.parametrize(("move", "case"), [(m, c) for m in EFFORTS for c in CASES if applies(m, c)])
def test_a_move_keeps_the_posterior(move, case):
    z, changed = shift_in_standard_errors(case, partial(in_the_kernel, move, case))
    assert z < LIMIT
    assert changed > 0.05


def rewritten_module(module, right, wrong):
    source, names = inspect.getsource(module), {"__name__": "rewritten"}
    assert right in source
    exec(source.replace("@entry", "@inner").replace(right, wrong), names)
    return SimpleNamespace(**names)


def rewritten(module, name, right, wrong):
    return getattr(rewritten_module(module, right, wrong), name)


MISTAKES = {
    "no kinetic energy": (
        "gradient",
        "groups",
        move_gradient,
        "gradient_move",
        "return kinetic + ",
        "return ",
    ),
    "a softplus with no Jacobian": (
        "gradient",
        "monotone",
        move_gradient,
        "gradient_move",
        " - log_jacobian",
        "",
    ),
    "no way back": ("flip", "groups", move_flip, "flip_sweep", " + log_back - log_forward", ""),
    "no count of units": ("unit", "groups", move_unit, "unit_sweep", " / (status.units + 1)", ""),
    "no attention": ("unit", "groups", move_unit, "unit_sweep", "math.log(attention)", "0.0"),
    "a fold with no Jacobian": (
        "fold",
        "groups",
        move_fold,
        "fold_move",
        " + count * math.log(abs(factor))",
        "",
    ),
    "a fold that takes all": (
        "fold",
        "paper",
        move_fold,
        "fold_move",
        "0.5 * (count == shortcuts) + ",
        "1.0 + 0 * ",
    ),
    "no likelihood": (
        "exchange",
        "forced",
        move_exchange,
        "exchange_move",
        " + likelihood_gain(w, log_likelihood)",
        "",
    ),
    "no Jacobian": (
        "rescale",
        "groups",
        move_scales,
        "rescale_move",
        "shape[layer]\n",
        "shape[layer] + change\n",
    ),
    "a sharpening with no likelihood": (
        "sharpen",
        "groups",
        move_scales,
        "sharpen_move",
        " + likelihood_gain(w, log_likelihood)",
        "",
    ),
    "a whole count": ("rescale", "groups", move_scales, "draw_variances", "shape += 0.5", "shape += 1.0"),
    # Liang prints phi(w / sigma) for the proposal's density, which is phi(w / sigma) / sigma.
    "the paper as printed": (
        "paper",
        "paper, no data",
        move_paper,
        "paper_move",
        "log_normal(weight, 0.0, 1 / variance)",
        "log_normal(weight / math.sqrt(variance), 0.0, 1.0)",
    ),
    "no prior on the block": (
        "paper",
        "paper",
        move_paper,
        "_metropolis",
        " + w.status.prior_beta * (before - weight_energy(w))",
        "",
    ),
}


def compiled(function, workspace):
    return pointer(function, types.float64(Reference(typeof(workspace))))


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_wrong_ratio_fails(mistake):
    effort, case, *where = MISTAKES[mistake]
    move = rewritten(*where)

    @inner
    def repeated(w):
        for _ in range(TIMES):
            move(w)
        return w.status.log_likelihood

    def apply(problem, replicas):
        # The wrong move takes the place of the family's last step in a turn, so that only it is compiled.
        workspace = problem.workspace(EFFORTS[effort])
        wrong = compiled(repeated, workspace)
        hooks = workspace.hooks._replace(draw_parameters=wrong.address)
        workspace = workspace._replace(
            hooks=hooks, effort=workspace.effort._replace(**dict.fromkeys(COUNTS, 0))
        )
        take_turns(problem, workspace, replicas, STEP_SIZE, 1.0)

    assert shift_in_standard_errors(case, apply)[0] > LIMIT


# Each entry has a collapsed move, its module, and a mistake in that.
COLLAPSED_MISTAKES = {
    "nothing": ("step_unit", moves, "count", "count"),
    "a stand-in that is counted twice": ("step_unit", moves, "count", "count"),
    "a shortcut with no prior": ("flip_shortcut", moves, " + _structure_gain(w, before))", ")"),
    "a birth with no chance of its columns": ("bear_unit", moves, "log_odds -= math.log(c *", "math.log(c *"),
    "a link with no count": ("flip_link", moves, " * (columns + 1)", " / 4"),
    "a swap with no prior": ("swap_column", moves, "(log_structure(w) - before)", "0.0"),
    "a step with no Jacobian": ("step_unit", moves, "count * log_factor,", "-2 * count * log_factor,"),
    "a redraw that is not centred": ("redraw", basis, "change = gap + ", "change = 0.0 * gap + "),
    "a handover with no prior": ("hand_over", handover, "log_structure(w)", "0.0"),
}


@inner
def batches_of_one(w):
    """Sweep with the move at the paper's hook. ``flip_share`` is how much of the stand-in is corrected."""
    k = np.int64(0)
    stand_in.expand(w, k)
    sweep._build_basis(w, k)
    for _ in range(3 * TIMES):
        size, before = w.status.basis_size, log_stand_in(w)
        log_ratio = call(w.hooks.paper_move, (w,))
        if w.effort.handovers and not passes(w.stream, log_ratio):
            sweep._go_back(w, k, size, np.bool_(False))
        else:
            sweep._confirm(w, k, w.effort.flip_share * (log_stand_in(w) - before), size)
    return w.status.log_likelihood


@cache
def compiled_batches():
    return compiled(batches_of_one, CASES["small units"].problem.workspace(Effort()))


@pytest.mark.parametrize("mistake", COLLAPSED_MISTAKES)
def test_a_wrong_collapsed_move_fails(mistake):
    name, module, right, wrong = COLLAPSED_MISTAKES[mistake]
    move = getattr(module, name) if right == wrong else rewritten(module, name, right, wrong)
    if name == "redraw":  # It is never refused, and needs no output's number.
        redraw = move

        @inner
        def move(w, k):
            redraw(w)
            return True

    reverse = moves.kill_unit if name == "bear_unit" else move

    @inner
    def either(w):
        return 1.0 * (reverse(w, np.int64(0)) if uniform(w.stream) < 0.5 else move(w, np.int64(0)))

    def apply(problem, replicas):
        # With collapsed moves planned, the kernel hands the workspace its centre.
        effort = Effort(collapsed_moves=1, collapsed_sweeps=0, handovers=int(name == "hand_over"))
        workspace = problem.workspace(effort._replace(flip_share=float("twice" not in mistake)))
        twin = compiled(either, workspace)
        hooks = workspace.hooks._replace(draw_parameters=compiled_batches().address, paper_move=twin.address)
        take_turns(problem, workspace._replace(hooks=hooks), replicas, STEP_SIZE, 1.0)

    assert (shift_in_standard_errors("small units", apply)[0] > LIMIT) == (mistake != "nothing")


# The case, a module that the kernel calls by address, and a mistake in it.
WRONG_MODULES = [
    ("family gaussian", "likelihoods.gaussian", "half * count", "count"),
    ("family student", "likelihoods.student", "total + count * height", "total"),
    ("family gamma", "likelihoods.gamma", "w.parameters[1], ", "w.parameters[1] - 1, "),
    ("family poisson", "likelihoods.poisson", "y[i] * z[i] - mean[i]", "y[i] * z[i] - 2 * mean[i]"),
    ("family negative_binomial", "likelihoods.negative_binomial", "log_gamma_ratio(alpha, y[i]) + ", ""),
    ("family ordinal", "likelihoods.ordinal", "math.log(-math.expm1(-w.parameters[gap]))", "0.0"),
    ("family survival", "likelihoods.survival", "passing += ending[step]", "passing += 0.0"),
    ("family survival", "likelihoods.survival", "log_ratio += shape * rise", "log_ratio += rise"),
    ("family changing survival", "likelihoods.survival", "risk *= factor", "risk *= 1.0"),
    ("family changing survival", "likelihoods.survival", "math.expm1(rise)", "math.expm1(-rise)"),
    ("family ranks", "likelihoods.ranks", "else inverse[i]) * ends", "else 1.0) * ends"),
    ("family two_part", "likelihoods.two_part", "total += weight[i] * own", "total += 0.0"),
    ("family student with spread", "likelihoods.spread", "height - spread[i]", "height"),
    ("clustered slopes", "clusters.tie", "log_likelihood + log_prior", "log_likelihood"),
    ("clustered poisson", "clusters.effects", "after - before + log_back", "after - before"),
    ("clustered gaussian", "clusters.effects", "math.log(scale / old) - ", "-"),
    ("drifting gaussian", "clusters.drift", "log_likelihood + log_prior", "log_likelihood"),
    ("drifting and tempered", "clusters.drift_moves", "return total - _half_log", "return 0 * _half_log"),
    ("drifting gaussian", "clusters.drift_moves", " + _half_log_covariance(drift, np.int64(0), blocks)", ""),
]


@pytest.mark.parametrize(("case", "name", "right", "wrong"), WRONG_MODULES)
def test_a_wrong_family_or_cluster_move_fails(case, name, right, wrong, monkeypatch):
    module = rewritten_module(import_module(f"bayesnet_select.kernel.{name}"), right, wrong)
    if name.startswith("clusters."):
        monkeypatch.setattr(linking, name.removeprefix("clusters."), module)
    else:
        monkeypatch.setattr(linking, "import_module", lambda name: module)
    assert shift_in_standard_errors(case, partial(in_the_kernel, "all at once", case))[0] > LIMIT


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("wrong", [False, True])
def test_swaps_keep_each_rungs_distribution(paper, wrong):
    """The log-likelihood is -x, on a flat prior over x > 0, so x is exponential with rate beta."""
    swap = rewritten(ladder, "swap", "(hotter - colder)", "(hotter - colder) / 2") if wrong else ladder.swap
    rng, beta = np.random.default_rng(5), np.array([1, 0.6, 0.3, 0.1])
    rungs = LadderPlan(tuple(beta), paper).start(rng)

    @njit
    def swap_each(rungs, x):
        for line in x:
            rungs.replica[:] = np.arange(len(line))
            swap(rungs, -line)
            line[:] = line[rungs.replica]

    before = rng.exponential(1 / beta, (20_000, len(beta)))
    after = before.copy()
    swap_each(rungs, after)
    z = (after - before).mean(axis=0) / (after - before).std(axis=0) * np.sqrt(len(before))
    assert (np.abs(z).max() > LIMIT) == wrong
