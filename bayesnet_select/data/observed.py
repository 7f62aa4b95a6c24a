"""The one record of the training rows, which goes from ``fit`` to the kernel and to the saved file."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

ROW_DATA = ("row_weights", "exposure", "clusters")  # A trace holds each of these as {term}_{name}.
MOST_BLOCKS = 500  # Every draw holds the drift in each block of time, so this bounds the size of a trace.
_LEAST_CLUSTERS = 100  # A sample of the rows draws on at least this many clusters, if there are so many.
_LONG_GAP = 3  # A gap in time is long if it would hold this many blocks.


class Slope(NamedTuple):
    """A stretch of one column of X, along which each cluster has a slope of its own."""

    column: int
    low: float = -1e300
    high: float = 1e300

    def of(self, X: Any) -> Any:
        """Return what the slope multiplies, for an array or a tensor. It is 0 where the column is 0."""
        ends = np.float64(self.low), np.float64(self.high)  # PyTensor would try a plain float as a float32.
        return X[:, self.column].clip(*ends) - np.clip(0.0, *ends)


class Observed(NamedTuple):
    """The target, and all else that a likelihood knows of each row. Every value has been checked."""

    y: np.ndarray
    row_weights: np.ndarray | None = None
    exposure: np.ndarray | None = None
    clusters: np.ndarray | None = None  # These are positions in ``cluster_labels``.
    cluster_labels: tuple[str, ...] = ()
    slopes: tuple[Slope, ...] = ()
    times: np.ndarray | None = None  # With a drift, the clusters are blocks of time, at these rising times.

    @property
    def cluster_count(self) -> int:
        return len(self.cluster_labels)

    @property
    def counts(self) -> np.ndarray:
        """How many rows each one counts as."""
        return np.ones(len(self.y)) if self.row_weights is None else self.row_weights

    @property
    def exposures(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.exposure is None else self.exposure

    @property
    def row_data(self) -> dict[str, np.ndarray]:
        """Those of the weights, the exposure and the clusters that were given."""
        return {name: values for name in ROW_DATA if (values := getattr(self, name)) is not None}

    def take(self, rows: np.ndarray) -> "Observed":
        by_row: dict[str, Any] = {"y": self.y, **self.row_data}
        return self._replace(**{name: values[rows] for name, values in by_row.items()})

    def sample(self, shuffled: np.ndarray, most: int) -> tuple[np.ndarray, "Observed"]:
        """Return at most ``most`` of some shuffled positions, and those rows.

        Clusters are kept whole, unless that leaves too few of them. Those that remain are numbered anew.
        """
        if self.clusters is None or self.times is not None:
            return shuffled[:most], self.take(shuffled[:most])
        turn = pd.factorize(self.clusters[shuffled])[0]
        count = max(_LEAST_CLUSTERS, int(np.searchsorted(np.bincount(turn).cumsum(), most, side="right")))
        rows = shuffled[turn < count][:most]
        codes, kept = pd.factorize(self.clusters[rows])
        return rows, self.take(rows)._replace(clusters=codes, cluster_labels=tuple(map(str, kept)))


def with_drift(observed: Observed, time_of_each_row: np.ndarray) -> Observed:
    """Make the clusters blocks of time, whose effects follow one another. The times are finite floats.

    Each distinct time is a block, unless there are too many. Then neighbours are merged, though not across
    the longest gaps. Blocks hold two rows on average, so that the noise can be told from the drift.
    """
    distinct, place = np.unique(np.asarray(time_of_each_row, dtype=np.float64), return_inverse=True)
    if len(distinct) < 2:
        raise ValueError("All rows have the same time, so nothing can drift. Leave the time out.")
    first, most = np.arange(len(distinct) + 1), int(np.clip(len(place) // 2, 2, MOST_BLOCKS))
    if len(distinct) > most:
        gaps = np.diff(distinct)
        longest = np.argsort(-gaps, kind="stable")[: most // 4]
        breaks = 1 + longest[gaps[longest] > _LONG_GAP * np.median(gaps) * len(distinct) / most]
        even = most - len(breaks)
        first = np.union1d(np.arange(even + 1) * len(distinct) // even, breaks)
    count, block = len(first) - 1, np.repeat(np.arange(len(first) - 1), np.diff(first))
    times = distinct[first[:-1]] / 2 + distinct[first[1:] - 1] / 2
    labels = tuple(map(str, range(count)))
    return observed._replace(clusters=block[place], cluster_labels=labels, slopes=(), times=times)


def with_exposure(outputs: np.ndarray, exposure: np.ndarray | None) -> np.ndarray:
    """Add the log exposure to the first of the outputs, which are (row, draw, output)."""
    if exposure is None:
        return outputs
    return outputs + np.log(exposure)[:, None, None] * np.eye(1, outputs.shape[-1])
