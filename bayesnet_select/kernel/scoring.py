"""Calls to the likelihood. They go by address, so that each family is compiled apart from the kernel."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.state import Forward, Workspace


@inner
def score(w: Workspace, f: Forward, exact: bool) -> float:
    """Set ``f.slope``. If ``exact``, also set ``f.curve`` and ``f.term``, and return the log-likelihood."""
    return call(w.hooks.rows[f.output.itemsize // 8], (w, f, np.int64(exact)))


@inner
def family_score(w: Workspace, f: Forward, exact: bool) -> float:
    """Do as ``score`` does, for outputs that already include any offset or clusters' effects."""
    if w.status.standing_in:
        curve, origin = w.stand_in.curve, w.stand_in.origin
        for k in range(len(f.output)):
            slope, output, factor = f.slope[k], f.output[k], -1.0 * (k + 1 == w.status.standing_in)
            for i in range(len(slope)):
                slope[i] = factor * curve[i] * (output[i] - origin[i])
        return 0.0
    return call(w.hooks.family_rows[f.output.itemsize // 8], (w, f, np.int64(exact)))


@intrinsic
def call(typing_context: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at ``address``, which returns a float64, with a tuple of arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1], len(arguments))
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), values)

    return types.float64(address, arguments), generate
