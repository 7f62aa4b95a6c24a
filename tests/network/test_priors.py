"""The structure priors: their density in the PyMC model, their exact inclusion, and their draws."""

import itertools
from functools import reduce
from math import comb

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.graph.replace import vectorize_graph
from scipy import stats

import bayesnet_select as bns
from bayesnet_select.network.connections import Layout
from tests import exact
from tests.fixtures.pymc_runs import interpreted  # noqa: F401
from tests.monte_carlo import assert_mean

GROUPED = exact.Space(3, 1, groups=((0, 2), (1,)))
GROUPED_AND_FORCED = exact.Space(3, 1, groups=((0, 2), (1,)), forced=(0,))
SMALL = {
    "poisson": (exact.Space(2, 2), bns.TruncatedPoisson(2)),
    "poisson, three outputs": (exact.Space(1, 1, 3), bns.TruncatedPoisson(1.5)),
    "poisson, a group": (GROUPED, bns.TruncatedPoisson(0.7, min_size=0)),
    "poisson, a forced group": (GROUPED_AND_FORCED, bns.TruncatedPoisson(3, min_size=5)),
    "poisson, no units": (exact.Space(4, 0, forced=(1,)), bns.TruncatedPoisson(1)),
    "sparsity": (exact.Space(2, 2), bns.InputSparsity()),
    "sparsity, two outputs": (exact.Space(1, 1, 2), bns.InputSparsity(2, 3, 0.6)),
    "sparsity, a group": (GROUPED, bns.InputSparsity(1, 4, 0.2)),
    "sparsity, a forced group": (GROUPED_AND_FORCED, bns.InputSparsity()),
    "capped": (exact.Space(3, 1), bns.CappedSparsity()),
    "capped, no units": (exact.Space(6, 0, forced=(2,)), bns.CappedSparsity(1, 0.5)),
    "capped, a group": (GROUPED, bns.CappedSparsity(0.2)),
    "capped, odds and a direct group": (
        exact.Space(4, 1, groups=((0, 2), (1,), (3,)), forced=(0,), main_outputs=1, direct=(0,)),
        bns.CappedSparsity(odds={"g0": 9, "g1": 0.5, "g2": 6}),
    ),
}
small = pytest.mark.parametrize(("space", "prior"), SMALL.values(), ids=SMALL)
large = pytest.mark.parametrize(
    ("columns", "units", "outputs", "rate", "size", "inclusion"),
    [
        (9, 3, 1, 10, 17.3, 0.837),
        (9, 3, 1, 1, 5.4, 0.359),
        (9, 5, 1, 0.1, 3.2, 0.221),
        (21, 10, 4, 40, 101.9, 0.991),
        (200, 5, 1, 1, 35.0, 0.142),
    ],
)


def network(space, prior, **settings):
    with pm.Model() as model:
        net = bns.SparseNetwork(
            "net",
            np.zeros((1, space.columns)),
            space.outputs,
            space.units,
            prior,
            groups={f"g{g}": columns for g, columns in enumerate(space.members)},
            always_include=[f"g{g}" for g in space.forced],
            **settings,
        )
    return model, net


def totals(structures, weights=None):
    """The weight of each structure, at the number that its indicators spell in binary."""
    width = structures.shape[1]
    return np.bincount(structures @ 2 ** np.arange(width), weights, minlength=2**width)


@small
def test_the_model_gives_each_structure_its_mass_once_dangling_indicators_are_summed_out(space, prior):
    model, net = network(space, prior)
    log_mass = model.logp([net.indicators, *net.prior_terms])
    structure = model.replace_rvs_by_values([net.structure])[0]
    every = np.array(list(itertools.product([0, 1], repeat=net.layout.n_connections)), dtype="int8")
    rows, start = pt.bmatrix(), model.initial_point()["net_indicators"]
    at_once = vectorize_graph([log_mass, structure], {model.rvs_to_values[net.indicators]: rows})
    as_written = pytensor.compile.Mode("py", None)  # Rewriting the graph takes longer than running it.
    log_masses, structures = pytensor.function([rows], at_once, mode=as_written)(every)
    np.testing.assert_allclose(
        totals(structures, np.exp(log_masses)), totals(*exact.listed_prior(space, prior)), rtol=1e-9
    )
    np.testing.assert_array_equal(structures, net.layout.effective(every))
    assert np.isfinite(log_masses[(every == start).all(axis=1)].item())


@small
def test_prior_inclusion_is_exact(space, prior):
    structures, mass = exact.listed_prior(space, prior)
    found = prior.prior_inclusion(network(space, prior)[1].layout)
    assert found == pytest.approx(mass @ (space.links(structures) > 0))


@small
def test_the_mass_of_each_set_of_inputs_is_exact(space, prior):
    (structures, mass), layout = exact.listed_prior(space, prior), network(space, prior)[1].layout
    sets, which = np.unique(space.links(structures) > 0, axis=0, return_inverse=True)
    alike = (layout.input_widths[:, None] == layout.free_widths) & ~np.array(layout.forced)[:, None]
    found = np.exp(prior.log_set_masses(layout, sets.astype(int) @ alike) + sets @ prior.log_odds(layout))
    assert found / found.sum() == pytest.approx(np.bincount(which.ravel(), mass))


