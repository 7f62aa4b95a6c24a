"""Liang's network as part of a PyMC model."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.graph.basic import Variable

from bayesnet_select.checks import check_count
from bayesnet_select.data.directions import column_directions, input_directions
from bayesnet_select.data.encoding import InputEncoder, as_table, named_frame
from bayesnet_select.families.base import Family, Parameters
from bayesnet_select.network import settings
from bayesnet_select.network.connections import LAYERS, Layout
from bayesnet_select.network.constraints import constrained, with_known_odds
from bayesnet_select.network.indicators import Wiring, add_indicators
from bayesnet_select.network.inputs import (
    as_data,
    as_pandas,
    checked_inputs,
    current_value,
    encoded_rows,
    is_raw,
    refuse_minibatch,
    row_count,
)
from bayesnet_select.network.likelihoods import Likelihood, checked_scalar
from bayesnet_select.network.marks import claim, marked
from bayesnet_select.network.operations import Outputs
from bayesnet_select.network.priors import (
    PriorTables,
    StructurePrior,
    checked_prior,
    unit_limit,
)
from bayesnet_select.network.signs import log_signs, with_signs
from bayesnet_select.network.sparse_draws import SparseDraws


class SparseNetwork:
    """One tanh layer with shortcuts, and an indicator on every connection. Call it inside a model.

    Parameters
    ----------
    name
        Prefix of the variables added to the model: ``{name}_weights``, ``{name}_indicators``,
        ``{name}_size``, ``{name}_units``, ``{name}_inclusion`` and, if learned, ``{name}_variance``.
    X
        An array, DataFrame or ``pm.Data`` of shape (rows, columns). Numbers are used as given, and the
        priors suit standardised columns.
    outputs
        1 for two classes or for one response; the number of classes for more. A list, such as
        ``["mean", "sd"]``, names them, so that results can be asked for each.
    hidden_units
        The most units that can be live at once. ``"auto"`` allows from 10 to 80, by the number of rows.
    structure_prior
        ``CappedSparsity()`` (the default), ``InputSparsity()`` or ``TruncatedPoisson(rate)``.
    weight_scale
        The weights' prior standard deviation: a number, a scalar variable of the model, or
        ``"auto"`` to learn one for each layer.
    groups
        Maps a name to columns that then count as one input.
    always_include
        Inputs that the prior is conditioned on being in. ``CappedSparsity`` also keeps their shortcuts on.
    monotonic_cst
        Maps a column to 1 if the output must rise with it, or to -1 if it must fall, in every draw.
    main_outputs
        The number of outputs, from the first, on which the last two act. By default it is all of them.
    output_bias
        False leaves the level to an intercept of your own: the output then averages 0 over the rows of ``X``.
    encode
        Whether ``X`` is encoded, imputed and standardised as the estimators do it. ``"auto"`` does so for a
        table that has categories, text, dates, durations or gaps. ``encode(X)`` then gives new rows for
        ``pm.set_data``.

    Attributes
    ----------
    output
        The value before any sigmoid or softmax: (rows,) for one output, else (rows, outputs).
    structure, size, units, inclusion
        The indicators that count, their number, the number of live units, and which inputs are in.
    """

    wiring: Wiring
    centre: Any  # If the output has no bias, it averages 0 over these rows.
    row_labels: pd.Index | None = None  # X's index, to check a target's order. It never enters the trace.
    encoder: InputEncoder | None = None
    output_names: tuple[str, ...] = ()

    def __init__(
        self,
        name: str,
        X: Any,
        outputs: int | Sequence[str] = 1,
        hidden_units: int | str = "auto",
        structure_prior: StructurePrior | None = None,
        weight_scale: Any = "auto",
        groups: Mapping[str, Iterable[str | int]] | None = None,
        always_include: Iterable[str | int] = (),
        *,
        output_bias: bool = True,
        encode: bool | str = "auto",
        monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None,
        main_outputs: int | None = None,
    ) -> None:
        model = pm.modelcontext(None)
        prior = checked_prior(structure_prior)
        if encode not in ("auto", True, False):
            raise ValueError(f'encode must be True, False or "auto"; got {encode!r}.')
        X = as_pandas(X)
        self.row_labels = X.index if isinstance(X, pd.DataFrame) else None
        if is_raw(X) if encode == "auto" else encode:
            directions = input_directions(list(named_frame(as_table(X))), monotonic_cst)
            self.encoder = InputEncoder.fit(X, keep=always_include, groups=groups, monotone=directions)
            monotonic_cst = column_directions(self.encoder.codings, directions)
            groups, always_include = self.encoder.resolve(groups, always_include)
            prior, X = with_known_odds(prior, self.encoder, groups), self.encode(X)
        X, columns = checked_inputs(model, X)
        if not output_bias and isinstance(X, Variable) and X not in model.data_vars:
            raise ValueError("output_bias=False needs an X that is an array, a DataFrame or a pm.Data.")
        if not output_bias and not len(current_value(X) if isinstance(X, Variable) else X):
            raise ValueError("output_bias=False centres the output over the rows of X, but X has no rows.")
        self.output_names = _checked_names(outputs)
        outputs = len(self.output_names) or check_count("outputs", outputs, 1)
        units = unit_limit(hidden_units, prior, row_count(X), len(columns))
        layout = Layout.build(columns, units, outputs, groups, always_include)
        main_outputs = check_count("main_outputs", outputs if main_outputs is None else main_outputs, 1)
        if main_outputs > outputs:
            raise ValueError(f"main_outputs is {main_outputs}, but outputs is {outputs}. Lower it.")
        directions = input_directions(columns, monotonic_cst, by_position=True)
        wiring = Wiring(constrained(layout, prior, directions, main_outputs), prior)
        self._add(name, X, wiring, weight_scale, bool(output_bias))

    @classmethod
    def of_layout(
        cls, name: str, X: np.ndarray, layout: Layout, prior: StructurePrior, weight_scale: Any
    ) -> SparseNetwork:
        """Add the very network that an estimator sampled, whatever today's defaults would make of it."""
        net = object.__new__(cls)
        net._add(name, X, Wiring(layout, prior), weight_scale, output_bias=True)
        return net

    def _add(self, name: str, X: Any, wiring: Wiring, weight_scale: Any, output_bias: bool) -> None:
        model, learned = pm.modelcontext(None), isinstance(weight_scale, str) and weight_scale == "auto"
        self.weight_scale = None if learned else checked_scalar('weight_scale (unless "auto")', weight_scale)
        self.name, self.output_bias, self.wiring = model.name_for(name), output_bias, wiring
        self.wiring.tables  # noqa: B018  Building them refuses a prior that does not suit the layout.
        self.likelihoods: list[Likelihood] = []
        # Every check has passed, so a mistake leaves nothing behind in the model.
        self.X = as_data(model, name, X, list(self.layout.columns))
        self.centre = None if output_bias else pm.Data(f"{name}_centre", current_value(self.X).copy())
        model.add_coord(f"{self.name}_connection", self.layout.labels)
        model.add_coord(f"{self.name}_input", self.layout.inputs)
        self._add_free_variables(model, name)
        self._add_structure(name)
        output = self._forward(self.X, "X")
        if self.centre is not None:
            output -= self._forward(self.centre, "centre").mean(axis=0)
        self.output = marked(output, self.name, "output")
        settings.record(model, f"{name}_settings", self._settings(model, X))

    @property
    def layout(self) -> Layout:
        return self.wiring.layout

    @property
    def prior(self) -> StructurePrior:
        return self.wiring.prior

    @property
    def tables(self) -> PriorTables:
        return self.wiring.tables

    @property
    def start(self) -> np.ndarray:
        """The structure from which every chain starts."""
        return self.prior.start(self.layout)

    @property
    def prior_names(self) -> tuple[str, str]:
        """The names of the two potentials that make up the structure prior."""
        return f"{self.name}_structure_prior", f"{self.name}_counted_once"

    def encode(self, X: Any) -> pd.DataFrame:
        """Encode rows of the raw table for ``pm.set_data``. Columns are matched by name."""
        if self.encoder is None:
            raise ValueError("This network takes X as it is given. Build it with encode=True.")
        return encoded_rows(self.encoder, X)

    @property
    def free_variables(self) -> list[Any]:
        """The variables that ``ReversibleJump`` owns: the network's, and the built-in scales and noise."""
        optional = [self.variance, *(rv for one in self.likelihoods for rv in one.sampled.values())]
        return [self.weights, self.indicators, *(rv for rv in optional if rv is not None)]

    def add_likelihood(self, family: Family, name: str, y: Any, row_weights: Any, more: Parameters) -> Any:
        """Add a built-in term, such as ``gaussian_likelihood``, on this network's output, and return it."""
        refuse_minibatch("y", y)
        refuse_minibatch("row_weights", row_weights)
        if not self.output_bias:
            raise ValueError("A built-in term has no intercept of its own. Leave output_bias=True.")
        self.likelihoods.append(Likelihood.add(self, family, name, y, row_weights, more))
        return self.likelihoods[-1].term

    def sample_structure_prior(self, draws: int = 1000, random_seed: Any = None) -> xr.Dataset:
        """Draw independently from the structure prior, with nothing to compile.

        The result has the posterior's variables for this network, in one chain, so it can be handed
        to ``pm.sample_posterior_predictive``. Weights are left out if their scale is your own variable.
        """
        rng, layout, name = np.random.default_rng(random_seed), self.layout, self.name
        structure = self.prior.draw(layout, draws, rng)
        live = SparseDraws.of(layout, structure)
        found = {
            "indicators": (("connection",), structure.astype("int8")),
            "size": ((), live.size),
            "units": ((), live.units),
            "inclusion": (("input",), live.inclusion.astype("int8")),
        }
        coords = {f"{name}_connection": layout.labels, f"{name}_input": list(layout.inputs)}
        scale = self.weight_scale
        if self.variance is not None:
            variance = self.tables.variance_scale / rng.gamma(
                self.tables.variance_shape, size=(draws, len(LAYERS))
            )
            found["variance"], coords[f"{name}_layer"] = (("layer",), variance), list(LAYERS)
            scale = np.sqrt(variance)[:, layout.layers]
        if scale is not None and not isinstance(scale, Variable):
            weights = with_signs(layout, scale * rng.standard_normal(structure.shape), structure)
            found["weights"] = (("connection",), weights)
        return xr.Dataset(
            {
                f"{name}_{key}": (("chain", "draw", *(f"{name}_{dim}" for dim in dims)), values[None])
                for key, (dims, values) in found.items()
            },
            coords={"chain": [0], "draw": np.arange(draws), **coords},
        )

    def log_prior_of_unused(self) -> Any:
        """Return the part of the log density that is due to switched-off weights and dangling indicators."""
        by_weight = pm.logp(pm.Normal.dist(0.0, self.weights.owner.inputs[-1]), self.weights, warn_rvs=False)
        unused = pt.switch(self.structure, 0.0, by_weight).sum()
        return unused + self.wiring.pruned(self.indicators)[1]

    def _add_free_variables(self, model: Any, name: str) -> None:
        dim, scale, self.variance = f"{self.name}_connection", self.weight_scale, None
        if scale is None:
            model.add_coord(f"{self.name}_layer", LAYERS)
            self.variance = pm.InverseGamma(
                f"{name}_variance",
                self.tables.variance_shape,
                self.tables.variance_scale,
                dims=f"{self.name}_layer",
            )
            scale = pt.sqrt(self.variance)[self.layout.layers]
        elif isinstance(scale, Variable):
            scale = marked(scale, self.name, "weight scale")
        self.weights = pm.Normal(f"{name}_weights", 0.0, scale, dims=dim, shape=(self.layout.n_connections,))
        self.indicators = add_indicators(model, f"{name}_indicators", self.wiring, dim)
        for rv in self.free_variables:
            claim(rv, self.name)

    def _add_structure(self, name: str) -> None:
        structure, dangling = self.wiring.pruned(self.indicators)
        self.structure = marked(structure, self.name, "structure")
        size, units, is_in, log_prior = self.wiring.tallied(self.structure)
        self.size, self.units = (
            pm.Deterministic(f"{name}_size", size),
            pm.Deterministic(f"{name}_units", units),
        )
        self.inclusion = pm.Deterministic(f"{name}_inclusion", is_in, dims=f"{self.name}_input")
        signs = log_signs(self.layout, self.weights, self.structure, pt) if self.layout.directions else 0.0
        # The indicators' own density is the structure prior too, so that PyMC can draw from it. The second
        # potential takes it away again, so that the prior counts once.
        self.prior_terms = [
            pm.Potential(f"{name}_structure_prior", log_prior + dangling + signs),
            pm.Potential(f"{name}_counted_once", pt.switch(pt.isinf(log_prior), 0.0, -log_prior)),
        ]

    def _forward(self, X: Any, role: str) -> Any:
        """Return the network's output for X, which is marked with this role."""
        # The potential already holds a chain to these signs, but draws from the prior ignore a potential.
        weights = with_signs(self.layout, self.weights, self.structure, pt)
        output = Outputs()(marked(X, self.name, role), weights, self.structure, self.wiring.sizes)
        output = output.astype(np.result_type(X.dtype, weights.dtype).name)
        return output[:, 0] if self.layout.outputs == 1 else output

    def _settings(self, model: Any, X: Any) -> dict[str, Any]:
        """Return what the trace must record for the network to be rebuilt from it."""
        scale = "auto" if self.weight_scale is None else self.weight_scale
        data = X if isinstance(X, Variable) else self.X
        scale = "a variable of the model" if isinstance(scale, Variable) else scale
        data_name = data.name if data in model.data_vars else None
        described = settings.of_network(self.name, self.layout, self.prior, scale, data_name)
        described |= {} if self.centre is None else {"centre": self.centre.name}
        described |= {"outputs": self.output_names} if self.output_names else {}
        return described | ({"encoder": self.encoder.to_dict()} if self.encoder else {})


def _checked_names(outputs: Any) -> tuple[str, ...]:
    """Return the outputs' names, or none if the argument is their number."""
    if not isinstance(outputs, Iterable):
        return ()
    names = () if isinstance(outputs, str | set | frozenset) else tuple(outputs)
    if not names or not all(isinstance(one, str) and one for one in names) or len(set(names)) < len(names):
        raise ValueError(
            f"outputs is a number, or a list of different names such as ['mean', 'sd']; got {outputs!r}."
        )
    return tuple(map(str, names))
