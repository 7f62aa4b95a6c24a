"""Plain ``pm.sample``: ordinary models beside the built-in terms, the estimators and pymc-bart."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

import bayesnet_select as bns
from bayesnet_select.compat.arviz import az
from bayesnet_select.families import Family
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.results.diagnostics.mixing import effective_draws
from benchmarks import gallery, problems
from benchmarks.peers import QUIET
from benchmarks.tables import Table, cpu_timed, target

ROWS, COLUMNS, TEST_ROWS, SITES = 500, 20, 50, 12
RATE = "effective draws a CPU second"


def run(quick: bool) -> Iterator[Table]:
    draws, seeds = (20, range(1)) if quick else (2000, range(5))
    yield _beside_the_term(draws, seeds)
    yield _beside_the_estimator(2 * draws, seeds)
    yield beside_bart(list(gallery.MODELS)[: 1 if quick else None], draws // 2, range(1 if quick else 10))
    if not quick:
        yield first_compile(list(gallery.MODELS))
        yield quantile_calibration(range(20))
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
        rows[-1]["target"] = target(rate / built_in >= 0.5, "half")
    return Table(f"{ROWS} rows, {COLUMNS} inputs, 2 chains of {draws:,} draws: medians over seeds", rows)


def _gallery_run(name: str, kit: str, draws: int, seed: int) -> tuple[Any, float]:
    """Return the trace, and the effective draws a CPU second of the model's functions at the median row."""
    with gallery.built(name, kit, seed):
        idata, seconds = _timed_sample(draws, seed, tune=draws)
    watched = np.moveaxis(idata["posterior"]["watched"].values, -1, 0)
    return idata, float(np.median([effective_draws(one) for one in watched])) / seconds


def beside_bart(names: list[str], draws: int, seeds: range) -> Table:
    """Each seed has its own data. BART is slow, so it gets the first seed alone."""
    rows = []
    for name in names:
        runs = (_gallery_run(name, "network", draws, seed) for seed in seeds)
        sound, rates = zip(*((bns.diagnose(idata).ok, rate) for idata, rate in runs), strict=True)
        rate, theirs = float(np.median(rates)), _gallery_run(name, "BART", draws, seeds[0])[1]
        verdicts = {"sound": f"{sum(sound)} of {len(sound)}", "wanted": target(np.mean(sound) >= 0.9, "90%")}
        speeds = {RATE: rate, "BART's": theirs, "ratio": rate / theirs}
        rows.append({"model": name, **verdicts, **speeds, "target": target(rate >= 30 * theirs, "30")})
    return Table(f"Four models, {gallery.ROWS} rows, 2 chains of {draws:,} draws: beside pymc-bart", rows)


def first_compile(names: list[str]) -> Table:
    """Each is a new process with an empty PyTensor cache. This package's own kernel is compiled already."""

    def seconds(name: str, kit: str) -> float:
        with TemporaryDirectory() as folder:
            command = [sys.executable, "-m", gallery.__name__, name, kit]
            environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={folder}"}
            done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return float(done.stdout.split()[-1])

    rows = []
    for name in names:
        ours, linear = seconds(name, "network"), seconds(name, "linear")
        times = {"network": ours, "linear term": linear, "ratio": ours / linear}
        rows.append({"model": name, **times, "target": target(ours <= 1.5 * linear, "1.5")})
    return Table("CPU seconds from building a model to its first draw, with nothing cached", rows)


def quantile_calibration(seeds: range) -> Table:
    """The noise grows with the third of ten inputs, and the last seven are idle."""
    covered, idle = [], []
    for seed in seeds:
        with gallery.built("quantile", "network", seed):
            idata = pm.sample(300, tune=300, random_seed=seed, **QUIET)
        lower, upper = np.quantile(idata["posterior"]["watched"], [0.05, 0.95], axis=(0, 1))
        truth = gallery.true_quantile(idata["constant_data"]["net_X"].values[: gallery.WATCHED])
        covered.append(np.mean((lower <= truth) & (truth <= upper)))
        idle += list(idata["posterior"]["net_inclusion"].values.mean(axis=(0, 1))[3:])
    row = {"90% intervals cover": np.mean(covered), "idle inputs above 0.5": int(sum(np.array(idle) > 0.5))}
    return Table(f"The 0.9 quantile, on {len(seeds)} data sets", [row | {"idle inputs": len(idle)}])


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
