"""Finds rows that depend on each other: clusters, or an order in time along which the level drifts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.auto import stiff
from bayesnet_select.auto.slopes import choose_slopes, within_clusters
from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.groups_of_rows import Key, RowLayout, codes_of, is_sorted_by, names_time
from bayesnet_select.data.messages import quoted
from bayesnet_select.data.observed import Observed
from bayesnet_select.data.row_data import index_times

LEAST_ROWS = 30
ROW_ORDER, INDEX, BLOCKS, COPIES, GIVEN = "row order", "index", "blocks of rows", "copies", "given"
_LEAST_SCORE = 4.0  # Chance seldom gives a z-score above this, although its distribution is skewed.
_LEAST_ID_SCORE = 2.0  # A column that is named like an id needs less proof.
_LEAST_EFFECT = 1.5  # A smaller design effect seldom changes a conclusion.
_NEARLY_ALL = 0.75  # An input that tells this share of the distinct rows apart only marks their copies.
_SMOOTH = 0.5  # Neighbouring values of a quantity have mean targets that correlate more than this.
_LEAST_BLOCKS, _LEAST_TIMES = 20, 20
_KEY_PIECES, _ROWS_A_PIECE, _MOST_PIECES = 5, 15, 20


class Dependence(NamedTuple):
    """One way in which rows depend on each other."""

    is_time: bool
    source: str  # This is a column's name, or ROW_ORDER, INDEX, BLOCKS, COPIES or GIVEN.
    column: str | None  # This is the column of X that the values come from, if there is one.
    values: np.ndarray  # Each row has its cluster's number or its time.
    score: float = np.inf
    is_label: bool = False  # True if the column's numbers only name the clusters.

    @property
    def kind(self) -> str:
        """The argument of ``fit`` that it belongs to."""
        return "time" if self.is_time else "clusters"

    @property
    def described(self) -> str:
        if self.source == COPIES:
            return "many rows are copies of others"
        what = "the level drifts over time" if self.is_time else "the rows form clusters"
        ways = {
            GIVEN: "",
            ROW_ORDER: ", in the order of the rows",
            INDEX: ", by the index",
            BLOCKS: ", in blocks",
        }
        return what + ways.get(self.source, f", by {quoted(self.source)}")


@dataclass(frozen=True, eq=False)
class RowSearch:
    """The table's rows, and the residuals of a stiff fit to them."""

    table: pd.DataFrame
    layout: RowLayout
    X: np.ndarray
    encoder: InputEncoder
    observed: Observed
    responses: np.ndarray

    @cached_property
    def residuals(self) -> np.ndarray:
        return stiff.ridge_residuals(self.X, self.responses)

    @cached_property
    def _copies(self) -> np.ndarray:
        """A number for each row, which it shares with the rows that have its inputs and its target."""
        rows = pd.DataFrame(dict(enumerate([*self.X.T[: stiff.COLUMNS], *self.responses.T])), copy=False)
        return codes_of(pd.util.hash_pandas_object(rows, index=False))

    def found(self, keys: list[Key]) -> list[Dependence]:
        """Return the dependences that are beyond chance. The one that is best to model comes first."""
        blocks = self.layout.blocks()
        # A table that was sorted by its target has residuals that follow each other, and that means nothing.
        is_sorted = is_sorted_by(self.observed.y, blocks) or stiff.follows_target(
            self.X[:, : stiff.COLUMNS], self.responses, self.residuals
        )
        has_order = not is_sorted
        clusters = sorted(filter(None, map(self._by_key, keys)), key=lambda one: -one.score)
        if copies := [one for one in clusters if one.source == COPIES]:
            return copies[:1]
        if has_order and not clusters and _LEAST_BLOCKS <= blocks[-1] + 1 <= len(blocks) / 1.5:
            score = stiff.cluster_score(self.residuals, blocks)
            clusters = [Dependence(False, BLOCKS, None, blocks, score)] * (score > _LEAST_SCORE)
        times = sorted(self._times(has_order), key=lambda one: (one.source == ROW_ORDER, -one.score))[:1]
        named = {key.name for key in keys if key.is_id}
        if (
            clusters
            and times
            and clusters[0].column not in named
            and self._follow_each_other(clusters[0], times[0])
        ):
            return times + clusters
        return clusters + times

    def design_effect(self, dependence: Dependence, modelled: Dependence | None, has_slopes: bool) -> float:
        """Return how many times a dependence overrates the evidence, beside any ``modelled`` clusters.

        With ``has_slopes``, those clusters will also get the random slopes that the data ask for.
        """
        X, residuals = self.X[:, : stiff.COLUMNS], self.residuals
        if modelled is not None:
            clustered = self.observed._replace(clusters=modelled.values)
            classes = self.responses.shape[1] if self.responses.shape[1] > 2 else 0
            slopes = choose_slopes(X, clustered, classes) if has_slopes else []
            X, residuals = (within_clusters(one, X, modelled.values, slopes) for one in (X, residuals))
        if dependence.is_time:
            order = _order(dependence.values)
            is_real = stiff.drift_score(residuals[order]) > _LEAST_SCORE
            # A column of times is a true finding if the level drifts, so only the others can be misled.
            others = self._without(X, dependence.column, *filter(names_time, self.encoder.slices))
            return stiff.serial_design_effect(others, residuals, order) if is_real else 1.0
        is_real = stiff.cluster_score(residuals, dependence.values) > _LEAST_ID_SCORE
        return stiff.cluster_design_effect(X, residuals, dependence.values) if is_real else 1.0

    def _by_key(self, key: Key) -> Dependence | None:
        groups, residuals = codes_of(self.table[key.name]), self.residuals
        if key.name in self.encoder.codings:
            if groups.max() >= _NEARLY_ALL * self._copies.max():
                return Dependence(False, COPIES, None, self._copies)
            if self.encoder.codings[key.name].kind == "number":
                residuals = stiff.detrended(residuals, groups, _KEY_PIECES)
        score = stiff.cluster_score(residuals, groups)
        if score < (_LEAST_ID_SCORE if key.is_named else _LEAST_SCORE):
            return None
        # Other columns often give the same clusters as an id does, and then the id should be named.
        favour = 1.5 if key.is_id else 1.25 if key.is_whole else 1
        is_label = key.is_serial and not self._follows_smoothly(groups)
        return Dependence(False, key.name, key.name, groups, score * favour, is_label)

    def _follows_smoothly(self, groups: np.ndarray) -> bool:
        """Say whether neighbouring groups have similar targets, as ages do and firms' numbers do not."""
        means = stiff.standardised(stiff.group_means(self.responses, groups))
        return bool((means[1:] * means[:-1]).mean(axis=0).max() > _SMOOTH)

    def _times(self, has_order: bool) -> Iterator[Dependence]:
        sorting = None
        for name, coding in list(self.encoder.codings.items())[: stiff.COLUMNS]:
            if coding.kind == "category" or not coding.scale:
                continue
            values = coding.numbers(self.table[name])
            steps = np.diff(values)
            if coding.kind == "date" or names_time(name):
                times = np.where(np.isnan(values), np.nanmedian(values), values)
                if len(np.unique(times)) >= _LEAST_TIMES:
                    yield from self._drift(Dependence(True, name, name, times), name, must_harm=False)
            elif ((steps >= 0).all() or (steps <= 0).all()) and np.count_nonzero(steps) >= _LEAST_TIMES:
                sorting = name
        if (days := index_times(self.table)) is not None:
            yield from self._drift(Dependence(True, INDEX, None, days), None, must_harm=False)
        if has_order:
            rows = Dependence(True, ROW_ORDER, None, np.arange(len(self.table), dtype=float))
            yield from self._drift(rows, sorting, must_harm=True)

    def _drift(self, time: Dependence, along: str | None, must_harm: bool) -> Iterator[Dependence]:
        """Yield the time if the residuals drift. An input that runs ``along`` it may explain that."""
        order = _order(time.values)
        if (score := stiff.drift_score(self.residuals[order])) < _LEAST_SCORE:
            return
        if along is not None:
            pieces = int(np.clip(len(order) // _ROWS_A_PIECE, 2, _MOST_PIECES))
            is_rough = (
                stiff.drift_score(stiff.detrended(self.residuals, time.values, pieces)[order]) > _LEAST_SCORE
            )
            others = self._without(self.X[:, : stiff.COLUMNS], along)
            harms = stiff.serial_design_effect(others, self.residuals, order) > _LEAST_EFFECT
            if not (is_rough and harms if must_harm else is_rough or harms):
                return
        yield time._replace(score=score)

    def _without(self, X: np.ndarray, *names: str | None) -> list[np.ndarray]:
        """Return the encoded columns other than those of some inputs."""
        is_kept, slices = np.ones(X.shape[1], dtype=bool), self.encoder.slices
        for name in names:
            is_kept[slices.get(name or "", slice(0))] = False
        return list(compress(X.T, is_kept))

    def _follow_each_other(self, clusters: Dependence, time: Dependence) -> bool:
        """Say whether the clusters are only stretches of a series, as the days of one month are."""
        when = stiff.group_means(time.values[:, None], clusters.values)[:, 0]
        means = stiff.group_means(self.residuals, clusters.values)
        return stiff.drift_score(means[_order(when)]) > _LEAST_SCORE - 1


def places_in_series(table: Any, X: np.ndarray, training: np.ndarray, observed: Observed) -> np.ndarray:
    """Return the times of new rows, where the time is the order of the training rows, or NaN if unknown.

    A training row is known by its encoded inputs, and a later row by an integer index that counts on.
    """
    assert observed.times is not None
    new, old = (pd.util.hash_pandas_object(pd.DataFrame(one), index=False) for one in (X, training))
    is_unique = ~old.duplicated(keep=False).to_numpy()
    known = pd.Series(observed.times[observed.clusters][is_unique], old[is_unique])
    times, index = known.reindex(new).to_numpy(), getattr(table, "index", None)
    if isinstance(index, pd.Index) and index.dtype.kind in "iu":
        later = index[np.isnan(times)]
        if len(later) and len(training) <= later.min() < 2 * len(training) and later.is_monotonic_increasing:
            return np.where(np.isnan(times), index, times)
    return times


def _order(times: np.ndarray) -> np.ndarray:
    """Sort the rows by time. Ties are shuffled, since a table may be sorted by its target within them."""
    return np.lexsort((np.random.default_rng(0).random(len(times)), times))
