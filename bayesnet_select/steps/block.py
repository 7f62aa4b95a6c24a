"""The kernel's update of one network in a PyMC model, which turns a point into a chain's state and back."""

from __future__ import annotations

import logging
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pymc.exceptions import SamplingError
from pytensor.graph.basic import Variable

from bayesnet_select.data.messages import listed
from bayesnet_select.data.observed import Observed
from bayesnet_select.families import Family, family_named
from bayesnet_select.kernel.state import Workspace
from bayesnet_select.network.finding import networks_in
from bayesnet_select.network.inputs import check_values, current_value
from bayesnet_select.network.model import SparseNetwork
from bayesnet_select.network.operations import forward
from bayesnet_select.network.signs import with_signs
from bayesnet_select.sampler.chain import ChainState, Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import TUNING_INTERVAL, MovePlan
from bayesnet_select.sampler.problem import Problem
from bayesnet_select.steps.external import ExternalLikelihood
from bayesnet_select.steps.linear_terms import linear_terms
from bayesnet_select.steps.matched import MatchedLikelihood
from bayesnet_select.steps.matching import match
from bayesnet_select.steps.tempered_model import TemperedModel
from bayesnet_select.steps.terms import Dependence
from bayesnet_select.steps.tied import TiedTerms

Point = dict[str, np.ndarray]

_log = logging.getLogger("pymc")

_PATIENCE = 50  # A chain has this many draws to leave an impossible start.
_BATCH_WORK = 1e6  # Above this many rows times connections, the overhead of a call no longer matters.
_MOST_ROUNDS, _ROUND_ROWS = 4, 1500
_NEAR_ZERO = 1e-3
# A matched likelihood is checked after these numbers of draws, and as tuning ends.
_CHECKED_AFTER = frozenset(2 * TUNING_INTERVAL * 2**doublings for doublings in range(30))
_FORGETTING = 0.2  # The tie's row weights take this share from each new look at the curvature.
_RETUNING = 100  # A chain that gives up its match is tuned again for this many unrecorded draws.


