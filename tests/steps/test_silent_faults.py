"""What a trace from ``pm.sample`` says is right, or it is refused."""

import numpy as np
import pymc as pm
import pytest
from pymc.exceptions import SamplingError

import bayesnet_select as bns
from bayesnet_select.compat.arviz import ARVIZ_1, az, group, with_groups
from tests import exact
from tests.fixtures.pymc_runs import interpreted, sample, values  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:The effect of Potentials")
COUNTS, SITE = np.array([0, 1, 0, 2, 1, 5, 3, 9]), np.arange(8) % 2


def network(name="net"):
    return bns.SparseNetwork(name, exact.X, hidden_units=1)


def test_new_rows_are_never_paired_with_the_training_targets():
    with pm.Model():
        bns.categorical_likelihood("fit", network(), exact.TWO_CLASSES)
        idata = sample(100, 50)
        before = bns.effect_curve(idata, "x0")
        pm.set_data({"net_X": -exact.X})
        pm.sample_posterior_predictive(idata, extend_inferencedata=True, progressbar=False)
    try:
        after = bns.effect_curve(idata, "x0")
    except ValueError as refusal:
        assert "predictions=True" in str(refusal)
    else:
        assert after.equals(before) and np.array_equal(idata["constant_data"]["net_X"], exact.X)


def test_only_what_is_made_of_raw_weights_is_spared_the_checks():
    with pm.Model():
        net = network()
        pm.Deterministic("magnitudes", abs(net.weights))
        pm.Poisson("y", pm.math.exp(net.output + pm.ZeroSumNormal("site", shape=2)[SITE]), observed=COUNTS)
        idata = sample(60, 30, chains=2)
    posterior = group(idata, "posterior")

    def verdict_with_chains_apart_in(name):
        apart = posterior.assign({name: posterior[name] + 50 * posterior["chain"]})
        return str(bns.diagnose(with_groups(idata, posterior=apart)))

    assert "magnitudes" not in verdict_with_chains_apart_in("magnitudes")
    assert "site[" in verdict_with_chains_apart_in("site")


def test_impossible_data_stops_the_run():
    with pm.Model(), pytest.raises(SamplingError):
        pm.Poisson("y", pm.math.exp(network().output), observed=COUNTS - 1)
        sample(60, 60)


def test_a_start_of_all_zeros_is_mended_or_refused():
    with pm.Model():
        bns.categorical_likelihood("fit", net := network(), exact.TWO_CLASSES)
        try:
            idata = sample(20, 0, initvals={"net_indicators": np.zeros(net.layout.n_connections, "int8")})
        except SamplingError:
            return
    assert np.isfinite(idata["sample_stats"]["network_energy"]).all()


def test_lp_is_the_model_s_density_when_the_network_comes_last():
    with pm.Model() as model:
        shift = pm.Normal("shift")
        pm.Poisson(
            "y", pm.math.exp(shift + bns.SparseNetwork("net", exact.X, 1, 1, None, 1).output), observed=COUNTS
        )
        idata = sample(10, 10)
    last = {name: values(idata, name)[0, -1] for name in ("shift", "net_weights", "net_indicators")}
    assert idata["sample_stats"]["lp"].values[0, -1] == pytest.approx(model.compile_logp()(last))


def test_the_fall_back_to_nuts_keeps_its_statistics_and_takes_target_accept():
    with pm.Model():
        pm.Potential("pull", -(network().weights ** 2).sum())
        low, high = (sample(30, 60, target_accept=one)["sample_stats"] for one in (0.4, 0.99))
    assert "diverging" in low
    assert high["step_size"].mean() < low["step_size"].mean()


def test_two_networks_have_an_energy_each():
    with pm.Model():
        pm.Normal("y", network("mean").output, pm.math.exp(network("spread").output), observed=COUNTS / 4)
        stats = sample(10, 10)["sample_stats"]
    assert (stats["mean_energy"] != stats["spread_energy"]).all()
    np.testing.assert_allclose(stats["mean_energy"] + stats["spread_energy"], stats["network_energy"])


def test_one_chain_of_a_trace_has_results():
    with pm.Model():
        bns.categorical_likelihood("fit", network(), exact.TWO_CLASSES)
        idata = sample(50, 20, chains=2)
    table = bns.relevance(idata.sel(chain=1))
    assert table.loc["x1", "inclusion"] == values(idata, "net_inclusion")[1, :, 1].mean()


@pytest.mark.parametrize("kind", [bns.ReversibleJump, bns.ParallelTempering])
def test_a_step_goes_on_from_another_s_sampling_state(kind):
    def walk(step, point):
        return [point := step.step(point)[0] for _ in range(15)][-1]

    with pm.Model() as model:
        bns.categorical_likelihood("fit", network(), exact.TWO_CLASSES)
        first, second = kind(rng=0), kind(rng=1)
    point = walk(first, model.initial_point())
    second.sampling_state = first.sampling_state
    np.testing.assert_equal(walk(second, point), walk(first, point))


# From 400 draws, one of 40 rows' Pareto k often passes ArviZ's threshold by chance. That moves the sum by a
# fraction of 1, whereas the wrong units would move it by 200.
@pytest.mark.filterwarnings("ignore:Estimated shape parameter of Pareto")
@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
def test_arviz_scores_a_regressor_in_the_target_s_units():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 2))
    fit = bns.BNNRegressor(likelihood="gaussian", draws=200, chains=2, random_state=0, progressbar=False)
    fit.fit(X, y := 100 * (X[:, 0] + rng.standard_normal(40)))
    idata = with_groups(fit.idata_)
    pm.stats.compute_log_likelihood(idata, model=fit.model_, progressbar=False)
    theirs = az.loo(idata)
    elpd = theirs.elpd if ARVIZ_1 else theirs.elpd_loo
    spread = np.std(y - fit.predict(X))
    assert elpd == pytest.approx(40 * (-np.log(spread) - np.log(2 * np.pi * np.e) / 2), abs=10)
