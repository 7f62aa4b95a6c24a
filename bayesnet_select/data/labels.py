"""The target of a fit, checked: class labels, grades or numbers."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from bayesnet_select.data.limits import MAX_CLASSES
from bayesnet_select.data.messages import counted, listed, quoted, warn
from bayesnet_select.data.reading.numbers import parse_number
from bayesnet_select.data.reading.spelling import choose_levels, match_levels, tidy

_LABEL_DTYPES = {"boolean": bool, "integer": np.int64, "floating": float, "mixed-integer-float": float}
_NUMBERED_GRADE = re.compile(r"(-?\d+) ?(?:[-:=)]|\.(?!\d)) ?[^\W\d].*")  # This matches "1 - poor".
_DIGITS = re.compile(r"\d+(?:\.\d+)?")


@dataclass(frozen=True, eq=False)
class Labels:
    """The ``classes`` of a target, in the user's own type. A class's code is its position."""

    classes: np.ndarray

    @classmethod
    def fit(
        cls,
        values: Any,
        name: str | None = None,
        *,
        graded: bool = False,
        order: pd.Index | None = None,
        exact: bool = False,
    ) -> "Labels":
        """Find the classes among ``values``, and refuse a target that a classifier cannot learn.

        "Yes", "yes" and "yes." are one class, unless ``exact`` is true or ``order`` is given.
        Classes are sorted. ``graded`` ones follow ``order``, or else the numbers in their text.
        """
        name = name or target_names(values)[0]
        values = target_values(values, name)
        classes = np.sort(_plain_labels(pd.unique(values), name))
        if classes.dtype.kind in "OU" and order is None and not exact:
            classes = _merged(classes, Counter(values.tolist()), name)
        if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
            raise ValueError(
                f"Unknown label type: continuous. The target {quoted(name)} holds fractions, and a "
                "classifier needs classes. Use a regressor, or turn the values into text."
            )
        if len(classes) < 2:
            raise ValueError(
                f"The target {quoted(name)} has only one class, {listed(classes)}. "
                "A classifier needs rows from at least two."
            )
        if len(classes) > MAX_CLASSES:
            raise ValueError(
                f"The target {quoted(name)} has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
                "If it is continuous, use a regressor; otherwise merge the rare classes."
            )
        if order is not None:
            return cls(classes[np.argsort(order.get_indexer(pd.Index(classes)))])
        return cls(classes[np.argsort(_ranks(classes, name))] if graded else classes)

    def codes(self, y: Any) -> np.ndarray:
        """Return the code of each label in ``y``. Another spelling of a class has that class's code."""
        values = np.asarray(y).ravel().astype(object)
        classes = pd.Index(self.classes.astype(object))
        codes = classes.get_indexer(pd.Index(values))
        if (codes < 0).any() and self.classes.dtype.kind in "OU":
            unknown = pd.Series(values[codes < 0]).map(str)
            codes[codes < 0] = classes.get_indexer(unknown.map(match_levels(unknown, list(classes))))
        if (codes < 0).any():
            raise ValueError(
                f"Unknown labels: {listed(pd.unique(values[codes < 0]))}. "
                f"The classes are {listed(self.classes)}."
            )
        return codes.astype(np.int64)

    def __len__(self) -> int:
        return len(self.classes)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold."""
        return {"classes": self.classes.tolist(), "dtype": self.classes.dtype.str}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "Labels":
        return cls(np.array(saved["classes"], dtype=saved["dtype"]))


def _merged(classes: np.ndarray, counts: Mapping[str, int], name: str) -> np.ndarray:
    """Drop the classes that are only another spelling of a commoner one."""
    is_kept = np.isin(classes, choose_levels(counts, is_target=True))
    if not is_kept.all():
        warn(
            f"In the target {quoted(name)}, took {listed(classes[~is_kept])} for another spelling of the "
            "same class. To keep such classes apart, give it the category dtype."
        )
    return classes[is_kept]


def _ranks(classes: np.ndarray, name: str) -> np.ndarray:
    """Return a number for each grade, from text like "10", "stage 10" or "10 - best", or else raise."""
    if classes.dtype.kind not in "OU":
        return classes
    texts, ranks = [tidy(text) for text in classes], []
    if all(numbers := list(map(parse_number, texts))):
        ranks = [number.value(".") for number in numbers if number]
    elif all(numbered := list(map(_NUMBERED_GRADE.fullmatch, texts))):
        ranks = [float(found[1]) for found in numbered if found]
    elif len({_DIGITS.sub("0", text, count=1) for text in texts}) == 1:
        ranks = [float(found[0]) for found in map(_DIGITS.search, texts) if found]
    if len(set(ranks)) < len(classes):
        raise ValueError(
            f"The target {quoted(name)} holds the grades {listed(classes)}, whose order is not known. Give "
            "them lowest first, as pandas.Categorical(y, categories=[...], ordered=True), or with --levels "
            "on the command line."
        )
    return np.array(ranks)


def _categorical_dtype(y: Any) -> pd.CategoricalDtype | None:
    """Return the levels that a target's pandas, polars or Arrow type declares."""
    y = y.to_pandas() if hasattr(y, "to_pandas") else y
    dtype = y.dtypes.iloc[0] if isinstance(y, pd.DataFrame) else getattr(y, "dtype", None)
    if isinstance(dtype, pd.ArrowDtype):
        dtype = pa.array(y.iloc[:, 0] if y.ndim == 2 else y).to_pandas().dtype
    return dtype if isinstance(dtype, pd.CategoricalDtype) else None


