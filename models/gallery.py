"""Four models in the style of the PyMC gallery: varying noise, a treatment, a quantile, and extra zeros."""

import argparse

import numpy as np
import pandas as pd
import pymc as pm

import bayesnet_select as bns

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="a short run, to see that it works")
parser.add_argument("--bart", action="store_true", help="fit the same models with pymc-bart too")
options = parser.parse_args()
draws = 50 if options.quick else 1000

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(400, 5)), columns=["age", "dose", "gene", "height", "rainfall"])
level, spread = 0.5 * X.age + 0.7 * np.sin(1.5 * X.dose), 0.5 * np.exp(0.5 * X.gene)
noisy = rng.normal(level, spread)
treated, benefit = rng.integers(2, size=400), 0.5 + 0.5 * np.tanh(2 * X.gene)
outcome = rng.normal(level + treated * benefit, 0.4)
site = rng.integers(10, size=400)
counts = rng.poisson(np.exp(1 + level + rng.normal(0, 0.4, 10)[site])) * (rng.random(400) < 0.75)


def sample(label, name, truth):
    """Sample the model in context, and say how far one of its Deterministics is from the truth."""
    idata = pm.sample(draws, tune=draws, chains=2, cores=1, random_seed=0, compute_convergence_checks=False)
    error = idata["posterior"][name].mean(("chain", "draw")).values - truth
    print(f"{label}: {name} is off by {np.sqrt(np.mean(error**2)):.2f}")
    return idata


def found(idata, **which):
    return ", ".join(sorted(" or ".join(one) for one in bns.findings(idata, **which)["inputs"]))


with pm.Model():
    net = bns.SparseNetwork("net", X, outputs=["mean", "sd"])
    pm.Normal("y", net.output[:, 0], pm.Deterministic("sigma", pm.math.exp(net.output[:, 1])), observed=noisy)
    idata = sample("Varying noise", "sigma", spread)
print(f"  mean: {found(idata, output='mean')}; sd: {found(idata, output='sd')}")

with pm.Model():
    mu, tau = bns.SparseNetwork("mu", X), bns.SparseNetwork("tau", X)
    effect = pm.Deterministic("effect", tau.output)
    mean = pm.Deterministic("mean", mu.output + pm.Data("treated", treated) * effect)
    pm.Normal("y", mean, pm.HalfNormal("noise"), observed=outcome)
    idata = sample("A treatment", "effect", benefit)
    print(bns.contrast(bns.in_terms_of(idata, "mean"), "treated", 0, 1, by="gene").round(2))

with pm.Model():
    net = bns.SparseNetwork("net", X)
    pm.Deterministic("high", net.output)
    bns.quantile_likelihood("y", net, noisy, q=0.9)
    idata = sample("The 0.9 quantile", "high", level + 1.282 * spread)
print(f"  quantile: {found(idata)}")

with pm.Model():
    log_rate = pm.Deterministic("log_rate", bns.SparseNetwork("net", X).output)
    by_site = pm.ZeroSumNormal("by_site", pm.HalfNormal("site_spread"), shape=10)
    pm.ZeroInflatedPoisson("y", pm.Beta("psi", 2, 2), pm.math.exp(log_rate + by_site[site]), observed=counts)
    idata = sample("Extra zeros", "log_rate", 1 + level)
print(f"  rate: {found(idata)}")

if options.bart:
    import pymc_bart as pmb

    with pm.Model():
        both = pmb.BART("both", X, noisy, shape=(2, len(X)))
        pm.Normal("y", both[0], pm.Deterministic("sigma", pm.math.exp(both[1])), observed=noisy)
        sample("Varying noise, by BART", "sigma", spread)

    with pm.Model():
        mean = pmb.BART("mu", X, outcome) + treated * pmb.BART("effect", X, outcome)
        pm.Normal("y", mean, pm.HalfNormal("noise"), observed=outcome)
        sample("A treatment, by BART", "effect", benefit)

    with pm.Model():
        pm.AsymmetricLaplace(
            "y", q=0.9, mu=pmb.BART("high", X, noisy), b=pm.HalfNormal("b", 5), observed=noisy
        )
        sample("The 0.9 quantile, by BART", "high", level + 1.282 * spread)

    with pm.Model():
        by_site = pm.ZeroSumNormal("by_site", pm.HalfNormal("site_spread"), shape=10)
        rate = pm.math.exp(pmb.BART("log_rate", X, np.log1p(counts)) + by_site[site])
        pm.ZeroInflatedPoisson("y", pm.Beta("psi", 2, 2), rate, observed=counts)
        sample("Extra zeros, by BART", "log_rate", 1 + level)
