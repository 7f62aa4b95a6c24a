"""Recognition of an ordinary PyMC likelihood of a network's output as one of the kernel's families.

The graph is read for its form, since no finite set of values could show that a match holds everywhere.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors

from bayesnet_select.data.observed import Observed
from bayesnet_select.families import FAMILIES, Family
from bayesnet_select.families.base import Twin
from bayesnet_select.network.inputs import current_value
from bayesnet_select.network.likelihoods import checked_targets
from bayesnet_select.network.model import SparseNetwork
from bayesnet_select.steps.form import Form


@dataclass(frozen=True, eq=False)
class Match:
    """A term that is its family's twin, with the term's target."""

    twin: Twin
    y: Any

    @property
    def family(self) -> Family:
        return self.twin.family

    def current_data(self, outputs: int, rows: int) -> Observed:
        """Return the data as they stand. A binomial becomes a share of successes, weighted by its trials."""
        if self.twin.trials is None:
            return Observed(checked_targets(self.family, self.y, outputs, rows))
        counts = self.y, self.twin.trials
        y, trials = (np.broadcast_to(current_value(one), rows).astype(float) for one in counts)
        if not ((y >= 0) & (y <= trials)).all():
            raise ValueError("A binomial's successes must lie between 0 and its trials. Correct the data.")
        return Observed(y / np.maximum(trials, 1), trials)


def match(model: Any, net: SparseNetwork, terms: list[Any]) -> Match | None:
    """Return the family and the offset that ``terms`` amount to, or None if they have no such form."""
    if len(terms) != 1 or terms[0] not in model.observed_RVs:
        return None
    (term,), form = terms, Form(model, net)
    twins = (pair for family in FAMILIES.values() for pair in family.twins().items())
    reader = next((read for kind, read in twins if isinstance(term.owner.op, kind)), None)
    found = reader and reader(form, *term.owner.op.dist_params(term.owner))
    if found is None or (found.offset is None and found.lines is None):
        return None
    y, others = model.rvs_to_values[term], [one for one in (found.trials,) if one is not None]
    is_random = set(ancestors([y, *others])) & set(model.basic_RVs)
    are_scalars = all(all(one.broadcastable) and not form.moves(one) for one in found.parameters)
    is_matrix = isinstance(term.owner.op, pm.Categorical)
    is_by_row = found.lines is not None or found.offset.ndim == net.output.ndim == 1 + is_matrix
    return Match(found, y) if are_scalars and is_by_row and not is_random else None
