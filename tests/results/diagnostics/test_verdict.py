from itertools import count

import numpy as np
import pymc as pm
import pytest
import xarray as xr

import bayesnet_select as bns
from bayesnet_select.compat.arviz import az, group, make_trace
from bayesnet_select.data import problems
from tests.fixtures.traces import awkward_fit, coin, hand_written, jitter, planted, sampled, standard_inputs

BY_CHAIN = np.array([[1.0], [0.0]])
SETTLED = {"a -> output": jitter(1), "b -> output": 0.05 * coin(0.4)}


def faults(idata):
    verdict = bns.diagnose(idata)
    assert not verdict.ok
    assert "What to change: " in str(verdict)
    return str(verdict)


def test_independent_draws_pass():
    verdict = bns.diagnose(planted(SETTLED))
    assert verdict.ok
    assert "What to change" not in str(verdict)


def test_chains_stuck_in_different_sets_are_named():
    stuck = planted({"a -> output": jitter(1), "b -> output": BY_CHAIN, "c -> output": 1 - BY_CHAIN})
    assert "disagree on the inclusion of 'b', 'c', by up to 1.00" in faults(stuck)


def test_an_input_that_seldom_switches_is_flagged_though_the_chains_agree():
    halves = np.repeat([[1, 0], [0, 1]], 250, axis=1)
    assert "'c' went in or out 2 times" in faults(planted(SETTLED | {"c -> output": 0.01 * halves}))


def test_chains_with_the_same_inputs_and_other_predictions_are_flagged():
    assert "disagree on the predictions" in faults(planted({"a -> output": jitter(2 * BY_CHAIN - 1)}))


def test_a_chain_that_never_moves_is_flagged():
    assert "never moved" in faults(planted({"a -> output": 1}))


def test_chains_that_drift_together_are_flagged():
    assert "not settled" in faults(planted({"a -> output": jitter(np.linspace(0.5, 2, 500))}))


def test_units_that_swap_places_and_signs_raise_no_alarm():
    weights = {"a -> unit0": jitter(2) * BY_CHAIN, "unit0 -> output": BY_CHAIN}
    weights |= {"a -> unit1": jitter(-2) * (1 - BY_CHAIN), "unit1 -> output": BY_CHAIN - 1}
    assert bns.diagnose(planted(weights)).ok


def pooled(chains, b, **more):
    a = 1 + 0.05 * np.random.default_rng(0).normal(size=(chains, 100))
    return planted({"a -> output": a, "b -> output": 0.01 * b} | more, draws=100, chains=chains)


def test_chains_in_two_modes_pass_only_if_they_are_many_and_the_modes_are_named():
    few, many = (pooled(chains, np.arange(chains)[:, None] % 2) for chains in (8, 64))
    assert "'b' has a Monte Carlo error of up to 0.19" in faults(few)
    assert "run more chains, say chains=136" in faults(few)  # At 24, the error would still be 0.10.
    assert bns.diagnose(many).ok
    assert "different modes, some with and some without 'b'" in str(bns.diagnose(many))
    assert bns.relevance(many).loc["b", "mcse"] == pytest.approx(0.5 / np.sqrt(63))


def test_many_chains_that_move_together_are_flagged_though_their_means_agree():
    assert "'b' is still moving" in faults(pooled(8, np.arange(100) > 60))
    assert "extend(" not in faults(pooled(8, np.arange(100) > 60))
    assert "not settled" in faults(pooled(8, 0, **{"c -> output": np.linspace(0.1, 2, 100)}))


def test_units_at_their_limit_are_remarked_on():
    full = {f"{end}": 0.1 for unit in range(2) for end in (f"a -> unit{unit}", f"unit{unit} -> output")}
    assert "hidden_units=4 may" in str(bns.diagnose(planted(SETTLED | full, hidden_units=2)))
    assert "hidden_units" not in str(bns.diagnose(planted(SETTLED | full, hidden_units=3)))


def test_one_chain_is_compared_in_halves():
    idata = planted(SETTLED | {"c -> output": np.arange(500) < 250})
    groups = {
        "posterior": group(idata, "posterior").isel(chain=[0]),
        "constant_data": group(idata, "constant_data"),
    }
    assert "two halves of the chain disagree on the inclusion of 'c'" in faults(make_trace(groups))


@pytest.mark.parametrize("draws", [1, 20])
def test_fit_warns_of_a_starved_run(draws):
    with pytest.warns(bns.ConvergenceWarning, match="cannot be judged"):
        fit = bns.BNNClassifier(tau=2, draws=draws, tune=0, n_jobs=1, progressbar=False).fit(*problems.xor())
    assert np.isfinite(bns.convergence(fit)).all(axis=None)


