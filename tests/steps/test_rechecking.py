"""A matched likelihood gives the model's own posterior far from the start, or the step gives up the match."""

import logging
import sys
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesnet_select as bns
from bayesnet_select.compat.arviz import group
from bayesnet_select.steps import block
from tests import exact
from tests.fixtures.pymc_runs import PRIOR_DRAWS, assert_posterior, interpreted, sample, values  # noqa: F401

MEASURED = np.array([-1.9, -0.7, -1.1, 0.3, 2.0, 0.9, 1.2, 1.6])


def test_a_large_offset_leaves_the_posterior_as_it_is(caplog):
    space, offset = exact.Space(2, 1), np.array([1e3, -1e6, 1e9, 0] * 2)
    with pm.Model(), caplog.at_level(logging.INFO, "pymc"):
        net = bns.SparseNetwork("net", exact.X, 1, 1, weight_scale=1)
        pm.Normal("y", net.output + offset, 1, observed=MEASURED + offset)
        idata = sample(2000)
    assert "runs in the kernel" in caplog.text and "own density" not in caplog.text

    def log_likelihood(s):
        return stats.norm.logpdf(MEASURED, s.output[..., 0]).sum(axis=1)

    assert_posterior(
        idata, exact.posterior(space, exact.default_prior(space), log_likelihood, 1, draws=PRIOR_DRAWS)
    )


def test_a_negative_binomial_may_go_to_its_poisson_limit():
    with pm.Model():
        f = pm.Deterministic("f", bns.SparseNetwork("net", exact.X, 1, 1).output)
        alpha = 1 / pm.Gamma("spread", 0.01, 0.01)
        pm.NegativeBinomial("y", pm.math.exp(f), alpha, observed=[10, 13, 16, 18, 22, 25, 33, 41])
        idata = sample(
            60, 30, step=pm.Metropolis([pm.modelcontext(None)["spread"]]), initvals={"spread": 1e-14}
        )
    assert np.median(values(idata, "spread")) < 1e-8
    assert abs(np.median(values(idata, "f")) - 3) < 0.5 and values(idata, "f").max() < 6


@pytest.fixture(scope="module")
def misread():
    """A model, and steps whose match is right only for offsets up to 700. The network has nothing to fit."""

    def clipping(*arguments):
        found = match(*arguments)
        return replace(found, twin=found.twin._replace(offset=found.twin.offset.clip(-700, 700)))

    match, trend = block.match, 5 * exact.X[:, 0]
    with pm.Model() as model, pytest.MonkeyPatch.context() as patch:
        patch.setattr(block, "match", clipping)
        net = bns.SparseNetwork("net", exact.X, hidden_units=0, weight_scale=3, output_bias=False)
        level = pm.Normal("level", 0, 1000)
        pm.Normal("y", level + trend + pm.Deterministic("f", net.output), 0.1, observed=1000 + trend)
        steps = [pm.Slice([level], w=300.0), bns.ReversibleJump()]
    assert "runs in the kernel" in steps[1].blocks[0].path
    return {"model": model, "step": steps}


@pytest.mark.parametrize("settings", [{"tune": 5}, {"tune": 0, "initvals": {"level": 1000}}])
def test_a_gap_as_tuning_ends_falls_back_to_pymc_s_density(misread, settings, caplog):
    with caplog.at_level(logging.WARNING, "pymc"):
        idata = sample(5, **misread, **settings)
    assert "now calls PyMC's own density" in caplog.text
    assert np.abs(values(idata, "f")).max() < 1


def test_that_match_is_wrong_if_it_goes_unchecked(misread, monkeypatch):
    monkeypatch.setattr(block.MatchedLikelihood, "agrees", lambda *_: True)
    assert np.abs(values(sample(5, 20, **misread), "f")).max() > 5


@pytest.mark.skipif(sys.platform != "linux", reason="Spawned workers would compile the model.")
def test_each_chain_falls_back_by_itself_in_any_process(misread):
    alone, apart = (
        group(sample(3, 25, chains=2, **misread, **where), "posterior")
        for where in ({}, {"cores": 2, "mp_ctx": "fork"})
    )
    assert alone.equals(apart)
    assert np.abs(alone["f"]).max() < 1


def test_a_step_s_sampling_state_remembers_the_fall_back(misread):
    step, point = misread["step"][1], misread["model"].initial_point() | {"level": np.array(1000.0)}
    step.set_rng(0)
    step.stop_tuning()
    point, state = step.step(point)[0], step.sampling_state
    wanted = step.step(point)[0]
    step.set_rng(1)
    assert "runs in the kernel" in step.blocks[0].path
    step.sampling_state = state
    np.testing.assert_equal(step.step(point)[0], wanted)
