"""Compiles the functions that a problem needs, and gives the kernel their addresses."""

from functools import cache
from importlib import import_module
from types import ModuleType

from numba import typeof, types

from bayesnet_select.kernel import shift
from bayesnet_select.kernel.clusters import drift, drift_moves, effects, tie
from bayesnet_select.kernel.compile import pointer
from bayesnet_select.kernel.moves import paper
from bayesnet_select.kernel.reference import Reference
from bayesnet_select.kernel.state import Hooks, Workspace

_pointer = cache(pointer)  # The cache also keeps the compiled code alive.


def with_hooks(workspace: Workspace, name: str, is_shifted: bool = False) -> Workspace:
    """Return the workspace, linked to the family whose row function is in the module ``name``.

    A name with a dot is an absolute one, and any other is a module of ``kernel.likelihoods``. A family that
    ``is_shifted`` stands for a term of the user's model, whose parameters are drawn by other steps.
    """
    w, *forwards = (Reference(typeof(part)) for part in (workspace, workspace.rough, workspace.now))

    def rows_of(module: ModuleType) -> tuple[int, int]:
        single, double = (_pointer(module.rows, types.float64(w, f, types.int64)) for f in forwards)
        return single.address, double.address

    def hook(module: ModuleType, name: str) -> int:
        return _pointer(getattr(module, name), types.float64(w)).address if hasattr(module, name) else 0

    family = import_module(name if "." in name else f"bayesnet_select.kernel.likelihoods.{name}")
    hooks = Hooks(rows_of(family), rows_of(family), hook(family, "derive"))
    if is_shifted:
        hooks = hooks._replace(rows=rows_of(shift))
    else:
        hooks = hooks._replace(draw_parameters=hook(family, "draw_parameters"))
    if workspace.clusters.used:
        tied, moves = (drift, drift_moves) if len(workspace.clusters.drift.gaps) else (tie, effects)
        hooks = hooks._replace(rows=rows_of(tied), tie=hook(tied, "tie"), release=hook(moves, "release"))
    if workspace.effort.paper_moves:
        hooks = hooks._replace(paper_move=hook(paper, "paper_move"))
    return workspace._replace(hooks=hooks)
