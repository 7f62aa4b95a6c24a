"""Effects on a model's Deterministic. The draws are planted, so every answer is known exactly."""

import warnings

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import bayesnet_select as bns
from bayesnet_select.compat.arviz import group, group_names, make_trace
from tests.fixtures.pymc_runs import interpreted  # noqa: F401

ROWS, rng = 60, np.random.default_rng(0)
X = pd.DataFrame(rng.standard_normal((ROWS, 3)), columns=list("abc")).assign(k=rng.integers(3, size=ROWS))
TREATED, SITE, LEVELS = (
    (np.arange(ROWS) % 5 > 0).astype(int),
    rng.integers(3, size=ROWS),
    np.array([0, 1, 5.0]),
)


def planted(model, **weights):
    """Return a trace of four equal draws, in which each named network has only the given connections."""
    with model, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The effect of Potentials")
        prior = pm.sample_prior_predictive(4, var_names=[rv.name for rv in model.basic_RVs], random_seed=0)
    posterior = group(prior, "prior").copy()
    for name, chosen in weights.items():
        values = xr.zeros_like(posterior[f"{name}_weights"])
        for label, value in chosen.items():
            values.loc[{f"{name}_connection": label}] = value
        posterior[f"{name}_weights"], posterior[f"{name}_indicators"] = values, (values != 0).astype("int8")
    data = {name: group(prior, name) for name in group_names(prior) if name.endswith("_data")}
    return make_trace({"posterior": posterior, **data})


def effect(view, name, a=0, b=1):
    return bns.contrast(view, name, a, b)["estimate"].item()


@pytest.fixture(scope="module")
def paths():
    """In every variable, the network's own output is a + c / 2."""
    with pm.Model(coords={"column": X.columns}) as model:
        x = pm.Data("x", X, dims=("row", "column"))
        out = bns.SparseNetwork("net", x, hidden_units=1).output
        seen = pm.Data("seen", TREATED.astype(float))
        others = {
            "same data": 2 * x[:, 1],
            "own data": 2 * pm.Data("b", X.b.to_numpy()),
            "constant": 2 * X.b.to_numpy() + 7,
            "matrix": X.to_numpy() @ pm.Data("beta", [0, 2.0, 0, 0]),
            "transposed": model["beta"] @ X.to_numpy().T,
            "network on the data": bns.SparseNetwork("two", x, hidden_units=1).output,
            "network on a part": bns.SparseNetwork("three", x[:, 1:], hidden_units=1).output,
            "network on a copy": bns.SparseNetwork(
                "four", X[["b"]], hidden_units=1, output_bias=False
            ).output,
            "square": x[:, 1] ** 2,
            "count": pm.Data("half", 0.5) * pm.Data("k", X.k.to_numpy()),
            "index": pm.Data("levels", LEVELS)[X.k.to_numpy()],
            "group": model["levels"][SITE],
            "made from b": np.log(9 + X.b.to_numpy()),
            "a valley in b": X.b.to_numpy() ** 2,
            "a step in b": X.b.to_numpy() > 0,
            "a product with b": (X.b * X.c).to_numpy(),
            "a sum with b": X.to_numpy() @ [0, 1, 2, 3],
            "a ratio with b": (X.b / X.c).to_numpy(),
            "a longer b": pm.Data("longer", np.append(X.b, 0))[:ROWS],
            "centred": x[:, 1] - x[:, 1].mean(),
            "latent": pm.Normal("u", x[:, 1]),
            "noise": pm.Normal("v", shape=x.shape[0]),
        }
        for name, other in others.items():
            pm.Deterministic(f"+{name}", out + other)
        pm.Deterministic("treated", out * pm.Bernoulli("z", 0.2, observed=TREATED))
        pm.Bernoulli("w", 0.2, observed=seen)
        pm.Deterministic("treated as data", out * seen)
        pm.Deterministic("wait", pm.Data("years", np.full(ROWS, 2.0)) * pm.math.exp(-out))
        pair = bns.SparseNetwork("pair", x, outputs=2, hidden_units=1).output
        pm.Deterministic("first", pair[:, 0])
        pm.Deterministic("both", pair * [1, -1])
    doubled = {"b -> output": 2}
    split = {"a -> output0": 1, "b -> unit0": 1, "unit0 -> output1": 1}
    own = {"a -> output": 1, "c -> output": 0.5}
    idata = planted(model, net=own, two=doubled, three={"x0 -> output": 2}, four=doubled, pair=split)
    return model, lambda name, network="net", **more: bns.in_terms_of(idata, name, model, network, **more)


@pytest.mark.parametrize(
    "path",
    [
        "same data",
        "own data",
        "constant",
        "matrix",
        "transposed",
        "network on the data",
        "network on a part",
        "network on a copy",
    ],
)
def test_an_input_moves_the_variable_along_its_other_paths(paths, path):
    view = paths[1](f"+{path}")
    assert [effect(view, name) for name in "abc"] == pytest.approx([1, 2, 0.5])
    assert bns.relevance(view)["inclusion"].to_dict() == {"a": 1, "b": 1, "c": 1, "k": 0}
    assert view.forced == ([] if "network" in path else ["b"])
    assert bns.effects(view).index[0] == "b"
    assert bns.linear_probability(view) == 1


