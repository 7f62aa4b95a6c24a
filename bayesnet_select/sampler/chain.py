"""One chain on the kernel, with its whole ladder. The PyMC step methods and the estimators both run it."""

from __future__ import annotations

import logging
import math
import threading
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesnet_select.kernel.compile import compiling, compiling_notice
from bayesnet_select.kernel.ladder import Rungs
from bayesnet_select.kernel.random import new_streams
from bayesnet_select.kernel.run import run_draws
from bayesnet_select.kernel.state import MOVES, OUTPUT_LAYER, Draws, Effort, Replicas, Tuning, Workspace
from bayesnet_select.network.connections import LAYERS
from bayesnet_select.network.signs import with_signs
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import TUNING_INTERVAL, MovePlan
from bayesnet_select.sampler.planting import PLANTING_INTERVAL, least_gain, with_product
from bayesnet_select.sampler.problem import Problem
from bayesnet_select.sampler.row_sample import stages

# As rows join, a chain could fit them with huge weights on units that nearly cancel, and rounding would then
# stop it. With the variance of those weights held down, it adds units instead.
MOST_EARLY_VARIANCE = 4.0
_log = logging.getLogger("bayesnet_select")


@dataclass
class ChainState:
    """All that the next draw depends on: replicas, random streams, tuning and ladder."""

    replicas: Replicas
    tuning: Tuning
    rungs: Rungs
    draws_made: int = 0  # This counts the warm-up too.

    def copy(self) -> ChainState:
        """Return a copy with plain, writable arrays, even if a worker was handed read-only ones."""
        replicas, tuning = Replicas(*map(np.array, self.replicas)), Tuning(*map(np.array, self.tuning))
        rungs = Rungs._make(map(np.array, self.rungs))
        return ChainState(replicas, tuning, rungs._replace(paper=bool(rungs.paper)), self.draws_made)


