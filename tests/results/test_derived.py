"""Arrays that were computed from X are told from arrays that are only related to it."""

import numpy as np
import pytest

from bayesnet_select.results.kinds.derived import source_columns

FUNCTIONS = {
    "ratio": (lambda a, b, c, d, e: a / b, 2),
    "rounded body mass index": (lambda a, b, c, d, e: np.round((80 + 12 * a) / (1.7 + b / 10) ** 2, 1), 2),
    "product": (lambda a, b, c, d, e: a * b * c, 3),
    "product with an indicator": (lambda a, b, c, d, e: a * (e > 0), [0, 4]),
    "logarithm of a sum": (lambda a, b, c, d, e: np.log(12 + a + b + c), 3),
    "distance": (lambda a, b, c, d, e: np.hypot(a, b), 2),
    "long sum": (lambda a, b, c, d, e: a + b + c + d + e / 100, 5),
}


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 12))
    X[:, 4] = np.sign(X[:, 4])
    return X, rng


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_columns_of_a_function_are_found(name):
    (X, _), (function, columns) = table(400), FUNCTIONS[name]
    expected = list(range(columns)) if isinstance(columns, int) else columns
    assert source_columns(function(*X.T[:5]), X) == expected


@pytest.mark.parametrize("rows", [12, 30, 400])
def test_a_separate_quantity_has_no_source(rows):
    X, rng = table(rows)
    noise = rng.standard_normal(rows)
    for values in (X[:, 0] + X[:, 1] + noise, np.exp(3 * noise), noise == noise.max(), noise * (X[:, 4] > 0)):
        assert source_columns(values.astype(float), X) == []
