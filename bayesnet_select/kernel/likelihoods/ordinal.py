"""The proportional-odds likelihood. y is the grade, counted from 0.

``w.parameters`` holds the gaps between the cutpoints, the number of the cutpoint that is fixed at 0, and the
rate of a gap's exponential prior. ``w.derived`` holds the cutpoints, both ends included, and then each
grade's log(1 - exp(-gap)).
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import LEVELS_OFF, exp, log
from bayesnet_select.kernel.moves.slice import slice_sample
from bayesnet_select.kernel.random import below
from bayesnet_select.kernel.state import Forward, Workspace

FAR = 1e30  # This stands for the infinite cutpoints at the ends.


@inner
def derive(w: Workspace) -> float:
    gaps, cuts = len(w.parameters) - 2, w.derived
    fixed = w.derived[gaps + 3 :]
    cuts[0], cuts[1], cuts[gaps + 2], fixed[0], fixed[gaps + 1] = -FAR, 0.0, FAR, 0.0, 0.0
    for gap in range(int(w.parameters[gaps])):
        cuts[1] -= w.parameters[gap]
    for gap in range(gaps):
        cuts[gap + 2], fixed[gap + 1] = (
            cuts[gap + 1] + w.parameters[gap],
            math.log(-math.expm1(-w.parameters[gap])),
        )
    return 0.0


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    """A grade's chance is (1 - exp(-gap)) / ((1 + exp(lower - z)) (1 + exp(z - upper)))."""
    z, y, weight, slope, curve = f.output[0], f.table.y[0], f.table.weight, f.slope[0], f.curve[0]
    cuts, fixed, one = w.derived, w.derived[len(w.parameters) + 1 :], z.dtype.type(1)
    under, over, term, total = f.spare[0], f.spare[1], f.term, 0.0
    for i in range(len(z)):
        grade = np.uint32(y[i])
        under[i], over[i] = cuts[grade], cuts[grade + np.uint32(1)]
    for i in range(len(z)):
        under[i], over[i] = one + exp(under[i] - z[i]), one + exp(z[i] - over[i])
        slope[i] = weight[i] * (under[i] - over[i]) / (under[i] * over[i])
    if exact:
        for i in range(len(z)):
            # Where exp levels off, the term must go on falling.
            grade = np.uint32(y[i])
            distance = max(cuts[grade] - z[i], z[i] - cuts[grade + np.uint32(1)])
            term[i] = fixed[grade] - (distance - LEVELS_OFF if distance > LEVELS_OFF else 0.0)
        for i in range(len(z)):
            inverse = one / (under[i] * over[i])
            a, b = over[i] * inverse, under[i] * inverse
            term[i] += log(np.float64(inverse))
            curve[i] = weight[i] * (a * (one - a) + b * (one - b))
            total += weight[i] * term[i]
    return total


@inner
def draw_parameters(w: Workspace) -> float:
    """Move only some of the gaps in a turn, so that many grades cost less than the network does."""
    gaps = len(w.parameters) - 2
    first = below(w.stream, gaps)
    for step in range(min(gaps, 2 + gaps // 4)):
        slice_sample(w, (first + step) % gaps, 1.0, w.parameters[gaps + 1], 0.0)
    return w.status.log_likelihood
