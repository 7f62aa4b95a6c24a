"""Which inputs matter, one by one and as sets."""

import numpy as np
import pandas as pd

from bayesnet_select.checks import check_count
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.why_not import why_not
from bayesnet_select.results.kinds import as_fit, as_kind


@with_given_names
def relevance(idata: Trace, network: str | None = None, *, output: str | None = None) -> pd.DataFrame:
    """Return a table by input, most relevant first. ``network`` names one of several in the trace.

    ``inclusion``, ``mcse``
        The chance that the input has a path to an output, and its Monte Carlo error.
    ``prior_inclusion``, ``bayes_factor``
        That chance before any data, and the evidence for adding the input to the others.
    ``nonlinear``, ``frequency``
        The chance that it feeds a live unit or uses its logarithm, and its mean number of connections.
    ``bound``
        Where the draws cannot resolve the Bayes factor: 1 if it is at least the figure given, and -1
        if at most. Otherwise 0.
    ``output``
        Only if there are several named outputs: those that the input reaches, given that it is in, with
        a chance of 0.9, such as "spread" or "level and spread". If none is that sure, "level or spread".
    ``why_not``
        Why the input is not a finding on its own, or "" if it is one. "overlaps with a, b": those inputs
        carry much the same information. "evidence against": its Bayes factor is at most 1/3. "too little
        data" to say either way. "no sign of it": hardly a draw has it, but the draws cannot resolve so small
        a Bayes factor. Otherwise it was "forced in", "kept as a confounder" or "left out".

    The argument ``output`` keeps every column to the paths to that one output.

    If the level drifts with an input, such as a date, a material drift counts in that input's ``inclusion``.
    So it does in the prior and the Bayes factor, but not in ``nonlinear`` or ``frequency``.

    The trace of a BARS search gives the first six and the last. An ARD network gives its scales instead.
    """
    fit = as_fit(idata, network).for_output(output)
    table = fit.table.assign(why_not=why_not(fit)) if isinstance(fit, SelectingFit) else fit.table.copy()
    return table if isinstance(idata, Fit) else fit.in_given_names(table)


@with_given_names
def input_sets(idata: Trace, top: int = 10, network: str | None = None) -> pd.DataFrame:
    """Return the ``top`` most probable sets of inputs: ``inputs``, a tuple of names, and ``probability``."""
    check_count("top", top, 1)
    structures = as_kind(SelectingFit, idata, network).structures_with_drift
    keys = [row.tobytes() for row in np.packbits(structures.has_input, axis=1)]
    which, _ = pd.factorize(np.array(keys, dtype=object))
    chances, first = np.bincount(which, structures.shares), np.unique(which, return_index=True)[1]
    best, names = np.argsort(-chances, kind="stable")[:top], np.array(structures.names, dtype=object)
    inputs = [tuple(names[structures.has_input[first[index]]]) for index in best]
    return pd.DataFrame({"inputs": pd.Series(inputs, dtype=object), "probability": chances[best].clip(max=1)})


def linear_probability(idata: Trace, network: str | None = None) -> float:
    """Return the probability that the class boundary or the response is linear in the encoded columns.

    That holds when no input feeds a unit. With two classes it also holds for one unit and no shortcut.
    A unit with small weights is nearly linear, so a low figure does not prove a marked curve.
    """
    structures = as_kind(SelectingFit, idata, network).level.structures
    return structures.chance(structures.is_linear)
