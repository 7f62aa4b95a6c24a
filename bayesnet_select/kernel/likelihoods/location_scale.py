"""A Student-t whose centre and log scale are both linear in the outputs, and the Normal as its limit.

The lines of y are the target, then each output's factor in the centre, and then its factor in the log scale.
The target and the first factors are in units of the scale at outputs of 0, with any offset taken off.
``w.parameters`` holds the degrees of freedom.
"""

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.likelihoods.student import NORMAL_LIMITS
from bayesnet_select.kernel.maths import clamp, exp, log1p
from bayesnet_select.kernel.state import Forward, Workspace
from bayesnet_select.kernel.vectors import copy, fill


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    nu, real = clamp(w.parameters[0], NORMAL_LIMITS[f.output.itemsize // 8]), f.output.dtype.type
    residual, spread, inverse, pull, weight = f.spare[0], f.spare[1], f.spare[2], f.spare[3], f.table.weight
    one, top, thinning, count = real(1), real(1 + 1 / nu), real(1 / nu), len(f.output)
    copy(residual, f.table.y[0])
    fill(spread, 0.0)
    for k in range(count):
        z, in_centre, in_scale = f.output[k], f.table.y[1 + k], f.table.y[1 + count + k]
        for i in range(len(z)):
            residual[i] -= in_centre[i] * z[i]
            spread[i] += in_scale[i] * z[i]
    for i in range(len(spread)):
        inverse[i] = exp(-spread[i])
    for i in range(len(spread)):
        residual[i] *= inverse[i]
        pull[i] = top * residual[i] / (one + thinning * residual[i] * residual[i])
    for k in range(count):
        slope, in_centre, in_scale = f.slope[k], f.table.y[1 + k], f.table.y[1 + count + k]
        for i in range(len(slope)):
            by_centre, by_scale = pull[i] * inverse[i], pull[i] * residual[i] - one
            slope[i] = weight[i] * (in_centre[i] * by_centre + in_scale[i] * by_scale)
    if not exact:
        return 0.0
    of_centre, of_scale = (nu + 1) / (nu + 3), 2 * nu / (nu + 3)
    for k in range(count):
        curve, in_centre, in_scale = f.curve[k], f.table.y[1 + k], f.table.y[1 + count + k]
        for i in range(len(curve)):
            curve[i] = weight[i] * (
                of_centre * (in_centre[i] * inverse[i]) ** 2 + of_scale * in_scale[i] ** 2
            )
    term, total = f.term, np.float64(0)
    for i in range(len(term)):
        term[i] = -spread[i] - 0.5 * (nu + 1) * log1p(residual[i] * residual[i] / nu)
        total += weight[i] * term[i]
    return total
