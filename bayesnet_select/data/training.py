"""The arguments of ``fit``, once they have been checked and encoded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.labels import Labels
from bayesnet_select.data.observed import Observed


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
    has_durations: bool  # True if the times, or the exposures, were given as durations.

    @property
    def classes(self) -> int:
        return len(self.labels or ())

    @property
    def frame(self) -> pd.DataFrame:
        """``X`` under its encoded column names, without a copy."""
        return pd.DataFrame(self.X, columns=self.encoder.columns, copy=False)
