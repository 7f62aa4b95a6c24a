"""What every estimator shares once it is fitted. All of its fitted state is in the trace.

A subclass's ``fit`` is::

    data = self._prepare(X, y, sample_weight, exposure, clusters)
    idata = ...  # Sample, from data.X, data.observed, data.groups, data.forced and data.seed.
    self._stamp(idata, data)
    self._warn_if_unsound()
    return self

Its ``_restore(idata)`` sets any other fitted attribute from the trace alone, since loading calls it too.
Its predictions start from ``self._encode(X)``.
One that selects inputs puts ``selector.InputSelectorMixin`` first among its bases.
"""

import os
import platform
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from bayesnet_select import __version__
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.data.axes import check_column_order, check_row_order
from bayesnet_select.data.encoding import InputEncoder, Table, as_table
from bayesnet_select.data.grouping import as_list, group_members
from bayesnet_select.data.labels import Labels, is_categorical, numeric_target, target_names, target_values
from bayesnet_select.data.messages import warn
from bayesnet_select.data.training import TrainingData
from bayesnet_select.estimators.parameters import shown, to_json
from bayesnet_select.estimators.preparation import PreparingEstimator
from bayesnet_select.estimators.saving import save
from bayesnet_select.results.explanation.shapley import explanation
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.given_names import renamed
from bayesnet_select.results.inputs.relevance import relevance
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.prediction.ensemble import Ensemble
from bayesnet_select.results.prediction.network import NewRows
from bayesnet_select.results.record import FitRecord
from bayesnet_select.results.upgrade import upgrade
from bayesnet_select.results.verdict import ConvergenceWarning, Verdict

if TYPE_CHECKING:
    from bayesnet_select.results.sql.export import Export

_DERIVED = ("_model", "_parsed")  # These are made from the trace, and do not survive the standard pickle.


