"""Neal's slice sampler, for one positive parameter of a family. It needs no tuning."""

import math

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.random import uniform
from bayesnet_select.kernel.scoring import call, family_score
from bayesnet_select.kernel.state import Workspace

WINDOW = 1.5  # This is the width of the first interval, in the parameter's logarithm.
MOST_SHRINKS = 60


@inner
def slice_sample(w: Workspace, index: int, power: float, rate: float, scale: float) -> float:
    """Move ``w.parameters[index]``, and return the log-likelihood.

    Its prior is ``x^(power - 1) exp(-rate x - scale / x)``: a gamma, or with a negative power an inverse
    gamma.
    """
    start, beta = w.parameters[index], w.status.beta
    level = beta * w.status.log_likelihood - rate * start - scale / start + math.log(uniform(w.stream))
    low = -WINDOW * uniform(w.stream)
    high = low + WINDOW
    for _ in range(MOST_SHRINKS):
        step = low + (high - low) * uniform(w.stream)
        value = start * math.exp(step)
        if beta * _scored_at(w, index, value) + power * step - rate * value - scale / value > level:
            return w.status.log_likelihood
        low, high = (step, high) if step < 0 else (low, step)
    return _scored_at(w, index, start)


@inner
def _scored_at(w: Workspace, index: int, value: float) -> float:
    w.parameters[index] = value
    if w.hooks.derive:
        call(w.hooks.derive, (w,))
    w.status.log_likelihood = family_score(w, w.now, np.bool_(True))
    return w.status.log_likelihood
