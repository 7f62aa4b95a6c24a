"""MC3 on a fixed table of scores."""

from random import Random

import numpy as np
import pytest
from scipy.special import softmax

from bayesnet_select.dense.bars.searching.metropolis import Proposal, walk
from bayesnet_select.dense.bars.space import ModelSpace

SPACE = ModelSpace((1, 2, 1, 1, 1), 3, forced=(4,), max_parameters=17)
MODELS = list(SPACE)
SCORES = dict(zip(MODELS, np.random.default_rng(0).normal(0, 0.7, len(MODELS)).tolist(), strict=True))
PARTNERS = {0: [1, 2, 3], 1: [0], 2: [0], 3: [0]}


def worst_error(propose, steps=60_000):
    """In standard errors, over every model's frequency and every input's."""
    number = {model: position for position, model in enumerate(MODELS)}
    path = np.array([number[m] for m in walk(SPACE.smallest, propose, SCORES.get, steps, Random(1))])
    features = np.hstack([np.eye(len(MODELS)), [[i in m.inputs for i in SPACE.free] for m in MODELS]])
    batches = features[path].reshape(60, -1, features.shape[1]).mean(axis=1)
    errors = batches.mean(axis=0) - softmax(list(SCORES.values())) @ features
    return np.abs(errors / (batches.std(axis=0, ddof=1) / np.sqrt(60))).max()


@pytest.mark.parametrize("partners", [{}, PARTNERS])
def test_frequencies_match_the_exact_probabilities(partners):
    assert worst_error(Proposal(SPACE, partners)) < 4.5


def test_tuned_moves_keep_the_target():
    plain = Proposal(SPACE, PARTNERS)
    tuned = plain.tuned([walk(SPACE.smallest, plain, SCORES.get, 500, Random(0))])
    assert tuned.chances != plain.chances
    assert worst_error(tuned) < 4.5


def test_leaving_out_the_neighbour_count_is_caught():
    propose = Proposal(SPACE)
    assert worst_error(lambda model, rng: (propose(model, rng)[0], 0.0)) > 10


def test_leaving_out_the_partner_count_is_caught():
    class Wrong(Proposal):
        def _swap_partners(self, *arguments):
            inputs, ratio = super()._swap_partners(*arguments)
            return inputs, float(ratio > 0)

    assert worst_error(Wrong(SPACE, PARTNERS)) > 6
