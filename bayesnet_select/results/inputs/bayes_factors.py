"""The Bayes factor for adding an input to the others.

The priors tie the inputs together, so posterior odds over marginal prior odds would credit an input with
what the data say about the rest. Here each structure that has the input is divided by the input's prior odds
given the others in that structure.
"""

import numpy as np
import pandas as pd
from scipy.special import logit, logsumexp

from bayesnet_select.dense.bars.trace import SavedSearch
from bayesnet_select.network.draws import NetworkDraws

# Seeing none in n independent draws puts a chance below 3/n, with 95% confidence.
_RESOLVED_DRAWS = 3
_SUREST_FACTOR = 10_000


def network_factors(
    draws: NetworkDraws, is_in: np.ndarray, prior_inclusion: np.ndarray, reach: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return each input's Bayes factor and ``bound``, given the indicators ``is_in`` as (draw, input).

    The factor is 1 for an input that the prior forces in or out. If ``is_in`` counts the paths to one output,
    ``reach`` is the prior chance of such a path for an input that is in.
    """
    inclusion, resolution = is_in.mean(axis=0), min(_RESOLVED_DRAWS / len(is_in), 0.5)
    resolved = np.clip(inclusion, resolution, 1 - resolution)
    against = (_odds_against(draws, np.concatenate(draws.live.inclusion)) + (1 - reach)) / reach
    is_open = _is_open(prior_inclusion) & (against > 0)
    factors = np.where(is_open, resolved / (1 - resolved) * against, 1.0)
    return factors, np.sign(inclusion - resolved) * is_open


def _odds_against(draws: NetworkDraws, is_in: np.ndarray) -> np.ndarray:
    """Return each input's prior odds of exclusion given the others, averaged over the draws that have it.

    For an input that no draw has, it is the mean over them all.
    """
    layout, against = draws.layout, np.zeros(is_in.shape[1])
    free = ~np.array(layout.forced, dtype=bool)
    if not free.any():
        return against
    alike = [np.flatnonzero(free & (layout.input_widths == width)) for width in layout.free_widths]
    counts = np.column_stack([is_in[:, inputs].sum(axis=1) for inputs in alike])
    counts, of_draw = np.unique(counts, axis=0, return_inverse=True)
    steps, most = np.eye(len(alike), dtype=int)[:, None], [len(inputs) for inputs in alike]
    near = np.concatenate([counts[None], counts - steps, counts + steps]).clip(0, most)
    log_masses = draws.prior.log_set_masses(layout, near.reshape(-1, len(alike))).reshape(len(near), -1)
    now, fewer, more = np.split(log_masses[:, of_draw.ravel()], [1, 1 + len(alike)])
    is_ever_in = np.asarray(is_in.any(axis=0))
    for inputs, leaving, entering in zip(alike, np.exp(fewer - now), np.exp(now - more), strict=True):
        against[inputs] = entering.mean()
        for index in inputs[is_ever_in[inputs]]:
            against[index] = leaving[is_in[:, index]].mean()
    return against * np.exp(-draws.prior.log_odds(layout))


def search_factors(saved: SavedSearch) -> np.ndarray:
    """Return the Bayes factors of a BARS search.

    They come from the models' scores, which still tell an inclusion of 1 - 1e-20 from 1. An MC3 search uses
    its visit counts instead.
    """
    record, prior = saved.record, saved.table["prior_inclusion"].values
    is_open, log_weights, least = _is_open(prior), record.scores, record.scores.min()
    if saved.table.attrs["search"] == "mc3" and record.paths.size:
        log_weights, least = np.where(record.visits, np.log(record.visits.clip(1)), -np.inf), np.log(0.5)
    members, factors = record.has_input.indices, np.ones(len(prior))
    of_member = np.repeat(np.arange(len(log_weights)), np.diff(record.has_input.indptr))
    overall = logit(np.where(is_open, prior, 0.5))
    # Format 1 does not keep the odds given the others.
    log_odds = saved.table["member_log_odds"].values if "member_log_odds" in saved.table else overall[members]
    for index in np.flatnonzero(is_open):
        holders, given_others = of_member[members == index], log_odds[members == index]
        # The prior rules out these models without the input.
        if len(holders) and np.isposinf(given_others).all():
            continue
        inside = _log_total(log_weights[holders] - given_others, least - overall[index])
        outside = _log_total(np.delete(log_weights, holders), least)
        factors[index] = np.exp(np.clip(inside - outside, -700, 700))
    return factors


def factor_texts(table: pd.DataFrame) -> list[str]:
    """Format the Bayes factors of a relevance table to two figures, with ">" or "<" before a bound."""
    return list(map(_factor_text, table["bayes_factor"], table.get("bound", [0] * len(table))))


def _factor_text(value: float, bound: int) -> str:
    if value > _SUREST_FACTOR and bound >= 0:
        return f"> {_SUREST_FACTOR:,}"
    if value < 1 / _SUREST_FACTOR and bound <= 0:
        return f"< {1 / _SUREST_FACTOR:g}"
    return {1: "> ", 0: "", -1: "< "}[bound] + f"{float(f'{value:.2g}'):,g}"


def _log_total(log_values: np.ndarray, if_none: float) -> float:
    return logsumexp(log_values) if np.isfinite(log_values).any() else if_none


def _is_open(prior_inclusion: np.ndarray) -> np.ndarray:
    return (prior_inclusion > 0) & (prior_inclusion < 1 - 1e-12)
