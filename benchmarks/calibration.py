"""On data drawn from the model's own prior, an inclusion or a finding of q should be right q of the time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit

import bayesnet_select as bns
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.sparse_draws import SparseDraws
from benchmarks.tables import Table, target

ROWS, COLUMNS, UNITS, FDR = 150, 10, 10, 0.1
EDGES = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]


def run(quick: bool) -> Iterator[Table]:
    sets = 3 if quick else 400
    results = [_one_set(seed, 50 if quick else 1000) for seed in range(sets)]
    found, findings = (pd.concat(parts) for parts in zip(*results, strict=True))
    rows = []
    for band, part in found.groupby(pd.cut(found["inclusion"], EDGES, include_lowest=True), observed=True):
        error = _error(part, "inclusion")
        said, true = part["inclusion"].mean(), part["true"].mean()
        rows.append(
            {"inclusion": f"{max(band.left, 0):g} to {band.right:g}", "inputs": len(part), "mean": said}
            | {"truly in": true, "standard error": error}
            | {"target": target(abs(true - said) <= 3 * error, "within 3 errors")}
        )
    yield Table(f"Calibration: {sets} data sets of {ROWS} rows and {COLUMNS} inputs", rows)
    chosen = found[found["selected"]]
    share = (~chosen["true"]).groupby(chosen["set"]).mean().reindex(range(sets), fill_value=0)
    row = {"selected": len(chosen), "mean false share": share.mean(), "standard error": share.sem()}
    yield Table(f"select(fdr={FDR})", [row | {"target": target(share.mean() <= FDR, f"at most {FDR}")}])
    rows = []
    for several, part in findings.groupby(findings["inputs"].map(len) > 1):
        said, true, error = part["probability"].mean(), part["true"].mean(), _error(part, "probability")
        rows.append(
            {"inputs": "several" if several else "one", "findings": len(part), "mean probability": said}
            | {"true": true, "standard error": error}
            | {"target": target(abs(true - said) <= 3 * error and true >= 0.9, "within 3 errors, and 0.9")}
        )
    yield Table("Findings", rows)


def _error(part: pd.DataFrame, said: str) -> float:
    """The claims of one data set are not independent, so the error is taken over data sets."""
    return np.sqrt(((part["true"] - part[said]).groupby(part["set"]).sum() ** 2).sum()) / len(part)


def _one_set(seed: int, draws: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rng, prior = np.random.default_rng(seed), bns.CappedSparsity()
    layout = Layout.build([f"x{j}" for j in range(COLUMNS)], UNITS, 1)
    y = np.zeros(ROWS)
    while not 0 < y.mean() < 1:  # a choice made on y alone leaves the posterior as it is
        X, structure = rng.standard_normal((ROWS, COLUMNS)), prior.draw(layout, 1, rng)[None]
        X[:, :6] += 3 * rng.standard_normal((ROWS, 2)).repeat(3, axis=1)  # two trios, correlated at 0.9
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        tables = prior.tables(layout)
        weights = rng.normal(
            0, np.sqrt(tables.variance_scale / rng.gamma(tables.variance_shape))[layout.layers]
        )
        truth = NetworkDraws("truth", layout, prior, "auto", SparseDraws.of(layout, structure, weights), X)
        y = rng.random(ROWS) < expit(truth.predictions(X).ravel())
    fit = bns.BNNClassifier(UNITS, "categorical", draws=draws, n_jobs=1, random_state=seed, progressbar=False)
    inclusion = fit.fit(X, y).inclusion_probabilities_[list(layout.inputs)]
    selected, true = inclusion.index.isin(fit.select(fdr=FDR)), truth.live.inclusion.ravel()
    findings, true_inputs = fit.findings(), set(inclusion.index[true])
    return (
        pd.DataFrame({"set": seed, "inclusion": inclusion.values, "true": true, "selected": selected}),
        findings.assign(set=seed, true=~findings["inputs"].map(true_inputs.isdisjoint).astype(bool)),
    )
