"""Findings: the smallest disjoint sets of correlated inputs of which at least one is in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesnet_select.checks import check_between
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.association import associations
from bayesnet_select.results.inputs.selection import outputs_named
from bayesnet_select.results.kinds import as_kind

LEVEL = 0.9
LEAST_ASSOCIATION = 0.5
# A set needs this Bayes factor, or enough irrelevant inputs would reach any level by the prior alone.
LEAST_FACTOR = 3

_COPY_ASSOCIATION = 0.99
_COPY_SHARE = 1 / 3  # A near-copy joins a set if it has this share of its twin's inclusion.
_CANDIDATES = 300
_LEAST_INCLUSION = 0.002


@with_given_names
def findings(
    fit: Trace, level: float = LEVEL, network: str | None = None, *, output: str | None = None
) -> pd.DataFrame:
    """Return the findings, surest first: ``inputs``, and the ``probability`` that at least one is in.

    A finding is one input, or several correlated ones, most probable first, among which the data cannot
    choose. Each has a probability of ``level`` or more. No input is in two, and a forced one is in none.

    ``output`` keeps to the paths to one named output, such as "level" or "spread". Without it, a path to any
    counts, and if the family has several, a column ``output`` says which, as in ``relevance``.
    """
    level, view = check_between("level", level, 0, 1), as_kind(SelectingFit, fit, network).for_output(output)
    table = view.table.drop(index=view.forced)
    is_sure = table["inclusion"] >= level
    rows = [((str(name),), inclusion) for name, inclusion in table["inclusion"][is_sure].items()]
    rest = table[~is_sure & (table["inclusion"] >= _LEAST_INCLUSION)].head(_CANDIDATES)
    if rest["inclusion"].sum() >= level:
        pool = _Pool.of(view, rest)
        rows += [(tuple(rest.index[members]), pool.chance(members)) for members in _disjoint(pool, level)]
    found = pd.DataFrame(rows, columns=["inputs", "probability"]).astype({"probability": float})
    if "output" in table:
        outputs = (
            outputs_named(view.output_chances(one)) if one[1:] else table.at[one[0], "output"]
            for one, _ in rows
        )
        found["output"] = pd.Series(outputs, dtype=object)
    found = found.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
    return found if isinstance(fit, Fit) else view.in_given_names(found)


@dataclass(frozen=True, eq=False)
class _Pool:
    """The inputs whose inclusion falls short of the level, numbered from the most probable."""

    is_in: np.ndarray  # (input, structure)
    shares: np.ndarray
    inclusion: np.ndarray
    prior_odds: np.ndarray  # These are conditional on the other inputs.
    association: np.ndarray

    @classmethod
    def of(cls, fit: SelectingFit, table: pd.DataFrame) -> "_Pool":
        structures, names, inclusion = fit.structures, list(table.index), table["inclusion"].to_numpy()
        # Without rows, any two inputs may pair up.
        unknown = np.full((len(names), len(names)), LEAST_ASSOCIATION)
        return cls(
            structures.has_input.T[pd.Index(structures.names).get_indexer(table.index)],
            structures.shares,
            inclusion,
            inclusion / (1 - inclusion) / table["bayes_factor"].to_numpy(),
            associations(fit.predictor, names) if fit.has_rows else unknown,
        )

    def chance(self, members: list[int]) -> float:
        return min(float(self.shares[self.is_in[members].any(axis=0)].sum()), 1.0)

    def has_evidence(self, members: list[int]) -> bool:
        chance, prior_odds = self.chance(members), np.expm1(np.log1p(self.prior_odds[members]).sum())
        return bool(chance >= LEAST_FACTOR * prior_odds * (1 - chance))

    def partners(self, members: list[int], free: np.ndarray) -> np.ndarray:
        """Return the unassigned inputs that are associated with every member."""
        fits = free & (self.association[members] >= LEAST_ASSOCIATION).all(axis=0)
        fits[members] = False
        return np.flatnonzero(fits)


def _disjoint(pool: _Pool, level: float) -> list[list[int]]:
    """Return disjoint findings: grow a set from each input, keep the smallest, and regrow any it overlaps."""
    free, found = np.ones(len(pool.inclusion), dtype=bool), []
    grown = {seed: _grow(pool, seed, free, level) for seed in range(len(free))}
    while grown := {seed: members for seed, members in grown.items() if members and free[seed]}:
        best = _with_copies(pool, min(grown.values(), key=lambda one: (len(one), -pool.chance(one))), free)
        found.append(sorted(best))
        free[best] = False
        for seed, members in grown.items():
            if free[seed] and not free[members].all():
                grown[seed] = _grow(pool, seed, free, level)
    return found


def _grow(pool: _Pool, seed: int, free: np.ndarray, level: float) -> list[int]:
    """Grow a finding from one input, greedily adding the most probability. Return [] if there is none."""
    members, all_out = [seed], np.flatnonzero(~pool.is_in[seed])
    while (chance := pool.chance(members)) < level or not pool.has_evidence(members):
        partners = pool.partners(members, free)
        gains = pool.is_in[np.ix_(partners, all_out)] @ pool.shares[all_out]
        if not gains.any() or chance + gains.sum() < level:
            return []
        members.append(int(partners[gains.argmax()]))
        all_out = all_out[~pool.is_in[members[-1], all_out]]
    for member in sorted(members, reverse=True):
        others = [other for other in members if other != member]
        if pool.chance(others) >= level and pool.has_evidence(others):
            members = others
    return members


def _with_copies(pool: _Pool, members: list[int], free: np.ndarray) -> list[int]:
    """Add the members' near-copies, since chance alone decides which of them a smallest set leaves out."""
    twins, members = np.array(members), list(members)
    for other in pool.partners(members, free).tolist():
        close = twins[pool.association[other, twins] > _COPY_ASSOCIATION]
        is_copy = (pool.inclusion[other] >= _COPY_SHARE * pool.inclusion[close]).any()
        if is_copy and other in pool.partners(members, free):
            members.append(other)
    return members
