"""The ladder of a tempered run, read from its sampler statistics."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet_select.compat.arviz import Trace, group, group_names


def statistics(idata: Trace) -> xr.Dataset:
    """Return the sampler's statistics, or an empty dataset if the trace has none."""
    return group(idata, "sample_stats") if "sample_stats" in group_names(idata) else xr.Dataset()


def is_tempered(idata: Trace) -> bool:
    return "beta_1" in statistics(idata)


def by_rung(idata: Trace, what: str) -> np.ndarray:
    """Return a statistic such as "beta" as (chain, draw, rung). "swap_rate" has one rung fewer."""
    if not is_tempered(idata):
        raise ValueError(
            "This run had no ladder. Sample with step=ParallelTempering(), or give the estimator rungs=4."
        )
    stats = statistics(idata)
    rungs = next(rung for rung in range(len(stats) + 1) if f"{what}_{rung}" not in stats)
    return np.stack([stats[f"{what}_{rung}"].values for rung in range(rungs)], axis=-1)


def ladder_table(idata: Trace) -> pd.DataFrame:
    """Return each rung's ``beta``, mean ``log_likelihood`` and ``swap_rate`` with the next, coldest first."""
    names = {"beta": "beta", "log_likelihood": "rung_log_likelihood", "swap_rate": "swap_rate"}
    columns = {name: _mean_by_rung(by_rung(idata, what)) for name, what in names.items()}
    return pd.DataFrame(columns).rename_axis("rung")


def round_trips(idata: Trace) -> int:
    """Return how often a replica went from the cold rung to the hottest and back, over all chains."""
    return int(statistics(idata)["round_trips"].values[:, -1].sum())


def _mean_by_rung(values: np.ndarray) -> pd.Series:
    # The mean skips the NaN of a swap that was not tried.
    return pd.DataFrame(values.reshape(-1, values.shape[-1])).mean()
