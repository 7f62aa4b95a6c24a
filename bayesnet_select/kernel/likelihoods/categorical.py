"""The Bernoulli and categorical likelihoods. y has a line for each output, with that class's share."""

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import exp, log
from bayesnet_select.kernel.state import Forward, Workspace
from bayesnet_select.kernel.vectors import dot, softmax_parts


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    return _bernoulli(f, exact) if len(f.output) == 1 else _categorical(f, exact)


@inner
def _bernoulli(f: Forward, exact: bool) -> float:
    z, y, weight, slope, curve = f.output[0], f.table.y[0], f.table.weight, f.slope[0], f.curve[0]
    one, zero, norm = z.dtype.type(1), z.dtype.type(0), f.spare[0]
    for i in range(len(z)):
        norm[i] = one + exp(-abs(z[i]))
        larger = one / norm[i]
        slope[i] = weight[i] * (y[i] - (larger if z[i] > zero else one - larger))
        curve[i] = weight[i] * larger * (one - larger)
    term, total = f.term, 0.0
    if exact:
        for i in range(len(z)):
            term[i] = y[i] * z[i] - (z[i] if z[i] > zero else zero) - log(np.float64(norm[i]))
            total += weight[i] * term[i]
    return total


@inner
def _categorical(f: Forward, exact: bool) -> float:
    outputs, weight = len(f.output), f.table.weight
    softmax_parts(f.output, f.spare, f.spare[outputs], f.spare[outputs + 1])
    top, norm, inverse = f.spare[outputs], f.spare[outputs + 1], f.spare[outputs + 2]
    one, term = top.dtype.type(1), f.term
    for i in range(len(top)):
        inverse[i] = one / norm[i]
    if exact:
        for i in range(len(top)):
            term[i] = -top[i] - log(np.float64(norm[i]))
    for k in range(outputs):
        z, y, power, slope, curve = f.output[k], f.table.y[k], f.spare[k], f.slope[k], f.curve[k]
        for i in range(len(top)):
            p = power[i] * inverse[i]
            slope[i] = weight[i] * (y[i] - p)
            curve[i] = weight[i] * p * (one - p)
        if exact:
            for i in range(len(top)):
                term[i] += y[i] * z[i]
    return dot(weight, term) if exact else 0.0
