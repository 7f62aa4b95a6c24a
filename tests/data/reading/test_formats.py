"""Files of other programs give the CSV's table, or a message that names the cause."""

import io
import sys

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlwt

from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.labels import grade_order
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.data.reading.tables import read_training
from tests.data.reading.test_layouts import BODY, CLEAN, FRAME, assert_clean, read, workbook  # noqa: F401

# ruff: noqa: F811


@pytest.mark.parametrize("version", [114, 118])
def test_stata(read, version):
    table, content = FRAME.rename(columns={"größe": "size"}).astype({"y": "category"}), io.BytesIO()
    table.to_stata(content, version=version, write_index=False, convert_dates={"day": "td"})
    assert_clean(read(content.getvalue()).rename(columns={"size": "größe"}))


@pytest.fixture
def spss(tmp_path):
    coded = FRAME.assign(y=(FRAME["y"] == "yes") * 1.0, city=[1.0, 2, 1, 3, 3])
    labels = {"y": {0.0: "no", 1.0: "yes"}, "city": {1.0: "Köln", 2.0: "New York"}}
    pyreadstat.write_sav(coded, tmp_path / "table.sav", variable_value_labels=labels)
    return (tmp_path / "table.sav").read_bytes()


def test_spss_with_some_values_unlabelled(read, spss):
    table = read(spss)
    assert_clean(table.assign(city=table["city"].astype(str).replace("3", "Paris")))


def test_a_missing_package_is_named_and_so_is_damage(read, spss, monkeypatch):
    with pytest.raises(ValueError, match="an SPSS file, and cannot be read"):
        read(spss[:200])
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ImportError, match="pip install pyreadstat"):
        read(spss)


def test_an_old_workbook_with_a_title_and_two_sheets(read):
    book, content = xlwt.Workbook(), io.BytesIO()
    book.add_sheet("notes").write(0, 0, "Read me")
    sheet, day = book.add_sheet("data"), xlwt.easyxf(num_format_str="YYYY-MM-DD")
    for at, row in enumerate([["Survey"], list(FRAME), *FRAME.itertuples(index=False)]):
        for column, value in enumerate(row):
            if pd.notna(value):
                sheet.write(at, column, value, *[day] * isinstance(value, pd.Timestamp))
    book.save(content)
    with pytest.warns(DataWarning, match="row 2 as the header"):
        assert_clean(read(content.getvalue()))


def test_a_file_without_a_header(read):
    table = read(BODY, "column 4", header_row=0)
    assert_clean(table.set_axis(list(FRAME), axis=1))


def test_spaces_and_tabs_between_quoted_values(read):
    rows = "".join(f'"Land {i}" \t{i % 4} {i / 8}\t"{"ab"[i % 2]}"\n' for i in range(9))
    with pytest.warns(DataWarning, match="row numbers"):
        table = read('"rank" "y" "region"\n' + rows)
    assert table.iloc[5].to_dict() == {"rank": 1, "region": "b", "y": 0.625}


def test_times_with_dots_are_not_called_dates(read):
    with pytest.raises(ValueError, match=r"times of day: row 2 has '18\.00\.00'"):
        read("at,y\n18.00.00,1\n09.30.00,2\n12.11.10,3\n")


GRADES = ["poor", "fair", "good"]
GRADED = pd.DataFrame({name: pd.Categorical(["good", "poor", "fair", "good"], GRADES, True) for name in "ay"})
LABELS = {name: {1.0: "poor", 5.0: "fair", 10.0: "good"} for name in "ay"}
WRITERS = {
    "Stata": lambda path: GRADED.to_stata(path, write_index=False),
    "SPSS": lambda path: pyreadstat.write_sav(
        pd.DataFrame({name: [10.0, 1, 5, 10] for name in "ay"}), path, variable_value_labels=LABELS
    ),
    "Parquet": GRADED.to_parquet,
    "Parquet in row groups": lambda path: GRADED.to_parquet(path, row_group_size=1),
    "Arrow": GRADED.to_feather,
    "polars": pl.from_pandas(GRADED).cast(pl.Enum(GRADES)).write_parquet,
}


@pytest.mark.parametrize("source", WRITERS)
def test_grades_keep_the_order_that_the_file_holds(tmp_path, source):
    WRITERS[source](tmp_path / "table")
    X, y = read_training(tmp_path / "table", "y")
    assert list(y) == list(X["a"]) == list(GRADED["y"])
    assert list(grade_order(y)) == list(InputEncoder.fit(X).codings["a"].order) == GRADES


def test_durations_are_timedeltas_in_every_format(read):
    table = pd.DataFrame({"wait": pd.to_timedelta([1, None, 30, 48], unit="h"), "y": [0, 1, 0, 1]})
    rows = [
        ["wait", "y"],
        *([None if pd.isna(wait) else wait.to_pytimedelta(), y] for wait, y in table.to_numpy()),
    ]
    for content in (table.to_parquet(), table.to_csv(index=False), workbook(data=rows)):
        assert list(read(content)["wait"]) == list(table["wait"])
