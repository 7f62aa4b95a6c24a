import numpy as np
import pandas as pd
import polars as pl
import pymc as pm
import pytest

import bayesnet_select as bns
from tests import exact
from tests.fixtures.pymc_runs import interpreted  # noqa: F401

TABLE = pd.DataFrame(exact.X, columns=["age", "dose"])


@pytest.mark.parametrize("space", [exact.Space(2, 2), exact.Space(2, 1, 3), exact.Space(2, 0, 2)])
def test_output_and_summaries_are_those_of_the_effective_structure(space):
    with pm.Model() as model:
        net = bns.SparseNetwork("net", exact.X, space.outputs, space.units, weight_scale=1)
    parts = [net.output, net.size, net.units, net.inclusion]
    function, rng = model.compile_fn(model.replace_rvs_by_values(parts)), np.random.default_rng(0)
    weights = 2 * rng.standard_normal((40, net.layout.n_connections))
    on = (rng.random(weights.shape) < 0.4).astype("int8")
    structure = net.layout.effective(on)
    known = exact.Sample(space, structure, structure * weights, exact.X)
    for draw in range(len(on)):
        output, size, units, inclusion = function({"net_weights": weights[draw], "net_indicators": on[draw]})
        assert output.shape == ((8,) if space.outputs == 1 else (8, space.outputs))
        np.testing.assert_allclose(output.reshape(8, -1), known.output[draw], atol=1e-12)
        assert [size, units, *inclusion] == [known.size[draw], known.units[draw], *known.inclusion[draw]]


def test_connections_are_labelled_in_the_order_that_they_are_used():
    with pm.Model() as model:
        net = bns.SparseNetwork("net", TABLE, hidden_units=2)
    labels = model.coords["net_connection"]
    chosen = {"dose -> unit1": 2.0, "unit1 -> output": -3.0, "age -> output": 0.5, "bias -> output": 1.0}
    weights = np.array([chosen.get(label, 0.0) for label in labels])
    output = net.output.eval({net.weights: weights, net.indicators: (weights != 0).astype("int8")})
    np.testing.assert_allclose(output, 1 + 0.5 * TABLE.age - 3 * np.tanh(2 * TABLE.dose))


def test_labels_stay_distinct_whatever_the_columns_are_called():
    with pm.Model() as model:
        bns.SparseNetwork("net", pd.DataFrame(np.eye(4), columns=["bias", "unit0", "'bias'", ""]))
    assert len(set(model.coords["net_connection"])) == 5 * 11 + 10


