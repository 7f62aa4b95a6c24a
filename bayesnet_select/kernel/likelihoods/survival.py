"""Hazards with a piecewise constant baseline, written as a Poisson likelihood of the event.

With one output they are proportional. A second output multiplies the step's lateness, from -1 to 1.

The lines of y are the event, the baseline's step in which the row ends, and its time in that step.
``w.parameters`` holds the steps' hazards, their widths, the shape and the rate of the hazards' gamma prior,
and the logarithm of the time unit. ``w.derived`` holds the cumulative hazard at each step's start, each
step's log hazard, and room for two sums by step.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.likelihoods.poisson import count_rows
from bayesnet_select.kernel.maths import exp
from bayesnet_select.kernel.random import gamma, normal, passes
from bayesnet_select.kernel.state import Forward, Workspace
from bayesnet_select.kernel.structure import log_weight
from bayesnet_select.kernel.vectors import fill

_MEAN_SQUARED_LATENESS = 0.4  # This is about the mean over the events. It only shapes proposals.


@inner
def derive(w: Workspace) -> float:
    steps, so_far = _steps(w), 0.0
    for step in range(steps):
        w.derived[step], w.derived[steps + step] = (
            so_far,
            math.log(w.parameters[step]) - w.parameters[2 * steps + 2],
        )
        so_far += w.parameters[step] * w.parameters[steps + step]
    return 0.0


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    return _proportional(w, f, exact) if len(f.output) == 1 else _changing(w, f, exact)


@inner
def _proportional(w: Workspace, f: Forward, exact: bool) -> float:
    event, last, time, exposure, fixed = f.table.y[0], f.table.y[1], f.table.y[2], f.spare[1], f.spare[2]
    hazard, before, log_hazard = w.parameters, w.derived, w.derived[_steps(w) :]
    for i in range(len(time)):
        exposure[i] = before[np.uint32(last[i])] + hazard[np.uint32(last[i])] * time[i]
    if exact:
        for i in range(len(time)):
            fixed[i] = event[i] * log_hazard[np.uint32(last[i])]
    return count_rows(f, exposure, fixed, exact)


@inner
def _changing(w: Workspace, f: Forward, exact: bool) -> float:
    event, last, weight, level, change = f.table.y[0], f.table.y[1], f.table.weight, f.output[0], f.output[1]
    real = level.dtype.type
    mean, moment, one, gap = f.spare[0], f.spare[1], real(1), real(2 / (_steps(w) - 1))
    _cumulative_hazards(w, f)
    by_level, by_change = f.slope[0], f.slope[1]
    for i in range(len(mean)):
        by_level[i] = weight[i] * (event[i] - mean[i])
    for i in range(len(mean)):
        by_change[i] = weight[i] * (event[i] * (gap * last[i] - one) - moment[i])
    log_hazard, term, total = w.derived[_steps(w) :], f.term, 0.0
    if exact:
        for i in range(len(mean)):
            at_event = level[i] + change[i] * (gap * last[i] - one) + log_hazard[np.uint32(last[i])]
            term[i] = event[i] * at_event - mean[i]
            total += weight[i] * term[i]
            f.curve[0, i] = weight[i] * mean[i]
            f.curve[1, i] = weight[i] * mean[i] * _MEAN_SQUARED_LATENESS
    return total


@inner
def _cumulative_hazards(w: Workspace, f: Forward) -> None:
    """Write each row's cumulative hazard, and its derivative by the second output, to two spare lines.

    The hazard ratio grows by one factor at every step, so Horner's rule needs no exponential for each step.
    """
    last, time, level, change, steps = f.table.y[1], f.table.y[2], f.output[0], f.output[1], _steps(w)
    real = level.dtype.type
    total, moment, factor, zero, gap = f.spare[0], f.spare[1], f.spare[2], real(0), real(2 / (steps - 1))
    fill(total, 0.0)
    fill(moment, 0.0)
    for i in range(len(time)):
        factor[i] = exp(gap * change[i])
    for step in range(steps - 1, -1, -1):
        at, hazard, width = real(step), real(w.parameters[step]), real(w.parameters[steps + step])
        lateness = gap * at - real(1)
        for i in range(len(time)):
            ending = time[i] if last[i] == at else zero
            part = hazard * (width if last[i] > at else ending)
            total[i] = total[i] * factor[i] + part
            moment[i] = moment[i] * factor[i] + part * lateness
    for i in range(len(time)):
        first = exp(level[i] - change[i])
        total[i] *= first
        moment[i] *= first


@inner
def draw_parameters(w: Workspace) -> float:
    _draw_hazards(w)
    for output in range(w.graph.outputs):
        _trade_with_bias(w, output)
    derive(w)
    return rows(w, w.now, np.bool_(True))


@inner
def _steps(w: Workspace) -> int:
    return (len(w.parameters) - 3) // 2


@inner
def _multiplier(w: Workspace, output: int, step: int) -> float:
    """Return what an output is multiplied by in one step's log hazard."""
    return 2 * step / (_steps(w) - 1) - 1 if output else 1.0


@inner
def _draw_hazards(w: Workspace) -> None:
    """Draw each step's hazard from its conjugate gamma conditional."""
    steps, table, z = _steps(w), w.now.table, w.now.output[0]
    events, ending, spent = w.derived[steps:], w.derived[2 * steps :], w.derived[3 * steps :]
    fill(events, 0.0)
    for i in range(len(z)):
        step, risk = int(table.y[1, i]), table.weight[i] * exp(z[i])
        events[step] += table.weight[i] * table.y[0, i]
        if w.graph.outputs == 1:
            ending[step] += risk
            spent[step] += risk * table.y[2, i]
            continue
        change = w.now.output[1, i]
        risk, factor = table.weight[i] * exp(z[i] - change), exp(2 * change / (steps - 1))
        for earlier in range(step):
            spent[earlier] += risk * w.parameters[steps + earlier]
            risk *= factor
        spent[step] += risk * table.y[2, i]
    beta, shape, rate, passing = w.status.beta, w.parameters[2 * steps], w.parameters[2 * steps + 1], 0.0
    for step in range(steps - 1, -1, -1):
        exposure = spent[step] + passing * w.parameters[steps + step]
        w.parameters[step] = gamma(w.stream, shape + beta * events[step]) / (rate + beta * exposure)
        passing += ending[step]


@inner
def _trade_with_bias(w: Workspace, output: int) -> None:
    """Raise the log baseline and lower an output's bias to match, which changes only the priors."""
    steps, bias, z = _steps(w), w.graph.first[w.graph.units + output], w.now.output[output]
    if not w.on[bias]:
        return
    shape, rate = w.parameters[2 * steps], w.parameters[2 * steps + 1]
    change = 2 * normal(w.stream) / math.sqrt(shape * steps)
    log_ratio = log_weight(w, bias, w.weights[bias] - change) - log_weight(w, bias, w.weights[bias])
    for step in range(steps):
        rise = change * _multiplier(w, output, step)
        log_ratio += shape * rise - rate * w.parameters[step] * math.expm1(rise)
    if passes(w.stream, log_ratio):
        w.weights[bias] -= change
        for step in range(steps):
            w.parameters[step] *= math.exp(change * _multiplier(w, output, step))
        for i in range(len(z)):
            z[i] -= change
