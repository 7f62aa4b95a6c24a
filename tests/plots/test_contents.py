"""That each plot shows the right numbers."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import bayesnet_select as bns
from bayesnet_select.compat.arviz import group
from bayesnet_select.plots.style import BLUE
from bayesnet_select.results.kinds import as_fit
from tests.fixtures.traces import awkward_fit, coin, jitter, planted, standard_inputs, ten_classes


@pytest.fixture
def ax():
    return Figure().subplots()


def labels(ticks):
    return [tick.get_text() for tick in ticks]


def test_inclusion_has_bars_errors_and_the_prior(ax):
    idata = planted({"c -> output": 1, "a -> output": coin(0.3)}, structure_prior=bns.InputSparsity(1, 3))
    bns.plot_inclusion(idata, ax=ax)
    inclusion, error = bns.relevance(idata).loc["a", ["inclusion", "mcse"]]
    assert labels(ax.get_yticklabels()) == ["c", "a", "b"]
    assert [bar.get_width() for bar in ax.patches] == [1, inclusion, 0]
    assert ax.collections[0].get_segments()[1][:, 0] == pytest.approx(
        [inclusion - 2 * error, inclusion + 2 * error]
    )
    assert list(ax.lines[-1].get_xdata()) == [0.25] * 3


def test_frequency_tells_units_from_shortcuts(ax):
    weights = {"b -> unit0": 1, "unit0 -> output": 1, "b -> unit1": 1, "unit1 -> output": 1, "b -> output": 1}
    to_units, shortcuts = bns.plot_frequency(planted(weights), ax=ax).containers
    assert (to_units[0].get_width(), shortcuts[0].get_width()) == (2, 1)


def test_units_that_swap_places_and_signs_are_aligned(ax):
    swapped, weights = coin(0.5), {"unit0 -> output": 1, "unit1 -> output": 1}
    weights |= {"a -> unit0": 2.0 * swapped, "a -> unit1": -2.0 * ~swapped}
    weights |= {"b -> unit0": 1.0 * ~swapped, "b -> unit1": 1.0 * swapped}
    grid = bns.plot_connections(planted(weights), ax=ax).collections[0].get_array()
    assert sorted(grid[:2, :2].tolist()) == [[0, 1], [1, 0]]  # pooled, all four would be one half
    assert "aligned" in ax.get_xlabel()


def test_a_likelier_connection_is_a_heavier_edge(ax):
    bns.plot_network(planted({"a -> output": 1, "b -> output": coin(0.5), "c -> output": coin(0.02)}), ax=ax)
    sure, doubtful = ax.collections[0].get_linewidths()
    assert sure > 2 * doubtful


def test_an_effect_is_drawn_in_the_inputs_own_units(ax):
    fit = awkward_fit("BNNRegressor")
    curve = bns.effect_curve(fit, "größe")
    bns.plot_effect(fit, "größe", ax=ax)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), curve[["value", "mean"]])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (curve["lower"].min(), curve["upper"].max())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("größe", "predicted amount")
    assert 140 < ax.get_xlim()[0] < 160


def test_a_category_is_drawn_by_level(ax):
    bns.plot_effect(awkward_fit("BNNClassifier"), "<script>", ax=ax)
    assert labels(ax.get_xticklabels()) == ["=blue", "green", "red"]


def test_classes_differ_by_more_than_colour(ax):
    bns.plot_effect(ten_classes(), "x0", ax=ax)
    assert len({line.get_linestyle() for line in ax.lines}) == len(ax.lines) == 4
    marks = bns.plot_regions(ten_classes(), ax=Figure().subplots()).get_legend().legend_handles
    assert len({mark.get_paths()[0].vertices.tobytes() for mark in marks}) == 10


def test_the_boundary_is_where_the_classes_tie(ax):
    X = standard_inputs("ab")
    idata = planted({"a -> output": 1, "b -> output": -2, "bias -> output": 0.5}, X, X["a"] > 0)
    bns.plot_regions(idata, "a", "b", ax=ax)
    boundary = next(found for found in ax.collections if not getattr(found, "filled", True))
    a, b = boundary.get_paths()[0].vertices.T
    np.testing.assert_allclose(a - 2 * b + 0.5, 0, atol=0.01)


def test_a_surface_has_its_inputs_on_the_right_axes(ax):
    filled = bns.plot_surface(planted({"b -> output": 1}), "a", "b", ax=ax).collections[0]
    band = len(filled.levels) // 2
    heights = filled.get_paths()[band].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx(tuple(filled.levels[band : band + 2]))


@pytest.mark.parametrize(("slope", "calibrated"), [(1.5, True), (6, False)])
def test_calibration_shows_overconfidence(ax, slope, calibrated):
    X = standard_inputs(rows=2000)
    y = np.random.default_rng(0).random(2000) < 1 / (1 + np.exp(-1.5 * X["a"]))
    bns.plot_calibration(planted({"a -> output": jitter(slope, 1e-3, draws=50)}, X, y, draws=50), ax=ax)
    said, happened = ax.lines[1].get_xydata().T
    assert (np.abs(said - happened).max() < 0.12) == calibrated


def test_size_and_units_show_the_posterior_over_the_prior(ax):
    live = coin(0.3)
    idata = planted({"bias -> output": 1, "a -> unit0": live, "unit0 -> output": live})
    *bars, prior = bns.plot_units(idata, ax=ax).patches
    assert [bar.get_height() for bar in bars] == pytest.approx([1 - live.mean(), live.mean(), 0])
    assert prior.get_data().values == pytest.approx(as_fit(idata).prior_structures.units_posterior)
    bars = bns.plot_size(idata, ax=Figure().subplots()).containers[0]
    assert [bar.get_height() for bar in bars][:4] == pytest.approx([0, 1 - live.mean(), 0, live.mean()])


def test_the_ladder_and_a_replicas_path(ax):
    fit = awkward_fit("BNNClassifier")
    stats = group(fit.idata_, "sample_stats")
    assert bns.plot_ladder(fit, ax=ax).lines[0].get_ydata()[[0, -1]] == pytest.approx([1, 1 / 3])
    assert ax.patches[0].get_height() == pytest.approx(float(stats["swap_rate_0"].mean()))
    steps, rungs = bns.plot_replicas(fit, ax=Figure().subplots()).lines[-2].get_data()
    assert len({int(stats[f"replica_{rung}"][0, step]) for step, rung in zip(steps, rungs, strict=True)}) == 1
    assert len(set(rungs)) > 1


def test_the_grid_of_models_marks_their_inputs(ax):
    fit = awkward_fit("BARSClassifier")
    (squares,) = bns.plot_models(fit, top=4, ax=ax).collections
    names, places = labels(ax.get_yticklabels()), squares.get_offsets().astype(int).tolist()
    marked = {
        (model, names[row])
        for (model, row), colour in zip(places, squares.get_facecolors(), strict=True)
        if to_hex(colour) == to_hex(BLUE)
    }
    assert marked == {(model, name) for model in range(4) for name in fit.models_["inputs"][model]}


def test_visits_are_set_against_probability(ax):
    fit = awkward_fit("BARSClassifier")
    points = bns.plot_visits(fit, ax=ax).collections[0].get_offsets()
    visits = fit.models_["visits"][fit.models_["visits"] > 0]
    assert points[:, 1].tolist() == pytest.approx((visits / visits.sum()).tolist())
