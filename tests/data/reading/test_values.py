"""Numbers, dates and levels as people write them."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.data.reading.options import ReadOptions
from bayesnet_select.data.reading.tables import open_new_rows, read_training
from bayesnet_select.data.reading.tables import read_new_rows as typed_new_rows


@pytest.fixture
def column(tmp_path):
    def read(values, beside="1", delimiter=",", categorical=(), **options):
        with (tmp_path / "table.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [["a", "b", "y"], *([value, beside, "yes"] for value in values)]
            csv.writer(file, delimiter=delimiter).writerows(rows)
        return read_training(tmp_path / "table.csv", "y", ReadOptions(**options), categorical=categorical)[0][
            "a"
        ]

    return read


@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["1,234.5", "2,000", "1,00,000"], [1234.5, 2000, 100_000]),
        (["1.234,5", "2.000", "0,125"], [1234.5, 2000, 0.125]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["1.234", "1.000.000"], [1234, 1e6]),
        (["1.234", "12.500"], [1.234, 12.5]),
        (["\u22122", "(3.5)", "4-", "+5", "\uff11\uff12"], [-2, -3.5, -4, 5, 12]),
        (["$1,200.50", "-$3", "7"], [1200.5, -3, 7]),
        (["12%", "0,5 %"], [0.12, 0.005]),
        (["1,5E+03", "2e-2"], [1500, 0.02]),
        (["1", "None", ".", "#VALUE!"], [1, np.nan, np.nan, np.nan]),
    ],
)
def test_numbers(column, texts, values):
    assert_allclose(column(texts), values)


def read_new_rows(path, encoder, keep=()):
    return typed_new_rows(open_new_rows(path, encoder), encoder, keep)


def test_an_ambiguous_mark_is_settled_by_the_file_or_by_the_flag(column):
    assert list(column(["1,234"], beside="0.5")) == [1234]
    assert list(column(["1.234"], beside="0,5", delimiter=";")) == [1234]
    assert list(column(["1,234"], decimal=",")) == [1.234]
    assert list(column(["1.234"], decimal=",")) == [1234]
    for texts, delimiter in ((["5", "1,234"], ","), (["5", "1.234"], ";")):
        with pytest.raises(ValueError, match=r"'a' is ambiguous: row 3 has '1.234'.*--decimal"):
            column(texts, delimiter=delimiter)


def test_a_true_number_in_a_sheet_is_never_ambiguous(tmp_path):
    pd.DataFrame({"a": [1.234, 2.125], "b": ["1,5", "2,5"], "y": [0, 1]}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    assert read_training(tmp_path / "a.xlsx", "y")[0].to_numpy().tolist() == [[1.234, 1.5], [2.125, 2.5]]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["1", "2", "about 3", "4"], "holds numbers, but row 4 has 'about 3'.*--categorical"),
        (["1", "2", "10²"], "row 4 has '10²'"),
        ([*map(str, range(12)), *["<5"] * 20], "row 14 has '<5'"),
        (["1", "-inf"], "infinite.*row 3"),
        (["5%", "6%", "7"], "mixes units: row 4"),
        (["$5", "$6", "€7"], "mixes units: row 4"),
        ([f"{number} kg" for number in range(12)], "with a unit"),
        (["01/02/2024", "03/04/2024"], "row 2 has '01/02/2024'.*--date-order"),
        (["31/01/2024", "30/01/2024", "01/31/2024"], "holds dates, but row 4"),
        (["2024-01-31", "2024-01-30", "soon"], "holds dates, but row 4 has 'soon'"),
    ],
)
def test_a_cell_that_does_not_fit_is_reported_with_its_row(column, texts, message):
    with pytest.raises(ValueError, match=message):
        column(texts)


def test_flags_settle_stray_values(column):
    texts = ["1", "-999.0", "2", "ask", "-inf"]
    assert_allclose(column(texts, missing=("ASK", "-999", "inf")), [1, np.nan, 2, np.nan, np.nan])
    assert list(column(["007", "7", "3+"], categorical=["a"])) == ["007", "7", "3+"]


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-01-31", "2024-02-01T15:30:00Z"],
        ["2024/1/31", "2024-02-01 16:30+01:00"],
        ["31/01/2024", "01/02/2024 15:30"],
        ["1/31/24", "2/1/24 3:30 PM"],
        ["31.01.2024", "1.2.2024 15:30:00"],
        ["31-Jan-24", "February 1, 2024 15:30"],
    ],
)
def test_dates(column, texts):
    assert list(column(texts)) == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01 15:30")]


def test_the_flag_settles_the_order_of_day_and_month(column):
    assert [column(["01/02/2024"], date_order=order).iloc[0].month for order in ("dmy", "mdy")] == [2, 1]


def test_words_that_may_be_levels_are_not_missing_in_a_text_column(column):
    assert column(["None", "mild", "-", "Na", "NA", ""]).isna().tolist() == [False] * 4 + [True] * 2


def test_case_can_be_kept(column):
    assert list(column(["AA", "Aa", "aa"], keep_case=True)) == ["AA", "Aa", "aa"]


def test_new_rows_are_matched_by_name_and_typed_as_in_training(tmp_path):
    training = pd.DataFrame(
        {"Code": pd.Categorical(["1", "Aa", "aa", "NA"]), "size": [1.0, 2, 3, 4], "flag": [True, False] * 2}
    )
    (tmp_path / "new.csv").write_text("id,FLAG,size ,code\n007,TRUE,,1.0\n008,false,2,Aa\n009,true,3,NA\n")
    X, carried = read_new_rows(tmp_path / "new.csv", InputEncoder.fit(training), keep=["ID"])
    assert list(X) == ["Code", "size", "flag"]
    assert list(X["Code"]) == ["1", "Aa", "NA"]
    assert list(X["flag"]) == ["True", "False", "True"]
    assert carried.to_dict("list") == {"id": ["007", "008", "009"]}


def test_a_missing_column_is_named(tmp_path):
    (tmp_path / "new.csv").write_text("a,hieght\n1,2\n")
    with pytest.raises(ValueError, match=r"lacks 1 column of the fit: 'height'\. Did you mean 'hieght'"):
        read_new_rows(tmp_path / "new.csv", InputEncoder.fit(pd.DataFrame({"a": [1, 2], "height": [2, 1]})))


def test_a_one_column_file_keeps_its_missing_rows(tmp_path):
    table = pd.DataFrame({"body mass": [1.5, np.nan, 3]})
    table.to_csv(tmp_path / "new.csv", index=False)
    assert_allclose(read_new_rows(tmp_path / "new.csv", InputEncoder.fit(table))[0], table)


def test_a_spreadsheets_day_numbers_are_dates_where_the_fit_had_dates(tmp_path):
    encoder = InputEncoder.fit(pd.DataFrame({"joined": pd.to_datetime(["2023-01-01", "2024-01-01"])}))
    (tmp_path / "new.csv").write_text("id,joined\na,45176\nb,\nc,45176.75\n")
    with pytest.warns(DataWarning, match="45176 is 2023-09-07"):
        joined = read_new_rows(tmp_path / "new.csv", encoder)[0]["joined"]
    assert list(joined) == [pd.Timestamp("2023-09-07"), pd.NaT, pd.Timestamp("2023-09-07 18:00")]
    (tmp_path / "new.csv").write_text("id,joined\na,2023\n")
    with pytest.raises(ValueError, match="holds dates, but row 2 has '2023'"):
        read_new_rows(tmp_path / "new.csv", encoder)


def test_names_match_as_words_unless_that_is_ambiguous(tmp_path):
    encoder = InputEncoder.fit(pd.DataFrame({"body_mass": [1, 2], "cd4_": [2, 1]}))
    (tmp_path / "new.csv").write_text("Body Mass,CD4_,cd4\n5,6,7\n")
    assert read_new_rows(tmp_path / "new.csv", encoder)[0].to_numpy().tolist() == [[5, 6]]
    (tmp_path / "new.csv").write_text("Body Mass,body mass,cd4_\n5,6,7\n")
    with pytest.raises(ValueError, match="could be 'Body Mass'"):
        read_new_rows(tmp_path / "new.csv", encoder)


def test_full_width_letters_are_another_spelling(column):
    with pytest.warns(DataWarning, match="another spelling"):
        assert list(column(["ok", "\uff4f\uff4b", "ok", "m2", "m\u00b2"])) == [
            "ok",
            "ok",
            "ok",
            "m2",
            "m\u00b2",
        ]


def test_an_empty_row_among_new_rows_is_reported(tmp_path):
    encoder = InputEncoder.fit(pd.DataFrame({"a": [1, 2], "b": [2, 1]}))
    (tmp_path / "new.csv").write_text("\na,b\n1,2\n,\n3,4\n,\n\n")
    with pytest.warns(DataWarning, match="Skipped 1 empty row, first row 4"):
        assert len(read_new_rows(tmp_path / "new.csv", encoder)[0]) == 2


def test_a_value_past_the_limit_says_so(column):
    with pytest.raises(ValueError, match="Row 3 has a value of more than 131,072 characters"):
        column(["a", "b" * 140_000, "c"])


def test_currency_codes_are_read_and_units_are_refused(column):
    assert list(column(["USD 1.50", "2.25 USD"])) == [1.5, 2.25]
    with pytest.raises(ValueError, match="numbers with a unit: row 2 has '0kg'"):
        column([f"{mass}kg" for mass in range(12)])
    assert column([f"{seat}A" for seat in range(12)]).dtype == "category"


def test_a_repeated_header_is_no_row_of_data(tmp_path):
    (tmp_path / "joined.csv").write_text("a,y\nred,p\nblue,q\na,y\nred,q\n")
    with pytest.warns(DataWarning, match="1 repeat of the header, first in row 4"):
        assert list(read_training(tmp_path / "joined.csv", "y")[1]) == ["p", "q", "q"]


def test_durations_in_parquet_count_seconds_as_in_python(tmp_path):
    table = pd.DataFrame({"wait": pd.to_timedelta([1, None, 3, 7], unit="h")})
    table.to_parquet(tmp_path / "new.parquet")
    encoder = InputEncoder.fit(table)
    read = read_new_rows(tmp_path / "new.parquet", encoder)[0]
    assert_allclose(encoder.transform(read), encoder.transform(table))
