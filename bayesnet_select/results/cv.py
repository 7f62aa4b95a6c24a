"""The results of cross-validation, as a trace keeps them and as tables."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet_select.compat.arviz import Trace, group, group_names

# This group holds each measure by (rate, tau, fold). A rate of NaN stands for the default prior.
CV_GROUP = "cross_validation"
MEASURES = ("test_score", "train_errors", "test_errors", "test_log_loss")


def folds_of(idata: Trace) -> xr.Dataset:
    if CV_GROUP not in group_names(idata):
        raise ValueError("This trace holds no cross-validation. Pass the idata_ of a BNNClassifierCV.")
    return group(idata, CV_GROUP)


def cv_results(folds: xr.Dataset) -> dict[str, Any]:
    """Return the scores in the form of ``GridSearchCV.cv_results_``. Ties are ranked by log loss."""
    rates = [None if np.isnan(rate) else rate for rate in folds["rate"].values.tolist()]
    params = [{"tau": tau, "rate": rate} for rate in rates for tau in folds["tau"].values.tolist()]
    by_fold = {name: folds[name].values.reshape(len(params), -1) for name in MEASURES}
    means = {f"mean_{name}": values.mean(axis=1) for name, values in by_fold.items()}
    # Round first, because the same errors in other folds can give a mean that differs in its last bit.
    order = np.lexsort((means["mean_test_log_loss"], -means["mean_test_score"].round(12)))
    return {
        "params": params,
        **{f"param_{name}": np.array([setting[name] for setting in params]) for name in ("tau", "rate")},
        **{f"split{fold}_test_score": scores for fold, scores in enumerate(by_fold["test_score"].T)},
        **means,
        "std_test_score": by_fold["test_score"].std(axis=1),
        "rank_test_score": np.argsort(order) + 1,
    }


def best_setting(folds: xr.Dataset) -> dict[str, Any]:
    results = cv_results(folds)
    return results["params"][results["rank_test_score"].argmin()]


def cv_table(folds: xr.Dataset) -> pd.DataFrame:
    """Return the mean number of training and test errors in a fold, with a row for each rate."""
    errors = np.stack([folds[name].values.mean(axis=-1) for name in ("train_errors", "test_errors")], axis=-1)
    rates = ["default prior" if np.isnan(rate) else rate for rate in folds["rate"].values]
    columns = pd.MultiIndex.from_product([folds["tau"].values, ["training", "test"]], names=["tau", "errors"])
    return pd.DataFrame(errors.reshape(len(rates), -1), pd.Index(rates, name="rate"), columns)
