"""A fit's test of its own evidence: how easily would a control get in, and how much less must the data count?

A control is a column that cannot matter. Where the likelihood overrates the evidence and no model cures that,
every row's weight is divided by the same factor, as Liang's tau does for the squared error.
"""

from dataclasses import replace

import numpy as np

from bayesnet_select.auto import stiff
from bayesnet_select.auto.pilot import ROWS, UNITS
from bayesnet_select.data.observed import Observed
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.priors import CappedSparsity
from bayesnet_select.network.specification import Specification
from bayesnet_select.runs.run import Run, RunPlan

LEAST_FACTOR = 1.5  # A smaller factor in the evidence seldom changes a conclusion.
_CONTROLS, _MOST_LET_IN, _IN = 8, 1, 0.8
_FACTORS = (1.0, 2.0, 4.0, 8.0, 16.0)
_PLAN = RunPlan(chains=1, draws=100, tune=200)  # It is longer than a pilot's, since controls get in late.
MOST_FACTOR = _FACTORS[-1]
UNCURED = (
    "Columns that cannot matter got into a trial run, even with the data counting for much less. So any "
    "finding may be noise. Look for rows that belong together, or for a target that no likelihood suits."
)
_LEAST_ROWS, _MOST_COLUMNS = 100, 200


def tempered(observed: Observed, factor: float) -> Observed:
    return observed if factor == 1 else observed._replace(row_weights=observed.counts / factor)


def weight_design_effect(observed: Observed, frequencies: np.ndarray | None) -> float:
    """Return how many times the weights overrate the evidence on the class that they favour most."""
    weights, y = observed.counts, observed.y
    shares = np.bincount(y, weights) / weights.sum()
    squares = np.bincount(y, weights**2 / (1 if frequencies is None else frequencies))
    variances = squares * (1 - shares) ** 2 + (squares.sum() - squares) * shares**2
    return float((variances / np.maximum(weights.sum() * shares * (1 - shares), 1e-300)).max())


def tail_factor(X: np.ndarray, observed: Observed) -> float:
    """Return the factor at which no single row of a least-squares fit can pay for a unit of its own."""
    y = observed.y.reshape(len(X), -1)
    return spike_factor(stiff.ridge_residuals(X, y / np.abs(y).max(axis=0)) ** 2)


def spike_factor(squares: np.ndarray) -> float:
    """Return the same factor from a fit's squared residuals."""
    # Under Normal noise the largest square is about 2 log n variances. BIC charges more for a unit.
    return float((squares / np.maximum(squares.mean(axis=0), 1e-300)).max() / (6 * np.log(len(squares))))


def may_overrate(spec: Specification, was_compared: bool) -> bool:
    """Say whether the likelihood could overrate the evidence, so that a trial with controls is needed.

    Independent rows of classes cannot vary more than their likelihood says. Nor can numbers, if the noise has
    one free scale and its shape ``was_compared`` with others.
    """
    is_bounded = spec.family.has_classes or (was_compared and spec.family.has_free_scale)
    return bool(spec.observed.row_data) or not is_bounded


def control_factor(spec: Specification) -> float:
    """Return the least factor at which a short run keeps its controls out, or infinity if none does."""
    if len(spec.X) < _LEAST_ROWS or not 0 < spec.X.shape[1] <= _MOST_COLUMNS:
        return 1.0
    rng = np.random.default_rng(0)
    rows, observed = spec.observed.sample(rng.permutation(len(spec.X)), ROWS)
    X = spec.X[rows]
    names = [f"\0control {at}" for at in range(_CONTROLS)]
    columns = [*spec.layout.columns, *names]
    layout = Layout.build(columns, min(spec.layout.units, UNITS), spec.layout.outputs, spec.layout.groups)
    X = np.hstack([X, _controls(X, observed, rng)])
    trial = replace(spec, layout=layout, prior=CappedSparsity(), weight_scale="auto", X=X)
    for factor in _FACTORS:
        run = Run(replace(trial, observed=tempered(observed, factor)), _PLAN, seed=0)
        inclusion = run.sample_first().draws().live.inclusion[..., -_CONTROLS:].mean(axis=(0, 1))
        # One control may get in by chance, but not once the likelihood has been seen to overrate.
        if (inclusion > _IN).sum() <= _MOST_LET_IN * (factor == 1):
            return factor
    return np.inf


def _controls(X: np.ndarray, observed: Observed, rng: np.random.Generator) -> np.ndarray:
    """Copy the columns with the most values, and break their link with the target but not their structure."""
    richest = np.argsort([-len(np.unique(column)) for column in X.T], kind="stable")[:_CONTROLS]
    columns = X[:, np.resize(richest, _CONTROLS)]
    controls = rng.permuted(columns, axis=0)
    if observed.clusters is not None:
        # Half of them are means by cluster or block of time, shifted round so that they keep any drift.
        groups = np.unique(observed.clusters, return_inverse=True)[1]
        for at, means in enumerate(stiff.group_means(columns[:, ::2], groups).T):
            shifted = np.roll(means, int(len(means) * rng.uniform(0.2, 0.8)))[groups]
            controls[:, 2 * at] = (shifted - shifted.mean()) / max(shifted.std(), 0.1)
    return controls