def test_groups_and_forced_inputs_take_names_or_positions():
    X = pd.DataFrame(np.eye(4), columns=list("abcd"))
    with pm.Model() as model:
        net = bns.SparseNetwork("net", X, groups={"pair": ["b", 3]}, always_include=["d", 2])
    assert model.coords["net_input"] == ("a", "pair", "c")
    assert net.layout.forced == (False, True, True)


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (TABLE.replace(1.5, np.inf), {}, "'dose' of X holds inf in row 4"),
        (TABLE.replace(-1.0, np.nan).to_numpy(), {}, "'x0' of X holds nan in row 1"),
        (TABLE.assign(town="Bath").to_numpy(), {}, "numbers only"),
        (exact.X[:, 0], {}, "rows and columns"),
        (TABLE[["age", "age"]], {}, "more than one column named 'age'"),
        (TABLE, {"always_include": ["aeg"]}, "unknown input, 'aeg'. Did you mean 'age'"),
        (TABLE, {"always_include": [2]}, "has position 2"),
        (TABLE, {"groups": {"g": []}}, "'g' is empty"),
        (TABLE, {"groups": {"g": ["age"], "h": ["age"]}}, "'age' is in two groups, 'g' and 'h'"),
        (TABLE, {"groups": {"age": ["dose"]}}, "name of an input that is not in it"),
        (TABLE, {"groups": [["age", "dose"]]}, "groups must map"),
        (exact.X[:0], {"output_bias": False}, "X has no rows"),
        (TABLE, {"hidden_units": -1}, "hidden_units"),
        (TABLE, {"outputs": 0}, "outputs"),
        (TABLE, {"weight_scale": 0}, "weight_scale"),
        (TABLE, {"weight_scale": "learn"}, "weight_scale"),
        (TABLE, {"structure_prior": "poisson"}, "structure_prior must be"),
        (TABLE, {"structure_prior": bns.TruncatedPoisson(1, 99)}, "min_size"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model_as_it_was(X, settings, message):
    with pm.Model() as model:
        with pytest.raises(ValueError, match=message):
            bns.SparseNetwork("net", X, **settings)
        assert not model.named_vars
        assert not model.coords


def test_bad_variables_of_the_model_are_named():
    with pm.Model():
        with pytest.raises(ValueError, match="'x1' of X holds inf"):
            bns.SparseNetwork("net", pm.Data("X", [[0, np.inf]]))
        with pytest.raises(ValueError, match="must be a scalar"):
            bns.SparseNetwork("net", TABLE, weight_scale=pm.HalfNormal("scale", shape=2))


def test_a_minibatch_is_refused():
    X, y = pm.Minibatch(exact.X, exact.X[:, 0], batch_size=4)
    with pm.Model():
        with pytest.raises(ValueError, match=r"X is a pm\.Minibatch"):
            bns.SparseNetwork("net", 2 * X)
        with pytest.raises(ValueError, match=r"y is a pm\.Minibatch"):
            bns.gaussian_likelihood("fit", bns.SparseNetwork("net", exact.X), y)


@pytest.mark.parametrize("as_frame", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (pd.Categorical(["101", "205", "990"]), "category"),
        (["101", "205", "990"], "category"),
        (pd.to_datetime(["2020-01-01", "2020-03-01", "2021-01-01"]), "date"),
        (pd.to_timedelta([1, 2, 5], "D"), "number"),
    ],
)
def test_a_column_that_only_converts_to_numbers_is_encoded(values, kind, as_frame):
    X = as_frame(TABLE.assign(site=pd.Series(values).take(np.arange(8) % 3).array))
    with pm.Model():
        net = bns.SparseNetwork("net", X)
    assert net.encoder.codings["site"].kind == kind
    np.testing.assert_array_equal(net.encode(X[["site", "dose", "age"]]), net.X.get_value())


def test_a_categorical_of_numbers_has_levels_and_a_flag_is_used_as_given():
    with pm.Model():
        coded = bns.SparseNetwork("coded", TABLE.assign(site=pd.Categorical(np.arange(8) % 3)))
        flagged = bns.SparseNetwork("flagged", TABLE.assign(flag=TABLE.age > 0))
    assert len(coded.layout.columns) == 5
    np.testing.assert_array_equal(flagged.X.get_value()[:, :2], TABLE)


@pytest.mark.parametrize("encode", [False, True])
def test_the_index_is_kept_in_memory_and_not_in_the_model(encode):
    X = TABLE.set_axis([f"patient {at}" for at in range(8)])
    with pm.Model() as model:
        assert bns.SparseNetwork("net", X, encode=encode).row_labels.equals(X.index)
        assert bns.SparseNetwork("other", X.to_numpy(), encode=encode).row_labels is None
    assert "patient" not in str(model.coords)


def test_a_row_counter_is_left_out_unless_it_is_forced_in():
    X = pd.DataFrame({"id": range(1, 101), "dose": np.random.default_rng(0).random(100)})
    with pm.Model():
        assert "id" in bns.SparseNetwork("forced", X, always_include=["id"], encode=True).layout.inputs
        with pytest.warns(UserWarning, match="'id'"):
            assert "id" not in bns.SparseNetwork("net", X, encode=True).layout.inputs
