"""The negative binomial likelihood, on the same lines of y as the Poisson.

``w.parameters`` holds PyMC's alpha, and then the shape and the scale of its inverse-gamma prior.
"""

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import LEVELS_OFF, clamp, exp, log1p, log_gamma_ratio
from bayesnet_select.kernel.moves.slice import slice_sample
from bayesnet_select.kernel.state import Forward, Workspace

POISSON_LIMIT = 1e100  # A larger alpha, even an infinite one, gives the same density to rounding.


@inner
def derive(w: Workspace) -> float:
    """Compute the part of the log-likelihood that does not depend on the outputs."""
    y, fixed, weight = w.now.table.y[0], w.now.table.y[2], w.now.table.weight
    alpha, total = clamp(w.parameters[0], POISSON_LIMIT), 0.0
    for i in range(len(y)):
        total += weight[i] * (log_gamma_ratio(alpha, y[i]) + fixed[i])
    w.derived[0] = total
    return total


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    z, y, weight, slope, curve = f.output[0], f.table.y[0], f.table.weight, f.slope[0], f.curve[0]
    alpha, one, exposure = z.dtype.type(clamp(w.parameters[0], POISSON_LIMIT)), z.dtype.type(1), f.table.y[1]
    mean, term, total = f.spare[0], f.term, w.derived[0]
    for i in range(len(z)):
        mean[i] = exposure[i] * exp(z[i])
        slope[i] = weight[i] * (y[i] - mean[i]) / (one + mean[i] / alpha)
    if exact:
        for i in range(len(z)):
            excess = mean[i] / alpha
            # Where exp levels off, the logarithm of the mean must go on rising.
            beyond = z[i] - LEVELS_OFF if z[i] > LEVELS_OFF else 0.0
            term[i] = y[i] * z[i] - (y[i] + alpha) * (log1p(np.float64(excess)) + beyond)
            curve[i] = weight[i] * mean[i] / (one + excess)
            total += weight[i] * term[i]
    return total


@inner
def draw_parameters(w: Workspace) -> float:
    return slice_sample(w, np.int64(0), -w.parameters[1], 0.0, w.parameters[2])
