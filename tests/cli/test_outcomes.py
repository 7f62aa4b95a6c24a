"""Each kind of outcome, from a file to a report and to predictions."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesnet_select as bns
from bayesnet_select.cli.main import main
from tests.fixtures.outcomes import outcome_table

SHORT = "--draws 100 --tune 100 --hidden-units 3 --seed 0 --format csv"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command):
        status, printed = main(command.split()), capsys.readouterr()
        return pd.read_csv(io.StringIO(printed.out)) if status == 0 else status, printed.err

    return run


def written(name, clustered=False):
    X, y, row_data = outcome_table(name, clustered)
    pd.concat([X, y, *row_data.values()], axis="columns").to_csv("table.csv", index=False)
    return X, row_data


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("gamma", "--target outcome", "<dd>gamma</dd>"),
        (
            "negative_binomial",
            "--target outcome --exposure years --clusters site",
            "60 clusters by <bdi>site",
        ),
        ("ordinal", "--target outcome --levels poor,fair,good,excellent", "grades on average"),
        ("survival", "--target days --event died --horizon 60 --clusters site", "Hazard ratios"),
    ],
)
def test_fit_report_and_predict(run, tmp_path, name, flags, words):
    X, row_data = written(name, "--clusters" in flags)
    table, _ = run(f"fit table.csv {flags} {SHORT} --out fit.nc --report report.html")
    assert set(table["input"]) == set(X) and set(table["input"][table["selected"]]) == {"x0", "x1"}
    assert words in (tmp_path / "report.html").read_text()
    fit, (predicted, _) = (
        bns.load("fit.nc"),
        run("predict fit.nc table.csv" + " --times 60" * (name == "survival")),
    )
    assert fit.likelihood_ == name
    assert list(predicted["prediction"]) == pytest.approx(list(fit.predict(X, **row_data)))
    if name == "survival":
        np.testing.assert_allclose(predicted["survival_60"], 1 - predicted["prediction"])
    if row_data:
        X.to_csv("new.csv", index=False)
        predicted, warned = run("predict fit.nc new.csv")
        assert "is for a new cluster" in warned
        np.testing.assert_allclose(predicted["prediction"], fit.predict(X))


def test_durations_and_an_event_in_words(run):
    X, y, _ = outcome_table("survival", rows=100)
    table = X.assign(wait=pd.to_timedelta(y["days"], "D"), state=np.where(y["died"], "dead", "alive"))
    table.to_parquet("table.parquet")
    run(f"fit table.parquet --target wait --event state --event-is dead --horizon 60d {SHORT} --out fit.nc")
    predicted, _ = run("predict fit.nc table.parquet --times 60d")
    np.testing.assert_allclose(predicted["survival_60d"], 1 - predicted["prediction"])
    assert 0.2 < predicted["prediction"].mean() < 0.8
    assert "30d on the command line" in run("predict fit.nc table.parquet --times 60")[1]


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("ordinal", "--levels poor,fair,good", "holds 'excellent' in row"),
        ("ordinal", "--likelihood ordinal", "--levels"),
        ("ordinal", "--levels poor,poor", "different levels"),
        ("gaussian", "--likelihood poisson", "in row 2 "),
        ("poisson", "--exposure x0", "The exposure 'x0' holds -"),
        ("poisson", "--exposure years --method bars", "Use --method bnn"),
        ("gamma", "--likelihood gamma --method bars", "Use --method bnn"),
        ("gamma", "--event x0", "an event is 1"),
        ("gamma", "--event x0 --likelihood gamma", "different targets"),
        ("gamma", "--horizon 3", "--horizon does not apply"),
        ("gamma", "--cluster-slopes x0", "needs --clusters"),
    ],
)
def test_a_mistake_is_named(run, name, flags, message):
    written(name)
    status, printed = run(f"fit table.csv --target outcome {flags}")
    assert status == 1 and message in printed


def test_a_fit_in_format_2_reads_a_duration_as_seconds(run):
    X = outcome_table("negative_binomial", True)[0].head(3)
    Path("fit.nc").write_bytes((Path(__file__).parents[1] / "fixtures/v2/negative_binomial.nc").read_bytes())
    results = []
    for exposure in (2.0, pd.Timedelta(seconds=2), pd.Timedelta(days=2)):
        X.assign(years=exposure).to_parquet("new.parquet")
        results.append(run("predict fit.nc new.parquet"))
    assert list(results[1][0]["prediction"]) == list(results[0][0]["prediction"])
    assert "exposure is a duration" in results[2][1]  # The fit's exposures, 1 to 4, cannot have been seconds.