def is_categorical(y: Any) -> bool:
    """Return whether the target's type declares its levels, so that none is a misspelling of another."""
    return _categorical_dtype(y) is not None


def grade_order(y: Any) -> pd.Index | None:
    """Return the levels of an ordered categorical, a polars Enum or an ordered Arrow dictionary, or None."""
    dtype = _categorical_dtype(y)
    return dtype.categories if dtype is not None and dtype.ordered else None


def _plain_labels(distinct: np.ndarray, name: str) -> np.ndarray:
    if distinct.dtype.kind in "biufU":
        return distinct
    inferred = pd.api.types.infer_dtype(distinct)
    if inferred == "string":
        return np.array([str(label) for label in distinct], dtype=object)
    if inferred in _LABEL_DTYPES:
        return distinct.astype(_LABEL_DTYPES[inferred])
    raise ValueError(
        f"Unknown label type: {inferred}. The target {quoted(name)} must be all text, all whole numbers "
        "or all booleans. Convert it with astype(str)."
    )


def target_names(y: Any) -> list[str]:
    """Return the names of the target's columns: ``y``, or ``y0``, ``y1``, ... where it has none."""
    if isinstance(y, pd.DataFrame):
        return [str(name) for name in y.columns]
    if isinstance(y, pd.Series):
        return ["y" if y.name is None else str(y.name)]
    shape = np.asarray(y).shape
    return [f"y{position}" for position in range(shape[1])] if len(shape) == 2 and shape[1] > 1 else ["y"]


def target_values(y: Any, name: str, multi_output: bool = False) -> np.ndarray:
    """Return ``y`` as an array with no missing or infinite value. It is a vector unless ``multi_output``."""
    if sparse.issparse(y):
        raise TypeError("A sparse target is not supported. Pass y.toarray().")
    values = np.asarray(y)
    if values.dtype.names:
        raise ValueError("y is a structured array, as censored times are. Use BNNSurvival for those.")
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        values = np.asarray(y, dtype=object)  # NumPy would turn a NaN among text into "nan".
    if values.ndim == 2 and values.shape[1] == 1 and not multi_output:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        values = values[:, 0]
    if values.ndim != 1 and not (multi_output and values.ndim == 2):
        hint = " For a time and an event, use BNNSurvival." * (values.shape[1:] == (2,))
        raise ValueError(
            f"y should be a 1d array, with one value for each row; got shape {values.shape}.{hint}"
        )
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: the target {quoted(name)} must be real.")
    _refuse_rows(pd.isna(values), name, "missing (NaN)")
    if values.dtype.kind in "fO":
        _refuse_rows((values == np.inf) | (values == -np.inf), name, "infinite (inf)")
    return values


def _refuse_rows(bad: np.ndarray, name: str, what: str) -> None:
    if bad.any():
        rows = np.unique(np.nonzero(bad)[0])
        raise ValueError(
            f"The target {quoted(name)} is {what} in {counted(len(rows), 'row')}, "
            f"first at position {rows[0]}. Drop those rows."
        )


def numeric_target(y: Any, name: str | None = None, multi_output: bool = False) -> np.ndarray:
    """Return a regression target as floats, in its own units and shape."""
    name = name or ", ".join(target_names(y))
    values = target_values(y, name, multi_output)
    try:
        if values.dtype.kind in "mM":
            raise TypeError("it holds times")
        numbers = values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The target {quoted(name)} is not numeric ({error}). Convert it, or use a classifier."
        ) from None
    _refuse_rows(~np.isfinite(numbers), name, "missing or infinite")
    if len(numbers) < 2:
        raise ValueError(f"Cannot learn from {counted(len(numbers), 'sample')}. Give more rows.")
    if (np.ptp(numbers, axis=0) == 0).any():
        raise ValueError(
            f"The target {quoted(name)} is constant: there is nothing to explain. Check the column."
        )
    return numbers
