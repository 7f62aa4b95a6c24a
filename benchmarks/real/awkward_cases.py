"""An awkward table made ready to fit, with controls of its own structure or with a planted signal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri

import bayesnet_select as bns
from benchmarks.real import truths
from benchmarks.real.awkward_tables import DEVELOPMENT, HELD_OUT, Source

MOST_ROWS, MOST_TEST_ROWS = 600, 1500
PERSISTENCES = (1.0, 0.98, 0.9)  # of the drifting controls: a random walk and two autoregressions
NOISE = 0.7  # beside a planted signal of variance 1
_ESTIMATORS = {"classes": bns.BNNClassifier, "survival": bns.BNNSurvival}


@dataclass(frozen=True)
class Case:
    source: Source
    X: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray | None
    X_test: pd.DataFrame
    y_test: np.ndarray
    controls: frozenset[str]
    planted: frozenset[str] = frozenset()

    def fit(self, told: bool = False, **settings: Any) -> Any:
        """Fit with the defaults. If ``told``, give it the clusters, the time and the kind of weights."""
        source, X, structure = self.source, self.X, {}
        if told and source.id:
            X, structure = X.drop(columns=source.id), {"clusters": X[source.id].to_numpy()}
        elif told and source.kind == "series":
            structure = {"clusters": False, "time": source.date or np.arange(len(X))}
        elif told:
            structure = {"clusters": False, "time": False}
        if told and source.weights:
            settings["weight_kind"] = "relative"
        estimator = _ESTIMATORS.get(source.outcome, bns.BNNRegressor)
        quiet = {"n_jobs": 1, "random_state": 0, "progressbar": False}
        return estimator(**quiet | settings).fit(X, self.y, self.weights, **structure)

    def inputs(self, X: pd.DataFrame) -> pd.DataFrame:
        """``X`` without the id and the date."""
        return X.drop(columns=list(filter(None, (self.source.id, self.source.date))))


def with_controls(name: str, seed: int = 0) -> Case:
    """The real target, and five controls. In a panel or a series, three of them have its structure."""
    source = (DEVELOPMENT | HELD_OUT)[name]
    X, y, weights = source.load()
    rng = truths.stream(X, seed)
    train, test = _split(source, X, rng)
    controls = _controls(source, X, rng)
    X, weights = X.assign(**controls), None if weights is None else weights[train]
    X, X_test = (X.iloc[rows].reset_index(drop=True) for rows in (train, test))
    return Case(source, X, y[train], weights, X_test, y[test], frozenset(controls))


def with_planted(name: str, seed: int = 0) -> Case:
    """The training rows of ``with_controls``, with a target that depends on four columns and no others.

    The real target's normal scores, cut loose from the inputs, are the noise. The real targets are then dealt
    out in the order of signal plus noise, which keeps their skew, zeros, bounds and censoring. Controls can
    carry the signal only where the table has fewer than four suitable inputs.
    """
    case = with_controls(name, seed)
    rng = truths.stream(case.X, seed, 1)
    X = case.inputs(case.X)
    in_real_inputs = truths.signal_in(X[case.source.inputs.split()], rng, "smooth")
    signal, names = in_real_inputs or truths.signal_in(X, rng, "smooth")
    level = case.y[:, 0] if case.source.event else case.y
    order = np.lexsort((rng.random(len(level)), level))
    scores = ndtri((order.argsort() + 0.5) / len(order))
    latent = signal + NOISE * _unlinked(case, scores, rng)
    y = case.y[order][latent.argsort().argsort()]
    untested = {"X_test": case.X_test[:0], "y_test": case.y_test[:0]}
    return replace(case, y=y, controls=case.controls - names, planted=names, **untested)


def _split(source: Source, X: pd.DataFrame, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows, in the file's order. A series is tested on its end, a panel on new clusters."""
    if source.kind == "series":
        rows = np.arange(len(X))[-int(MOST_ROWS / truths.TRAINING_SHARE) :]
        return tuple(np.split(rows, [int(truths.TRAINING_SHARE * len(rows))]))
    clusters = pd.factorize(X[source.id])[0] if source.id else np.arange(len(X))
    turn = rng.permutation(clusters.max() + 1)[clusters]
    is_training = turn < np.sort(turn)[min(int(truths.TRAINING_SHARE * len(X)), MOST_ROWS)]
    test = rng.permutation(np.flatnonzero(~is_training))[:MOST_TEST_ROWS]
    return np.flatnonzero(is_training), np.sort(test)


def _controls(source: Source, X: pd.DataFrame, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Copies are made of the numeric inputs with many values, since those let a network single out rows."""
    numbers = X[source.inputs.split()].select_dtypes("number").dropna(axis="columns")
    names = rng.permutation([name for name, values in numbers.items() if truths.is_spread(values)])
    controls = {}
    for at, name in enumerate(np.resize(names, truths.CONTROLS)):
        shuffled, is_structured = rng.permutation(X[name].to_numpy()), at < len(PERSISTENCES)
        if is_structured and source.kind == "series":
            controls[f"drifting {at}"] = lfilter([1], [1, -PERSISTENCES[at]], rng.standard_normal(len(X)))
        elif is_structured and source.id:
            controls[f"constant {at} {name}"] = shuffled[pd.factorize(X[source.id])[0]]
        else:
            controls[f"shuffled {at} {name}"] = shuffled
    return controls


def _unlinked(case: Case, scores: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The scores, moved so that they depend on each other as they did but no longer on the inputs."""
    if case.source.kind == "series":
        # The series is continued by its mirror image, so that a shift leaves no jump where the ends meet.
        shift = rng.integers(len(scores) // 4, 3 * len(scores) // 4)
        return np.concatenate([scores, scores[::-1]])[shift : shift + len(scores)]
    if not case.source.id:
        return rng.permutation(scores)
    # A cluster takes the scores of the next in size. A random sign removes what size and period say of them.
    clusters = list(case.X.groupby(case.source.id).indices.values())
    clusters.sort(key=lambda rows: len(rows) + rng.random())
    moved = np.empty_like(scores)
    for rows, donor in zip(clusters, [*clusters[1:], clusters[-2]], strict=True):
        moved[rows] = rng.choice([-1, 1]) * np.resize(scores[donor], len(rows))
    return moved
