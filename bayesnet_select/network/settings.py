"""Settings that travel in the trace, as JSON in the one coordinate of a data variable."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from bayesnet_select.data.observed import Observed, Slope
from bayesnet_select.families import Family
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.priors import StructurePrior

# These are parts of the names of sampler statistics.
CHECKSUM, UNIDENTIFIED = "_rows_checksum", "unidentified_"


def of_network(
    name: str, layout: Layout, prior: StructurePrior, weight_scale: float | str, X: str | None
) -> dict[str, Any]:
    """Describe a network. ``X`` names the data variable that holds its inputs, if there is one."""
    shape = {"layout": layout.to_dict(), "structure_prior": prior.to_dict(), "weight_scale": weight_scale}
    return {"describes": "network", "name": name, **shape, "X": X}


def of_likelihood(
    name: str,
    network: str,
    family: Family,
    y: str | None,
    sampled: Sequence[str],
    constants: Sequence[float],
    given: Mapping[str, Any],
    observed: Observed,
) -> dict[str, Any]:
    """Describe a built-in term. ``y`` names the data variable that holds its target, if there is one."""
    times = None if observed.times is None else observed.times.tolist()
    optional = {"fields": asdict(family), "slopes": observed.slopes, "times": times}
    return {
        **{"describes": "likelihood", "network": network, "name": name, "kind": family.name, "y": y},
        **{"sampled": list(sampled), "constants": [float(one) for one in constants]},
        **{key: getattr(value, "name", value) for key, value in given.items()},
        **{key: value for key, value in optional.items() if value},
    }


def effects_of(described: Mapping[str, Any]) -> dict[str, Any]:
    """Return the ``slopes`` and the ``times`` of a described term, as ``Observed`` holds them."""
    times = np.array(described["times"], dtype=np.float64) if "times" in described else None
    return {"slopes": tuple(Slope(*slope) for slope in described.get("slopes", ())), "times": times}


def record(model: Any, name: str, settings: dict[str, Any]) -> None:
    """Have ``pm.sample`` carry ``settings`` into ``constant_data``, which only holds numbers."""
    dim = f"{model.name_for(name)}_json"
    model.add_coord(dim, [json.dumps(settings)])
    pm.Data(name, np.ones(1, dtype="int8"), dims=dim, model=model)


def as_variable(settings: dict[str, Any]) -> xr.DataArray:
    """Return the variable that ``record`` would leave in a trace."""
    name = f"{settings['name']}_settings"
    return xr.DataArray(np.ones(1, dtype="int8"), {f"{name}_json": [json.dumps(settings)]}, name=name)


def recorded(constant_data: xr.Dataset, kind: str) -> list[dict[str, Any]]:
    """Return the settings in a trace that describe a ``kind`` of thing: "network" or "likelihood"."""
    return _described(constant_data.coords, kind)


def of_model(model: Any, kind: str) -> list[dict[str, Any]]:
    return _described(model.coords, kind)


def checksum(X: np.ndarray) -> float:
    return float(zlib.crc32(np.ascontiguousarray(X, dtype=np.float64).data))


def _described(coords: Any, kind: str) -> list[dict[str, Any]]:
    names = [name for name in coords if str(name).endswith("_settings_json")]
    found = [json.loads(str(np.asarray(coords[name])[0])) for name in names]
    return [settings for settings in found if settings["describes"] == kind]
