"""How the prediction improves with each input that is kept."""

import numpy as np
from matplotlib.axes import Axes

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.plots import style
from bayesnet_select.results.inputs.smallest import smallest_set
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.prediction.calibration import Z


def plot_smallest_set(
    idata: Trace,
    top: int = 30,
    *,
    network: str | None = None,
    var_name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each input's gap to the full fit, from ``smallest_set``, with a 90% interval."""
    table = smallest_set(as_fit(idata, network), top, var_name=var_name)
    ax, rows = style.axes(ax, style.height_for(len(table))), np.arange(len(table))
    gap, error, needed = (table[name].to_numpy() for name in ("gap", "standard_error", "needed"))
    error = Z * error
    full = ax.axvline(0, color=style.GREY, ls="--", lw=1)
    ax.hlines(rows, np.maximum(gap - error, 0), gap + error, color=style.PALE, lw=4)
    kept = ax.plot(gap[needed], rows[needed], "o", color=style.BLUE)[0]
    spare = ax.plot(gap[~needed], rows[~needed], "o", color=style.GREY, mfc="white")[0]
    style.name_rows(ax, list(table.index), len(table))
    ax.set_xlabel("extra error, with the inputs down to this one")
    style.legend(ax, [kept, spare, full], ["needed", "not needed", "all inputs"])
    return ax
