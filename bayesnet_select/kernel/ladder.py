"""Parallel tempering's swaps between rungs, and the count of round trips from cold to hot and back."""

import math
from typing import NamedTuple

import numpy as np

from bayesnet_select.kernel.compile import entry, inner
from bayesnet_select.kernel.random import below, passes

UNSEEN, WARMING, COOLING = range(3)
ROUNDS, ROUND_TRIPS = range(2)
DESCRIBED = ("beta", "replica", "rung_log_likelihood", "swap_rate")


class Rungs(NamedTuple):
    """The ladder, coldest rung first."""

    beta: np.ndarray  # the inverse temperatures
    replica: np.ndarray  # the replica that stands on each rung
    heading: np.ndarray  # whether each replica was last at the cold end (WARMING) or the hot end (COOLING)
    swap_chance: np.ndarray  # each rung's chance of a swap with the next hotter one, in the last round
    rejection: np.ndarray  # one minus that chance, summed since the ladder was last tuned
    counters: np.ndarray  # the numbers of ROUNDS and of ROUND_TRIPS
    stream: np.ndarray  # the state of the swaps' random number generator
    paper: bool  # True if the whole posterior is tempered and neighbours are picked at random


@inner
def swap(rungs: Rungs, tempered: np.ndarray) -> None:
    """Make one round of swaps. ``tempered`` holds each replica's log density that beta multiplies."""
    pairs = len(rungs.beta) - 1
    for rung in range(pairs):
        log_ratio = _log_ratio(rungs, tempered, rung)
        rungs.swap_chance[rung] = math.exp(min(0.0, log_ratio)) if log_ratio == log_ratio else 0.0
        rungs.rejection[rung] += 1 - rungs.swap_chance[rung]
    for rung in range(pairs):
        if rungs.paper:
            # Pick a rung uniformly and then a neighbour, of which an end rung has only one.
            _offer(rungs, tempered, min(max(below(rungs.stream, 2 * pairs + 2) - 1, 0) // 2, pairs - 1))
        elif rung % 2 == rungs.counters[ROUNDS] % 2:
            _offer(rungs, tempered, rung)
    rungs.counters[ROUNDS] += 1
    if pairs:
        coldest, hottest = rungs.replica[0], rungs.replica[pairs]
        rungs.counters[ROUND_TRIPS] += rungs.heading[coldest] == COOLING
        rungs.heading[coldest] = WARMING
        if rungs.heading[hottest] == WARMING:
            rungs.heading[hottest] = COOLING


@inner
def _log_ratio(rungs: Rungs, tempered: np.ndarray, rung: int) -> float:
    colder, hotter = tempered[rungs.replica[rung]], tempered[rungs.replica[rung + 1]]
    return (rungs.beta[rung] - rungs.beta[rung + 1]) * (hotter - colder)


@inner
def _offer(rungs: Rungs, tempered: np.ndarray, rung: int) -> None:
    if passes(rungs.stream, _log_ratio(rungs, tempered, rung)):
        rungs.replica[rung], rungs.replica[rung + 1] = rungs.replica[rung + 1], rungs.replica[rung]


@inner
def describe(rungs: Rungs, log_likelihood: np.ndarray, into: np.ndarray) -> None:
    """Write the round trips so far, and then the ``DESCRIBED`` numbers of each rung in turn."""
    into[0] = rungs.counters[ROUND_TRIPS]
    for rung in range(len(rungs.beta)):
        at, replica = 1 + len(DESCRIBED) * rung, rungs.replica[rung]
        into[at], into[at + 1] = rungs.beta[rung], replica
        into[at + 2], into[at + 3] = log_likelihood[replica], rungs.swap_chance[rung]


@entry
def swap_and_describe(
    rungs: Rungs, tempered: np.ndarray, log_likelihood: np.ndarray, into: np.ndarray
) -> None:
    """Swap and describe replicas that are moved outside the kernel."""
    swap(rungs, tempered)
    describe(rungs, log_likelihood, into)
