"""Describe an input's effect in sentences: its probability, direction, size and shape."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from bayesnet_select.report.analysis import Analysis
from bayesnet_select.report.formatting import chance, either, name, names, number
from bayesnet_select.results.fit import SelectingFit
from bayesnet_select.results.inputs.contrasts import compared, early_and_late, hazard_ratio, usual_values
from bayesnet_select.results.inputs.effects import curve_of
from bayesnet_select.results.inputs.findings import LEVEL
from bayesnet_select.results.inputs.partial_dependence import PartialDependence
from bayesnet_select.results.inputs.selection import SURE_OUTPUT
from bayesnet_select.results.inputs.shapes import SURE, shape_of

MOST_DESCRIBED = 12
_MOST_MEMBERS = 3  # At most this many members of a group are described.
_MOST_LEVELS, _POINTS = 12, 30
_FEW_ROWS = 10
_LANDMARKS = (0.1, 0.25, 0.5, 0.75, 0.9)
# The extremes replace the quartiles if they differ this many times as much, as for a U-shaped effect.
_HIDDEN = 3
_LEAST_SHIFT = 0.1  # A change in spread alone is said to move the mean from this many standard deviations on.


@dataclass(frozen=True, eq=False)
class EffectDescription:
    analysis: Analysis
    inputs: tuple[str, ...]  # These are rows of the relevance table, the most probable first.
    member: str  # This input of the first row is the one that is varied.
    probability: float | None
    output: int = 0  # The first named output stands for the prediction itself.

    @cached_property
    def reached(self) -> list[str]:
        """The named outputs that the input surely reaches if it is in, or else the likeliest one."""
        fit = self.analysis.fit
        if not (isinstance(fit, SelectingFit) and fit.output_names[1:]):
            return list(fit.output_names)
        chances = fit.output_chances(self.inputs)
        return list(chances.index[chances >= min(SURE_OUTPUT, chances.max())])

    @cached_property
    def plotted(self) -> "EffectDescription":
        """The description of the spread, if the input moves nothing else, and otherwise this one."""
        return self._of("spread") if self.reached == ["spread"] else self

    def _of(self, output: str) -> "EffectDescription":
        return replace(self, output=self.analysis.fit.output_names.index(output))

    @cached_property
    def dependence(self) -> PartialDependence:
        predictor = self.analysis.predictor.for_output(self.output)
        return PartialDependence(predictor, predictor.codings[self.member], self.inputs[1:])

    @cached_property
    def curve(self) -> pd.DataFrame | None:
        if not self.dependence.predictor.can_vary(self.member):
            return None
        return curve_of(
            self.dependence, 0.9, _MOST_LEVELS if self.dependence.coding.kind == "category" else _POINTS
        )

    @property
    def heading(self) -> Markup:
        if self.member == self.inputs[0]:
            return either(self.inputs)
        return Markup("{}, in {}").format(name(self.member), either(self.inputs))

    @property
    def certainty(self) -> str:
        if self.probability is None:
            return ""
        which = "one of them" if self.inputs[1:] else "it"
        return f"Probability that {which} matters: {chance(self.probability)}"

    @cached_property
    def sentences(self) -> list[Markup]:
        if self.reached == ["spread"]:
            return [*self.plotted._effect(), *self._shift()]
        spread = self._of("spread")._effect() if "spread" in self.reached else []
        later = [output for output in self.analysis.fit.output_names[1:] if output in self.reached]
        others = [
            Markup("Its effect changes with time.")
            if output == "change"
            else Markup("It moves the {}.").format(output)
            for output in later
            if output != "spread"
        ]
        return [*others, *self._effect(), *spread]

    def _shift(self) -> list[Markup]:
        """Say what an input of the spread alone does to the mean, which moves too if the target is skewed."""
        predictor = self.dependence.predictor
        if predictor.can_vary(self.member) and predictor.y is not None:
            values = self.plotted._comparison()[0]
            means = self.dependence.means(values)
            estimate, lower, upper = compared(means, "difference").iloc[0] / predictor.unit
            if lower * upper > 0 and abs(estimate) > _LEAST_SHIFT * (predictor.y / predictor.unit).std():
                return [Markup("With that, on average, {}.").format(self._change(values, means, 0))]
        return [Markup("It has no clear effect on the mean.")]

    def _effect(self) -> list[Markup]:
        if not self.dependence.predictor.can_vary(self.member):
            return list(self._absence(0.0))
        values, means, index = self._comparison()
        a, b = (_value(one) for one in values)
        unit = self.analysis.options.unit(self.member)
        start = Markup("From {} to {}{}").format(a, b, unit)
        if "change" in self.reached:  # Beside the times, a bare range would be taken for one more.
            start = Markup("As {} goes from {} to {}{}").format(name(self.member), a, b, unit)
        if self.inputs[1:]:
            start = Markup("As {} goes from {} to {}{}, and {} in step").format(
                name(self.member), a, b, unit, names(self.inputs[1:])
            )
        told = [Markup("{}, {}.").format(start, self._change(values, means, index))]
        size = float(abs((means[:, 1] - means[:, 0])[:, index].mean()))
        if self.output:
            return [*told, *self._absence(size)]
        return [*told, *self._shape(index), *self._absence(size), *self._rarity(values)]

    def _comparison(self) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the two values to compare, their means as (draw, 2, output), and the output's index."""
        dependence, predictor = self.dependence, self.dependence.predictor
        values = usual_values(dependence)[:_MOST_LEVELS]
        if dependence.is_continuous:
            values = np.append(values, dependence.quantiles(_LANDMARKS))
        elif dependence.coding.order or len(values) == 2:
            values = dependence.values[np.isin(dependence.values, values)]
        means = dependence.means(values)
        centres, pair = means.mean(axis=0), [0, 1]
        index = predictor.output_index(None)
        if predictor.has_several_outputs:
            index = int(np.ptp(centres, axis=0).argmax())
        centres = centres[:, index]
        if dependence.is_continuous and np.ptp(centres) > _HIDDEN * abs(centres[1] - centres[0]):
            pair = sorted([int(centres.argmin()), int(centres.argmax())], key=values.__getitem__)
        elif not dependence.is_continuous:  # Choose the level that differs most surely from the reference.
            steps = (means[:, 1:, index] - means[:, :1, index]) / dependence.predictor.unit
            pair = [0, 1 + int((np.abs(steps.mean(axis=0)) - 2 * steps.std(axis=0)).argmax())]
        return values[pair], means[:, pair], index

    def _change(self, values: Any, means: np.ndarray, index: int) -> Markup:
        predictor, output = self.dependence.predictor, self.dependence.predictor.outputs[index]
        family, change = predictor.family, compared(means, "difference").iloc[index]
        # Draws without the input put an end of the interval at 0, which the finding's probability covers.
        near, far = sorted([change["lower"], change["upper"]], key=abs)
        is_open = np.sign(near) * np.sign(far) <= 0 and (
            self.probability is None or self.probability < LEVEL or abs(near) >= abs(far) / 10
        )
        doubt = ", which may be no change" if is_open else ""
        if self.output:
            ratio = _times(compared(means, "ratio").iloc[0], "much")
            return Markup("the rows vary {}{}").format(ratio, doubt)
        if family.link.ratio_of == "mean":
            before, after = map(number, means[..., index].mean(axis=0))
            per = "" if predictor.exposure is None else " for a unit of exposure"
            return Markup("the mean of {}{} {} from {} to {}: {}{}").format(
                name(output),
                per,
                _verb(change),
                before,
                after,
                _times(compared(means, "ratio").iloc[index]),
                doubt,
            )
        if not family.link.gives_probability:
            unit = self.analysis.options.unit(output)
            return Markup("{} {}{}").format(name(output), _by(change, unit), doubt)
        moved = _by(100 * change, " points")
        if family.link.ratio_of != "hazard":
            return Markup("the probability of {} {}{}").format(_class(output), moved, doubt)
        return Markup("the hazard is {}, and the risk by {} {}{}").format(
            self._hazard(values), self._time(family.horizon), moved, doubt
        )

    def _hazard(self, values: Any) -> Markup:
        overall, *ratios = (_times(table.iloc[0]) for table in hazard_ratio(self.dependence, values))
        if "change" not in self.reached:
            return Markup("{}{}").format(overall, " on average over time" * bool(ratios))
        early, late = map(self._time, early_and_late(self.dependence.predictor).values())
        return Markup("{} at {} and {} at {}").format(ratios[0], early, ratios[1], late)

    def _time(self, time: float) -> Markup:
        record = self.analysis.fit.record
        days = " days" if record and record.has_durations else ""
        return Markup("{} {:,.10g}{}").format(name(record.target_names[0]) if record else "time", time, days)

    def _shape(self, index: int) -> Iterator[Markup]:
        if "level" not in self.reached and self.reached:
            return
        shape, family = shape_of(self.dependence, index), self.dependence.predictor.family
        # Name the scale, since an effect that is linear in the log odds still bends in the plot.
        scale = family.link.scale_words
        if self.dependence.is_continuous and shape.curved >= SURE:
            yield Markup("The effect is curved{}.").format(scale)
        elif self.dependence.is_continuous and shape.curved <= 1 - SURE < SURE <= max(
            shape.rises, shape.falls
        ):
            yield Markup("The effect is close to straight{}.").format(scale)
        if shape.interacts >= SURE:
            pairs = [pair for pair in self.analysis.strong_pairs if self.inputs[0] in pair]
            others = [one for pair in pairs for one in pair if one not in self.inputs]
            yield Markup("Its size depends on {}.").format(names(others, 3) or "other inputs")

    def _absence(self, size: float) -> Iterator[Markup]:
        """Yield sentences on the effect of a missing value. ``size`` is the effect of the observed values."""
        dependence, predictor = self.dependence, self.dependence.predictor
        if not dependence.coding.missing:
            return
        typical = (
            usual_values(dependence)[:1]
            if dependence.coding.kind == "category"
            else dependence.quantiles([0.5])
        )
        values = np.append(typical, np.array([None]).astype(typical.dtype))
        means = dependence.means(values)
        change = compared(means, "difference")
        index = predictor.output_index(None)
        if predictor.has_several_outputs:
            index = int(change["estimate"].abs().argmax())
        estimate, lower, upper = change.iloc[index]
        if lower * upper <= 0:
            yield Markup("Its being missing has no clear effect.")
            return
        yield Markup("Where it is missing, {}.").format(self._change(values, means, index))
        if size < abs(estimate) / 4:
            yield Markup("So it is mainly its being missing that matters, and not its value.")

    def _rarity(self, values: np.ndarray) -> Iterator[Markup]:
        dependence = self.dependence
        shares = dependence.shares.to_numpy()
        share = (
            1 - shares.max() if dependence.is_continuous else shares[np.isin(dependence.values, values)].min()
        )
        if (rows := round(share * dependence.observed.notna().sum())) < _FEW_ROWS:
            yield Markup("Few rows carry this effect: only {}.").format(rows)