class TraceEstimator(PreparingEstimator):
    """An estimator whose whole fitted state is ``idata_``."""

    idata_: Trace
    encoder_: InputEncoder

    def relevance(self, *, output: str | None = None) -> pd.DataFrame:
        """A table by input, most relevant first. ``output`` keeps to one output, such as "spread"."""
        return renamed(relevance(self._fit, output=output), self._record)

    def diagnose(self) -> Verdict:
        """Whether the run can be trusted, and if not, what to change."""
        return self._fit.verdict()

    @property
    def weight_kind_(self) -> str | None:
        """How ``sample_weight`` was taken: ``"counts"``, ``"relative"``, or None if there was none."""
        return self._record.weight_kind

    def report(
        self,
        path: str | os.PathLike[str],
        title: str | None = None,
        labels: Mapping[str, str] | None = None,
        notes: str | Iterable[str] | None = None,
        inputs: Iterable[str] | None = None,
        *,
        positive: Any = None,
    ) -> Path:
        """Write the findings as one HTML file that opens offline. See ``bayesnet_select.report``."""
        from bayesnet_select.report.page import report

        return report(
            self._fit, path, title=title, labels=labels, notes=notes, inputs=inputs, positive=positive
        )

    def predict_draws(self, X: Any) -> xr.DataArray:
        """Each draw's mean of the target, or its class probabilities, by ``chain``, ``draw`` and ``row``."""
        predictor = self._fit.predictor_with(int(np.prod(self._fit.draw_shape)))
        return self._labelled(predictor.by_draw(self._encode(X)), X)

    def explain(
        self, X: Any, *, label: Any = None, exposure: Any = None, clusters: Any = None
    ) -> pd.DataFrame:
        """Why each row gets its prediction: a Shapley value for each input or group, and the ``baseline``.

        A row of the result sums to the prediction, which for a classifier is the probability of ``label``, by
        default the last class. The baseline is the mean prediction for the training rows. ``exposure`` and
        ``clusters`` are as in ``predict``, and each gets a column, as does the time of a drift.
        """
        if isinstance(X, pd.Series):
            raise ValueError(
                "X is a Series, and must be a table. For one row, use two brackets: X.iloc[[0]]."
            )
        table = explanation(self._ensemble().for_label(label), self._new_rows(X, exposure, clusters))
        given = self._record.given_names
        table.columns = pd.Index([given.get(name, name) for name in table], tupleize_cols=False)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    def export(
        self,
        path: str | os.PathLike[str],
        table: str = "rows",
        dialect: str = "sqlite",
        *,
        schema: str | None = None,
        keep: str | Iterable[str] = (),
        label: Any = None,
        exposure: str | None = None,
        clusters: str | bool | None = None,
        missing: Any = (),
    ) -> "Export":
        """Write one SQL query that gives each row of ``table`` its ``prediction``, from its raw columns.

        ``dialect`` is "sqlite", "duckdb" or "postgres". ``keep`` names columns to copy, such as a key. A
        classifier gives the probability of ``label``, by default the last class. ``exposure`` and
        ``clusters`` name columns of the table, and ``clusters=False`` leaves the clusters' labels out of the
        query. ``missing`` lists codes, such as -999, that the table has in place of NULL.

        The query averages a few draws. The result and the file state its ``largest_gap`` from ``predict``.
        """
        from bayesnet_select.results.sql.export import Source, export

        source = Source(table, schema, as_list(keep), exposure, clusters, as_list(missing))
        return export(self._ensemble().for_label(label), path, dialect, source)

    def _ensemble(self) -> Ensemble:
        raise NotImplementedError

    def _new_rows(self, X: Any, exposure: Any, clusters: Any) -> NewRows:
        for name, given in (("exposure", exposure), ("clusters", clusters)):
            if given is not None:
                raise ValueError(f"{type(self).__name__} predicts without {name}. Leave it out.")
        return NewRows(self._encode(X))

    def _labelled(self, values: np.ndarray, X: Any) -> xr.DataArray:
        """Split (draw, row, column) by chain, and label its axes."""
        values = values.reshape(*self._fit.draw_shape, *values.shape[1:])
        coords: dict[str, Any] = dict(
            zip(("chain", "draw", "row"), map(np.arange, values.shape), strict=False)
        )
        if isinstance(X, pd.DataFrame):
            coords["row"] = X.index.to_flat_index().rename("row")
        if self._record.labels is not None:
            coords["class"] = self.classes_
        elif values.shape[-1] > 1:
            coords["output"] = self._record.outputs
        return xr.DataArray(values if len(coords) > 3 else values[..., 0], coords, list(coords), "prediction")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit as one netCDF file, which ``bayesnet_select.load`` and ``arviz.from_netcdf`` open."""
        save(self, path)

    def _read_target(self, y: Any) -> tuple[np.ndarray, list[str]]:
        names = target_names(y)
        return target_values(y, ", ".join(names), get_tags(self).target_tags.multi_output), names

    def _scored(self, metric: Callable[..., float], X: Any, y: Any, weights: Any, **row_data: Any) -> float:
        check_row_order(X, y=y, sample_weight=weights)
        return metric(self._as_predicted(y), self.predict(X, **row_data), sample_weight=weights)

    def _as_predicted(self, y: Any) -> Any:
        """Return a target as ``predict`` would write it."""
        return y

    def _stamp(self, idata: Trace, data: TrainingData, **extra: Any) -> None:
        """End ``fit``: put its record, with any ``extra`` fields, in the trace, and adopt that."""
        params = self.get_params(deep=False)
        if "random_state" in params:
            params["random_state"] = data.seed
        shared = {one.name: vars(data)[one.name] for one in fields(FitRecord) if one.name in vars(data)}
        record = FitRecord(
            estimator=type(self).__name__,
            params={name: to_json(value) for name, value in params.items()},
            settings={name: shown(value) for name, value in params.items()},
            target=", ".join(data.target_names),
            members=group_members(data.encoder.inputs, params.get("groups")),
            rows=len(data.X),
            from_file=data.row_numbers.name is not None,
            versions=_versions(),
            **shared | extra | _recorded(data, extra.get("reasons", {})),
        )
        self._adopt(record.stamp(idata))

    def _add_notes(self, notes: list[str]) -> None:
        """Record what was done to the data before they reached ``fit``."""
        self._adopt(replace(self._record, notes=[*notes, *self._record.notes]).stamp(self.idata_))

    def _adopt(self, idata: Trace) -> None:
        """Become the fit that a stamped trace holds."""
        self.__dict__.pop("_model", None)
        self.idata_, self._parsed = idata, as_fit(idata)
        record = self._record
        self.encoder_, self.n_features_in_ = record.encoder, len(record.encoder.inputs)
        if record.named_columns:
            self.feature_names_in_ = np.array(self.encoder_.inputs, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if record.labels is not None:
            self.classes_ = record.labels.classes
        self._restore(idata)

    def _restore(self, idata: Trace) -> None:
        """Set the subclass's own fitted attributes from the trace."""

    def _warn_if_unsound(self) -> None:
        verdict = self.diagnose()
        if not verdict.ok:
            warnings.warn(str(verdict), ConvergenceWarning, stacklevel=3)

    def _encode(self, X: Any) -> np.ndarray:
        """Return new rows as the network sees them."""
        table = self._check_columns(X)
        for note in self.encoder_.wild_notes(table):
            warn(note)
        return self.encoder_.transform(table)

    def _check_columns(self, X: Any) -> Table:
        check_is_fitted(self)
        table = as_table(X)
        validate_data(self, table, reset=False, skip_check_array=True)
        if self._record.column_labels:
            check_column_order(table, self.encoder_.inputs)
        return table

    @property
    def _fit(self) -> Fit:
        """The trace as the results read it. It is parsed once, unless the user has replaced ``idata_``."""
        check_is_fitted(self)
        return self._parsed if self._parsed.idata is self.idata_ else as_fit(self.idata_)

    @property
    def _record(self) -> FitRecord:
        check_is_fitted(self)
        assert self._parsed.record is not None
        return self._parsed.record

    def _by_column(self, values: Any) -> np.ndarray:
        """Spread a value for each input or group over the columns of X. A column that was left out has 0."""
        by_input = {name: values[group] for group, names in self._record.members.items() for name in names}
        return np.array([by_input[name] * (name in self.encoder_.codings) for name in self.encoder_.inputs])

    def __sklearn_is_fitted__(self) -> bool:
        return "idata_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self._adopt(upgrade(self.idata_))

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_inner(self) -> str:
        if not self.__sklearn_is_fitted__():
            return super()._repr_html_inner()
        from bayesnet_select.report.page import summary_html

        return summary_html(self._fit)


