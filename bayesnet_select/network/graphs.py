"""Functions that cut a PyTensor graph into parts, and leave the model's own graph unchanged."""

from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import toposort

INTERPRETED = {"mode": "FAST_COMPILE"}  # A small function, or one that seldom runs, is not worth compiling.


def substituted(result: Any, replacements: dict[Any, Any]) -> Any:
    """Return ``result`` with some variables replaced.

    PyTensor's ``graph_replace`` does the same, but fails when one replaced variable depends on another.
    """
    found = dict(replacements)
    for node in toposort([result], blockers=replacements):
        if any(variable in found for variable in node.inputs):
            copy = node.clone_with_new_inputs([found.get(v, v) for v in node.inputs], strict=False)
            for old, new in zip(node.outputs, copy.outputs, strict=True):
                found.setdefault(old, new)
    return found.get(result, result)


def standing_parts(result: Any, moving_inputs: list[Any], with_constants: bool = False) -> list[Any]:
    """Return the largest subgraphs of ``result`` that do not depend on ``moving_inputs``.

    They can be evaluated once and then reused. ``with_constants`` counts constant arrays among them.
    """
    moving = set(moving_inputs)
    for node in toposort([result]):
        if moving.intersection(node.inputs):
            moving.update(node.outputs)
    parts, seen, stack = [], set(), [result]
    while stack:
        variable = stack.pop()
        is_wanted = with_constants and getattr(variable, "ndim", 0) > 0
        if variable in seen or (isinstance(variable, Constant) and not is_wanted):
            continue
        seen.add(variable)
        if variable not in moving and isinstance(variable.type, pt.TensorType):
            parts.append(variable)
        elif variable.owner is not None:
            stack.extend(variable.owner.inputs)
    return parts
