"""The ladder of a tempered run, and how the replicas travel on it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesnet_select.checks import check_count
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.diagnostics.ladder import by_rung, ladder_table
from bayesnet_select.results.kinds import as_fit


def plot_ladder(idata: Trace, *, ax: Axes | None = None) -> Axes:
    """Plot each rung's inverse temperature, and the swap rates between rungs. A low bar is a bottleneck."""
    table = ladder_table(as_fit(idata).idata)
    ax = style.axes(ax)
    bars = ax.bar(table.index[:-1] + 0.5, table["swap_rate"].iloc[:-1].fillna(0), 0.7, color=style.PALE)
    (line,) = ax.plot(table.index, table["beta"], "o-", color=style.BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(ylim=(-0.02, 1.05), xlabel="rung, from cold to hot")
    style.legend(ax, [line, bars], ["inverse temperature", "swap rate"])
    return ax


def plot_replicas(idata: Trace, chain: int = 0, draws: int = 150, *, ax: Axes | None = None) -> Axes:
    """Plot the rung of each replica over the last ``draws`` of a chain, with two of them highlighted."""
    replicas = by_rung(as_fit(idata).idata, "replica")
    if check_count("chain", chain, 0) >= len(replicas):
        raise ValueError(f"chain is {chain}, but the chains count from 0 to {len(replicas) - 1}.")
    steps = np.arange(replicas.shape[1])[-check_count("draws", draws, 2) :]
    rungs, ax = np.argsort(replicas[chain, steps], axis=1), style.axes(ax)
    ax.plot(steps, rungs, color=style.GREY, lw=0.5, alpha=0.25)
    ends = replicas[chain, steps[0], [0, -1]].astype(int)
    lines = [
        ax.plot(steps, rungs[:, replica], color=style.COLOURS[place], ls=style.DASHES[place], lw=1.4)[0]
        for place, replica in enumerate(ends)
    ]
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=f"draw of chain {chain}", ylabel="rung, from cold to hot")
    style.legend(ax, lines, ["starts cold", "starts hot"])
    return ax
