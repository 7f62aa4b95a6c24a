"""The Student-t likelihood.

``w.parameters`` holds the squared scale and the degrees of freedom, and then two constants of the prior of
each: an inverse gamma's shape and scale, and a gamma's shape and rate.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import clamp, log1p, log_gamma_ratio
from bayesnet_select.kernel.moves.slice import slice_sample
from bayesnet_select.kernel.state import Forward, Workspace

# With more degrees of freedom than these, the t is a Normal to rounding, in single and in double precision.
NORMAL_LIMITS = 1e15, 1e100


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    variance, nu = w.parameters[0], clamp(w.parameters[1], NORMAL_LIMITS[f.output.itemsize // 8])
    z, y, weight, slope, curve = f.output[0], f.table.y[0], f.table.weight, f.slope[0], f.curve[0]
    top, width = z.dtype.type(nu + 1), z.dtype.type(nu * variance)
    for i in range(len(z)):
        slope[i] = weight[i] * top * (y[i] - z[i]) / (width + (y[i] - z[i]) * (y[i] - z[i]))
    if not exact:
        return 0.0
    term, information, total, count = f.term, (nu + 1) / (nu + 3) / variance, 0.0, 0.0
    for i in range(len(z)):
        term[i] = -0.5 * (nu + 1) * log1p((y[i] - z[i]) * (y[i] - z[i]) / (nu * variance))
        curve[i] = weight[i] * information
        total += weight[i] * term[i]
        count += weight[i]
    height = log_gamma_ratio(nu / 2, 0.5) - 0.5 * math.log(2 * math.pi * variance)
    return total + count * height


@inner
def draw_parameters(w: Workspace) -> float:
    slice_sample(w, np.int64(0), -w.parameters[2], 0.0, w.parameters[3])
    return slice_sample(w, np.int64(1), w.parameters[4], w.parameters[5], 0.0)
