"""Plots with a line for each input, most relevant first."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesnet_select.checks import check_count
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.monte_carlo import MANY_CHAINS
from bayesnet_select.plots import style
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.inputs.bayes_factors import factor_texts
from bayesnet_select.results.kinds import ArdFit, NetworkFit, as_kind

TOP = 20


def plot_inclusion(
    idata: Trace,
    top: int = TOP,
    *,
    network: str | None = None,
    output: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the inclusion of the ``top`` inputs, plus or minus two Monte Carlo errors, and mark the prior.

    Their Bayes factors stand on the right. ``output`` keeps to the paths to one named output.
    """
    fit = as_kind(SelectingFit, idata, network).for_output(output)
    ax, table, rows = _rows(fit, top, ax)
    inclusion, error = table["inclusion"].to_numpy(), 2 * table["mcse"].to_numpy()
    bars = ax.barh(
        rows, inclusion, 0.68, color=[style.BLUE if value > 0.5 else style.PALE for value in inclusion]
    )
    ends = [np.minimum(error, inclusion), np.clip(1 - inclusion, 0, error)]
    errors = ax.errorbar(inclusion, rows, xerr=ends, fmt="none", ecolor="black", elinewidth=1.2)
    (prior,) = ax.plot(table["prior_inclusion"], rows, "D", color=style.ORANGE, mec="white", ms=5.5)
    ax.set(xlim=(0, 1.02), xlabel="inclusion probability")
    beside = ax.secondary_yaxis("right")
    beside.set_yticks(rows, factor_texts(table))
    beside.tick_params(length=0, labelsize="small")
    beside.spines["right"].set_visible(False)
    beside.set_ylabel("Bayes factor")
    style.legend(
        ax, [bars, errors, prior] if len(table) else [], ["posterior", "± 2 MCSE", "prior"][: 3 * len(table)]
    )
    return ax


def plot_frequency(
    idata: Trace, top: int = TOP, *, network: str | None = None, ax: Axes | None = None
) -> Axes:
    """Plot each input's mean number of connections, pooled over the units, as in Liang's figure 7."""
    fit = as_kind(NetworkFit, idata, network)
    layout = fit.draws.layout
    ax, table, rows = _rows(fit, top, ax)
    shortcuts = pd.Series(fit.draws.live.frequencies(layout.targets >= layout.units), layout.inputs)
    direct = shortcuts.reindex(table.index, fill_value=0.0)
    to_units = table["frequency"] - direct
    bars = [
        ax.barh(rows, to_units, 0.68, color=style.BLUE),
        ax.barh(rows, direct, 0.68, left=to_units, color=style.PALE),
    ]
    ax.set(xlim=(0, None), xlabel="mean number of connections")
    style.legend(ax, bars, ["to units", "shortcuts"])
    return ax


def plot_chains(idata: Trace, top: int = TOP, *, network: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot the inclusion probabilities of each chain. Their spread shows how much a rerun could differ."""
    fit = as_kind(NetworkFit, idata, network)
    chains, (ax, table, rows) = fit.draws.live.shape[0], _rows(fit, top, ax)
    shares = fit.inclusion_by_chain.reindex(table.index, fill_value=0.0).to_numpy()
    ax.hlines(rows, 0, 1, color=style.GREY, lw=0.5, alpha=0.25)
    ax.hlines(rows, shares.min(axis=1), shares.max(axis=1), color=style.GREY, lw=1.5)
    ax.set(xlim=(-0.03, 1.03), xlabel="inclusion probability")
    if chains >= MANY_CHAINS:
        each = ax.plot(shares, rows, "|", color=style.GREY, ms=7)[0]
        mean = ax.plot(shares.mean(axis=1), rows, "o", color=style.BLUE, ms=5)[0]
        style.legend(ax, [each, mean], [f"each of {chains} chains", "their mean"])
        return ax
    marks = [
        ax.plot(shares[:, chain], rows, style.MARKERS[chain], color=style.COLOURS[chain], ms=5)[0]
        for chain in range(chains)
    ]
    style.legend(ax, marks, [f"chain {chain}" for chain in range(chains)], columns=4)
    return ax


def plot_scales(idata: Trace, top: int = TOP, *, ax: Axes | None = None) -> Axes:
    """Plot the relevance scales of an ARD network, with 90% intervals."""
    fit = as_kind(ArdFit, idata)
    ax, table, rows = _rows(fit, top, ax)
    lines = ax.hlines(rows, table["scale_lower"], table["scale_upper"], color=style.PALE, lw=4)
    (points,) = ax.plot(table["scale"], rows, "o", color=style.BLUE)
    ax.set(xlim=(0, None), xlabel="scale of the input's weights")
    style.legend(ax, [points, lines], ["median", "90% interval"])
    return ax


def _rows(fit: Fit, top: int, ax: Axes | None) -> tuple[Axes, pd.DataFrame, np.ndarray]:
    table = fit.table.head(check_count("top", top, 1))
    ax = style.axes(ax, style.height_for(len(table)))
    style.name_rows(ax, list(table.index), len(fit.table))
    return ax, table, np.arange(len(table))
