"""Predictions by draw, and the training rows, in one form for every kind of fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesnet_select.compat.arviz import Trace, group
from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.messages import listed, quoted, suggestion
from bayesnet_select.families import families_for
from bayesnet_select.families.base import Family, Parameters
from bayesnet_select.network.clusters import ClusterEffects
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.results.prediction.network import NetworkPredictor, NewRows
from bayesnet_select.results.record import FitRecord

MEAN_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Predictor:
    """An output is a class's probability, a target in its own units, or a network's raw output.

    It is for a unit of exposure, and for a new cluster.
    """

    by_draw: Callable[[np.ndarray], np.ndarray]  # from encoded rows to (draw, row, output)
    linear: Callable[[np.ndarray], np.ndarray]  # likewise, to what the family takes as ``outputs``
    X: np.ndarray  # encoded
    y: np.ndarray | None  # class codes, or (row, column) in the target's own units
    row_weights: np.ndarray
    columns: list[str]
    codings: dict[str, InputCoding]
    groups: dict[str, list[str]]  # each row of the relevance table that has columns, with them
    outputs: list[str]
    family: Family
    parameters: Parameters = field(default_factory=dict)  # the family's, by draw
    scaling: tuple[float, float] = (0.0, 1.0)  # the mean and the scale that make them the target's units
    exposure: np.ndarray | None = None
    clusters: np.ndarray | None = None
    effects: ClusterEffects | None = None

    @classmethod
    def of_network(cls, draws: NetworkDraws, record: FitRecord | None, most: int) -> "Predictor":
        assert draws.X is not None
        layout, family, total = draws.layout, draws.family, draws.live.size.size
        few = draws[np.unravel_index(spread_draws(total, most)[None], draws.live.shape)]
        mean, scale = record.scaling if record else (0.0, 1.0)

        def by_draw(X: np.ndarray) -> np.ndarray:
            return NetworkPredictor(few, (mean, scale)).by_draw(NewRows(X))

        def linear(X: np.ndarray) -> np.ndarray:
            return np.concatenate([outputs for _, outputs in few.outputs(X)])

        y, weights, exposure, clusters = None, np.ones(len(draws.X)), None, None
        if (seen := draws.observed) is not None:
            y = seen.y.astype(int) if family.has_classes else mean + scale * seen.y.reshape(len(seen.y), -1)
            weights, exposure, clusters = seen.counts, seen.exposure, seen.clusters
        encoder = record.encoder if record else draws.encoder
        codings = encoder.codings if encoder else _as_given(draws.X, layout.columns)
        names = list(layout.columns), codings, layout.groups, prediction_names(draws, record)
        plain = cls(by_draw, linear, draws.X, y, weights, *names, family, few.by_draw, (mean, scale))
        return replace(plain, exposure=exposure, clusters=clusters, effects=few.effects)

    @classmethod
    def of_dense(
        cls, by_draw: Callable[..., np.ndarray], idata: Trace, record: FitRecord | None
    ) -> "Predictor":
        assert record is not None
        data = group(idata, "constant_data")
        family = families_for("classification" if record.labels else "regression")[0]
        X = data["X"].transpose("row", "column").values
        names = record.encoder.columns, record.encoder.codings, record.groups, record.outputs

        def linear(X: np.ndarray) -> np.ndarray:
            values = by_draw(X).swapaxes(0, 1)
            return np.log(np.maximum(values, 1e-15)) if family.has_classes else values

        return cls(by_draw, linear, X, data["y"].values, data["row_weights"].values, *names, family)

    @property
    def is_classifier(self) -> bool:
        return self.family.has_classes

    @property
    def has_several_outputs(self) -> bool:
        """Whether no one output tells the whole story, as one of two classes does."""
        return len(self.outputs) > 1 + self.is_classifier

    def averaged(self, mean: Callable[..., np.ndarray], outputs: np.ndarray, X: np.ndarray) -> np.ndarray:
        """A function of the family's, such as ``mean``, for rows of new clusters."""
        mean = partial(mean, parameters=self.parameters)
        return mean(outputs) if self.effects is None else self.effects.averaged(mean, outputs, X, None)

    def positions(self, columns: Sequence[str]) -> list[int]:
        return [self._position[column] for column in columns]

    @cached_property
    def _position(self) -> dict[str, int]:
        return {column: at for at, column in enumerate(self.columns)}

    @property
    def unit(self) -> float:
        """Of the target's size. Divided by it, one in units of 1e200 can be squared."""
        return (
            1.0
            if self.y is None or self.family.link.gives_probability
            else float(np.abs(self.y).max()) or 1.0
        )

    def coding(self, name: Any) -> InputCoding:
        """Of an input that can be an axis."""
        name = str(name)
        if name in self.codings and self.can_vary(name):
            return self.codings[name]
        if name in self.codings:
            raise ValueError(f"{quoted(name)} varies only in whether it is missing. Choose another input.")
        if name in self.groups:
            raise ValueError(f"{quoted(name)} is a group. Choose one of {listed(self.members(name))}.")
        raise ValueError(f"The fit uses no input named {quoted(name)}. {suggestion(name, self.codings)}")

    def can_vary(self, name: str) -> bool:
        return self.codings[name].kind == "category" or bool(self.codings[name].scale)

    def members(self, name: str) -> list[str]:
        """The inputs behind a row of the relevance table."""
        return [self._opened_by[one] for one in self.groups.get(name, ()) if one in self._opened_by]

    @cached_property
    def _opened_by(self) -> dict[str, str]:
        return {coding.columns[0]: name for name, coding in self.codings.items()}

    def observed(self, name: Any) -> np.ndarray:
        """The training values of an input, in its own units."""
        coding = self.coding(name)
        return coding.decode(self.X[:, self.positions(coding.columns)])

    def output_index(self, output: Any) -> int:
        """Of a class or target by name. The default is the second of two classes, or else the first."""
        if output is None:
            return int(self.is_classifier and len(self.outputs) == 2)
        if str(output) not in self.outputs:
            raise ValueError(f"output is {quoted(output)}, but must be one of {listed(self.outputs)}.")
        return self.outputs.index(str(output))

    def background(self, count: int) -> np.ndarray:
        """Training rows to average over: all of them if they are few. The same on every call."""
        rng, shares = np.random.default_rng(0), self.row_weights / self.row_weights.sum()
        if np.ptp(shares) > 0:
            return self.X[rng.choice(len(shares), count, p=shares)]
        return self.X[rng.permutation(len(shares))[:count]]

    @cached_property
    def population(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that a mean is taken over, and their shares. Of many, an even spread by prediction."""
        shares, most = (
            self.row_weights / self.row_weights.sum(),
            MEAN_ROWS // (1 if self.effects is None else 4),
        )
        if len(shares) <= most:
            return np.arange(len(shares)), shares
        rows = self.chosen_rows(20 * MEAN_ROWS)
        levels = [self.linear(self.X[some])[..., -1].mean(axis=1) for some in np.array_split(rows, 20)]
        rows = rows[np.argsort(np.concatenate(levels), kind="stable")]
        reached = np.cumsum(shares[rows]) / shares[rows].sum()
        return rows[np.searchsorted(reached, (np.arange(most) + 0.5) / most)], np.full(most, 1 / most)

    def chosen_rows(self, most: int) -> np.ndarray:
        """The positions of at most so many rows that have a weight. The same on every call."""
        return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(self.row_weights > 0))[:most])


def spread_draws(total: int, most: int) -> np.ndarray:
    return np.arange(min(most, total)) * total // min(most, total)


def prediction_names(draws: NetworkDraws, record: FitRecord | None) -> list[str]:
    """Name the columns that the family predicts, which for a hand-written likelihood are the raw outputs."""
    family, count = draws.family, draws.layout.outputs
    if record:
        return family.prediction_names(record.outputs)
    if family.has_classes:
        classes = family.mean(np.zeros((1, 1, count)), draws[:1, :1].by_draw).shape[-1]
        return [str(code) for code in range(classes)]
    if family.task is None and count > 1:
        return [f"output{index}" for index in range(count)]
    return family.prediction_names(["output" if family.y_columns == 1 else "time"])


def _as_given(X: np.ndarray, columns: Sequence[str]) -> dict[str, InputCoding]:
    return {
        name: InputCoding(name, "number", (name,), scale=1.0, low=float(low), high=float(high))
        for name, low, high in zip(columns, X.min(axis=0), X.max(axis=0), strict=True)
    }
