"""The Normal likelihood.

``w.parameters`` holds the variance, and then the shape and the scale of its inverse-gamma prior.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import like
from bayesnet_select.kernel.random import gamma
from bayesnet_select.kernel.state import Forward, Workspace


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    variance = w.parameters[0]
    z, y, weight, slope, curve = f.output[0], f.table.y[0], f.table.weight, f.slope[0], f.curve[0]
    for i in range(len(z)):
        precision = weight[i] * like(1.0 / variance, z[i])
        slope[i], curve[i] = precision * (y[i] - z[i]), precision
    if not exact:
        return 0.0
    term, total, count = f.term, 0.0, 0.0
    for i in range(len(z)):
        term[i] = -0.5 / variance * (y[i] - z[i]) * (y[i] - z[i])
        total += weight[i] * term[i]
        count += weight[i]
    return total - 0.5 * count * math.log(2 * math.pi * variance)


@inner
def draw_parameters(w: Workspace) -> float:
    """Draw the variance from its conjugate conditional."""
    total, count = _squared_error(w.now)
    half = 0.5 * w.status.beta
    w.parameters[0] = (w.parameters[2] + half * total) / gamma(w.stream, w.parameters[1] + half * count)
    return rows(w, w.now, np.bool_(True))


@inner
def _squared_error(f: Forward) -> tuple[float, float]:
    """Return the weighted sum of squared residuals, and the sum of the weights."""
    z, y, weight = f.output[0], f.table.y[0], f.table.weight
    total, count = z.dtype.type(0), z.dtype.type(0)
    for i in range(len(z)):
        total += weight[i] * (y[i] - z[i]) * (y[i] - z[i])
        count += weight[i]
    return total, count
