"""Effective draws per CPU second on the Wisconsin data, through public calls and with the warm-up counted."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from sklearn.metrics import log_loss

import bayesnet_select as bns
from bayesnet_select.compat.arviz import az
from bayesnet_select.data.observed import Observed
from bayesnet_select.families import FAMILIES
from bayesnet_select.kernel.state import FLIP, Effort
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from bayesnet_select.sampler.problem import Problem
from benchmarks import problems
from benchmarks.peers import QUIET, Bart
from benchmarks.problems import Split
from benchmarks.tables import Table, cpu_timed, target

RATE = "median ESS a CPU second"
Runner = Callable[[Split, int], dict[str, Any]]


def run(quick: bool) -> Iterator[Table]:
    splits, draws = [problems.wisconsin(seed) for seed in range(1 if quick else 10)], 40 if quick else 1000
    ours = {"draws": draws, "tune": draws} if quick else {}
    _fit(splits[0], 0, draws=10, tune=10), Bart(splits[0], 10, 0)  # to fill the compile caches
    for tau, rate, wanted in ((0.5, 10, 30), (5, 0.1, 1000)):
        paper = {"hidden_units": 3, "tau": tau, "structure_prior": bns.TruncatedPoisson(rate)}
        paper |= {"weight_scale": 5**0.5, **ours}
        runners = {
            "stock PyMC": _stock(paper, draws),
            "BNNClassifier": _ours(**{"draws": 16_000} | paper, rungs=1),
            "the paper's moves": _ours(**paper, sampler="paper", rungs=1),
        }
        yield _compare(f"3 units, tau {tau}, rate {rate}", runners, splits[:5], wanted)
    runners = {
        "pymc-bart": _bart(draws // 2),
        "BNNClassifier": _ours(tau=2, **ours),
        "the paper's moves and prior (rate 10)": _ours(
            tau=2,
            structure_prior=bns.TruncatedPoisson(10),
            sampler="paper",
            weight_scale=5**0.5,
            rungs=1,
            **ours,
        ),
    }
    yield _compare("The default prior, tau 2", runners, splits, 500)
    yield _waiting(splits[0], ours, draws // 2, cold=not quick)
    yield _proposal_cost(draws)


def _compare(title: str, runners: dict[str, Runner], splits: list[Split], wanted: int) -> Table:
    """The first runner is the peer, and the second has the target."""
    rows = []
    for name, runner in runners.items():
        found = pd.DataFrame([runner(split, seed) for seed, split in enumerate(splits)])
        rows.append({"sampler": name, **found.median(), "largest R-hat": found["largest R-hat"].max()})
        if "test log loss" in found:
            rows[-1]["test log loss"] = found["test log loss"].mean()
        rows[-1]["ratio"] = rows[-1][RATE] / rows[0][RATE]
    rows[1]["target"] = target(rows[1]["ratio"] >= wanted, f"{wanted:,} times")
    rows[1]["target"] += "; " + target(rows[1]["largest R-hat"] < 1.01, "R-hat 1.01")
    if "test log loss" in rows[0]:
        rows[1]["target"] += "; " + target(rows[1]["test log loss"] <= rows[0]["test log loss"], "log loss")
    return Table(f"{title}: over {len(splits)} splits, median rates, worst R-hat, mean log loss", rows)


def _measures(fitted: np.ndarray, seconds: float, inclusion: np.ndarray | None = None) -> dict[str, Any]:
    """``fitted`` is (chain, draw, row)."""
    draws = xr.Dataset({"p": (("chain", "draw", "row"), fitted)})
    ess = az.ess(draws, method="bulk")["p"].values
    found = {"CPU s": seconds, RATE: np.median(ess) / seconds, "least": ess.min() / seconds}
    if inclusion is not None:
        varying = xr.Dataset(
            {"q": (("chain", "draw", "input"), inclusion[..., inclusion.std((0, 1)) > 0] * 1.0)}
        )
        if varying.sizes["input"]:
            found["of inclusion"] = np.median(az.ess(varying, method="mean")["q"].values) / seconds
    return found | {"largest R-hat": float(az.rhat(draws)["p"].values.max())}


def _of_trace(idata: Any, seconds: float) -> dict[str, Any]:
    draws = NetworkDraws.from_trace(idata)
    return _measures(draws.predictions(draws.X)[..., 0], seconds, idata["posterior"]["net_inclusion"].values)


def _fit(split: Split, seed: int, n_jobs: int = 1, **settings: Any) -> Any:
    classifier = bns.BNNClassifier(n_jobs=n_jobs, random_state=seed, progressbar=False, **settings)
    return classifier.fit(split.X, split.y)


def _ours(**settings: Any) -> Runner:
    def runner(split: Split, seed: int) -> dict[str, Any]:
        fit, seconds = cpu_timed(lambda: _fit(split, seed, **settings))
        loss = log_loss(split.y_test, fit.predict_proba(split.X_test))
        return _of_trace(fit.idata_, seconds) | {"test log loss": loss}

    return runner


def _stock(settings: dict[str, Any], draws: int) -> Runner:
    def runner(split: Split, seed: int) -> dict[str, Any]:
        with _fit(split, seed, **settings | {"draws": 10, "tune": 0}).model_ as model:
            steps = [pm.NUTS([model["net_weights"]]), pm.BinaryGibbsMetropolis([model["net_indicators"]])]
            clock = []  # it starts at the first draw, so that none of PyMC's compiling counts
            idata = pm.sample(
                draws,
                tune=draws // 2,
                step=steps,
                random_seed=seed,
                callback=lambda **_: clock.append(time.process_time()),
                **QUIET,
            )
        return _of_trace(idata, clock[-1] - clock[0])

    return runner


def _bart(draws: int) -> Runner:
    def runner(split: Split, seed: int) -> dict[str, Any]:
        bart, seconds = cpu_timed(lambda: Bart(split, draws, seed))
        loss = log_loss(split.y_test, bart.predict(split.X_test))
        return _measures(bart.fitted(), seconds) | {"test log loss": loss}

    return runner


def _waiting(split: Split, ours: dict[str, Any], bart_draws: int, cold: bool) -> Table:
    def wall(call: Callable[[], Any], repeats: int = 3) -> float:
        times = []
        for _ in range(repeats):
            began = time.perf_counter()
            call()
            times.append(time.perf_counter() - began)
        return float(np.median(times))

    long = ours or {"chains": 16, "draws": 2000}
    bart, default = wall(lambda: Bart(split, bart_draws, 0)), wall(lambda: _fit(split, 0, **ours))
    one, two = wall(lambda: _fit(split, 0, 1, **long)), wall(lambda: _fit(split, 0, 2, **long))
    rows = [
        {"run": f"pymc-bart, 2 chains of {bart_draws} + {bart_draws}, one core", "seconds": bart},
        {"run": "a default fit, one core", "seconds": default, "ratio": default / bart},
        {"run": "a default fit, two cores", "seconds": wall(lambda: _fit(split, 0, 2, **ours))},
        {"run": f"{long.get('chains', 2)} chains of {long['draws']:,}, one core", "seconds": one},
        {"run": "the same, two cores", "seconds": two, "ratio": one / two},
    ]
    rows[1]["target"] = target(default / bart <= 0.5, "half of pymc-bart's")
    rows[4]["target"] = target(one / two >= 1.7, "1.7 times as fast")
    if cold:
        with tempfile.TemporaryDirectory() as empty:
            demo = [sys.executable, "-m", "bayesnet_select", "demo", "--report", f"{empty}/report.html"]
            options = {"env": os.environ | {"NUMBA_CACHE_DIR": empty}, "check": True, "capture_output": True}
            for name in ("the demo with its report, the first time (compiling)", "the demo, from then on"):
                rows.append({"run": name, "seconds": wall(lambda: subprocess.run(demo, **options), 1)})
    return Table("Time on the clock", rows)


def _proposal_cost(draws: int) -> Table:
    """Sweeps of single-connection flips, the paper's mix of moves, and leapfrog steps, each alone."""
    split, prior = problems.five_input(0, rows=2000), bns.TruncatedPoisson(10)
    layout = Layout.build(list(split.X), 10, 1)
    problem = Problem.build(
        layout, prior.tables(layout), split.X.to_numpy(), Observed(split.y), FAMILIES["squared"], 5.0, (2.5,)
    )
    sampler = Sampler(problem, MovePlan(), LadderPlan())
    chain, kept = sampler.start(prior.start(layout), np.random.default_rng(0)), sampler.empty_draws(draws)
    sampler.advance(sampler.workspace(), chain, kept, tuning=True)

    def nanoseconds(effort: Effort) -> float:
        chain.tuning.tried[:] = 0
        seconds = cpu_timed(lambda: sampler.advance(problem.workspace(effort), chain, kept, tuning=False))[1]
        return 1e9 * seconds / problem.rows

    leapfrog = nanoseconds(Effort(gradient_moves=2)) / (2 * draws * (chain.tuning.leapfrogs[0] + 1))
    sweeps, units = nanoseconds(Effort(flip_sweeps=10)), SparseDraws.of(layout, kept.on).units.sum()
    considered = 10 * (units + draws) * layout.fan_in
    rows = [
        {"work": "a flip that is considered (most are screened out)", "ns a row": sweeps / considered},
        {
            "work": "all of that time, over the flips evaluated",
            "ns a row": sweeps / chain.tuning.tried[0, FLIP],
        },
        {"work": f"a gradient of {kept.on.sum() / draws:.0f} connections", "ns a row": leapfrog},
    ]
    return Table("The cost of a proposal: five-input, 2,000 rows", rows)
