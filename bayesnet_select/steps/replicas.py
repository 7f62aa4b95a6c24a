"""Parallel tempering outside the kernel, where a replica is a point of any model, moved by any steps."""

from __future__ import annotations

import logging
from copy import deepcopy
from typing import Any

import numpy as np
from pymc.sampling.mcmc import assign_step_methods
from pymc.step_methods.arraystep import PopulationArrayStepShared
from pymc.step_methods.compound import CompoundStep
from pytensor.graph.traversal import ancestors

from bayesnet_select.compat.pymc import begin_inner_chain
from bayesnet_select.kernel.ladder import swap_and_describe
from bayesnet_select.network.finding import networks_in
from bayesnet_select.sampler.ladder import NEEDS_FIXED_SCALES, LadderPlan
from bayesnet_select.steps.block import Point
from bayesnet_select.steps.step import ReversibleJump
from bayesnet_select.steps.step_copies import fresh_copy, rebuilt, single_steps, stats_to_pass_on
from bayesnet_select.steps.tempered_model import TemperedModel

_log = logging.getLogger("pymc")


class StepReplicas:
    """Each rung keeps its own copy of the steps, tuned to its temperature. Points travel between rungs."""

    def __init__(
        self, model: TemperedModel, steps: list[Any], ladder: LadderPlan, compile_kwargs: dict[str, Any]
    ) -> None:
        _check_proper(model, ladder)
        self.ladder, self._beta = ladder, model.beta
        self._steps = _tempered_steps(model, steps, compile_kwargs)  # Each chain runs copies of these.
        scores = [model.log_likelihood(), *([model.parts()[1]] if ladder.paper else [])]
        self._score = model.compile_fn(
            scores, inputs=model.value_vars, on_unused_input="ignore", **compile_kwargs
        )
        self._passed_on = stats_to_pass_on(self._steps)
        self.stat_types = dict.fromkeys(ladder.stat_names[ladder.reported], np.float64)
        self.stat_types |= {name: dtype for name, (_, _, dtype) in self._passed_on.items()}

    def begin_chain(self, rng: np.random.Generator, lengths: tuple[int, int]) -> None:
        self._rungs, self._draws_made, self._tuning = self.ladder.start(rng), 0, True
        self._points: list[Point] = []
        self._steps_by_rung = [CompoundStep(map(fresh_copy, self._steps)) for _ in self.ladder.beta]
        for steps in self._steps_by_rung:
            begin_inner_chain(steps, rng.spawn(1)[0], lengths)

    @property
    def held(self) -> tuple[Any, ...]:
        steps = [one.sampling_state for one in self._steps_by_rung]
        return deepcopy((self._rungs, self._draws_made, self._tuning, self._points, steps))

    @held.setter
    def held(self, values: tuple[Any, ...]) -> None:
        self._rungs, self._draws_made, self._tuning, self._points, states = deepcopy(values)
        for steps, state in zip(self._steps_by_rung, states, strict=True):
            steps.sampling_state = state

    def step(self, point: Point, tuning: bool) -> tuple[Point, dict[str, Any]]:
        rungs = self._rungs
        if self._tuning and not tuning:
            self._tuning = False
            for steps in self._steps_by_rung:
                steps.stop_tuning()
        self._points = self._points or [_copied(point) for _ in rungs.beta]
        self._points[rungs.replica[0]] = _copied(point)
        for rung in reversed(range(len(rungs.beta))):  # The coldest goes last, and its statistics are kept.
            replica = rungs.replica[rung]
            self._beta.set_value(rungs.beta[rung])
            self._points[replica], inner = self._steps_by_rung[rung].step(self._points[replica])
        scores = np.array([self._score(each) for each in self._points], dtype=np.float64).T.copy()
        scores[np.isnan(scores)] = -np.inf  # The prior's rung may go where the likelihood is undefined.
        names, reported = self.ladder.stat_names, self.ladder.reported
        described = np.empty(len(names))
        swap_and_describe(rungs, scores[-1], scores[0], described)
        self._draws_made += 1
        if tuning:
            self.ladder.tune(rungs, self._draws_made)
        stats = dict(zip(names[reported], described[reported], strict=True))
        stats |= {name: inner[at][own] for name, (at, own, _) in self._passed_on.items() if own in inner[at]}
        cold = self._points[rungs.replica[0]]
        return {name: np.array(cold[name]) for name in point}, stats


def _copied(point: Point) -> Point:
    return {name: np.array(value) for name, value in point.items()}


def _tempered_steps(model: TemperedModel, given: list[Any], compile_kwargs: dict[str, Any]) -> list[Any]:
    """Rebuild the given steps on the tempered model, and add PyMC's choice for the other variables."""
    steps = []
    for step in given:
        asked = model.times_asked
        steps.append(step.on_model(model) if isinstance(step, ReversibleJump) else rebuilt(step, model))
        _check_tempered(steps[-1], model.times_asked > asked)
    with model:
        _, chosen = assign_step_methods(model, given)
        for kind, variables in chosen.items():
            asked = model.times_asked
            steps.append(kind(vars=variables, model=model, compile_kwargs=dict(compile_kwargs)))
            _check_tempered(steps[-1], model.times_asked > asked)
    return single_steps(steps)


def _check_tempered(step: Any, read_density: bool) -> None:
    if isinstance(step, PopulationArrayStepShared):
        raise ValueError(
            f"{type(step).__name__} moves all chains together, so it cannot be tempered. Use DEMetropolisZ."
        )
    if not (read_density or isinstance(step, ReversibleJump)):
        raise ValueError(
            f"{type(step).__name__} does not take its density from model.logp(), so it would ignore the "
            "temperature. Give its variables to a step that does, such as NUTS, Slice or Metropolis."
        )


def _check_proper(model: TemperedModel, ladder: LadderPlan) -> None:
    """Refuse a ladder on which some rung's distribution would be improper."""
    if ladder.paper:
        for net in networks_in(model):
            learned = len(net.free_variables) > 2  # It has more than weights and indicators.
            if learned or set(ancestors(net.weights.owner.inputs)) & set(model.free_RVs):
                raise ValueError(NEEDS_FIXED_SCALES)
        return
    if not model.likelihood:
        _log.warning(
            "This model has no observed variable, so all rungs are alike. "
            "Name the Potentials to temper in likelihood_terms."
        )
    if ladder.beta[-1] == 0 and (flat := model.improper_variables()):
        raise ValueError(
            f"The ladder reaches the prior, but that of {flat[0]!r} is improper. "
            "Give it a proper prior, or set max_temperature."
        )
