"""``sample_weight`` and ``class_weight``, as one weight for each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.data.groups_of_rows import codes_of, collision_chance
from bayesnet_select.data.labels import Labels
from bayesnet_select.data.messages import listed

WEIGHT_KINDS = ("auto", "counts", "relative")
_LEAST_REPEATS = 3


def sample_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    """Return a checked copy of ``sample_weight``."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight).astype(float)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {rows} rows. Give one for each row."
        )
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError(
            "sample_weight has a negative, missing or infinite value. Give numbers of 0 or more."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    return weights


def as_evidence(weights: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Scale relative weights to the number of equal rows that hold as much evidence: (Σw)² / Σw².

    With ``counts``, a line stands for so many rows, which share its weight.
    """
    shares = weights / weights.max()
    return shares * (shares.sum() / (shares**2 / (1 if counts is None else counts)).sum())


def are_frequencies(weights: np.ndarray, table: pd.DataFrame, y: np.ndarray) -> bool:
    """Say whether a table lists patterns with their counts, and is not a sample with survey weights.

    In a table of frequencies no pattern repeats, or all repeat equally often if a column was dropped. That is
    telling only where a sample of as many rows would have had repeats by chance.
    """
    if not np.allclose(weights, weights.round(), rtol=1e-9, atol=0):
        return False
    rows, patterns = len(weights), np.zeros(len(weights), dtype=np.int64)
    repeats = rows * (rows - 1) / 2
    for _, column in (*pd.DataFrame(y).items(), *table.items()):
        codes = codes_of(column)
        repeats *= collision_chance(codes)
        if repeats < min(_LEAST_REPEATS, (rows - 1) / 4):
            return False
        patterns = pd.factorize(patterns * (codes.max() + 1) + codes)[0]
    return bool(np.ptp(np.bincount(patterns)) == 0)


def with_class_weights(
    weights: np.ndarray | None, class_weight: Any, labels: Labels, codes: np.ndarray
) -> np.ndarray | None:
    """Return ``weights`` times the weight of each row's class."""
    if class_weight is None:
        return weights
    weights = np.ones(len(codes)) if weights is None else weights
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weights, minlength=len(labels))
        return weights * (totals.mean() / totals)[codes]
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict by label; got {class_weight!r}.")
    classes = labels.classes.tolist()
    unknown = [label for label in class_weight if label not in classes]
    # A fold may lack a class that has a weight; only a gap on both sides suggests a misspelling.
    if unknown and any(label not in class_weight for label in classes):
        raise ValueError(f"class_weight names {listed(unknown)}, but the classes are {classes}.")
    by_class = np.array([class_weight.get(label, 1.0) for label in classes], dtype=float)
    if not np.isfinite(by_class).all() or (by_class < 0).any() or not by_class.any():
        raise ValueError(
            f"class_weight must hold finite numbers of 0 or more, not all 0; got {class_weight!r}."
        )
    return weights * by_class[codes]
