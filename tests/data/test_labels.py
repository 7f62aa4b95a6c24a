import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesnet_select.data.labels import Labels, grade_order, is_categorical, numeric_target
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.data.weights import sample_weights, with_class_weights


@pytest.mark.parametrize(
    "y",
    [
        np.array(["b", "a", "b"]),
        pd.Series(["größe", "=1", "größe"]),
        [True, False, True],
        np.array([2, 1, 2], dtype=np.int8),
        [1.0, -1.0, 1.0],
        pd.array([2, 1, 2], dtype="Int64"),
        pd.Categorical(["b", "a", "b"], categories=["unused", "b", "a"]),
    ],
)
def test_labels_keep_their_values_and_type_through_json(y):
    labels = Labels.fit(y)
    loaded = Labels.from_dict(json.loads(json.dumps(labels.to_dict())))
    assert_array_equal(loaded.codes(y), [1, 0, 1])
    assert loaded.classes.dtype == labels.classes.dtype
    decoded = loaded.classes[loaded.codes(y)]
    assert list(map(repr, decoded.tolist())) == list(map(repr, np.asarray(y).tolist()))


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a", "a"], "only one class"),
        ([0.5, 1.5], "fractions"),
        (["a", None, "b"], "missing.*position 1"),
        (pd.array([1, None, 2], dtype="Int64"), "missing"),
        ([0, np.inf], "infinite"),
        (["a", 1], "all text"),
        (range(201), "201 classes"),
    ],
)
def test_a_bad_class_target_is_named(y, cause):
    with pytest.raises(ValueError, match=f"'outcome'.*{cause}"):
        Labels.fit(pd.Series(y, name="outcome"))


def test_spellings_of_a_class_are_merged_however_common():
    y = ["Yes"] * 20 + ["yes"] * 19 + ["bad"] * 20 + ["bad."]
    with pytest.warns(DataWarning, match=r"took 'bad\.', 'yes'"):
        labels = Labels.fit(y)
    assert list(labels.classes) == ["Yes", "bad"]
    assert_array_equal(labels.codes(y), [0] * 39 + [1] * 21)
    assert len(Labels.fit(y, exact=is_categorical(pd.Categorical(y)))) == 4


def test_genotypes_are_not_merged_into_one_class():
    assert list(Labels.fit(["AA", "Aa", "aa"] * 9).classes) == ["AA", "Aa", "aa"]


GRADES = ["poor", "fair", "good"]
IN_ARROW = pa.DictionaryArray.from_arrays([2, 0, 1], GRADES, ordered=True)


@pytest.mark.parametrize(
    "y",
    [
        IN_ARROW.to_pandas(),
        IN_ARROW.to_pandas().to_frame(),
        IN_ARROW,
        pa.chunked_array([IN_ARROW]),
        pd.Series(pd.arrays.ArrowExtensionArray(IN_ARROW)),
        pl.Series(["good", "poor", "fair"], dtype=pl.Enum(GRADES)),
    ],
)
def test_grades_follow_the_order_that_their_type_holds(y):
    labels = Labels.fit(np.asarray(y).ravel(), graded=True, order=grade_order(y))
    assert list(labels.classes) == GRADES
    assert_array_equal(labels.codes(y), [2, 0, 1])


@pytest.mark.parametrize(
    "grades",
    [["2", "9", "10"], ["-2", "-1", "0.5"], ["stage 2", "stage 10"], ["2 - poor", "10 - best"], [-1, 2, 10]],
)
def test_digits_in_grades_are_ordered_as_numbers(grades):
    assert list(Labels.fit(grades[::-1], graded=True).classes) == grades


@pytest.mark.parametrize("y", [GRADES, pd.Categorical(GRADES), ["2 weeks", "1 month"]])
def test_grades_in_plain_words_need_their_order(y):
    with pytest.raises(ValueError, match=r"order is not known.*ordered=True.*--levels"):
        Labels.fit(y, graded=True, order=grade_order(y))


def test_a_nan_in_a_list_of_text_is_not_a_class():
    with pytest.raises(ValueError, match="missing"):
        Labels.fit(["a", np.nan, "b"])


@pytest.mark.parametrize(
    ("y", "cause"), [(["a", "b"], "not numeric"), ([2, 2], "constant"), ([1, None], "missing")]
)
def test_a_bad_numeric_target_is_named(y, cause):
    with pytest.raises(ValueError, match=f"'price' is {cause}"):
        numeric_target(pd.Series(y, name="price"))


def test_class_weights_multiply_sample_weights():
    labels, codes, weights = Labels.fit(["a", "b"]), np.array([0, 0, 1]), np.array([1.0, 5.0, 2.0])
    assert_allclose(with_class_weights(weights, {"b": 3}, labels, codes), [1, 5, 6])
    assert_allclose(with_class_weights(weights, "balanced", labels, codes), [4 / 6, 20 / 6, 4])
    with pytest.raises(ValueError, match="names 'B'"):
        with_class_weights(None, {"B": 3}, labels, codes)


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [0, 0], [1, 2, 3]])
def test_bad_sample_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        sample_weights(weights, 2)
