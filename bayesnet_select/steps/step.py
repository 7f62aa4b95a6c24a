"""The reversible-jump step method, which ``pm.sample`` assigns to every ``SparseNetwork``."""

from __future__ import annotations

import logging
from typing import Any

import numpy as np
import pymc as pm
from pymc.step_methods.compound import Competence

from bayesnet_select.compat.pymc import ChainStep, begin_inner_chain, register_step
from bayesnet_select.network.finding import networks_in
from bayesnet_select.network.marks import claimant
from bayesnet_select.network.model import SparseNetwork
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from bayesnet_select.steps.block import KernelBlock, Point
from bayesnet_select.steps.notes import Notes
from bayesnet_select.steps.step_copies import fresh_copy, stats_to_pass_on
from bayesnet_select.steps.terms import dependence

_log = logging.getLogger("pymc")


class ReversibleJump(ChainStep):
    """Samples the structure and the weights of sparse networks, with hundreds of proposals in a draw.

    Parameters
    ----------
    vars
        Variables of the networks to sample; by default, all networks. The step takes each network
        whole, with its built-in scales and noise. Give no other step the same indicators.
    moves
        ``"tuned"``: gradient moves, informed flips, and births, deaths and exchanges.
        ``"paper"``: Liang's moves, which need a ``TruncatedPoisson`` prior with ``min_size >= 3``.
    step_size
        The paper's eta, or the longest leapfrog step of the tuned moves. Tuned in warm-up if None.
    block_size
        The paper's kappa: how many weights one Metropolis proposal moves.
    """

    name = "reversible_jump"

    def __init__(
        self,
        vars: Any = None,
        moves: str = "tuned",
        step_size: float | None = None,
        block_size: int = 50,
        *,
        model: Any = None,
        initial_point: Point | None = None,
        compile_kwargs: dict[str, Any] | None = None,
        blocked: bool = True,
        rng: Any = None,
    ) -> None:
        model = pm.modelcontext(model)
        self.plan, self.compile_kwargs = MovePlan(moves, step_size, block_size), compile_kwargs
        self.networks, left = _chosen(model, vars)
        self.blocks: list[KernelBlock] = []
        taken: list[Any] = []
        for net in self.networks:
            found = dependence(model, net)
            if found.obstacle is None:
                block = KernelBlock(model, net, found, self.plan, LadderPlan(), compile_kwargs)
                block.sampler.compile()
                _log.info(f"Network {net.name!r} {block.path}.")
                self.blocks.append(block)
                taken += block.owned.values()
            else:
                _log.warning(
                    f"Network {net.name!r} is sampled by NUTS and BinaryGibbsMetropolis, which is exact but "
                    f"slow, because {found.obstacle}. Terms on .output, .structure, .size, .units or "
                    ".inclusion keep the fast sampler."
                )
        left = [rv for rv in left if rv not in taken]
        self.vars = [model.rvs_to_values[rv] for rv in taken + left]
        self._untuned_steps = _stock_steps(model, left, initial_point, compile_kwargs)
        self._passed_on = stats_to_pass_on([one for one in self._untuned_steps if isinstance(one, pm.NUTS)])
        self.notes = Notes(model, self.networks)
        types = dict(self.blocks[0].stat_types) if self.blocks else {}
        types |= {f"{one.net.name}_energy": np.float64 for one in self.blocks if len(self.blocks) > 1}
        self.declare_stats(types | self.notes.types | {name: one[2] for name, one in self._passed_on.items()})
        self.set_rng(rng)

    @staticmethod
    def competence(var: Any, has_grad: bool) -> Competence:
        is_ours = claimant(var) is not None and (var.dtype == "int8" or not _is_left_to_nuts(var))
        return Competence.IDEAL if is_ours else Competence.INCOMPATIBLE

    @property
    def held(self) -> Any:
        return [one.held for one in self.blocks], [one.sampling_state for one in self.stock_steps]

    @held.setter
    def held(self, values: Any) -> None:
        for block, held in zip(self.blocks, values[0], strict=True):
            block.held = held
        for step, state in zip(self.stock_steps, values[1], strict=True):
            step.sampling_state = state

    def on_model(self, model: Any) -> ReversibleJump:
        """Return the same step, built on a tempered view of its model."""
        plan, shared = self.plan, {"model": model, "compile_kwargs": self.compile_kwargs}
        return ReversibleJump(self.vars, plan.moves, plan.step_size, plan.block_size, **shared)

    def begin_chain(self) -> None:
        for block in self.blocks:
            block.begin_chain(self.rng.spawn(1)[0], self.lengths)
        self.notes.forget()
        self.stock_steps = [fresh_copy(step) for step in self._untuned_steps]
        for step in self.stock_steps:
            begin_inner_chain(step, self.rng.spawn(1)[0], self.lengths)

    def stop_tuning(self) -> None:
        self.tune = False
        for step in self.stock_steps:
            step.stop_tuning()

    def step(self, point: Point) -> tuple[Point, list[dict[str, Any]]]:
        stats: dict[str, float] = {}
        for block in self.blocks:
            point, own = block.step(point, self.tune)
            if len(self.blocks) == 1:
                stats = own
                continue
            stats[f"{block.net.name}_energy"] = own["network_energy"]
            for name, value in own.items():  # Over several networks, energies add and rates average.
                share = value if name == "network_energy" else value / len(self.blocks)
                stats[name] = stats.get(name, 0.0) + share
        for step in self.stock_steps:
            point, (inner, *_) = step.step(point)
            if isinstance(step, pm.NUTS):
                stats |= {name: inner[name] for name in self._passed_on if name in inner}
        return point, [stats | self.notes.current]