def describe_effects(analysis: Analysis) -> tuple[list[EffectDescription], list[EffectDescription]]:
    """Return the descriptions of the findings, largest effect first, and those of the forced inputs."""
    fit = analysis.fit
    if not fit.has_rows:
        return [], []
    inclusion = fit.table.get("inclusion", {})
    ranked = analysis.findings_by_effect.itertuples(index=False)
    found = {inputs[0]: (inputs, chance) for inputs, chance, *_ in ranked}

    def told(row: str, members: list[str]) -> list[EffectDescription]:
        inputs, probability = found.get(row, ((row,), None if row in fit.forced else inclusion.get(row)))
        return [EffectDescription(analysis, inputs, member, probability) for member in members]

    if analysis.options.inputs is not None:
        owners = {one: row for row in fit.table.index for one in fit.predictor.members(row)}
        every = [description for one in analysis.options.inputs for description in told(owners[one], [one])]
    else:
        rows = list(found)
        rows += [row for row in analysis.notable if row not in analysis.in_findings and row not in fit.forced]
        if (fit.drift_chance or 0) > 0.5 and isinstance(fit, SelectingFit):  # The drift has its own card.
            rows = [
                row for row in rows if row not in fit.time_inputs or fit.structures.chance_of([row]) > 0.5
            ]
        rows = rows[:MOST_DESCRIBED] + fit.forced[:MOST_DESCRIBED]
        every = [one for row in rows for one in told(row, fit.predictor.members(row)[:_MOST_MEMBERS])]
    forced = [one for one in every if one.inputs[0] in fit.forced]
    return [one for one in every if one not in forced], forced


