import datetime
import json
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.messages import DataWarning


@pytest.fixture
def table():
    return pd.DataFrame(
        {
            "size": [1.0, 2.0, 3.0, 6.0, 3.0, 3.0],
            "gappy": pd.array([1, None, 3, 5, None, 3], dtype="Int64"),
            "colour": ["red", "blue", "green", "red", None, "red"],
            "flag": [True, False, True, False, True, False],
            "day": pd.date_range("2024-01-01", periods=6),
        }
    )


def encoded(X, **options):
    encoder = InputEncoder.fit(X, **options)
    return pd.DataFrame(encoder.transform(X), columns=encoder.columns)


def test_each_kind_of_input_gets_its_columns(table):
    assert InputEncoder.fit(table).columns_of == {
        "size": ["size"],
        "gappy": ["gappy", "gappy (missing)"],
        "colour": ["colour=blue", "colour=green", "colour=red", "colour (missing)"],
        "flag": ["flag=True"],
        "day": ["day"],
    }


def test_values_are_standardised_and_gaps_take_the_training_mean(table):
    found = encoded(table)
    assert_allclose(found["size"], (table["size"] - 3) / np.sqrt(14 / 6), atol=1e-12)
    assert_allclose(found["gappy"], np.array([-2, 0, 0, 2, 0, 0]) / np.sqrt(2), atol=1e-12)
    assert_array_equal(found["gappy (missing)"] > 0, table["gappy"].isna())
    assert_allclose(found["flag=True"], [1, -1, 1, -1, 1, -1])
    assert_allclose(found["day"], (np.arange(6) - 2.5) / np.arange(6).std())
    assert_allclose(found.mean(), 0, atol=1e-12)


def test_dropping_the_reference_level_gives_full_rank():
    X = pd.DataFrame({"colour": ["red", "blue", "green", "red", None, "red"]})
    found = encoded(X, drop_reference=True)
    assert list(found) == ["colour=blue", "colour=green", "colour (missing)"]
    assert np.linalg.matrix_rank(found) == 3


@pytest.mark.parametrize(("factor", "offset"), [(1e9, 0), (1, 1e9), (1e300, 0), (1e-300, 0)])
def test_units_and_offsets_do_not_matter(factor, offset):
    X = np.random.default_rng(0).normal(size=(200, 2))
    assert_allclose(encoded(X * factor + offset), encoded(X), atol=1e-6)


def test_weights_count_as_repeats(table):
    weights = [2, 1, 0, 3, 1, 1]
    weighted = InputEncoder.fit(table, weights)
    repeated = InputEncoder.fit(table.loc[table.index.repeat(weights)])
    assert_allclose(weighted.transform(table[:2]), repeated.transform(table[:2]))


def test_useless_inputs_are_left_out_by_name():
    X = pd.DataFrame({"id": list("abcdef"), "one": [0.3, 0.1 + 0.2] * 3, "same": "a", "void": np.nan})
    with pytest.warns(DataWarning) as caught:
        encoder = InputEncoder.fit(X)
    assert encoder.left_out == {
        "id": "id-like text",
        "one": "constant",
        "same": "constant",
        "void": "all missing",
    }
    assert all(f"'{name}'" in " ".join(str(warning.message) for warning in caught) for name in X)
    assert encoder.transform(X).shape == (6, 0)
    assert encoder.resolve() == ({}, [])


def test_a_constant_with_gaps_keeps_its_missingness():
    assert list(encoded(pd.DataFrame({"ticked": [1, None, 1, None]}))) == ["ticked (missing)"]


def test_encoded_names_never_collide():
    X = pd.DataFrame({"a": ["x", "y", "x"], "a=y": [1, 2, 4], "b": [1, None, 2], "b (missing)": [3, 2, 1]})
    assert list(encoded(X)) == ["a=y'", "a=y", "b", "b (missing)'", "b (missing)"]


def test_new_levels_and_new_gaps_take_the_average_with_a_warning(table):
    encoder = InputEncoder.fit(table)
    with pytest.warns(DataWarning, match="'colour'.*never seen.*'mauve'"):
        assert not encoder.transform(table.assign(colour="mauve"))[:, 3:6].any()
    with pytest.warns(DataWarning, match="'size' has 6 missing values"):
        assert not encoder.transform(table.assign(size=None))[:, 0].any()


