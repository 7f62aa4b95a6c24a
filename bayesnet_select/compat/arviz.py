"""ArviZ 0.23 keeps a trace in an ``InferenceData``, and 1.x in an xarray ``DataTree``."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
    import arviz as az

ARVIZ_1 = not az.__version__.startswith("0.")

Trace = Any  # InferenceData or DataTree


def make_trace(groups: Mapping[str, xr.Dataset], attrs: Mapping[str, Any] | None = None) -> Trace:
    """Build a trace of the type that the installed ``pm.sample`` returns."""
    if ARVIZ_1:
        trace = xr.DataTree.from_dict(dict(groups))
    else:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*not defined in the InferenceData scheme")
            trace = az.InferenceData(**groups)
    trace.attrs = dict(attrs or {})
    return trace


def with_groups(trace: Trace, **groups: xr.Dataset) -> Trace:
    """Return a new trace with these groups added or replaced. It shares its arrays with the old one."""
    return make_trace({name: group(trace, name) for name in group_names(trace)} | groups, trace.attrs)


def trace_of(fit: Any) -> Trace:
    """Return the trace of a fitted estimator, or the trace that is given, with its chain and draw axes."""
    if hasattr(type(fit), "fit"):
        if not hasattr(fit, "idata_"):
            raise ValueError(f"This {type(fit).__name__} holds no trace. Call fit first.")
        return fit.idata_
    if not isinstance(fit, xr.DataTree) and (ARVIZ_1 or not isinstance(fit, az.InferenceData)):
        raise TypeError(f"Pass what pm.sample returned, or a fitted estimator; got {type(fit).__name__}.")
    # A selection such as idata.sel(chain=0) drops an axis, which is put back here.
    picked = {name: group(fit, name) for name in group_names(fit)}
    lone = {
        name: [dim for dim in ("chain", "draw") if dim in one.coords and dim not in one.dims]
        for name, one in picked.items()
    }
    whole = {
        name: picked[name].expand_dims(dims).transpose("chain", "draw", ..., missing_dims="ignore")
        for name, dims in lone.items()
        if dims
    }
    return with_groups(fit, **whole) if whole else fit


def group_names(trace: Trace) -> list[str]:
    return [str(name) for name in (trace.children if isinstance(trace, xr.DataTree) else trace.groups())]


def group(trace: Trace, name: str) -> xr.Dataset:
    """Return one group of a trace, as a plain ``Dataset``."""
    found = trace[name]
    return found.to_dataset() if isinstance(found, xr.DataTree) else found


def split_rhat(series: np.ndarray, method: str = "split") -> float:
    """Return ArviZ's R-hat of a (chain, draw) array."""
    return float(_arrays().rhat(series, method=method))


def mean_ess(series: np.ndarray) -> float:
    """Return ArviZ's effective sample size for the mean of a (chain, draw) array."""
    return float(_arrays().ess(series, method="mean"))


def smoothed_log_weights(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the PSIS log weights for (row, draw) log-likelihoods, and each row's Pareto k."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # ArviZ warns of a large k, which the caller reports itself.
        if ARVIZ_1:  # This version negates its argument itself.
            return _arrays().psislw(log_likelihood)
        return az.psislw(-log_likelihood)


def _arrays() -> Any:
    """Return ArviZ's functions for plain arrays, which are several times as fast as those for xarray."""
    if ARVIZ_1:
        from arviz_stats.base import array_stats

        return array_stats
    return az
