"""A row function that centres the outputs and adds an offset, and then calls the family's row function.

After the family's lines, y has a line for each output's offset, and then one with each row's weight in the
mean that is subtracted. Those weights are zero if the outputs are not centred. Any tied coefficients
of the user's follow the centred outputs.
"""

from bayesnet_select.kernel.compile import inner
from bayesnet_select.kernel.linear import follow, pull_back
from bayesnet_select.kernel.reference import by_reference
from bayesnet_select.kernel.scoring import family_score
from bayesnet_select.kernel.state import Forward, Table, Workspace
from bayesnet_select.kernel.vectors import add_scaled, copy

LARGE_OFFSET = 16.0  # Beyond it, single precision starts to lose the output in the sum or in its exponential.


@inner
def rows(w: Workspace, f: Forward, exact: bool) -> float:
    if f.output.itemsize == 8 or not _has_large_offset(f):
        return _shifted_rows(w, f, exact)
    # Only gradients are taken in single precision, and the trial is idle meanwhile.
    for k in range(len(f.output)):
        copy(w.trial.output[k], f.output[k])
    log_likelihood = _shifted_rows(w, w.trial, exact)
    for k in range(len(f.output)):
        copy(f.slope[k], w.trial.slope[k])
    return log_likelihood


@inner
def _has_large_offset(f: Forward) -> bool:
    found = False
    for k in range(len(f.output)):
        offset = f.table.y[len(f.table.y) - 2 - k]
        for i in range(len(offset)):
            found |= abs(offset[i]) > LARGE_OFFSET
    return found


@inner
def _shifted_rows(w: Workspace, f: Forward, exact: bool) -> float:
    last, real = len(f.table.y) - 1, f.output.dtype.type
    share = f.table.y[last]
    for k in range(len(f.output)):
        output, shifted, centre = f.output[k], f.shifted[k], real(0)
        for i in range(len(output)):
            centre += share[i] * output[i]
        for i in range(len(output)):
            shifted[i] = output[i] - centre
    log_prior = follow(w, f)
    for k in range(len(f.output)):
        add_scaled(f.shifted[k], 1.0, f.table.y[last - len(f.output) + k])
    table = Table(f.table.X, f.table.y, f.table.weight)
    whole = Forward(table, f.pre, f.activation, f.shifted, f.slope, f.curve, f.term, f.spare, f.shifted)
    log_likelihood = log_prior + family_score(w, by_reference(whole), exact)
    pull_back(w, f)
    for k in range(len(f.output)):
        slope, total = f.slope[k], real(0)
        for i in range(len(slope)):
            total += slope[i]
        for i in range(len(slope)):
            slope[i] -= share[i] * total
    return log_likelihood
