"""The row function of a family from outside the package: a Normal whose outputs are its mean and log sd.

``w.parameters`` holds a factor on every row's variance, and then the shape and the rate of its gamma prior.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import exp
from bayesnet_select.kernel.moves.slice import slice_sample


@inner
def derive(w):
    w.derived[0] = -0.5 * math.log(2 * math.pi * w.parameters[0])
    return 0.0


@inner
def rows(w, f, exact):
    y, weight, total = f.table.y[0], f.table.weight, 0.0
    for i in range(len(y)):
        precision, residual = exp(-2 * f.output[1, i]) / w.parameters[0], y[i] - f.output[0, i]
        f.slope[0, i] = weight[i] * precision * residual
        f.slope[1, i] = weight[i] * (precision * residual**2 - 1)
        if exact:
            f.curve[0, i], f.curve[1, i] = weight[i] * precision, 2 * weight[i]
            f.term[i] = w.derived[0] - f.output[1, i] - 0.5 * precision * residual**2
            total += weight[i] * f.term[i]
    return total


@inner
def draw_parameters(w):
    return slice_sample(w, np.int64(0), w.parameters[1], w.parameters[2], 0.0)
