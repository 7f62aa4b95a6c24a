"""Measure an input's effect: the mean prediction at a few of its values, among rows like the data."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.data.cycles import MONTHS
from bayesnet_select.report.formatting import Estimate, Rounding
from bayesnet_select.results.inputs.contrasts import early_and_late, subgroup_summary, usual_values
from bayesnet_select.results.inputs.debiasing import corrections
from bayesnet_select.results.inputs.partial_dependence import PartialDependence
from bayesnet_select.results.inputs.redundancy import regressed_on
from bayesnet_select.results.inputs.subgroups import subgroups
from bayesnet_select.results.prediction.predictor import Predictor

# A value needs this many rows. A small table lowers that to a tenth of its own, down to the second number.
_FEW_ROWS, _LEAST_ROWS = 20, 5
_TIED = 0.8  # An input cannot be moved freely if the others explain this share of its variance.
_PART = 0.25  # A part of a near-copy explains this share of the input's variance by itself.
_MOST_LEVELS, _MOST_SUBGROUPS, _SUBGROUP_ROWS = 30, 5, 300
_MOST_ROWS, _CURVE_ROWS, _REGRESSION_ROWS = 1200, 120, 1500  # The first is shared among the values compared.
_TALL, _TALL_CELLS = 5000, 4_000_000
_GRID = np.array([0.01, 0.04, *np.linspace(0.1, 0.9, 9), 0.96, 0.99])
_HIDDEN = 3  # The quartiles hide an effect, such as a U, whose range is this many times their difference.
_BEYOND = 0.1  # A mean may pass the targets' range by this share of it.
_TIMES = 16
_CONTROL = re.compile(
    r"(?i)[\d_ ]*(control|placebo|none|no|false|obs|observation|untreated|usual|standard)\b"
)


class Comparison(NamedTuple):
    """The mean prediction at ``a`` and at ``b``, in the draws that use the input. None stands for missing."""

    a: Any
    b: Any
    rows: int  # This many rows lie on the scarcer side.
    before: float
    after: float
    difference: Estimate
    ratios: dict[str, Estimate]  # The keys are among "mean", "hazard", "early", "late" and "spread".

    @property
    def is_clear(self) -> bool:
        return self.difference.is_clear


class Subgroup(NamedTuple):
    by: str
    label: Any
    rows: int
    comparison: Comparison
    gap: Estimate  # This is its difference less that of the first subgroup.


class Curve(NamedTuple):
    x: np.ndarray
    mean: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, x: Any, by_draw: np.ndarray) -> "Curve":
        return cls(np.asarray(x), by_draw.mean(axis=0), *np.quantile(by_draw, [0.05, 0.95], axis=0))


class Sample(NamedTuple):
    """What the effects of one fit share."""

    predictor: Predictor
    rough: Predictor  # This has fewer draws, for curves.
    few: Predictor  # This has a handful, for a pass over all the rows.
    counts: np.ndarray  # Each row stands for this many observations.
    ranked: np.ndarray  # These are the rows to average over, in the order of their predictions.
    shares: np.ndarray

    @classmethod
    def of(cls, predictor: Predictor, rough: Predictor, few: Predictor, counts: np.ndarray) -> "Sample":
        rows, shares = rough.population
        order = np.argsort(rough.level(rough.X[rows])[..., -1].mean(axis=1), kind="stable")
        return cls(predictor, rough, few, counts, rows[order], shares[order])

    def varying(self, name: str) -> "Sample":
        """Return the sample for changing one input. With the time, the drift changes too."""
        return self._replace(
            predictor=self.predictor.varying(name), rough=self.rough.varying(name), few=self.few.varying(name)
        )

    def thinned(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Return at most so many rows, spread evenly over the predictions, and their shares."""
        if len(self.ranked) <= most:
            return self.ranked, self.shares
        places = np.searchsorted(np.cumsum(self.shares), (np.arange(most) + 0.5) / most)
        return self.ranked[places], np.full(most, 1 / most)


