"""Findings: disjoint sets of correlated inputs of which at least one is in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from bayesnet_select.checks import check_between
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.monte_carlo import FINDING_LEVEL
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.association import associations
from bayesnet_select.results.inputs.selection import outputs_named
from bayesnet_select.results.kinds import as_kind

LEVEL = FINDING_LEVEL
LEAST_ASSOCIATION = 0.5
# A set needs this Bayes factor, or enough irrelevant inputs would reach any level by the prior alone.
LEAST_FACTOR = 3

_COPY_ASSOCIATION = 0.99
_LEAST_GAIN = 0.01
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

    def is_finding(self, members: list[int], level: float) -> bool:
        return bool(members) and self.chance(members) >= level and self.has_evidence(members)


def _disjoint(pool: _Pool, level: float) -> list[list[int]]:
    """Climb a complete-linkage tree of the inputs, and take a finding from the first branch that holds one.

    The table alone shapes the tree. Sets that were grown from the draws would follow their Monte Carlo error.
    """
    branches, found = [[one] for one in range(len(pool.inclusion))], []
    merges = linkage(squareform(1 - pool.association, checks=False).clip(0), "complete")
    next_height = {int(child): height for *children, height, _ in merges for child in children}
    for left, right, _, _ in merges:
        branch, members = sorted(branches[int(left)] + branches[int(right)]), list[int]()
        # Near-copies go together, since chance alone would decide which of them to leave out.
        if next_height.get(len(branches), 1.0) > 1 - _COPY_ASSOCIATION:
            for one in branch:
                if (pool.association[one, members] >= LEAST_ASSOCIATION).all():
                    members.append(one)
        if pool.is_finding(members, level):
            found.append(_without_idle(pool, members, level))
            branch = [one for one in branch if one not in found[-1]]
        branches.append(branch)
    return found


def _without_idle(pool: _Pool, members: list[int], level: float) -> list[int]:
    """Drop the members that add next to nothing to a finding's probability."""
    for member in members[::-1]:
        others = [other for other in members if other != member]
        if pool.chance(members) - pool.chance(others) < _LEAST_GAIN and pool.is_finding(others, level):
            members = others
    return members
