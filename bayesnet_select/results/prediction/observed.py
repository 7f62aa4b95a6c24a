"""An observed variable of the user's own model: its density in each row and draw, and new values of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pymc.pytensorf import compile as compile_function
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import ancestors

from bayesnet_select.compat.arviz import Trace, group, group_names
from bayesnet_select.data.messages import listed, quoted
from bayesnet_select.network.finding import networks_in
from bayesnet_select.network.graphs import INTERPRETED, substituted
from bayesnet_select.network.inputs import plain
from bayesnet_select.network.settings import recorded
from bayesnet_select.results.kinds.term_graph import fitted_data, like, stand_in


@dataclass(frozen=True, eq=False)
class ObservedVariable:
    """All of it refers to the data that the run saw, whatever ``pm.set_data`` has done since."""

    idata: Trace
    name: str
    model: Any  # Without a model, only the trace's ``log_likelihood`` group can be read.

    @classmethod
    def named(cls, idata: Trace, name: str | None, model: Any) -> "ObservedVariable | None":
        """Return None for a built-in term. Without a name, a hand-written model's only variable is meant."""
        groups, model = group_names(idata), model or pm.Model.get_context(error_if_none=False)
        terms = recorded(group(idata, "constant_data"), "likelihood") if "constant_data" in groups else []
        known = list(map(str, group(idata, "observed_data"))) if "observed_data" in groups else []
        if name in [one["name"] for one in terms] or (name is None and (terms or len(known) != 1)):
            return None
        if (name := name or known[0]) not in known:
            has = f"It has {listed(known)}." if known else "A Potential has no rows to leave out."
            raise ValueError(f"The trace has no observed variable named {quoted(name)}. {has}")
        is_in_model = model is not None and model.named_vars.get(name) in model.observed_RVs
        return cls(idata, name, model if is_in_model else None)

    @property
    def y(self) -> np.ndarray:
        return group(self.idata, "observed_data")[self.name].values

    @property
    def draw_count(self) -> int:
        sizes = group(self.idata, "posterior").sizes
        return sizes["chain"] * sizes["draw"]

    @property
    def has_classes(self) -> bool:
        return self.model is not None and isinstance(self.model[self.name].owner.op, pm.Categorical)

    def log_density(self) -> Any:
        """Return each row's log density, as a tensor of the model's variables."""
        if self.model is None:
            raise ValueError(
                f"Scoring {quoted(self.name)} needs the model that was sampled. Call this inside "
                "`with model:`, or pass model=."
            )
        rv = self.model[self.name]
        # PyMC copies the graph to derive some densities, and only free tensors keep their identity in a copy.
        ends = [*self.model.basic_RVs, *(net.output for net in networks_in(self.model))]
        free = {one: one.type() for one in ancestors(rv.owner.inputs, ends) if one in ends}
        y = like(rv, pt.constant(self.y.astype(rv.dtype)))
        density = plain(pm.logp(substituted(rv, free), y, warn_rvs=False))
        # A check would raise for all rows, where an impossible parameter only spoils its own.
        while checks := [one for one in ancestors([density]) if _is_check(one)]:
            density = substituted(density, {checks[0]: checks[0].owner.inputs[0]})
        density = substituted(density, {new: old for old, new in free.items()})
        density = density.sum(axis=tuple(range(1, density.ndim))).copy(self.name)
        if not density.ndim:
            raise ValueError(
                f"{quoted(self.name)} has one density for all its rows, so none can be left out."
            )
        return density

    def log_densities(self, draws: np.ndarray) -> np.ndarray:
        """Return the log densities as (row, draw), for draws that are numbered through all chains."""
        if "log_likelihood" in group_names(self.idata) and self.name in group(self.idata, "log_likelihood"):
            values = group(self.idata, "log_likelihood")[self.name].values
            return values.reshape(self.draw_count, (*values.shape[2:], 1)[0], -1)[draws].sum(axis=-1).T
        return self._evaluated(self.log_density(), draws).T

    def new_values(self, draws: np.ndarray) -> np.ndarray | None:
        """Return a new y as (row, draw), or None if that is not one number or cannot be simulated."""
        if self.model is None or self.y.ndim != 1:
            return None
        node = self.model[self.name].owner
        try:
            return self._evaluated(plain(node.clone().outputs[self.model[self.name].index]), draws).T
        except NotImplementedError:
            return None

    @cached_property
    def _lengths(self) -> dict[Any, Any]:
        held = [
            one for one in ("constant_data", "observed_data", "posterior") if one in group_names(self.idata)
        ]
        sizes = {dim: size for one in held for dim, size in group(self.idata, one).sizes.items()}
        lengths = self.model.dim_lengths.items()
        return {one: sizes[dim] for dim, one in lengths if dim in sizes and isinstance(one, SharedVariable)}

    def _evaluated(self, result: Any, draws: np.ndarray) -> np.ndarray:
        posterior, leaves = group(self.idata, "posterior"), set(ancestors([result], self.model.basic_RVs))
        sampled = {rv: stand_in(rv) for rv in self.model.free_RVs if rv in leaves}
        if lacking := [rv.name for rv in sampled if rv.name not in posterior]:
            raise ValueError(f"The trace lacks {listed(lacking)}. Sample again with that in var_names.")
        fixed = fitted_data(self.idata, self.model, [one for one in leaves if one.name]) | self._lengths
        given = sampled | {one: pt.constant(np.asarray(values, one.dtype)) for one, values in fixed.items()}
        result = substituted(result, {one: like(one, new) for one, new in given.items()})
        options = {"random_seed": 0, "on_unused_input": "ignore", "allow_input_downcast": True}
        function = compile_function(list(sampled.values()), result, **options, **INTERPRETED)
        values = [posterior[rv.name].values for rv in sampled]
        places = zip(*np.divmod(draws, posterior.sizes["draw"]), strict=True)
        with np.errstate(all="ignore"):
            return np.array([function(*(one[place] for one in values)) for place in places])


def _is_check(tensor: Any) -> bool:
    return tensor.owner is not None and isinstance(tensor.owner.op, CheckParameterValue)
