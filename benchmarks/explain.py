"""``explain`` against shap's permutation explainer, in speed and in accuracy."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import shap
from sklearn.datasets import load_breast_cancer, load_diabetes

import bayesnet_select as bns
from benchmarks.shapley import brute_force
from benchmarks.tables import Table, cpu_timed, target

_MOST_FOR_BRUTE_FORCE = 6  # inputs


def run(quick: bool) -> Iterator[Table]:
    cancer, is_benign = load_breast_cancer(return_X_y=True, as_frame=True)
    patients, progress = load_diabetes(return_X_y=True, as_frame=True)
    cases = {
        "breast cancer, 6 inputs": (bns.BNNClassifier, cancer.iloc[:, 20:26], is_benign),
        "breast cancer": (bns.BNNClassifier, cancer, is_benign),
        "diabetes, 6 inputs": (bns.BNNRegressor, patients[["age", "sex", "bmi", "bp", "s3", "s5"]], progress),
    }
    rows = []
    for name, (kind, X, y) in list(cases.items())[: 1 if quick else None]:
        short = {"draws": 5, "tune": 20, "chains": 2, "likelihood": "categorical"} if quick else {}
        fit = kind(n_jobs=1, random_state=0, progressbar=False, **short).fit(X, y, time=False, clusters=False)
        rows.append({"table": name, **_compared(fit, X, 1 if quick else 4)})
    yield Table("CPU milliseconds to explain a row, and the largest error over the predictions' sd", rows)


def _compared(fit: Any, X: pd.DataFrame, few: int) -> dict[str, Any]:
    def predict(rows: Any) -> np.ndarray:
        rows = pd.DataFrame(rows, columns=X.columns)
        return fit.predict_proba(rows)[:, -1] if hasattr(fit, "classes_") else fit.predict(rows)

    peer = shap.PermutationExplainer(predict, X, seed=0)  # By default: 100 training rows, and 500 sets.
    ours, our_time = _timed(fit.explain, X[: 50 * few])
    theirs, their_time = _timed(lambda rows: peer(rows, silent=True).values, X[:few])
    ratio = their_time / our_time
    row = {"ours": our_time, "shap": their_time, "times faster": ratio, "target": target(ratio >= 100, "100")}
    if X.shape[1] <= _MOST_FOR_BRUTE_FORCE:
        exact, spread = brute_force(predict, X[:few], X)[X.columns].to_numpy(), predict(X).std()
        for whose, values in (("our", ours[X.columns].to_numpy()[:few]), ("shap's", theirs)):
            row[f"{whose} error"] = float(np.abs(values - exact).max() / spread)
    return row


def _timed(explain: Callable[[pd.DataFrame], Any], rows: pd.DataFrame) -> tuple[Any, float]:
    explain(rows[:1])  # Both compile on their first call.
    values, seconds = cpu_timed(lambda: explain(rows))
    return values, 1000 * seconds / len(rows)
