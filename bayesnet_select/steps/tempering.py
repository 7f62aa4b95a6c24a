"""Parallel tempering, as a step method that owns every free variable of the model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pymc as pm
from pymc.step_methods.compound import BlockedStep

from bayesnet_select.compat.pymc import ChainStep
from bayesnet_select.network.finding import networks_in
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from bayesnet_select.steps.block import KernelBlock, Point
from bayesnet_select.steps.notes import Notes
from bayesnet_select.steps.replicas import StepReplicas
from bayesnet_select.steps.step import ReversibleJump
from bayesnet_select.steps.step_copies import single_steps
from bayesnet_select.steps.tempered_model import TemperedModel, likelihood_of
from bayesnet_select.steps.terms import dependence


class ParallelTempering(ChainStep):
    """Runs replicas of the model at several temperatures, and swaps them between neighbouring rungs.

    Parameters
    ----------
    step
        The step or steps that move each replica. Other variables get those that ``pm.sample`` would choose.
    rungs
        A count, ``"auto"`` for ten, or a list of inverse temperatures that warm-up leaves alone.
    scheme
        ``"tuned"`` tempers the likelihood, swaps even and odd pairs in turn, and spaces the rungs for
        equal rejection. ``"paper"`` tempers the whole posterior on a ladder even in 1/t, with random
        neighbour swaps; it needs fixed weight scales.
    max_temperature
        That of the top rung. By default the tuned ladder reaches the prior, and the paper's stops at 5.
    likelihood_terms
        Names of Potentials to temper, beside observed variables and the built-in likelihoods.
    """

    name = "parallel_tempering"

    def __init__(
        self,
        step: Any = None,
        rungs: int | str | Sequence[float] = "auto",
        scheme: str = "tuned",
        max_temperature: float | None = None,
        likelihood_terms: Sequence[str] | None = None,
        *,
        model: Any = None,
        compile_kwargs: dict[str, Any] | None = None,
        rng: Any = None,
    ) -> None:
        model = pm.modelcontext(model)
        ladder = LadderPlan.build(rungs, scheme, max_temperature)
        self.vars = list(model.value_vars)
        steps, likelihood = _checked_steps(model, step), likelihood_of(model, likelihood_terms)
        self.back_end = _kernel_back_end(model, steps, ladder, compile_kwargs) or StepReplicas(
            TemperedModel(model, likelihood, ladder.paper), steps, ladder, compile_kwargs or {}
        )
        self.notes = Notes(model, networks_in(model))
        self.declare_stats(self.back_end.stat_types | self.notes.types)
        self.set_rng(rng)

    def begin_chain(self) -> None:
        self.back_end.begin_chain(self.rng.spawn(1)[0], self.lengths)
        self.notes.forget()

    @property
    def held(self) -> Any:
        return self.back_end.held

    @held.setter
    def held(self, values: Any) -> None:
        self.back_end.held = values

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        point, stats = self.back_end.step(point, self.tune)
        return point, [stats | self.notes.current]


def _checked_steps(model: Any, step: Any) -> list[Any]:
    if not model.value_vars:
        raise ValueError("This model has no free variable to sample.")
    steps = [] if step is None else single_steps(step)
    for single in steps:
        if not isinstance(single, BlockedStep) or isinstance(single, ParallelTempering):
            raise TypeError(
                f"step must be a step method such as pm.NUTS(), or a list of them, not {single!r}. "
                "To set the number of rungs, write rungs=."
            )
        if not set(single.vars) <= set(model.value_vars):
            raise ValueError(
                f"The {type(single).__name__} step was made for another model. Make it in this one."
            )
    return steps


def _kernel_back_end(
    model: Any, steps: list[Any], ladder: LadderPlan, compile_kwargs: dict[str, Any] | None
) -> KernelBlock | None:
    """Return a block with the whole ladder if the kernel covers every variable and term; otherwise None."""
    networks = networks_in(model)
    if len(networks) != 1 or len(steps) > 1 or not all(isinstance(step, ReversibleJump) for step in steps):
        return None
    net, found = networks[0], dependence(model, networks[0])
    terms = len(model.observed_RVs) + len(model.potentials) - len(net.prior_terms)
    if (
        found.obstacle
        or len(model.free_RVs) > len(net.free_variables)
        or terms != (found.builtin is not None)
    ):
        return None
    block = KernelBlock(model, net, found, steps[0].plan if steps else MovePlan(), ladder, compile_kwargs)
    block.sampler.compile()
    return block
