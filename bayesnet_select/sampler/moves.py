"""Which moves a chain makes, how many of each, and the tuning of their step sizes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from bayesnet_select.checks import check_choice, check_count, check_positive
from bayesnet_select.kernel.state import BATCH, BIRTH, GRADIENT, METROPOLIS, MOVES, Effort, Tuning
from bayesnet_select.sampler.ladder import NEEDS_FIXED_SCALES, LadderPlan
from bayesnet_select.sampler.problem import Problem

TUNING_INTERVAL = 10  # The step sizes are tuned after every so many draws.
GRADIENT_ACCEPTANCE = 0.8
METROPOLIS_ACCEPTANCE = 0.3
TRAJECTORY = 4.0  # This is the longest distance that a gradient move aims to cover.
LEAPFROGS = (4, 50)  # These are the fewest and the most steps in a trajectory.
PAPER_MOVES = 200  # Each rung makes this many of the paper's moves in a draw.
# A sweep makes this many, two more for each input, and some for a group's further columns.
COLLAPSED_MOVES = 100
BATCH_ACCEPTANCE = 0.7
BATCH_LENGTHS = (0.5, 4.0, 50.0)  # These are the least, the first and the greatest mean length of a batch.
SHARED_UNITS_SHARE = 0.1  # With several outputs, gradient moves and flips keep this share of their effort.
GRADIENT_ROWS = 100_000  # With more rows, a gradient move is too dear to be made as a mere guard.
GRADIENT_SHARE = 0.01  # Beside a good stand-in, gradient moves only guard against a chain that is stuck.


@dataclass(frozen=True)
class MovePlan:
    """The checked arguments of ``ReversibleJump``. A checkpoint holds a digest of this class's repr."""

    moves: str = "tuned"
    step_size: float | None = None
    block_size: int = 50

    def __post_init__(self) -> None:
        check_choice("moves", self.moves, ("tuned", "paper"))
        check_count("block_size", self.block_size, 1)
        if self.step_size is not None:
            check_positive("step_size", self.step_size)

    @property
    def reported(self) -> dict[str, int]:
        """The name in the trace of each move's acceptance rate, and the move's number."""
        names = MOVES[BIRTH:] if self.moves == "paper" else MOVES[:BIRTH]
        return {f"accept_{name}": MOVES.index(name) for name in names}

    def check(self, problem: Problem, ladder: LadderPlan) -> None:
        tables = problem.tables
        if self.moves == "paper" and (tables.biases_always_on or np.isfinite(tables.by_size[:3]).any()):
            raise ValueError(
                "The paper's moves need structure_prior=TruncatedPoisson(rate) with min_size of 3 or more. "
                "Give that prior, or use the tuned moves."
            )
        if ladder.paper and (problem.variance is None or problem.parameter_starts):
            raise ValueError(NEEDS_FIXED_SCALES)

    def effort(self, problem: Problem, ladder: LadderPlan) -> Effort:
        if self.moves == "paper":
            rounds = 20 if len(ladder.beta) > 1 else 1
            return Effort(paper_moves=PAPER_MOVES // rounds, block_size=int(self.block_size), rounds=rounds)
        layout, single = problem.layout, _single_moves(problem)
        # Wide units, and those of several outputs, mix faster by gradients and flips.
        if not problem.is_collapsed:
            return single
        inputs = len(layout.inputs)
        effort = single._replace(
            collapsed_moves=COLLAPSED_MOVES + 2 * inputs + (len(layout.columns) - inputs) // 2,
            collapsed_sweeps=min(layout.outputs, 3),
            handovers=inputs // 2,
            least_step=min(0.1, 3 / math.sqrt(problem.rows + 1)),
            rescales=min(single.rescales, 1),
            sharpenings=single.rescales * (not problem.is_tall),
            folds=0,
        )
        # The collapsed moves cannot reach a unit that outputs share, and know nothing of fixed signs.
        if any(layout.directions):
            return effort._replace(collapsed_moves=effort.collapsed_moves // 2)
        if layout.outputs > 1:
            share = SHARED_UNITS_SHARE
            return effort._replace(gradient_share=share, flip_share=share, exchanges=0, unit_moves=2)
        share = GRADIENT_SHARE * (problem.rows < GRADIENT_ROWS)
        return effort._replace(flip_sweeps=0, unit_moves=0, exchanges=0, gradient_share=share)

    def start(self, problem: Problem, ladder: LadderPlan) -> Tuning:
        count = len(ladder.beta)
        if self.step_size is None:
            step_size = 1 / np.sqrt(1 + np.array(ladder.beta) * problem.rows)
        elif self.moves == "paper":  # The paper's eta is a variance, and grows with the temperature.
            step_size = np.sqrt(self.step_size / (np.array(ladder.beta) if ladder.paper else np.ones(count)))
        else:
            step_size = np.full(count, float(self.step_size))
        centre = np.zeros((count, *problem.centre_shape), dtype=np.float32)
        stand_in = np.full(count, BATCH_LENGTHS[1]), centre, np.zeros(count, dtype=np.int64)
        tallies = np.zeros((2, count, len(MOVES)), dtype=np.int64)
        return Tuning(step_size, _leapfrogs(step_size), *stand_in, *tallies)

    def tune(self, tuning: Tuning, draws_made: int) -> None:
        """Move the steps and the batches towards their acceptance rates, by Robbins and Monro's method.

        The gain depends only on the draws made so far, because PyMC 5 does not reveal the warm-up's length.
        """
        if self.step_size is None:
            paper = self.moves == "paper"
            move, wanted = (METROPOLIS, METROPOLIS_ACCEPTANCE) if paper else (GRADIENT, GRADIENT_ACCEPTANCE)
            tried = tuning.tried[:, move]
            surplus = (tuning.accepted[:, move] - wanted * tried) / np.maximum(tried, 1)
            gain = 2.0 / (draws_made / TUNING_INTERVAL) ** 0.6
            tuning.step_size[:] = np.clip(tuning.step_size * np.exp(gain * surplus), 1e-8, 1e3)
            tuning.leapfrogs[:] = _leapfrogs(tuning.step_size)
        tried = tuning.tried[:, BATCH]
        surplus = (tuning.accepted[:, BATCH] - BATCH_ACCEPTANCE * tried) / np.maximum(tried, 1)
        tuning.batch[:] = np.clip(tuning.batch * np.exp(2 * surplus), *BATCH_LENGTHS[::2])
        tuning.tried[:] = tuning.accepted[:] = 0


def _single_moves(problem: Problem) -> Effort:
    """Return the effort of the moves that change a connection or a unit while the others stand still."""
    columns = len(problem.layout.columns)
    births = min(4 + columns // 4, 100)  # Wide data get more.
    share = min(1.0, 3 / problem.layout.outputs)  # With many outputs, each trial costs more.
    return Effort(
        gradient_moves=1,
        rescales=3 if problem.variance is None else 0,
        flip_sweeps=1,
        flip_share=share,
        unit_moves=births + 4 if problem.layout.units else 0,
        birth_share=births / (births + 4),
        folds=1 if problem.layout.units else 0,
        exchanges=math.ceil(share * min(columns // 2, 100)) if columns > 1 else 0,
    )


def _leapfrogs(step_size: np.ndarray) -> np.ndarray:
    return np.clip(TRAJECTORY / step_size, *LEAPFROGS).astype(np.int64)