def test_the_odds_of_many_inputs_give_exact_inclusions_and_draws():
    odds, layout = np.array([3, 1, 1, 0.1, 3, 1, 50, 1, 0.7, 1]), Layout.build(list("abcdefghij"), 0, 1)
    prior = bns.CappedSparsity(odds=dict(zip(layout.inputs, odds, strict=True)))
    sets = np.array(list(itertools.product([0, 1], repeat=len(odds))))
    mass = np.exp(bns.CappedSparsity().log_set_masses(layout, sets)) * (odds**sets).prod(axis=1)
    assert prior.prior_inclusion(layout) == pytest.approx(mass @ sets / mass.sum())
    assert_mean(prior.draw(layout, 20_000, np.random.default_rng(0))[None, :, 1:], mass @ sets / mass.sum())


def test_the_cap_keeps_the_penalty_for_many_columns():
    odds = np.exp(
        np.diff(bns.CappedSparsity().tables(Layout.build(list(map(str, range(900))), 1, 1)).by_inputs)
    )
    assert odds[:3] == pytest.approx([1 / 900, 2 / 899, 3 / 898])
    assert odds[300:] == pytest.approx(0.5)


@small
def test_draws_follow_the_listing(space, prior):
    draws = network(space, prior)[1].sample_structure_prior(2500, random_seed=0)
    structures = draws["net_indicators"].values[0]
    seen, expected = totals(structures), len(structures) * totals(*exact.listed_prior(space, prior))
    assert not seen[expected == 0].any()
    # Structures are pooled, rarest first, into cells that are full enough for the chi-square law.
    order = np.argsort(expected)
    cell = np.unique(np.cumsum(expected[order]) // 40, return_inverse=True)[1]
    seen, expected = (np.bincount(np.maximum(cell - 1, 0), part[order]) for part in (seen, expected))
    assert stats.chisquare(seen, expected).pvalue > 1e-5
    np.testing.assert_array_equal(draws["net_inclusion"][0], space.links(structures) > 0)
    np.testing.assert_array_equal(draws["net_units"][0], space.live(structures).sum(axis=1))


@large
def test_the_rate_is_not_the_mean_size(columns, units, outputs, rate, size, inclusion):
    def binomial(n, least=0):
        return np.array([float(comb(n, m)) * (m >= least) for m in range(n + 1)])

    layout, prior = (
        Layout.build([f"x{j}" for j in range(columns)], units, outputs),
        bns.TruncatedPoisson(rate),
    )
    by_unit = np.convolve(binomial(outputs, 1), binomial(columns + 1, 1))
    by_unit[0] = 1
    # Scaled so that the counts of a thousand connections stay within a float.
    scaled = reduce(np.convolve, [by_unit / by_unit.sum()] * units, binomial(outputs * (columns + 1)))
    mass = np.exp(np.log(scaled) + units * np.log(by_unit.sum()) + prior.tables(layout).by_size)
    assert mass.sum() == pytest.approx(1)
    assert mass @ np.arange(len(mass)) == pytest.approx(size, abs=0.05)
    assert prior.prior_inclusion(layout) == pytest.approx(inclusion, abs=0.0005)


@large
def test_draws_of_large_networks(columns, units, outputs, rate, size, inclusion):
    net = network(exact.Space(columns, units, outputs), bns.TruncatedPoisson(rate))[1]
    draws = net.sample_structure_prior(500, random_seed=0)
    assert_mean(draws["net_size"], size, 0.02)
    assert_mean(draws["net_inclusion"].mean("net_input"), inclusion, 0.0002)


def test_forced_inputs_leave_the_count():
    net = network(exact.Space(4, 3, forced=(0, 1)), bns.InputSparsity())[1]
    inclusion = net.sample_structure_prior(2000, random_seed=0)["net_inclusion"].values
    assert inclusion[..., :2].all()
    assert_mean((inclusion[..., 2:] @ [1, 2])[..., None] == np.arange(4), [1 / 3, 1 / 6, 1 / 6, 1 / 3])


@pytest.mark.parametrize("weight_scale", [3.0, "auto"])
def test_drawn_weights_have_the_model_s_prior(weight_scale):
    model, net = network(exact.Space(1, 1), bns.InputSparsity(), weight_scale=weight_scale)
    ours = net.sample_structure_prior(2000, random_seed=0)["net_weights"].values[0]
    theirs = pm.draw(model["net_weights"], 2000, random_seed=1)
    assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-5


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: bns.TruncatedPoisson(0), "rate"),
        (lambda: bns.TruncatedPoisson(np.nan), "rate"),
        (lambda: bns.TruncatedPoisson(1, min_size=2.5), "min_size"),
        (lambda: bns.CappedSparsity(0), "max_odds"),
        (lambda: bns.InputSparsity(a=-1), "a"),
        (lambda: bns.InputSparsity(density=1), "density"),
        (lambda: network(exact.Space(1, 0), bns.TruncatedPoisson(1)), "min_size is 3.*only 2"),
    ],
)
def test_bad_settings_are_named(make, named):
    with pytest.raises(ValueError, match=f"^{named}"):
        make()
