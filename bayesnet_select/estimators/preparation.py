"""Checks and encodes the arguments of ``fit``, for every estimator."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import validate_data

from bayesnet_select.auto.assumptions import Request, assume, given_dependence
from bayesnet_select.auto.evidence import tempered, weight_design_effect
from bayesnet_select.auto.weights import evened
from bayesnet_select.checks import check_choice
from bayesnet_select.data.axes import check_row_order, column_labels
from bayesnet_select.data.directions import column_directions, input_directions
from bayesnet_select.data.encoding import InputEncoder, Table, as_table, named_frame
from bayesnet_select.data.grouping import find_input, wanted_inputs
from bayesnet_select.data.groups_of_rows import codes_of
from bayesnet_select.data.labels import Labels
from bayesnet_select.data.messages import FILE_ROW, counted, listed, quoted, row_numbers, warn
from bayesnet_select.data.observed import Observed
from bayesnet_select.data.row_data import (
    checked_clusters,
    checked_exposure,
    column_of,
    holds_durations,
    times_of,
)
from bayesnet_select.data.training import Assumptions, TrainingData
from bayesnet_select.data.weights import (
    WEIGHT_KINDS,
    are_frequencies,
    as_evidence,
    sample_weights,
    with_class_weights,
)
from bayesnet_select.estimators.parameters import seed_from
from bayesnet_select.results.inputs.selection import check_fdr


class PreparingEstimator(BaseEstimator):
    """A subclass says how its target is read, and which data by row it can fit."""

    _row_data: tuple[str, ...] = ()  # It may hold "exposure", "clusters" and "time".
    _has_random_effects = False  # Without them, rows that depend on each other count for less.
    _drop_reference_level = False  # See InputEncoder.fit.

    weight_kind = "auto"

    def _read_target(self, y: Any) -> tuple[np.ndarray, list[str]]:
        """Return the target's values, none of them missing, and the names of its columns."""
        raise NotImplementedError

    def _code_target(self, values: np.ndarray, name: str, y: Any) -> tuple[np.ndarray, Labels | None]:
        """Return the values of the rows that count as numbers, and any classes. ``y`` is as it was given."""
        return values, None

    def _fixes_evidence(self) -> bool:
        """Say whether the parameters decide how much the rows count, so that the fit must not change it."""
        return False

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        exposure: Any = None,
        clusters: Any = None,
        time: Any = None,
        *,
        format_2: bool = False,
    ) -> TrainingData:
        """Nothing is set on the estimator, so a failure keeps its last fit.

        With ``format_2``, the rows are taken as the release that wrote such a checkpoint took them.
        """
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
        given = {"exposure": exposure, "clusters": clusters, "time": time}
        frame, weights, notes = named_frame(whole), sample_weights(sample_weight, len(whole)), []
        by_row = self._checked_row_data(frame, given)
        check_row_order(whole, y=y, sample_weight=sample_weight, **given)
        kind = None if weights is None else self.weight_kind
        if weights is not None and kind == "auto":
            kind = "counts" if format_2 or are_frequencies(weights, frame, values) else "relative"
        numbers = pd.Index(row_numbers(whole), name=FILE_ROW if frame.index.name == FILE_ROW else None)
        if weights is not None and not weights.all():
            kept = weights > 0
            frame, values, weights, numbers = frame[kept], values[kept], weights[kept], numbers[kept]
            by_row = {name: column[kept] for name, column in by_row.items()}
            notes.append(f"Left out {counted(int((~kept).sum()), 'row')} of weight 0.")
        values, labels = self._code_target(values, ", ".join(names), y)
        observed = _observed(values, self._row_weights(weights, kind, labels, values), by_row)
        groups, forced = getattr(self, "groups", None), getattr(self, "always_include", ())
        directions = input_directions(list(frame), getattr(self, "monotonic_cst", None))

        def encode(leave_out: dict[str, str]) -> tuple[InputEncoder, np.ndarray]:
            encoder = InputEncoder.fit(
                frame,
                weights,
                drop_reference=self._drop_reference_level,
                target=values,
                keep=forced,
                groups=groups,
                monotone=directions,
                leave_out=leave_out,
                format_2=format_2,
            )
            return encoder, encoder.transform(frame)

        request = self._request(frame, observed, given, by_row, set(directions))
        # The lines of a table of frequencies are patterns, whose order and repeats say nothing of dependence.
        is_settled = (kind == "counts" or self._fixes_evidence()) and request.given is None
        if "clusters" in self._row_data and not (format_2 or is_settled):
            encoder, encoded, observed, assumed = assume(frame, observed, len(labels or ()), request, encode)
        else:
            (encoder, encoded), own = encode({}), request.given
            assumed = Assumptions(own.kind, own.source) if own else Assumptions()
        population = None
        if kind == "relative" and self._has_random_effects and not (format_2 or self._fixes_evidence()):
            assert weights is not None
            if (needed := evened(weights, encoded, observed, len(labels or ()))) is not None:
                population = observed.counts
                observed = observed._replace(row_weights=as_evidence(population * needed / weights))
        if labels is not None and observed.row_weights is not None and not format_2:
            factor = weight_design_effect(observed, weights if kind == "counts" else None)
            assumed = assumed.counting_less(factor, "a few rows carry large weights")
        observed = tempered(observed if self._has_random_effects else Observed(*observed[:2]), assumed.factor)
        if weights is not None:
            meaning = "frequencies" if kind == "counts" else "relative, as survey weights are"
            notes.append(f"The weights are taken as {meaning}.")
        if population is not None:
            notes.append(
                "The weights are very unequal, and mostly say nothing of the target that the inputs do not. "
                "So the fit uses more even ones. Effects and scores are averaged with those that were given."
            )
        if (counts := observed.row_weights) is not None:
            notes.append(
                f"Rows are weighted, from {counts.min():.3g} to {counts.max():.3g}, and together "
                f"count as {counts.sum():,.0f}."
            )
        if has_durations := self._has_durations(y, exposure):
            notes.append("Durations of follow-up or exposure count as days.")
        for sign, verb in ((1, "fall"), (-1, "rise")):
            if named := [name for name, direction in directions.items() if direction == sign]:
                notes.append(
                    f"By request, the prediction cannot {verb} as these rise: {listed(named, limit=30)}."
                )
        for note in (far_values := encoder.wild_notes(whole)):
            warn(note)
        name_of = {key: None if one.name is None else str(one.name) for key, one in by_row.items()}
        return TrainingData(
            encoded,
            observed,
            encoder,
            labels,
            *encoder.resolve(groups, forced),
            target_names=names,
            seed=seed_from(getattr(self, "random_state", None)),
            named_columns=_has_named_columns(whole),
            column_labels=column_labels(whole),
            notes=far_values + notes + encoder.notes,
            row_numbers=numbers,
            exposure_name=name_of.get("exposure"),
            clusters_name=name_of.get("clusters", assumed.column if assumed.kind == "clusters" else None),
            weight_kind=kind,
            assumptions=assumed,
            has_durations=has_durations,
            directions=column_directions(encoder.codings, directions),
            population=population,
        )

    def _checked_row_data(self, table: pd.DataFrame, given: dict[str, Any]) -> dict[str, pd.Series]:
        """Return a column for each argument that holds values, or names a column of X."""
        columns = {}
        for name, values in given.items():
            if values is None or values is False:
                continue
            if name not in self._row_data:
                able = "BNNRegressor" if name == "exposure" or not is_classifier(self) else "BNNClassifier"
                raise ValueError(f"{type(self).__name__} cannot fit {name}. Use {able}.")
            if isinstance(values, str) and name != "exposure":
                values = table[find_input(values, list(table), name, by_position=False)]
            columns[name] = column_of(values, name, len(table))
        if {"clusters", "time"} <= columns.keys():
            raise ValueError(
                "A fit has clusters or a drift in time, but not both. For a panel, give the clusters, and "
                "keep the time as an input."
            )
        return columns

    def _request(
        self,
        table: pd.DataFrame,
        observed: Observed,
        given: dict[str, Any],
        by_row: dict[str, pd.Series],
        monotone: set[str],
    ) -> Request:
        dependence = None
        for kind in {"clusters", "time"} & by_row.keys():
            values = times_of(by_row[kind]) if kind == "time" else np.asarray(observed.clusters)
            name = by_row[kind].name
            # New rows are looked up by the column of X that the values came from, if there is one.
            is_column = isinstance(given[kind], str)
            if kind == "time" and str(name) in table:
                is_column = (codes_of(table[str(name)]) == codes_of(by_row[kind])).all()
            if is_column and str(name) in monotone:
                raise ValueError(
                    f"{quoted(name)} is both in monotonic_cst and the {kind}, whose effects could go either "
                    "way. Leave it out of one."
                )
            dependence = given_dependence(kind, values, name, str(name) if is_column else None)
        wanted = wanted_inputs(
            list(table), getattr(self, "groups", None), getattr(self, "always_include", ())
        )
        denied = [kind for kind in ("clusters", "time") if given[kind] is False]
        has_slopes = str(getattr(self, "cluster_slopes", None)) == "auto"
        counts_copies = self.weight_kind == "counts"
        return Request(
            dependence,
            denied,
            wanted | monotone,
            counts_copies,
            self._has_random_effects,
            has_slopes,
            monotone,
        )

    def _has_durations(self, y: Any, exposure: Any) -> bool:
        return exposure is not None and holds_durations(column_of(exposure, "exposure", len(exposure)))

    def _row_weights(
        self, sample_weight: np.ndarray | None, kind: str | None, labels: Labels | None, codes: np.ndarray
    ) -> np.ndarray | None:
        """Return how many rows each one counts as. Class weights are always relative."""
        weights = sample_weight
        if labels is not None:
            weights = with_class_weights(weights, getattr(self, "class_weight", None), labels, codes)
        if weights is None or (kind == "counts" and weights is sample_weight):
            return weights
        return as_evidence(weights, sample_weight if kind == "counts" else None)


def _observed(y: np.ndarray, weights: np.ndarray | None, by_row: dict[str, pd.Series]) -> Observed:
    exposure = checked_exposure(by_row["exposure"]) if "exposure" in by_row else None
    codes, labels = checked_clusters(by_row["clusters"]) if "clusters" in by_row else (None, ())
    return Observed(y, weights, exposure, codes, labels)


def _has_named_columns(table: Table) -> bool:
    """Apply scikit-learn's rule, which also refuses names that mix text and numbers."""
    probe = BaseEstimator()
    validate_data(probe, table, skip_check_array=True)
    return hasattr(probe, "feature_names_in_")
