"""The arguments of ``fit``, once they have been checked and encoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.labels import Labels
from bayesnet_select.data.observed import Observed


class Assumptions(NamedTuple):
    """What a fit assumes of its rows. By default they are independent, and count in full."""

    kind: str | None = None  # This is "clusters" or "time", if the fit has such random effects.
    source: str | None = None  # This says where they came from, as ``clusters_`` and ``time_`` do.
    column: str | None = None  # New rows have their cluster or their time in this column of X.
    times: np.ndarray | None = None
    reason: str = ""  # This is empty if the user gave them.
    factor: float = 1.0  # Every row's weight has been divided by this, for the ``cause``.
    cause: str = ""
    doubts: Sequence[str] = ()  # Each of these fails the verdict.

    def counting_less(self, factor: float, cause: str) -> "Assumptions":
        """Add a further reason for the data to count for less, unless its factor is next to 1."""
        if factor < 1.1:
            return self
        return self._replace(
            factor=self.factor * factor, cause=", and ".join(filter(None, [self.cause, cause]))
        )


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Rows whose ``sample_weight`` is 0 are gone."""

    X: np.ndarray  # It has no column if every input was left out.
    observed: Observed  # Its target holds class numbers from 0, or floats in the target's units.
    encoder: InputEncoder
    labels: Labels | None
    groups: dict[str, list[str]]  # Each input that is kept, and each user group, has its encoded columns.
    forced: list[str]  # These are keys of ``groups``.
    target_names: list[str]
    seed: int
    named_columns: bool
    column_labels: list[Any] | None
    notes: list[str]
    row_numbers: pd.Index  # These are the rows' numbers in their file, or their positions in the table.
    exposure_name: str | None
    clusters_name: str | None
    weight_kind: str | None  # This is "counts" or "relative", if there were sample weights.
    assumptions: Assumptions
    has_durations: bool  # True if the times, or the exposures, were given as durations.
    directions: dict[str, int]  # Each monotone column has 1 if the prediction must rise with it, or else -1.
    population: np.ndarray | None = None  # Results average with these weights, if the fit has more even ones.

    @property
    def classes(self) -> int:
        return len(self.labels or ())

    @property
    def frame(self) -> pd.DataFrame:
        """``X`` under its encoded column names, without a copy."""
        return pd.DataFrame(self.X, columns=self.encoder.columns, copy=False)
