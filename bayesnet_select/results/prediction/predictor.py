"""Predictions by draw, and the training rows, in one form for every kind of fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesnet_select.compat.arviz import Trace, group
from bayesnet_select.data.coding import InputCoding
from bayesnet_select.data.date_parts import parts_of
from bayesnet_select.data.messages import listed, quoted, suggestion
from bayesnet_select.families import families_for
from bayesnet_select.families.base import Family, Parameters
from bayesnet_select.network.clusters import ClusterEffects
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.drift import DriftEffects
from bayesnet_select.results.prediction.network import NetworkPredictor, NewRows
from bayesnet_select.results.record import FitRecord

MEAN_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Predictor:
    """A fit's prediction functions, with the training data and the names that results need.

    An output is a class's probability, a target in its own units, or a network's raw output. Predictions are
    for one unit of exposure, and for a new cluster.
    """

    by_draw: Callable[..., np.ndarray]  # This maps encoded rows to (draw, row, output).
    linear: Callable[[np.ndarray], np.ndarray]  # This gives (row, draw, output) before the inverse link.
    X: np.ndarray  # These are the encoded training rows.
    y: np.ndarray | None  # These are class codes, or (row, column) in the target's units.
    row_weights: np.ndarray
    columns: list[str]
    codings: dict[str, InputCoding]
    groups: dict[str, list[str]]  # These are the encoded columns of each row of the relevance table.
    outputs: list[str]
    family: Family
    parameters: Parameters = field(default_factory=dict)  # These are the draws of the family's parameters.
    scaling: tuple[float, float] = (0.0, 1.0)  # These are the mean and scale that standardised the target.
    exposure: np.ndarray | None = None
    clusters: np.ndarray | None = (
        None  # Scores leave these out whole. With a drift, they are stretches of time.
    )
    effects: ClusterEffects | None = None
    fitted_weights: np.ndarray | None = None  # The likelihood had these, if it did not have ``row_weights``.
    time_name: str | None = None  # A drift follows this input. Then ``by_draw`` also takes the rows' times.

    @classmethod
    def of_network(cls, draws: NetworkDraws, record: FitRecord | None, most: int) -> "Predictor":
        assert draws.X is not None
        layout, family, total = draws.layout, draws.family, draws.live.size.size
        few = draws[np.unravel_index(spread_draws(total, most)[None], draws.live.shape)]
        mean, scale = record.scaling if record else (0.0, 1.0)

        def by_draw(X: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
            return NetworkPredictor(few, (mean, scale)).by_draw(NewRows(X, times=times))

        def linear(X: np.ndarray) -> np.ndarray:
            return np.concatenate([outputs for _, outputs in few.outputs(X)])

        y, weights, exposure, clusters = None, np.ones(len(draws.X)), None, None
        if (seen := draws.observed) is not None:
            y = seen.y.astype(int) if family.has_classes else mean + scale * seen.y.reshape(len(seen.y), -1)
            weights, exposure, clusters = seen.counts, seen.exposure, seen.clusters
        if isinstance(draws.effects, DriftEffects):
            clusters = draws.effects.stretches
        encoder = record.encoder if record else draws.encoder
        codings = encoder.codings if encoder else _as_given(draws.X, layout.columns)
        names = list(layout.columns), codings, layout.groups, prediction_names(draws, record)
        plain = cls(by_draw, linear, draws.X, y, weights, *names, family, few.by_draw, (mean, scale))
        time_name = record.time_name if record and record.time_name in codings else None
        return replace(plain, exposure=exposure, clusters=clusters, effects=few.effects, time_name=time_name)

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
        """Whether there are several targets, or more than two classes."""
        return len(self.outputs) > 1 + self.is_classifier

    def level(self, X: np.ndarray) -> np.ndarray:
        """Return ``linear`` without any named outputs after the first, such as the spread."""
        return self.linear(X)[..., : 1 if self.family.outputs[1:] else None]

    def for_output(self, output: int) -> "Predictor":
        """Return a predictor of one named output, as it is if no family says what it stands for.

        A family's first stands for the mean, and a later one's exponential is relative to a typical row's.
        """
        if self.family.name is None:
            return replace(
                self,
                by_draw=lambda X: self.by_draw(X)[..., output, None],
                linear=lambda X: self.linear(X)[..., output, None],
                outputs=[self.outputs[output]],
            )
        if not output:
            return self
        typical = self.linear(self.background(MEAN_ROWS))[..., output, None].mean(axis=0)

        def linear(X: np.ndarray) -> np.ndarray:
            return self.linear(X)[..., output, None] - typical

        def by_draw(X: np.ndarray) -> np.ndarray:
            return np.exp(linear(X).clip(-100, 100)).swapaxes(0, 1)

        names = [f"relative {self.family.outputs[output]}"]
        plain = replace(self, y=None, exposure=None, time_name=None)
        return replace(plain, by_draw=by_draw, linear=linear, outputs=names, family=Family())

    def varying(self, name: str) -> "Predictor":
        """Return the predictor for changing an input or a group. With the time, the drift changes too."""
        if self.time_name is None or self.time_name not in (
            name.removesuffix(" (trend)"),
            name,
            *self.members(name),
        ):
            return self
        coding, drift = self.codings[self.time_name], self.effects
        assert drift is not None

        def times(X: np.ndarray) -> np.ndarray:
            return coding.numbers(coding.decode(X[:, self.positions(coding.columns)]))

        def linear(X: np.ndarray) -> np.ndarray:
            return self.linear(X) + drift.padded(drift.given(X, times=times(X))[0])

        return replace(self, by_draw=lambda X: self.by_draw(X, times(X)), linear=linear, time_name=None)

    def averaged(self, mean: Callable[..., np.ndarray], outputs: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Apply a family method, such as ``mean``, and average it over the effects of a new cluster."""
        mean = partial(mean, parameters=self.parameters)
        return mean(outputs) if self.effects is None else self.effects.averaged(mean, outputs, X, None)

    def shares(self, rows: np.ndarray) -> np.ndarray:
        """Return the weights of these training rows, scaled to sum to 1."""
        return self.row_weights[rows] / self.row_weights[rows].sum()

    def positions(self, columns: Sequence[str]) -> list[int]:
        return [self._position[column] for column in columns]

    @cached_property
    def _position(self) -> dict[str, int]:
        return {column: at for at, column in enumerate(self.columns)}

    @property
    def unit(self) -> float:
        """The target's largest magnitude. Dividing by it keeps squares from overflowing."""
        if self.y is None or self.family.link.gives_probability:
            return 1.0
        return float(np.abs(self.y).max()) or 1.0

    def coding(self, name: Any) -> InputCoding:
        """Return the coding of an input or of a date's part, or raise if it has no values to vary."""
        name = str(name)
        if name in self.codings and self.can_vary(name):
            return self.codings[name]
        if name in self.codings:
            raise ValueError(f"{quoted(name)} varies only in whether it is missing. Choose another input.")
        if name in self.groups:
            raise ValueError(f"{quoted(name)} is a group. Choose one of {listed(self.members(name))}.")
        parts = {one.name: one for coding in self.codings.values() for one in parts_of(coding).values()}
        if name in parts:
            return parts[name]
        raise ValueError(
            f"The fit uses no input named {quoted(name)}. {suggestion(name, self.codings | parts)}"
        )

    def can_vary(self, name: str) -> bool:
        return self.codings[name].kind == "category" or bool(self.codings[name].scale)

    def members(self, name: str) -> list[str]:
        """Return the inputs in a row of the relevance table: a group's members, or the input itself."""
        return [self._opened_by[one] for one in self.groups.get(name, ()) if one in self._opened_by]

    @cached_property
    def _opened_by(self) -> dict[str, str]:
        return {coding.columns[0]: name for name, coding in self.codings.items()}

    def observed(self, name: Any) -> np.ndarray:
        """Return the training values of an input, in its own units."""
        coding = self.coding(name)
        return coding.decode(self.X[:, self.positions(coding.source_columns)])

    def output_index(self, output: Any) -> int:
        """Return the position of a named class or target. None means the second of two classes, else 0."""
        if output is None:
            return int(self.is_classifier and len(self.outputs) == 2)
        if str(output) not in self.outputs:
            raise ValueError(f"output is {quoted(output)}, but must be one of {listed(self.outputs)}.")
        return self.outputs.index(str(output))

    def background(self, count: int) -> np.ndarray:
        """Return a fixed random sample of at most ``count`` training rows, to average over."""
        rng, shares = np.random.default_rng(0), self.row_weights / self.row_weights.sum()
        if np.ptp(shares) > 0:
            return self.X[rng.choice(len(shares), count, p=shares)]
        return self.X[rng.permutation(len(shares))[:count]]

    @cached_property
    def population(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows to average over, and their shares. Many rows are subsampled, stratified by prediction."""
        shares = self.row_weights / self.row_weights.sum()
        most = MEAN_ROWS // (1 if self.effects is None else 4)
        if len(shares) <= most:
            return np.arange(len(shares)), shares
        rows = self.chosen_rows(20 * MEAN_ROWS)
        levels = [self.level(self.X[some])[..., -1].mean(axis=1) for some in np.array_split(rows, 20)]
        rows = rows[np.argsort(np.concatenate(levels), kind="stable")]
        reached = np.cumsum(shares[rows]) / shares[rows].sum()
        return rows[np.searchsorted(reached, (np.arange(most) + 0.5) / most)], np.full(most, 1 / most)

    def chosen_rows(self, most: int) -> np.ndarray:
        """Return the positions of a fixed random sample of at most ``most`` rows with positive weight."""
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
        return (
            list(draws.given_names) if len(draws.given_names) == classes else list(map(str, range(classes)))
        )
    if family.task is None and count > 1:
        return list(draws.given_names) or [f"output{index}" for index in range(count)]
    return family.prediction_names([(*draws.given_names, "output")[0] if family.y_columns == 1 else "time"])


def _as_given(X: np.ndarray, columns: Sequence[str]) -> dict[str, InputCoding]:
    return {
        name: InputCoding(name, "number", (name,), scale=1.0, low=float(low), high=float(high))
        for name, low, high in zip(columns, X.min(axis=0), X.max(axis=0), strict=True)
    }
