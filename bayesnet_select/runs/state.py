"""Where the chains stand, under the names that files use. The kernel is free to change its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesnet_select.kernel.ladder import Rungs
from bayesnet_select.kernel.state import MOVES, Replicas, Tuning
from bayesnet_select.sampler.chain import ChainState
from bayesnet_select.sampler.problem import Problem

Arrays = Mapping[str, np.ndarray]  # The first axis of each is the chain.

# This gives the saved name of each field. Fields that are split into several arrays are not here.
_SAVED = {
    "replicas": {
        name: name for name in ("weights", "on", "variance", "stream", "log_likelihood", "tempered")
    },
    "tuning": {"step_size": "step_size", "leapfrogs": "leapfrogs"},
    "rungs": {
        name: name
        for name in ("beta", "replica", "heading", "swap_chance", "rejection", "counters", "stream", "paper")
    },
}
_STAND_IN = ("batch", "centre", "averaged")


def saved_states(states: Sequence[ChainState], problem: Problem) -> dict[str, np.ndarray]:
    def stacked(part: str, field: str) -> np.ndarray:
        values = np.stack([getattr(getattr(state, part), field) for state in states])
        return values.astype(np.int8) if values.dtype == bool else values

    found = {f"{p}_{saved}": stacked(p, field) for p in _SAVED for field, saved in _SAVED[p].items()}
    found |= {
        f"own_{name}": part
        for name, part in problem.split_parameters(stacked("replicas", "parameters")).items()
    }
    for tally in ("tried", "accepted"):
        found |= by_move(tally, stacked("tuning", tally), MOVES)
    if problem.is_collapsed:
        found |= {f"stand_in_{field}": stacked("tuning", field) for field in _STAND_IN}
    return found | {"draws_made": np.array([state.draws_made for state in states])}


def restored_states(saved: Arrays, problem: Problem) -> list[ChainState]:
    def restored(chain: int) -> ChainState:
        parts: dict[str, Any] = {
            p: {field: saved[f"{p}_{name}"][chain] for field, name in _SAVED[p].items()} for p in _SAVED
        }
        rungs = len(parts["rungs"]["beta"])
        own = np.zeros((rungs, len(problem.start_vector)))
        for name, part in problem.split_parameters(own).items():
            part[...] = saved[f"own_{name}"][chain]
        tallies = np.zeros((2, rungs, len(MOVES)), dtype=np.int64)  # A move newer than the file has no tally.
        for at, move in enumerate(MOVES):
            if f"tried_{move}" in saved:
                tallies[..., at] = saved[f"tried_{move}"][chain], saved[f"accepted_{move}"][chain]
        replicas = Replicas(**parts["replicas"] | {"on": parts["replicas"]["on"] > 0}, parameters=own)
        unused = (
            np.ones(rungs),
            np.zeros((rungs, *problem.centre_shape), np.float32),
            np.zeros(rungs, np.int64),
        )
        for field, default in zip(_STAND_IN, unused, strict=True):
            parts["tuning"][field] = saved[f"stand_in_{field}"][chain] if problem.is_collapsed else default
        tuning = Tuning(**parts["tuning"], tried=tallies[0], accepted=tallies[1])
        return ChainState(replicas, tuning, Rungs(**parts["rungs"]), int(saved["draws_made"][chain])).copy()

    return [restored(chain) for chain in range(len(saved["draws_made"]))]


def acceptance_of(saved: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Reorder acceptance rates, whose last axis has the moves that a file names, by today's moves."""
    rates = dict(zip(moves, np.moveaxis(saved, -1, 0), strict=True))
    return np.stack([rates.get(move, np.full(saved.shape[:-1], np.nan)) for move in MOVES], axis=-1)


def by_move(prefix: str, values: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    return {f"{prefix}_{name}": values[..., at] for at, name in enumerate(names)}
