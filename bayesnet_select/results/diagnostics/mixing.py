"""How well the chains have mixed on one quantity: ArviZ's measures, made safe for constants."""

from typing import NamedTuple

import numpy as np

from bayesnet_select.compat.arviz import mean_ess, split_rhat
from bayesnet_select.monte_carlo import MANY_CHAINS, chain_errors, pooled_ess

LEAST_DRAWS = 8  # ArviZ splits each chain, and needs four draws in each half.
MOST_RHAT = 99.0  # This replaces the infinite R-hat of chains that are stuck at different values.


class Mixing(NamedTuple):
    mean: float
    mcse: float
    ess: float
    r_hat: float
    gap: float  # This is the range of the chains' means.


def mixing(series: np.ndarray) -> Mixing:
    """Return the diagnostics of a (chain, draw) array. A single chain is compared in halves."""
    series = np.asarray(series, dtype=float)
    ess = effective_draws(series)
    return Mixing(
        float(series.mean()), float(series.std() / np.sqrt(ess)), ess, r_hat(series), float(gaps(series))
    )


def r_hat(series: np.ndarray, method: str = "split") -> float:
    """Return split R-hat, or 1 for a constant or for chains too short to judge."""
    if series.min() == series.max() or series.shape[1] < LEAST_DRAWS:
        return 1.0
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.fmin(split_rhat(_two_or_more(series.astype(float)), method), MOST_RHAT))


def nested_r_hat(draws: np.ndarray) -> np.ndarray:
    """Return nested R-hat, with one chain per group. Above 1.4, chains differ more than their draws do."""
    between, within = draws.mean(axis=1).var(axis=0, ddof=1), draws.var(axis=1).mean(axis=0)
    return np.fmin(np.sqrt(1 + between / np.maximum(within, 1e-300)), MOST_RHAT)


def effective_draws(series: np.ndarray) -> float:
    """Return the effective sample size, which is at most the number of draws.

    A constant gets that maximum, and a very short chain counts as one draw. The estimate comes from the
    spread between chains if they are many, and otherwise from ArviZ.
    """
    if series.min() == series.max():
        return float(series.size)
    if series.shape[1] < LEAST_DRAWS:
        return float(len(series))
    if len(series) >= MANY_CHAINS:
        return float(pooled_ess(series))
    with np.errstate(divide="ignore", invalid="ignore"):
        ess = mean_ess(np.ascontiguousarray(series, dtype=float))
    return float(np.clip(np.nan_to_num(ess, nan=series.size), 1, series.size))


def indicator_errors(indicators: np.ndarray) -> np.ndarray:
    """Return the Monte Carlo standard error of each indicator's mean, given (chain, draw, indicator)."""
    share = indicators.mean(axis=(0, 1))
    errors = np.sqrt(share * (1 - share))
    if len(indicators) >= MANY_CHAINS:
        return np.maximum(chain_errors(indicators), errors / np.sqrt(np.prod(indicators.shape[:2])))
    for index in np.flatnonzero(errors):
        errors[index] /= np.sqrt(effective_draws(indicators[..., index]))
    return errors


def gaps(draws: np.ndarray) -> np.ndarray:
    """Return the range of the chains' means, given (chain, draw, ...)."""
    return np.ptp(_two_or_more(draws).mean(axis=1), axis=0)


def switches(indicators: np.ndarray) -> np.ndarray:
    """Return the number of changes between successive draws in all chains, given (chain, draw, ...)."""
    return (indicators[:, 1:] != indicators[:, :-1]).sum(axis=(0, 1))


def _two_or_more(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return draws if len(draws) > 1 or not half else draws[0, -2 * half :].reshape(2, half, *draws.shape[2:])
