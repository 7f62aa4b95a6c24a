"""Fit every model of a small space."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from bayesnet_select.dense.bars.fitting.fits import PROMISING, Fits, merged
from bayesnet_select.dense.bars.searching.random_search import SearchPlan, SearchState
from bayesnet_select.dense.bars.space import Model, ModelSpace
from bayesnet_select.dense.tasks import run_tasks
from bayesnet_select.progress import progress_bar

MOST_MODELS = 20_000
_BATCH = 32


def exhaustive_search(plan: SearchPlan, n_jobs: int | None = None, progressbar: bool = False) -> SearchState:
    """Fit small models first, so that each can start from its neighbours, and then refit the best."""
    space, found = plan.prior.space, SearchState()
    _check_size(space)
    models = sorted(space, key=_depth)
    try:
        with progress_bar(len(models), "Fitting every model", progressbar) as advance:
            for depth, group in groupby(models, key=_depth):
                layer = list(group)
                found.fits = _fit_all(plan, found.fits, layer, min(3, plan.starts), (0, depth), n_jobs)
                advance(len(layer))
        least = max(fit.score for fit in found.fits.values()) - PROMISING
        best = [model for model, fit in found.fits.items() if model.units and fit.score > least]
        found.fits = _fit_all(plan, found.fits, best, plan.starts, (1, 0), n_jobs)
    except KeyboardInterrupt:
        if not found.fits:
            raise
        found.interrupted = True
    return found


def _check_size(space: ModelSpace) -> None:
    log_size = space.log_size()
    if log_size > np.log(MOST_MODELS + 0.5):
        size = f"{np.exp(log_size):,.0f}" if log_size < 25 else f"about 10^{log_size / np.log(10):.0f}"
        raise ValueError(
            f"search='exhaustive' would fit {size} models, and its limit is {MOST_MODELS:,}. "
            "Use search='bars', or fewer inputs, or a lower max_hidden_units."
        )


def _depth(model: Model) -> int:
    return len(model.inputs) + model.units


def _fit_all(
    plan: SearchPlan, known: Fits, models: list[Model], starts: int, key: tuple[int, int], n_jobs: int | None
) -> Fits:
    tasks = [
        (plan, known, models[at : at + _BATCH], starts, (*key, at)) for at in range(0, len(models), _BATCH)
    ]
    return merged(known, run_tasks(_fit_batch, tasks, n_jobs))


def _fit_batch(plan: SearchPlan, known: Fits, models: list[Model], starts: int, key: tuple[int, ...]) -> Fits:
    fitter = plan.fitter(known, key)
    for model in models:
        lenders = [other for other in _neighbours(model, plan.prior.space) if other in known]
        lenders.sort(key=fitter.score, reverse=True)
        for start in range(starts if model.units else 1):
            warm = start % 2 == 0 and start // 2 < len(lenders)
            fitter.attempt(model, lenders[start // 2] if warm else None)
    return fitter.new


def _neighbours(model: Model, space: ModelSpace) -> Iterator[Model]:
    yield from (Model(model.inputs, model.units + change) for change in (-1, 1))
    yield from (Model(tuple(sorted(set(model.inputs) ^ {index})), model.units) for index in space.free)
