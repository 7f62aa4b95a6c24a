"""The few predictions whose draws are watched, both to stop a run and to judge it."""

from typing import NamedTuple

import numpy as np

from bayesnet_select.network.draws import NetworkDraws

_CANDIDATE_ROWS = 32
_PROBES = 8
_MOST_DRAWS = 4000  # Predictions are thinned to this many draws.


class Probes(NamedTuple):
    """The draws of a few rows' predictions, and the range against which their differences are judged."""

    series: dict[str, np.ndarray]
    span: float

    @property
    def shares(self) -> np.ndarray:
        """The predictions as shares of the span, in an array of (chain, draw, row)."""
        return np.stack(list(self.series.values()), axis=-1) / max(self.span, 1e-300)


def probes(draws: NetworkDraws, thin: bool = True) -> Probes:
    """Return the predictions with the largest posterior spread among some evenly spaced rows."""
    X, what = draws.X, "row"
    if X is None or not len(X):
        shape = (_CANDIDATE_ROWS, len(draws.layout.columns))
        X, what = np.random.default_rng(0).standard_normal(shape), "random point"
    step = -(-len(X) // _CANDIDATE_ROWS)
    values = (draws.thinned(_MOST_DRAWS) if thin else draws).predictions(X[::step])
    spread = values.std(axis=(0, 1))
    rows = np.sort(np.argsort(-spread.max(axis=1), kind="stable")[:_PROBES])
    series = {f"prediction for {what} {row * step}": values[..., row, spread[row].argmax()] for row in rows}
    return Probes(series, 1.0 if draws.family.link.gives_probability else 4 * float(values.std()))
