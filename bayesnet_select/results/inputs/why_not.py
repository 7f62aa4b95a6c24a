"""Why an input is not a finding on its own, in a word or two."""

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.stats import rankdata

from bayesnet_select.results.fit import SelectingFit
from bayesnet_select.results.inputs.findings import LEAST_FACTOR, findings
from bayesnet_select.results.prediction.predictor import Predictor

_ROWS = 1000
_MOST_NAMED = 3
_MOST_LEADERS = 100
_LEAST_SHARE = 0.5  # Other inputs overlap with one if they explain this share of the variance of its ranks.
_LEAST_GAIN = 0.1  # Each of them must add this much.


def why_not(fit: SelectingFit) -> pd.Series:
    """Return the column ``why_not`` of the relevance table, which ``relevance`` describes."""
    table, found = fit.table, findings(fit)["inputs"].tolist()
    # With thousands of inputs, one that no draw has may still have only a weak bound on its Bayes factor.
    unproven = np.where(table.get("bound", 0) < 0, "no sign of it", "too little data")
    is_against = table["bayes_factor"] <= 1 / LEAST_FACTOR
    words = pd.Series(np.where(is_against, "evidence against", unproven), table.index, object, "why_not")
    leaders = dict.fromkeys([*table.index[table["inclusion"] > 0.5], *(inputs[0] for inputs in found)])
    others = _overlaps(fit.predictor, list(leaders)[:_MOST_LEADERS]) if fit.has_rows else {}
    others |= {name: [one for one in inputs if one != name] for inputs in found for name in inputs}
    words.update(pd.Series({name: _overlap_words(names) for name, names in others.items()}, dtype=object))
    words[(table["prior_inclusion"] == 0) & (table["inclusion"] == 0)] = "left out"
    words[fit.forced] = "forced in"
    words[fit.confounders] = "kept as a confounder"
    return words


def _overlap_words(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    return f"overlaps with {', '.join(names[:_MOST_NAMED])}{more}" if names else ""


def _overlaps(predictor: Predictor, leaders: list[str]) -> dict[str, list[str]]:
    """Return, for each input, the few ``leaders`` that together carry most of its information, if any do.

    They are found by forward selection on ranks, so that a logarithm counts as a copy.
    """
    ranks = rankdata(predictor.background(_ROWS), axis=0)
    ranks = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9)
    blocks = {
        name: ranks[:, predictor.positions(predictor.groups[name])]
        for name in leaders
        if name in predictor.groups
    }
    if not blocks:
        return {}
    # Few inputs need the search, and one regression on all the leaders tells which.
    could_be = _explained(ranks, list(blocks.values()), adjusted=False) >= _LEAST_SHARE
    found = {}
    for name in predictor.groups:
        codings = [predictor.codings[member] for member in predictor.members(name)]
        values = [
            column for one in codings for column in one.columns[: 1 if one.scale else len(one.indicated)]
        ]
        columns = predictor.positions(values or predictor.groups[name])
        rest = {other: block for other, block in blocks.items() if other != name}
        if could_be[columns].any() and (chosen := _forward_selection(ranks[:, columns], rest)):
            found[name] = chosen
    return found


def _forward_selection(target: np.ndarray, blocks: dict[str, np.ndarray]) -> list[str]:
    chosen: list[str] = []
    share = 0.0
    while len(chosen) < min(_MOST_NAMED, len(blocks)):
        tried = {name: [blocks[one] for one in (*chosen, name)] for name in blocks if name not in chosen}
        shares = {name: _explained(target, some).mean() for name, some in tried.items()}
        best = max(shares, key=shares.__getitem__)
        if shares[best] < share + _LEAST_GAIN:
            break
        chosen, share = [*chosen, best], shares[best]
    return chosen if share >= _LEAST_SHARE else []


def _explained(target: np.ndarray, blocks: list[np.ndarray], adjusted: bool = True) -> np.ndarray:
    """Return the R² of each standardised column of ``target`` on the columns of ``blocks``."""
    basis, rows = orth(np.hstack(blocks), rcond=1e-8), len(target)
    shares, spare = ((basis.T @ target) ** 2).sum(axis=0) / rows, rows - 1 - basis.shape[1]
    if not adjusted:
        return shares
    return 1 - (1 - shares) * (rows - 1) / spare if spare > 0 else np.zeros_like(shares)
