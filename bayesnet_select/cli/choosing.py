"""From the flags and the target to an estimator."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

import bayesnet_select
from bayesnet_select.data.messages import listed, quoted, warn
from bayesnet_select.families import FAMILIES
from bayesnet_select.network.priors import CappedSparsity, TruncatedPoisson

_MOST_CLASS_CODES = 10
_CLASSES = {
    ("bnn", "classification"): "BNNClassifier",
    ("bnn", "regression"): "BNNRegressor",
    ("bnn", "survival"): "BNNSurvival",
    ("bars", "classification"): "BARSClassifier",
    ("bars", "regression"): "BARSRegressor",
    ("ard", "classification"): "ARDClassifier",
}
# Each flag sets the first of its parameters that the estimator has.
_PARAMETERS = {
    "seed": ["random_state"],
    "hidden_units": ["hidden_units", "max_hidden_units"],
    "rate": ["structure_prior"],
    "odds": ["structure_prior"],
    "draws": ["draws", "steps"],
    "chains": ["chains", "walkers"],
    "jobs": ["n_jobs"],
    "group": ["groups"],
} | {
    name: [name]
    for name in (
        *("likelihood", "tau", "cv", "weight_scale", "sampler", "rungs", "max_temperature", "step_size"),
        *("checkpoint", "tune", "target_accept", "search", "prediction", "model_prior"),
        *("always_include", "class_weight", "weight_kind", "fdr", "horizon", "hazards", "monotonic_cst"),
    )
}


def asked_task(args: Namespace) -> str:
    """Return the task that ``--task`` names or another flag implies, or else "auto"."""
    family = FAMILIES.get(args.likelihood)
    if family is None and args.likelihood not in (None, "auto"):
        raise ValueError(
            f"--likelihood is 'auto' or one of {listed(FAMILIES, 30)}; got {quoted(args.likelihood)}."
        )
    implied = (
        ("survival", args.event and "--event"),
        ("regression", args.exposure and "--exposure"),
        ("classification", args.levels and "--levels"),
        (str(family and family.task), family and f"--likelihood {args.likelihood}"),
        (args.task, args.task != "auto" and f"--task {args.task}"),
    )
    tasks = {task: flag for task, flag in implied if flag}
    if len(tasks) > 1:
        first, second, *_ = tasks.values()
        raise ValueError(f"{first} does not apply with {second}: they are for different targets. Remove one.")
    return next(iter(tasks), "auto")


def choose_task(y: pd.Series, asked: str) -> str:
    """Choose regression for numbers with many values or with fractions, unless the user says otherwise."""
    if y.dtype.kind == "M":
        raise ValueError(
            f"The target {quoted(y.name)} holds dates. Give it as numbers, or pass --categorical."
        )
    if y.dtype.kind == "m" and asked != "survival":
        raise ValueError(
            f"The target {quoted(y.name)} holds durations. Pass --event for survival, or give it as numbers."
        )
    if asked != "auto":
        return asked
    if y.dtype.kind != "f":
        return "classification"
    measured = y.nunique() > _MOST_CLASS_CODES or (y.nunique() > 2 and (y != y.round()).any())
    return "regression" if measured else "classification"


def as_class_labels(y: pd.Series) -> pd.Series:
    """Turn whole numbers into integers and fractions into text, so that predictions read like the file."""
    if y.nunique() > max(_MOST_CLASS_CODES, len(y) / 2):
        raise ValueError(
            f"The target {quoted(y.name)} has {y.nunique():,} values in {len(y):,} rows, so it is "
            "continuous or an id, not classes. Check --target, or pass --task regression."
        )
    counts = y.value_counts()
    if lone := list(counts.index[counts == 1]):
        warn(f"The target {quoted(y.name)} is {listed(lone)} in one row only. Check for a typing mistake.")
    if y.dtype.kind != "f":
        return y
    is_whole = (y == y.round()).all() and y.abs().max() < 2**53
    return y.astype(np.int64) if is_whole else y.map("{:.15g}".format)


def build_estimator(args: Namespace, method: str, task: str, **replaced: Any) -> Any:
    """Build the estimator with every flag that was given. ``replaced`` overrides the values of some."""
    if (method, task) not in _CLASSES:
        raise ValueError(
            f"--method {method} does not do {task}. Use bnn or bars, or pass --task classification."
        )
    class_name, where = _CLASSES[method, task], f"{task} with --method {method}"
    if class_name == "BNNClassifier" and getattr(args, "cv", None):
        class_name, where = "BNNClassifierCV", "a fit with --cv"
    estimator = getattr(bayesnet_select, class_name)(progressbar=not args.quiet)
    known = estimator.get_params(deep=False)
    for flag, names in _PARAMETERS.items():
        value = replaced.get(flag, getattr(args, flag, None))
        if value is None or value in ([], {}):
            continue
        name = next((name for name in names if name in known), None)
        if name is None and flag == "likelihood" and method != "bnn":
            raise ValueError(f"--likelihood does not apply to {where}. Use --method bnn, the default.")
        if name is None:
            raise ValueError(f"--{flag.replace('_', '-')} does not apply to {where}. Remove it.")
        if flag in ("rate", "odds"):
            if estimator.structure_prior is not None:
                raise ValueError("--odds is for the default prior, which --rate replaces. Remove one.")
            value = TruncatedPoisson(value) if flag == "rate" else CappedSparsity(odds=value)
        estimator.set_params(**{name: value})
    if getattr(args, "tau", None) == "auto" and not args.likelihood:
        # A number for tau implies this by itself.
        estimator.set_params(likelihood=next(name for name, one in FAMILIES.items() if "tau" in one.given))
    return estimator
