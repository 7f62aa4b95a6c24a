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
from bayesnet_select.network.operations import Prune, Tally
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

    @property
    def sizes(self) -> np.ndarray:
        return np.array([self.layout.fan_in, self.layout.units, self.layout.outputs], dtype=np.int64)

    def pruned(self, indicators: Any) -> tuple[Any, Any]:
        """Return the structure, in which the dangling indicators are off, and their log probability."""
        layout, off = self.layout, 1 - DANGLING_CHANCE
        slots = layout.fan_in + layout.outputs
        log_absent = np.log(off**layout.fan_in + off**layout.outputs - off**slots)
        log_chances = np.array([slots * np.log(off) - log_absent, np.log(DANGLING_CHANCE / off)])
        return Prune()(indicators, self.sizes, log_chances)

    def tallied(self, structure: Any) -> tuple[Any, Any, Any, Any]:
        """Return the size, the number of live units, which inputs are in, and the log prior."""
        layout, tables = self.layout, self.tables
        widths = np.unique(layout.input_widths, return_inverse=True)[1].astype(np.int64)
        is_needed = layout.pinned | ((layout.sources == 0) & tables.biases_always_on)
        entered = np.where(layout.targets < layout.units, layout.targets, -1)
        return Tally()(
            structure,
            np.array([layout.owners, entered, is_needed], dtype=np.int32),
            np.array(layout.forced, dtype=np.int64),
            np.append(tables.by_link[widths], 0.0)[layout.owners],
            tables.by_size,
            tables.by_inputs,
            tables.by_units,
            tables.by_width[widths] + tables.by_input[:, None],
            tables.by_reach,
            widths,
        )

    def allows(self, structure: np.ndarray) -> bool:
        """Return whether the prior gives this structure, a NumPy array, a probability above 0."""
        layout, (inner, outer) = self.layout, self.layout.split(structure)
        has_forced = np.isin(np.flatnonzero(layout.forced), layout.owners[structure]).all()
        has_forced &= structure[layout.pinned].all()
        has_biases = (inner[:, 0] == inner.any(axis=1)).all() and outer[:, 0].all()
        has_size = np.isfinite(self.tables.by_size[structure.sum()])
        return bool(has_forced and has_size and (has_biases or not self.tables.biases_always_on))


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
    return op.wiring.tallied(op.wiring.pruned(values[0])[0])[-1]


@_support_point.register(IndicatorsRV)
def _start(op: IndicatorsRV, rv: Any, rng: Any, size: Any, start: Any) -> Any:
    return start
