"""The marginal likelihood of a tempered run, by stepping stones from the prior to the posterior."""

import warnings
from typing import NamedTuple

import numpy as np

from bayesnet_select.compat.arviz import Trace, trace_of
from bayesnet_select.results.diagnostics.ladder import by_rung
from bayesnet_select.results.diagnostics.mixing import effective_draws
from bayesnet_select.results.verdict import ConvergenceWarning

# With a smaller effective sample size at any rung, the estimated error is unreliable too.
_LEAST_ESS = 10


class Evidence(NamedTuple):
    """The log evidence, and its Monte Carlo standard error."""

    estimate: float
    error: float


def log_evidence(idata: Trace) -> Evidence:
    """Return the log marginal likelihood, from a tempered run whose ladder reaches the prior.

    ``idata`` is a trace or a fitted estimator. The likelihood is all that was tempered, and the rest of
    the model counts as a normalised prior. The error is that within the chains, or that between them if
    it is larger.
    """
    idata = trace_of(idata)
    beta, log_likelihood = by_rung(idata, "beta")[:, -1], by_rung(idata, "rung_log_likelihood")
    if (hottest := beta[:, -1].max()) > 0:
        raise ValueError(
            f"The evidence needs a ladder that reaches the prior, but this one stops at beta = {hottest:g}. "
            "Use the tuned scheme, and leave max_temperature out."
        )
    # Each chain has tuned a ladder of its own.
    estimates, variances, ess = np.array(list(map(_stepping_stones, beta, log_likelihood))).T
    if ess.min() < _LEAST_ESS:
        warnings.warn(
            "The rungs are too far apart for the evidence: a few draws decide it, and its error is too "
            "small. Use more rungs, or more draws.",
            ConvergenceWarning,
            stacklevel=2,
        )
    if not np.isfinite(estimates).all():
        return Evidence(-np.inf, np.inf)
    between = estimates.var(ddof=1) if len(estimates) > 1 else 0.0
    return Evidence(float(estimates.mean()), float(np.sqrt(max(variances.mean(), between) / len(estimates))))


def _stepping_stones(beta: np.ndarray, log_likelihood: np.ndarray) -> tuple[float, float, float]:
    """Return one chain's estimate, its variance, and the smallest effective sample size of any rung."""
    log_weights = (beta[:-1] - beta[1:]) * log_likelihood[:, 1:]
    top = log_weights.max(axis=0)
    if not np.isfinite(top).all():
        return -np.inf, np.inf, 0.0
    weights = np.exp(log_weights - top)
    means = weights.mean(axis=0)
    # By the delta method, the error is that of this series' mean, which allows for all correlations.
    influence = (weights / means).sum(axis=1)
    ess = weights.sum(axis=0) ** 2 / (weights**2).sum(axis=0)
    return (top + np.log(means)).sum(), influence.var() / effective_draws(influence[None]), ess.min()