def test_a_curve_of_the_model_s_own_is_a_shape_of_the_variable(paths):
    view = paths[1]("+square")
    assert bns.shapes(view)["curved"].to_dict() == {"a": 0, "b": 1, "c": 0, "k": 0}
    assert bns.linear_probability(view) == 0


def test_whole_numbers_are_followed_between_their_values_unless_they_are_an_index(paths):
    assert effect(paths[1]("+count"), "k", 0, 0.5) == pytest.approx(0.25)
    view = paths[1]("+index")
    assert effect(view, "k", 1, 2) == pytest.approx(4)
    for value in (0.5, -1):
        with pytest.raises(ValueError, match="uses 'k' as an index"):
            effect(view, "k", 0, value)


@pytest.mark.parametrize("name", ["+group", "+noise"])
def test_what_no_input_moves_stays_with_its_row(paths, name):
    assert [effect(paths[1](name), one) for one in "abk"] == pytest.approx([1, 0, 0])


@pytest.mark.parametrize(
    "path",
    ["made from", "a valley in", "a step in", "a product with", "a sum with", "a ratio with", "a longer"],
)
def test_an_array_made_from_an_input_outside_the_model_is_refused_for_that_input(paths, path):
    view = paths[1](f"+{path} b")
    assert effect(view, "a") == pytest.approx(1)
    with pytest.raises(ValueError, match="seems to be made from 'b'"):
        bns.effects(view, ["b"])
    assert effect(paths[1](f"+{path} b", not_copied=["b"]), "b") == 0


@pytest.mark.parametrize(
    ("name", "cause"), [("+centred", "each row"), ("+latent", "'u', whose distribution")]
)
def test_a_path_that_cannot_be_followed_is_refused(paths, name, cause):
    with pytest.raises(ValueError, match=cause):
        paths[1](name)


@pytest.mark.parametrize("name", ["treated", "treated as data"])
def test_an_observed_parent_is_as_observed(paths, name):
    assert effect(paths[1](name), "a") == pytest.approx(0.8)


def test_shapes_are_those_of_the_variable(paths):
    view = paths[1]("wait")
    assert bns.shapes(view).loc["a", ["rises", "falls", "curved"]].tolist() == [0, 1, 1]
    assert bns.linear_probability(view) == 0
    pair = bns.interactions(view).iloc[0]
    assert {pair["first"], pair["second"]} == {"a", "c"}
    assert pair["strength"] > 0.1


def test_set_data_changes_nothing_before_or_after_the_call(paths):
    model, view_of = paths
    early, originals = view_of("wait"), {name: model[name].get_value() for name in ("x", "years", "seen")}
    with model:
        pm.set_data({"x": np.zeros((5, 4)), "years": np.full(5, 10.0), "seen": np.zeros(5)})
        try:
            found = [
                effect(early, "a"),
                effect(view_of("wait"), "a"),
                effect(view_of("treated as data"), "a"),
            ]
        finally:
            pm.set_data(originals)
    assert found == pytest.approx([2 * (np.exp(-1) - 1) * np.exp(-X.c / 2).mean()] * 2 + [0.8])


def test_an_input_counts_only_for_the_outputs_that_it_reaches(paths):
    first, both = paths[1]("first", "pair"), paths[1]("both", "pair")
    assert list(bns.findings(first)["inputs"]) == [("a",)]
    assert [bns.linear_probability(one) for one in (first, both)] == [1, 0]
    assert bns.contrast(both, "b", 0, 1)["estimate"].tolist() == pytest.approx([0, -np.tanh(1)])


def test_the_raw_columns_of_an_encoded_table_are_followed():
    table = pd.DataFrame({"age": 60 + 10 * X.a, "ward": np.array(["east", "north", "west"])[SITE]})
    with pm.Model() as model:
        net = bns.SparseNetwork("net", table, hidden_units=1, output_bias=False)
        by_ward = pm.Data("levels", LEVELS)[SITE] + pm.math.eq(pm.Data("site", SITE * 1.0), 2)
        pm.Deterministic("mean", net.output + 0.1 * pm.Data("age", table.age.to_numpy()) + by_ward)
    view = bns.in_terms_of(planted(model, net={"age -> output": 1}), "mean", model)
    assert effect(view, "age", 50, 70) == pytest.approx(2 + 20 / table.age.std(ddof=0))
    assert effect(view, "ward", "north", "west") == pytest.approx(5)


def test_variables_with_named_dimensions_are_followed():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyMC calls the module experimental.
        import pymc.dims as pmd
    with pm.Model(coords={"column": X.columns, "row": range(ROWS)}) as model:
        x = pmd.Data("x", X.to_numpy(), dims=("row", "column"))
        out = pmd.as_xtensor(bns.SparseNetwork("net", x, hidden_units=1).output, dims=("row",))
        pmd.Deterministic("mean", pmd.Normal("level") + out + 2 * x.isel(column=1))
    view = bns.in_terms_of(planted(model, net={"a -> output": 1}), "mean", model)
    assert [effect(view, name) for name in "ab"] == pytest.approx([1, 2])
