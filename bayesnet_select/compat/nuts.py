"""PyMC's NUTS on a density that is already compiled, which ``pm.NUTS`` would otherwise compile again."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pymc as pm

VARIABLE = "parameters"


def nuts_step(
    logp_and_gradient: Callable[[np.ndarray], tuple[Any, np.ndarray]], start: np.ndarray, **settings: Any
) -> Any:
    """Return a ``pm.NUTS`` whose points are ``{VARIABLE: vector}``."""
    # PyMC expects a ValueGradFunction, of which versions 5.28 to 6.5 read only these attributes.
    function = SimpleNamespace(
        _pytensor_function=logp_and_gradient, _raveled_inputs=True, _extra_vars_shared={}, dtype="float64"
    )
    with pm.Model(model=None):
        pm.Flat(VARIABLE, shape=len(start))
        return pm.NUTS(logp_dlogp_func=function, initial_point={VARIABLE: start}, **settings)
