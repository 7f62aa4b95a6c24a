"""The kernel's own functions and random numbers, and that its loops become vector instructions."""

import re

import numba
import numpy as np
import pytest
from scipy import stats

from bayesnet_select.families import FAMILIES
from bayesnet_select.kernel import maths, random, vectors
from bayesnet_select.kernel.likelihoods import categorical, squared
from bayesnet_select.kernel.moves import flip as move_flip
from bayesnet_select.kernel.state import Effort
from bayesnet_select.sampler.chain import Sampler
from bayesnet_select.sampler.ladder import LadderPlan
from bayesnet_select.sampler.moves import MovePlan
from tests.exact import Space
from tests.kernel.cases import SPARSITY, THREE, Case


@numba.njit
def exp_and_tanh(x):
    return np.array([maths.exp(value) for value in x]), np.array([maths.tanh(value) for value in x])


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-13), (np.float32, 2e-6)])
def test_exp_and_tanh(dtype, error):
    x = np.linspace(-20, 20, 20_001, dtype=dtype)
    exp, tanh = exp_and_tanh(x)
    assert exp.dtype == tanh.dtype == dtype
    np.testing.assert_allclose(exp, np.exp(x.astype(float)), rtol=error)
    np.testing.assert_allclose(tanh, np.tanh(x.astype(float)), atol=error)
    extremes = exp_and_tanh(np.array([-np.inf, -1e30, 1e30, np.inf, np.nan], dtype=dtype))[1]
    np.testing.assert_array_equal(extremes, [-1, -1, 1, 1, np.nan])


def test_log():
    x = np.geomspace(1e-300, 1e300, 5001)
    found = numba.njit(lambda x: np.array([maths.log(value) for value in x]))(x)
    np.testing.assert_allclose(found, np.log(x), rtol=1e-14, atol=1e-14)


def test_random_numbers_have_their_distributions():
    @numba.njit
    def draw(stream, into):
        for line in into:
            line[0], line[1], line[2] = (
                random.uniform(stream),
                random.normal(stream),
                random.gamma(stream, 1.5),
            )

    found = np.empty((100_000, 3))
    draw(random.new_streams(np.random.default_rng(0), 1)[0], found)
    for values, law in zip(found.T, [stats.uniform(), stats.norm(), stats.gamma(1.5)], strict=True):
        assert stats.kstest(values, law.cdf).pvalue > 1e-4


@pytest.mark.parametrize("name", FAMILIES)
def test_the_rows_terms_change_as_the_log_likelihood_does(name):
    """The clusters' moves read each row's term, and all other moves read the total."""
    space = Space(2, 2, len(FAMILIES[name].outputs))
    problem, gaps, totals = Case(space, SPARSITY, name, weighted=True, effects=1).problem, [], []
    sampler, workspace = Sampler(problem, MovePlan(), LadderPlan()), problem.workspace(Effort())
    workspace = workspace._replace(hooks=workspace.hooks._replace(draw_parameters=0))
    for rng in np.random.default_rng(0).spawn(3):
        chain = sampler.start(np.ones_like(workspace.on), rng)
        sampler.advance(workspace, chain, sampler.empty_draws(1), tuning=False)
        totals.append(chain.replicas.log_likelihood[0])
        gaps.append(totals[-1] - workspace.now.term @ problem.exact.weight)
    assert np.ptp(gaps) < 1e-10 < np.ptp(totals)


def loops():
    workspace = Case(THREE, SPARSITY).problem.workspace(Effort())
    for name, f in {"double": workspace.now, "float": workspace.rough}.items():
        line = f.pre[0]
        yield vectors.activate, (line, line), name
        yield vectors.dot_four, (line, (line,) * 4), name
        yield vectors.add_four, (line, line[0], True, (line[0],) * 4, (line,) * 4), name
        yield squared._squared_sigmoid, (f, 1.0, True), name
        yield categorical._bernoulli, (f, True), name
        yield squared._squared_softmax, (f, 1.0), name
    yield move_flip._project, (line, line, line), "float"


@pytest.mark.parametrize(("loop", "arguments", "kind"), loops(), ids=lambda v: getattr(v, "__name__", ""))
def test_loops_vectorise_and_call_no_library(loop, arguments, kind):
    caller = numba.njit(lambda given: loop(*given))  # an inner function is optimised only inside its caller
    signature = (numba.typeof(arguments),)
    caller.compile(signature)
    code = caller.inspect_llvm(signature)
    assert re.search(rf"fmul [a-z ]*<(vscale x )?\d+ x {kind}>", code)
    assert not re.search(r"@(llvm\.)?(exp|tanh|log)f?\b", code)
