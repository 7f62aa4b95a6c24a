"""Ours and the peers, behind one call. A peer has its own defaults, but for what is set here."""

import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from ipss import ipss
from lightgbm import LGBMClassifier, LGBMRegressor
from stochtree import BARTModel, OutcomeModel

import bayesnet_select as bns
from bayesnet_select.data.encoding import InputEncoder
from benchmarks.problems import Split
from benchmarks.tables import cpu_timed


@dataclass
class Answer:
    seconds: float  # of the fit alone
    findings: list[tuple[str, ...]] | None = None  # None from a method that only ranks
    ranking: list[str] | None = None
    predicted: np.ndarray | None = None  # for the test rows: numbers, or a column for each class
    fit: Any = None  # ours


Method = Callable[[Split, int], Answer | None]  # None for a target that it cannot take


def peers() -> dict[str, Method]:
    found: dict[str, Method] = {"CatBoost": catboost, "stochtree": _stochtree, "IPSS": _ipss}
    for name, package in (("DART", "BART"), ("SuSiE", "susieR")):
        check = ["Rscript", "-e", f"library({package})"]
        if shutil.which("Rscript") and subprocess.run(check, capture_output=True).returncode == 0:
            found[name] = partial(_in_r, name)
    return found


def ours(split: Split, seed: int, **settings: Any) -> Answer:
    kind = bns.BNNClassifier if _classes(split) else bns.BNNRegressor
    fit = kind(n_jobs=1, random_state=seed, progressbar=False, **settings)
    seconds = cpu_timed(lambda: fit.fit(split.X, split.y))[1]
    return Answer(seconds, list(fit.findings()["inputs"]), None, _predicted(fit, split.X_test), fit)


def load_kernel(split: Split) -> None:
    """Make a token fit, so that loading the kernel is not timed."""
    ours(replace(split, X=split.X[:1000], y=split.y[:1000]), 0, draws=1, tune=0, hidden_units=0)


def _classes(split: Split) -> int:
    return int(split.y.max()) + 1 if split.y.dtype.kind == "i" else 0


def _predicted(model: Any, X: pd.DataFrame) -> np.ndarray:
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def text_as_strings(X: pd.DataFrame) -> pd.DataFrame:
    """CatBoost refuses a missing level, so that becomes a level of its own."""
    return X.assign(**{name: X[name].astype(object).map(str) for name in X.select_dtypes(exclude="number")})


def catboost_model(X: pd.DataFrame, has_classes: bool = False, **settings: Any) -> Any:
    kind, text = (
        CatBoostClassifier if has_classes else CatBoostRegressor,
        list(X.select_dtypes(exclude="number")),
    )
    return kind(cat_features=text, thread_count=1, verbose=0, allow_writing_files=False, **settings)


def catboost(split: Split, seed: int) -> Answer:
    X, X_test = text_as_strings(split.X), text_as_strings(split.X_test)
    model = catboost_model(X, _classes(split) > 0, random_seed=seed)
    seconds = cpu_timed(lambda: model.fit(X, split.y))[1]
    ranking = list(X.columns[np.argsort(-model.feature_importances_)])
    return Answer(seconds, None, ranking, _predicted(model, X_test))


def lightgbm(split: Split, seed: int) -> Answer:
    levels = dict.fromkeys(split.X.select_dtypes(exclude="number"), "category")
    model = (LGBMClassifier if _classes(split) else LGBMRegressor)(n_jobs=1, random_state=seed, verbose=-1)
    seconds = cpu_timed(lambda: model.fit(split.X.astype(levels), split.y))[1]
    return Answer(seconds, predicted=_predicted(model, split.X_test.astype(levels)))


def ebm(split: Split, seed: int) -> Answer:
    """One bag takes the place of the default 14, which would take 14 times as long."""
    kind = ExplainableBoostingClassifier if _classes(split) else ExplainableBoostingRegressor
    model = kind(outer_bags=1, n_jobs=1, random_state=seed)
    seconds = cpu_timed(lambda: model.fit(text_as_strings(split.X), split.y))[1]
    return Answer(seconds, predicted=_predicted(model, text_as_strings(split.X_test)))


def _encoded(split: Split) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training and test rows as numbers, and the input behind each column."""
    encoder = InputEncoder.fit(split.X)
    owners = np.array([name for name, columns in encoder.columns_of.items() for _ in columns], dtype=object)
    X, X_test = (np.ascontiguousarray(encoder.transform(table)) for table in (split.X, split.X_test))
    return X, X_test, owners


def _shaped(split: Split, predicted: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - predicted, predicted]) if _classes(split) else predicted


def _stochtree(split: Split, seed: int) -> Answer | None:
    if _classes(split) > 2:
        return None
    (X, X_test, owners), model = _encoded(split), BARTModel()
    link = {"outcome_model": OutcomeModel("binary", "probit"), "sample_sigma2_global": False}
    settings = {"random_seed": seed} | (link if _classes(split) else {})
    seconds = cpu_timed(lambda: model.sample(X, split.y, general_params=settings))[1]
    few = BARTModel()  # inputs compete for splits only where trees are few
    few.sample(X, split.y, num_mcmc=1000, general_params=settings, mean_forest_params={"num_trees": 20})
    splits = pd.Series(few.forest_container_mean.get_overall_split_counts(len(owners)), owners)
    scale = "probability" if _classes(split) else "linear"
    predicted = model.predict(X_test, type="mean", terms="y_hat", scale=scale)
    ranking = list(splits.groupby(level=0).max().sort_values(ascending=False).index)
    return Answer(seconds, None, ranking, _shaped(split, predicted))


def _ipss(split: Split, seed: int) -> Answer | None:
    if _classes(split) > 2:
        return None
    X, _, owners = _encoded(split)
    np.random.seed(seed)  # noqa: NPY002 (it has no other seed)
    found, seconds = cpu_timed(lambda: ipss(X, split.y, target_fdr=0.1))
    return Answer(seconds, [(name,) for name in dict.fromkeys(owners[list(found["selected_features"])])])


def _in_r(method: str, split: Split, seed: int) -> Answer | None:
    if _classes(split) > 2:
        return None
    X, X_test, owners = _encoded(split)
    with tempfile.TemporaryDirectory() as name:
        folder, script = Path(name), Path(__file__).with_name("peers.R")
        for stem, values in (("X", X), ("y", split.y), ("test", X_test)):
            np.savetxt(folder / f"{stem}.csv", values, delimiter=",")
        arguments = map(str, (script, method, folder, seed, bool(_classes(split))))
        subprocess.run(["Rscript", *arguments], check=True, capture_output=True)
        lines = (folder / "sets.txt").read_text().splitlines()
        sets = [tuple(dict.fromkeys(owners[np.array(line.split(), dtype=int) - 1])) for line in lines]
        answer = Answer(float((folder / "seconds.txt").read_text()), list(dict.fromkeys(sets)))
        if (folder / "predicted.txt").exists():
            answer.predicted = _shaped(split, np.loadtxt(folder / "predicted.txt"))
    return answer
