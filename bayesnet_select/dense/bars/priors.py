"""Priors over models, where a model is a set of inputs and a number of hidden units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real
from random import Random
from typing import Any

import numpy as np
from scipy.special import logsumexp

from bayesnet_select.dense.bars.searching.metropolis import Proposal, walk
from bayesnet_select.dense.bars.space import Model, ModelSpace
from bayesnet_select.network import set_priors

_MOST_LISTED = 100_000
_PRIOR_STEPS = 200_000


@dataclass(frozen=True, eq=False)
class SizePrior:
    """A prior that depends only on the number of free inputs, which are those not forced in."""

    space: ModelSpace
    log_mass: list[float]  # Entry k is the log prior of one model with k free inputs.

    def __call__(self, model: Model) -> float:
        return self.log_mass[len(model.inputs) - len(self.space.forced)]

    def inclusion(self) -> np.ndarray:
        """Return the exact prior inclusion of each input, over the models that the space allows."""
        space, inclusion = self.space, np.ones(len(self.space.widths))
        total = logsumexp(space.log_counts() + self.log_mass)
        for width, example in {space.widths[index]: index for index in space.free}.items():
            alike = [index for index in space.free if space.widths[index] == width]
            inclusion[alike] = np.exp(logsumexp(space.log_counts(example) + self.log_mass) - total)
        return inclusion


@dataclass(frozen=True, eq=False)
class UserPrior:
    """``function(inputs, hidden_units)`` takes a tuple of names and returns a log prior, up to a constant."""

    space: ModelSpace
    function: Callable[[tuple[str, ...], int], float]
    names: Sequence[str]

    def __call__(self, model: Model) -> float:
        inputs = tuple(self.names[index] for index in model.inputs)
        value = self.function(inputs, model.units)
        if not isinstance(value, Real) or not float(value) < np.inf:
            raise ValueError(
                f"model_prior({inputs}, {model.units}) returned {value!r}. "
                "Return the log prior as a number, or -inf to rule the model out."
            )
        return float(value)

    def inclusion(self) -> np.ndarray:
        """Return each input's prior inclusion: exactly in a small space, and by Metropolis in a large one."""
        if self.space.log_size() <= np.log(_MOST_LISTED):
            models = list(self.space)
            log_mass = np.array([self(model) for model in models])
        else:
            models = walk(self.space.smallest, Proposal(self.space), self, _PRIOR_STEPS, Random(0))[::10]
            log_mass = np.zeros(len(models))
        inclusion = np.zeros(len(self.names))
        for model, share in zip(models, np.exp(log_mass - logsumexp(log_mass)), strict=True):
            inclusion[list(model.inputs)] += share
        return np.minimum(inclusion, 1.0)


ModelPrior = SizePrior | UserPrior


def make_prior(choice: Any, space: ModelSpace, names: Sequence[str]) -> ModelPrior:
    """Return the prior that an estimator's ``model_prior`` stands for."""
    if callable(choice):
        prior = UserPrior(space, choice, names)
        if prior(space.smallest) == -np.inf:
            raise ValueError(
                "model_prior rules out the smallest model, where the search starts. Give that model a very "
                "low finite value instead, and force inputs with always_include."
            )
        return prior
    if isinstance(choice, str) and choice == "uniform":
        return SizePrior(space, [0.0] * (len(space.free) + 1))
    if isinstance(choice, str) and choice == "capped":
        return _even_in_units(space, set_priors.capped(len(space.free)))
    if isinstance(choice, str) and choice == "beta-binomial":
        choice = (1.0, 1.0)
    pair = isinstance(choice, tuple | list) and len(choice) == 2
    if pair and all(isinstance(value, Real) and 0 < float(value) < np.inf for value in choice):
        return _even_in_units(space, set_priors.beta_binomial(len(space.free), *choice))
    raise ValueError(
        "model_prior must be 'capped', 'beta-binomial', a pair (a, b) of its positive parameters, 'uniform', "
        f"or a function of (inputs, hidden_units) that returns a log prior; got {choice!r}."
    )


def member_log_odds(prior: ModelPrior, models: Sequence[Model]) -> list[float]:
    """Return, for each input of each model in turn, its log prior odds given the model's other inputs."""
    space = prior.space

    @cache
    def log_mass(inputs: tuple[int, ...]) -> float:
        sizes = (Model(inputs, units) for units in range(space.max_units + 1))
        return float(np.logaddexp.reduce([prior(model) for model in sizes if model in space]))

    def log_odds(inputs: tuple[int, ...], at: int) -> float:
        with_it = log_mass(inputs)
        return with_it - log_mass(inputs[:at] + inputs[at + 1 :]) if with_it > -np.inf else np.inf

    return [log_odds(model.inputs, at) for model in models for at in range(len(model.inputs))]


def _even_in_units(space: ModelSpace, log_mass: np.ndarray) -> SizePrior:
    """Divide the prior mass of each set of inputs equally among the numbers of hidden units."""
    # The model with no input comes in one size only.
    log_mass[0 if space.forced else 1 :] -= np.log(space.max_units + 1)
    return SizePrior(space, log_mass.tolist())
