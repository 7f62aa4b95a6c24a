"""Any other likelihood, which is evaluated by calling the model's own compiled log density."""

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.maths import clamp
from bayesnet_select.kernel.scoring import call
from bayesnet_select.kernel.state import Forward, Workspace
from bayesnet_select.kernel.vectors import copy


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    for k in range(len(f.output)):
        copy(w.external.output[k], f.output[k])
    total = call(w.external.address, ())
    for k in range(len(f.output)):
        given, slope, curve = w.external.slope[k], f.slope[k], f.curve[k]
        for i in range(len(given)):
            # The mean squared slope estimates the Fisher information. A slope that is not finite
            # must not spoil the proposals, or the chain could not leave an impossible start.
            value = clamp(given[i], 1e6) if given[i] == given[i] else 0.0
            slope[i], curve[i] = value, value * value
    return total
