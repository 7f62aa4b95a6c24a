"""The pinball loss of a quantile, as a log-likelihood.

The lines of y are the target, the quantile's level, and the inverse of the loss's scale.
"""

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import exp
from bayesnet_select.kernel.state import Forward, Workspace

# The slope only steers proposals, which do better if its step is smoothed over this part of a row's scale.
SMOOTHING = 0.15


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    z, y, level, inverse, weight = f.output[0], f.table.y[0], f.table.y[1], f.table.y[2], f.table.weight
    slope, curve, one, steepness = f.slope[0], f.curve[0], z.dtype.type(1), z.dtype.type(1 / SMOOTHING)
    for i in range(len(z)):
        precision = weight[i] * inverse[i]
        slope[i] = precision * (level[i] - one / (one + exp(steepness * precision * (y[i] - z[i]))))
    if not exact:
        return 0.0
    term, total = f.term, 0.0
    for i in range(len(z)):
        term[i] = -inverse[i] * (y[i] - z[i]) * (level[i] - (y[i] < z[i]))
        curve[i] = level[i] * (1 - level[i]) * (weight[i] * inverse[i]) ** 2
        total += weight[i] * term[i]
    return total
