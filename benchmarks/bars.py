"""BARS: fits a second against ``pm.find_MAP``, the posterior mass that a search finds, Pima, and credit."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from bayesnet_select.data import examples
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.dense.bars.best_weights import saved_problem
from bayesnet_select.dense.bars.fitting.network import lee_network
from bayesnet_select.dense.bars.fitting.optimise import climb
from bayesnet_select.dense.bars.fitting.problem import SearchProblem
from bayesnet_select.dense.bars.fitting.starts import random_start
from bayesnet_select.dense.bars.fitting.weights import Weights
from bayesnet_select.dense.bars.space import Model
from bayesnet_select.dense.bars.trace import SavedSearch
from bayesnet_select.estimators.bars import BARSClassifier
from bayesnet_select.results.verdict import ConvergenceWarning
from benchmarks.tables import Table, cpu_timed, target

LEES_MODEL = (("npreg", "glu", "bmi", "ped"), 1)


def run(quick: bool) -> Iterator[Table]:
    train, test = examples.pima()
    exact = _fit(train, 2, search="exhaustive")
    yield _speed(saved_problem(SavedSearch(exact.idata_)), 4 if quick else 30)
    yield _mass_found("Pima", train, exact, 2 if quick else 10)
    if not quick:
        biopsies = examples.wisconsin()
        yield _mass_found("Wisconsin", biopsies, _fit(biopsies, 3, search="exhaustive"), 5)
    yield _pima(train, test)
    yield _credit(1 if quick else 5, 1 if quick else 6)


def _fit(data: examples.Example, units: int, seed: int = 0, **parameters: Any) -> BARSClassifier:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # some searches are short on purpose
        return BARSClassifier(units, random_state=seed, progressbar=False, **parameters).fit(*data)


def _speed(problem: SearchProblem, count: int) -> Table:
    """The same random models from the same starts. Each way's first compilations are left out."""
    rng, space = np.random.default_rng(0), list(problem.space(3))
    models = [space[number] for number in rng.choice(len(space), count, replace=False)]
    cases = [(model, random_start(problem, model, rng)) for model in models]
    ours, theirs = partial(_our_top, problem), partial(_find_map_top, problem)
    for way in (ours, theirs):
        for model in (Model((0, 1), 0), Model((0, 1), 2)):
            way(model, random_start(problem, model, rng))
    their_tops, their_seconds = cpu_timed(lambda: [theirs(*case) for case in cases])
    our_tops, our_seconds = cpu_timed(lambda: [ours(*case) for case in cases])
    ratio = their_seconds / our_seconds
    return Table(
        f"Fitting {count} random models of Pima, with 0 to 3 units",
        [
            {
                "fit": "pm.find_MAP on each",
                "models a CPU second": count / their_seconds,
                "mean log posterior reached": f"{np.mean(their_tops):.2f}",
            },
            {
                "fit": "compiled once",
                "models a CPU second": count / our_seconds,
                "mean log posterior reached": f"{np.mean(our_tops):.2f}",
                "ratio": ratio,
                "target": target(ratio >= 50, "50 times"),
            },
        ],
    )


def _our_top(problem: SearchProblem, model: Model, start: np.ndarray) -> float:
    return climb(problem, model, start)[1]


def _find_map_top(problem: SearchProblem, model: Model, start: np.ndarray) -> float:
    return problem.density(model)(find_map(problem, model, start))[0]


def find_map(problem: SearchProblem, model: Model, start: np.ndarray) -> np.ndarray:
    """The parameters that stock PyMC reaches from ``start``, on a model built for these columns."""
    network = lee_network(
        problem.X[:, problem.columns(model)], problem.y, model.units, classes=problem.classes
    )
    hidden, output, _ = Weights.unravel(start, problem.shape(model))
    point = {"output_bias": output[0], "output_weights": output[1:]}
    point |= {"hidden_bias": hidden[0], "hidden_weights": hidden[1:]} if model.units else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # PyMC 6 renames what PyMC 5 needs.
        found = pm.find_MAP(start=point, model=network, progressbar=False)
    return np.concatenate([np.ravel(found[value.name]) for value in network.value_vars])


