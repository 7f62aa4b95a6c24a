"""The random search, in which several walkers move independently and pool their fits after every round."""

from dataclasses import dataclass, field
from random import Random

import numpy as np

from bayesnet_select.dense.bars.fitting.fits import Fits, Fitter, merged
from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.priors import ModelPrior
from bayesnet_select.dense.bars.scored_models import ScoredModels
from bayesnet_select.dense.bars.searching.metropolis import Proposal, find_partners, walk
from bayesnet_select.dense.bars.searching.settling import gaps
from bayesnet_select.dense.bars.space import Model
from bayesnet_select.dense.tasks import run_tasks
from bayesnet_select.progress import Advance, progress_bar

_ROUNDS = 8  # Each stage has this many rounds.
_MOST_STAGES = 7
_MOST_FITS = 30_000  # No further stage begins after this many fits.
_FEW_FITS = 3_000
_STRAGGLING = 10.0  # A walker lags if its best log posterior is this far below the leader's.
_MOST_STARTING_INPUTS = 12


@dataclass(frozen=True)
class SearchPlan:
    """The data and settings that every task of one search is given."""

    problem: SearchProblem
    prior: ModelPrior
    starts: int
    seed: int

    def fitter(self, known: Fits, key: tuple[int, ...]) -> Fitter:
        """Return a fitter whose random stream depends on ``key``, and not on where or when it runs."""
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
        return Fitter(self.problem, self.prior, known, self.starts, rng)


@dataclass
class SearchState:
    """The best fit of each model so far, and the walkers' paths in the latest stage."""

    fits: Fits = field(default_factory=dict)
    paths: list[list[Model]] = field(default_factory=list)
    interrupted: bool = False

    def record(self, inputs: int) -> ScoredModels:
        return ScoredModels.of({model: fit.score for model, fit in self.fits.items()}, self.paths, inputs)


def random_search(
    plan: SearchPlan,
    walkers: int = 4,
    steps: int | None = None,
    n_jobs: int | None = None,
    progressbar: bool = False,
) -> SearchState:
    """Walk in stages, of which only the last one's visits count.

    With ``steps`` there is a burn-in and one stage of that length. Without, each stage is twice as long as
    the last, until the walkers agree or the effort allowed is spent.
    """
    space, found = plan.prior.space, SearchState()
    proposal = Proposal(space, run_tasks(find_partners, [(plan.problem, space.free)], n_jobs=1)[0])
    first = max(500, 8 * len(space.free))
    lengths = (
        [first * 2**stage for stage in range(_MOST_STAGES)] if steps is None else [steps // 2 + 1, steps]
    )
    try:
        for stage, length in enumerate(lengths):
            with progress_bar(length, f"Searching models, stage {stage + 1}", progressbar) as advance:
                _run_stage(plan, proposal, found, walkers, stage, length, n_jobs, advance)
            if stage and _may_stop(found, len(space.widths)):
                break
            proposal = proposal.tuned(found.paths) if stage else proposal
    except KeyboardInterrupt:
        if not found.paths:
            raise
        found.interrupted = True
    return found


def _may_stop(found: SearchState, inputs: int) -> bool:
    """Return whether to stop. While fits are few, going on is cheap, so the limits are halved."""
    fits = sum(fit.starts for fit in found.fits.values())
    return fits > _MOST_FITS or gaps(found.record(inputs)).within(0.5 if fits < _FEW_FITS else 1.0)


def _run_stage(
    plan: SearchPlan,
    proposal: Proposal,
    found: SearchState,
    walkers: int,
    stage: int,
    length: int,
    n_jobs: int | None,
    advance: Advance,
) -> None:
    positions: list[Model | None] = [*_regrouped(found)] if stage else [None] * walkers
    paths: list[list[Model]] = [[] for _ in range(walkers)]
    for number, steps in enumerate(map(len, np.array_split(range(length), min(_ROUNDS, length)))):
        tasks = [
            (plan, proposal, found.fits, at, steps, (walker, stage, number))
            for walker, at in enumerate(positions)
        ]
        results = run_tasks(_walk_round, tasks, n_jobs)
        paths = [path + more for path, (more, _) in zip(paths, results, strict=True)]
        found.fits, found.paths = merged(found.fits, [new for _, new in results]), paths
        positions = [path[-1] for path in paths]
        advance(steps)


def _walk_round(
    plan: SearchPlan,
    proposal: Proposal,
    known: Fits,
    start: Model | None,
    steps: int,
    key: tuple[int, int, int],
) -> tuple[list[Model], Fits]:
    fitter = plan.fitter(known, key)
    rng = Random(int(fitter.rng.integers(2**63)))  # This is far faster than NumPy for single numbers.
    if start is None:
        start = _crowded_model(plan.prior, rng) if key[0] % 2 else plan.prior.space.smallest
        fitter.attempt(start)
    return walk(start, proposal, fitter.score, steps, rng, fitter.visit), fitter.new


def _crowded_model(prior: ModelPrior, rng: Random) -> Model:
    """Return a large model to start from, so that agreement between walkers means something."""
    space = prior.space
    chosen = rng.sample(space.free, min(len(space.free), _MOST_STARTING_INPUTS))
    for count in range(len(chosen), 0, -1):
        model = Model(tuple(sorted([*space.forced, *chosen[:count]])), min(3, space.max_units))
        if model in space and prior(model) > -np.inf:
            return model
    return space.smallest


def _regrouped(found: SearchState) -> list[Model]:
    """Return where the walkers begin a stage. One that lags far behind restarts at the best model."""
    bests = [max(dict.fromkeys(path), key=lambda model: found.fits[model].score) for path in found.paths]
    leader = max(bests, key=lambda model: found.fits[model].score)
    least = found.fits[leader].score - _STRAGGLING
    return [
        path[-1] if found.fits[best].score > least else leader
        for path, best in zip(found.paths, bests, strict=True)
    ]