def _is_left_to_nuts(rv: Any) -> bool:
    """Return True if the kernel cannot sample this variable, so that ``pm.sample`` should assign it.

    PyMC's own NUTS then honours ``target_accept``. Outside the model's context, the step runs a NUTS itself.
    """
    model = pm.Model.get_context(error_if_none=False)
    if model is None or rv not in model.free_RVs:
        return False
    net = next((net for net in networks_in(model) if net.name == claimant(rv)), None)
    if net is None or (found := dependence(model, net)).obstacle:
        return True
    return rv not in (net.weights, net.variance, *(found.builtin.sampled.values() if found.builtin else ()))


def _chosen(model: Any, variables: Any) -> tuple[list[SparseNetwork], list[Any]]:
    """Return the networks to sample, and the variables that the step must move in one way or another."""
    networks = networks_in(model)
    if variables is None:
        if not networks:
            raise ValueError("This model has no SparseNetwork for ReversibleJump to sample. Add one first.")
        return networks, [rv for net in networks for rv in net.free_variables]
    listed = variables if isinstance(variables, list | tuple) else [variables]
    rvs, by_name = [model.values_to_rvs.get(one, one) for one in listed], {net.name: net for net in networks}
    for rv in rvs:
        if claimant(rv) is None or rv not in model.free_RVs:
            raise ValueError(f"{rv} is not a free variable of a SparseNetwork. Give it to another step.")
        if (net := by_name.get(str(claimant(rv)))) and net.indicators not in rvs:
            raise ValueError(
                f"ReversibleJump cannot sample {rv.name} without {net.indicators.name}. "
                "Give it the whole network, or give all of the network's variables to other steps."
            )
    return [net for net in networks if net.indicators in rvs], rvs


def _stock_steps(model: Any, rvs: list[Any], point: Point | None, compile_kwargs: Any) -> list[Any]:
    shared = {"model": model, "initial_point": point, "compile_kwargs": compile_kwargs}
    binary, continuous = [rv for rv in rvs if rv.dtype == "int8"], [rv for rv in rvs if rv.dtype != "int8"]
    with model:
        kinds = ((pm.NUTS, continuous), (pm.BinaryGibbsMetropolis, binary))
        return [kind(chosen, **shared) for kind, chosen in kinds if chosen]


register_step(ReversibleJump)
