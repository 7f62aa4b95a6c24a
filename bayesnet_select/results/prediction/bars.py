"""Predictions from the trace of a BARS search, on encoded rows."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bayesnet_select.checks import check_choice, interval_quantiles
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.dense.bars.best_weights import saved_problem
from bayesnet_select.dense.bars.fitting.weights import Weights, class_probabilities, design_matrix
from bayesnet_select.dense.bars.laplace import laplace_steps
from bayesnet_select.dense.bars.trace import SavedSearch

PREDICTIONS = ("average", "best", "median")

_MASS_DROPPED = 1e-4  # The average omits the least probable models, up to this total probability.
_MOST_DRAWS = 1000  # Each sampled model is thinned to this many draws.
_NOISY_DRAWS = 200  # These are enough for an interval that the noise smooths.
_MOST_VALUES = 4_000_000  # An interval holds at most this many values in memory at once.
_LEAST_PROBABILITY = 1e-15


class Member(NamedTuple):
    """One set of weights in the average: a model's best fit, or one of its draws."""

    number: int
    columns: list[int]
    weights: Weights
    share: float
    step: Weights | None = None  # A draw from the Laplace approximation is this far from the best fit.

    @property
    def noise(self) -> np.ndarray:
        return np.exp(0.5 * (self.weights.log_variance + (self.step.log_variance if self.step else 0)))


def predict_mean(idata: Trace, X: np.ndarray, prediction: str = "average") -> np.ndarray:
    """Return probabilities as (row, class), or predictions as (row, output) in the target's units."""
    saved = SavedSearch(idata)
    members = members_of(saved, prediction)
    values = _values(saved, members, X)
    return np.asarray(sum(member.share * value for member, value in zip(members, values, strict=True)))


def predicting_by_draw(idata: Trace, count: int) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from rows to (draw, row, output), for ``count`` draws of the model average."""
    saved = SavedSearch(idata)
    draws = _draws(saved, members_of(saved, "average"), count)
    return lambda X: np.array(list(_values(saved, draws, X)))


def predict_interval(
    idata: Trace, X: np.ndarray, prob: float, prediction: str = "average", noise: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the central interval over models and weights. ``noise`` adds a regression's noise."""
    saved = SavedSearch(idata)
    members = members_of(saved, prediction)
    if saved.uses_laplace:
        members = _draws(saved, members, _NOISY_DRAWS if noise else _MOST_DRAWS)
    shares, levels = np.array([member.share for member in members]), interval_quantiles(prob)
    rows, ends = max(1, _MOST_VALUES // (len(members) * (saved.shape(0).outputs + 1))), []
    for start in range(0, len(X), rows):
        values = np.array(list(_values(saved, members, X[start : start + rows])))
        if noise:
            scales = (
                np.array([member.noise for member in members])[:, None] * saved.data["target_scale"].values
            )
            ends.append([_mixture_quantile(values, scales, shares, level) for level in levels])
        else:
            ends.append(list(np.quantile(values, levels, axis=0, weights=shares, method="inverted_cdf")))
    lower, upper = np.concatenate(ends, axis=1)
    return lower, upper


def members_of(saved: SavedSearch, prediction: str) -> list[Member]:
    """Return the sets of weights that predict: those of the average, or of the best or the median model."""
    check_choice("prediction", prediction, PREDICTIONS)
    if prediction == "average":
        count = int(np.searchsorted(np.cumsum(saved.probabilities), 1 - _MASS_DROPPED)) + 1
        shares = dict(enumerate(saved.probabilities[:count] / saved.probabilities[:count].sum()))
    else:
        shares = {0 if prediction == "best" else int(saved.table.attrs["median_model"]): 1.0}
    members = []
    for number, share in shares.items():
        shape, columns, draws = saved.shape(number), saved.columns(number), saved.mode(number)[None]
        if number < saved.sampled:
            draws = saved.draws(number).reshape(-1, shape.parameters)
            draws = draws[:: -(-len(draws) // _MOST_DRAWS)]
        members += [
            Member(number, columns, Weights.unravel(draw, shape), share / len(draws)) for draw in draws
        ]
    return members


def _draws(saved: SavedSearch, members: list[Member], count: int) -> list[Member]:
    """Resample ``count`` members systematically, and replace each best fit by draws around it."""
    picks = np.searchsorted(np.cumsum([member.share for member in members]), (np.arange(count) + 0.5) / count)
    problem, rng, draws = saved_problem(saved), np.random.default_rng(0), []
    for pick, times in zip(*np.unique(picks, return_counts=True), strict=True):
        member = members[pick]._replace(share=1 / count)
        if saved.uses_laplace and member.number >= saved.sampled:
            model, shape = saved.record.model(member.number), saved.shape(member.number)
            steps = laplace_steps(problem, model, member.weights, times, rng)
            draws += [member._replace(step=Weights.unravel(step, shape)) for step in steps]
        else:
            draws += [member] * times
    return draws


def _values(saved: SavedSearch, members: list[Member], X: np.ndarray) -> Iterator[np.ndarray]:
    regression = saved.classes is None
    mean, scale = (saved.data[name].values if regression else 0 for name in ("target_mean", "target_scale"))
    number, design = -1, X
    for member in members:
        if member.number != number:
            number, design = member.number, design_matrix(X.T[member.columns])
        weights, step = member.weights, member.step
        output = weights.predict_linearised(design, step) if step else weights.predict(design)
        if regression:
            yield output.T * scale + mean
        else:
            yield class_probabilities(output).T.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)


def _mixture_quantile(means: np.ndarray, scales: np.ndarray, shares: np.ndarray, level: float) -> np.ndarray:
    """Return a quantile of each row's normal mixture, by bisection between its components' quantiles."""
    quantiles = means + scales * ndtri(level)
    low, high = quantiles.min(axis=0), quantiles.max(axis=0)
    for _ in range(24):
        middle = (low + high) / 2
        below = np.tensordot(shares, ndtr((middle - means) / scales), axes=1) < level
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2
