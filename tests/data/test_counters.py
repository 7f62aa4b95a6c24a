import numpy as np
import pandas as pd
import pytest

from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.messages import DataWarning

RNG = np.random.default_rng(0)
ROWS = np.arange(200)
NOISE = RNG.normal(size=200)
CLASSES = np.repeat(["case", "control"], 100)
MIXED = RNG.permutation(CLASSES)
WITH_GAPS = np.sort(RNG.choice(300, 200, replace=False))
RISING = np.cumsum(RNG.integers(1, 500, 200))


def table(name, values):
    X = pd.DataFrame({name: values, "other": NOISE})
    return X.to_numpy() if name == "x0" else X


@pytest.mark.parametrize(
    ("name", "values", "target"),
    [
        ("id", ROWS + 1, CLASSES),
        ("Unnamed: 0", ROWS, MIXED),
        ("PassengerId", RNG.permutation(RISING), None),
        ("record_no", RISING, CLASSES),
        ("Row", (ROWS + 1).astype(str), None),
        ("X", ROWS + 1, None),
        ("ticket", ROWS + 1000, CLASSES),
        ("ticket", WITH_GAPS, CLASSES),
        ("ticket", ROWS[::-1], np.repeat([0, 1, 0, 1], 50)),
        ("ticket", np.where(ROWS == 7, np.nan, ROWS), np.sort(NOISE)),
        ("ticket", ROWS, np.column_stack([NOISE, ROWS > 60])),
        ("x0", ROWS, CLASSES),
    ],
)
def test_a_counter_is_left_out(name, values, target):
    with pytest.warns(DataWarning, match=f"Left out '{name}'.*always_include"):
        assert InputEncoder.fit(table(name, values), target=target).left_out == {name: "row counter"}


@pytest.mark.parametrize(
    ("name", "values", "target"),
    [
        ("year", ROWS + 1820, CLASSES),
        ("t", ROWS, None),
        ("seen", pd.date_range("2020-01-01", periods=200), CLASSES),
        ("price", RISING, RISING + 9000 * NOISE),
        ("price_index", RISING, MIXED),
        ("dose", ROWS, ROWS + 10 * NOISE > 100),
        ("x0", ROWS, 3 * ROWS + 0.5 * NOISE),
        ("x0", ROWS, np.sqrt(ROWS)),
        ("x0", np.linspace(0, 1, 200), CLASSES),
        ("patient_id", ROWS // 4, CLASSES),
    ],
)
def test_a_measurement_in_order_is_kept(name, values, target):
    assert InputEncoder.fit(table(name, values), target=target).left_out == {}


def test_the_only_input_is_kept():
    assert InputEncoder.fit(ROWS[:, None], target=CLASSES).left_out == {}


def test_rows_of_weight_zero_do_not_hide_a_counter():
    with pytest.warns(DataWarning, match="Left out 'ticket'"):
        InputEncoder.fit(table("ticket", ROWS), ROWS % 3, target=CLASSES)


@pytest.mark.parametrize("asked", [{"keep": "id"}, {"keep": [0]}, {"groups": {"both": ["id", "other"]}}])
@pytest.mark.parametrize("values", [ROWS, [f"P{row}" for row in ROWS]], ids=["numbers", "text"])
def test_an_id_that_the_user_asks_for_is_kept(asked, values):
    assert InputEncoder.fit(table("id", values), target=CLASSES, **asked).left_out == {}


@pytest.mark.parametrize(("values", "rows"), [(RISING, ROWS), (ROWS, RNG.permutation(200))])
def test_a_column_that_may_be_either_is_refused_with_both_remedies(values, rows):
    with pytest.raises(
        ValueError, match=r"'ticket' puts the target in perfect order.*drop it.*always_include"
    ):
        InputEncoder.fit(table("ticket", values[rows]), target=CLASSES[rows])
