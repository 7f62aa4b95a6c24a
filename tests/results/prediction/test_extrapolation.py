"""Intervals for rows unlike the training rows, from stand-in models whose true answers are known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import poisson

from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.results.prediction.extrapolation import widened

pytestmark = pytest.mark.filterwarnings("ignore::bayesnet_select.data.messages.DataWarning")

X = pd.DataFrame({"dose": np.linspace(0, 10, 99), "idle": np.sin(np.arange(99)), "site": list("abc") * 33})


def saturating(dose):
    """A line of slope 3 up to 10, which then flattens as a tanh unit does."""
    return 3 * np.minimum(dose, 10) + 3 * np.tanh(np.maximum(dose - 10, 0))


def intervals(effect=saturating, link="identity", ends=lambda mean: (mean - 1, mean + 1), train=X, **new):
    encoder = InputEncoder.fit(train, format_2=new.pop("format_2", False))
    table = pd.DataFrame({"dose": [5.0], "idle": 0.0, "site": "a"}).merge(
        pd.DataFrame(new), "cross", suffixes=("_usual", "")
    )[list(X)]

    def mean(rows, at):
        dose = encoder.codings["dose"].decode(rows[:, encoder.slices["dose"]])
        return effect(dose) + (link == "identity") * (rows[:, encoder.columns.index("site=c")] > 0) * 7

    encoded = encoder.transform(table), encoder.transform(train)
    return widened(lambda *rows: ends(mean(*rows)), mean, encoder, table, *encoded, link)


def test_the_interval_holds_both_going_on_and_levelling_off():
    dose = np.array([19.5, 20.5, 100, -50])
    lower, upper = intervals(dose=dose)
    for truth in (3 * dose, 3 * dose.clip(0, 10)):
        assert ((lower <= truth - 0.999) & (truth + 0.999 <= upper)).all()
    assert (upper - lower < 6 * np.abs(dose - dose.clip(0, 10))).all()


def test_it_is_unchanged_inside_the_range_and_widens_without_a_jump():
    dose = np.linspace(5, 40, 3501)
    lower, upper = intervals(dose=dose)
    assert_allclose((upper - lower)[dose <= 10], 2)
    assert (np.diff(upper - lower) > -1e-9).all()
    assert np.abs(np.diff([lower, upper])).max() < 0.05


def test_an_input_without_an_effect_widens_nothing():
    assert_allclose(intervals(idle=[0, 1e6, np.nan]), [[14] * 3, [16] * 3])


def opposed(partner, power=1, **new):
    """The intervals under 21 dose - 20 other, where both level off at 10 and a ``power`` bends the other."""
    train, table = X[["dose"]].assign(other=partner), pd.DataFrame(new)
    encoder = InputEncoder.fit(train)

    def mean(rows, at):
        dose, other = (encoder.codings[name].decode(rows[:, encoder.slices[name]]) for name in train)
        return 21 * dose.clip(0, 10) - 20 * 10 * (other.clip(0, 10) / 10) ** (1 / power)

    encoded = encoder.transform(table), encoder.transform(train)
    return widened(lambda *rows: (mean(*rows) - 1, mean(*rows) + 1), mean, encoder, table, *encoded)


@pytest.mark.parametrize("power", [1, 2])
def test_inputs_that_moved_together_go_on_together(power):
    twin = 10 * (X["dose"] / 10) ** power
    lower, upper = opposed(twin, power, dose=[20, 20], other=[10 * 2**power, 10])
    assert 5 < lower[0] <= 9 and 21 <= upper[0] < 50  # Their joint slope is 1.
    assert upper[1] > 21 * 20 - 20 * 10  # Alone, an input has its own trend.


def test_the_interval_has_no_jump_where_a_partner_leaves_the_data():
    ends = opposed(X["dose"] + 1e-3 * X["idle"], dose=np.full(1000, 20), other=np.linspace(9.9, 20, 1000))
    assert np.abs(np.diff(ends)).max() < 0.02 * np.ptp(ends)


def test_of_two_unrelated_inputs_either_may_go_on_alone():
    lower, upper = opposed(np.random.default_rng(0).permutation(X["dose"]), dose=[20], other=[20])
    assert lower < 21 * 10 - 20 * 20 and upper > 21 * 20 - 20 * 10


def test_a_mistake_in_the_training_rows_does_not_stretch_the_range():
    train = X.assign(dose=[*np.linspace(0, 10, 98), 1e6])
    lower, upper = intervals(train=train, dose=[20.5, 1e6 - 1e-3, 1e6])
    assert lower[0] < 30 < 61.5 < upper[0] < 100
    assert_allclose((upper - lower)[1:], 2, atol=1e-3)


def test_counts_go_on_in_their_logarithm_and_stay_at_or_above_zero():
    dose = np.array([-1e9, -30, 30, 1e9])
    lower, upper = intervals(
        lambda dose: np.exp(0.3 * dose - 4), "log", lambda mean: poisson.interval(0.9, mean), dose=dose
    )
    assert_array_equal(lower, 0)
    assert np.isfinite(upper).all() and upper[2] > poisson.ppf(0.95, np.exp(5))


def test_each_class_keeps_a_probability():
    def chances(dose):
        return expit(np.outer(dose.clip(0, 10) - 5, [-0.2, 0.2]))

    encoder, table = InputEncoder.fit(X[["dose"]]), pd.DataFrame({"dose": [30, 1e9]})

    def mean(rows, at):
        return chances(encoder.codings["dose"].decode(rows))

    def interval(rows, at):
        return mean(rows, at) - 0.05, mean(rows, at) + 0.05

    encoded = encoder.transform(table), encoder.transform(X[["dose"]])
    lower, upper = widened(interval, mean, encoder, table, *encoded, "logit")
    assert (lower >= 0).all() and (upper <= 1).all()
    assert (lower[:, 1] < expit(1)).all() and (upper[:, 1] > expit(5)).all()
    assert_allclose(lower[:, 0], 1 - upper[:, 1], atol=1e-9)


def test_a_cell_that_the_fit_cannot_read_may_stand_for_any_value():
    assert_allclose(intervals(site=["a", "new", None]), [[14, 14, 14], [16, 23, 23]])
    assert_allclose(intervals(dose=[np.nan]), [[-1], [31]], atol=1e-9)


def test_a_fit_saved_in_format_2_keeps_its_intervals():
    assert_allclose(intervals(dose=[100], format_2=True), [[29], [31]])
