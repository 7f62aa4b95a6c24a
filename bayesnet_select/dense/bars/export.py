"""Writes the result of a search as the groups of a trace."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet_select.dense.bars.fitting.fits import Fits, merged
from bayesnet_select.dense.bars.priors import member_log_odds
from bayesnet_select.dense.bars.scored_models import ScoredModels
from bayesnet_select.dense.bars.searching.random_search import SearchPlan, SearchState
from bayesnet_select.dense.bars.space import Model
from bayesnet_select.dense.bars.trace import SEARCH
from bayesnet_select.dense.tasks import run_tasks
from bayesnet_select.families.gaussian import Gaussian


def data_group(
    X: pd.DataFrame, y: np.ndarray, row_weights: np.ndarray | None, classes: int | None
) -> xr.Dataset:
    """Return the encoded rows, with class codes or with targets in their own units."""
    weights = np.ones(len(y)) if row_weights is None else row_weights
    counted = weights > 0  # A class_weight may be 0.
    y, weights = y[counted], weights[counted]
    data = xr.Dataset(
        {"X": (("row", "column"), X.to_numpy(dtype=float)[counted]), "row_weights": ("row", weights)},
        coords={"column": np.array(X.columns, dtype=str)},
    )
    if classes:
        return data.assign(y=("row", y))
    y = y.reshape(len(y), -1)
    mean, scale = np.transpose([Gaussian().scaling(column, weights) for column in y.T])
    scale[np.ptp(y, axis=0) == 0] = 1.0
    return data.assign(y=(("row", "output"), y), target_mean=("output", mean), target_scale=("output", scale))


def search_groups(
    plan: SearchPlan, found: SearchState, search: str, names: Sequence[str], data: xr.Dataset
) -> dict[str, xr.Dataset]:
    """Return all the groups of the trace, with the models in order of probability."""
    problem, space = plan.problem, plan.prior.space
    found, median = _with_median_model(plan, found, search)
    record = found.record(len(names))
    probabilities, scored = record.probabilities(search), list(found.fits)
    order = np.lexsort((-record.scores, -probabilities))
    models = [scored[number] for number in order]
    fits = [found.fits[model] for model in models]
    log_likelihood = np.array([fit.log_likelihood for fit in fits])
    if problem.classes is None:  # The likelihood is reported in the targets' own units.
        log_likelihood -= problem.sample_size * np.log(data["target_scale"].values).sum()
    column_input = np.empty(problem.X.shape[1], dtype="int32")
    for index, columns in enumerate(problem.input_columns):
        column_input[list(columns)] = index
    table = xr.Dataset(
        {
            "input_count": ("model", [len(model.inputs) for model in models]),
            "members": ("member", np.array([i for model in models for i in model.inputs], dtype="int32")),
            "member_log_odds": ("member", np.array(member_log_odds(plan.prior, models), dtype=float)),
            "hidden_units": ("model", record.units[order]),
            "log_likelihood": ("model", log_likelihood),
            "bic": ("model", list(map(problem.bic, models, log_likelihood))),
            "log_prior": ("model", list(map(plan.prior, models))),
            "probability": ("model", probabilities[order]),
            "starts": ("model", [fit.starts for fit in fits]),
            "parameter_count": ("model", [len(fit.parameters) for fit in fits]),
            "parameters": ("parameter", np.concatenate([fit.parameters for fit in fits])),
            "prior_inclusion": ("input", plan.prior.inclusion()),
            "forced": ("input", np.isin(range(len(names)), space.forced).astype("int8")),
            "column_input": ("column", column_input),
        },
        coords={"input": np.array(names, dtype=str)},
        attrs={
            "search": search,
            "classes": problem.classes or 0,
            "max_hidden_units": space.max_units,
            "weight_scale": float(problem.weight_scale),
            "median_model": models.index(median),
            "interrupted": int(found.interrupted),
            "laplace": 1,
        },
    )
    walks = {"posterior": _paths(record, np.argsort(order))} if found.paths else {}
    return walks | {SEARCH: table, "constant_data": data}


def _paths(record: ScoredModels, rank: np.ndarray) -> xr.Dataset:
    by_model = {"model": rank, "hidden_units": record.units, "input_count": np.diff(record.has_input.indptr)}
    return xr.Dataset(
        {
            name: (("chain", "draw"), values.astype("int32")[record.paths])
            for name, values in by_model.items()
        },
        coords={"chain": range(record.paths.shape[0]), "draw": range(record.paths.shape[1])},
    )


def _with_median_model(plan: SearchPlan, found: SearchState, search: str) -> tuple[SearchState, Model]:
    """Find the median probability model, and fit it if no walker has proposed it.

    It is the best model on the inputs whose inclusion is above one half (Barbieri and Berger 2004).
    """
    space = plan.prior.space
    record = found.record(len(space.widths))
    inclusion = record.inclusion(record.probabilities(search))
    ranked = sorted(np.flatnonzero(inclusion > 0.5).tolist(), key=lambda index: -inclusion[index])
    best = record.model(int(record.scores.argmax()))
    for count in range(len(ranked), -1, -1):  # If the model is too large, the least probable inputs leave.
        inputs = tuple(sorted({*ranked[:count], *space.forced}))
        sizes = [Model(inputs, units) for units in range(space.max_units + 1)]
        if allowed := [model for model in sizes if model in space and plan.prior(model) > -np.inf]:
            break
    fits = found.fits
    if not any(model in fits for model in allowed):
        fits = merged(fits, run_tasks(_fit_from, [(plan, fits, allowed, best)], n_jobs=1))
    median = max((model for model in allowed if model in fits), key=lambda model: fits[model].score)
    return replace(found, fits=fits), median


def _fit_from(plan: SearchPlan, known: Fits, models: list[Model], lender: Model) -> Fits:
    fitter = plan.fitter(known, key=())
    for model in models:
        for _ in range(plan.starts):
            fitter.visit(model, lender)
    return fitter.new
