"""A move that hands all of a column's connections to a correlated column, which flips would do slowly."""

import numpy as np

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.forward import adopt, evaluate
from bayesnet_select.kernel.random import below
from bayesnet_select.kernel.state import EXCHANGE, Workspace
from bayesnet_select.kernel.structure import draw_column, list_live, log_structure, switch
from bayesnet_select.kernel.trials import accept, likelihood_gain


@inner
def exchange_move(w: Workspace) -> None:
    """Propose one exchange. It is symmetric, since it undoes itself and the pair ignores the state."""
    neighbours = w.graph.neighbours
    a = draw_column(w)
    signed = neighbours[a, below(w.stream, neighbours.shape[1])]  # Its sign is the correlation's.
    b, sign = abs(signed), 1.0 if signed > 0 else -1.0
    if _is_connected(w, a) == _is_connected(w, b):
        return
    log_before = log_structure(w)
    _trade(w, a, b, sign)
    log_ratio = w.status.prior_beta * (log_structure(w) - log_before)
    list_live(w)
    log_likelihood = evaluate(w, w.trial, np.bool_(True))
    if accept(w, np.int64(EXCHANGE), log_ratio + likelihood_gain(w, log_likelihood)):
        adopt(w, log_likelihood, np.int64(0), w.graph.units)
    else:
        _trade(w, a, b, sign)


@inner
def _is_connected(w: Workspace, source: int) -> bool:
    connected = False
    for target in range(w.graph.units + w.graph.outputs):
        connected |= w.on[w.graph.first[target] + source]
    return connected


@inner
def _trade(w: Workspace, a: int, b: int, sign: float) -> None:
    for target in range(w.graph.units + w.graph.outputs):
        i, j = w.graph.first[target] + a, w.graph.first[target] + b
        w.weights[i], w.weights[j] = sign * w.weights[j], sign * w.weights[i]
        if w.on[i] != w.on[j]:
            joins, leaves = (b, a) if w.on[i] else (a, b)
            switch(w, target, joins, np.bool_(True))
            switch(w, target, leaves, np.bool_(False))
