"""The user's linear terms as ``kernel/linear.py`` takes them, so that they follow a moving network."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt
from scipy import linalg, sparse

from bayesnet_select.kernel.state import Workspace
from bayesnet_select.network.graphs import INTERPRETED, substituted
from bayesnet_select.sampler.problem import linear_room
from bayesnet_select.steps.interpreter import Interpreted
from bayesnet_select.steps.linear_terms import LinearTerm

# A proposal's cost grows with the square of the first, and with the second times the rows.
MOST_COEFFICIENTS, MOST_SLOTS = 200, 12
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class _Design:
    """One term's design matrix, as it was at the start of a chain."""

    term: int
    matrix: sparse.csr_array  # (row, coefficient)
    probe: np.ndarray  # These are random coefficients, and ``probed`` is their line.
    probed: np.ndarray
    basis: np.ndarray  # Its orthonormal columns turn the variable's value in a point into coefficients.

    @property
    def slots(self) -> int:
        return int(np.diff(self.matrix.indptr).max(initial=0))

    def factor(self, line: np.ndarray) -> float:
        """Return what multiplies the design now, from the probe's line, or 0 if its pattern has changed."""
        factor = float((line * self.probed).sum() / (self.probed @ self.probed))
        return factor if np.abs(line - factor * self.probed).max() <= _ROUNDING * np.abs(line).max() else 0.0


