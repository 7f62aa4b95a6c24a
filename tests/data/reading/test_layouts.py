"""The same table, saved in the ways that people save tables."""

import gzip
import io
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesnet_select.data import limits
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.data.reading import cells
from bayesnet_select.data.reading.options import ReadOptions
from bayesnet_select.data.reading.tables import read_training

HEADER = "größe,city,day,y\n"
BODY = """1.5,Köln,2024-01-31,yes
1200.25,New York,2024-02-01,no
,Köln,2024-03-05,no
-2,Paris,2024-01-02,yes
7,Paris,2024-01-09,no
"""
CLEAN = HEADER + BODY
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.read_csv(io.StringIO(CLEAN), parse_dates=["day"])


@pytest.fixture
def read(tmp_path):
    def read(content, target="y", drop=(), **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        X, y = read_training(path, target, ReadOptions(**options), drop=drop)
        return X.assign(y=y).reset_index(drop=True)

    return read


def assert_clean(table):
    pd.testing.assert_frame_equal(table.astype({"city": str, "y": str}), FRAME, check_dtype=False)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


ROWS = [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()]
SILENT = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 2),
    "empty rows": "\n" + CLEAN.replace("no\n", "no\n\n,,,\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": FRAME.to_parquet(),
    "xlsx": workbook(data=ROWS),
    "xlsx after notes": workbook(notes=[["a", "b"], ["c", "d"]], data=[[], *([None, *row] for row in ROWS)]),
} | {
    f"missing as {word}": CLEAN.replace("\n,", f"\n{word},")
    for word in ("NA", "n/a", "NULL", "?", "-", "#DIV/0!")
}

ANNOUNCED = {
    "title": ("Survey, 2024\n\nExported,today\n" + CLEAN, "row 4 as the header"),
    "comment that names the target": ("# columns: a, b, c, y\n" + CLEAN, "row 2 as the header"),
    "note that names the target": ("Target,y,binary\n" + CLEAN, "row 2 as the header"),
    "xlsx title": (workbook(data=[["Survey"], [], *ROWS]), "row 3 as the header"),
    "two sheets": (workbook(a=ROWS, b=ROWS[:3]), "sheet 'a', and not 'b'"),
    "code page": (CLEAN.encode("cp1252"), "not UTF-8.*größe"),
    "pandas index": (FRAME.to_csv(), "'column 1'.*row numbers"),
    "pandas index read back": ("Unnamed: 0" + FRAME.to_csv(), "'Unnamed: 0'.*row numbers"),
    "R write.table": (FRAME.to_csv(sep=" ", na_rep="NA", index_label=False), "row numbers"),
    "Parquet index": (FRAME.set_axis([9, 2, 5, 4, 0]).to_parquet(), "row numbers"),
    "label case": (CLEAN.replace("09,no", "09, NO"), "'y', took 'NO'"),
    "total": (CLEAN + "1206.75,Total,,\n", "row 7, which sums up"),
    "dashes": (HEADER + "-,-,,\n" + BODY, "row 2, which holds only dashes"),
    "no target": (
        CLEAN + "1,Rome,2024-01-01,\n2,Rome,2024-01-01,NA\n",
        "Skipped 2 rows with no 'y', first row 7",
    ),
}

REFUSED = {
    "empty": ("\n", "empty"),
    "header only": (HEADER, "no rows of data"),
    "no header": ("1,2,3\n4,5,6\n", "no header: row 1.*--header-row 0"),
    "unquoted comma": (CLEAN.replace("New York", "York, UK"), "Row 3 has 5 values.*--skip-rows 3"),
    "footer": (CLEAN + "Source: our survey\n", "Row 7 has 1 value.*--skip-rows 7"),
    "open quote": (CLEAN.replace("New", '"New'), "Row 3 opens a quotation mark"),
    "open quote in the last column": (CLEAN.replace("01,no", '01,"no'), "Row 3 opens a quotation mark"),
    "units": ("a,b,y\nkg,cm,class\n1,2,p\n2,3,q\n3,4,q\n", "row 2 has 'kg'.*--skip-rows"),
    "same name twice": ("a,a,y\n1,2,0\n2,1,1\n", "More than one column is named 'a'"),
    "misspelt target": (CLEAN.replace(",y\n", ",yy\n"), "no column 'y'. Did you mean 'yy'"),
    "truncated xlsx": (workbook(data=ROWS)[:900], "damaged"),
    "truncated Parquet": (FRAME.to_parquet()[:300], "damaged"),
    "truncated gzip": (gzip.compress(CLEAN.encode())[:40], "damaged"),
    "xls": (b"\xd0\xcf\x11\xe0" + bytes(50), "old or password-protected"),
    "binary": (bytes(range(256)), "not a table"),
    "lists in Parquet": (FRAME.assign(city=[[1]] * 5).to_parquet(), "'city' holds list"),
}


