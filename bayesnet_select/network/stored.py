"""The live connections as a group of an estimator's trace, and the dense variables that stand for them."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from bayesnet_select.compat.arviz import Trace, group, group_names, with_groups
from bayesnet_select.data.limits import check_memory
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.settings import recorded
from bayesnet_select.network.sparse_draws import SparseDraws

LIVE_GROUP = "live_connections"
DENSE = ["net_weights", "net_indicators"]


def live_group(live: SparseDraws, seed: int) -> xr.Dataset:
    dims, slots = ("chain", "draw", "slot"), live.size.max(initial=1)
    arrays = {
        "connections": (dims, live.connections[..., :slots]),
        "weights": (dims, live.weights[..., :slots]),
    }
    return xr.Dataset(arrays, dict(zip(dims, map(np.arange, live.shape), strict=False)), {"seed": str(seed)})


def read_live(idata: Trace, name: str, layout: Layout) -> SparseDraws:
    """Read the stored group, unless the posterior has weights of its own or other draws."""
    posterior, weights, indicators = group(idata, "posterior"), f"{name}_weights", f"{name}_indicators"
    if LIVE_GROUP in group_names(idata):
        stored = group(idata, LIVE_GROUP)
        stands_for = weights not in posterior or posterior[weights].encoding.get("source") == LIVE_GROUP
        if stands_for and all(posterior[dim].equals(stored[dim]) for dim in ("chain", "draw")):
            return SparseDraws(layout, stored["connections"].values, stored["weights"].values)
    if lacking := [needed for needed in (weights, indicators) if needed not in posterior]:
        raise ValueError(f"The trace lacks {lacking[0]}. Sample again without leaving it out of var_names.")
    return SparseDraws.of(layout, layout.effective(posterior[indicators].values), posterior[weights].values)


def with_dense(idata: Trace) -> Trace:
    """The trace with ``net_weights`` and ``net_indicators``, which take no memory until they are read."""
    if LIVE_GROUP not in group_names(idata):
        return idata
    posterior, stored = group(idata, "posterior"), group(idata, LIVE_GROUP)
    (described,) = recorded(group(idata, "constant_data"), "network")
    layout, scale = Layout.from_dict(described["layout"]), described["weight_scale"]
    live = SparseDraws(layout, stored["connections"].values, stored["weights"].values)
    scales = (
        np.sqrt(posterior["net_variance"].values) if scale == "auto" else np.full((*live.shape, 4), scale)
    )
    makers = [
        (partial(_weights, live, scales, stored), "float64"),
        (partial(getattr, live, "structure"), "int8"),
    ]
    dims, shape = ("chain", "draw", "net_connection"), (*live.shape, layout.n_connections)
    dense = {
        name: xr.Variable(
            dims, indexing.LazilyIndexedArray(_Lazy(shape, *how)), encoding={"source": LIVE_GROUP}
        )
        for name, how in zip(DENSE, makers, strict=True)
    }
    posterior = posterior.assign(dense).assign_coords(net_connection=np.array(layout.labels, dtype=str))
    return with_groups(idata, posterior=posterior[list(dict.fromkeys([*DENSE, *posterior]))])


def _weights(live: SparseDraws, scales: np.ndarray, stored: xr.Dataset) -> np.ndarray:
    """Return all the weights. Those that are off are draws from their prior, the same on every reading."""
    dense = np.empty((*live.shape, live.layout.n_connections))
    for chain, into in enumerate(dense):
        np.random.default_rng([int(stored.attrs["seed"]), 1, chain]).standard_normal(out=into)
        into *= scales[chain][:, live.layout.layers]
    if "format_1_weights" in stored:  # Format 1 kept those draws.
        dense[:, : stored.sizes["format_1_draw"]] = stored["format_1_weights"].values
    return live.written_over(dense)


class _Lazy(xr.backends.BackendArray):
    def __init__(self, shape: tuple[int, ...], make: Callable[[], np.ndarray], dtype: str) -> None:
        self.shape, self.make, self.dtype = shape, make, np.dtype(dtype)

    @cached_property
    def values(self) -> np.ndarray:
        check_memory(2 * self.dtype.itemsize * np.prod(self.shape, dtype=float), "The dense draws")
        return self.make().astype(self.dtype, copy=False)

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self.values.__getitem__)
