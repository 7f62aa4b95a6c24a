"""Results on hand-written models with several outputs or networks, and a likelihood of the user's own."""

import re

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm

import bayesnet_select as bns
from bayesnet_select.compat.arviz import ARVIZ_1, az
from bayesnet_select.results.prediction.density_subsets import DensitySubsets
from bayesnet_select.results.prediction.observed import ObservedVariable
from tests.fixtures.pymc_runs import interpreted, sample  # noqa: F401
from tests.results.test_in_terms_of import planted

ROWS, rng = 300, np.random.default_rng(0)
X = pd.DataFrame(rng.standard_normal((ROWS, 4)), columns=["age", "dose", "gene", "idle"])
TREATED, NOISE = rng.integers(2, size=ROWS), rng.standard_normal(ROWS)
NOISY = X.age + 0.5 * np.exp(0.7 * X.dose) * NOISE


@pytest.fixture(scope="module")
def noisy():
    with pm.Model(coords={"row": range(ROWS)}) as model:
        output = bns.SparseNetwork("net", X, ["mean", "sd"], 2).output
        mean, log_sd = output[:, 0], output[:, 1]
        pm.Normal("y", mean, pm.math.exp(log_sd), observed=pm.Data("seen", NOISY, dims="row"), dims="row")
        return model, sample(200)


@pytest.fixture(scope="module")
def trial():
    with pm.Model() as model:
        mu = bns.SparseNetwork("mu", X[["age", "dose"]], hidden_units=1).output
        tau = bns.SparseNetwork("tau", X[["gene", "age", "idle"]], hidden_units=1).output
        mean = pm.Deterministic(
            "mean", mu + pm.Data("treated", TREATED) * tau + 0 * pm.Data("years", 9 * X.age)
        )
        pm.Data("unread", TREATED)
        pm.Normal("y", mean, 0.3, observed=X.age + TREATED * (1 + X.gene) + 0.3 * NOISE)
        return model, sample(200)


@pytest.mark.parametrize("outputs", ["mean", [], ["a", "a"], ["a", 1], {"a", "b"}])
def test_bad_names_are_refused(outputs):
    with pm.Model(), pytest.raises(ValueError, match="a list of different names"):
        bns.SparseNetwork("net", X, outputs)


def test_each_output_has_its_own_findings_effects_and_plots(noisy):
    idata = noisy[1]
    assert dict(zip(*bns.findings(idata)[["inputs", "output"]].T.values, strict=True)) == {
        ("age",): "mean",
        ("dose",): "sd",
    }
    for output, name, other, slope in (("mean", "age", "dose", 1), ("sd", "dose", "age", 0.7)):
        assert list(bns.findings(idata, output=output)["inputs"]) == [(name,)]
        assert bns.relevance(idata, output=output).at[other, "inclusion"] < 0.6
        assert bns.effects(idata, output=output).index[0] == name
        assert bns.shapes(idata, [name], output).at[name, "rises"] > 0.99
        curve = bns.effect_curve(idata, name, output=output)
        assert set(curve["output"]) == {output}
        assert np.polyfit(curve["value"], curve["mean"], 1)[0] == pytest.approx(slope, abs=0.2)
        assert output in bns.plot_effect(idata, name, output=output, ax=Figure().subplots()).get_ylabel()
        ax = bns.plot_inclusion(idata, output=output, ax=Figure().subplots())
        assert ax.get_yticklabels()[0].get_text() == name
    with pytest.raises(ValueError, match="this fit has 'mean'"):
        bns.relevance(idata, output="spread")


def test_a_built_in_term_answers_to_the_given_names():
    with pm.Model():
        bns.gaussian_likelihood("fit", bns.SparseNetwork("net", X, ["mean", "sd"], 1), NOISY)
        idata = sample(100)
    assert list(bns.relevance(idata).loc[["age", "dose"], "output"]) == ["mean", "sd"]
    assert bns.effects(idata, output="sd").index[0] == "dose"


@pytest.mark.parametrize(
    ("fitted", "parts"),
    [
        ("noisy", {"The output mean": "age", "The output sd": "dose"}),
        ("trial", {"The network mu": "years old", "The network tau": "gene"}),
    ],
)
def test_the_report_has_a_part_for_each_output_and_network(fitted, parts, request, tmp_path):
    labels = {"age": "years old", "idle": "<i>"} if fitted == "trial" else None
    path = bns.report(request.getfixturevalue(fitted)[1], tmp_path / "report.html", labels=labels)
    page = path.read_text(encoding="utf-8")
    texts = [re.sub("<[^>]*>", "", "<" + part) for part in page.split('<h1 class="part"')[1:]]
    found = {text.split("\n")[0]: re.search(r"probably matters: (.*?)\.", text)[1] for text in texts}
    assert found == parts and "<i>" not in page
    ids = re.findall(' id="([^"]*)"', page)
    assert len(set(ids)) == len(ids) and set(re.findall('href="#([^"]*)"', page)) <= set(ids)


