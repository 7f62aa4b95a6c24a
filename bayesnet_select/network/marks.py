"""Marks by which a network is found in any copy of its model.

A mark is an identity operation with a name. PyMC keeps operations when it copies a model, but drops tags.
"""

from copy import copy
from typing import Any

from pytensor.compile.ops import TypeCastingOp, ViewOp
from pytensor.graph.rewriting.basic import node_rewriter
from pytensor.graph.traversal import ancestors
from pytensor.tensor.rewriting.basic import register_canonicalize

# PyMC strips every ViewOp from a copy, so this class borrows its methods and does not inherit from it.
_Identity: Any = type("_Identity", (TypeCastingOp,), {k: v for k, v in vars(ViewOp).items() if callable(v)})


class _Mark(_Identity):
    __props__ = ("key",)

    def __init__(self, key: tuple[str, str]) -> None:
        self.key = key


@register_canonicalize("fast_compile")
@node_rewriter([_Mark])
def drop_network_marks(graph: Any, node: Any) -> list[Any]:
    """Remove the marks when a function is compiled, so that they cost nothing."""
    return node.inputs


def marked(tensor: Any, owner: str, role: str) -> Any:
    """Return the tensor, marked as having this role for a network or a likelihood."""
    return _Mark((owner, role))(tensor)


def marks_in(model: Any) -> dict[tuple[str, str], Any]:
    """Return the model's marked tensors, by owner and role."""
    graph = ancestors([*model.basic_RVs, *model.potentials, *model.deterministics])
    return {one.owner.op.key: one for one in graph if one.owner and isinstance(one.owner.op, _Mark)}


def beneath(mark: Any) -> Any:
    """Return the tensor that was marked."""
    return mark.owner.inputs[0]


def claim(rv: Any, network: str) -> None:
    """Record on a free variable which network samples it.

    When PyMC assigns step methods it shows each the variable alone, so the answer must be on the variable.
    """
    rv.owner.op = copy(rv.owner.op)  # All variables of this distribution share the original.
    rv.owner.op.sparse_network = network


def claimant(rv: Any) -> str | None:
    """Return the name of the network that has claimed the variable, if any."""
    return getattr(rv.owner and rv.owner.op, "sparse_network", None)
