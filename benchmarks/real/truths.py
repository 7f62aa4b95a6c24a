"""Two ways to know the truth about a real table: add controls, or plant a signal."""

from zlib import crc32

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.model_selection import train_test_split

from benchmarks.problems import Split
from benchmarks.real.tables import Source

CONTROLS = 5
TRAINING_SHARE, MOST_ROWS = 0.7, 1000
# Beside a signal of variance 1: the noise of a number, and the scale of the log odds of a class.
SIGNALS = {"smooth": (0.5, 3.0), "steps": (0.5, 3.0), "weak": (1.0, 2.0)}
_LEAST_VALUES = 5  # of a column that can carry a bend


def with_controls(source: Source, seed: int, most_rows: int = MOST_ROWS) -> Split:
    """The real target, with row-shuffled copies of some columns added. ``truth`` names those controls."""
    X, y = source.load()
    rng = stream(X, seed)
    controls = {
        f"shuffled {name}": X[name].to_numpy()[rng.permutation(len(X))]
        for name in rng.choice(X.columns, min(CONTROLS, X.shape[1]), replace=False)
    }
    y = pd.factorize(y, sort=True)[0] if source.has_classes else y.to_numpy(float)
    return _split(X.assign(**controls), y, frozenset(controls), seed, most_rows)


def planted(source: Source, seed: int, signal: str) -> Split | None:
    """The real inputs, and a target made from four of them; None if the table has too few numbers.

    A slope and a bend are joined by a product, or by two steps. Each of these terms has the same variance.
    The target has two classes where the table's own has classes.
    """
    X, _ = source.load()
    rng = stream(X, seed, list(SIGNALS).index(signal))
    if (found := signal_in(X, rng, signal)) is None:
        return None
    mean, names = found
    noise, logit_scale = SIGNALS[signal]
    if source.has_classes:
        y = (rng.random(len(X)) < expit(logit_scale * mean)).astype(int)
    else:
        y = mean + noise * rng.standard_normal(len(X))
    return _split(X, y, names, seed)


def signal_in(
    X: pd.DataFrame, rng: np.random.Generator, signal: str
) -> tuple[np.ndarray, frozenset[str]] | None:
    """A standardised function of four columns, and their names."""
    numbers = X.select_dtypes("number").dropna(axis="columns")
    usable = [name for name, values in numbers.items() if is_spread(values)]
    if len(usable) < 4:
        return None
    names = rng.choice(usable, 4, replace=False).tolist()
    a, b, c, d = (_standard(numbers[name].to_numpy(float)).clip(-3, 3) for name in names)
    last = [_step(c), _step(d)] if signal == "steps" else [c * d]
    mean = _standard(sum(rng.choice([-1, 1]) * _standard(term) for term in (a, np.abs(b), *last)))
    return mean, frozenset(names)


def stream(X: pd.DataFrame, *keys: int) -> np.random.Generator:
    return np.random.default_rng([crc32(" ".join(X.columns).encode()), *keys])


def is_spread(values: pd.Series) -> bool:
    return values.nunique() >= _LEAST_VALUES and values.value_counts(normalize=True).iloc[0] < 0.7


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / values.std()


def _step(values: np.ndarray) -> np.ndarray:
    middle = np.median(values)
    return 1.0 * (values > middle if middle < values.max() else values == middle)


def _split(X: pd.DataFrame, y: np.ndarray, truth: frozenset[str], seed: int, most: int = MOST_ROWS) -> Split:
    rows, strata = min(int(TRAINING_SHARE * len(X)), most), y if y.dtype.kind == "i" else None
    X, X_test, y, y_test = train_test_split(X, y, train_size=rows, stratify=strata, random_state=seed)
    return Split(X, y, X_test, y_test, truth)
