"""The rules that select inputs by their inclusion probabilities."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd

SURE_OUTPUT = 0.9


def outputs_named(chances: pd.Series) -> str:
    """Name the outputs that an input reaches, from the chance of each given that the input is in.

    Those that it surely reaches are joined by "and". If there is none, the candidates are joined by "or".
    """
    if (sure := chances >= SURE_OUTPUT).any():
        return " and ".join(chances.index[sure])
    return " or ".join(chances.index[chances > 1 - SURE_OUTPUT])


def check_fdr(fdr: float | None) -> None:
    if fdr is not None and not (isinstance(fdr, Real) and 0 <= float(fdr) <= 1):
        raise ValueError(f"fdr is a share of false inputs, from 0 to 1; got {fdr!r}.")


def select_inputs(
    inclusion: pd.Series, fdr: float | None = None, findings: Iterable[tuple[str, ...]] = ()
) -> list[str]:
    """Return the inputs with inclusion above one half, then the top input of each finding not yet covered.

    With ``fdr``, return instead as many of the most probable inputs as keep the expected false discovery rate
    within it. An input with inclusion 0 is never listed.
    """
    check_fdr(fdr)
    ranked = inclusion[inclusion > 0].sort_values(ascending=False, kind="stable")
    if fdr is None:
        likely = list(ranked.index[ranked > 0.5])
        return likely + [inputs[0] for inputs in findings if set(inputs).isdisjoint(likely)]
    false_share = np.cumsum(1 - ranked.to_numpy()) / np.arange(1, len(ranked) + 1)
    return list(ranked.index[false_share <= fdr + 1e-12])
