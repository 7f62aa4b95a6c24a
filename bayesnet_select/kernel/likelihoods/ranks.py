"""The likelihood of ranks: a logistic latent value, which each row places between two cuts or at one.

The lines of y are the lower cut, the upper cut, and the log slope of the transformation where they are equal.
``w.parameters`` holds the latent noise's standard deviation, and then the shape and the rate of its gamma
prior. Where the second output is the logarithm of that deviation, it is empty.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import clamp, exp, log
from bayesnet_select.kernel.moves.slice import slice_sample
from bayesnet_select.kernel.state import Forward, Workspace

LOGISTIC_SD = math.pi / math.sqrt(3)
_SETTLED = 20.0  # This many scales away, the logistic's tail no longer matters to a derivative.


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    """With the cuts at a and b scales, a row's chance is (1 - exp(a - b)) / ((1 + exp(a)) (1 + exp(-b)))."""
    z, lower, upper, weight = f.output[0], f.table.y[0], f.table.y[1], f.table.weight
    one, settled = z.dtype.type(1), z.dtype.type(_SETTLED)
    inverse, below, above, by_level = f.spare[0], f.spare[1], f.spare[2], f.slope[0]
    has_spread = len(w.parameters) == 0
    if has_spread:
        spread = f.output[1]
        for i in range(len(z)):
            inverse[i] = z.dtype.type(LOGISTIC_SD) * exp(-spread[i])
    else:
        for i in range(len(z)):
            inverse[i] = LOGISTIC_SD / w.parameters[0]
    for i in range(len(z)):
        below[i] = one / (one + exp((z[i] - lower[i]) * inverse[i]))
    for i in range(len(z)):
        above[i] = one / (one + exp((upper[i] - z[i]) * inverse[i]))
    for i in range(len(z)):
        by_level[i] = weight[i] * inverse[i] * (below[i] - above[i])
    if has_spread:
        by_spread = f.slope[1]
        for i in range(len(z)):
            a, b = (lower[i] - z[i]) * inverse[i], (upper[i] - z[i]) * inverse[i]
            gap = min((upper[i] - lower[i]) * inverse[i], settled)
            narrowing = gap / (exp(gap) - one) if gap > 0.01 else one - gap / (one + one)
            by_spread[i] = weight[i] * (max(a, -settled) * below[i] - min(b, settled) * above[i] - narrowing)
    if not exact:
        return 0.0
    _set_curves(f, has_spread)
    term, log_slope, total = f.term, f.table.y[2], 0.0
    for i in range(len(z)):
        a, b = (lower[i] - z[i]) * inverse[i], (upper[i] - z[i]) * inverse[i]
        gap = (upper[i] - lower[i]) * inverse[i]
        width = 1.0 - exp(-gap) if gap > 1e-3 else gap * (1.0 - gap / 2 * (1.0 - gap / 3 * (1.0 - gap / 4)))
        # The larger of a chance and its complement is 1 / (1 + exp(-|a|)), which never rounds to 0.
        ends = max(below[i], 1.0 - below[i]) * max(above[i], 1.0 - above[i])
        chance = np.float64((width if gap > 0 else inverse[i]) * ends)
        term[i] = log_slope[i] + log(chance) - max(a, 0.0) - max(-b, 0.0)
        total += weight[i] * term[i]
    return total


@inner
def _set_curves(f: Forward, has_spread: bool) -> None:
    """Use the Fisher information for a row that is seen exactly, and the observed one for a tied row."""
    z, lower, upper, weight = f.output[0], f.table.y[0], f.table.y[1], f.table.weight
    inverse, below, above, curve = f.spare[0], f.spare[1], f.spare[2], f.curve[0]
    for i in range(len(z)):
        observed = below[i] * (1 - below[i]) + above[i] * (1 - above[i])
        curve[i] = weight[i] * inverse[i] * inverse[i] * (observed if upper[i] > lower[i] else 1 / 3)
    if has_spread:
        curve = f.curve[1]
        for i in range(len(z)):
            a = clamp((lower[i] - z[i]) * inverse[i], _SETTLED)
            b = clamp((upper[i] - z[i]) * inverse[i], _SETTLED)
            observed = a * a * below[i] * (1 - below[i]) + b * b * above[i] * (1 - above[i])
            curve[i] = weight[i] * (observed + 0.5 if upper[i] > lower[i] else (3 + math.pi**2) / 9)


@inner
def draw_parameters(w: Workspace) -> float:
    if len(w.parameters) == 0:
        return w.status.log_likelihood
    return slice_sample(w, np.int64(0), w.parameters[1], w.parameters[2], 0.0)
