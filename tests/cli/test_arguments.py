"""What the flags and the file hand to the estimator. Nothing here samples."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bayesnet_select as bns
from bayesnet_select.cli.arguments import build_parser
from bayesnet_select.cli.main import main
from bayesnet_select.families import FAMILIES
from bayesnet_select.families.gaussian import Gaussian

TABLE = pd.DataFrame({"x": np.sin(np.arange(12)), "days": 10.0 + np.arange(12) ** 2})
DIED = np.arange(12) % 3 == 0


@pytest.fixture
def handed(tmp_path, monkeypatch, capsys):
    """Runs ``fit`` on a table, and returns the arguments that reach the estimator, or else the error."""
    calls = []

    def record(self, X, y, sample_weight=None, **row_data):
        calls.append(SimpleNamespace(estimator=self, X=X, y=y, **row_data))
        raise KeyboardInterrupt

    for name in ("BNNClassifier", "BNNRegressor", "BNNSurvival"):
        monkeypatch.setattr(getattr(bns, name), "fit", record)

    def handed(table, flags, parquet=False):
        (table.to_parquet if parquet else table.to_csv)(tmp_path / "table", index=False)
        status = main(["fit", str(tmp_path / "table"), "-q", *flags.split()])
        return calls.pop() if status == 130 else capsys.readouterr().err

    return handed


@pytest.mark.parametrize(
    ("event", "censored", "flags"),
    [
        ("1:DEAD", "0:ALIVE", "--event-is 1:dead"),
        (2, 1, "--event-is 2"),
        (-1, 1, "--event-is -1"),
        ("Yes", "No", ""),
        (True, False, ""),
    ],
)
def test_an_event_may_be_written_in_words(handed, event, censored, flags):
    table = TABLE.assign(state=np.where(DIED, event, censored))
    assert list(handed(table, f"--target days --event state {flags}").y["state"]) == list(DIED)


def test_several_words_may_mean_the_event(handed):
    table = TABLE.assign(state=["relapse", "death", "well"] * 4)
    found = handed(table, "--target days --event state --event-is relapse --event-is death")
    assert list(found.y["state"]) == [1, 1, 0] * 4


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--event state", "Name the value that means the event with --event-is"),
        ("--event state --event-is died", "is never 'died'. It holds 'alive', 'dead'"),
        ("--event-is dead", "needs --event"),
        ("--clusters stat", "error: --clusters: there is no column 'stat'"),
    ],
)
def test_a_message_names_the_one_flag_at_fault(handed, flags, message):
    assert message in handed(TABLE.assign(state=np.where(DIED, "dead", "alive")), f"--target days {flags}")


@pytest.mark.parametrize("levels", ["-1,0,1", "1,0,-1", "-0.5,0,0.5", "-,+,++"])
def test_levels_may_start_with_a_minus(handed, levels):
    y = handed(TABLE.assign(y=levels.split(",") * 4), f"--target y --levels {levels}").y
    assert y.cat.ordered and list(y.cat.codes) == [0, 1, 2] * 4


def test_durations_reach_the_estimator_as_timedeltas(handed):
    table = TABLE.assign(days=pd.to_timedelta(TABLE["days"], "D"), died=DIED)
    survival = handed(table, "--target days --event died --horizon 30d --hazards changing", parquet=True)
    assert list(survival.y["days"]) == list(table["days"])
    assert survival.estimator.horizon == pd.Timedelta(days=30) and survival.estimator.hazards == "changing"
    counts = handed(table.assign(y=range(12)), "--target y --exposure days", parquet=True)
    assert list(counts.exposure) == list(table["days"])


def test_a_family_from_outside_the_package_is_accepted(handed, monkeypatch):
    monkeypatch.setitem(FAMILIES, "mine", Gaussian())
    estimator = handed(TABLE.assign(y=DIED * 1), "--target y --likelihood mine").estimator
    assert isinstance(estimator, bns.BNNRegressor) and estimator.likelihood == "mine"


def test_times_are_numbers_or_durations():
    times = build_parser().parse_args(["predict", "fit.nc", "new.csv", "--times", "60.0,2w,1.5 Years"]).times
    assert times == {"60": 60, "2w": pd.Timedelta(days=14), "1.5 Years": pd.Timedelta(days=1.5 * 365.25)}