@pytest.mark.parametrize("name", SILENT)
def test_it_reads_as_the_clean_file(read, name):
    assert_clean(read(SILENT[name]))


@pytest.mark.parametrize("name", ANNOUNCED)
def test_it_reads_as_the_clean_file_and_says_what_it_did(read, name):
    content, message = ANNOUNCED[name]
    with pytest.warns(DataWarning, match=message):
        assert_clean(read(content))


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_the_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(ValueError, match=message):
        read(content)


HEADLESS = {
    "mixed": (BODY, "yes"),
    "mostly words": (
        "Public,north,high,1.5\nPrivate,south,low,2\nPublic,north,high,3\nPublic,south,low,1\n",
        "high",
    ),
    "only words": ("red,round,yes\nred,long,no\ngreen,round,yes\ngreen,long,no\n", "y"),
    "a number as the target": ("1.5,2.5,1\n1.1,2.9,0\n1.9,2.1,1\n1.4,2.2,0\n", "1"),
    "a first row that counts up": ("1,2,3,yes\n2,2,1,no\n3,1,1,yes\n1,1,2,no\n", "yes"),
    "a target from a later row": (BODY, "no"),
    "xlsx": (workbook(data=ROWS[1:]), "yes"),
}


@pytest.mark.parametrize("name", HEADLESS)
def test_the_first_row_of_data_is_never_taken_for_the_names(read, name):
    with pytest.raises(ValueError, match="--header-row 0"):
        read(*HEADLESS[name])


@pytest.mark.parametrize(
    ("header", "row", "target"),
    [
        ("0,1,2,y", "{0},{0},{0},{1}", "y"),
        ("class,1,2,3", "{1},{0},{0},{0}", "class"),
        ("0,1,2", "{0},{0},{0}", "2"),
        ("2019,2020,2021", "{0},{0}.5,{0}", "2021"),
        ("400.5,401.5,class", "0.{0},0.{0}5,{1}", "class"),
        ("smoker,y", "{1},{1}", "y"),
    ],
)
def test_a_header_may_hold_numbers_or_a_word_of_its_column(read, header, row, target):
    rows = [row.format(at % 3, "ny"[at % 2]) for at in range(8)]
    assert len(read("\n".join([header, *rows]), target)) == 8


def test_flags_settle_the_layout(read):
    assert_clean(read("a,b,c,y\n" + HEADER + "cm,,,\n" + BODY + "The end\n", header_row=2, skip_rows=(3, 9)))
    assert_clean(read(CLEAN.replace(",", "~").encode("cp850"), separator="~", encoding="cp850"))
    assert_clean(read(workbook(a=ROWS[:3], b=ROWS), sheet="B"))
    assert_clean(read(FRAME.assign(**{"a, b": "x", "c": 1}).to_csv(index=False), drop=["a, b", "C"]))


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1251", ["Москва", "Новосибирск", "Екатеринбург"]),
        ("cp932", ["東京タワー", "おおさか", "名古屋です"]),
    ],
)
def test_other_code_pages_are_recognised(read, encoding, cities):
    with pytest.warns(DataWarning, match="not UTF-8"):
        table = read(("city,y\n" + "".join(f"{city},1\n" for city in cities)).encode(encoding))
    assert list(table["city"]) == cities


VISITS = "y,age,weight,income,ward,note\n" + "".join(
    f"{n % 2},{40 + 3 * n},{60 + 2 * n},{30_000 + 900 * n},{'AB'[n % 2]},{'late' if n else ''}\n"
    for n in range(12)
)


