"""Each family on data from its own model: what a draw costs, and whether inclusion is calibrated."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from joblib import Parallel, delayed

import bayesnet_select as bns
from bayesnet_select.data.observed import Observed, with_drift
from bayesnet_select.families import FAMILIES, Family
from bayesnet_select.network.clusters import SCALE_PRIOR
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.drift import log_memory_prior
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.runs.chains import Chains, sample
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from bayesnet_select.sampler.problem import Problem
from benchmarks.tables import Table, cpu_timed, target

FIELDS = {
    "poisson": {"rate": 1.0},
    "negative_binomial": {"rate": 1.0},
    "ordinal": {"grades": 5, "anchor": 1},
    "survival": {"horizon": 1.0, "unit": 1.0, "knots": [0.0, 0.1, 0.3, 0.6, 1.0]},
    "ranks": {"cuts": [-2, -1, -0.2, 0.3, 1, 2], "values": [0, 0, 1, 1, 2, 5]},
    "two_part": {"cuts": [-2, -1, 0, 1, 2], "values": [1, 1, 2, 4, 9]},
}
# A line may also be another form of a family, whose name then comes last.
FORMS = {"changing survival": FIELDS["survival"] | {"changes": True}}
FORMS |= {
    f"spread {name}": FIELDS.get(name, {}) | {"has_spread": True} for name in ("gaussian", "student", "ranks")
}
NAMES = ["gaussian", *(name for name in FAMILIES if name not in ("gaussian", "squared")), *FORMS]
COST_TITLES = {"independent": "ms a draw", "clustered": "with 250 clusters", "drifting": "with a drift"}
PRIOR, CLUSTER_ROWS = bns.CappedSparsity(), 4
ROWS, COLUMNS, UNITS = 80, 6, 3  # of a calibration set


def run(quick: bool) -> Iterator[Table]:
    names = NAMES[:2] if quick else NAMES
    yield _costs(names, 10 if quick else 600)
    sets = 2 if quick else 300
    cases = [(name, kind) for name in names for kind in COST_TITLES]
    rows = Parallel(n_jobs=1 if quick else -1)(delayed(_calibration)(*case, sets) for case in cases)
    yield Table(f"Calibration: {sets} data sets of {ROWS} rows and {COLUMNS} inputs, for each line", rows)


def _family(name: str, sets: int) -> tuple[Family, dict[str, np.ndarray], tuple[float, ...]]:
    """Also prior draws of its parameters, and their priors' constants."""
    family = replace(FAMILIES[name.split()[-1]], **(FIELDS | FORMS).get(name, {}))
    constants = family.constants(Observed(np.array([-10.0, 10.0])))
    with pm.Model():
        variables = family.priors("fit", constants)
    draws = pm.draw(list(variables.values()), sets, random_seed=0, mode="FAST_COMPILE") if variables else []
    return family, dict(zip(variables, draws, strict=True)), constants


def _observed(
    family: Family, output: np.ndarray, own: dict[str, Any], rows: str, scale: float, rng: Any
) -> Observed:
    """``output`` is (row, output). ``scale`` is that of the effects, unless the ``rows`` are independent."""
    clusters = np.arange(len(output)) // CLUSTER_ROWS
    effects, times = scale * rng.standard_normal(clusters[-1] + 1), np.arange(clusters[-1] + 1.0)
    if rows == "drifting":
        memory = rng.lognormal(*log_memory_prior(times))
        effects = np.linalg.cholesky(np.exp(-np.abs(times[:, None] - times) / memory)) @ effects
    if rows != "independent":
        output = output + effects[clusters, None] * np.eye(1, output.shape[1])
    # The rows stand in the place of draws, so that each has a level of its own.
    own = {name: np.broadcast_to(value, (len(output), *np.shape(value))) for name, value in own.items()}
    y = family.predictive(output[None], rng.random(len(output)), own)[0]
    if family.y_columns > 1:
        censored_at = rng.exponential(2, len(y))
        y = np.column_stack([np.minimum(y, censored_at), y < censored_at])
    if rows == "clustered":
        return Observed(y, None, None, clusters, tuple(map(str, np.unique(clusters))))
    return with_drift(Observed(y), clusters) if rows == "drifting" else Observed(y)