class KernelBlock:
    """Updates a network's variables in a point, given the rest of it."""

    _chain: ChainState | None
    _workspace: Workspace | None
    _waiting: list[tuple[Point, dict[str, float]]]  # the draws not yet handed out, with the next one last
    _returned: Point
    _curve: np.ndarray | None  # the rows' curvature in the warm-up, as (output, row), which weights the tie

    def __init__(
        self,
        model: Any,
        net: SparseNetwork,
        found: Dependence,
        moves: MovePlan,
        ladder: LadderPlan,
        compile_kwargs: dict[str, Any] | None = None,
    ) -> None:
        self.net, self.builtin, self.moves, self.ladder = net, found.builtin, moves, ladder
        compile_kwargs = compile_kwargs or {}
        # As one rung of a ladder outside the kernel, the block reads its temperature before each draw.
        self._beta = model.beta if isinstance(model, TemperedModel) else None
        if isinstance(model, TemperedModel):
            self.ladder = LadderPlan(paper=model.paper)
        owned = {"weights": net.weights, "on": net.indicators, "variance": net.variance}
        self.owned = {field: rv for field, rv in owned.items() if rv is not None}
        self.owned |= {
            f"parameter {name}": rv for name, rv in (self.builtin.sampled if self.builtin else {}).items()
        }
        self._names = {field: model.rvs_to_values[rv].name for field, rv in self.owned.items()}
        self._logged = {field for field, rv in self.owned.items() if model.rvs_to_transforms[rv] is not None}

        # A given parameter or a weight scale that is a variable is read from the point before each draw.
        given = {**(self.builtin.given if self.builtin else {}), "weight scale": net.weight_scale}
        self._conditions = {
            name: model.compile_fn(
                model.replace_rvs_by_values([value])[0],
                inputs=model.value_vars,
                **{"on_unused_input": "ignore"} | compile_kwargs,
            )
            for name, value in given.items()
            if isinstance(value, Variable)
        }
        can_tie = self.builtin is None and self._beta is None and moves.moves == "tuned"
        linear = linear_terms(model, net, found.terms) if can_tie else []
        self._tied = TiedTerms(model, linear) if linear else None
        self._external: ExternalLikelihood | None = None
        self._matched: MatchedLikelihood | None = None
        if self.builtin is None and found.terms and not self._recognise(model, found.terms, compile_kwargs):
            self._matched, self._external = None, ExternalLikelihood(model, net, found.terms, compile_kwargs)
        if self._matched is None:
            self.sampler = self._build_sampler()
        self._has_peers = len(networks_in(model)) > 1
        self._is_alone = self._beta is None and len(model.free_RVs) == len(self.owned)
        self.begin_chain(np.random.default_rng(), (0, 0))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_workspace": None}

    def _recognise(self, model: Any, terms: list[Any], compile_kwargs: dict[str, Any]) -> bool:
        """Try to read the terms as one of the kernel's families, and return whether that holds."""
        # A hot rung goes where the parameters overflow, which only the model's own density survives.
        if self._beta is None and (found := match(model, self.net, terms)):
            self._matched = MatchedLikelihood(model, self.net, terms[0], found, compile_kwargs)
            with suppress(ValueError):  # The family does not take these data or shapes.
                self.sampler = self._build_sampler()
                self.sampler.compile()
                return self._matched.agrees_at_the_start(self.sampler)
        return False

    def _trust_match(self, is_trusted: bool) -> None:
        """Choose between the matched family and PyMC's own density, which takes precedence when it is set."""
        if self._matched is not None:
            self._external = None if is_trusted else self._matched.external

    @property
    def path(self) -> str:
        """A phrase that says how the likelihood is evaluated."""
        tied = listed([one.variable.name for one in self._tied.terms]) if self._tied else ""
        also = f", and moves {tied} with it" * bool(tied)
        if self._external is not None:
            return f"calls PyMC's own density, which is slower than a likelihood that the kernel knows{also}"
        if self.builtin is None and self._matched is None:
            return "has no term on it, and follows its prior"
        return f"runs in the kernel, on its {self.sampler.problem.family.name} likelihood{also}"

    @property
    def held(self) -> tuple[Any, ...]:
        """All that the next draws depend on, as plain values. Setting it resumes the chain from there."""
        chain = self._chain and tuple(vars(self._chain).values())
        is_trusted = self._external is None
        progress = self._waiting, self._returned, self._was_tuning, self._curve
        return deepcopy((self._rng, chain, is_trusted, *progress))

    @held.setter
    def held(self, values: tuple[Any, ...]) -> None:
        self._rng, chain, is_trusted, *progress = deepcopy(values)
        self._waiting, self._returned, self._was_tuning, self._curve = progress
        self._trust_match(is_trusted)
        self._chain, self._workspace = chain and ChainState(*chain), None

    @property
    def stat_types(self) -> dict[str, Any]:
        return dict.fromkeys(self.sampler.stats(self.sampler.empty_draws(0)), np.float64)

    def part(self, arrays: Any, field: str) -> np.ndarray:
        """Return the view of the kernel's replicas or draws that holds one of the ``owned`` variables."""
        if not field.startswith("parameter "):
            return getattr(arrays, field)
        return self.sampler.problem.split_parameters(arrays.parameters)[field.removeprefix("parameter ")]

    def begin_chain(self, rng: np.random.Generator, lengths: tuple[int, int]) -> None:
        self._rng, self._was_tuning, self._curve = rng, True, None
        self._chain, self._workspace, self._waiting, self._returned = None, None, [], {}
        self._trust_match(True)  # Each chain decides for itself, whether or not they share a process.

    def step(self, point: Point, tuning: bool) -> tuple[Point, dict[str, float]]:
        is_moved = any(point[name].tobytes() != value.tobytes() for name, value in self._returned.items())
        if is_moved or tuning != self._was_tuning or not self._waiting:
            if self._match_fails(point, tuning):
                self._fall_back(point)
                is_moved = False
            self._waiting, self._was_tuning = self._draw(point, tuning, is_moved)[::-1], tuning
        drawn, stats = self._waiting.pop()
        self._returned = {name: drawn[name] for name in self._names.values()}
        return point | {name: value.copy() for name, value in drawn.items()}, stats

    def _match_fails(self, point: Point, tuning: bool) -> bool:
        """Check a matched likelihood again, if that is due, where the chain has got to by now."""
        if self._matched is None or self._external is not None:
            return False
        made = self._chain.draws_made if self._chain else 0
        if made not in _CHECKED_AFTER and not (self._was_tuning and not tuning):
            return False
        self._workspace = self._workspace or self._open()
        return not self._matched.agrees(point, self.sampler)

    def _fall_back(self, point: Point) -> None:
        """Go on from ``point`` with PyMC's own density, after a warm-up of the network under it."""
        _log.warning(
            f"Network {self.net.name!r} now calls PyMC's own density, which is slower, because the kernel's "
            f"{self.sampler.problem.family.name} likelihood differs from it at this chain's values."
        )
        self._trust_match(False)
        self._chain = self._workspace = None
        for _ in range(_RETUNING):
            self._draw(point, tuning=True, is_moved=False)

    def _draw(self, point: Point, tuning: bool, is_moved: bool) -> list[tuple[Point, dict[str, float]]]:
        """Make the next draw, or several if no other step has a turn between them."""
        workspace = self._workspace = self._workspace or self._open()
        chain = self._chain = self._chain or self.sampler.start(self.net.start, self._rng)
        if is_moved or not chain.draws_made:
            self._read(point, chain)
        self._condition_on(point, chain, workspace)
        draws = self.sampler.empty_draws(
            TUNING_INTERVAL if self._is_alone and self._work < _BATCH_WORK else 1
        )
        followers = self._advance(point, workspace, chain, draws, tuning)
        if self._external is not None:
            self._external.raise_failure()
        is_late = not tuning or chain.draws_made >= _PATIENCE
        if is_late and self._beta is None and not np.isfinite(draws.energy[-1]):
            raise SamplingError(
                f"The terms on network {self.net.name!r} have a log density of {-draws.energy[-1]}, whatever "
                "it does. Look for impossible data, such as a negative count: model.debug() shows where."
            )
        parts = {
            name: np.asarray(
                (np.log if field in self._logged else np.array)(self.part(draws, field)), point[name].dtype
            )
            for field, name in self._names.items()
        }
        stats = {name: values.tolist() for name, values in self.sampler.stats(draws).items()}
        return [
            (
                {name: one[at, ...] for name, one in parts.items()} | followers,
                {name: one[at] for name, one in stats.items()},
            )
            for at in range(len(draws.energy))
        ]

    def _advance(
        self, point: Point, workspace: Workspace, chain: ChainState, draws: Any, tuning: bool
    ) -> Point:
        """Fill ``draws``, and return the new values of the user's variables that followed the network."""
        if self._tied is None or not len(workspace.linear.anchor):
            self.sampler.advance(workspace, chain, draws, tuning)
            return {}
        rows = self.sampler.problem.rows
        curve = np.zeros((self.net.layout.outputs, rows)) if self._curve is None else self._curve
        self._tied.tie(point, workspace, self._outputs(chain.replicas), curve)
        self.sampler.advance(workspace, chain, draws, tuning)
        followers, log_prior = self._tied.release(point, workspace, self._outputs(draws))
        draws.energy[:] += log_prior  # The energy is the network's and the likelihood's alone.
        if self._curve is None or (tuning and chain.draws_made % TUNING_INTERVAL == 0):
            latest = np.nan_to_num(workspace.now.curve[:, :rows].astype(float), posinf=0.0)
            self._curve = curve + (latest - curve) * max(_FORGETTING, chain.draws_made <= 2 * TUNING_INTERVAL)
        return followers

    def _outputs(self, states: Any) -> np.ndarray:
        """Return the outputs of the first of the kernel's replicas or draws, as (output, row)."""
        outputs = forward(self._X, states.weights[0], states.on[0].view(np.int8), self.net.wiring.sizes).T
        return outputs if self.net.centre is None else outputs - outputs.mean(axis=1, keepdims=True)

    @property
    def _work(self) -> int:
        return self.sampler.problem.rows * self.net.layout.n_connections

    def _build_sampler(self) -> Sampler:
        net, builtin, scale = self.net, self.builtin, self.net.weight_scale
        X = self._X = np.ascontiguousarray(current_value(net.X), dtype=np.float64)
        check_values(X, net.layout.columns)
        variance = None if scale is None else 1.0 if isinstance(scale, Variable) else scale**2
        is_centred = net.centre is not None
        if is_centred and not np.array_equal(current_value(net.centre), X):
            raise ValueError(
                f"With output_bias=False, the output is centred on the rows in {net.centre.name}. "
                "To sample on other rows, give pm.set_data those for it too."
            )
        build = partial(Problem.build, net.layout, net.tables)
        if self._external is not None:
            blank, is_tied = Observed(np.zeros(len(X))), self._tied is not None
            problem = build(X, blank, Family(), variance, is_shifted=is_tied, is_centred=is_centred)
        elif self._matched is not None:
            found = self._matched.match
            observed = found.current_data(net.layout.outputs, len(X))
            problem = build(X, observed, found.family, variance, is_shifted=True, is_centred=is_centred)
        elif builtin is None:  # With no term on it, the network may take any family over no rows.
            problem = build(X[:0], Observed(np.zeros(0)), family_named("categorical"), variance)
        else:
            data = X, builtin.current_data(net.layout.outputs, len(X))
            given = tuple(1.0 if isinstance(value, Variable) else value for value in builtin.given.values())
            problem = build(*data, builtin.family, variance, given, builtin.constants)
        problem = problem if self._tied is None else replace(problem, rows_interact=True)
        return Sampler(problem, self.moves, self.ladder)

    def _open(self) -> Workspace:
        """Build the sampler from the model's current data, and return a workspace for it."""
        self.sampler = self._build_sampler()  # pm.set_data may have run since the step was made.
        workspace = self.sampler.workspace()
        if self._tied is not None:
            workspace = self._tied.attach(workspace, self.sampler.problem.rows)
        if self._external is not None:
            workspace = self._external.attach(workspace, self.sampler.problem.rows)
        is_plain = self._external is None and self._tied is None and self.moves.moves == "tuned"
        # Networks that trade off with each other mix by taking turns, and not by longer ones.
        if self._is_alone or self._has_peers or self._beta is not None or not is_plain:
            return workspace
        # The other steps' turn costs as much as several rounds of a small network's cheapest moves.
        rounds = _BATCH_WORK / 2 / max(self._work, 1)
        if not workspace.effort.flip_sweeps:  # Collapsed moves alone cost no more for the absent units.
            rounds = _ROUND_ROWS / max(self.sampler.problem.rows, 1)
        rounds = int(np.clip(rounds, 1, _MOST_ROUNDS))
        return workspace._replace(effort=workspace.effort._replace(rounds=rounds))

    def _read(self, point: Point, chain: ChainState) -> None:
        """Put the point on the cold rung, or at the start of a chain on every rung."""
        which = slice(None) if chain.draws_made == 0 else chain.rungs.replica[0]
        values = {field: np.asarray(point[name]) for field, name in self._names.items()}
        values["on"] = self.net.layout.effective(values["on"])
        if not chain.draws_made and not self.net.wiring.allows(values["on"]):
            values["on"] = self.net.start
        if self.net.layout.directions:  # A weight whose sign is fixed could never leave 0.
            weights = np.where(values["weights"] == 0, _NEAR_ZERO, values["weights"])
            values["weights"] = with_signs(self.net.layout, weights, values["on"])
        values["weights"] = values["weights"] * values["on"]
        for field, value in values.items():
            self.part(chain.replicas, field)[which] = np.exp(value) if field in self._logged else value

    def _condition_on(self, point: Point, chain: ChainState, workspace: Workspace) -> None:
        """Give the kernel the values that it reads from the rest of the model."""
        family = self.sampler.problem.family
        for at, name in enumerate(family.given, start=self.sampler.problem.family_size):
            if name in self._conditions:
                workspace.parameters[at] = self._conditions[name](point)
        if "weight scale" in self._conditions:
            chain.replicas.variance[:] = self._conditions["weight scale"](point) ** 2
        beta = 1.0 if self._beta is None else float(self._beta.get_value())
        if self._external is not None:
            beta = self._external.condition_on(point, beta)
        elif self._matched is not None:
            self._matched.condition_on(point, self.sampler, chain, workspace)
        chain.rungs.beta[0] = beta
