"""The owner of a run. It starts or resumes the chains, samples until its budget is met, and gives draws."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.probes import probes
from bayesnet_select.network.specification import NETWORK, Specification
from bayesnet_select.runs.budget import FixedRun, Size, plan_run
from bayesnet_select.runs.chains import Chains, check_trace_fits, sample
from bayesnet_select.runs.checkpoint import Checkpoint, Digests, digests_of
from bayesnet_select.runs.trace import chains_of, to_trace
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from bayesnet_select.sampler.problem import Problem


@dataclass(frozen=True)
class RunPlan:
    """How to sample. Each of the three lengths is a number or "auto"."""

    moves: MovePlan = field(default_factory=MovePlan)
    ladder: LadderPlan = field(default_factory=LadderPlan)
    chains: Any = "auto"
    draws: Any = "auto"
    tune: Any = "auto"


class Run:
    """Making one checks every setting, and draws nothing."""

    def __init__(self, specification: Specification, plan: RunPlan, seed: int) -> None:
        self.specification = spec = specification
        variance = None if isinstance(spec.weight_scale, str) else spec.weight_scale**2
        likelihood = spec.observed, spec.family, variance, tuple(spec.given.values()), spec.constants
        problem = Problem.build(spec.layout, spec.prior.tables(spec.layout), spec.X, *likelihood)
        self.sampler = Sampler(problem, plan.moves, plan.ladder)
        self.budget = plan_run(self.sampler, plan.chains, plan.draws, plan.tune)
        chains, tune, draws = self.budget.first
        check_trace_fits(problem, chains, draws)
        self._start = spec.prior.start(spec.layout)
        self.chains = Chains.start(self.sampler, self._start, chains, tune, seed)
        self.length = 0  # Every chain has made this many draws after its warm-up.
        self.interrupted = False
        self._checkpoint: Checkpoint | None = None

    @property
    def digests(self) -> Digests:
        return digests_of(self.sampler, *self.budget.first[:2])

    def keep_in(self, checkpoint: Checkpoint, any_seed: bool) -> None:
        """Save the run in a checkpoint as it goes, and resume the run that the file already holds."""
        self._checkpoint, seed = checkpoint, None if any_seed else self.chains.seed
        self.chains = checkpoint.attach(self.digests, self.sampler.problem, seed) or self.chains

    def extend(self, idata: Trace, draws: int) -> None:
        """Take over the chains of a finished trace, and plan so many more draws of each."""
        self.chains = chains = chains_of(idata, self.specification, self.sampler, self.chains.seed)
        self.budget = FixedRun(Size(len(chains.states), chains.tune, chains.kept[0] + draws))

    def sample_first(self, n_jobs: int | None = 1) -> Run:
        """Make the first draws of the budget and no more, as one of many trial runs. Ctrl-C abandons it."""
        self.length = self.budget.first.draws
        sample(self.sampler, self.chains, self.length, n_jobs)
        return self

    def sample(self, n_jobs: int | None, progressbar: bool) -> None:
        """Sample until the budget asks for no more. Ctrl-C after the warm-up keeps the draws so far."""
        chains, first, checkpoint = self.chains, self.budget.first, self._checkpoint
        size, save = self.budget.resumed(chains), checkpoint.write_if_due if checkpoint else None
        try:
            sample(self.sampler, chains, size.draws, n_jobs, progressbar, save)
            while (larger := self._next_size(size)) and self._fits(larger, size):
                size = larger
                chains.grow(self.sampler, self._start, size.chains, size.tune)
                sample(self.sampler, chains, size.draws, n_jobs, progressbar, save)
        except KeyboardInterrupt:
            if min(chains.kept[: first.chains]) == 0:
                raise
            self.interrupted = True
        finally:
            if checkpoint is not None:
                checkpoint.write(chains)
        self.length = size.draws
        if self.interrupted:
            chains.keep_level_with(first.chains)
            self.length = min(size.draws, *chains.kept)
            warnings.warn(
                f"Interrupted: kept {self.length} draws of each chain. extend() adds more.", stacklevel=3
            )

    def _next_size(self, size: Size) -> Size | None:
        self.length = size.draws
        return self.budget.after(self.sampler, self.chains, size, probes(self.draws()).shares)

    def _fits(self, larger: Size, size: Size) -> bool:
        try:
            check_trace_fits(self.sampler.problem, larger.chains, larger.draws)
        except MemoryError:
            warnings.warn(f"Stopped at {size.draws:,} draws: more would not fit in memory.", stacklevel=4)
            return False
        return True

    def draws(self) -> NetworkDraws:
        spec = self.specification
        live = self.chains.live(spec.layout, self.length)
        parameters = {name: np.full(live.shape, value) for name, value in spec.given.items()}
        parameters |= self.sampler.problem.split_parameters(self.chains.draws.parameters[:, : self.length])
        network = NETWORK, spec.layout, spec.prior, spec.weight_scale
        return NetworkDraws(*network, live, spec.X, spec.family, spec.observed, parameters)

    def trace(self) -> Trace:
        return to_trace(self.specification, self.sampler, self.chains, self.length)
