import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesnet_select.data import examples
from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.messages import FILE_ROW, DataWarning
from bayesnet_select.data.wild import wild_limits

RNG = np.random.default_rng(0)
AGES = RNG.integers(18, 90, 200).astype(float)
SCORES = RNG.integers(1, 6, 200).astype(float)
INCOMES = RNG.lognormal(10, 0.7, 200)


@pytest.mark.parametrize(
    ("ordinary", "added", "limits"),
    [
        (AGES, [999999], (None, 999999)),
        (AGES, [-1e300, 1e308], (-1e300, 1e308)),
        (AGES, [5000, 7000, 61000], (None, 5000)),
        (AGES, [-999] * 150, (-999, None)),
        (AGES, [-99] * 20, (-99, None)),
        (AGES, [998] * 20 + [999] * 30, (None, 998)),
        (AGES + 1900, [0] * 40, (0, None)),
        (SCORES, [99] * 30, (None, 99)),
        (SCORES, [-9] * 30, (-9, None)),
        (INCOMES, [-999] * 10, (-999, None)),
    ],
)
def test_wild_cells_and_codes_are_found(ordinary, added, limits):
    assert wild_limits(np.append(ordinary, added)) == limits


@pytest.mark.parametrize(
    "values",
    [
        INCOMES,
        np.append(AGES, 99),
        np.repeat([0, 999.0], 50),
        np.repeat([0, 1, 10, 100.0], 25),
        np.append(AGES, AGES[:60] * 1000),
        np.append(np.zeros(500), INCOMES[:20]),
        np.append(RNG.normal(0, 200, 200).round(), -99),
        np.array([1, 2, 3, 1e6]),
    ],
    ids=["skewed", "an age", "two values", "doses", "two kinds", "mostly 0", "signed", "few rows"],
)
def test_ordinary_columns_are_left_alone(values):
    assert wild_limits(values) == (None, None)


@pytest.mark.parametrize("table", [examples.breast_cancer, examples.credit, examples.wisconsin])
def test_real_tables_raise_no_alarm(table):
    X, _ = table()
    assert InputEncoder.fit(X).wild_notes(X) == []


FAR = {
    "a mistake": [1e6],
    "a code": [-999] * 100,
    "real": [2000, 2500, 3100, 4000],
    "both sides": [-3000, -2000, 2000, 2500],
    "real, a mistake and a code": [2000, 2500, 3100, 1e9, -9999],
    "extreme": [-1e300, 1e308],
}


@pytest.fixture(params=FAR)
def far(request):
    X = pd.DataFrame({"age": [*AGES, np.nan, *FAR[request.param]]})
    return X, InputEncoder.fit(X)


def test_far_values_are_kept_and_leave_the_ordinary_rows_as_they_were(far):
    X, encoder = far
    encoded, plain = encoder.transform(X), InputEncoder.fit(AGES[:, None]).transform(AGES[:, None])
    assert_array_equal(encoded[:200, 0], plain[:, 0])
    assert np.abs(encoded).max() < 4.1
    assert encoder.codings["age"].missing == 1
    assert_array_equal(encoder.far_rows(encoded), X.index > 200)
    assert_allclose(encoder.codings["age"].decode(encoded), X["age"], rtol=1e-9)
    assert InputEncoder.from_dict(json.loads(json.dumps(encoder.to_dict()))) == encoder


def test_rows_with_a_code_get_the_mean_and_real_far_values_get_the_edge():
    coding = InputEncoder.fit(np.append(AGES, [-999, -998, *FAR["real"]])[:, None]).codings["x0"]
    assert_allclose(coding.encode([-999, -998, 2500])[:, 0], [0, 0, coding.encode([89])[0, 0]], atol=0.01)


def test_a_mistake_does_not_flatten_real_far_values():
    X = pd.DataFrame({"age": [*AGES, 2000, 2500, 3100, 1e9]})
    encoder = InputEncoder.fit(X)
    assert encoder.columns == ["age", "age (above 89)", "age (above 3100)"]
    assert (np.diff(encoder.transform(X)[199:203, 1]) > 0.5).all()


@pytest.mark.filterwarnings("ignore:.*far outside the training range")
@pytest.mark.parametrize("added", [[], FAR["a code"], FAR["real"], FAR["both sides"]])
def test_the_encoding_is_continuous_and_bounded(added):
    coding = InputEncoder.fit(np.append(AGES, added)[:, None]).codings["x0"]
    encoded = coding.encode(np.arange(-20_000, 20_000, 0.5))
    assert np.abs(np.diff(encoded, axis=0)).max() <= 0.501 / AGES.std()
    assert_array_equal(coding.encode([-1e50, 1e50]), encoded[[0, -1]])


def test_a_new_value_is_followed_for_the_width_of_the_training_range():
    encoder = InputEncoder.fit(pd.DataFrame({"age": np.arange(20.0, 81)}))
    with pytest.warns(DataWarning, match="'age' has 5000, -41 in 2 rows.* range of 20 to 80"):
        encoded = encoder.transform(pd.DataFrame({"age": [5000, -41, 139]}))
    assert encoder.codings["age"].decode(encoded) == pytest.approx([140, -40, 139])
    with pytest.raises(ValueError, match=r"'age' has 1\.7e\+308 in row 0.* too large"):
        encoder.transform(pd.DataFrame({"age": [1.7e308]}))


def test_a_date_that_stands_for_none_is_named_as_a_date():
    days = pd.Series(np.datetime64("2020-01-01", "D") + np.arange(200)).mask(SCORES == 1, "1900-01-01")
    (note,) = InputEncoder.fit(days.to_frame("seen")).wild_notes(days.to_frame("seen"))
    assert "'seen' has 1900-01-01 in" in note


@pytest.mark.parametrize(
    ("index", "named"),
    [
        (pd.Index([f"person {row}" for row in range(201)]), "row 200 (counting from 0),"),
        (pd.RangeIndex(7000, 7201), "row 200 (counting from 0),"),
        (pd.RangeIndex(2, 203, name=FILE_ROW), "row 202,"),
    ],
)
def test_a_note_gives_the_number_of_a_row_and_never_its_label(index, named):
    X = pd.DataFrame({"age": [*AGES, 999999]}, index)
    (note,) = InputEncoder.fit(X).wild_notes(X)
    assert f"'age' has 999999 in {named}" in note


def test_format_2_takes_far_values_for_missing_even_after_it_is_saved_again():
    wild, gap = (pd.DataFrame({"age": [*AGES, last], "id": range(201)}) for last in (999999, np.nan))
    encoder = InputEncoder.from_dict(InputEncoder.fit(wild, format_2=True).to_dict())
    with pytest.warns(DataWarning, match="treats as missing"):
        assert_array_equal(encoder.transform(wild), InputEncoder.fit(gap, keep="id").transform(gap))
    with pytest.warns(DataWarning, match="far outside"):
        encoded = encoder.codings["age"].encode([5000, -100, 139])
    assert encoder.codings["age"].decode(encoded) == pytest.approx([89, 18, 139])