def _probabilities(fit: BARSClassifier) -> dict[tuple[tuple[str, ...], int], float]:
    return {(row.inputs, row.hidden_units): row.probability for row in fit.models_.itertuples()}


def _fits_made(fit: BARSClassifier) -> int:
    return int(SavedSearch(fit.idata_).table["starts"].sum())


def _inclusion_gap(fit: BARSClassifier, exact: BARSClassifier) -> float:
    return float((fit.inclusion_probabilities_ - exact.inclusion_probabilities_).abs().max())


def _mass_found(name: str, data: examples.Example, exact: BARSClassifier, seeds: int) -> Table:
    truth, rows = _probabilities(exact), []
    for steps in (4, 10, 30, 100, 300, "auto"):
        fits = [_fit(data, exact.max_hidden_units, seed, steps=steps) for seed in range(seeds)]
        found = [sum(truth[model] for model in _probabilities(fit)) for fit in fits]
        rows.append(
            {
                "steps": steps,
                "fits": round(np.mean([_fits_made(fit) for fit in fits])),
                "models": round(np.mean([len(fit.models_) for fit in fits])),
                "mass found": float(np.mean(found)),
                "least": min(found),
                "worst inclusion error": max(_inclusion_gap(fit, exact) for fit in fits),
            }
        )
    rows.append({"steps": "exhaustive", "fits": _fits_made(exact), "models": len(truth), "mass found": 1.0})
    return Table(f"{name}, up to {exact.max_hidden_units} units: the mass found over {seeds} seeds", rows)


def _pima(train: examples.Example, test: examples.Example) -> Table:
    rows = []
    for prior in ("beta-binomial", "uniform"):
        fit, exact = (_fit(train, 2, model_prior=prior, search=way) for way in ("bars", "exhaustive"))
        truth, gap = _probabilities(exact), _inclusion_gap(fit, exact)
        errors, (inputs, units) = int((fit.predict(test[0]) != test[1]).sum()), next(iter(truth))
        ranked = list(truth)
        rows.append(
            {
                "model prior": prior,
                "best model": f"{', '.join(inputs)}; {units} units",
                "its probability": truth[inputs, units],
                "rank of Lee's": ranked.index(LEES_MODEL) + 1,
                "among those with units": [model for model in ranked if model[1]].index(LEES_MODEL) + 1,
                "probability of Lee's": truth[LEES_MODEL],
                "inclusion error": gap,
                "test errors of 332": errors,
                "target": target(gap <= 0.05 and errors <= 72, "within 0.05, at most 72"),
            }
        )
    return Table("Pima: the search against all models of up to 2 units", rows)


def _credit(splits: int, units: int) -> Table:
    X, y = examples.credit()
    rows = []
    for seed in range(splits):
        train = np.random.default_rng(seed).permutation(len(X)) % 2 == 0
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # a gap in a column that had none in this half
            fit, seconds = cpu_timed(partial(_fit, (X[train], y[train]), units, seed))
            encoded = pd.DataFrame(fit.encoder_.transform(X), columns=fit.encoder_.columns)
            ours = fit.predict_proba(X[~train])
        selected = [column for name in fit.select() for column in fit.encoder_.columns_of[name]]
        rows.append(
            {
                "split": seed,
                "settled": "yes" if fit.diagnose().ok else "no",
                "CPU s": seconds,
                "log loss": log_loss(y[~train], ours),
                "of logistic regression": _logistic_loss(encoded, y, train),
                "on the selected inputs": _logistic_loss(encoded[selected], y, train),
            }
        )
    mean = pd.DataFrame(rows).iloc[:, 2:].mean().to_dict()
    met = mean["log loss"] <= mean["of logistic regression"]
    rows.append({"split": "mean", **mean, "target": target(met, "no worse")})
    return Table(f"Credit, half for training, up to {units} units", rows)


def _logistic_loss(X: pd.DataFrame, y: pd.Series, train: np.ndarray) -> float:
    peer = LogisticRegression(max_iter=1000).fit(X[train], y[train])
    return log_loss(y[~train], peer.predict_proba(X[~train]))
