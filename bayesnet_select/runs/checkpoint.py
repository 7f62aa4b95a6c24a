"""A run in progress, on disk. It is an uncompressed NumPy archive, which is replaced atomically."""

from __future__ import annotations

import hashlib
import os
import time
import warnings
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bayesnet_select.atomic import atomic_path, check_writable
from bayesnet_select.kernel.state import MOVES
from bayesnet_select.runs.chains import Chains, Kept
from bayesnet_select.runs.state import acceptance_of, restored_states, saved_states
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.problem import Problem

FORMAT_VERSION = 3
VERSION_KEY = "bayesnet_select_checkpoint"
INTERVAL_SECONDS = 2.0
WRITING_SHARE = 0.05  # The interval grows so that writing takes at most this share of the time.


class Digests(NamedTuple):
    """A checkpoint knows its run by these, and holds none of the data."""

    data: str
    settings: str


def digests_of(sampler: Sampler, chains: int, tune: int) -> Digests:
    problem = sampler.problem
    clusters = problem.clustering[:2] if problem.clustering.used else ()
    times = () if problem.clustering.times is None else (problem.clustering.times,)
    data = _digest(*problem.exact, problem.layout.columns, *clusters, *times)
    return Digests(data, settings_digest(sampler, problem.given, chains, tune))


def settings_digest(sampler: Sampler, given: tuple[float, ...], chains: int, tune: int) -> str:
    """The text below belongs to the file format, so it is written out and does not follow any renaming."""
    problem, layout, moves = sampler.problem, sampler.problem.layout, sampler.moves
    network = (
        f"Layout(columns={layout.columns}, inputs={layout.inputs}, column_input={layout.column_input}, "
        f"forced={layout.forced}, units={layout.units}, outputs={layout.outputs})"
    )
    plan = f"MovePlan(moves={moves.moves!r}, step_size={moves.step_size!r}, block_size={moves.block_size!r})"
    *tables, by_input, by_reach, _, _ = problem.tables
    # What earlier formats lacked counts only where it is used, so that their checkpoints still match.
    if by_input.any() or layout.direct or layout.directions:
        tables += [by_input, layout.main_outputs, layout.directions, layout.direct]
    tables += [by_reach] if by_reach.size else []
    model = network.encode(), *tables, problem.family.name, problem.variance, *(given or [1.0])
    return _digest(
        *model, plan.encode(), np.array(sampler.ladder.beta), sampler.ladder.paper, int(chains), tune
    )


class Checkpoint:
    """The file of one run. ``saved`` has its arrays, and is empty if the file does not exist yet."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be the name of a file, or None; got {path!r}.")
        check_writable(path)
        self.path = Path(path).expanduser()
        self.saved = _arrays(self.path) if self.path.exists() else {}
        # A run keeps the defaults and the encoding of the format in which it was first saved.
        self.began_in = int(self.saved.get("began_in", 1)) if self.saved else FORMAT_VERSION
        self._due, self._has_failed = 0.0, False

    def attach(self, digests: Digests, problem: Problem, seed: int | None) -> Chains | None:
        """Tie the file to a run, and return any chains that it holds. A ``seed`` of None accepts theirs."""
        self._digests, self._problem, saved, self.saved = digests, problem, self.saved, {}
        if not saved:
            return None
        differences = {
            "other data": str(saved["data"]) != digests.data,
            "other settings": str(saved["settings"]) != digests.settings,
            "another random_state": seed is not None and str(saved["seed"]) != str(seed),
        }
        if cause := next((name for name, differs in differences.items() if differs), None):
            raise ValueError(
                f"{self.path} is the checkpoint of a run with {cause}. Repeat that run exactly to resume it, "
                "or choose another path."
            )
        states = {name.removeprefix("state_"): v for name, v in saved.items() if name.startswith("state_")}
        saved["draws_acceptance"] = acceptance_of(saved["draws_acceptance"], saved["moves"])
        draws = Kept(*(saved[key] for key in DRAW_KEYS))
        return Chains(int(str(saved["seed"])), int(saved["tune"]), restored_states(states, problem), draws)

    def write_if_due(self, chains: Chains) -> None:
        if time.monotonic() >= self._due:
            self.write(chains)

    def write(self, chains: Chains) -> None:
        began, states = time.monotonic(), saved_states(chains.states, self._problem)
        arrays: dict[str, Any] = {f"state_{name}": values for name, values in states.items()}
        arrays |= {key: one[:, : max(chains.kept)] for key, one in zip(DRAW_KEYS, chains.draws, strict=True)}
        arrays |= {"moves": np.array(MOVES), "seed": str(chains.seed), "tune": chains.tune}
        arrays |= {VERSION_KEY: FORMAT_VERSION, "began_in": self.began_in, **self._digests._asdict()}
        try:
            with atomic_path(self.path) as temporary, open(temporary, "wb") as file:
                np.savez(file, **arrays)
        except OSError as error:
            if not self._has_failed:
                warnings.warn(f"{error} The fit goes on, without this checkpoint.", stacklevel=2)
            self._has_failed = True
        self._due = time.monotonic() + max(INTERVAL_SECONDS, (time.monotonic() - began) / WRITING_SHARE)


# These are the file's names for the fields of ``Kept``, in their order.
DRAW_KEYS = [
    f"draws_{name}"
    for name in ("connections", "weights", "variance", "own", "energy", "acceptance", "ladder")
]


def _arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            version, saved = int(archive[VERSION_KEY]), dict(archive)
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
        raise ValueError(
            f"{path} is not a whole bayesnet-select checkpoint. Delete it, or choose another path."
        ) from None
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} is a checkpoint of a newer bayesnet-select. Upgrade to resume it.")
    return saved


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        is_binary = isinstance(part, np.ndarray | bytes)
        digest.update(np.ascontiguousarray(part).data if is_binary else repr(part).encode())
    return digest.hexdigest()