class TiedTerms:
    """Before a draw, ties the coefficients to the network. After it, moves them as far as they followed.

    Another variable may scale a term, as in a non-centred model. Nothing that shapes the tie depends on the
    network or on the coefficients, once the warm-up is over, so the draw leaves the posterior unchanged.
    """

    def __init__(self, model: Any, terms: list[LinearTerm]) -> None:
        self.terms, self._values = terms, [model.rvs_to_values[one.variable] for one in terms]
        self._given = [(value.name, value.dtype) for value in model.value_vars]
        self._functions = []
        for one in terms:
            probe = one.variable.type()
            parts = [substituted(one.line, {one.variable: probe}), one.mean, one.sigma]
            parts = model.replace_rvs_by_values([pt.cast(part, "float64") for part in parts])
            self._functions.append(Interpreted([probe, *model.value_vars], parts))
        self._transforms = [model.rvs_to_transforms[one.variable] for one in terms]
        self._start = model.initial_point(0)

    def attach(self, workspace: Workspace, rows: int) -> Workspace:
        """Read the designs from the model's current data, and return the workspace with room for them."""
        self._designs: list[_Design] = []
        for at in range(len(self.terms)):
            room = MOST_COEFFICIENTS - sum(one.probe.size for one in self._designs)
            design = self._design(at, rows) if self._start[self._values[at].name].size < room else None
            if design and 0 < design.slots <= MOST_SLOTS - sum(one.slots for one in self._designs):
                self._designs.append(design)
        if not self._designs:
            return workspace
        sizes, slots = [one.probe.size for one in self._designs], [one.slots for one in self._designs]
        self._owners = np.repeat(np.arange(len(sizes)), sizes)
        place, self._factors = np.zeros((sum(slots), rows), np.int64), np.zeros((sum(slots), rows))
        for at, one in enumerate(self._designs):
            row = np.repeat(np.arange(rows), np.diff(one.matrix.indptr))
            slot = sum(slots[:at]) + np.arange(len(row)) - one.matrix.indptr[row]
            place[slot, row], self._factors[slot, row] = sum(sizes[:at]) + one.matrix.indices, one.matrix.data
        self._slot_owners = np.repeat(np.arange(len(slots)), slots)
        outputs = np.array([self.terms[one.term].output for one in self._designs], dtype=np.int64)
        self._basis = linalg.block_diag(*(one.basis for one in self._designs))
        self._weighed: np.ndarray | None = None
        return workspace._replace(linear=linear_room(outputs[self._slot_owners], place, sum(sizes)))

    def tie(
        self, point: dict[str, Any], workspace: Workspace, outputs: np.ndarray, curve: np.ndarray
    ) -> None:
        """Anchor the coefficients at ``point``. ``outputs`` and the rows' ``curve`` are (output, row)."""
        linear, factors, pulls, precisions = workspace.linear, [], [], []
        for one in self._designs:
            line, mean, sigma = self._evaluate(one.term, one.probe, point)
            values = (one.basis @ point[self._values[one.term].name].ravel()).reshape(one.probe.shape)
            factors.append(one.factor(line))
            pulls.append(np.ravel((mean - values) / sigma**2))
            precisions.append(np.ravel(np.ones(values.shape) / sigma**2))
        if curve is not self._weighed:
            self._weighed, self._information = curve, self._information_under(curve, linear)
        linear.pull[:], linear.precision[:] = np.concatenate(pulls), np.concatenate(precisions)
        scales = np.array(factors)
        linear.factor[:] = self._factors * scales[self._slot_owners, None]
        linear.weighted[:] = linear.factor * curve[linear.output]
        precision = self._information * np.outer(scales[self._owners], scales[self._owners])
        precision = self._basis.T @ (precision + np.diag(linear.precision)) @ self._basis
        # The ridge keeps the matrix invertible where two terms overlap and their priors are very wide.
        precision += np.diag(_ROUNDING * np.diag(precision))
        linear.covariance[:] = self._basis @ np.linalg.solve(precision, self._basis.T)
        linear.anchor[:] = self._absorbed(workspace, outputs)

    def release(self, point: dict[str, Any], workspace: Workspace, outputs: np.ndarray) -> tuple[dict, float]:
        """Return the variables' values beside the network's new outputs, and their gain in log prior."""
        linear, found = workspace.linear, {}
        change = linear.anchor - self._absorbed(workspace, outputs)
        for at, one in enumerate(self._designs):
            before = np.asarray(point[name := self._values[one.term].name])
            step = (change[self._owners == at] @ one.basis).reshape(before.shape)
            found[name] = np.asarray(before + step, before.dtype)
        return found, float(change @ (linear.pull - 0.5 * linear.precision * change))

    def _absorbed(self, workspace: Workspace, outputs: np.ndarray) -> np.ndarray:
        linear = workspace.linear
        weighted = linear.weighted * outputs[linear.output]
        return linear.covariance @ np.bincount(linear.place.ravel(), weighted.ravel(), len(linear.anchor))

    def _information_under(self, curve: np.ndarray, linear: Any) -> np.ndarray:
        cells = linear.output[:, None] * curve.shape[1] + np.arange(curve.shape[1])
        entries = (
            (self._factors * np.sqrt(curve[linear.output])).ravel(),
            (cells.ravel(), linear.place.ravel()),
        )
        root = sparse.csr_array(entries, shape=(curve.size, len(linear.anchor)))
        return (root.T @ root).toarray()

    def _evaluate(self, term: int, probe: np.ndarray, point: dict[str, Any]) -> list[np.ndarray]:
        given = (np.asarray(point[name], dtype) for name, dtype in self._given)
        return self._functions[term](np.asarray(probe, self._values[term].dtype), *given)

    def _design(self, term: int, rows: int) -> _Design | None:
        """Find a term's design from its line at each unit vector, while the other variables are jittered."""
        rng, value = np.random.default_rng(0), self._start[self._values[term].name]
        point = {
            name: one + rng.uniform(0.1, 0.3, one.shape) if one.dtype.kind == "f" else one
            for name, one in self._start.items()
        }
        basis, shape = np.eye(value.size), value.shape
        if (transform := self._transforms[term]) is not None:
            basis, shape = transform.backward(pt.constant(basis)).eval(**INTERPRETED).T, (value.size + 1,)
        lines = (self._evaluate(term, unit.reshape(shape), point)[0] for unit in np.eye(len(basis)))
        matrix = sparse.hstack(
            [sparse.csc_array(np.broadcast_to(one, rows)[:, None]) for one in lines], "csr"
        )
        probe = rng.standard_normal(shape).astype(value.dtype)
        design = _Design(term, matrix, probe, matrix @ probe.ravel(), basis)
        return design if np.isfinite(matrix.data).all() else None
