"""Checks and encodes the arguments of ``fit``, for every estimator."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from bayesnet_select.checks import check_choice
from bayesnet_select.data.axes import check_row_order, column_labels
from bayesnet_select.data.encoding import InputEncoder, Table, as_table
from bayesnet_select.data.labels import Labels
from bayesnet_select.data.messages import FILE_ROW, counted, row_numbers, warn
from bayesnet_select.data.observed import Observed
from bayesnet_select.data.repeats import doubt_about_independence
from bayesnet_select.data.row_data import checked_clusters, checked_exposure, column_of, holds_durations
from bayesnet_select.data.training import TrainingData
from bayesnet_select.data.weights import (
    WEIGHT_KINDS,
    as_evidence,
    doubt_about_counts,
    sample_weights,
    with_class_weights,
)
from bayesnet_select.estimators.parameters import seed_from
from bayesnet_select.results.inputs.selection import check_fdr


class PreparingEstimator(BaseEstimator):
    """A subclass says how its target is read, and which data by row it can fit."""

    _row_data: tuple[str, ...] = ()  # It may hold "exposure" and "clusters".
    _drop_reference_level = False  # See InputEncoder.fit.

    weight_kind = "counts"

    def _read_target(self, y: Any) -> tuple[np.ndarray, list[str]]:
        """Return the target's values, none of them missing, and the names of its columns."""
        raise NotImplementedError

    def _code_target(self, values: np.ndarray, name: str, y: Any) -> tuple[np.ndarray, Labels | None]:
        """Return the values of the rows that count as numbers, and any classes. ``y`` is as it was given."""
        return values, None

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        exposure: Any = None,
        clusters: Any = None,
        *,
        format_2: bool = False,
    ) -> TrainingData:
        """Nothing is set on the estimator, so a failure keeps its last fit."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        check_choice("weight_kind", self.weight_kind, WEIGHT_KINDS)
        check_fdr(getattr(self, "fdr", None))
        whole, (values, names) = as_table(X), self._read_target(y)
        if len(values) != len(whole):
            raise ValueError(
                f"X has {len(whole)} rows and y has {len(values)}: inconsistent numbers of samples. "
                "Give one target value for each row."
            )
        by_row = self._checked_row_data(len(whole), exposure=exposure, clusters=clusters)
        check_row_order(whole, y=y, sample_weight=sample_weight, exposure=exposure, clusters=clusters)
        is_file = isinstance(whole, pd.DataFrame) and whole.index.name == FILE_ROW
        table, numbers = whole, pd.Index(row_numbers(whole), name=FILE_ROW if is_file else None)
        weights, notes = sample_weights(sample_weight, len(table)), []
        if weights is not None and not weights.all():
            kept = weights > 0
            table, values, weights, numbers = table[kept], values[kept], weights[kept], numbers[kept]
            by_row = {name: column[kept] for name, column in by_row.items()}
            notes.append(f"Left out {counted(int((~kept).sum()), 'row')} of weight 0.")
        values, labels = self._code_target(values, ", ".join(names), y)
        observed = _observed(values, self._row_weights(weights, labels, values), by_row)
        if (counts := observed.row_weights) is not None:
            notes.append(
                f"Rows are weighted, from {counts.min():.3g} to {counts.max():.3g}, and together "
                f"count as {counts.sum():,.0f}."
            )
        if has_durations := self._has_durations(y, exposure):
            notes.append("Durations of follow-up or exposure count as days.")
        groups, forced = getattr(self, "groups", None), getattr(self, "always_include", ())
        roles = {"target": values, "keep": forced, "groups": groups}
        encoder = InputEncoder.fit(
            table, weights, drop_reference=self._drop_reference_level, format_2=format_2, **roles
        )
        doubts = [*encoder.wild_notes(whole), *self._doubts(table, weights, clusters)]
        for doubt in doubts:
            warn(doubt)
        name_of = {key: None if one.name is None else str(one.name) for key, one in by_row.items()}
        return TrainingData(
            encoder.transform(table),
            observed,
            encoder,
            labels,
            *encoder.resolve(groups, forced),
            target_names=names,
            seed=seed_from(getattr(self, "random_state", None)),
            named_columns=_has_named_columns(table),
            column_labels=column_labels(table),
            notes=doubts + notes + encoder.notes,
            row_numbers=numbers,
            exposure_name=name_of.get("exposure"),
            clusters_name=name_of.get("clusters"),
            has_durations=has_durations,
        )

    def _checked_row_data(self, rows: int, **given: Any) -> dict[str, pd.Series]:
        columns = {name: column_of(one, name, rows) for name, one in given.items() if one is not None}
        for name in [name for name in columns if name not in self._row_data]:
            able = (
                "BNNClassifier" if name == "clusters" and hasattr(self, "predict_proba") else "BNNRegressor"
            )
            raise ValueError(f"{type(self).__name__} cannot fit {name}. Use {able}.")
        return columns

    def _has_durations(self, y: Any, exposure: Any) -> bool:
        return exposure is not None and holds_durations(column_of(exposure, "exposure", len(exposure)))

    def _row_weights(
        self, sample_weight: np.ndarray | None, labels: Labels | None, codes: np.ndarray
    ) -> np.ndarray | None:
        """Return how many rows each one counts as. Class weights are always relative."""
        weights = sample_weight
        if labels is not None:
            weights = with_class_weights(weights, getattr(self, "class_weight", None), labels, codes)
        if weights is not None and self.weight_kind == "relative":
            return as_evidence(weights)
        return weights if weights is None or weights is sample_weight else as_evidence(weights, sample_weight)

    def _doubts(self, table: Table, weights: np.ndarray | None, clusters: Any) -> list[str]:
        doubts = []
        if weights is not None and self.weight_kind == "counts":
            doubts.append(doubt_about_counts(weights))
        if clusters is None and "clusters" in self._row_data:
            doubts.append(doubt_about_independence(pd.DataFrame(table)))
        return list(filter(None, doubts))


def _observed(y: np.ndarray, weights: np.ndarray | None, by_row: dict[str, pd.Series]) -> Observed:
    exposure = checked_exposure(by_row["exposure"]) if "exposure" in by_row else None
    codes, labels = checked_clusters(by_row["clusters"]) if "clusters" in by_row else (None, ())
    return Observed(y, weights, exposure, codes, labels)


def _has_named_columns(table: Table) -> bool:
    """Apply scikit-learn's rule, which also refuses names that mix text and numbers."""
    probe = BaseEstimator()
    validate_data(probe, table, skip_check_array=True)
    return hasattr(probe, "feature_names_in_")