def test_a_real_run_that_can_hardly_move_is_flagged():
    settings = {"structure_prior": bns.TruncatedPoisson(1), "weight_scale": 2, "rungs": 1, "step_size": 1e-3}
    classifier = bns.BNNClassifier(
        sampler="paper", tau=30, draws=60, tune=0, n_jobs=1, random_state=0, progressbar=False, **settings
    )
    with pytest.warns(bns.ConvergenceWarning, match="What to change.*smaller tau"):
        classifier.fit(*problems.five_input())


def good_default_runs():
    """Yield verdicts on problems that any right sampler mixes on, so that a flag is a false alarm."""
    for seed in count():
        X, y = problems.two_gaussians(seed=seed)
        padded = np.hstack([X, problems.noise(100, 3, seed + 100)[0]])
        for estimator, *data in [
            (bns.BNNClassifier, padded, y),
            (bns.BNNClassifier, *problems.noise(100, 5, seed)),
            (bns.BNNClassifier, *problems.xor(150, 4, seed)),
            (bns.BNNRegressor, padded[:, 1:], np.tanh(padded[:, 2]) + 0.3 * X[:, 0]),
        ]:
            yield estimator(random_state=seed, n_jobs=1, progressbar=False).fit(*data).diagnose()


@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
def test_at_most_1_in_20_good_default_runs_is_flagged():
    """Wald's sequential test of 1 in 20 against 1 in 5. It needs 18 runs if none is flagged.

    A rate of 1 in 20 fails it once in 1,000 times at most, and a rate of 1 in 5 passes once in 20.
    """
    likelihood_ratio, flagged, verdicts = 1.0, [], good_default_runs()
    while likelihood_ratio > 1 / 20:
        verdict = next(verdicts)
        likelihood_ratio *= 0.8 / 0.95 if verdict.ok else 0.2 / 0.05
        flagged += [] if verdict.ok else [str(verdict)]
        assert likelihood_ratio < 1000, flagged


def test_the_figures_are_those_of_arviz():
    b_in = coin(0.4)
    table = bns.convergence(planted(SETTLED))
    row = table.loc["inclusion of b"]
    assert row["ess"] == pytest.approx(min(float(az.ess(b_in * 1.0, method="mean")), 1000))
    assert row["r_hat"] == pytest.approx(float(az.rhat(b_in * 1.0, method="split")))
    assert row["switches"] == np.abs(np.diff(b_in * 1)).sum()
    assert table.loc["inclusion of c"].to_dict() == {
        "mean": 0,
        "mcse": 0,
        "ess": 1000,
        "r_hat": 1,
        "gap": 0,
        "switches": 0,
    }


def test_a_tempered_run_tells_of_its_ladder_and_energy():
    fit = awkward_fit("BNNClassifier")
    trips = int(group(fit.idata_, "sample_stats")["round_trips"][:, -1].sum())
    assert trips > 0
    assert f"with {trips:,} round trips" in str(fit.diagnose())
    assert {"size", "number of units", "energy"} < set(bns.convergence(fit).index)


@pytest.mark.parametrize("name", ["slope", "noise_variance"])
def test_the_models_own_variables_count(name):
    idata = hand_written("squared")
    posterior = group(idata, "posterior").assign({name: (("chain", "draw"), jitter(BY_CHAIN, draws=300))})
    changed = make_trace({"posterior": posterior, "constant_data": group(idata, "constant_data")})
    assert f"disagree on '{name}'" in faults(changed)


def test_a_model_without_a_network_is_judged_on_all_its_variables():
    def trace(values):
        return make_trace({"posterior": xr.Dataset({"mu": (("chain", "draw", "k"), np.stack(values, -1))})})

    assert bns.diagnose(trace([jitter(0), jitter(1, seed=1)])).ok
    assert "disagree on 'mu[1]'" in faults(trace([jitter(0), jitter(BY_CHAIN)]))


def test_each_of_two_networks_is_judged_and_can_be_named():
    X = standard_inputs(rows=40)
    with pm.Model():
        for name, column in (("first", "a"), ("second", "c")):
            net = bns.SparseNetwork(name, X, hidden_units=1)
            bns.pseudo_likelihood(f"{name}_fit", net, (X[column] > 0).to_numpy(), tau=3)
        idata = sampled()
    assert all(f"In network '{name}'" in str(bns.diagnose(idata)) for name in ("first", "second"))
    assert bns.effects(idata, network="second").index[0] == "c"
    with pytest.raises(ValueError, match="Name one with network="):
        bns.relevance(idata)
