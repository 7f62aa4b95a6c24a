"""Do the intervals of ``contrast(by=)`` cover a planted effect, and the difference between two subgroups?

Each trial randomises a treatment, which is forced in. The peer is a regression that knows the true model.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import norm

import bayesnet_select as bns
from benchmarks.tables import Table, target

ROWS, PROB = 400, 0.9
DIFFERENCES = (0, 2, 5)  # These are about so many of the peer's standard errors.
_ERROR = {"number": 4 / np.sqrt(ROWS), "class": 9 / np.sqrt(ROWS)}  # It is on the link's scale.


def run(quick: bool) -> Iterator[Table]:
    trials, rows = 1 if quick else 100, []
    for outcome in _ERROR:
        for size in DIFFERENCES[: 1 if quick else None]:
            found = pd.DataFrame([trial(outcome, size, seed, 30 if quick else 300) for seed in range(trials)])
            means, least = found.mean(), PROB - 2 * np.sqrt(PROB * (1 - PROB) / trials)
            is_met = min(means["effects covered"], means["difference covered"]) >= least
            rows.append(
                {"outcome": outcome, "difference": size, **means.to_dict()}
                | {"target": target(is_met, f"both at least {least:.2f}")}
            )
    yield Table(f"Subgroups: {PROB:.0%} intervals in {trials} trials of {ROWS} rows", rows)


def trial(outcome: str, size: float, seed: int, draws: int) -> dict[str, float]:
    rng = np.random.default_rng([seed, int(size)])
    X = pd.DataFrame(rng.standard_normal((ROWS, 4))).add_prefix("x")
    X["treated"], X["old"] = rng.integers(0, 2, (2, ROWS))
    # In every other trial the subgroups have the same outcome on average, so nothing else lets "old" in.
    weights = np.array([-0.3, 0.6, 0.7, 0.5 * (seed % 2), 0.8, size * _ERROR[outcome]])
    inverse = expit if outcome == "class" else np.asarray

    def design(treated: np.ndarray | float) -> np.ndarray:
        old = X["old"] - 0.5
        columns = [1, X["x0"], X["x1"].abs(), old, treated - 0.5, (treated - 0.5) * old]
        return np.column_stack(np.broadcast_arrays(*columns))

    def effects(weights: np.ndarray) -> np.ndarray:
        """Return the effect in each subgroup, and then their difference, along the first axis."""
        change = inverse(design(1) @ weights) - inverse(design(0) @ weights)
        young, old = (change[X["old"] == level].mean(axis=0) for level in (0, 1))
        return np.array([young, old, old - young])

    mean = inverse(design(X["treated"]) @ weights)
    settings = {"always_include": ["treated"], "draws": draws, "tune": draws, "chains": 2, "n_jobs": 1}
    settings |= {"random_state": seed, "progressbar": False}
    if outcome == "class":
        y, family = rng.random(ROWS) < mean, sm.families.Binomial()
        estimator = bns.BNNClassifier(likelihood="categorical", **settings)
    else:
        y, family = rng.normal(mean), sm.families.Gaussian()
        estimator = bns.BNNRegressor(likelihood="gaussian", **settings)
    table = bns.contrast(estimator.fit(X, y), "treated", 0, 1, prob=PROB, by="old")
    lower, upper = (np.r_[table[end], table[f"difference_{end}"].iloc[1]] for end in ("lower", "upper"))
    peer = sm.GLM(y.astype(float), design(X["treated"]), family).fit()
    peer_error = effects(rng.multivariate_normal(peer.params, peer.cov_params(), 2000).T).std(axis=1)
    truth, half_width = effects(weights), norm.ppf(0.5 + PROB / 2) * peer_error[2]
    is_covered = (lower <= truth) & (truth <= upper)
    return {
        "effects covered": is_covered[:2].mean(),
        "difference covered": is_covered[2],
        "by the peer": abs(effects(peer.params)[2] - truth[2]) <= half_width,
        "width over the peer's": (upper[2] - lower[2]) / (2 * half_width),
        "excludes 0": lower[2] * upper[2] > 0,
    }
