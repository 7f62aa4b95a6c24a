"""An estimator's parameters as JSON, and back. No code is stored."""

import datetime
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Unsaved:
    """Stands for a parameter that was a function or another object, of which a file keeps only the name."""

    name: str

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError(
            f"{self.name} was not saved with the fit. Pass it to set_params before fitting again."
        )


def to_json(value: Any) -> Any:
    """Plain JSON values stay as they are; any other becomes an object whose one key is its type."""
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return {"duration": str(pd.Timedelta(value))}
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {"dict": [[to_json(key), to_json(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [to_json(item) for item in value]}
    if isinstance(value, Iterable):
        return [to_json(item) for item in value]
    if type(value).__module__ == "bayesnet_select.network.priors":
        return {"prior": to_json(value.to_dict())}
    return {"unsaved": _name_of(value)}


def from_json(saved: Any) -> Any:
    if isinstance(saved, list):
        return [from_json(item) for item in saved]
    if not isinstance(saved, dict):
        return saved
    ((kind, content),) = saved.items()
    if kind == "prior":
        from bayesnet_select.network.priors import prior_from_dict

        return prior_from_dict(from_json(content))
    if kind == "dict":
        return dict(from_json(content))
    return {"float": float, "tuple": tuple, "duration": pd.Timedelta, "unsaved": Unsaved}[kind](
        from_json(content)
    )


def shown(value: Any) -> str:
    """Return a parameter as a reader would type it, with no memory address."""
    text = repr(value)
    return _name_of(value) if " at 0x" in text else text


def _name_of(value: Any) -> str:
    return value.name if isinstance(value, Unsaved) else getattr(value, "__name__", type(value).__name__)


def seed_from(random_state: Any) -> int:
    """Return one integer that fixes a whole run. A generator is advanced, and None takes fresh entropy."""
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    raise ValueError(
        "random_state must be None, an integer of 0 or more, a RandomState or a Generator; "
        f"got {random_state!r}."
    )
