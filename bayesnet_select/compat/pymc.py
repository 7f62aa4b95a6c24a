"""What differs between PyMC 5 and 6. One starts a chain with ``set_rng``, the other with ``setup_chain``."""

from typing import Any

import numpy as np
import pymc as pm
from pymc.step_methods.compound import BlockedStep, StepMethodState
from pymc.step_methods.state import dataclass_state
from pymc.util import get_random_generator

try:
    from pytensor.compile.rewriting import inline_ofg_node as inline_ofg_node
except ImportError:  # PyTensor 2 keeps it elsewhere.
    from pytensor.tensor.rewriting.ofg import inline_ofg_node as inline_ofg_node

MODEL = getattr(pm.model.core, "BaseModel", pm.Model)  # In PyMC 6 this base class also covers frozen models.


@dataclass_state
class ChainStepState(StepMethodState):
    tune: bool
    held: Any


class ChainStep(BlockedStep):
    """A step that is told, on either version, when a chain begins. Its variables form one block."""

    _state_class = ChainStepState  # PyMC saves and restores a subclass's ``held`` attribute through this.

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return super().__new__(cls, model=kwargs.get("model"))

    def begin_chain(self) -> None:
        """Forget the last chain: with one core, PyMC runs them all through one instance."""
        raise NotImplementedError

    def declare_stats(self, types: dict[str, Any]) -> None:
        self.stats_dtypes = [dict(types)]
        self.stats_dtypes_shapes: dict[str, Any] = {name: (dtype, []) for name, dtype in types.items()}

    def set_rng(self, rng: Any) -> None:
        self.setup_chain(rng, 1000, 1000)  # PyMC 5 does not give the lengths, and its steps do not use them.

    def setup_chain(self, rng: Any, tune: int, draws: int) -> None:
        self.rng, self.tune, self.lengths = get_random_generator(rng, copy=False), True, (tune, draws)
        self.begin_chain()


def begin_inner_chain(step: Any, rng: np.random.Generator, lengths: tuple[int, int]) -> None:
    """Start a chain on a wrapped step, as ``pm.sample`` would. ``lengths`` is (tune, draws)."""
    if hasattr(step, "setup_chain"):
        step.setup_chain(rng, *lengths)
    else:
        step.set_rng(rng)
    for method in getattr(step, "methods", [step]):
        method.tune = True
        if hasattr(method, "reset_tuning"):
            method.reset_tuning()
        if hasattr(method, "iter_count"):
            method.iter_count = 0


def register_step(step: type) -> None:
    """Put a step first among PyMC's, since BinaryGibbsMetropolis would otherwise take the indicators."""
    # pymc-bart may rebind pm.STEP_METHODS to a new list. PyMC 6 warns if asked for that name.
    shared = pm.step_methods.STEP_METHODS
    for methods in (shared, vars(pm).get("STEP_METHODS", shared)):
        if step not in methods:
            methods.insert(0, step)
