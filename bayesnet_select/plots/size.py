"""The posterior and prior distributions of the network's size."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.fit import SelectingFit
from bayesnet_select.results.kinds import NetworkFit, as_kind

_MOST_BARS = 40


def plot_size(idata: Trace, *, network: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot the distribution of the number of connections. A prior far beyond the posterior is cut off."""
    fit = as_kind(NetworkFit, idata, network)
    prior, posterior = fit.prior_structures.size, fit.structures.size
    assert prior is not None and posterior is not None
    most = int(np.clip(np.quantile(prior, 0.99), posterior.max(), 2 * posterior.max() + 5))
    edges = np.arange(0, most + 1 + (width := most // _MOST_BARS + 1), width) - 0.5
    shares = [np.histogram(sizes, edges)[0] / len(sizes) for sizes in (posterior, prior)]
    beyond = 1 - shares[1].sum()
    name = "prior" if beyond < 0.05 else f"prior ({beyond:.0%} lies further right)"
    return _bars(style.axes(ax), edges, "number of connections", shares[0], shares[1], name)


def plot_units(idata: Trace, *, network: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot the distribution of the number of live units. BARS shows no prior, and its 0 is a linear model."""
    fit = as_kind(SelectingFit, idata, network)
    posterior, prior = fit.structures.units_posterior, fit.prior_structures
    edges, before = np.arange(len(posterior) + 1) - 0.5, prior.units_posterior if prior else None
    return _bars(style.axes(ax), edges, "number of hidden units", posterior, before, "prior")


def _bars(
    ax: Axes, edges: np.ndarray, label: str, posterior: np.ndarray, prior: np.ndarray | None, name: str
) -> Axes:
    bars = ax.bar((edges[1:] + edges[:-1]) / 2, posterior, 0.86 * np.diff(edges), color=style.BLUE)
    if prior is not None:
        outline = ax.stairs(prior, edges, baseline=None, color=style.ORANGE, lw=1.8, zorder=3)
        style.legend(ax, [bars, outline], ["posterior", name])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlim=edges[[0, -1]], xlabel=label, ylabel="probability")
    return ax
