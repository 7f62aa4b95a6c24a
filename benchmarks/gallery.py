"""Four models in the style of the PyMC gallery, each with a network, with BART, or with a linear term.

All data are ``pm.Data``, so that what PyTensor compiles for one seed serves the others.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
from scipy.special import ndtri

import bayesnet_select as bns

ROWS, COLUMNS, SITES, LEVEL = 500, 10, 12, 0.9
WATCHED = 40  # Each model keeps its functions at this many rows, as the Deterministic "watched".


class Kit(NamedTuple):
    """A way to write the unknown functions of a model."""

    functions: Callable[..., list[Any]]  # This takes a name, X, a rough target and the outputs' names.
    is_network: bool = False


def _network(name: str, X: np.ndarray, y: np.ndarray, outputs: list[str]) -> list[Any]:
    output = bns.SparseNetwork(name, X, outputs).output
    return [output[:, k] for k in range(len(outputs))] if outputs[1:] else [output]


def _bart(name: str, X: np.ndarray, y: np.ndarray, outputs: list[str]) -> list[Any]:
    import pymc_bart as pmb

    if not outputs[1:]:
        return [pmb.BART(name, X, y.astype(float), m=50)]
    both = pmb.BART(name, X, y.astype(float), m=50, shape=(len(outputs), len(X)))
    return [both[k] for k in range(len(outputs))]


def _linear(name: str, X: np.ndarray, y: np.ndarray, outputs: list[str]) -> list[Any]:
    data = pm.Data(f"{name}_X", X)
    return [pm.Normal(f"{name}_{k}_0") + data @ pm.Normal(f"{name}_{k}", shape=X.shape[1]) for k in outputs]


KITS = {"network": Kit(_network, is_network=True), "BART": Kit(_bart), "linear": Kit(_linear)}


def _level(X: np.ndarray) -> np.ndarray:
    return 0.5 * X[:, 0] + 0.7 * np.sin(1.5 * X[:, 1])


def true_quantile(X: np.ndarray) -> np.ndarray:
    return _level(X) + ndtri(LEVEL) * 0.5 * np.exp(0.5 * X[:, 2])


def _watch(*functions: Any) -> None:
    pm.Deterministic("watched", pm.math.concatenate([one[:WATCHED] for one in functions]))


def varying_noise(kit: Kit, X: np.ndarray, rng: np.random.Generator) -> None:
    y = _level(X) + rng.normal(0, 0.5 * np.exp(0.5 * X[:, 2]))
    mean, log_sd = kit.functions("net", X, y, ["mean", "sd"])
    pm.Normal("y", mean, pm.math.exp(log_sd), observed=pm.Data("seen", y))
    _watch(mean, log_sd)


def treatment(kit: Kit, X: np.ndarray, rng: np.random.Generator) -> None:
    treated = 1.0 * (X[:, 0] + rng.normal(0, 2, ROWS) > 0)
    y = _level(X) + treated * (0.5 + 0.5 * np.tanh(2 * X[:, 2])) + rng.normal(0, 0.5, ROWS)
    (mu,), (tau,) = kit.functions("mu", X, y, ["mu"]), kit.functions("tau", X, y, ["tau"])
    pm.Normal(
        "y", mu + pm.Data("treated", treated) * tau, pm.HalfNormal("noise"), observed=pm.Data("seen", y)
    )
    _watch(mu, tau)


def quantile(kit: Kit, X: np.ndarray, rng: np.random.Generator) -> None:
    y = _level(X) + rng.normal(0, 0.5 * np.exp(0.5 * X[:, 2]))
    if kit.is_network:
        net = bns.SparseNetwork("net", X)
        bns.quantile_likelihood("y", net, y, q=LEVEL)
        return _watch(net.output)
    (high,) = kit.functions("net", X, y, ["high"])
    pm.AsymmetricLaplace("y", q=LEVEL, mu=high, b=pm.HalfNormal("b", 5), observed=pm.Data("seen", y))
    _watch(high)


def extra_zeros(kit: Kit, X: np.ndarray, rng: np.random.Generator) -> None:
    site = rng.integers(SITES, size=ROWS)
    y = rng.poisson(np.exp(1 + _level(X) + rng.normal(0, 0.4, SITES)[site])) * (rng.random(ROWS) < 0.75)
    (log_rate,) = kit.functions("net", X, np.log1p(y), ["rate"])
    by_site = pm.ZeroSumNormal("by_site", pm.HalfNormal("spread"), shape=SITES)
    pm.ZeroInflatedPoisson(
        "y",
        pm.Beta("psi", 2, 2),
        pm.math.exp(log_rate + by_site[pm.Data("site", site)]),
        observed=pm.Data("seen", y),
    )
    _watch(log_rate)


MODELS = {one.__name__: one for one in (varying_noise, treatment, quantile, extra_zeros)}


def built(name: str, kit: str, seed: int) -> pm.Model:
    rng = np.random.default_rng(seed)
    with pm.Model() as model:
        MODELS[name](KITS[kit], rng.standard_normal((ROWS, COLUMNS)), rng)
    return model


if __name__ == "__main__":  # This prints the CPU seconds to the first draw, a C compiler's included.
    before = sum(os.times()[:4])
    with built(sys.argv[1], sys.argv[2], seed=0):
        pm.sample(1, tune=1, chains=1, cores=1, progressbar=False, compute_convergence_checks=False)
    print(sum(os.times()[:4]) - before)
