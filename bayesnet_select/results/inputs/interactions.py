"""Pairs of inputs that share a unit, and whether that makes them interact."""

import numpy as np
import pandas as pd

from bayesnet_select.checks import check_count
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.effects import EFFECT_ROWS, exchanged
from bayesnet_select.results.kinds import as_kind

_CANDIDATES = 30  # Pairs are formed among this many inputs.
_MEASURED = 45  # This many pairs are measured, unless more are asked for.
_LEAST_SHARED = 0.05


@with_given_names
def interactions(
    idata: Trace, top: int = 10, network: str | None = None, *, output: str | None = None
) -> pd.DataFrame:
    """Return the ``top`` pairs of inputs, ``first`` and ``second``, with the strongest interaction first.

    ``shared_unit`` is the chance that some unit is fed by both, without which they cannot interact.
    ``strength`` is the standard deviation of the part of the mean output that needs both inputs at once,
    over that of the whole output: 0 if their effects add, and about 1 for a pure product. For classes the
    output is the log odds; for costs, counts and survival, the logarithm of the mean or of the hazard.
    Of several named outputs it is the first, unless ``output`` names another.
    """
    check_count("top", top, 1)
    fit = as_kind(SelectingFit, idata, network)
    fit = fit.level if output is None else fit.for_output(output)
    nonlinear = fit.table["nonlinear"].sort_values(ascending=False, kind="stable")
    names = list(nonlinear.index[nonlinear > _LEAST_SHARED][:_CANDIDATES])
    shared = fit.sharing([fit.structures.names.index(name) for name in names])
    pairs = [
        (i, j) for i in range(len(names)) for j in range(i + 1, len(names)) if shared[i, j] > _LEAST_SHARED
    ]
    pairs = sorted(pairs, key=lambda pair: -shared[pair])[: max(top, _MEASURED)]
    named = [(names[i], names[j]) for i, j in pairs]
    table = pd.DataFrame(named, columns=["first", "second"])
    table["shared_unit"] = np.array([min(shared[pair], 1.0) for pair in pairs])
    table["strength"] = _strengths(fit, named)
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True).head(top)


def _strengths(fit: Fit, pairs: list[tuple[str, str]]) -> np.ndarray:
    predictor = fit.predictor
    X = predictor.background(EFFECT_ROWS)
    unit = np.abs(predictor.level(X)).max() or 1.0

    def output(*names: str) -> np.ndarray:
        values = predictor.level(exchanged(predictor, X, list(names))).mean(axis=1)
        values = values / unit
        is_softmax = predictor.is_classifier and values.shape[1] > 1
        return values - values.mean(axis=1, keepdims=True) if is_softmax else values

    plain = output()
    alone = {name: output(name) for name in dict.fromkeys(name for pair in pairs for name in pair)}
    variance = np.maximum(plain.var(axis=0), 1e-300)
    differences = [(output(a, b) - alone[a] - alone[b] + plain) / 2 for a, b in pairs]
    return np.array([np.sqrt(((d**2).mean(axis=0) / variance).mean()) for d in differences])
