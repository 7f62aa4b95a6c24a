"""Keeps the inputs that might confound a forced one, by double selection.

An input that goes with a treatment can be too weak to earn a place of its own, and still bias the treatment's
effect if it is left out. So an input that predicts a forced one is forced in too. Higher prior odds would not
do, since they let an input in by an idle connection, which adjusts for nothing.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from bayesnet_select.auto.pilot import DRAWS, TUNE
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.constraints import with_direct
from bayesnet_select.network.specification import Specification
from bayesnet_select.runs.run import Run, RunPlan

_SURE = 0.95  # An input that a short run has in this often stays free, so that it can be a finding.
# Leaving out an input with a smaller partial R² moves the effect by under a quarter of a standard error.
_LEAST_SHARE = 0.004
_ROWS, _MOST_CELLS, _MOST_TERMS = 10_000, 20_000_000, 30


def with_confounders(spec: Specification) -> Specification:
    """Force in each input that predicts a forced one, unless it is in anyway or has ``odds`` below 1."""
    layout = spec.layout
    if not layout.direct or all(layout.forced):
        return spec
    is_kept = predicts_forced(layout, spec.X, spec.observed.counts) & (spec.prior.log_odds(layout) >= 0)
    if not is_kept.any():
        return spec
    trial = Run(spec, RunPlan(chains=1, draws=DRAWS, tune=TUNE), 0).sample_first()
    live = trial.draws().live
    if layout.main_outputs < layout.outputs:  # To move the spread alone is to adjust for nothing.
        live = live.towards(0)
    is_kept &= live.inclusion.mean(axis=(0, 1)) < _SURE
    forced = tuple((is_kept | layout.forced).tolist())
    return replace(spec, layout=with_direct(replace(layout, forced=forced)))


def predicts_forced(layout: Layout, X: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mark the free inputs that predict a column of a forced one, given the other inputs."""
    rows = np.random.default_rng(0).permutation(len(X))[: min(_ROWS, _MOST_CELLS // X.shape[1])]
    X, counts, owners = X[rows], counts[rows], np.tile(layout.column_input, 2)
    # A column's square stands for a U shape, as when the middle-aged are treated most.
    terms = np.hstack([X, X.clip(-3, 3) ** 2])
    terms = (terms - np.average(terms, axis=0, weights=counts)) * np.sqrt(counts)[:, None]
    found = np.zeros(len(layout.inputs), dtype=bool)
    for forced in layout.direct:
        others = owners != forced
        candidates = terms[:, others]
        for column in np.flatnonzero(~others[: X.shape[1]]):
            found[owners[others][_predictors(candidates, terms[:, column], counts.sum())]] = True
    return found & ~np.array(layout.forced)


def _predictors(terms: np.ndarray, y: np.ndarray, rows: float) -> list[int]:
    """Select terms forward, for as long as one gains more than the best of them all would by chance."""
    chosen, left, basis = list[int](), (terms**2).sum(axis=0), np.zeros((len(y), 0))
    least, least_gain, exact = 1e-8 * left + 1e-300, 2 * np.log(terms.shape[1]) + 2, 1e-12 * (y @ y)
    while len(chosen) < _MOST_TERMS and y @ y > exact:
        explained = np.where(left > least, (y @ terms) ** 2 / np.maximum(left, least), 0) / (y @ y)
        share = explained[best := int(explained.argmax())]
        if share * (rows - len(chosen) - 1) < least_gain or share < _LEAST_SHARE:
            break
        new = terms[:, best] - basis @ (terms[:, best] @ basis)
        new /= np.linalg.norm(new)
        chosen.append(best)
        y, left, basis = y - new * (new @ y), left - (new @ terms) ** 2, np.column_stack([basis, new])
    return chosen
