"""The saved format: a trace in netCDF, and one JSON attribute that describes the fit."""

import io
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import xarray as xr

from bayesnet_select.atomic import atomic_path
from bayesnet_select.compat.arviz import Trace, group, group_names, make_trace
from bayesnet_select.network.stored import DENSE, LIVE_GROUP
from bayesnet_select.results.record import ATTRIBUTE, FORMAT_VERSION


def write_trace(idata: Trace, path: str | os.PathLike[str]) -> None:
    """Write a trace atomically, in the same layout under every ArviZ."""
    content = io.BytesIO()  # Write to memory first: HDF5 crashes after a failed write to disk.
    xr.Dataset(attrs=dict(idata.attrs)).to_netcdf(content, engine="h5netcdf")
    for name in group_names(idata):
        dataset = group(idata, name).drop_encoding()
        if name == "posterior" and LIVE_GROUP in group_names(idata):
            dataset = dataset.drop_vars([*DENSE, "net_connection"], errors="ignore")
        compressed = {
            key: {"zlib": True, "complevel": 1}
            for key, values in dataset.data_vars.items()
            if values.dtype.kind in "biuf" and values.size > 1000
        }
        dataset.to_netcdf(content, mode="a", group=name, engine="h5netcdf", encoding=compressed)
    with atomic_path(path) as temporary:
        # Before Python 3.12.2, a view from getbuffer crashes the garbage collector after a failed write.
        temporary.write_bytes(content.getvalue())


def read_trace(path: str | os.PathLike[str]) -> Trace:
    """Read a saved fit whole into memory, and close the file."""
    path = Path(path).expanduser()
    if path.stat().st_size and not h5py.is_hdf5(path):
        raise ValueError(
            f"{path} is not a netCDF file in the HDF5 format, so it is not a fit saved by bayesnet-select. "
            "Give the file that save() or `fit --out` wrote."
        )
    try:
        with xr.open_datatree(path, engine="h5netcdf", phony_dims="sort") as tree:
            attrs = {str(key): value for key, value in tree.attrs.items()}
            groups = {}
            if ATTRIBUTE in attrs:
                groups = {name: node.to_dataset().load() for name, node in tree.children.items()}
    except (OSError, KeyError, RuntimeError, ValueError) as error:
        raise _damaged(path) from error
    _check_description(path, attrs)
    return make_trace(groups, attrs)


def _check_description(path: Path, attrs: Mapping[Any, Any]) -> None:
    if ATTRIBUTE not in attrs:
        raise ValueError(
            f"{path} is a netCDF file, but not a fit saved by bayesnet-select. "
            "Open another program's trace with arviz.from_netcdf."
        )
    try:
        version = int(json.loads(attrs[ATTRIBUTE])["format_version"])
    except (KeyError, TypeError, ValueError) as error:
        raise _damaged(path) from error
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has the newer format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade bayesnet-select."
        )


def _damaged(path: Path) -> ValueError:
    return ValueError(f"{path} is truncated or damaged. Copy it again from its source, or fit again.")
