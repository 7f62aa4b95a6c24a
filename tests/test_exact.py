"""The enumerator against values that were found independently of it, and the tolerance on sticky chains."""

import numpy as np
import pytest

from tests import exact
from tests.monte_carlo import LIMIT, standard_error, z_scores


@pytest.mark.parametrize(
    ("space", "rate", "count", "size", "inclusion", "chances"),
    [
        (exact.Space(2, 2), 2, 499, 4.1744, 0.7302, [0.3409, 0.3204, 0.2045, 0.0982]),
        (exact.Space(1, 1, 3), 1.5, 1380, 3.9625, 0.8715, [0.3798, 0.3593, 0.1919, 0.0578]),
    ],
)
def test_priors(space, rate, count, size, inclusion, chances):
    structures, mass = exact.poisson_prior(space, rate)
    sizes = structures.sum(axis=1)
    assert len(mass) == count
    assert mass @ sizes == pytest.approx(size, abs=1e-4)
    assert mass @ (space.links(structures) > 0) == pytest.approx(inclusion, abs=1e-4)
    assert np.bincount(sizes, mass)[3:7] == pytest.approx(chances, abs=1e-4)


@pytest.mark.parametrize(
    ("space", "y", "tau", "known", "log_evidence"),
    [
        (exact.Space(2, 2), exact.TWO_CLASSES, 3, [4.248, 0.941, 0.826, 0.338], -4.61),
        (exact.Space(2, 1, 3), exact.THREE_CLASSES, 1, [4.802, 0.917, 0.776, 0.176, 0.509, 0.315], -5.59),
    ],
)
def test_posteriors(space, y, tau, known, log_evidence):
    found = exact.posterior(space, exact.poisson_prior(space, 2), exact.squared(y, tau))
    mean, error = found.mean(np.delete(found.sample.summary(), [1, -1], axis=1))
    assert (np.abs(mean - known) < 4 * np.hypot(error, 0.002)).all()
    estimate, error = found.log_evidence()
    assert abs(estimate - log_evidence) < 4 * np.hypot(error, 0.005)


def test_forced_inputs_leave_the_count():
    space = exact.Space(4, 1, forced=(0, 1))
    structures, mass = exact.sparsity_prior(space)
    pair = (space.links(structures)[:, 2:] > 0) @ [1, 2]
    assert np.bincount(pair, mass) == pytest.approx([1 / 3, 1 / 6, 1 / 6, 1 / 3])


def test_a_chain_with_a_few_long_spells_raises_no_false_alarm():
    """Of 2,000 right chains, each is in a rare state for about ten spells of 15 draws."""
    rng, leaves, enters = np.random.default_rng(0), 1 / 15, 1 / 165
    chance, draws = enters / (enters + leaves), np.empty((1, 1800, 2000), bool)
    state = rng.random(2000) < chance
    for at in range(1800):
        draws[0, at] = state = rng.random(2000) < np.where(state, 1 - leaves, enters)
    draws = draws[..., draws.any(axis=(0, 1))]
    plain = (draws.mean(axis=(0, 1)) - chance) / standard_error(draws)
    assert (np.abs(plain) > LIMIT).mean() > 0.01
    assert (np.abs(z_scores(draws, chance)) > LIMIT).mean() < 0.005
    assert (np.abs(z_scores(draws, 0.5)) > LIMIT).mean() > 0.9
