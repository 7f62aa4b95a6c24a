"""The settings and the tuning of the temperature ladder. The swaps are in ``kernel.ladder``."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.interpolate import PchipInterpolator

from bayesnet_select.checks import check_choice, check_count
from bayesnet_select.kernel.ladder import DESCRIBED, ROUND_TRIPS, Rungs
from bayesnet_select.kernel.random import new_streams

AUTO_RUNGS = 10
PAPER_MAX_TEMPERATURE = 5.0
FIRST_TUNING = 20  # The ladder is tuned after this many draws, and again whenever the run has grown by half.
NEEDS_FIXED_SCALES = (
    "The paper's scheme tempers the prior, which is improper with a learned scale or noise. "
    "Give weight_scale a number (the paper's is 5**0.5), or use the tuned scheme."
)


@dataclass(frozen=True)
class LadderPlan:
    """The starting inverse temperatures, coldest first, and whether warm-up may move the inner ones."""

    beta: tuple[float, ...] = (1.0,)
    paper: bool = False
    tunable: bool = False

    @classmethod
    def build(
        cls,
        rungs: int | str | Sequence[float] = "auto",
        scheme: str = "tuned",
        max_temperature: float | None = None,
    ) -> LadderPlan:
        check_choice("scheme", scheme, ("tuned", "paper"))
        paper = scheme == "paper"
        if not isinstance(rungs, str) and np.ndim(rungs) == 1:
            if max_temperature is not None:
                raise ValueError("A list of rungs sets the top temperature. Leave max_temperature out.")
            return cls(_listed_betas(rungs, paper), paper)
        count = AUTO_RUNGS if rungs == "auto" else check_count('rungs, unless "auto" or a list,', rungs, 1)
        hottest, even = _hottest_beta(max_temperature, paper), np.linspace(1, 0, count)
        if paper:
            return cls(tuple(hottest + (1 - hottest) * even), paper)
        return cls(tuple(hottest ** (1 - even) if hottest else even**4), tunable=count > 2)

    @property
    def stat_names(self) -> list[str]:
        """The names of the numbers that ``kernel.ladder.describe`` writes; netCDF stores only scalars."""
        return ["round_trips", *(f"{what}_{rung}" for rung in range(len(self.beta)) for what in DESCRIBED)]

    @property
    def reported(self) -> slice:
        """The statistics that go in the trace: none without a ladder, and no swap rate for the top rung."""
        return slice(0, -1 if len(self.beta) > 1 else 0)

    def start(self, rng: np.random.Generator) -> Rungs:
        count = len(self.beta)
        return Rungs(
            beta=np.array(self.beta, dtype=np.float64),
            replica=np.arange(count, dtype=np.int64),
            heading=np.zeros(count, dtype=np.int64),
            swap_chance=np.zeros(count),
            rejection=np.zeros(count),
            counters=np.zeros(2, dtype=np.int64),
            stream=new_streams(rng, 1)[0],
            paper=self.paper,
        )

    def tune(self, rungs: Rungs, draws_made: int) -> None:
        """Respace the rungs so that swaps are rejected equally often, if that is due in the warm-up."""
        rungs.counters[ROUND_TRIPS] = 0  # The warm-up's trips say nothing about the kept draws.
        due = FIRST_TUNING
        while due < draws_made:
            due += due // 20 * 10
        if self.tunable and due == draws_made:
            rejection = rungs.rejection[:-1] + 1e-3 * rungs.rejection.mean() + 1e-12
            barrier = np.concatenate([[0], np.cumsum(rejection)])
            even = np.linspace(0, barrier[-1], len(barrier))
            rungs.beta[1:-1] = PchipInterpolator(barrier, rungs.beta)(even[1:-1])
            rungs.rejection[:] = 0


def _hottest_beta(max_temperature: float | None, paper: bool) -> float:
    if max_temperature is None:
        return 1 / PAPER_MAX_TEMPERATURE if paper else 0.0
    if (
        not isinstance(max_temperature, Real)
        or not max_temperature > 1
        or (paper and np.isinf(max_temperature))
    ):
        raise ValueError(
            f"max_temperature must be above 1, and finite under the paper's scheme, not {max_temperature!r}."
        )
    return 1 / float(max_temperature)


def _listed_betas(rungs: object, paper: bool) -> tuple[float, ...]:
    beta = np.sort(np.asarray(rungs, dtype=np.float64))[::-1]
    if not (len(beta) and beta[0] == 1 and (np.diff(beta) < 0).all() and beta[-1] >= 0):
        raise ValueError(
            f"A list of rungs must hold distinct inverse temperatures from 1 down to 0, not {rungs!r}."
        )
    if paper and beta[-1] == 0:
        raise ValueError("The paper's scheme tempers the prior too, so a rung at 0 is improper. Raise it.")
    return tuple(beta.tolist())