def test_dtypes_may_differ_between_fit_and_predict(table):
    encoder = InputEncoder.fit(table)
    other = table.astype({"colour": "category", "flag": float, "size": str, "day": str})
    zoned = table.assign(day=table["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    for same in (
        other,
        zoned,
        table.astype(object).to_numpy(),
        table.convert_dtypes(dtype_backend="pyarrow"),
    ):
        assert_allclose(encoder.transform(same), encoder.transform(table))


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([datetime.date(2024, 1, day) for day in (1, 5, 9)], "date"),
        (pd.period_range("2024-01", periods=3, freq="M"), "date"),
        (pd.to_timedelta([1, 2, None], unit="h"), "number"),
        (pd.array([True, None, False], dtype="boolean"), "category"),
        (pd.Categorical([1, 2, 2], categories=[1, 2, 3]), "category"),
        (pd.cut([1, 2, 9], 2), "category"),
        ([str(number / 4) for number in range(12)], "number"),
        (["1", "2", "2"], "category"),
    ],
)
def test_less_common_dtypes(values, kind):
    X = pd.DataFrame({"a": values})
    assert InputEncoder.fit(X).codings["a"].kind == kind
    assert encoded(X).std().gt(0).all()


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_ordered_levels_keep_their_order_from_other_libraries(library):
    grades, rows = ["low", "mid", "high"], [2, 0, 1, 0]
    X = (
        pl.DataFrame({"a": pl.Series(np.take(grades, rows), dtype=pl.Enum(grades))})
        if library == "polars"
        else pa.table({"a": pa.DictionaryArray.from_arrays(rows, grades, ordered=True)})
    )
    assert InputEncoder.fit(X).codings["a"].order == tuple(grades)


def test_a_mixed_list_and_a_masked_array_keep_their_meaning():
    assert list(encoded([[1.5, "a"], [2.5, "b"], [4, "a"]])) == ["x0", "x1=b"]
    assert list(encoded(np.ma.masked_equal([[1], [2], [-9]], -9))) == ["x0", "x0 (missing)"]


def test_one_input_can_be_encoded_and_decoded_in_its_own_units(table):
    encoder = InputEncoder.fit(table, drop_reference=True)
    whole = encoder.transform(table)
    for name, coding in encoder.codings.items():
        assert_array_equal(coding.encode(table[name]), whole[:, encoder.slices[name]])
        assert_array_equal(
            coding.encode(coding.decode(whole[:, encoder.slices[name]])).round(9),
            coding.encode(table[name]).round(9),
        )


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [1, np.inf]}), "'a'.*inf.*row 1"),
        (pd.DataFrame({"a": [*map(str, range(20)), "oops"]}), "'a' holds numbers, but row 20 .*has 'oops'"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), "More than one column is named 'a'"),
        (pd.DataFrame({"a": [f"v{i}" for i in range(1001)] * 2}), "'a' has 1,001 levels"),
        (np.zeros((1, 50_001)), "50,001 columns"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(X, message):
    with pytest.raises(ValueError, match=message):
        InputEncoder.fit(X)


def test_a_matrix_too_large_for_memory_is_refused_before_it_is_made():
    encoder = InputEncoder.fit(np.eye(2))
    with pytest.raises(ValueError, match="GB of memory"):
        encoder.transform(np.broadcast_to(np.ones(2), (10**13, 2)))


def test_encoding_takes_little_more_memory_than_its_result():
    X = np.random.default_rng(0).normal(size=(20_000, 50))
    tracemalloc.start()
    InputEncoder.fit(X).transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * X.nbytes


def test_groups_and_forced_inputs_resolve_in_table_order(table):
    groups, forced = InputEncoder.fit(table).resolve({"both": ["flag", 1]}, ["day", "gappy"])
    assert list(groups) == ["size", "both", "colour", "day"]
    assert groups["both"] == ["gappy", "gappy (missing)", "flag=True"]
    assert forced == ["both", "day"]


@pytest.mark.parametrize(
    ("groups", "forced", "message"),
    [
        (None, "color", "unknown input, 'color'. Did you mean 'colour'"),
        (None, [5], "position 5"),
        ({"g": ["sise"]}, (), "group 'g'.*Did you mean 'size'"),
        ({"g": ["size"], "h": ["size"]}, (), "in two groups"),
        ({"flag": ["size"]}, (), "name of an input"),
        ({"g": []}, (), "empty"),
        ([["size"]], (), "must map"),
    ],
)
def test_bad_groups_are_refused(table, groups, forced, message):
    with pytest.raises(ValueError, match=message):
        InputEncoder.fit(table).resolve(groups, forced)


CELLS = [
    st.floats(-1e150, 1e150, allow_subnormal=False),
    st.integers(-(10**15), 10**15),
    st.sampled_from(["a", "b", "", "größe", "=1"]),
    st.booleans(),
    st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)),
]
COLUMNS = st.sampled_from(CELLS).flatmap(lambda cell: st.lists(cell | st.none(), min_size=8, max_size=8))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.dictionaries(st.text(max_size=3), COLUMNS, min_size=1, max_size=4))
def test_any_table_encodes_finitely_row_by_row_and_survives_json(columns):
    X = pd.DataFrame(columns)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        encoder = InputEncoder.fit(X)
    whole = encoder.transform(X)
    assert np.isfinite(whole).all()
    assert (np.ptp(whole, axis=0) > 0).all()
    assert len(set(encoder.columns)) == whole.shape[1]
    assert {*encoder.codings, *encoder.left_out} == set(X)
    loaded = InputEncoder.from_dict(json.loads(json.dumps(encoder.to_dict(), allow_nan=False)))
    assert loaded == encoder
    assert_array_equal(loaded.transform(X[3:4]), whole[3:4])
