"""Predictions for the training rows when one input is set to other values (partial dependence)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.columns import level_name
from bayesnet_select.data.date_parts import parts_of
from bayesnet_select.data.messages import listed, quoted
from bayesnet_select.families.base import weighted_quantiles
from bayesnet_select.results.prediction.predictor import Predictor

PAIRS = 1000
_CELLS = 4_000_000  # The most encoded cells that are held in memory at once.
_BATCH_ROWS = 8000
_PART_PAIRS = 400


@dataclass(frozen=True, eq=False)
class PartialDependence:
    """Predictions with one input set to chosen values. Its ``companions`` follow it by linear regression."""

    predictor: Predictor
    coding: InputCoding
    companions: Sequence[str] = ()  # These name rows of the relevance table.

    def __post_init__(self) -> None:
        object.__setattr__(self, "predictor", self.predictor.varying(self.coding.name))

    @cached_property
    def observed(self) -> pd.Series:
        """The training values, in the input's own units."""
        return pd.Series(
            self.coding.decode(self.predictor.X[:, self.predictor.positions(self.coding.source_columns)])
        )

    @cached_property
    def shares(self) -> pd.Series:
        """Each value's share of the total row weight, in the order of the values.

        Far values are left out, so that a code such as -999 is never taken for a typical value.
        """
        totals = pd.Series(self.predictor.row_weights).groupby(self.observed).sum()
        if self.coding.kind == "category":
            totals = totals.reindex(self.coding.order or self.coding.levels, fill_value=0.0)
        elif self.coding.far:
            totals = totals[~self.coding.is_far(self.coding.numbers(totals.index.to_series()))]
        return totals / totals.sum()

    @property
    def is_continuous(self) -> bool:
        return self.coding.kind != "category" and len(self.shares) > 2

    def quantiles(self, levels: Any) -> np.ndarray:
        """Return weighted quantiles of a number or a date."""
        return self.values[weighted_quantiles(np.arange(len(self.shares)), levels, self.shares.to_numpy())]

    @cached_property
    def values(self) -> np.ndarray:
        """The distinct training values, without the rounding that standardising leaves."""
        if self.coding.kind == "number":
            tiny = 1e-12 * self.coding.scale
            return np.array([float(f"{one:.12g}") * (abs(one) > tiny) + 0.0 for one in self.shares.index])
        return self.shares.index.to_numpy(dtype=object if self.coding.kind == "category" else None)

    def checked(self, value: Any) -> Any:
        """Return the value, or raise if it is a level or a missing value that training never had."""
        name, coding = quoted(self.coding.name), self.coding
        if pd.isna(value):
            if not coding.missing:
                raise ValueError(
                    f"{name} was never missing in training, so the fit cannot say. Give a value."
                )
        elif coding.kind == "category":
            is_flag = coding.levels == ("False", "True") and value in (0, 1)
            if level_name(value) not in coding.levels and not is_flag:
                raise ValueError(f"{name} has no level {quoted(value)}. Choose from {listed(coding.levels)}.")
        for part in parts_of(coding).values() if isinstance(value, str) else ():
            if value in part.levels:
                raise ValueError(f"{quoted(value)} is no date. Name the input as {quoted(part.name)}.")
        return value

    def means(
        self,
        values: Sequence[Any] | np.ndarray,
        of: Callable[..., np.ndarray] | None = None,
        population: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> np.ndarray:
        """Return the mean prediction over the training rows at each value, as (draw, value, output).

        ``population`` keeps to some of them: it has their positions, and shares that sum to 1.
        """
        rows, shares = population or self.predictor.population
        batches = self.by_row(values, self.predictor.X[rows], of or self.predictor.by_draw)
        return np.concatenate([np.einsum("dvro,r->dvo", batch, shares) for batch in batches], axis=1)

    def by_row(
        self, values: Sequence[Any] | np.ndarray, X: np.ndarray, of: Callable[..., np.ndarray]
    ) -> Iterator[np.ndarray]:
        """Yield predictions for the rows ``X`` as (draw, value, row, output), a few values at a time.

        ``of`` predicts from encoded rows, as (draw, row, output).
        """
        positions, settings = self._settings(values)
        step = max(1, min(_BATCH_ROWS // len(X), _CELLS // X.size))
        for start in range(0, len(settings), step):
            some = settings[start : start + step]
            rows = np.tile(X, (len(some), 1))
            rows[:, positions] = np.repeat(some, len(X), axis=0)
            predicted = of(rows)
            yield predicted.reshape(len(predicted), len(some), len(X), -1)

    def _settings(self, values: Sequence[Any] | np.ndarray) -> tuple[list[int], np.ndarray]:
        """Return the positions of the columns to set, and their encoded values for each setting."""
        predictor, encoded = self.predictor, self.coding.encode(values)
        varied = predictor.positions(self.coding.columns)
        others = predictor.positions([one for name in self.companions for one in predictor.groups[name]])
        if not others:
            return varied, encoded
        line = np.linalg.lstsq(_with_ones(predictor.X[:, varied]), predictor.X[:, others], rcond=None)[0]
        return varied + others, np.hstack([encoded, _with_ones(encoded) @ line])


def dependence_on(predictor: Predictor, name: Any) -> PartialDependence:
    """Return the dependence on an input. For a date it is on the part that moves the prediction most.

    That is the trend, unless one of its cycles is more likely in than out.
    """
    coding = predictor.coding(name)
    if parts := parts_of(coding):
        moved = moved_by_parts(predictor, coding.name)
        likely = [part for part in moved if part in ("trend", "drift") or (moved[part] > 0).mean() > 0.5]
        parts["trend"] = parts["drift"] = replace(parts["trend"], name=coding.name)
        coding = parts[max(likely, key=lambda part: moved[part].mean())]
    return PartialDependence(predictor, coding)


def moved_by_parts(predictor: Predictor, name: str) -> dict[str, np.ndarray]:
    """Return ``moved_by`` for each part of a date. It is exactly 0 in a draw that does not use the part.

    If a drift follows the date, "drift" has the effect of the trend and the drift together.
    """
    parts = parts_of(predictor.codings[name]) or {"trend": predictor.codings[name]}
    moved = {
        part: _moved_by_columns(predictor, one.columns, None, _PART_PAIRS) for part, one in parts.items()
    }
    if predictor.time_name == name:
        moved["drift"] = _moved_by_columns(predictor.varying(name), parts["trend"].columns, None, _PART_PAIRS)
    rounding = 1e-6 * max(one.max() for one in moved.values())
    return {part: np.where(one > rounding, one, 0.0) for part, one in moved.items()}


def moved_by(predictor: Predictor, name: str, index: int | None = None, pairs: int = PAIRS) -> np.ndarray:
    """Return each draw's mean absolute change in a row's prediction when it takes another row's value.

    Only pairs of rows that differ are sampled, so a rare value is measured as well as a common one.
    """
    pairs //= 1 if predictor.effects is None else 4  # Averaging over a new cluster takes a quadrature.
    return _moved_by_columns(predictor.varying(name), predictor.groups.get(name, []), index, pairs)


def _moved_by_columns(
    predictor: Predictor, columns: Sequence[str], index: int | None, pairs: int
) -> np.ndarray:
    positions, rng = predictor.positions(columns), np.random.default_rng(0)
    weights = predictor.row_weights / predictor.row_weights.sum()
    kinds = pd.factorize(predictor.X[:, positions] @ rng.standard_normal(len(positions)))[0]
    shares, order = np.bincount(kinds, weights), np.argsort(kinds, kind="stable")
    differing = weights * np.maximum(1 - shares[kinds], 0)
    if len(shares) == 1 or not differing.any():
        return np.zeros(1)
    pairs = int(np.clip(_CELLS // predictor.X.shape[1], min(pairs, 200), pairs))
    evenly = (np.arange(pairs) + 0.5) / pairs
    recipients = np.searchsorted(np.cumsum(differing), evenly * differing.sum())
    # Each donor is drawn from the rows sorted by value, skipping those with the recipient's value.
    tied, start = shares[kinds[recipients]], (np.cumsum(shares) - shares)[kinds[recipients]]
    place = rng.permutation(evenly) * (1 - tied)
    donors = order[np.searchsorted(np.cumsum(weights[order])[:-1], place + tied * (place >= start))]
    rows = predictor.X[np.tile(recipients, 2)]
    rows[pairs:, positions] = predictor.X[np.ix_(donors, positions)]
    predicted = predictor.by_draw(rows)
    change = np.abs(predicted[:, pairs:] - predicted[:, :pairs]).mean(axis=1) * differing.sum()
    if index is not None:
        return change[:, index]
    return change.sum(axis=-1) / 2 if predictor.is_classifier else change.mean(axis=-1)


def _with_ones(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])
