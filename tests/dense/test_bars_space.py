from itertools import combinations

import numpy as np
import pytest
from scipy.special import softmax

from bayesnet_select.dense.bars import priors
from bayesnet_select.dense.bars.fitting.weights import Architecture
from bayesnet_select.dense.bars.priors import make_prior
from bayesnet_select.dense.bars.space import Model, ModelSpace

SPACES = [
    ModelSpace((1, 1, 1), 2),
    ModelSpace((1, 3, 1, 2, 1, 5), 3, max_parameters=14),
    ModelSpace((1, 3, 1, 2, 2), 2, forced=(1,), outputs=2, regression=True, max_parameters=17.5),
    ModelSpace((1, 9), 1, max_parameters=4),
    ModelSpace((), 3),
]


def listed_by_hand(space):
    count = len(space.widths)
    subsets = [chosen for size in range(count + 1) for chosen in combinations(range(count), size)]
    return [m for s in subsets for units in range(space.max_units + 1) if (m := Model(s, units)) in space]


def inclusion_of(models, log_mass, count):
    return softmax(log_mass) @ np.array([[i in model.inputs for i in range(count)] for model in models])


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (Architecture(4, 1, 1, False), 7),
        (Architecture(4, 0, 2, False), 10),
        (Architecture(3, 2, 2, True), 15),
        (Architecture(0, 0, 1, True), 2),
    ],
)
def test_parameter_count(shape, expected):
    assert shape.parameters == expected


def test_what_the_space_holds():
    space = ModelSpace((1, 3), 2, max_parameters=7)
    assert set(space) == {
        Model((), 0),
        *(Model((0,), units) for units in (0, 1, 2)),
        *(Model(inputs, units) for inputs in [(1,), (0, 1)] for units in (0, 1)),
    }


@pytest.mark.parametrize("space", SPACES)
def test_size_is_counted_without_listing(space):
    models = listed_by_hand(space)
    assert sorted(space) == sorted(models)
    assert np.exp(space.log_size()) == pytest.approx(len(models))


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize(
    "choice", ["uniform", "beta-binomial", (0.5, 4), lambda inputs, units: -len(inputs) * units]
)
def test_prior_inclusion_is_exact(space, choice):
    prior, models = make_prior(choice, space, list("abcdef")[: len(space.widths)]), listed_by_hand(space)
    expected = inclusion_of(models, [prior(model) for model in models], len(space.widths))
    np.testing.assert_allclose(prior.inclusion(), expected, atol=1e-12)


@pytest.mark.parametrize("forced", [(), (0, 1)])
def test_beta_binomial_on_a_free_pair(forced):
    space = ModelSpace((1,) * (len(forced) + 2), 3, forced)
    prior, mass = make_prior("beta-binomial", space, []), {}
    for model in space:
        mass[model.inputs] = mass.get(model.inputs, 0) + np.exp(prior(model))
    np.testing.assert_allclose(list(mass.values()), [1 / 3, 1 / 6, 1 / 6, 1 / 3])


def test_user_prior_in_a_space_too_large_to_list(monkeypatch):
    monkeypatch.setattr(priors, "_PRIOR_STEPS", 60_000)
    names = [f"x{i}" for i in range(20)]
    prior = make_prior(
        lambda inputs, units: 2.0 * ("x0" in inputs) - len(inputs), ModelSpace((1,) * 20, 0), names
    )
    expected = np.array([0.731] + [0.269] * 19)
    # An input is offered a flip about once in 50 steps, which leaves some 600 effective draws.
    np.testing.assert_allclose(prior.inclusion(), expected, atol=4 * np.sqrt(0.2 / 600))
