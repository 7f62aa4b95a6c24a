"""What each registered family must do, beside ``test_density.py`` and the kernel's invariance tests."""

from functools import partial

import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from scipy.special import ndtr

import bayesnet_select as bns
from bayesnet_select.families import FAMILIES
from tests.fixtures.outcomes import outcome_fit, outcome_table
from tests.kernel.outcomes import FORMS, OUTCOMES, family_of
from tests.monte_carlo import LIMIT

every_family = pytest.mark.parametrize("name", FAMILIES)
every_form = pytest.mark.parametrize("name", FORMS)
OUTPUT = np.array([[-1.2, 0.4], [0.3, -0.5], [2.0, 0.1]])  # A family with one output takes the first column.


def predicted(name, draws):
    """The family, three of its targets, ``OUTPUT`` as (row, draw, output), and its parameters by draw."""
    outcome = OUTCOMES.get(name, OUTCOMES["categorical"])
    family = family_of(name)
    shapes = {key: start.shape for key, start in family.starts().items()} | dict.fromkeys(family.given, ())
    own = {key: 4.7 / np.arange(1, 1 + np.prod(shape)).reshape(shape) for key, shape in shapes.items()}
    by_draw = {key: np.stack([value] * draws) for key, value in own.items()}
    return family, outcome.y[2:5], OUTPUT[:, None, : len(family.outputs)].repeat(draws, axis=1), by_draw


@every_form
def test_a_rows_term_in_numpy_is_the_one_in_the_model(name):
    family, y, outputs, parameters = predicted(name, 1)
    own = {key: pt.as_tensor(values[0]) for key, values in parameters.items()}
    in_model = family.log_rows(pt.as_tensor(outputs.squeeze()), y, own).eval(mode="FAST_COMPILE")
    found = family.log_term(outputs, y if family.has_classes else y.reshape(3, -1), parameters)
    np.testing.assert_allclose(found[:, 0], in_model, rtol=1e-6)


@every_form
def test_predictive_draws_and_the_mean_follow_the_density(name):
    family, _, outputs, parameters = predicted(name, 20_000)
    drawn = family.predictive(outputs, np.random.default_rng(0).random(20_000), parameters)
    if family.has_classes or family.has_counts:
        grid, width = np.arange(drawn.max() + 1 + 30 * family.has_counts), 1
    else:
        grid = np.arange(-60 * (drawn.min() < 0), 90, width := 0.02) + width / 2
        # A value that is drawn again and again is an atom, which has a probability and not a density.
        values, times = np.unique(drawn, return_counts=True)
        grid, width = (
            np.r_[grid, values[times > 9]],
            np.r_[np.full(len(grid), width), np.ones(sum(times > 9))],
        )
    y = grid if family.has_classes else np.column_stack([grid, np.ones(len(grid))])[:, : family.y_columns]
    one = {key: values[:1] for key, values in parameters.items()}
    mass = width * np.exp(
        [family.log_density(np.tile(z, (len(y), 1, 1)), y, one)[:, 0] for z in outputs[:, 0]]
    )
    np.testing.assert_allclose(mass.sum(axis=1), 1, atol=0.02)
    for centre in (0.5, 2):
        seen, wanted = ndtr(drawn - centre), mass @ ndtr(grid - centre) / mass.sum(axis=1)
        assert (np.abs(seen.mean(axis=1) - wanted) < LIMIT * seen.std(axis=1) / np.sqrt(20_000) + 1e-3).all()
    wanted = (
        mass if family.has_classes else mass @ (grid < 1 if family.link.gives_probability else grid)[:, None]
    )
    np.testing.assert_allclose(family.mean(outputs[:, :1], one)[:, 0], wanted, atol=0.02)


def predictions(fit, X, row_data):
    central = getattr(fit, "predict_proba", fit.predict)(X, **row_data)
    return np.column_stack([central, *fit.predict_interval(X, **row_data), *fit.predict_interval(X)])


@every_family
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.filterwarnings("ignore::bayesnet_select.ConvergenceWarning")
def test_a_fit_that_is_saved_extended_or_resumed_is_the_unbroken_one(name, clustered, tmp_path):
    X, _, row_data = outcome_table(name, clustered)
    X, row_data = X[:10], {key: values[:10] for key, values in row_data.items()}
    fit_with = partial(outcome_fit, name, clustered, tune=30, n_jobs=1)
    whole = fit_with(draws=30)
    first = fit_with(draws=20, checkpoint=tmp_path / "run")
    if clustered:  # Its file holds all that the other's would, and netCDF is slow.
        first.save(tmp_path / "fit.nc")
        first = bns.load(tmp_path / "fit.nc")
    resumed, expected = fit_with(draws=30, checkpoint=tmp_path / "run"), predictions(whole, X, row_data)
    for fit in (first.extend(10), resumed):
        assert fit.likelihood_ == name
        np.testing.assert_array_equal(predictions(fit, X, row_data), expected)
        assert set(fit.idata_["posterior"]) == set(whole.idata_["posterior"])
    by_third = bns.contrast(first, "x0", 0, 1, by="x1", rows=np.arange(300) < 30)["estimate"]
    means = [first.predict_draws(outcome_table(name, clustered)[0][:30].assign(x0=x)) for x in (0, 1)]
    change = (means[1] - means[0]).mean(["chain", "draw", "row"]).values.ravel()
    by_output = by_third.to_numpy().reshape(3, -1).mean(axis=0)
    np.testing.assert_allclose(by_output, change[-len(by_output) :], atol=1e-9)
    pd.testing.assert_frame_equal(*(bns.loo(fit, max_rows=50).scores for fit in (resumed, whole)))
