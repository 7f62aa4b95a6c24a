import numpy as np
import pytensor
import pytest
from scipy.optimize import approx_fprime

from bayesnet_select.dense import compiled
from bayesnet_select.dense.bars.fitting import optimise
from bayesnet_select.dense.bars.fitting.curvature import curvature
from bayesnet_select.dense.bars.fitting.fits import Fitter, merged
from bayesnet_select.dense.bars.fitting.network import lee_network
from bayesnet_select.dense.bars.fitting.optimise import climb
from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.fitting.starts import random_start, warm_start
from bayesnet_select.dense.bars.fitting.weights import Weights
from bayesnet_select.dense.bars.priors import make_prior
from bayesnet_select.dense.bars.space import Model
from benchmarks.bars import find_map

KINDS = [2, 4, None]


def fit_model(problem, model, rng, starts=1):
    """The parameters, log posterior and log likelihood of the best of several random starts."""
    tops = [climb(problem, model, random_start(problem, model, rng)) for _ in range(starts)]
    return max(tops, key=lambda top: top[1])


def make_problem(classes, weighted=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 4))
    signal = np.outer(np.tanh(X[:, 0] - X[:, 2]), [1.5, -1.5, 0.5, 0])
    if classes is None:
        y = signal[:, :2] + rng.normal(0, 0.5, (150, 2))
    else:
        y = (signal + rng.gumbel(size=(150, 4)))[:, :classes].argmax(axis=1)
    return SearchProblem(
        X, y, classes, [[0], [1], [2, 3]], rng.uniform(0.5, 2, 150) if weighted else np.ones(150)
    )


@pytest.mark.parametrize(("classes", "units"), [(2, 1), (4, 0), (None, 1)])
def test_fit_equals_find_map(classes, units):
    problem, model = make_problem(classes), Model((0, 2), units)
    start = np.random.default_rng(1).normal(0, 0.3, problem.shape(model).parameters)
    parameters, log_posterior, _ = optimise.climb(problem, model, start)

    with pytensor.config.change_flags(mode="FAST_COMPILE"):  # compiling would take far longer than fitting
        theirs = find_map(problem, model, start)
    assert log_posterior == pytest.approx(problem.density(model)(theirs)[0], abs=2e-3)
    outputs = [
        Weights.unravel(p, problem.shape(model)).predict(problem.design(model)) for p in (parameters, theirs)
    ]
    np.testing.assert_allclose(*outputs, atol=0.03)


@pytest.mark.parametrize("classes", KINDS)
@pytest.mark.parametrize("units", [0, 2])
def test_curvature_is_the_hessian_of_pymc_density(classes, units):
    problem, model = make_problem(classes, weighted=True), Model((0, 2), units)
    shape, density = problem.shape(model), problem.density(model)
    point = np.random.default_rng(2).normal(0, 0.5, shape.parameters)
    ours = sum(curvature(problem, problem.design(model), Weights.unravel(point, shape)))
    numeric = -approx_fprime(point, lambda at: density(at)[1], 1e-7)
    weights = slice(shape.parameters - shape.regression)
    np.testing.assert_allclose(ours[weights, weights], numeric[weights, weights], atol=1e-3)


@pytest.mark.parametrize("classes", KINDS)
def test_both_optimisers_reach_the_same_top(classes, monkeypatch):
    problem, model = make_problem(classes), Model((0, 2), 1)
    newton = fit_model(problem, model, np.random.default_rng(0), starts=4)
    monkeypatch.setattr(optimise, "_MOST_NEWTON_COST", 0)
    assert fit_model(problem, model, np.random.default_rng(0), starts=4)[1] == pytest.approx(
        newton[1], abs=0.02
    )


def test_other_shapes_and_data_compile_nothing():
    fit_model(make_problem(2), Model((0,), 1), np.random.default_rng(0))
    before = dict(compiled._compiled)
    fit_model(make_problem(2, weighted=True), Model((0, 1, 2), 3), np.random.default_rng(0))
    assert compiled._compiled == before


@pytest.mark.parametrize("larger", [Model((0, 1, 2), 1), Model((0, 2), 2)])
def test_warm_start_begins_at_the_neighbours_likelihood(larger):
    problem, model, rng = make_problem(2), Model((0, 2), 1), np.random.default_rng(0)
    parameters, _, log_likelihood = fit_model(problem, model, rng)
    start = warm_start(problem, larger, model, parameters, rng)
    assert problem.density(larger)(start)[2] == pytest.approx(log_likelihood, abs=0.5)


def test_refits_keep_the_best():
    problem, model = make_problem(2), Model((0, 1, 2), 3)
    prior = make_prior("uniform", problem.space(3), [])
    alone = []
    for seed in range(6):
        fitter = Fitter(problem, prior, {}, 6, np.random.default_rng(seed))
        fitter.attempt(model)
        alone.append(fitter.new)
    heights = [fits[model].log_posterior for fits in alone]
    assert np.ptp(heights) > 0.5
    best = merged({}, alone)
    assert (best[model].log_posterior, best[model].starts) == (max(heights), 6)

    fitter = Fitter(problem, prior, best, 8, np.random.default_rng(int(np.argmin(heights))))
    fitter.visit(model, model)
    assert (fitter.fits[model].log_posterior, fitter.fits[model].starts) == (max(heights), 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": np.ones(3)}, "must be a matrix"),
        ({"X": np.full((3, 1), np.nan)}, "missing or infinite"),
        ({"y": [1, 2, 1]}, "codes 0 to 1"),
        ({"hidden_units": -1}, "hidden_units"),
    ],
)
def test_lee_network_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        lee_network(**{"X": np.eye(3), "y": [0, 1, 0], "hidden_units": 1, "classes": 2} | arguments)
