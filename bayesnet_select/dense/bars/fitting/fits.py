"""The best fit found so far for each model, and when a model deserves another try."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bayesnet_select.dense.bars.fitting.optimise import climb
from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.fitting.starts import random_start, warm_start
from bayesnet_select.dense.bars.priors import ModelPrior
from bayesnet_select.dense.bars.space import Model

# These three are differences in log posterior.
PROMISING = 8.0  # A model this close to a good one gets all its starts.
_HOPELESS = 15.0  # A fit that is heading for this far below its neighbour is cut short.
_BETTER_SOURCE = 2.0  # A neighbour this much better than any before is worth another warm start.


class Fit(NamedTuple):
    parameters: np.ndarray
    log_posterior: float  # This is the log density of the weights, given the model.
    log_likelihood: float
    score: float  # This is the BIC plus the model's log prior.
    starts: int
    source: float  # This is the best score of any neighbour that has given it a warm start.


Fits = dict[Model, Fit]


class Fitter:
    """Fits models on top of the ``known`` ones, which it leaves unchanged. Its own work is in ``new``."""

    def __init__(
        self,
        problem: SearchProblem,
        prior: ModelPrior,
        known: Mapping[Model, Fit],
        starts: int,
        rng: np.random.Generator,
    ) -> None:
        self.problem, self.prior, self.starts, self.rng = problem, prior, starts, rng
        self.fits: Fits = dict(known)
        self.new: Fits = {}

    def score(self, model: Model) -> float:
        fit = self.fits.get(model)
        return -np.inf if fit is None else fit.score

    def visit(self, model: Model, neighbour: Model) -> None:
        """Fit a proposed model if it is new, or if another try may find a better mode."""
        fit, standard = self.fits.get(model), self.score(neighbour)
        if fit is None:
            self.attempt(model, neighbour)
        elif not model.units:
            return  # A linear model has only one mode.
        elif model != neighbour and standard > fit.source + _BETTER_SOURCE:
            self.attempt(model, neighbour)
        elif fit.starts < self.starts and fit.score > standard - PROMISING:
            self.attempt(model, neighbour if fit.starts % 2 == 0 and model != neighbour else None)

    def attempt(self, model: Model, neighbour: Model | None = None) -> None:
        """Fit the model once more, starting from a fitted neighbour's weights or else at random."""
        log_prior = self.prior(model)
        if log_prior == -np.inf:
            return
        offset = self.problem.bic(model, 0.0) + log_prior
        if neighbour is None:
            start, source = random_start(self.problem, model, self.rng), -np.inf
        else:
            lender = self.fits[neighbour]
            start, source = (
                warm_start(self.problem, model, neighbour, lender.parameters, self.rng),
                lender.score,
            )
        goal = max(source, self.score(model)) - _HOPELESS - offset if model.units else -np.inf
        parameters, log_posterior, log_likelihood = climb(self.problem, model, start, goal)
        fit = Fit(parameters, log_posterior, log_likelihood, log_likelihood + offset, 1, source)
        if (old := self.fits.get(model)) is not None:
            fit = _better(old, fit, old.starts + 1)
        self.fits[model] = self.new[model] = fit


def merged(known: Fits, batches: list[Fits]) -> Fits:
    """Return ``known`` updated with the new fits of several fitters that each began from it."""
    fits = dict(known)
    for batch in batches:
        for model, fit in batch.items():
            if (old := fits.get(model)) is not None:
                shared = known[model].starts if model in known else 0
                fit = _better(old, fit, old.starts + fit.starts - shared)
            fits[model] = fit
    return fits


def _better(old: Fit, new: Fit, starts: int) -> Fit:
    best = new if new.log_posterior > old.log_posterior else old
    return best._replace(starts=starts, source=max(old.source, new.source))
