"""Samples the weights of a search's best models with NUTS."""

from functools import partial

import numpy as np
import xarray as xr

from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.trace import SavedSearch
from bayesnet_select.dense.nuts import NutsSettings, run_nuts
from bayesnet_select.progress import progress_bar


def saved_problem(saved: SavedSearch) -> SearchProblem:
    """Return the data as the search saw them."""
    return SearchProblem.of(saved.data, saved.classes, saved.input_columns, saved.table.attrs["weight_scale"])


def sample_models(
    saved: SavedSearch,
    count: int,
    chains: int,
    settings: NutsSettings,
    seed: int,
    n_jobs: int | None,
    progressbar: bool,
) -> tuple[xr.Dataset, xr.Dataset]:
    """Return the posterior and NUTS's statistics for the best ``count`` models, starting at their modes."""
    problem, rng = saved_problem(saved), np.random.default_rng(seed)
    posteriors: list[xr.Dataset] = []
    statistics = []
    with progress_bar(count * (settings.tune + settings.draws), "Sampling weights", progressbar) as advance:
        for number in range(count):
            density = partial(problem.density, saved.record.model(number), jacobian=True)
            mode = saved.mode(number)
            starts = list(mode + rng.normal(0, 0.01, (chains, len(mode))))
            draws = run_nuts(density, starts, settings, rng, n_jobs, advance)
            interrupted = draws.parameters.shape[1] < settings.draws
            if not (interrupted and posteriors):  # All models must have equally many draws.
                posteriors.append(saved.draws_as_variables(number, draws.parameters))
                statistics.append(draws.statistics)
            if interrupted:
                break
    posterior = xr.merge(posteriors, join="exact", compat="equals")
    posterior.attrs |= {"models": len(posteriors), "interrupted": int(interrupted)}
    by_name = {
        f"model{number}_{name}": (("chain", "draw"), values)
        for number, found in enumerate(statistics)
        for name, values in found.items()
    }
    by_name["diverging"] = (("chain", "draw"), np.any([found["diverging"] for found in statistics], axis=0))
    return posterior, xr.Dataset(by_name, coords={dim: posterior[dim] for dim in ("chain", "draw")})
