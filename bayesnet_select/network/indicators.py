"""The indicators as a PyMC variable that follows the structure prior, and that prior as a tensor."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.distributions.distribution import _support_point
from pymc.logprob.abstract import _logprob
from pytensor.tensor.random.op import RandomVariable

from bayesnet_select.network.connections import Layout
from bayesnet_select.network.priors import PriorTables, StructurePrior

# An indicator dangles if it is on while its unit lacks either an incoming or an outgoing connection. It does
# not affect the output, but a sampler that flips one indicator at a time needs such states to create a unit.
# Each indicator of an absent unit is on with this probability, conditional on the unit staying absent.
DANGLING_CHANCE = 0.2


@dataclass(frozen=True, eq=False)
class Wiring:
    """Turns a tensor of indicators into the structure, its summaries and its log prior."""

    layout: Layout
    prior: StructurePrior

    @cached_property
    def tables(self) -> PriorTables:
        return self.prior.tables(self.layout)

    def structure(self, indicators: Any) -> Any:
        """Return the indicators with the dangling ones switched off."""
        layout = self.layout
        inner, outer = layout.split(pt.neq(indicators, 0))
        leaving = outer[:, layout.fan_in :]
        live = inner.any(axis=1) & leaving.any(axis=0)
        kept = pt.concatenate([outer[:, : layout.fan_in], leaving & live[None, :]], axis=1)
        return pt.concatenate([(inner & live[:, None]).ravel(), kept.ravel()]).astype("int8")

    def counts(self, structure: Any) -> tuple[Any, Any, Any, Any]:
        """Return the size, the number of live units, which inputs are in, and each column's connections."""
        layout = self.layout
        inner, outer = layout.split(structure.astype("int64"))
        links = inner[:, 1:].sum(axis=0) + outer[:, 1 : layout.fan_in].sum(axis=0)
        owners = np.array(layout.column_input, dtype="int64")
        is_in = pt.inc_subtensor(pt.zeros(len(layout.inputs), dtype="int64")[owners], links) > 0
        return structure.sum(dtype="int64"), inner.any(axis=1).sum(dtype="int64"), is_in, links

    def log_prior(self, structure: Any) -> Any:
        layout, tables = self.layout, self.tables
        size, units, is_in, links = self.counts(structure)
        is_in, forced = is_in.astype("int64"), np.array(layout.forced, dtype="int64")
        width = np.unique(layout.input_widths, return_inverse=True)[1]
        by_input, by_link = tables.by_width[width], tables.by_link[width][list(layout.column_input)]
        log_prior = (
            pt.as_tensor(tables.by_size)[size]
            + pt.as_tensor(tables.by_inputs)[(is_in * (1 - forced)).sum()]
            + pt.as_tensor(tables.by_units)[units]
            + (pt.as_tensor(by_input.T.copy())[units] * is_in).sum()
            + (links * by_link).sum()
            + (is_in * tables.by_input).sum()
        )
        if tables.by_reach.size:
            into_units = layout.split(structure.astype("int64"))[0][:, 1:].sum(axis=0)
            reach = pt.inc_subtensor(pt.zeros_like(is_in)[np.array(layout.column_input)], into_units)
            log_prior += pt.as_tensor(tables.by_reach)[width, units, reach].sum()
        allowed = pt.eq((is_in * forced).sum(), forced.sum())
        if layout.direct:
            allowed &= structure[np.flatnonzero(layout.pinned)].all()
        if tables.biases_always_on:
            inner, outer = layout.split(structure)
            allowed &= pt.eq(inner[:, 0].sum(), units) & outer[:, 0].all()
        return pt.switch(allowed, log_prior, -np.inf)

    def allows(self, structure: np.ndarray) -> bool:
        """Return whether the prior gives this structure, a NumPy array, a probability above 0."""
        layout, (inner, outer) = self.layout, self.layout.split(structure)
        has_forced = np.isin(np.flatnonzero(layout.forced), layout.owners[structure]).all()
        has_forced &= structure[layout.pinned].all()
        has_biases = (inner[:, 0] == inner.any(axis=1)).all() and outer[:, 0].all()
        has_size = np.isfinite(self.tables.by_size[structure.sum()])
        return bool(has_forced and has_size and (has_biases or not self.tables.biases_always_on))

    def log_dangling(self, indicators: Any, structure: Any) -> Any:
        """Return the log probability of the dangling indicators, given the structure."""
        layout, off = self.layout, 1 - DANGLING_CHANCE
        slots, (size, units, _, _) = layout.fan_in + layout.outputs, self.counts(structure)
        log_absent = np.log(off**layout.fan_in + off**layout.outputs - off**slots)
        per_unit, dangling = slots * np.log(off) - log_absent, pt.neq(indicators, 0).sum() - size
        return dangling * np.log(DANGLING_CHANCE / off) + (layout.units - units) * per_unit


class IndicatorsRV(RandomVariable):
    """The structure prior as a random variable. Its one argument is the structure that chains start from."""

    name, signature, dtype = "structure", "(c)->(c)", "int8"
    _print_name = ("Structure", "\\operatorname{Structure}")
    __props__ = (*RandomVariable.__props__, "wiring")

    def __init__(self, wiring: Wiring, **settings: Any) -> None:
        super().__init__(**settings)
        self.wiring = wiring

    def rng_fn(self, rng: np.random.Generator, start: np.ndarray, size: Any) -> np.ndarray:
        batch = start.shape[:-1] if size is None else tuple(size)
        drawn = self.wiring.prior.draw(self.wiring.layout, int(np.prod(batch)), rng)
        return drawn.reshape(*batch, -1).astype(np.int8)


def add_indicators(model: Any, name: str, wiring: Wiring, dim: str) -> Any:
    """Register the indicators as the model's first free variable, and return them."""
    start = pt.constant(wiring.prior.start(wiring.layout).astype("int8"))
    node = IndicatorsRV(wiring).make_node(pytensor.shared(np.random.default_rng()), None, start)
    rv = model.register_rv(node.outputs[1], name, dims=(dim,))
    # PyMC orders its steps by their first variables, and keeps NUTS's lp only if NUTS comes last.
    while model is not None:
        model.free_RVs.sort(key=lambda other: other is not rv)
        model = model.parent
    return rv


@_logprob.register(IndicatorsRV)
def _log_prior(op: IndicatorsRV, values: Any, *inputs: Any, **options: Any) -> Any:
    return op.wiring.log_prior(op.wiring.structure(values[0]))


@_support_point.register(IndicatorsRV)
def _start(op: IndicatorsRV, rv: Any, rng: Any, size: Any, start: Any) -> Any:
    return start
