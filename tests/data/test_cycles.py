"""A date is encoded with the cycles that it can show, by its own clock."""

import json

import numpy as np
import pandas as pd
import pytest

from bayesnet_select import DataWarning
from bayesnet_select.data.date_parts import parts_of
from bayesnet_select.data.encoding import InputEncoder


def encoder_of(dates, **options):
    return InputEncoder.fit(pd.DataFrame({"date": dates}), **options)


def dates(freq, periods, start="2021-01-01", **options):
    return pd.Series(pd.date_range(start, periods=periods, freq=freq, **options))


@pytest.mark.parametrize(
    ("column", "cycles"),
    [
        (dates("D", 10), ""),
        (dates("D", 400), "weekday"),
        (dates("D", 730), "weekday season"),
        (dates("W", 150), "season"),
        (dates("MS", 24), "season"),
        (dates("BME", 60), "season"),
        (dates("QS", 40), "season"),
        (dates("YS", 60), ""),
        (dates("h", 30), ""),
        (dates("h", 72), "hour"),
        (dates("7h", 3000), "weekday season hour"),
        (dates("D", 400, tz="Europe/Paris").dt.tz_convert(None), "weekday"),
    ],
)
def test_only_cycles_that_repeat_get_columns(column, cycles):
    encoder = encoder_of(column)
    assert [cycle.name for cycle in encoder.codings["date"].cycles] == cycles.split()
    X = encoder.transform(column.to_frame("date"))
    np.testing.assert_allclose(X.mean(axis=0), 0, atol=1e-9)
    assert X.std(axis=0).min() > 0.5


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", "America/Chicago", "text"])
def test_the_parts_are_those_of_the_local_clock_also_after_saving(zone):
    local = dates("7h", 3000, tz="Asia/Tokyo" if zone == "text" else zone)
    column = (local.astype(str) if zone == "text" else local).mask(local.index == 5)
    encoder = InputEncoder.from_dict(json.loads(json.dumps(encoder_of(column).to_dict())))
    assert encoder == encoder_of(column)
    X, parts = encoder.transform(column.to_frame("date")), parts_of(encoder.codings["date"])
    expected = {"weekday": local.dt.day_name(), "season": local.dt.month_name(), "hour": local.dt.hour}
    for part, values in expected.items():
        decoded = pd.Series(parts[part].decode(X))
        assert decoded.drop(5).tolist() == values.drop(5).tolist() and pd.isna(decoded[5])
    for part in ("weekday", "hour"):
        columns = [encoder.columns.index(name) for name in parts[part].columns]
        np.testing.assert_allclose(parts[part].encode(expected[part][6:]), X[6:, columns])
    assert not X[5, :-1].any()


def test_a_midnight_written_with_its_offset_keeps_its_weekday_all_year():
    local = dates("D", 400, tz="Europe/Paris")
    encoder = encoder_of(local.astype(str))
    parts = parts_of(encoder.codings["date"])
    decoded = parts["weekday"].decode(encoder.transform(local.to_frame("date")))
    assert list(parts) == ["trend", "weekday"] and decoded.tolist() == local.dt.day_name().tolist()


def test_new_rows_that_the_calendar_cannot_place_get_a_warning():
    with pytest.warns(DataWarning, match="1 weekday never seen in training: 'Saturday'"):
        X = encoder_of(dates("B", 100)).transform(pd.DataFrame({"date": pd.to_datetime(["2021-01-02"])}))
    assert not X[0, 1:].any()
    with pytest.warns(DataWarning, match="no time zone.*Asia/Tokyo"):
        encoder_of(dates("D", 100, tz="Asia/Tokyo")).transform(dates("D", 3).to_frame("date"))


def test_a_score_that_counts_parameters_gets_only_the_cycles_that_the_target_shows():
    column, noise = dates("D", 800), np.random.default_rng(0).normal(size=800)
    for signal, cycles in ((column.index / 300, []), (column.dt.day_of_week == 6, ["weekday"])):
        for target in (2 * signal + noise, (2 * signal + noise > 1).astype(int)):
            coding = encoder_of(column, drop_reference=True, target=target).codings["date"]
            assert [cycle.name for cycle in coding.cycles] == cycles
