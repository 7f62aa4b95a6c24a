"""The gamma likelihood, whose log mean is the output. The lines of y are the amount and its logarithm.

``w.parameters`` holds the shape, and then the shape and the rate of its gamma prior.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import exp
from bayesnet_select.kernel.moves.slice import slice_sample
from bayesnet_select.kernel.state import Forward, Workspace

FAR = 20.0  # Beyond this output, exp(-z) alone might level off although y exp(-z) is near 1.


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    z, y, weight, slope, curve = f.output[0], f.table.y[0], f.table.weight, f.slope[0], f.curve[0]
    shape, one, ratio = z.dtype.type(w.parameters[0]), z.dtype.type(1), f.spare[0]
    log_y = f.table.y[1]
    for i in range(len(z)):
        factor, power = (one, log_y[i] - z[i]) if abs(z[i]) > FAR else (y[i], -z[i])
        ratio[i] = factor * exp(power)
        slope[i] = weight[i] * shape * (ratio[i] - one)
    if not exact:
        return 0.0
    term, total = f.term, 0.0
    height = shape * math.log(shape) - math.lgamma(shape)
    for i in range(len(z)):
        term[i] = height + (shape - one) * log_y[i] - shape * (z[i] + ratio[i])
        curve[i] = weight[i] * shape
        total += weight[i] * term[i]
    return total


@inner
def draw_parameters(w: Workspace) -> float:
    return slice_sample(w, np.int64(0), w.parameters[1], w.parameters[2], 0.0)