@pytest.mark.parametrize(("row", "missing"), [("1,50,70,31000,A", 1), ("1,50,70,31000", 2), ("1,50,70", 3)])
def test_a_row_that_lacks_its_last_values_is_padded(read, row, missing):
    with pytest.warns(DataWarning, match="fewer values than names in 1 row, first in row 14"):
        last = read(f"{VISITS}{row}\n").iloc[-1]
    assert last["weight"] == 70 and last.isna().sum() == missing


@pytest.mark.parametrize(
    "text",
    [f"{VISITS}{row}\n" for row in ("1,70,31000,A,late", "1,50,70,31000,late", "1,70,31000", "1,65")]
    + ["y,a,b\n0,1,2\n1,3\n", "y,a,b\n0,1\n1,3\n"],
    ids=["shifted", "a later level", "a later size", "either column", "few rows", "no full row"],
)
def test_a_row_that_may_lack_a_value_in_the_middle_is_refused(read, text):
    with pytest.raises(ValueError, match=r"Row \d+ has \d values.*Add a separator"):
        read(text)


def test_a_file_that_unpacks_past_the_memory_is_refused_before_it_is_unpacked(read, monkeypatch):
    monkeypatch.setattr(limits, "available_bytes", lambda: 10**8)
    text, book = b"1,2\n" * 2**23, io.BytesIO()
    with zipfile.ZipFile(book, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", text)
    # Both are damaged, which a reader that went to the end would report instead.
    for content in ((gzip.compress(text, 1) * 2)[:-20], book.getvalue()):
        with pytest.raises(ValueError, match="GB of memory"):
            read(content)


def test_a_last_row_named_average_is_a_summary_only_below_ids(read):
    with pytest.warns(DataWarning, match="row 14, which sums up"):
        assert len(read("a,y\n" + "".join(f"P{row},1\n" for row in range(12)) + "Average,1\n")) == 12
    assert len(read("a,y\n" + "Good,1\nPoor,0\n" * 6 + "Average,1\n")) == 13


def test_a_value_may_run_over_lines(read):
    assert list(read('a,b,y\n"one,\ntwo",1,0\nthree,2,1\n')["a"]) == ["one, two", "three"]


def test_the_limits_hold(read, monkeypatch):
    with pytest.raises(ValueError, match="limit of 50,000 columns"):
        read("y" + ",a" * 50_000 + "\n")
    monkeypatch.setattr(cells, "MAX_ROWS", 4)
    for content in (CLEAN, FRAME.to_parquet()):
        with pytest.raises(ValueError, match="limit of 4 rows"):
            read(content)


NUMBERS = st.floats(-1e12, 1e12) | st.integers(-5000, 5000).map(float) | st.just(float("nan"))
WORDS = st.sampled_from(["a b", "x,y", "p;q", 'say "hi"', "größe", "=1+1", "<b>"])


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(NUMBERS, WORDS, st.sampled_from(["yes", "no"])), min_size=1, max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (";", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, rows, marks, encoding, line_end):
    table = pd.DataFrame([(0.5, "first", "no"), *rows], columns=["value", "word", "y"])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    table.to_csv(
        path, index=False, sep=marks[0], decimal=marks[1], encoding=encoding, lineterminator=line_end
    )
    X, y = read_training(path, "y")
    pd.testing.assert_frame_equal(
        X.assign(y=y).astype(table.dtypes).reset_index(drop=True), table, check_exact=True
    )


@pytest.mark.filterwarnings("ignore::bayesnet_select.data.messages.DataWarning")
@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    st.lists(st.tuples(st.integers(0, len(CLEAN)), st.text(',;"\n\r \x00.-1e%yé', max_size=3)), max_size=6),
    st.integers(1, 160),
)
def test_a_mangled_file_is_read_or_refused_in_our_own_words(tmp_path_factory, edits, length):
    text = CLEAN
    for at, inserted in edits:
        text = text[:at] + inserted + text[at + 1 :]
    path = tmp_path_factory.getbasetemp() / "mangled.csv"
    path.write_bytes(text[:length].encode())
    try:
        X, y = read_training(path, "y")
    except ValueError as error:
        assert type(error) is ValueError
        assert str(error).endswith((".", "?"))
    else:
        assert len(X) == len(y) > 0