@dataclass(frozen=True, eq=False)
class Sampler:
    """A posterior and the way to sample it. It never changes; a ``ChainState`` does."""

    problem: Problem
    moves: MovePlan
    ladder: LadderPlan

    def __post_init__(self) -> None:
        self.moves.check(self.problem, self.ladder)

    def start(self, structure: np.ndarray, rng: np.random.Generator) -> ChainState:
        """Return a new chain, with every replica at ``structure`` and small random weights."""
        count, problem = len(self.ladder.beta), self.problem
        weights = 0.1 * rng.standard_normal((count, len(structure))) * structure
        replicas = Replicas(
            weights=with_signs(problem.layout, weights, structure),
            on=np.tile(structure, (count, 1)),
            variance=np.full((count, len(LAYERS)), problem.variance or 1.0),
            parameters=np.tile(problem.start_vector, (count, 1)),
            stream=new_streams(rng, count),
            log_likelihood=np.zeros(count),
            tempered=np.zeros(count),
        )
        return ChainState(replicas, self.moves.start(problem, self.ladder), self.ladder.start(rng))

    @compiling()
    def compile(self) -> None:
        """Load the kernel from its cache, or compile it, before workers would each do so."""
        workspace = self.workspace()  # This compiles the family, in a few seconds.
        if not run_draws.signatures:
            notice = threading.Timer(3.0, _log.warning, [compiling_notice()])
            notice.start()
            try:
                chain = self.start(np.zeros_like(workspace.on), np.random.default_rng(0))
                run_draws(workspace, chain.replicas, chain.tuning, chain.rungs, self.empty_draws(0), 0, 0)
            finally:
                notice.cancel()
                notice.join()

    def workspace(self) -> Workspace:
        return self.problem.workspace(self.moves.effort(self.problem, self.ladder))

    def empty_draws(self, count: int) -> Draws:
        connections = self.problem.layout.n_connections
        return Draws(
            weights=np.empty((count, connections)),
            on=np.empty((count, connections), dtype=np.int8),
            variance=np.empty((count, len(LAYERS))),
            parameters=np.empty((count, len(self.problem.start_vector))),
            energy=np.empty(count),
            acceptance=np.empty((count, len(MOVES))),
            ladder=np.empty((count, len(self.ladder.stat_names))),
        )

    def advance(self, workspace: Workspace, chain: ChainState, into: Draws, tuning: bool) -> None:
        """Fill ``into`` with the next draws. While ``tuning``, adapt the step sizes and the ladder too."""
        done, count, workspace.status["is_tuning"] = 0, len(into.energy), tuning
        while done < count:
            stop = (
                min(count, done + TUNING_INTERVAL - chain.draws_made % TUNING_INTERVAL) if tuning else count
            )
            run_draws(workspace, chain.replicas, chain.tuning, chain.rungs, into, done, stop)
            chain.draws_made += stop - done
            done = stop
            if tuning:
                self.ladder.tune(chain.rungs, chain.draws_made)
                if chain.draws_made % TUNING_INTERVAL == 0:
                    self.moves.tune(chain.tuning, chain.draws_made)
                if chain.draws_made % PLANTING_INTERVAL == 0 and self.moves.moves == "tuned":
                    self._plant(workspace, chain)

    def warm_up_on_sample(self, chain: ChainState, tune: int, seconds: float) -> bool:
        """If the chain's warm-up is still on a sample of the rows, go on with it and return True."""
        planned = stages(self.problem.rows, tune) if self.problem.order is not None else []
        stage = next((one for one in planned if chain.draws_made < one.stop), None)
        if stage is None:
            return False
        part = replace(self, problem=self.problem.first_rows(stage.rows))
        workspace, deadline = part.workspace(), time.monotonic() + seconds
        workspace = workspace._replace(effort=workspace.effort._replace(fills_weights=False))
        if chain.draws_made == 0 and self.moves.step_size is None:
            chain.tuning.step_size[:] *= math.sqrt(self.problem.rows / stage.rows)
        while chain.draws_made < stage.stop:
            part.advance(workspace, chain, part.empty_draws(1), tuning=True)
            if self.problem.variance is None:
                variance = chain.replicas.variance[:, OUTPUT_LAYER]
                variance.clip(max=MOST_EARLY_VARIANCE, out=variance)
            # The clock is read after a draw, or a pause before the first would rescale the steps twice.
            if time.monotonic() > deadline:
                break
        if chain.draws_made == stage.stop:
            chain.tuning.averaged[:] = 0  # The rows that join have no centre yet.
            if self.moves.step_size is None:
                following = (
                    self.problem.rows if stage == planned[-1] else planned[planned.index(stage) + 1].rows
                )
                chain.tuning.step_size[:] *= math.sqrt(stage.rows / following)
        return True

    def _plant(self, workspace: Workspace, chain: ChainState) -> None:
        """Add a product to the replica that the workspace holds, and keep it if it fits clearly better."""
        planted = with_product(self.problem, workspace, chain.draws_made // PLANTING_INTERVAL)
        if planted is not None:
            replicas = chain.replicas
            held = (replicas.stream == workspace.stream).all(axis=1).argmax()
            parts = replicas.weights, replicas.on, replicas.variance, replicas.parameters
            before = [part[held].copy() for part in parts]
            wanted = replicas.log_likelihood[held] + least_gain(self.problem) / 2
            replicas.weights[held], replicas.on[held] = planted
            at_rest = workspace._replace(effort=Effort())  # A draw with no moves only evaluates.
            run_draws(at_rest, replicas, chain.tuning, chain.rungs, self.empty_draws(1), 0, 1)
            if not replicas.log_likelihood[held] > wanted:
                for part, values in zip(parts, before, strict=True):
                    part[held] = values

    def stats(self, draws: Any) -> dict[str, np.ndarray]:
        """Return the sampler statistics of some draws, by their names in the trace."""
        reported = self.ladder.reported
        ladder = zip(
            self.ladder.stat_names[reported], np.moveaxis(draws.ladder[..., reported], -1, 0), strict=True
        )
        acceptance = {name: draws.acceptance[..., move] for name, move in self.moves.reported.items()}
        return {"network_energy": draws.energy, **acceptance, **dict(ladder)}
