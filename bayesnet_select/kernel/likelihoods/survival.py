"""Proportional hazards with a piecewise constant baseline, written as a Poisson likelihood of the event.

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
    event, last, time, exposure, fixed = f.table.y[0], f.table.y[1], f.table.y[2], f.spare[1], f.spare[2]
    hazard, before, log_hazard = w.parameters, w.derived, w.derived[_steps(w) :]
    for i in range(len(time)):
        exposure[i] = before[np.uint32(last[i])] + hazard[np.uint32(last[i])] * time[i]
    if exact:
        for i in range(len(time)):
            fixed[i] = event[i] * log_hazard[np.uint32(last[i])]
    return count_rows(f, exposure, fixed, exact)


@inner
def draw_parameters(w: Workspace) -> float:
    _draw_hazards(w)
    _trade_with_bias(w)
    derive(w)
    return rows(w, w.now, np.bool_(True))


@inner
def _steps(w: Workspace) -> int:
    return (len(w.parameters) - 3) // 2


@inner
def _draw_hazards(w: Workspace) -> None:
    """Draw each step's hazard from its conjugate gamma conditional."""
    steps, table, z = _steps(w), w.now.table, w.now.output[0]
    events, ending, spent = w.derived[steps:], w.derived[2 * steps :], w.derived[3 * steps :]
    fill(events, 0.0)
    for i in range(len(z)):
        step, risk = int(table.y[1, i]), table.weight[i] * exp(z[i])
        events[step] += table.weight[i] * table.y[0, i]
        ending[step] += risk
        spent[step] += risk * table.y[2, i]
    beta, shape, rate, passing = w.status.beta, w.parameters[2 * steps], w.parameters[2 * steps + 1], 0.0
    for step in range(steps - 1, -1, -1):
        exposure = spent[step] + passing * w.parameters[steps + step]
        w.parameters[step] = gamma(w.stream, shape + beta * events[step]) / (rate + beta * exposure)
        passing += ending[step]


@inner
def _trade_with_bias(w: Workspace) -> None:
    """Raise the log baseline and lower the output's bias alike, which changes only the priors."""
    steps, bias, z = _steps(w), w.graph.first[w.graph.units], w.now.output[0]
    if not w.on[bias]:
        return
    shape, rate = w.parameters[2 * steps], w.parameters[2 * steps + 1]
    change = 2 * normal(w.stream) / math.sqrt(shape * steps)
    log_ratio = log_weight(w, bias, w.weights[bias] - change) - log_weight(w, bias, w.weights[bias])
    for step in range(steps):
        log_ratio += shape * change - rate * w.parameters[step] * math.expm1(change)
    if passes(w.stream, log_ratio):
        w.weights[bias] -= change
        for step in range(steps):
            w.parameters[step] *= math.exp(change)
        for i in range(len(z)):
            z[i] -= change