class TraceClassifier(ClassifierMixin, TraceEstimator):
    """A subclass gives ``fit`` and ``predict_proba``, with a column for each of ``classes_``."""

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row, in the labels of the training data."""
        most_probable = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_probable]

    def predict_log_proba(self, X: Any, **row_data: Any) -> np.ndarray:
        """The logarithm of ``predict_proba``, which takes the same arguments."""
        return np.log(self.predict_proba(X, **row_data))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of ``predict``."""
        return self._scored(accuracy_score, X, y, sample_weight)

    def _code_target(self, values: np.ndarray, name: str, y: Any) -> tuple[np.ndarray, Labels | None]:
        labels = Labels.fit(values, name, exact=is_categorical(y), **self._grading(y))
        return labels.codes(values), labels

    def _as_predicted(self, y: Any) -> Any:
        assert self._record.labels is not None
        return respelled(y, self._record.labels)

    def _grading(self, y: Any) -> dict[str, Any]:
        """Return the arguments of ``Labels.fit`` that give the classes an order, if they have one."""
        return {}


class TraceRegressor(RegressorMixin, TraceEstimator):
    """A subclass gives ``fit`` and ``predict``. With the ``multi_output`` tag, y may be a matrix."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of ``predict``."""
        return self._scored(r2_score, X, y, sample_weight)

    def _code_target(self, values: np.ndarray, name: str, y: Any) -> tuple[np.ndarray, Labels | None]:
        return numeric_target(values, name, multi_output=True), None


def _recorded(data: TrainingData, reasons: dict[str, str]) -> dict[str, Any]:
    """Return the fields of the record that say what was assumed of the rows."""
    assumed, reasons, notes = data.assumptions, dict(reasons), list(data.notes)
    if assumed.kind and assumed.reason:
        reasons[assumed.kind] = assumed.reason
        notes.append(f"{assumed.reason[0].upper()}{assumed.reason[1:]}, and the model allows for that.")
    if assumed.factor > 1:
        reasons["evidence"] = assumed.cause
        notes.append(
            f"The data count {assumed.factor:.1f} times less than they seem to, since {assumed.cause}."
        )
    fields: dict[str, Any] = {"reasons": reasons, "notes": notes, "doubts": list(assumed.doubts)}
    if assumed.kind:
        fields |= {f"{assumed.kind}_source": assumed.source, "lookup_column": assumed.column}
    return fields | {
        "time_name": assumed.column if assumed.kind == "time" else None,
        "tempering": assumed.factor,
    }


def respelled(y: Any, labels: Labels) -> np.ndarray:
    """Return each label in its class's spelling and type. With an unknown label, all stay as they are."""
    try:
        return labels.classes[labels.codes(y)]
    except ValueError:
        return np.asarray(y).ravel()


@cache
def _versions() -> dict[str, str]:
    libraries = ("pymc", "pytensor", "arviz", "numba", "numpy", "scipy", "pandas", "scikit-learn")
    ours = {"bayesnet-select": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in libraries}
