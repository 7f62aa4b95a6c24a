"""Priors over which inputs are in, for the sparse network and for BARS.

Each gives the log mass of one particular set of 0, 1, ... ``inputs`` inputs.
"""

import numpy as np
from scipy.special import betaln, gammaln, logsumexp

MAX_ODDS = 0.5


def beta_binomial(inputs: int, a: float, b: float) -> np.ndarray:
    count = np.arange(inputs + 1)
    return betaln(count + a, inputs - count + b) - betaln(a, b)


def capped(inputs: int, max_odds: float = MAX_ODDS) -> np.ndarray:
    """Return the beta-binomial(1, 1) masses, with the odds of one more input capped at ``max_odds``.

    Without the cap, those odds approach the number of inputs when most are in, and outweigh the evidence
    against an irrelevant one.
    """
    others = np.arange(inputs)
    log_mass = np.append(0.0, np.log(np.minimum((others + 1) / (inputs - others), max_odds)).cumsum())
    return log_mass - logsumexp(log_mass + log_subsets(inputs))


def log_subsets(total: int) -> np.ndarray:
    """Return the log number of ways to choose 0, 1, ... of ``total``."""
    count = np.arange(total + 1)
    return gammaln(total + 1) - gammaln(count + 1) - gammaln(total - count + 1)
