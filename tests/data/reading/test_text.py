"""Text is typed by the same rules in a DataFrame as in a file, in training and for new rows."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from bayesnet_select.data.columns import read_column
from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.data.reading.tables import open_new_rows, read_new_rows, read_training

DAYS = pd.Series(pd.date_range("2001-01-01", periods=14, freq="QS"))


@pytest.fixture(params=["file", "DataFrame"])
def table(request, tmp_path):
    """Makes the training table of one column, ``a``, from its text."""

    def table(texts):
        X = pd.DataFrame({"a": list(texts)})
        if request.param == "DataFrame":
            return X
        X.assign(y=0.5).to_csv(tmp_path / "table.csv", index=False)
        return read_training(tmp_path / "table.csv", "y")[0]

    return table


def typed(X):
    return read_column("a", X["a"])[0]


def spelt(counts):
    return [text for text, count in counts.items() for _ in range(count)]


@pytest.mark.parametrize(
    "counts",
    [
        {"AA": 75, "Aa": 150, "aa": 75},
        {"AA": 250, "Aa": 48, "aa": 2},
        {"AA": 296, "Aa": 4},
        {"m": 100, "M": 100, "other": 100},
    ],
)
def test_common_spellings_of_an_input_stay_apart(table, counts):
    assert typed(table(spelt(counts))).value_counts().to_dict() == counts


@pytest.mark.parametrize(
    ("counts", "merged"),
    [
        ({"red": 100, "blue": 100, "RED": 2, "blue.": 1}, {"red": 102, "blue": 101}),
        ({"AA": 50, "Aa": 50, "aa": 50, "Aa.": 1}, {"AA": 50, "Aa": 51, "aa": 50}),
    ],
)
def test_a_rare_spelling_is_merged(table, counts, merged):
    with pytest.warns(DataWarning, match="another spelling"):
        assert typed(table(spelt(counts))).value_counts().to_dict() == merged


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%b-%Y",
        "%B %Y",
        "%b-%y",
        "%Y-%m",
        "%m/%Y",
        "%Y%m%dT000000",
        "%d.%m.%Y",
        "%a, %d %b %Y 00:00 GMT",
    ],
)
def test_dates_in_text_are_dates(table, form):
    assert list(typed(table(DAYS.dt.strftime(form)))) == list(DAYS)


@pytest.mark.parametrize(
    "texts",
    [
        [f"{code:03}xx" for code in range(60, 75)],
        [f"{code}xx" for code in range(95, 110)],
        [f"{code}x" for code in range(6000, 6015)],
        [*map(str, range(67100, 67115)), "671**"],
        [f"{code:05}" for code in range(9995, 10010)],
        [f"Decile {number}" for number in range(10, 25)],
        [f"{year}-{year + 1 - 2000:02}" for year in range(2000, 2015)],
    ],
)
def test_codes_are_levels(table, texts):
    assert list(typed(table(texts * 2))) == texts * 2


def test_numbers_in_text_are_numbers(table):
    texts = [*(f"${1000 * number + 0.5:,}" for number in range(12)), "n/a"]
    assert_array_equal(typed(table(texts)), [*(1000 * np.arange(12) + 0.5), np.nan])


def test_the_order_of_day_and_month_is_not_guessed(table):
    with pytest.raises(ValueError, match=r"either the day or the month.*(--date-order|to_datetime)"):
        typed(table(["01/02/2024", "03/04/2024"]))


@pytest.mark.parametrize(
    "dtype", [object, "string", pd.ArrowDtype(pa.string())], ids=["object", "string", "Arrow"]
)
def test_every_text_dtype_is_typed(dtype):
    assert list(typed(pd.DataFrame({"a": pd.Series(["2001Q2", None], dtype=dtype)}))) == [DAYS[1], pd.NaT]


def test_a_dataframe_s_levels_keep_their_text_and_a_categorical_is_left_alone():
    texts = [" north", "NA", "", " north"]
    assert list(typed(pd.DataFrame({"a": texts}))) == texts
    assert list(typed(pd.DataFrame({"a": pd.Categorical(["a", "a", "A", "b"])}))) == ["a", "a", "A", "b"]


def saved_encoder(X):
    return InputEncoder.from_dict(json.loads(json.dumps(InputEncoder.fit(X).to_dict())))


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_new_dates_are_read_in_the_order_of_the_training_rows(table, tmp_path, form):
    days = pd.DataFrame({"a": pd.to_datetime(["2024-01-02", "2024-01-31", "2024-03-04"])})
    encoder, new = (
        saved_encoder(table(days["a"].dt.strftime(form))),
        days[:1]["a"].dt.strftime(form).to_frame(),
    )
    new.to_csv(tmp_path / "new.csv", index=False)
    from_file = read_new_rows(open_new_rows(tmp_path / "new.csv", encoder), encoder)[0]
    for rows in (new, from_file):
        assert_array_equal(encoder.transform(rows), encoder.transform(days[:1]))
    with pytest.raises(ValueError, match="order of day and month"):
        encoder.transform(pd.DataFrame({"a": ["31/01/2024", "01/31/2024"]}))


def test_new_numbers_are_read_with_the_decimal_mark_of_the_training_rows():
    encoder = saved_encoder(pd.DataFrame({"a": [f"{200 * number},5" for number in range(12)]}))
    assert encoder.transform(pd.DataFrame({"a": ["1.234"]})) == encoder.transform(pd.DataFrame({"a": [1234]}))


def test_a_new_spelling_is_matched_only_if_it_can_be_one_level(table):
    encoder = saved_encoder(table(spelt({"AA": 9, "Aa": 9, "other": 9})))
    new, clean = pd.DataFrame({"a": ["OTHER", " Aa"]}), pd.DataFrame({"a": ["other", "Aa"]})
    assert_array_equal(encoder.transform(new), encoder.transform(clean))
    with pytest.warns(DataWarning, match="never seen in training: 'aa'"):
        encoder.transform(pd.DataFrame({"a": ["aa"]}))


def test_an_encoder_saved_without_a_notation_matches_levels_exactly():
    encoder = InputEncoder.fit(pd.DataFrame({"a": ["red", "blue"]}))
    old = replace(encoder, codings={"a": replace(encoder.codings["a"], notation=None)})
    with pytest.warns(DataWarning, match="never seen in training: 'RED'"):
        assert not old.transform(pd.DataFrame({"a": ["RED"]})).any()


def test_new_text_is_read_as_dates_where_the_fit_had_dates():
    encoder = InputEncoder.fit(DAYS.to_frame("a"))
    new = pd.DataFrame({"a": ["20010101", "Apr-2001", "2001-07-01"]})
    assert_array_equal(encoder.transform(new), encoder.transform(DAYS[:3].to_frame("a")))
