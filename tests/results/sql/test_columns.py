"""The encoded columns that a database computes are those of ``InputEncoder.transform``."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.results.sql.cells import Cells
from bayesnet_select.results.sql.encoding import encoded_columns
from bayesnet_select.results.sql.query import query
from bayesnet_select.results.sql.terms import total
from tests.fixtures import make_v2_every_family as released
from tests.fixtures.databases import in_sqlite
from tests.fixtures.predicting import saved

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.DataWarning")
HOSTILE = [
    "it's",
    'a "b"',
    "x'); DROP TABLE rows; --",
    "\\'; SELECT 1; --",
    "ends in \\",
    "*/ $$ :a ?1 %s {b}",
    "two\nlines",
    "身長",
    "select",
    "v0",
]


def computed(database, encoder, rows, table="rows", missing=(), from_file=False):
    (dialect, run), cells = database, Cells(database[0], missing)
    terms = [one for coding in encoder.codings.values() for one in encoded_columns(coding, cells, from_file)]
    sql = query({f"c{at}": one for at, one in enumerate(terms)}, table, None, dialect)
    return run(sql, rows, table).to_numpy(dtype=float)


def assert_same(database, encoder, rows, **more):
    assert_allclose(
        computed(database, encoder, rows, **more), encoder.transform(rows), atol=1e-8, equal_nan=False
    )


def test_numbers_with_gaps_codes_and_long_tails(database):
    values = np.random.default_rng(0).normal(size=200)
    X = pd.DataFrame({name: values.copy() for name in ("plain", "gaps", "code", "tails")})
    X.loc[:5, "gaps"], X.loc[:5, "code"], X.loc[:3, "tails"] = np.nan, -999, [300, 900, 1e7, -400]
    X["whole"], X["amount"] = (3 * values).astype(int), np.exp(2 * values)
    X.loc[:5, "amount"], X.loc[6:9, "amount"] = np.nan, -999
    encoder = InputEncoder.fit(X)
    assert [len(one.far) > 0 for one in encoder.codings.values()] == [False, False, True, True, False, True]
    assert encoder.log_columns == {"amount (log)"}
    new = pd.DataFrame({name: [np.nan, -5000, -500, -7, 4, 50, 600, 5e6, 1e9] for name in X})
    assert_same(database, encoder, X)
    assert_same(database, encoder, new)
    assert_same(database, InputEncoder.fit(X, monotone=["code"]), new)


def test_the_old_formats_treat_wild_numbers_as_they_did(database):
    assert_same(database, saved("v2/every_family/student.nc").encoder_, released.NEW_ROWS)


def test_levels_in_other_spellings_and_types(database):
    X = pd.DataFrame(
        {
            "town": np.resize(["New York", "Évreux", "München", None], 60),
            "gene": np.resize(["AA", "Aa", "aa"], 60),
            "grade": pd.Categorical(np.resize([1, 2, 3], 60)),
            "flag": np.resize([True, False], 60),
        }
    )
    towns = [
        " new  york.",
        "New\xa0York\t",
        "\ufeffÉVREUX",
        "évreux",
        "MÜNCHEN!",
        "Mu\u0308nchen",
        "Rome",
        None,
    ]
    new = pd.DataFrame(
        {
            "town": towns,
            "gene": ["AA", "Aa ", "aa.", "aA", None, "", "AA", "aa"],
            "grade": [1, 2, 3, 4, np.nan, 1, 2, 3],
            "flag": [1, 0] * 4,
        }
    )
    for encoder in (InputEncoder.fit(X), InputEncoder.fit(X, drop_reference=True)):
        assert_same(database, encoder, X)
        assert_same(database, encoder, new)


def test_codes_and_the_words_of_a_file_are_missing(database):
    X = pd.DataFrame({"size": [1.5, np.nan, 3.0, np.nan, 7.0, 2.0], "kind": ["a", None, "b", None, "a", "b"]})
    coded = X.assign(size=X["size"].fillna(-9), kind=["a", "N/A", "b", "refused", "a", "b"])
    encoder = InputEncoder.fit(X)
    found = computed(database, encoder, coded, missing=["-9", "Refused"], from_file=True)
    assert_allclose(found, encoder.transform(X))


@pytest.mark.parametrize("zone", [None, "America/Chicago"])
def test_dates_have_their_calendar_parts(database, zone):
    rng = np.random.default_rng(0)
    times = pd.Series(pd.Timestamp("2019-01-01") + pd.to_timedelta(rng.integers(10**8, size=400), unit="s"))
    edges = ["2020-02-29 23:59:59", "2021-03-14 07:59", "2021-03-14 08:00", "1969-12-31 23:30", "2000-03-01"]
    new = pd.concat([times[:150], pd.Series(pd.to_datetime([*edges, None], format="ISO8601"))])
    if zone:
        times, new = (one.dt.tz_localize("UTC").dt.tz_convert(zone) for one in (times, new))
    encoder = InputEncoder.fit(times[times.dt.day_name() != "Sunday"].to_frame("when"))
    assert len(encoder.codings["when"].cycles) == 3
    assert_same(database, encoder, new.to_frame("when"))
    as_text = new.map(pd.Timestamp.isoformat, na_action="ignore").astype(object).to_frame("when")
    assert_allclose(computed(database, encoder, as_text), encoder.transform(new.to_frame("when")), atol=1e-8)


def test_names_and_levels_stay_text(database):
    X = pd.DataFrame({name: np.random.default_rng(0).normal(size=50) for name in HOSTILE})
    X[HOSTILE[2]] = np.resize(HOSTILE, 50)
    assert_same(database, InputEncoder.fit(X), X, table='my "rows"; --')


def test_more_levels_than_a_database_has_columns(postgres):
    dialect, run = "postgres", postgres  # It allows the fewest.
    level = Cells(dialect).number("level")
    indicators = [np.maximum(1 - abs(level - at), 0) for at in range(1700)]
    value = total([one * one * at for at, one in enumerate(indicators)])
    found = run(query({"value": value}, "rows", None, dialect), pd.DataFrame({"level": [3.0, 1699.0]}))
    assert found["value"].tolist() == [3, 1699]
    cells = Cells(dialect)
    with pytest.raises(ValueError, match="more than the 1,600 columns"):
        query({f"c{at}": cells.raw(f"c{at}") for at in range(1601)}, "rows", None, dialect)


def test_sqlite_refuses_what_it_would_misread():
    X = pd.DataFrame(
        {"size": [1.0, 5.0, 2.0], "day": pd.to_datetime(["2024-01-01", "2024-03-01", "2024-02-11"])}
    )
    encoder, sqlite = InputEncoder.fit(X), ("sqlite", in_sqlite)
    found = computed(sqlite, encoder, X.assign(size=["1", "", "2e0"]))
    assert_allclose(found, encoder.transform(X.assign(size=[1, np.nan, 2])))
    for rows, message in [
        (X.assign(size="1,500"), "Column size needs a number, but has 1,500"),
        (X.assign(day="01/02/2024"), "Column day needs a date"),
        (X.assign(day="2024-13-01"), "Column day needs a date"),
        (X.assign(day=19_000), "Column day needs a date"),
        (X.drop(columns="size"), "no such column"),
    ]:
        with pytest.raises(sqlite3.OperationalError, match=message):
            computed(sqlite, encoder, rows)


@pytest.mark.parametrize(("names", "message"), [(["a", "A"], "ignores case"), (["a\0"], "NUL character")])
def test_names_that_sql_cannot_hold_are_refused(names, message):
    X = pd.DataFrame({name: [1.0, 5.0, 2.0] for name in names})
    with pytest.raises(ValueError, match=message):
        computed(("sqlite", in_sqlite), InputEncoder.fit(X), X)
