"""A model's variable as a function of its networks' X, with all other data as they were fitted."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.basic import Constant
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors, toposort, walk
from pytensor.tensor.shape import Shape, Shape_i, SpecifyShape

from bayesnet_select.compat.arviz import group, group_names
from bayesnet_select.compat.pymc import inline_ofg_node
from bayesnet_select.data.messages import listed, quoted
from bayesnet_select.network.finding import networks_in
from bayesnet_select.network.graphs import standing_parts, substituted
from bayesnet_select.network.inputs import before_plain, has_dims, plain
from bayesnet_select.results.kinds.copies import Copy, find_copy
from bayesnet_select.results.kinds.network import NetworkFit
from bayesnet_select.results.kinds.term_inputs import positions_by_input, with_data, with_network


class TermGraph:
    """Evaluates the variable for any rows of X. Each comes with the number of the training row behind it.

    X has the inputs of every network that the variable follows, with the fit's own first, and then the
    ``varied`` data. It moves the variable through the ``networks`` and through the ``copies`` of its columns.
    The graph is cut at both, and ``link`` is what remains.
    """

    def __init__(
        self, fit: NetworkFit, model: Any, variable: Any, not_copied: list[str], varied: tuple[str, ...] = ()
    ) -> None:
        self.model, self.variable, self.not_copied, self.name = model, variable, not_copied, variable.name
        nets, followed = networks_in(model), followed_networks(model, variable)
        network = next((net for net in followed if net.name == fit.draws.name), None)
        if network is None:
            raise ValueError(
                f"{quoted(self.name)} does not follow the output of network {quoted(fit.draws.name)}."
            )
        self._posterior, self._draw_shape = group(fit.idata, "posterior"), fit.draws.live.shape
        self._sampled = list(model.free_RVs)
        stops = [*model.observed_RVs, *(one for net in nets for one in (net.weights, net.structure))]
        leaves = [*ancestors([variable], [network.output, *stops])]
        self._data = fitted_data(fit.idata, model, leaves)
        fits = {net: NetworkFit(fit.idata, net.name) for net in followed if net is not network}
        self._build_table(fit, list(fits.values()), varied)
        centres = [net.centre for net in nets if net.centre is not None]
        self._find_copies(before_plain(network.X), centres, varied)

        others = [
            net
            for net in fits
            if self._reads([net.X], self.copies, model.basic_RVs)
            and not self._reads([net.X], model.free_RVs, model.basic_RVs)
        ]
        self.networks = [fit, *(fits[net] for net in others)]
        self._outputs = [net.output for net in (network, *others)]
        self._refuse_latent_paths(variable, model)
        self._other_X = [self._compiled(net.X, [])(0) for net in others]
        self.link = self._compiled(plain(variable), self._outputs)
        self._check_by_row()

    def at_draws(self, draws: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """Return a function from X and its row numbers to the variable, as (draw, row, output)."""
        links, outputs_of = [self.link(draw) for draw in draws], self.outputs_at(draws)

        def evaluate(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
            self._refuse_doubtful(self.X[rows] != X)
            copies, outputs = self.copies_at(X, rows), outputs_of(X, rows)
            return np.stack([link(rows, copies, one) for link, one in zip(links, outputs, strict=True)])

        return evaluate

    def outputs_at(self, draws: np.ndarray) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """Return a function like that of ``at_draws``, which gives the networks' outputs side by side."""
        index = np.unravel_index(draws[None], self._draw_shape)
        chosen = [replace(one.draws[index], observed=None) for one in self.networks]

        def outputs(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
            pairs = zip(chosen, self.network_inputs(X, rows), strict=True)
            found = [np.concatenate([chunk for _, chunk in one.outputs(its_X)]) for one, its_X in pairs]
            return np.concatenate(found, axis=-1).swapaxes(0, 1)

        return outputs

    def network_inputs(self, X: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
        """Return the X of each network."""
        return [X[:, : self._width], *(one(rows, self.copies_at(X, rows), X[:, :0]) for one in self._other_X)]

    def copies_at(self, X: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
        change = X - self.X[rows]
        return [np.moveaxis(copy.at(rows, change), 0, axis) for copy, axis in self.copies.values()]

    def _build_table(self, fit: NetworkFit, others: list[NetworkFit], varied: tuple[str, ...]) -> None:
        table, self._width = fit.predictor, len(fit.draws.layout.columns)
        for other in others:
            if other.has_rows and len(other.predictor.X) == len(table.X):
                table = with_network(table, other.draws.name, other.predictor, self.not_copied)
        for name in varied:
            if self.model[name] not in self._data:
                raise ValueError(f"{quoted(self.name)} does not read {quoted(name)}, so that has no effect.")
            table = with_data(table, name, self._data[self.model[name]], self.not_copied)
        self.table, self.X = table, table.X  # Of this predictor, only the rows and their names hold.
        self.groups = {name: table.positions(columns) for name, columns in table.groups.items()}
        aliases = [name for name in varied if name not in table.groups]
        self.inputs = positions_by_input(table, aliases)
        self._copied = positions_by_input(table, [*aliases, *self.not_copied])

    def _find_copies(self, network_X: Any, centres: list[Any], varied: tuple[str, ...]) -> None:
        identity = np.eye(self.X.shape[1])
        self.copies: dict[Any, tuple[Copy, int]] = {}  # Each comes with the axis that has its rows.
        self.doubtful: dict[str, Any] = {}  # These inputs have an array that follows them in an unknown way.
        for leaf, values in self._data.items():
            if leaf is network_X:
                self.copies[leaf] = Copy(self.X[:, : self._width], identity[:, : self._width]), 0
            elif leaf.name in varied and leaf.name in self.groups:
                self.copies[leaf] = Copy(values, identity[:, self.groups[leaf.name]]), 0
            elif len(self.X) in values.shape and leaf not in centres:
                axis = values.shape.index(len(self.X))
                copy, doubtful = find_copy(np.moveaxis(values, axis, 0), self.X, self._copied)
                self.doubtful |= dict.fromkeys(doubtful, leaf)
                if copy.slopes.any():
                    self.copies[leaf] = copy, axis

    @staticmethod
    def _reads(results: list[Any], wanted: Iterable[Any], stops: list[Any]) -> bool:
        """Return whether the results depend on a ``wanted`` variable's values, and not just its shape."""

        def parents(one: Any) -> list[Any]:
            is_end = one.owner is None or one in stops or isinstance(one.owner.op, Shape | Shape_i)
            return [] if is_end else one.owner.inputs

        return not set(wanted).isdisjoint(walk(results, parents))

    def _refuse_latent_paths(self, variable: Any, model: Any) -> None:
        """The draws of a variable whose prior follows X do not say what it would be at another X."""
        for rv in ancestors([variable], [*model.basic_RVs, *self._outputs]):
            moving = [*self.copies, *self._outputs]
            if rv in model.free_RVs and self._reads(rv.owner.inputs, moving, model.observed_RVs):
                raise ValueError(
                    f"{quoted(self.name)} reads {quoted(rv.name)}, whose distribution depends on the inputs, "
                    "so its draws hold for the training rows alone. Write it as its mean plus a noise term."
                )

    def _refuse_doubtful(self, changed: np.ndarray) -> None:
        for name, leaf in self.doubtful.items():
            if changed[:, self.inputs[name]].any():
                raise ValueError(
                    f"{quoted(self.name)} also reads {quoted(leaf.name) if leaf.name else 'an array'}, which "
                    f"seems to be made from {quoted(name)} outside the model, so the effect of that input is "
                    "not known. Compute the array in the model from a pm.Data that holds the input. If it is "
                    f"a separate quantity, pass not_copied=[{name!r}] to in_terms_of."
                )

    def _compiled(self, result: Any, outputs: list[Any]) -> Callable[[int], Callable[..., np.ndarray]]:
        """Return a function of a draw's number, which gives a function of the rows, copies and outputs.

        The parts of the graph that X does not move are evaluated once for each draw, on the training rows,
        and each row then takes its own values from them.
        """
        read = set(ancestors([result], [*outputs, *self._sampled, *self._data]))
        sampled = [rv for rv in self._sampled if rv in read]
        if lacking := [rv.name for rv in sampled if rv.name not in self._posterior]:
            raise ValueError(f"The trace lacks {listed(lacking)}. Sample again with that in var_names.")
        data = [one for one in self._data if one in read and one not in self.copies]
        data = [one for one in data if not isinstance(one, Constant)]
        stand_ins = {one: stand_in(one) for one in (*sampled, *data, *outputs)}
        stand_ins |= {one: stand_in(one, _is_index(result, one)) for one in self.copies}
        graph = substituted(result, {one: like(one, new) for one, new in stand_ins.items()})
        if any(map(has_dims, ancestors([graph]))):
            graph = rewrite_graph(graph, include=("lower_xtensor",), clone=False)
        graph = _for_any_rows(graph)
        moving = [stand_ins[one] for one in (*self.copies, *outputs)]
        parts = standing_parts(graph, moving, with_constants=True)
        holders = [stand_in(one, keeps_type=True) for one in parts]
        options = {"mode": "FAST_COMPILE", "on_unused_input": "ignore", "allow_input_downcast": True}
        standing = pytensor.function([stand_ins[one] for one in (*sampled, *data)], parts, **options)
        rest = pytensor.function(
            [*moving, *holders], substituted(graph, dict(zip(parts, holders, strict=True))), **options
        )
        posterior = [self._posterior[rv.name].values for rv in sampled]
        ends = np.cumsum([one.draws.layout.outputs for one in self.networks])
        indices = [(at, one) for at, one in enumerate(self.copies) if stand_ins[one].dtype != "float64"]

        def standing_at(draw: int) -> list[np.ndarray]:
            index = np.unravel_index(draw, self._draw_shape)
            return standing(*(one[index] for one in posterior), *(self._data[one] for one in data))

        # A part can turn out to follow an input although no array does, as when it is cut from a longer one.
        for part, fixed in zip(parts, standing_at(0), strict=True):
            if np.shape(fixed)[:1] == (len(self.X),):
                copy, doubtful = find_copy(fixed, self.X, self._copied)
                self.doubtful = dict.fromkeys([*copy.sources(self._copied), *doubtful], part) | self.doubtful

        def for_draw(draw: int) -> Callable[..., np.ndarray]:
            values = standing_at(draw)

            def evaluate(rows: np.ndarray, copies: list[np.ndarray], stacked: np.ndarray) -> np.ndarray:
                for at, leaf in indices:
                    self._check_index(leaf, copies[at])
                split = zip(outputs, np.split(stacked, ends, axis=1), strict=False)
                given = [columns[:, 0] if output.ndim == 1 else columns for output, columns in split]
                unmoved = [_of_rows(one, rows, len(self.X)) for one in values]
                return rest(*copies, *given, *unmoved).reshape(len(rows), -1).astype(float)

            return evaluate

        return for_draw

    def _check_index(self, leaf: Any, values: np.ndarray) -> None:
        fitted = self._data[leaf]
        if (
            (values != values.astype(fitted.dtype)).any()
            or values.min() < fitted.min()
            or values.max() > fitted.max()
        ):
            names = self.copies[leaf][0].sources(self.inputs)
            raise ValueError(
                f"{quoted(self.name)} uses {listed(names)} as an index, so it has no value between or beyond "
                "the training values. Compare two of those, or make that column of X a categorical."
            )

    def _check_by_row(self) -> None:
        rows, evaluate = np.arange(len(self.X)), self.at_draws(np.zeros(1, dtype=int))
        some = rows[::-2]
        try:
            whole, part = evaluate(self.X, rows)[:, some], evaluate(self.X[some], some)
            is_by_row = np.allclose(whole, part, atol=0, equal_nan=True)
        except (ValueError, IndexError, AssertionError):
            is_by_row = False
        if not is_by_row:
            raise ValueError(
                f"{quoted(self.name)} must have a value for each row, made from that row's output and inputs "
                "alone. Name one that does, such as the rate or the probability."
            )


def followed_networks(model: Any, variable: Any) -> list[Any]:
    read = set(ancestors([variable], model.basic_RVs))
    return [net for net in networks_in(model) if net.output in read]


def fitted_data(idata: Any, model: Any, variables: list[Any]) -> dict[Any, np.ndarray]:
    """Return the values that the run saw, for the data, observed variables and constants among these."""
    groups = [group(idata, one) for one in ("constant_data", "observed_data") if one in group_names(idata)]
    held = {name: one[name].values for one in groups for name in one}
    for rv in model.observed_RVs:  # A pm.Data that is observed is saved under the observed variable's name.
        sources = [one for one in ancestors([model.rvs_to_values[rv]]) if one in model.data_vars]
        if len(sources) == 1 and _is_cast_of(model.rvs_to_values[rv], sources[0]) and rv.name in held:
            held.setdefault(sources[0].name, held[rv.name])
    found = {}
    for one in variables:
        if one in model.data_vars or one in model.observed_RVs:
            if one.name not in held:
                raise ValueError(f"The trace lacks {quoted(one.name)}. Pass the model that was sampled.")
            values = held[one.name].astype(one.dtype)
            found[one] = values if one.ndim else values.reshape(())
        elif isinstance(one, Constant | SharedVariable) and getattr(one.type, "shape", None):
            found[one] = np.array(one.data if isinstance(one, Constant) else one.get_value())
    return found


def _is_cast_of(tensor: Any, source: Any) -> bool:
    tensor = before_plain(tensor)
    is_cast = tensor.owner and isinstance(getattr(tensor.owner.op, "scalar_op", None), pytensor.scalar.Cast)
    return (tensor.owner.inputs[0] if is_cast else tensor) is source


def stand_in(variable: Any, keeps_type: bool = True) -> Any:
    """Return a free tensor that can take the variable's place, for any number of rows."""
    shape = tuple(1 if length == 1 else None for length in variable.type.shape)
    return pt.tensor(dtype=variable.dtype if keeps_type else "float64", shape=shape)


def like(variable: Any, tensor: Any) -> Any:
    """Give the tensor the variable's named dimensions, if that is from ``pymc.dims``."""
    return pytensor.xtensor.as_xtensor(tensor, variable.type.dims) if has_dims(variable) else tensor


def _for_any_rows(graph: Any) -> Any:
    """Drop the graph's assertions of any length but 1, such as a mixture's density makes of its rows."""

    def asserts_length(one: Any) -> bool:
        lengths = one.owner.inputs[1:] if one.owner and isinstance(one.owner.op, SpecifyShape) else []
        return any(getattr(length, "data", 0) not in (None, 1) for length in lengths)

    # An operation that wraps a graph of its own takes only the shapes that it was built for.
    while node := next((one for one in toposort([graph]) if isinstance(one.op, OpFromGraph)), None):
        graph = substituted(graph, dict(zip(node.outputs, inline_ofg_node(node), strict=True)))
    while (found := next(filter(asserts_length, ancestors([graph])), None)) is not None:
        lengths = [1 if length == 1 else None for length in found.type.shape]
        graph = substituted(graph, {found: pt.specify_shape(found.owner.inputs[0], lengths)})
    return graph


def _is_index(result: Any, leaf: Any) -> bool:
    """Return whether the graph needs this array to hold whole numbers."""
    try:
        substituted(result, {leaf: like(leaf, stand_in(leaf, keeps_type=False))})
    except (TypeError, IndexError, ValueError, NotImplementedError):
        return True
    return False


def _of_rows(values: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    shape = np.shape(values)
    return np.take(values, rows, axis=shape.index(count)) if count in shape else values
