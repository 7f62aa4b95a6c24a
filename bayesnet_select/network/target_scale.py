"""Adds the Jacobian of standardising to an observed variable, so ArviZ scores the target in its units."""

from typing import Any

import numpy as np
from pymc.logprob.abstract import _logprob
from pytensor.tensor.random.op import RandomVariable


class _Rescaled:
    log_scale: float


@_logprob.register(_Rescaled)
def _log_density(op: _Rescaled, *inputs: Any, **options: Any) -> Any:
    return _logprob.dispatch(type(op).__bases__[1])(op, *inputs, **options) - op.log_scale


def score_in_units(term: Any, scale: float) -> None:
    """Change the term's density in place. The posterior is the same, and a Potential is left alone."""
    op = term.owner.op
    if scale != 1 and isinstance(op, RandomVariable) and not isinstance(op, _Rescaled):
        kind = type(type(op).__name__, (_Rescaled, type(op)), {"log_scale": np.log(scale)})
        term.owner.op = object.__new__(kind)
        vars(term.owner.op).update(vars(op))
