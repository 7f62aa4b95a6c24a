"""Liang's pseudo-likelihood, which is -tau times the squared error. ``w.parameters`` holds tau."""

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import exp
from bayesnet_select.kernel.state import Forward, Workspace
from bayesnet_select.kernel.vectors import dot, fill, softmax_parts


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    return (
        _squared_sigmoid(f, w.parameters[0], exact)
        if len(f.output) == 1
        else _squared_softmax(f, w.parameters[0])
    )


@inner
def _squared_sigmoid(f: Forward, tau: float, exact: bool) -> float:
    z, y, weight, slope, curve = f.output[0], f.table.y[0], f.table.weight, f.slope[0], f.curve[0]
    one, twice_tau, total = z.dtype.type(1), z.dtype.type(2 * tau), z.dtype.type(0)
    for i in range(len(z)):
        p = one / (one + exp(-z[i]))
        error, spread = y[i] - p, p * (one - p)
        slope[i] = twice_tau * weight[i] * spread * error
        if exact:
            total += weight[i] * error * error
            curve[i] = twice_tau * weight[i] * spread * spread
    if exact and f.shifted.size:  # Only clusters read the terms, which would slow the loop above.
        for i in range(len(z)):
            f.term[i] = -tau * (y[i] - one / (one + exp(-z[i]))) ** 2
    return -tau * total


@inner
def _squared_softmax(f: Forward, tau: float) -> float:
    outputs, weight = len(f.output), f.table.weight
    softmax_parts(f.output, f.spare, f.spare[outputs], f.spare[outputs + 1])
    mean_error, inverse, purity = f.spare[outputs], f.spare[outputs + 1], f.spare[outputs + 2]
    one, twice_tau, minus_tau = weight.dtype.type(1), weight.dtype.type(2 * tau), weight.dtype.type(-tau)
    for i in range(len(weight)):
        inverse[i] = one / inverse[i]
    fill(mean_error, 0.0)
    fill(purity, 0.0)
    fill(f.term, 0.0)
    for k in range(outputs):
        y, p, term = f.table.y[k], f.spare[k], f.term
        for i in range(len(weight)):
            p[i] *= inverse[i]
            term[i] += minus_tau * (y[i] - p[i]) * (y[i] - p[i])
            mean_error[i] += p[i] * (y[i] - p[i])
            purity[i] += p[i] * p[i]
    for k in range(outputs):
        y, p, slope, curve = f.table.y[k], f.spare[k], f.slope[k], f.curve[k]
        for i in range(len(weight)):
            scaled = twice_tau * weight[i] * p[i]
            slope[i] = scaled * (y[i] - p[i] - mean_error[i])
            curve[i] = scaled * p[i] * abs(one - p[i] - p[i] + purity[i])
    return dot(weight, f.term)
