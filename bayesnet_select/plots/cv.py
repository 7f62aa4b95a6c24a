"""The settings that cross-validation compared."""

import numpy as np
from matplotlib.axes import Axes

from bayesnet_select.checks import check_choice
from bayesnet_select.compat.arviz import Trace, trace_of
from bayesnet_select.plots import style
from bayesnet_select.results.cv import MEASURES, best_setting, folds_of

_LABELS = {
    "test_score": "test score",
    "train_errors": "training errors in a fold",
    "test_errors": "test errors in a fold",
    "test_log_loss": "test log loss",
}
_SPREAD = 0.03  # Lines are offset by this much in log tau, so that their error bars do not overlap.


def plot_cv(idata: Trace, measure: str = "test_errors", *, ax: Axes | None = None) -> Axes:
    """Plot a ``BNNClassifierCV``'s mean over folds against tau, for each rate, and circle the best.

    ``measure`` is ``"test_errors"``, ``"train_errors"``, ``"test_log_loss"`` or ``"test_score"``. A bar is
    one standard error either way.
    """
    check_choice("measure", measure, MEASURES)
    folds = folds_of(trace_of(idata))
    best, values = best_setting(folds), folds[measure].sortby("tau")
    taus, rates, count = values["tau"].values, values["rate"].values, values.sizes["fold"]
    ax, lines = style.axes(ax), []
    for place, (rate, by_fold) in enumerate(zip(rates, values.values, strict=True)):
        across, mean = taus * np.exp(_SPREAD * (place - (len(rates) - 1) / 2)), by_fold.mean(axis=1)
        error = by_fold.std(axis=1) / np.sqrt(max(count - 1, 1))
        colour, marker = style.COLOURS[place % 10], style.MARKERS[place % 10]
        lines.append(ax.errorbar(across, mean, error, color=colour, marker=marker, ms=5, elinewidth=0.8))
        if best["rate"] in (None, rate):
            chosen = taus == best["tau"]
            (ring,) = ax.plot(across[chosen], mean[chosen], "o", ms=14, mfc="none", mec="black")
    ax.set(xscale="log", xlabel="tau", ylabel=_LABELS[measure])
    ax.set_xticks(taus, [f"{tau:g}" for tau in taus])
    ax.minorticks_off()
    names = ["default prior" if np.isnan(rate) else f"rate {rate:g}" for rate in rates]
    style.legend(ax, [*lines, ring], [*names, "chosen"], columns=5)
    return ax
