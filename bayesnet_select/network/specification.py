"""The description of an estimator's model, from which the kernel's arrays and the PyMC model are made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm

from bayesnet_select.data.observed import Observed
from bayesnet_select.families import Family
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.model import SparseNetwork
from bayesnet_select.network.priors import StructurePrior

NETWORK, TERM = "net", "fit"  # These name the network and its likelihood, in the model and in the trace.


@dataclass(frozen=True, eq=False)
class Specification:
    """One network with one likelihood, on encoded rows."""

    layout: Layout
    prior: StructurePrior
    weight_scale: float | str  # This is a standard deviation, or "auto" to learn one for each layer.
    X: np.ndarray
    observed: Observed  # Its target is standardised, if the family asks for that.
    family: Family
    given: dict[str, float]  # These are the values of ``family.given``.
    constants: tuple[float, ...]  # These fix the priors of ``family.sampled``.

    def pymc_model(self) -> pm.Model:
        layout, seen = self.layout, self.observed
        more: dict[str, Any] = {"exposure": seen.exposure, "cluster_slopes": seen.slopes, **self.given}
        if seen.times is not None:
            more["drift"] = seen.times[seen.clusters]
        elif seen.clusters is not None:
            more["clusters"] = np.array(seen.cluster_labels)[seen.clusters]
        with pm.Model(model=None) as model:
            net = SparseNetwork.of_layout(NETWORK, self.X, layout, self.prior, self.weight_scale)
            self.family.add_to(TERM, net, seen.y, seen.row_weights, **more)
        return model
