"""The Gaussian stand-in for the log-likelihood of one output f, a quadratic with the precision P.

It is a second-order expansion around the *centre*, the average output of the warm-up. It may depend on all
that a sweep holds fixed, such as the noise and the other outputs, and must not depend on f. On a tall table
only the slope takes every row. P takes a *sketch* of a function: its values in a weighted sample of rows,
which come first in the table. With clusters or a drift, it is the sampled rows' distances from their
clusters' means, followed by those means.
"""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.scoring import family_score, score
from bayesnet_select.kernel.state import OUTPUT_LAYER, SHORTCUT_LAYER, Workspace
from bayesnet_select.kernel.vectors import add_scaled, copy, fill

NUDGE = 0.1  # A finite difference takes this share of the other outputs' distance from their centres.
LEAST_VARIANCE = 1e-8  # Over a shorter distance, the change in a slope would be mostly rounding.
# Up to the first of these condition numbers, single precision serves. Beyond the second, so many digits of
# the covariance are lost that only a larger ridge keeps it accurate.
CONDITIONS, RIDGES = (2e5, 5e7), (1e-6, 1e-8, 2e-7)
LEAST_GAIN = 0.02  # The centre forgets the warm-up's past at this rate a draw, or faster.


@inner
def expand(w: Workspace, k: int) -> None:
    """Set the stand-in for output k.

    The slope and the curvature are averaged over two points, a standard deviation to either side of the
    centre. Curvature at the centre alone would miss the wall that a confidently classified row meets on one
    side.
    """
    stand_in, trial = w.stand_in, w.trial
    fill(stand_in.pull, 0.0)
    fill(stand_in.curve, 0.0)
    nudged = 0.5 / NUDGE if w.graph.outputs > 1 else 0.0
    for side in range(2):
        _place_outputs(w, k, 2.0 * side - 1.0, np.float64(0))
        add_scaled(stand_in.pull, 0.5 - nudged, trial.slope[k])
        add_scaled(stand_in.curve, 0.5, trial.curve[k])
        if side == 0:
            copy(stand_in.line, trial.slope[k])
        elif len(stand_in.origin) == 0:
            _take_secants(w, k)
        if nudged:
            _place_outputs(w, k, 2.0 * side - 1.0, np.float64(NUDGE))
            add_scaled(stand_in.pull, nudged, trial.slope[k])
    if len(stand_in.origin) and w.external.address:
        _take_bare_secants(w, k)
    for i in range(0 if stand_in.picked.size else len(stand_in.curve)):
        stand_in.curve[i] *= stand_in.boost[i]
    _set_precision(w)
    if len(stand_in.origin):
        _find_origin(w, k)
    copy(stand_in.line, stand_in.centre[0, k])
    draw_sketch(w)
    weigh(w, k, stand_in.sketch)
    copy(stand_in.lean, stand_in.weighted)


@inner
def _take_secants(w: Workspace, k: int) -> None:
    """Take each row's curvature from the change in its slope, since a family's own is only an estimate."""
    curve, below, above, variance = (
        w.stand_in.curve,
        w.stand_in.line,
        w.trial.slope[k],
        w.stand_in.centre[1, k],
    )
    for i in range(len(curve)):
        secant = (below[i] - above[i]) / (np.float32(2) * np.sqrt(variance[i]))
        curve[i] = max(secant, np.float32(0)) if variance[i] > LEAST_VARIANCE else curve[i]


@inner
def _take_bare_secants(w: Workspace, k: int) -> None:
    """Take the secants beneath a row function that wraps the likelihood, and would absorb a common shift."""
    output, shifted, variance = w.trial.output[k], w.trial.shifted[k], w.stand_in.centre[1, k]
    for other in range(w.graph.outputs):
        copy(w.trial.output[other], w.trial.shifted[other])
    for side in range(2):
        copy(w.stand_in.line, w.trial.slope[k])
        for i in range(len(output)):
            output[i] = shifted[i] + (2 * side - 1) * math.sqrt(variance[i])
        family_score(w, w.trial, np.bool_(False))
    _take_secants(w, k)


@inner
def _place_outputs(w: Workspace, k: int, side: float, nudge: float) -> None:
    """Score the trial with output k beside its centre, and the others nudged towards where they are now."""
    for other in range(w.graph.outputs):
        output, now = w.trial.output[other], w.now.output[other]
        mean, variance = w.stand_in.centre[0, other], w.stand_in.centre[1, other]
        if other == k:
            for i in range(len(output)):
                output[i] = mean[i] + side * math.sqrt(variance[i])
        else:
            for i in range(len(output)):
                output[i] = mean[i] + nudge * (now[i] - mean[i])
    score(w, w.trial, np.bool_(True))


