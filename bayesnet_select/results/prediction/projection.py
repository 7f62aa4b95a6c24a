"""A small network on some of the columns, fitted to a fit's own predictions and not to the target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

_UNITS = 10
_PENALTY = 1e-5


@dataclass(frozen=True, eq=False)
class Projection:
    """A network with one hidden layer, whose outputs are log odds or standardised numbers."""

    X: np.ndarray  # The first column is all ones.
    wanted: np.ndarray  # (row, output)
    shares: np.ndarray
    has_chances: bool
    incoming: np.ndarray  # (column, the units and then the shortcuts to each output)
    outgoing: np.ndarray  # (unit, output)

    @classmethod
    def start(
        cls, X: np.ndarray, wanted: np.ndarray, shares: np.ndarray, has_chances: bool, importance: np.ndarray
    ) -> Projection:
        """Return a random start. ``importance`` says how much each column is expected to matter, up to 1."""
        rng, outputs = np.random.default_rng(0), wanted.shape[1]
        importance = np.append(0.7, importance / np.sqrt(1 + importance @ importance))
        incoming = importance[:, None] * rng.standard_normal((len(importance), _UNITS + outputs))
        incoming[:, _UNITS:] = 0
        X = np.column_stack([np.ones(len(X)), X])
        return cls(X, wanted, shares, has_chances, incoming, 0.1 * rng.standard_normal((_UNITS, outputs)))

    @cached_property
    def outputs(self) -> np.ndarray:
        return self._forward(self.incoming, self.outgoing)[1]

    @cached_property
    def loss(self) -> float:
        return self._loss(self.outputs)[0]

    def without(self, is_dropped: np.ndarray) -> Projection:
        """Drop columns, and replace each by its linear regression on the others."""
        is_dropped, gram = np.append(False, is_dropped), self._gram
        kept = gram[np.ix_(~is_dropped, ~is_dropped)]
        line = np.linalg.solve(kept + 1e-6 * np.eye(len(kept)), gram[np.ix_(~is_dropped, is_dropped)])
        incoming = self.incoming[~is_dropped] + line @ self.incoming[is_dropped]
        return replace(self, X=self.X[:, ~is_dropped], incoming=incoming)

    def fitted(self, steps: int) -> Projection:
        def parts(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            first, second = np.split(point, [self.incoming.size])
            return first.reshape(self.incoming.shape), second.reshape(self.outgoing.shape)

        def loss_and_slope(point: np.ndarray) -> tuple[float, np.ndarray]:
            incoming, outgoing = parts(point)
            units, outputs = self._forward(incoming, outgoing)
            loss, slope = self._loss(outputs)
            back = self.X.T @ np.hstack([slope @ outgoing.T * (1 - units**2), slope])
            return loss + _PENALTY * point @ point / 2, np.append(back, units.T @ slope) + _PENALTY * point

        start = np.append(self.incoming, self.outgoing)
        best = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": steps}).x
        return replace(self, incoming=parts(best)[0], outgoing=parts(best)[1])

    def linear_part(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return a weighted least-squares fit of ``values``, (row, ...), on the columns and hidden units."""
        basis = np.hstack([self.X, self._forward(self.incoming, self.outgoing)[0]])
        weighted = basis.T * weights / weights.sum()
        gram = weighted @ basis + _PENALTY * np.eye(len(weighted))
        return (basis @ np.linalg.solve(gram, weighted @ values.reshape(len(values), -1))).reshape(
            values.shape
        )

    @cached_property
    def _gram(self) -> np.ndarray:
        return self.X.T * self.shares @ self.X

    def _forward(self, incoming: np.ndarray, outgoing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sums = self.X @ incoming
        units = np.tanh(sums[:, :_UNITS])
        return units, sums[:, _UNITS:] + units @ outgoing

    def _loss(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        if self.has_chances:
            logs = log_softmax(outputs, axis=1)
            by_row, slope = -self.wanted * logs, np.exp(logs) - self.wanted
        else:
            by_row, slope = (outputs - self.wanted) ** 2 / 2, outputs - self.wanted
        return float(self.shares @ by_row.sum(axis=1)), slope * self.shares[:, None]
