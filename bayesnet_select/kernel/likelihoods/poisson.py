"""The Poisson likelihood, with a log link.

The lines of y are the count, its mean at an output of 0, and the constant part of its log-likelihood.
"""

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import exp
from bayesnet_select.kernel.state import Forward, Workspace


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    return count_rows(f, f.table.y[1], f.table.y[2], exact)


@inner
def count_rows(f: Forward, exposure: np.ndarray, fixed: np.ndarray, exact: bool) -> float:
    z, y, weight, slope, curve = f.output[0], f.table.y[0], f.table.weight, f.slope[0], f.curve[0]
    mean, term, total = f.spare[0], f.term, 0.0
    for i in range(len(z)):
        mean[i] = exposure[i] * exp(z[i])
        slope[i] = weight[i] * (y[i] - mean[i])
    if exact:
        for i in range(len(z)):
            term[i] = y[i] * z[i] - mean[i] + fixed[i]
            curve[i] = weight[i] * mean[i]
            total += weight[i] * term[i]
    return total