def _value(value: Any) -> Markup:
    """Format an input's value. A number that could be a year keeps every digit."""
    if isinstance(value, np.datetime64):
        return Markup("{}").format(value.astype("datetime64[D]"))
    if isinstance(value, str):
        return Markup("“<span dir=auto>{}</span>”").format(value)
    return Markup("{}").format(f"{value:.0f}" if 1000 <= abs(value) < 2200 else number(value))


def _class(output: str) -> Markup:
    return Markup("class {}").format(output) if output.lstrip("-").isdigit() else _value(output)


def _verb(change: pd.Series) -> str:
    return "rises" if change["estimate"] >= 0 else "falls"


def _by(change: pd.Series, unit: str) -> str:
    """Phrase a change as "rises by" or "falls by", with the interval signed to match the verb."""
    estimate, *ends = change * (1 if change["estimate"] >= 0 else -1)
    lower, upper = sorted(ends)
    show = "{:.0f}".format if unit == " points" and estimate >= 3 else lambda value: number(value, 2)
    return f"{_verb(change)} by {show(estimate)}{unit} ({show(lower)} to {show(upper)})".replace("-0 ", "0 ")


def _times(ratio: pd.Series, word: str = "high") -> str:
    return f"{{}} times as {word} ({{}} to {{}})".format(
        *(f"{one:.2f}" if one < 10 else number(one) for one in ratio)
    )
