"""The Student-t likelihood whose log scale is the second output, and the Normal as its limit.

``w.parameters`` holds the degrees of freedom and then the shape and the rate of their gamma prior. For the
Normal it is empty.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.likelihoods.student import NORMAL_LIMITS
from bayesnet_select.kernel.maths import clamp, exp, log1p, log_gamma_ratio
from bayesnet_select.kernel.moves.slice import slice_sample
from bayesnet_select.kernel.state import Forward, Workspace


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    limit = NORMAL_LIMITS[f.output.itemsize // 8]
    nu = clamp(w.parameters[0], limit) if len(w.parameters) else limit
    z, spread, y, weight = f.output[0], f.output[1], f.table.y[0], f.table.weight
    by_level, by_spread, inverse, square = f.slope[0], f.slope[1], f.spare[0], f.spare[1]
    one, top, thinning = z.dtype.type(1), z.dtype.type(1 + 1 / nu), z.dtype.type(1 / nu)
    for i in range(len(z)):
        inverse[i] = exp(-spread[i])
    for i in range(len(z)):
        residual = (y[i] - z[i]) * inverse[i]
        square[i] = residual * residual
        pull = top * residual / (one + thinning * square[i])
        by_level[i], by_spread[i] = weight[i] * pull * inverse[i], weight[i] * (pull * residual - one)
    if not exact:
        return 0.0
    level_curve, spread_curve = f.curve[0], f.curve[1]
    for i in range(len(z)):
        level_curve[i] = weight[i] * (nu + 1) / (nu + 3) * inverse[i] * inverse[i]
        spread_curve[i] = weight[i] * 2 * nu / (nu + 3)
    term, height, total = f.term, log_gamma_ratio(nu / 2, 0.5) - 0.5 * math.log(2 * math.pi), 0.0
    for i in range(len(z)):
        term[i] = height - spread[i] - 0.5 * (nu + 1) * log1p(square[i] / nu)
        total += weight[i] * term[i]
    return total


@inner
def draw_parameters(w: Workspace) -> float:
    if len(w.parameters) == 0:
        return w.status.log_likelihood
    return slice_sample(w, np.int64(0), w.parameters[1], w.parameters[2], 0.0)