def test_a_variable_has_the_inputs_of_all_its_networks(trial, tmp_path):
    view = bns.in_terms_of(trial[1], "mean", trial[0])
    assert sorted(bns.relevance(view).index) == sorted(X.columns)
    assert sorted(bns.findings(view)["inputs"]) == [("age",), ("gene",)]
    assert bns.contrast(view, "gene", 0, 1)["estimate"].item() == pytest.approx(TREATED.mean(), abs=0.08)
    assert "gene" in bns.report(view, tmp_path / "report.html", inputs=["gene"]).read_text(encoding="utf-8")


def test_any_data_by_row_can_be_contrasted(trial):
    view = bns.in_terms_of(trial[1], "mean", trial[0])
    assert bns.contrast(view, "treated", 0, 1)["estimate"].item() == pytest.approx(
        1 + X.gene.mean(), abs=0.15
    )
    thirds = 1 + np.sort(X.gene).reshape(3, -1).mean(axis=1)
    np.testing.assert_allclose(bns.contrast(view, "treated", 0, 1, by="gene")["estimate"], thirds, atol=0.25)
    np.testing.assert_allclose(bns.contrast(view, "gene", 0, 1, by="treated")["estimate"], [0, 1], atol=0.15)
    pd.testing.assert_frame_equal(bns.contrast(view, "years", 0, 9), bns.contrast(view, "age", 0, 1))
    with pytest.raises(ValueError, match="does not read 'unread'"):
        bns.contrast(view, "unread", 0, 1)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter", "ignore:You are resizing")
def test_loo_agrees_with_arviz_and_scores_the_data_as_fitted(noisy):
    model, idata = noisy[0].copy(), noisy[1].copy()
    with pytest.raises(ValueError, match="needs the model that was sampled"):
        bns.loo(idata, var_name="y")
    with model:
        pm.compute_log_likelihood(idata, progressbar=False)
        pm.set_data({"net_X": X[:5], "seen": np.zeros(5)}, coords={"row": range(5)})
        found = bns.loo(noisy[1])
    theirs, (score, _, baseline) = az.loo(idata), found.scores.loc["log_loss"]
    assert score == pytest.approx(-(theirs.elpd if ARVIZ_1 else theirs.elpd_loo) / ROWS, abs=0.005)
    assert score == pytest.approx(bns.loo(idata, var_name="y").scores.at["log_loss", "score"])
    assert baseline == pytest.approx(-norm.logpdf(NOISY, NOISY.mean(), NOISY.std()).mean(), abs=0.25)
    assert np.abs(found.predictions["y"] - X.age).mean() < 0.12
    assert NOISY.between(*found.intervals.T.values).mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize(("fitted", "needed"), [("noisy", ["age", "dose"]), ("trial", ["age", "gene"])])
def test_the_smallest_set_keeps_what_any_output_or_network_needs(fitted, needed, request):
    model, idata = request.getfixturevalue(fitted)
    table = bns.smallest_set(idata, var_name="y", model=model)
    assert sorted(table.index[table["needed"]]) == needed
    assert table["gap"].iloc[0] > 0.1 and table["gap"].iloc[1] < 0.02
    with pytest.raises(ValueError, match="no observed variable named 'z'"):
        bns.smallest_set(idata, var_name="z", model=model)


COUNTS = rng.poisson(np.exp(X.age)) * (rng.random(ROWS) < 0.8)
COMPOUND = {
    "zeros": lambda f: pm.ZeroInflatedPoisson("y", 0.8, pm.math.exp(f), observed=COUNTS),
    "censored": lambda f: pm.Censored("y", pm.Normal.dist(f), None, 1, observed=np.minimum(X.age + NOISE, 1)),
}


@pytest.mark.parametrize("name", COMPOUND)
def test_a_density_that_pymc_derives_is_followed_row_by_row(name):
    with pm.Model() as model:
        COMPOUND[name](bns.SparseNetwork("net", X, hidden_units=1).output)
    subsets = DensitySubsets(ObservedVariable(planted(model, net={"age -> output": 1.0}), "y", model), None)
    assert subsets.gap([])[0] > 0.1 and subsets.gap(["age"]) == (0, 0)
