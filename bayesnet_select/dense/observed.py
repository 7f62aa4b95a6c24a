"""The likelihood of the dense networks, whose data must all be ``pm.Data``."""

from typing import Any

import numpy as np
import pymc as pm

from bayesnet_select.families import family_named


def observe(family: str, output: Any, y: Any, row_weights: Any, **parameters: Any) -> None:
    """Add the likelihood of ``y``, which holds class codes by row, or numbers by (output, row)."""
    dims = ("output", "row")[-y.ndim :]
    if row_weights is not None:
        row_weights = pm.Data("row_weights", np.asarray(row_weights, dtype=float), dims="row")
    family_named(family).observe(
        "y", output, pm.Data("y_data", y, dims=dims), row_weights, parameters, dims=dims
    )
