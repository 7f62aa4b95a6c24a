"""Facts about the model that the results need and a trace lacks. A step adds them to ``sample_stats``."""

from functools import cached_property
from typing import Any

import numpy as np
from pytensor.graph.traversal import ancestors

from bayesnet_select.network.inputs import current_value
from bayesnet_select.network.model import SparseNetwork
from bayesnet_select.network.settings import CHECKSUM, UNIDENTIFIED, checksum


class Notes:
    """A checksum of each network's rows, and a flag for each Deterministic that reads single weights."""

    def __init__(self, model: Any, networks: list[SparseNetwork]) -> None:
        self._rows = {
            net.name + CHECKSUM: None if set(ancestors([net.X])) & set(model.basic_RVs) else net.X
            for net in networks
        }
        # Hidden units trade places, so whatever reads single connections differs between chains.
        raw = {one for net in networks for one in (net.weights, net.indicators, net.structure)}
        pooled = [one for net in networks for one in (net.output, net.size, net.units, net.inclusion)]
        self._unidentified = [
            UNIDENTIFIED + one.name for one in model.deterministics if raw & set(ancestors([one], pooled))
        ]
        self.types = dict.fromkeys([*self._rows, *self._unidentified], np.float64)

    def forget(self) -> None:
        """Drop the cached values, because ``pm.set_data`` may run between chains."""
        vars(self).pop("current", None)

    @cached_property
    def current(self) -> dict[str, float]:
        sums = {name: np.nan if X is None else checksum(current_value(X)) for name, X in self._rows.items()}
        return sums | dict.fromkeys(self._unidentified, 1.0)