def _sampler(layout: Layout, X: np.ndarray, seen: Observed, family: Family, constants: Any) -> Sampler:
    problem = Problem.build(layout, PRIOR.tables(layout), X, seen, family, None, (), constants)
    return Sampler(problem, MovePlan(), LadderPlan())


def _costs(names: list[str], draws: int) -> Table:
    rng = np.random.default_rng(0)
    X, rows = rng.standard_normal((1000, 20)), []
    signal = 0.5 * X[:, 0] + 0.7 * np.sin(1.5 * X[:, 1]) + 0.4 * X[:, 2] * X[:, 3]
    typical = {"variance": 0.5, "nu": 4.0, "shape": 2.0, "alpha": 3.0, "noise": 0.7}
    for name in names:
        (family, _, constants), row = _family(name, 2), {"family": name}
        layout = Layout.build([f"x{j}" for j in range(20)], 10, len(family.outputs))
        output = np.column_stack([signal, 0.4 * X[:, 4]])[:, : layout.outputs]
        own = {key: typical.get(key, start) for key, start in family.starts().items()}
        for kind, title in COST_TITLES.items():
            sampler = _sampler(layout, X, _observed(family, output, own, kind, 0.5, rng), family, constants)
            chains = Chains.start(sampler, PRIOR.start(layout), count=2, tune=draws // 2, seed=0)
            sample(sampler, chains, 1, n_jobs=1)
            row[title] = 500 * cpu_timed(lambda: sample(sampler, chains, draws + 1, n_jobs=1))[1] / draws  # noqa: B023
        ratio = row["ms a draw"] / (rows[0] if rows else row)["ms a draw"]
        rows.append(row | {"over the Gaussian's": ratio, "target": target(ratio <= 2, "twice")})
    return Table("The cost of a draw: 1,000 rows, 20 inputs", rows)


def _calibration(name: str, kind: str, sets: int) -> dict[str, Any]:
    family, drawn, constants = _family(name, sets)
    layout, parts = Layout.build([f"x{j}" for j in range(COLUMNS)], UNITS, len(family.outputs)), []
    for seed in range(sets):
        rng = np.random.default_rng(seed)
        X = 0.3 * rng.standard_normal((ROWS, COLUMNS))  # narrow, so that many inputs stay in doubt
        X[:, ::2] = X[::CLUSTER_ROWS, ::2].repeat(CLUSTER_ROWS, axis=0)
        tables = PRIOR.tables(layout)
        weights = rng.normal(
            0, np.sqrt(tables.variance_scale / rng.gamma(tables.variance_shape))[layout.layers]
        )
        truth = SparseDraws.of(layout, PRIOR.draw(layout, 1, rng)[None], weights)
        output = NetworkDraws("truth", layout, PRIOR, "auto", truth, X).predictions(X)[0, 0]
        own, scale = {key: values[seed] for key, values in drawn.items()}, abs(rng.normal(0, SCALE_PRIOR))
        seen = _observed(family, output, own, kind, scale, rng)
        if (invalid := family.invalid_targets(seen.y)) and invalid[0].any():
            continue  # a gamma draw rounded to 0; a choice made on y alone leaves the posterior as it is
        sampler = _sampler(layout, X, seen, family, constants)
        chains = Chains.start(sampler, PRIOR.start(layout), count=1, tune=400, seed=seed)
        sample(sampler, chains, 600, n_jobs=1)
        for at in range(layout.outputs):
            said = chains.live(layout, 600).towards(at).inclusion.mean(axis=(0, 1))
            parts.append(
                pd.DataFrame({"set": seed, "said": said, "true": truth.towards(at).inclusion.ravel()})
            )
    found, row, worst = pd.concat(parts), {"family": name, "rows": kind}, 0.0
    for band, part in found.groupby(pd.cut(found["said"], [-1, 0.2, 0.5, 0.9, 1]), observed=True):
        excess = (part["true"] - part["said"]).groupby(part["set"]).sum()
        error = np.sqrt(max((excess**2).sum(), part["said"] @ (1 - part["said"]), 1))
        worst = max(worst, abs(excess.sum()) / error)
        row[f"up to {band.right:g}: said, true"] = f"{part['said'].mean():.2f}, {part['true'].mean():.2f}"
    return row | {"largest gap in errors": worst, "target": target(worst <= 3, "within 3")}
