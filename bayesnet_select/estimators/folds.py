"""Splitting the rows, and scoring one setting on one fold."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from bayesnet_select.checks import check_count
from bayesnet_select.data.encoding import Table
from bayesnet_select.data.messages import DataWarning, listed, warn
from bayesnet_select.data.training import TrainingData
from bayesnet_select.data.weights import sample_weights
from bayesnet_select.estimators.bnn import SUREST, BNNClassifier

_STRETCHES = 20
Split = tuple[np.ndarray, np.ndarray]


class Rows(NamedTuple):
    """Rows as the user gave them: nothing has been learned from them yet."""

    X: Table
    y: np.ndarray
    weights: np.ndarray | None
    clusters: np.ndarray | None = None  # These rows stay in one fold: a cluster, or a stretch of time.
    times: np.ndarray | None = None

    @classmethod
    def of(cls, X: Table, y: np.ndarray, sample_weight: Any, data: TrainingData) -> "Rows":
        """``data`` has the clusters or the times, but lacks the rows of weight 0."""
        weights, seen = sample_weights(sample_weight, len(y)), data.observed
        if seen.clusters is None:
            return cls(X, y, weights)
        kept = np.maximum(np.cumsum(np.ones(len(y), bool) if weights is None else weights > 0) - 1, 0)
        if (times := data.assumptions.times) is None:
            return cls(X, y, weights, seen.clusters[kept])
        return cls(X, y, weights, (seen.clusters * _STRETCHES // seen.cluster_count)[kept], times[kept])

    def take(self, positions: np.ndarray) -> "Rows":
        """Return the rows at ``positions``, without any of weight 0."""
        if self.weights is not None:
            positions = positions[self.weights[positions] > 0]
        X = self.X.iloc[positions] if isinstance(self.X, pd.DataFrame) else self.X[positions]
        return Rows(X, self.y[positions], *(None if one is None else one[positions] for one in self[2:]))


def split(cv: Any, rows: Rows, seed: int) -> list[Split]:
    """Return the training and test positions of each fold. A number of folds is stratified and shuffled."""
    everything = np.arange(len(rows.y))
    if (hasattr(cv, "split") or np.iterable(cv)) and not isinstance(cv, str):
        groups = {} if rows.clusters is None else {"groups": pd.factorize(rows.clusters)[0]}
        if not groups and hasattr(cv, "get_metadata_routing") and cv.get_metadata_routing().split.requests:
            raise ValueError(f"{type(cv).__name__} needs each row's group. Pass them to fit, as clusters=.")
        splits = [(everything[a], everything[b]) for a, b in check_cv(cv).split(rows.X, rows.y, **groups)]
        if groups and any(np.isin(groups["groups"][b], groups["groups"][a]).any() for a, b in splits):
            warn(
                "These folds split clusters, which flatters the scores. Use GroupKFold, or a number of folds."
            )
    else:
        counted = everything if rows.weights is None else everything[rows.weights > 0]
        splits = [
            (counted[train], counted[test]) for train, test in _stratified(cv, rows.take(counted), seed)
        ]
    if not splits:
        raise ValueError("cv gave no folds. A generator serves once only: pass a list of its splits.")
    for fold, (train, test) in enumerate(splits):
        classes = pd.unique(rows.take(train).y)
        if len(classes) < 2:
            raise ValueError(
                f"The training rows of fold {fold} have only one class, {listed(classes)}. "
                "Give more rows of the others, or use BNNClassifier."
            )
        if not len(rows.take(test).y):
            raise ValueError(f"Fold {fold} has no test row with a positive weight. Use other folds.")
    return splits


def _stratified(folds: Any, rows: Rows, seed: int) -> list[Split]:
    folds = check_count("cv, unless a splitter or a list of splits,", folds, 2)
    codes = pd.factorize(rows.y)[0]
    if folds > (most := np.bincount(codes).max()):
        raise ValueError(f"cv is {folds}, but the largest class has only {most} sample(s). Use fewer folds.")
    shuffling = {"shuffle": True, "random_state": seed % 2**32}
    if rows.clusters is None:
        return list(StratifiedKFold(folds, **shuffling).split(codes, codes))
    groups = pd.factorize(rows.clusters)[0]
    if folds > groups.max() + 1:
        raise ValueError(f"cv is {folds}, but there are only {groups.max() + 1} clusters. Use fewer folds.")
    return list(StratifiedGroupKFold(folds, **shuffling).split(codes, codes, groups))


def score_fold(candidate: BNNClassifier, rows: Rows, fold: Split, scorer: Any) -> dict[str, float]:
    """Fit on a fold's training rows, encoding included, and measure both parts. See ``results.cv``."""
    train, test = rows.take(fold[0]), rows.take(fold[1])
    with warnings.catch_warnings():
        # A rare level is bound to be missing from some fold. The final fit warns of the whole table.
        warnings.simplefilter("ignore", DataWarning)
        # As a categorical, the target keeps the classes that the whole table gave it.
        rows_of = {"clusters": train.clusters} if train.times is None else {"time": train.times}
        data = candidate._prepare(train.X, pd.Categorical(train.y), train.weights, **rows_of)
        run, choices = candidate._plan(data)
        candidate._adopt_run(run.sample_first(), data, choices)
        weighting = {} if test.weights is None else {"sample_weight": test.weights}
        score = scorer(candidate, test.X, test.y, **weighting)
        fitted, probabilities = candidate.predict(train.X), candidate.predict_proba(test.X)
    of_truth = (probabilities * (test.y[:, None] == candidate.classes_)).sum(axis=1)
    return {
        "test_score": score,
        "train_errors": _errors(fitted, train),
        "test_errors": _errors(candidate.classes_[probabilities.argmax(axis=1)], test),
        "test_log_loss": np.average(-np.log(np.maximum(of_truth, SUREST)), weights=test.weights),
    }


def _errors(predicted: np.ndarray, rows: Rows) -> float:
    return float(np.sum((predicted != rows.y) * (1 if rows.weights is None else rows.weights)))