@inner
def _set_precision(w: Workspace) -> None:
    """Choose how to sum the Gram matrix, and a ridge that keeps it positive in spite of rounding.

    The ridge pulls the weights towards 0, which the likelihood must undo, so it is as small as it may be.
    """
    information = 0.0
    for value in w.stand_in.curve:
        information += value
    condition = information * max(w.variance[SHORTCUT_LAYER], w.variance[OUTPUT_LAYER])
    w.status.is_precise = condition > CONDITIONS[0]
    w.status.ridge = RIDGES[int(condition > CONDITIONS[0]) + int(condition > CONDITIONS[1])]


@inner
def draw_sketch(w: Workspace) -> None:
    """Make the sketch of ``line``. Without clusters' means, the two arrays are the same already."""
    line, sketch, picked, first = w.stand_in.line, w.stand_in.sketch, w.stand_in.picked, w.clusters.first
    if picked.size == 0:
        return
    means, weight = sketch[picked.shape[1] :], w.rough.table.weight
    for c in range(len(means)):
        total = mass = 0.0
        for i in range(first[c], first[c + 1]):
            total, mass = total + weight[i] * np.float64(line[i]), mass + weight[i]
        means[c] = total / max(mass, 1e-300)
    for i in range(picked.shape[1]):
        sketch[i] = line[picked[0, i]] - means[picked[1, i]]


@inner
def _weigh_with_means(w: Workspace, k: int, sketch: np.ndarray) -> None:
    stand_in, first, sampled = w.stand_in, w.clusters.first, w.stand_in.picked.shape[1]
    output, base, slope = w.trial.output[k], stand_in.base, w.trial.slope[k]
    for i in range(sampled):
        stand_in.weighted[i] = stand_in.boost[i] * stand_in.curve[stand_in.picked[0, i]] * sketch[i]
    for c in range(len(first) - 1):
        fill(output[first[c] : first[c + 1]], np.float64(sketch[sampled + c]))
    _score_stand_in(w, k)
    for c in range(len(first) - 1):
        total = 0.0
        for i in range(first[c], first[c + 1]):
            total += np.float64(base[i]) - slope[i]
        stand_in.weighted[sampled + c] = total


@inner
def weigh(w: Workspace, k: int, line: np.ndarray) -> None:
    """Set ``weighted`` to P times a sketch.

    Clusters, a drift and centring make rows depend on each other. Their row functions apply that dependence
    to the slope of whatever family they wrap, so P is read off them by wrapping the stand-in itself.
    """
    stand_in = w.stand_in
    weighted, curve, base, slope = stand_in.weighted, stand_in.curve, stand_in.base, w.trial.slope[k]
    if len(stand_in.origin) == 0:
        for i in range(len(weighted)):
            weighted[i] = curve[i] * line[i]
        return
    if stand_in.picked.size:
        _weigh_with_means(w, k, line)
        return
    copy(w.trial.output[k], line)
    _score_stand_in(w, k)
    for i in range(len(weighted)):
        weighted[i] = base[i] - slope[i]


@inner
def _find_origin(w: Workspace, k: int) -> None:
    """Record what the wrapping row function makes of an output of 0, which ``weigh`` subtracts."""
    fill(w.trial.output[k], 0.0)
    _score_stand_in(w, k)
    copy(w.stand_in.origin, w.trial.shifted[k])
    _score_stand_in(w, k)
    copy(w.stand_in.base, w.trial.slope[k])


@inner
def _score_stand_in(w: Workspace, k: int) -> None:
    w.status.standing_in = 1 + k
    score(w, w.trial, np.bool_(False))
    w.status.standing_in = 0


@inner
def average_centre(w: Workspace, centre: np.ndarray, count: int) -> None:
    """Take the current outputs into a running mean and variance, which ``count`` draws have entered."""
    gain = np.float32(max(4 / (count + 4), LEAST_GAIN))
    for k in range(w.graph.outputs):
        output, mean, variance = w.now.output[k], centre[0, k], centre[1, k]
        for i in range(len(output)):
            gap = np.float32(output[i]) - mean[i]
            mean[i] += gain * gap
            variance[i] = (np.float32(1) - gain) * (variance[i] + gain * gap * gap)