@dataclass(frozen=True, eq=False)
class Effect:
    """One input, or one part of a date. The ``held`` inputs stay as they are, and its stand-ins follow it."""

    sample: Sample
    dependence: PartialDependence
    inputs: tuple[str, ...]  # These are the rows of the relevance table in its finding, its own first.
    member: str  # This is the input that is varied, which a group has several of.
    chance: float | None  # This is None for a forced input, and for a method that does not select.
    is_forced: bool
    held: Sequence[str]
    loose: Sequence[str]  # These rows of the relevance table follow it too, if they are near-copies of it.
    reached: Sequence[str]  # It surely moves these named outputs.
    asked: int | None  # This is the class to speak of. Without one, it is the output that moves most.
    part: str = ""

    @property
    def comparisons(self) -> list[Comparison]:
        """Every comparison that enough rows support. One with a missing value comes last."""
        return [] if self.leaves_the_data else self._measured

    @cached_property
    def leaves_the_data(self) -> bool:
        """Whether a mean lies clearly beyond every target, which only impossible rows can bring about."""
        predictor = self.sample.predictor
        if predictor.y is None or predictor.exposure is not None or predictor.family.link.gives_probability:
            return False
        low, high = predictor.y[:, self.index].min(), predictor.y[:, self.index].max()
        margin = _BEYOND * high - _BEYOND * low
        means = [mean for one in self._measured for mean in (one.before, one.after)]
        return any(not low - margin <= mean <= high + margin for mean in means)

    @cached_property
    def _measured(self) -> list[Comparison]:
        pairs = [(a, b) for a, b in self._pairs if (a, b) not in self.unsupported]
        if not (values := _values_of(pairs)):
            return []
        some = self.sample.thinned(max(_MOST_ROWS // len(values), _CURVE_ROWS))
        means = self._draws(values, *some)
        means = means[_uses(means)]
        means[..., 0] = self._for_all_rows(means[..., 0], values, some)
        return [self._comparison(a, b, means[:, [values.index(a), values.index(b)]]) for a, b in pairs]

    @property
    def lead(self) -> Comparison | None:
        """The comparison that stands for all: the largest clear one, allowing for its rows."""
        return max(
            self.comparisons,
            key=lambda one: (one.is_clear, abs(one.difference.value) * math.sqrt(one.rows)),
            default=None,
        )

    @cached_property
    def rounding(self) -> Rounding:
        """All its figures share one rounding, so that a baseline reads the same wherever it stands."""
        assert self.lead is not None
        change = self.lead.difference
        if change.lower == change.upper == 0:  # An input of the spread alone has no change to round by.
            change = Estimate(self.lead.before, 0, 0)
        shown = Rounding.of(change, self.sample.predictor.family.link.gives_probability)
        # The smaller of two small chances needs digits of its own.
        low, high = sorted([self.lead.before, self.lead.after])
        return shown.finer(shown.decimals + (shown.is_percent and high < 0.03 and not shown.rounded(low)))

    @cached_property
    def unsupported(self) -> dict[tuple[Any, Any], int | None]:
        """The pairs that cannot be compared, with their few rows, or None if other inputs decide them."""
        least = np.clip(self.sample.counts.sum() / 10, _LEAST_ROWS, _FEW_ROWS)
        found: dict[tuple[Any, Any], int | None] = {}
        for a, b in self._pairs:
            if (rows := self._support(a, b)) < least:
                found[a, b] = rows
            elif (b is None or not self.dependence.is_continuous) and self._is_decided(
                self._sides(a, b)[1], self._held
            ):
                found[a, b] = None
        return found

    @cached_property
    def is_tied(self) -> bool:
        """Whether other inputs all but decide this number. Its values are then offsets from their guess."""
        is_number = self.dependence.is_continuous and self.part in ("", "trend")
        return is_number and self._is_decided(self.sample.predictor.X[:, self._own[0]], self._held)

    @cached_property
    def alike(self) -> list[str]:
        """The held inputs that go most closely with this one."""
        codings = self.sample.predictor.codings
        best = pd.Series({one: self._closeness(codings[one].columns) for one in self.held})
        return list(best.nlargest(3).loc[lambda top: top > 0.7 * best.max()].index)

    @cached_property
    def followers(self) -> list[str]:
        """The rows of the relevance table that move in step with this input."""
        codings = self.sample.predictor.codings
        numbers = [one for one in self.loose if one in codings and codings[one].kind != "category"]
        close = {one: self._closeness(codings[one].columns[:1]) ** 2 for one in numbers}
        copies, parts = ([one for one in numbers if close[one] > least] for least in (_TIED, _PART))
        # Several can be a near-copy together, as the floors' areas are of a house's.
        if parts and not copies:
            together = self.sample.predictor.positions([codings[one].columns[0] for one in parts])
            copies = parts if self._is_decided(self.sample.predictor.X[:, self._own[0]], together) else []
        return [*self.inputs[1:], *copies]

    @cached_property
    def index(self) -> int:
        if self.asked is not None:
            return self.asked
        values = (
            self._grid if self.dependence.is_continuous else [one for pair in self._levels for one in pair]
        )
        means = self._rough_means(values, self.sample.rough.by_draw) if len(values) else np.zeros((1, 1, 1))
        return int(np.ptp(means.mean(axis=0), axis=0).argmax())

    @cached_property
    def curve(self) -> Curve:
        """The mean prediction along a number, or the relative spread if the input moves nothing else."""
        if self.reached != ["spread"]:
            return Curve.of(self._grid, self._along)
        logs = self._rough_means(self._grid, partial(_log_ratios, self.sample.rough, ["spread"]))[..., 0]
        return Curve.of(self._grid, np.exp(logs - logs.mean(axis=1, keepdims=True))[_uses(logs)])

    @cached_property
    def survival_curves(self) -> dict[Any, Curve]:
        """The share without an event over time, at each value that is compared."""
        rough, values = self.sample.rough, _values_of(self.comparisons)
        assert rough.y is not None
        times = np.linspace(0, np.quantile(rough.y[:, 0], 0.98), _TIMES)
        risk = partial(rough.family.risk, times=times)
        risks = self._rough_means(values, lambda X: rough.averaged(risk, rough.linear(X), X).swapaxes(0, 1))
        return {value: Curve.of(times, 1 - risks[_uses(risks), at]) for at, value in enumerate(values)}

    def by_subgroup(self, name: str) -> list[Subgroup]:
        """Repeat the leading comparison at each level, or in each third, of another input.

        A forced input's intervals are shown, so they are debiased as those of ``contrast`` are.
        """
        predictor, lead = self.sample.predictor, self.lead
        assert lead is not None
        groups = subgroups(PartialDependence(predictor, predictor.codings[name]), self.sample.counts > 0)
        sizes = {label: round(self.sample.counts[rows].sum()) for label, rows in groups.items()}
        labels = [label for label in groups if sizes[label] >= 2 * _FEW_ROWS][:_MOST_SUBGROUPS]
        if len(labels) < 2:
            return []
        rng, values = np.random.default_rng(0), [lead.a, lead.b]
        members = [groups[label] for label in labels]
        some = [
            (rows, predictor.shares(rows))
            for rows in (rng.permutation(one)[:_SUBGROUP_ROWS] for one in members)
        ]
        means = np.array([self._means(values, *one, predictor.by_draw) for one in some])
        versions = [means]  # Each is (subgroup, draw, value, output).
        if self.is_forced and predictor.y is not None and not self.is_tied:
            versions.append(
                means + corrections(predictor, self.sample.few, self.dependence.coding, values, members, some)
            )
        kept = np.array(versions)[:, :, _uses(means.transpose(1, 2, 0, 3))][..., [self.index]]
        table = subgroup_summary(kept, "difference", [0.05, 0.95]).to_numpy()
        return [
            Subgroup(
                name,
                label,
                sizes[label],
                Comparison(lead.a, lead.b, sizes[label], before, after, Estimate(*row[:3]), {}),
                Estimate(*row[3:]),
            )
            for label, row, (before, after) in zip(labels, table, kept[0, ..., 0].mean(axis=1), strict=True)
        ]

    @cached_property
    def _ratio_keys(self) -> list[str]:
        predictor, keys = self.sample.predictor, ["spread"] * ("spread" in self.reached)
        if predictor.family.link.ratio_of == "hazard":
            keys += ["hazard", *(early_and_late(predictor) if "change" in self.reached else ())]
        return keys

    def _draws(self, values: list[Any], rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return the mean, and then the log behind each of ``_ratio_keys``, as (draw, value, column)."""
        predictor, keys = self.sample.predictor, self._ratio_keys

        def predicted(X: np.ndarray) -> np.ndarray:
            means = predictor.by_draw(X)[..., [self.index]]
            return np.dstack([means, _log_ratios(predictor, keys, X)]) if keys else means

        return self._means(values, rows, shares, predicted)

    def _for_all_rows(
        self, means: np.ndarray, values: list[Any], some: tuple[np.ndarray, np.ndarray]
    ) -> np.ndarray:
        """Correct (draw, value) means over some rows, by how a few draws' means differ over many.

        On a tall table, the choice of rows would otherwise matter more than the posterior's uncertainty.
        """
        few = self.sample.few
        if len(few.X) <= _TALL:
            return means
        rows = few.chosen_rows(_TALL_CELLS // few.X.shape[1] // len(values))
        many, ours = (
            self._means(values, *one, few.by_draw)[..., self.index].mean(axis=0)
            for one in ((rows, few.shares(rows)), some)
        )
        if few.family.link.gives_probability:
            return (means * many / np.maximum(ours, 1e-300)).clip(max=1)
        return means + many - ours

    def _comparison(self, a: Any, b: Any, means: np.ndarray) -> Comparison:
        first, second = means.transpose(1, 2, 0)
        before, after, steps = float(first[0].mean()), float(second[0].mean()), second - first
        by_key = zip(self._ratio_keys, np.exp(steps[1:]), strict=True)
        ratios = {key: Estimate.of(np.median(draws), draws) for key, draws in by_key}
        if self.sample.predictor.family.link.ratio_of == "mean":
            ratios["mean"] = Estimate.of(after / before, second[0] / first[0])
        return Comparison(
            a, b, self._support(a, b), before, after, Estimate.of(after - before, steps[0]), ratios
        )

    # Which values to compare.

    @cached_property
    def _pairs(self) -> list[tuple[Any, Any]]:
        dependence = self.dependence
        pairs = self._steps() if dependence.is_continuous else self._levels
        if not dependence.coding.missing:
            return pairs
        usual = (
            self._rounded(dependence.quantiles([0.5]))[0] if dependence.is_continuous else self._ordered[0]
        )
        return [*pairs, (0.0 if self.is_tied else usual, None)]

    @cached_property
    def _ordered(self) -> list[Any]:
        """The values of a category or a flag. First comes a control, the commonest level, or 0."""
        values = list(self.dependence.values)
        if self.dependence.coding.kind != "category" or self.part:
            return values
        levels = list(usual_values(self.dependence)[: None if self.is_forced else _MOST_LEVELS])
        # The arms of a trial are about equally common, so the commonest could be any of them.
        controls = [one for one in levels if _CONTROL.match(one) and (self.is_forced or len(levels) == 2)]
        reference = (controls or levels)[0]
        return [reference, *(one for one in values if one in levels and one != reference)]

    @property
    def _levels(self) -> list[tuple[Any, Any]]:
        return [(self._ordered[0], one) for one in self._ordered[1:]]

    def _steps(self) -> list[tuple[Any, Any]]:
        """Return the quartiles, or the stretches between the turns of a curve that they would hide."""
        if self.is_tied:
            step = float(f"{np.ptp(np.quantile(self._offsets, [0.25, 0.75])) or self._offsets.std():.2g}")
            values = self.dependence.values
            if values.dtype.kind == "f" and np.allclose(values, values.round(), rtol=0, atol=1e-6):
                step = max(round(step), 1)
            return [(-step / 2, step / 2)]
        quartiles, (low, high) = usual_values(self.dependence), self.dependence.quantiles([0.1, 0.9])
        inner = (low <= self._grid) & (self._grid <= high)
        grid, draws = self._grid[inner], self._along[:, inner] / self.sample.rough.unit
        curve = draws.mean(axis=0)
        at_quartiles = np.interp(quartiles.astype(float), grid.astype(float), curve)
        noise = (draws[:, curve.argmax()] - draws[:, curve.argmin()]).std()
        turns = sorted({0, int(curve.argmin()), int(curve.argmax()), len(grid) - 1})
        # Even a straight line rises more over a long tail than between the quartiles.
        hidden = _HIDDEN if turns[2:] else 2 * _HIDDEN
        if np.ptp(curve) <= max(hidden * np.ptp(at_quartiles), 2 * noise):
            return [tuple(self._rounded(quartiles))]
        steep = [[i, j] for i, j in pairwise(turns) if abs(curve[j] - curve[i]) >= np.ptp(curve) / _HIDDEN]
        rounded = self._rounded(grid)
        return [(rounded[i], rounded[j]) for i, j in steep]

    def _rounded(self, values: np.ndarray) -> list[Any]:
        """Round values before they are compared, so that a sentence is exactly about those that it shows."""
        every = self.dependence.values
        if values.dtype.kind == "M":
            days = values.astype("datetime64[D]")
            return list(days if len(set(days)) == len(set(values)) and days.min() >= every[0] else values)
        decimals = -math.floor(math.log10(np.ptp(usual_values(self.dependence)) / 8))
        # The least and the greatest value are rounded inward, so as to stay within the data.
        step = 10.0**-decimals
        low, high = step * math.ceil(every[0] / step - 1e-6), step * math.floor(every[-1] / step + 1e-6)
        return [round(float(np.clip(one, low, high)), decimals) + 0.0 for one in values]

    def _sides(self, a: Any, b: Any) -> list[np.ndarray]:
        """Mark the training rows that bear on ``a``, and those that bear on ``b``."""
        observed = self.dependence.observed
        if b is None or self.is_tied:
            sides = observed.notna(), observed.isna() if b is None else observed.notna()
        elif isinstance(b, str):
            sides = observed == a, observed == b
        else:
            sides = observed < a + (b - a) / 2, observed >= a + (b - a) / 2
        return [side.to_numpy() for side in sides]

    def _support(self, a: Any, b: Any) -> int:
        sides = self._sides(a, b)
        if self.part == "season" and b is not None:  # It is a smooth wave, so the next months count too.
            near = ([MONTHS[(MONTHS.index(one) + step) % 12] for step in (-1, 0, 1)] for one in (a, b))
            sides = [self.dependence.observed.isin(months).to_numpy() for months in near]
        return round(min(self.sample.counts[side].sum() for side in sides))

    @cached_property
    def _grid(self) -> np.ndarray:
        if self.is_tied:
            return np.linspace(np.quantile(self._offsets, 0.05), np.quantile(self._offsets, 0.95), 9)
        grid = np.unique([*self.dependence.quantiles(_GRID), *usual_values(self.dependence)])
        # Quantiles leave wide gaps in a long tail, which a straight line would bridge.
        wide = np.flatnonzero(np.diff(grid) > (grid[-1] - grid[0]) / 6)
        return np.unique(
            [*grid, *(grid[at] + (grid[at + 1] - grid[at]) * step / 3 for at in wide for step in (1, 2))]
        )

    # Predictions at those values.

    @cached_property
    def _along(self) -> np.ndarray:
        means = self._rough_means(self._grid, self.sample.rough.by_draw)[..., self.index]
        return means[_uses(means)]

    def _rough_means(self, values: Any, of: Callable[..., np.ndarray]) -> np.ndarray:
        return self._means(list(values), *self.sample.thinned(_CURVE_ROWS), of)

    def _means(
        self, values: list[Any], rows: np.ndarray, shares: np.ndarray, of: Callable[..., np.ndarray]
    ) -> np.ndarray:
        """Return the mean of ``of`` over some rows with the input at each value, as (draw, value, column)."""
        X, own, coding, means = self.sample.predictor.X[rows], self._own, self.dependence.coding, []
        for value, encoded in zip(values, self._encoded(values), strict=True):
            moved = X.copy()
            moved[:, own] = encoded
            if self.is_tied and value is not None:
                centre = self._X.mean(axis=0)
                guess = centre[own[0]] + (X - centre)[:, self._held] @ self._guess[0][:, 0]
                columns = moved[:, own]
                columns[:, 0] = guess + value / coding.scale
                coding.write_log(columns)
                moved[:, own] = columns
            moved[:, self._following] += (moved - X)[:, own] @ self._following_slopes
            means.append(np.einsum("drc,r->dc", of(moved), shares))
        return np.stack(means, axis=1)

    def _encoded(self, values: list[Any]) -> np.ndarray:
        usual = self.dependence.quantiles([0.5])[0] if self.is_tied else None
        given = [usual if self.is_tied and one is not None else one for one in values]
        return self.dependence.coding.encode(np.array(given, dtype=self.dependence.values.dtype))

    # How the input goes with the others.

    @cached_property
    def _rows(self) -> np.ndarray:
        return self.sample.predictor.chosen_rows(_REGRESSION_ROWS)

    @cached_property
    def _X(self) -> np.ndarray:
        return self.sample.predictor.X[self._rows]

    def _closeness(self, columns: Sequence[str]) -> float:
        """Return the largest correlation between one of these columns and one of the input's own."""
        ours, theirs = (self._X[:, at] for at in (self._own, self.sample.predictor.positions(columns)))
        ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
        sizes = np.outer(np.linalg.norm(ours, axis=0), np.linalg.norm(theirs, axis=0))
        return float(np.max(abs(ours.T @ theirs) / np.maximum(sizes, 1e-300), initial=0))

    @cached_property
    def _own(self) -> list[int]:
        return self.sample.predictor.positions(self.dependence.coding.columns)

    @cached_property
    def _held(self) -> list[int]:
        predictor = self.sample.predictor
        return predictor.positions([column for one in self.held for column in predictor.codings[one].columns])

    @cached_property
    def _following(self) -> list[int]:
        predictor = self.sample.predictor
        return predictor.positions([column for one in self.followers for column in predictor.groups[one]])

    @cached_property
    def _following_slopes(self) -> np.ndarray:
        if not self._following:
            return np.zeros((len(self._own), 0))
        slopes = regressed_on(self._X[:, self._own + self._held], self._X[:, self._following])[0]
        return slopes[: len(self._own)]

    @cached_property
    def _guess(self) -> tuple[np.ndarray, np.ndarray]:
        return regressed_on(self._X[:, self._held], self._X[:, self._own[:1]])

    @property
    def _offsets(self) -> np.ndarray:
        return self._guess[1][:, 0] * self.dependence.coding.scale

    def _is_decided(self, column: np.ndarray, by: list[int]) -> bool:
        some = column[self._rows, None].astype(float)
        return bool(regressed_on(self._X[:, by], some)[1].var() < (1 - _TIED) * some.var())


def _values_of(pairs: Sequence[Sequence[Any]]) -> list[Any]:
    return list(dict.fromkeys(value for pair in pairs for value in pair[:2]))


def _uses(means: np.ndarray) -> np.ndarray:
    """Mark the draws that use the input, given (draw, value, ...). If none does, all are kept."""
    moved = np.ptp(means, axis=1).reshape(len(means), -1)
    is_in = (moved > 1e-7 * moved.max(axis=0)).any(axis=1)
    return is_in if is_in.any() else ~is_in


def _log_ratios(predictor: Predictor, keys: Sequence[str], X: np.ndarray) -> np.ndarray:
    """Return the outputs whose differences are log ratios, as (draw, row, key)."""
    outputs, family = predictor.linear(X).swapaxes(0, 1), predictor.family
    times = early_and_late(predictor) if "early" in keys else {}
    return np.dstack(
        [
            family.log_ratio_at(outputs, times[key])
            if key in times
            else outputs[..., family.outputs.index(key) if key == "spread" else 0]
            for key in keys
        ]
    )
