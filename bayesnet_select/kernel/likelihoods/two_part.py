"""The likelihood of ranks for the rows above 0, with the log odds of being above 0 as the second output.

The lines of y and ``w.parameters`` are those of ``ranks``. A fourth line is 1 for a row above 0. Any other
row has cuts at both infinities, so that its level says nothing.
"""

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.likelihoods import ranks
from bayesnet_select.kernel.maths import exp, log
from bayesnet_select.kernel.state import Forward, Workspace

draw_parameters = ranks.draw_parameters


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    total = ranks.rows(w, f, exact)
    z, is_above, weight, slope, curve = f.output[1], f.table.y[3], f.table.weight, f.slope[1], f.curve[1]
    one, chance = z.dtype.type(1), f.spare[0]
    for i in range(len(z)):
        chance[i] = one / (one + exp(-z[i]))
        slope[i] = weight[i] * (is_above[i] - chance[i])
    if not exact:
        return 0.0
    term = f.term
    for i in range(len(z)):
        own = log(np.float64(max(chance[i], 1.0 - chance[i]))) + is_above[i] * z[i] - max(z[i], 0.0)
        curve[i] = weight[i] * chance[i] * (one - chance[i])
        term[i] += own
        total += weight[i] * own
    return total
