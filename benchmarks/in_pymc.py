"""Plain ``pm.sample``: ordinary likelihoods beside the built-in terms and the estimators."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

import bayesnet_select as bns
from bayesnet_select.compat.arviz import az
from bayesnet_select.families import Family
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.results.diagnostics.mixing import effective_draws
from benchmarks import problems
from benchmarks.peers import QUIET
from benchmarks.tables import Table, cpu_timed, target

ROWS, COLUMNS, TEST_ROWS, SITES = 500, 20, 50, 12
RATE = "effective draws a CPU second"


def run(quick: bool) -> Iterator[Table]:
    draws, seeds = (20, range(1)) if quick else (2000, range(5))
    yield _beside_the_term(draws, seeds)
    yield _beside_the_estimator(2 * draws, seeds)
    if not quick:
        yield Table(f"{SITES} random intercepts, with pm.sample's defaults", list(map(_hierarchy, seeds)))


def _signal(X: np.ndarray) -> np.ndarray:
    return 0.7 + 0.5 * X[:, 0] + 0.7 * np.sin(1.5 * X[:, 1]) + 0.4 * X[:, 2] * X[:, 3]


def _timed_sample(draws: int, seed: int, tune: int | None = None) -> tuple[Any, float]:
    """The clock starts after the first draw, so it counts the warm-up but not the compilation."""
    clock: list[float] = []
    idata = pm.sample(
        draws,
        tune=tune or draws // 2,
        random_seed=seed,
        callback=lambda **_: clock.append(time.process_time()),
        **QUIET,
    )
    return idata, clock[-1] - clock[0]


def _rate(idata: Any, seconds: float, X: np.ndarray) -> float:
    outputs = replace(NetworkDraws.from_trace(idata), family=Family()).predictions(X)[..., 0]
    return float(np.median([effective_draws(outputs[..., row]) for row in range(len(X))])) / seconds


def _beside_the_term(draws: int, seeds: range) -> Table:
    rng = np.random.default_rng(0)
    X, X_test = rng.standard_normal((ROWS, COLUMNS)), rng.standard_normal((TEST_ROWS, COLUMNS))
    level, counts = _signal(X) + rng.normal(0, 0.5, ROWS), rng.poisson(np.exp(_signal(X)))
    terms = {
        "gaussian": lambda net: bns.gaussian_likelihood("y", net, level),
        "poisson": lambda net: bns.poisson_likelihood("y", net, counts),
    }
    written = {
        "pm.Normal, with NUTS for its noise": (
            lambda net: pm.Normal("y", net.output, pm.HalfNormal("noise"), observed=level),
            "gaussian",
        ),
        "pm.Poisson": (lambda net: pm.Poisson("y", pm.math.exp(net.output), observed=counts), "poisson"),
        "The same as a Potential, which the kernel calls": (
            lambda net: pm.Potential("y", pm.logp(pm.Poisson.dist(pm.math.exp(net.output)), counts)),
            "poisson",
        ),
    }

    @cache  # two rows share a built-in term
    def rate_with(add: Callable[[bns.SparseNetwork], Any]) -> float:
        with pm.Model():
            add(bns.SparseNetwork("net", X))
            return float(np.median([_rate(*_timed_sample(draws, seed), X_test) for seed in seeds]))

    rows = []
    for name, (add, family) in list(written.items())[: len(seeds)]:
        rate, built_in = rate_with(add), rate_with(terms[family])
        rows.append({"likelihood": name, RATE: rate, "built in": built_in, "ratio": rate / built_in})
    rows[0]["target"] = target(rows[0]["ratio"] >= 0.5, "half")
    return Table(f"{ROWS} rows, {COLUMNS} inputs, 2 chains of {draws:,} draws: medians over seeds", rows)


def _beside_the_estimator(draws: int, seeds: range) -> Table:
    found = []
    for seed in seeds:
        split, length = problems.wisconsin(seed), {"draws": draws, "tune": draws // 4, "chains": 2}
        fit = bns.BNNClassifier(tau=2, n_jobs=1, random_state=seed, progressbar=False, **length)
        seconds = cpu_timed(lambda: fit.fit(split.X, split.y))[1]  # noqa: B023
        X = NetworkDraws.from_trace(fit.idata_).X
        with pm.Model():
            net = bns.SparseNetwork("net", X)
            pm.Deterministic("p", pm.math.sigmoid(net.output[:40]))
            bns.pseudo_likelihood("fit", net, np.unique(split.y, return_inverse=True)[1], 2)
            plain = _rate(*_timed_sample(draws, seed, draws // 4), X[:40])
        found.append({"pm.sample": plain, "BNNClassifier": _rate(fit.idata_, seconds, X[:40])})
    row = dict(pd.DataFrame(found).median())
    row["ratio"] = row["pm.sample"] / row["BNNClassifier"]
    row["target"] = target(row["ratio"] >= 0.6, "60%")
    return Table(f"Wisconsin, with 40 probabilities as a Deterministic: {RATE}", [row])


def _hierarchy(seed: int) -> dict[str, Any]:
    """As docs/pymc.md writes it."""
    rng = np.random.default_rng(seed)
    X, site = rng.standard_normal((ROWS, COLUMNS)), rng.integers(SITES, size=ROWS)
    counts = rng.poisson(np.exp(_signal(X) + rng.normal(0, 0.4, SITES)[site]))
    with pm.Model():
        net = bns.SparseNetwork("net", X)
        by_site = pm.ZeroSumNormal("by_site", pm.HalfNormal("spread", 1), shape=SITES)
        pm.Poisson("y", pm.math.exp(net.output + by_site[site]), observed=counts)
        idata = pm.sample(random_seed=seed, **QUIET)
    names = ["by_site", "spread"]
    worst = {
        "R-hat": max(az.rhat(idata, var_names=names)[name].max().item() for name in names),
        "bulk ESS": min(az.ess(idata, var_names=names)[name].min().item() for name in names),
    }
    return {
        "seed": seed,
        **worst,
        "target": target(worst["R-hat"] < 1.01 and worst["bulk ESS"] > 400, "1.01; 400"),
    }
