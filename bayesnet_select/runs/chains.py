"""Runs chains through joblib in short stretches, so that a run can be stopped, saved and extended."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from bayesnet_select.data.limits import available_bytes
from bayesnet_select.kernel.state import Draws
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.progress import progress_bar
from bayesnet_select.sampler.chain import ChainState, Sampler
from bayesnet_select.sampler.problem import Problem

STRETCH_SECONDS = 0.5  # Ctrl-C waits about this long at most.
SLICE_SECONDS = 0.02  # A worker looks at the clock about this often.
SHIPPED_BYTES_PER_SECOND = 5e6  # Data reach a worker in another process at about this rate.


class Kept(NamedTuple):
    """The kernel's ``Draws``, with only the connections that are on. See ``SparseDraws``."""

    connections: np.ndarray
    weights: np.ndarray
    variance: np.ndarray
    parameters: np.ndarray
    energy: np.ndarray
    acceptance: np.ndarray
    ladder: np.ndarray

    @classmethod
    def of(cls, layout: Layout, draws: Draws) -> Kept:
        live = SparseDraws.of(layout, draws.on, draws.weights)
        return cls(live.connections, live.weights, *(getattr(draws, field) for field in cls._fields[2:]))


@dataclass(eq=False)
class Chains:
    """Chains in progress. They need not be equally far, and where they stop never changes a draw."""

    seed: int
    tune: int
    states: list[ChainState]
    draws: Kept  # Each field is (chain, draw, ...), and may have room for more draws.

    @classmethod
    def start(cls, sampler: Sampler, structure: np.ndarray, count: int, tune: int, seed: int) -> Chains:
        empty = Kept.of(sampler.problem.layout, sampler.empty_draws(0))
        chains = cls(seed, tune, [], Kept(*(values[None][:0] for values in empty)))
        chains.grow(sampler, structure, count, tune)
        return chains

    def grow(self, sampler: Sampler, structure: np.ndarray, count: int, tune: int) -> None:
        """Start any chains that are lacking. With a longer warm-up, the draws so far become part of it."""
        added = np.random.default_rng(self.seed).spawn(count)[len(self.states) :]
        states = self.states + [sampler.start(structure, rng) for rng in added]
        room = (np.pad(one, [(0, len(added)), (0, 0), (0, 0)][: one.ndim]) for one in self.draws)
        draws = Kept(*(one if tune == self.tune else one[:, :0] for one in room))
        draws.connections[len(self.states) :] = -1
        self.tune, self.states, self.draws = tune, states, draws

    def keep_level_with(self, first: int) -> None:
        """Drop the chains that have only just been added, and would cut the ``first`` ones short."""
        count = int(np.cumprod(np.array(self.kept) >= min(self.kept[:first])).sum())
        self.states, self.draws = self.states[:count], Kept(*(values[:count] for values in self.draws))

    @property
    def kept(self) -> list[int]:
        """Each chain's number of draws after the warm-up."""
        return [max(state.draws_made - self.tune, 0) for state in self.states]

    def live(self, layout: Layout, count: int) -> SparseDraws:
        return SparseDraws(layout, self.draws.connections[:, :count], self.draws.weights[:, :count])

    def make_room(self, draws: int = 0, slots: int = 0) -> None:
        more = np.maximum(np.subtract([0, draws, slots], self.draws.weights.shape), 0)
        if more.any():
            more_slots = [(0, extra) for extra in more]
            connections = np.pad(self.draws.connections, more_slots, constant_values=-1)
            others = (np.pad(one, [(0, 0), (0, more[1]), (0, 0)][: one.ndim]) for one in self.draws[2:])
            self.draws = Kept(connections, np.pad(self.draws.weights, more_slots), *others)


def check_trace_fits(problem: Problem, chains: int, draws: int) -> None:
    layout = problem.layout
    slots = min(layout.n_connections, 200)  # This is a generous guess at a network's size.
    each = 24 * (slots + len(problem.start_vector)) + 4 * len(layout.inputs) + 200
    needed, free = each * int(chains) * int(draws), available_bytes()
    if needed > free:
        raise MemoryError(
            f"{chains} chains of {draws:,} draws need about {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB "
            "is free. Lower draws, chains or hidden_units, or use fewer columns."
        )


def sample(
    sampler: Sampler,
    chains: Chains,
    draws: int,
    n_jobs: int | None = None,
    progressbar: bool = False,
    after_stretch: Callable[[Chains], None] | None = None,
) -> None:
    """Bring every chain up to ``draws``. If this is interrupted, the chains can still go on."""
    check_trace_fits(sampler.problem, len(chains.states), draws)
    chains.make_room(draws)
    sampler.compile()
    end, seconds = chains.tune + draws, _stretch_seconds(sampler)
    total = sum(max(end - state.draws_made, 0) for state in chains.states)
    # The kernel releases the GIL, so threads serve unless the caller has configured another backend.
    with (
        Parallel(n_jobs=n_jobs, prefer="threads") as parallel,
        progress_bar(total, "Sampling", progressbar) as advance,
    ):
        while behind := [chain for chain, state in enumerate(chains.states) if state.draws_made < end]:
            tasks = (
                delayed(_stretch)(sampler, chains.states[chain], chains.tune, end, seconds)
                for chain in behind
            )
            for chain, (state, pieces) in zip(behind, parallel(tasks), strict=True):
                _append(chains, chain, pieces)
                made, chains.states[chain] = chains.states[chain].draws_made, state
                advance(chains.states[chain].draws_made - made)
            if after_stretch is not None:
                after_stretch(chains)


def _stretch_seconds(sampler: Sampler) -> float:
    """Another process is sent the data for every stretch, so large data gets long ones."""
    if getattr(get_active_backend(prefer="threads")[0], "supports_sharedmem", False):
        return STRETCH_SECONDS
    shipped = sampler.problem.exact.X.nbytes + 2 * sampler.problem.rough.X.nbytes
    return max(STRETCH_SECONDS, shipped / SHIPPED_BYTES_PER_SECOND)


def _stretch(
    sampler: Sampler, start: ChainState, tune: int, end: int, seconds: float
) -> tuple[ChainState, list[Kept]]:
    """Advance a copy of one chain for a moment. It changes nothing else, so a cluster may run it twice."""
    chain = start.copy()
    if sampler.warm_up_on_sample(chain, tune, seconds):
        return chain, []
    workspace, pieces = sampler.workspace(), []
    workspace = workspace._replace(effort=workspace.effort._replace(fills_weights=False))
    count, deadline = 1, time.monotonic() + seconds
    while chain.draws_made < end:
        tuning, began = chain.draws_made < tune, time.monotonic()
        piece = sampler.empty_draws(min(count, (tune if tuning else end) - chain.draws_made))
        sampler.advance(workspace, chain, piece, tuning)
        if not tuning:
            pieces.append(Kept.of(sampler.problem.layout, piece))
        if time.monotonic() > deadline:
            break
        count *= 2 if time.monotonic() - began < SLICE_SECONDS else 1
    return chain, pieces


def _append(chains: Chains, chain: int, pieces: list[Kept]) -> None:
    at = chains.kept[chain]
    for piece in pieces:
        chains.make_room(slots=-(-piece.weights.shape[1] // 32) * 32)
        for into, values in zip(chains.draws, piece, strict=True):
            into[chain, at:][tuple(map(slice, values.shape))] = values
        at += len(piece.energy)
