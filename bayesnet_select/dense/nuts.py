"""Runs chains of PyMC's NUTS on a compiled density, a few draws at a time, through joblib."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesnet_select.checks import check_between, check_count
from bayesnet_select.compat.nuts import VARIABLE, nuts_step
from bayesnet_select.dense.compiled import Density
from bayesnet_select.dense.tasks import run_tasks
from bayesnet_select.progress import Advance

_CHUNK = 50
# This maps ArviZ's name for each statistic to the name that PyMC's step gives it.
_STATISTICS = {"diverging": "diverging", "n_steps": "tree_size", "energy": "energy", "lp": "model_logp"}


@dataclass(frozen=True)
class NutsSettings:
    draws: int
    tune: int
    target_accept: float = 0.9
    max_treedepth: int = 10

    def __post_init__(self) -> None:
        for name, least in {"draws": 1, "tune": 0, "max_treedepth": 1}.items():
            check_count(name, getattr(self, name), least)
        check_between("target_accept", self.target_accept, 0, 1)


class NutsDraws(NamedTuple):
    parameters: np.ndarray  # (chains, draws, size)
    statistics: dict[str, np.ndarray]  # (chains, draws) each


class _Chain(NamedTuple):
    position: np.ndarray
    seed: int
    state: Any = None  # This holds the step's tuning and random stream.


def run_nuts(
    make_density: Callable[[], Density],
    starts: Sequence[np.ndarray],
    settings: NutsSettings,
    rng: np.random.Generator,
    n_jobs: int | None,
    advance: Advance,
) -> NutsDraws:
    """Run one chain from each start. Ctrl-C after tuning keeps the draws so far.

    ``make_density`` is sent to the workers, so it must be picklable.
    """
    chains = [_Chain(start, int(rng.integers(2**63))) for start in starts]
    chunks: list[list[tuple[np.ndarray, np.ndarray]]] = []
    try:
        for tuning, total in ((True, settings.tune), (False, settings.draws)):
            for done in range(0, total, _CHUNK):
                count = min(_CHUNK, total - done)
                tasks = [(make_density, chain, settings, tuning, count) for chain in chains]
                results = run_tasks(_run_chunk, tasks, n_jobs)
                chains = [chain for chain, _ in results]
                if not tuning:
                    chunks.append([draws for _, draws in results])
                advance(count)
    except KeyboardInterrupt:
        if not chunks:
            raise
    parameters, table = (
        np.concatenate([[draws[part] for draws in chunk] for chunk in chunks], axis=1) for part in (0, 1)
    )
    statistics = {name: table[..., index] for index, name in enumerate(_STATISTICS)}
    return NutsDraws(parameters, statistics | {"diverging": statistics["diverging"].astype(bool)})


def _run_chunk(
    make_density: Callable[[], Density], chain: _Chain, settings: NutsSettings, tuning: bool, count: int
) -> tuple[_Chain, tuple[np.ndarray, np.ndarray]]:
    density = make_density()
    step = nuts_step(
        lambda parameters: density(parameters)[:2],
        chain.position,
        rng=chain.seed,
        target_accept=settings.target_accept,
        max_treedepth=settings.max_treedepth,
        early_max_treedepth=min(7, settings.max_treedepth),
    )
    if chain.state is not None:
        step.sampling_state = chain.state
    if not tuning:
        step.stop_tuning()
    point, positions, rows = {VARIABLE: chain.position.copy()}, [], []
    with np.errstate(over="ignore", invalid="ignore"):  # The step counts an overflow as a divergence.
        for _ in range(count):
            point, (statistics,) = step.step(point)
            positions.append(point[VARIABLE].copy())
            rows.append([statistics[name] for name in _STATISTICS.values()])
    chain = _Chain(positions[-1], chain.seed, step.sampling_state)
    return chain, (np.array(positions), np.array(rows, dtype=float))
