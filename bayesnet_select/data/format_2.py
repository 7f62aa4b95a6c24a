"""The encoding of fits that were saved in format 1 or 2, which must go on predicting as they did."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.columns import Column
from bayesnet_select.data.messages import warn
from bayesnet_select.data.wild import wild_limits


@dataclass(frozen=True)
class Format2Coding(InputCoding):
    """A coding in which a number at or beyond ``wild_below`` or ``wild_above`` counts as missing.

    Any other number that lies outside the training range by more than its width counts as the nearer end.
    """

    wild_below: float | None = None
    wild_above: float | None = None

    @classmethod
    def of(cls, coding: InputCoding, column: Column, weights: np.ndarray) -> "Format2Coding":
        """Convert a coding that was just learnt from ``column``, so that an old checkpoint can resume."""
        old = cls(**vars(replace(coding, far=(), log=None, cycles=(), zone=None)))
        if not coding.far:
            return old
        values = coding.numbers(column)
        absent, (below, above) = (
            np.isnan(values) | coding.is_far(values),
            wild_limits(values[~np.isnan(values)]),
        )
        share = float(weights[absent].sum() / weights.sum())
        return replace(
            old, wild_below=below, wild_above=above, missing=int(absent.sum()), missing_share=share
        )

    def write_numbers(self, values: np.ndarray, out: np.ndarray) -> np.ndarray:
        values = np.where(self._is_wild(values), np.nan, values)
        if self.scale:
            low, high, standard = map(self._standard, (self.low, self.high, values))
            is_outside = (standard < 2 * low - high) | (standard > 2 * high - low)
            values = np.where(is_outside, values.clip(self.low, self.high), values)
        return super().write_numbers(values, out)

    def _check_range(self, column: Column, values: np.ndarray) -> None:
        if (is_wild := self._is_wild(values)).any():
            warn(
                f"{self._cells(column, values, is_wild)}, which this fit treats as missing. Refit to use it."
            )
        super()._check_range(column, np.where(is_wild, np.nan, values))

    def _is_wild(self, values: np.ndarray) -> np.ndarray:
        below = -np.inf if self.wild_below is None else self.wild_below
        return (values <= below) | (values >= (np.inf if self.wild_above is None else self.wild_above))

    def to_dict(self) -> dict[str, Any]:
        """Leave out ``far``, whose absence marks a saved coding as one of these."""
        return {key: value for key, value in super().to_dict().items() if key != "far"}
