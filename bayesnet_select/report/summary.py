"""Every figure that a report shows, computed once for the page, the command line and the notebook."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.data.date_parts import parts_of
from bayesnet_select.network.drift import DriftEffects
from bayesnet_select.report.comparisons import Curve, Effect, Sample, Subgroup
from bayesnet_select.report.formatting import Estimate
from bayesnet_select.report.options import ReportOptions
from bayesnet_select.results.fit import Fit, SelectingFit
from bayesnet_select.results.inputs.calendar import date_parts
from bayesnet_select.results.inputs.effects import MEASURED_INPUTS, effects
from bayesnet_select.results.inputs.findings import findings
from bayesnet_select.results.inputs.interactions import interactions
from bayesnet_select.results.inputs.partial_dependence import PartialDependence
from bayesnet_select.results.inputs.relevance import relevance
from bayesnet_select.results.inputs.selection import SURE_OUTPUT
from bayesnet_select.results.inputs.shapes import SURE, directions, shapes
from bayesnet_select.results.inputs.smallest import ranked_subsets
from bayesnet_select.results.kinds import NetworkFit, SearchFit
from bayesnet_select.results.prediction.calibration import Z, by_prediction, calibration_slope
from bayesnet_select.results.prediction.loo import Loo, loo, loo_obstacle
from bayesnet_select.results.prediction.outliers import outlying_rows
from bayesnet_select.results.prediction.performance import measures, misfit
from bayesnet_select.results.verdict import Verdict

UNDECIDED = 0.25  # From this inclusion on, the data do not rule an input out.
_DRAWS, _ROUGH_DRAWS, _FEW_DRAWS = 300, 100, 10
_MOST_DESCRIBED, _MOST_MEMBERS = 12, 3  # So many findings are described, and so many members of a group.
_FEW_DESCRIBED = 4  # Undecided inputs are described only until there are this many descriptions.
_MOST_KEPT = 25
_LEAST_STRENGTH = 0.15  # A weaker interaction gets no sentence.
_MOST_SPLIT, _MOST_SPLITS = 2, 3  # So many forced inputs get subgroups, each by so many findings.
_FEW_OUTLIERS, _OUTLYING_SHARE = 3, 0.01
_SCORED_ROWS, _ROWS_A_BIN = 2000, 10


class Candidate(NamedTuple):
    """A finding, or a single input that is forced in or less sure."""

    inputs: tuple[str, ...]
    chance: float | None  # This is None for a forced input, and for a method that does not select.
    output: str = ""


class Accuracy(NamedTuple):
    found: Loo  # For a BARS search these are the fitted values, and there are no scores.
    measures: pd.DataFrame
    calibration: pd.DataFrame
    slope: Estimate | None  # Predictions that are no better than a guess have none.
    coverage: float | None
    misfit: str | None
    has_skill: bool


@dataclass(frozen=True, eq=False)
class Summary:
    """A figure is computed when it is first asked for. One that does not apply to the fit is empty."""

    fit: Fit
    options: ReportOptions = field(default_factory=ReportOptions)

    @property
    def selects(self) -> bool:
        return isinstance(self.fit, SelectingFit)

    @cached_property
    def verdict(self) -> Verdict:
        return self.fit.verdict()

    @cached_property
    def asked(self) -> int | None:
        """The class to speak of: that asked for, or the rarer of two. Of more, each effect has its own."""
        predictor = self.fit.predictor
        if self.options.positive is not None:
            return predictor.outputs.index(self.options.positive)
        return None if predictor.has_several_outputs else self.index

    @cached_property
    def index(self) -> int:
        """The output that is scored: the class that was asked for, or else the rarest."""
        predictor = self.fit.predictor
        if self.options.positive is not None or not predictor.is_classifier or predictor.y is None:
            return predictor.output_index(self.options.positive)
        totals = np.bincount(predictor.y, self._counts, len(predictor.outputs))
        return len(totals) - 1 - int(np.where(totals > 0, totals, np.inf)[::-1].argmin())

    @cached_property
    def _counts(self) -> np.ndarray:
        record, weights = self.fit.record, self.fit.predictor.row_weights
        return (
            weights * record.tempering if record and record.weight_kind == "counts" else 1.0 * (weights > 0)
        )

    # What matters.

    @cached_property
    def table(self) -> pd.DataFrame:
        """The relevance table, with the size and the direction of the leading inputs' effects."""
        table = relevance(self.fit)
        if not self.fit.has_rows:
            return table
        words = directions(self.fit, self.shapes.index.intersection(table.index), self.shapes)
        return table.join(self._sizes).assign(direction=words.reindex(table.index, fill_value=""))

    @property
    def readable_table(self) -> pd.DataFrame:
        """The same, without the sizes that would come from rows unlike any in the data."""
        table = self.table.copy()
        tied = [one.inputs[0] for one in self.effects if one.is_tied]
        table.loc[tied, table.columns.str.startswith("effect")] = np.nan
        if "direction" in table:  # Words have no order in which to rise.
            texts = [
                key
                for key, one in self.fit.predictor.codings.items()
                if one.kind == "category" and not one.order
            ]
            table.loc[table.index.isin(texts) & (table["direction"] != ""), "direction"] = "by level"
        return table

    @cached_property
    def _sizes(self) -> pd.DataFrame:
        """An input that the data rule out has next to no effect, which is not worth the time to measure."""
        top = self.fit.table.head(MEASURED_INPUTS)
        if self.selects:
            found = [name for one in self._found for name in one.inputs]
            top = top[(top["inclusion"] >= UNDECIDED) | top.index.isin(found)]
        return effects(self.fit, top.index)

    @cached_property
    def _found(self) -> list[Candidate]:
        return [Candidate(*row) for row in findings(self.fit).to_numpy()] if self.selects else []

    @cached_property
    def shapes(self) -> pd.DataFrame:
        """An input that is not itself sure cannot have a sure shape, so it is not measured."""
        top = self.fit.table.head(MEASURED_INPUTS)
        output = None if self.asked is None else self.fit.predictor.outputs[self.asked]
        return shapes(self.fit, top.index[top["inclusion"] >= SURE] if self.selects else top.index, output)

    @cached_property
    def findings(self) -> list[Candidate]:
        """The findings, the largest effect first."""
        sizes = self._sizes["effect"] if self.fit.has_rows else pd.Series(dtype=float)
        return sorted(self._found, key=lambda one: -sizes.reindex(one.inputs).sum())

    @cached_property
    def others(self) -> list[Candidate]:
        """The inputs that are in no finding, yet not ruled out. Without selection, that is all of them."""
        table = self.fit.table.drop(
            index=[*self.fit.forced, *(n for one in self.findings for n in one.inputs)]
        )
        if not self.selects:
            return [Candidate((row,), None) for row in table.index[table["scale"] > 0]]
        return [Candidate((row,), one) for row, one in table["inclusion"].items() if one >= UNDECIDED]

    @cached_property
    def requested(self) -> list[Candidate]:
        """The inputs that the user forced in, without the confounders that came with them."""
        return [Candidate((row,), None) for row in self.fit.forced if row not in self.fit.confounders]

    @cached_property
    def effects(self) -> list[Effect]:
        """The effects of the inputs that were forced in, of the findings, and of the less sure inputs."""
        fit = self.fit
        if not fit.has_rows:
            return []
        predictor, every = fit.predictor, self.requested + self.findings + self.others
        if self.options.inputs is not None:
            known = {one.inputs[0]: one for one in every}
            owners = {member: row for row in fit.table.index for member in predictor.members(row)}
            chances = fit.table.get("inclusion", {})
            told = [
                (known.get(row, Candidate((row,), chances.get(row))), member, name)
                for name in self.options.inputs
                for member in [name if name in owners else name.rpartition(" (")[0]]
                for row in [owners[member]]
            ]
        else:
            likely = sum(one.chance is None or one.chance > 0.5 for one in self.findings + self.others)
            shown = (self.findings + self.others)[: np.clip(likely, _FEW_DESCRIBED, _MOST_DESCRIBED)]
            told = [
                (one, member, member)
                for one in self.requested[:_MOST_DESCRIBED] + shown
                if not self._only_drifts(one.inputs[0])
                for member in predictor.members(one.inputs[0])[:_MOST_MEMBERS]
            ]
        sample = Sample.of(
            fit.predictor_with(_DRAWS),
            fit.predictor_with(_ROUGH_DRAWS),
            fit.predictor_with(_FEW_DRAWS),
            self._counts,
        )
        found = [effect for one in told for effect in self._effects(sample, *one)]
        # An input that is unlikely to matter, and of which nothing can be said, is not worth a card.
        return [one for one in found if self.options.inputs or (one.chance or 1) > 0.5 or one.comparisons]

    def _held_and_loose(self, one: Candidate) -> tuple[list[str], list[str]]:
        """Return the inputs that stay as they are while one is varied, and the unsure ones that may follow.

        If those stayed too, a few doubtful near-copies would leave a strong input no room to move.
        """
        fit = self.fit
        doubtful = 1.0 if one in self.findings else 0.5
        loose = [other.inputs[0] for other in self.others if other.chance and other.chance <= doubtful]
        loose = [row for row in loose if row not in one.inputs and one.inputs[0] not in fit.forced]
        rows = [*fit.forced, *(row for other in self.findings + self.others for row in other.inputs)]
        rows = [row for row in rows if row not in one.inputs and row not in loose]
        held = [member for row in rows[:MEASURED_INPUTS] for member in fit.predictor.members(row)]
        return held, loose[:MEASURED_INPUTS]

    def _effects(self, sample: Sample, one: Candidate, member: str, name: str) -> list[Effect]:
        """Return an input's effect. A date has one for each part that is likely to matter."""
        fit, coding = self.fit, sample.predictor.codings[member]
        reached = list(fit.output_names)
        if isinstance(fit, SelectingFit) and reached[1:]:
            chances = fit.output_chances(one.inputs)
            reached = list(chances.index[chances >= min(SURE_OUTPUT, chances.max())])
        held, loose = self._held_and_loose(one)
        held += [other for other in fit.predictor.members(one.inputs[0]) if other != member]
        facts = one.inputs, member, one.chance, one.inputs[0] in fit.forced, held, loose, reached, self.asked
        whole = Effect(sample.varying(member), PartialDependence(sample.predictor, coding), *facts)
        if not (parts := parts_of(coding)):
            return [whole]
        chances = date_parts(fit, one.inputs[:1]).loc[member, "inclusion"].drop("drift", errors="ignore")
        likely = chances.index[chances >= min(chances.max(), 0.5)]
        return [
            replace(
                whole,
                sample=sample.varying(parts[part].name),
                dependence=PartialDependence(sample.predictor, parts[part]),
                part=part,
                chance=one.chance and chances[part],
            )
            for part in [part for part in parts if parts[part].name == name] or likely
        ]

    @cached_property
    def subgroups(self) -> dict[Effect, list[Subgroup]]:
        """A forced input's effect by the leading findings, and any input's by the one that it depends on."""
        found, forced = {}, [one for one in self.effects if one.is_forced][:_MOST_SPLIT]
        for effect in (one for one in self.effects if one.lead):
            rows = self.partners(effect)[:1] + [one.inputs[0] for one in self.findings] * (effect in forced)
            members = [self.fit.predictor.members(row)[0] for row in list(dict.fromkeys(rows))[:_MOST_SPLITS]]
            found[effect] = [
                one
                for name in filter(self.fit.predictor.can_vary, members)
                for one in effect.by_subgroup(name)
            ]
        return {effect: groups for effect, groups in found.items() if groups}

    def partners(self, effect: Effect) -> list[str]:
        """Return the inputs on which an effect depends, the strongest first."""
        pairs = [pair for pair in self.strong_pairs if effect.inputs[0] in pair]
        return [one for pair in pairs for one in pair if one not in effect.inputs]

    def _only_drifts(self, row: str) -> bool:
        fit = self.fit
        is_time = self.drift is not None and row in fit.time_inputs
        return is_time and isinstance(fit, SelectingFit) and fit.structures.chance_of([row]) <= 0.5

    @cached_property
    def drift(self) -> Curve | None:
        """The drift of the level, if it is more likely material than not. It is on the scale of any link."""
        if (self.fit.drift_chance or 0) <= 0.5:
            return None
        predictor, column = self.fit.predictor, self.fit.record.time_name if self.fit.record else None
        drift = predictor.effects
        assert isinstance(drift, DriftEffects)
        times = drift.times if column else np.cumsum(np.bincount(drift.blocks, minlength=len(drift.times)))
        times = predictor.codings[column].in_own_units(times) if column in predictor.codings else times
        path = drift.path * (1.0 if predictor.family.link.scale_words else predictor.scaling[1])
        if path.shape[-1] == 1 and predictor.is_classifier and self.index == 0:
            path = -path
        return Curve.of(times, path[..., min(self.index, path.shape[-1] - 1)].T)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        return interactions(self.fit) if self.selects and self.fit.has_rows else pd.DataFrame()

    @cached_property
    def strong_pairs(self) -> list[tuple[str, ...]]:
        return [
            tuple(sorted([str(pair["first"]), str(pair["second"])]))
            for pair in self.interactions.to_dict("records")
            if pair["strength"] > _LEAST_STRENGTH and pair["shared_unit"] > 0.5
        ]

    # How well it predicts.

    @cached_property
    def _scored(self) -> Loo | None:
        """The measures are those of a mean, so a quantile gets none."""
        is_scored = not loo_obstacle(self.fit) and self.fit.predictor.family.task is not None
        return loo(self.fit, _SCORED_ROWS, refit=True) if is_scored else None

    @cached_property
    def accuracy(self) -> Accuracy | None:
        """The scores leave out a few outlying rows, since one typing mistake would otherwise decide them."""
        if (found := self._scored) is None and not isinstance(self.fit, SearchFit):
            return None
        predictor, coverage = self.fit.predictor, None
        assert predictor.y is not None
        if found is None:
            rows = predictor.chosen_rows(_SCORED_ROWS)
            found = Loo(
                pd.DataFrame(), pd.DataFrame(predictor.by_draw(predictor.X[rows]).mean(axis=0), rows), []
            )
        fault = misfit(predictor, found)
        if found.intervals is not None:
            y, (lower, upper) = predictor.y[found.intervals.index, 0], found.intervals.to_numpy().T
            coverage = float(
                predictor.shares(found.intervals.index.to_numpy()) @ ((lower <= y) & (y <= upper))
            )
        kept = found.predictions.drop(
            index=[row for row, *_ in self._outlying if not self.has_many_outliers], errors="ignore"
        )
        table = measures(predictor, found := replace(found, predictions=kept), self.index)
        has_skill = bool(table["is_better"].any())
        slope, error = calibration_slope(predictor, kept, self.index) if has_skill else (np.nan, np.nan)
        line = Estimate(slope, slope - Z * error, slope + Z * error) if np.isfinite(error) else None
        bins = by_prediction(predictor, kept, self.index, int(np.clip(len(kept) // _ROWS_A_BIN, 1, 10)))
        return Accuracy(found, table, bins, line, coverage, fault, has_skill)

    @cached_property
    def outlying_rows(self) -> list[list[Any]]:
        """Each is a row's number, its target and its prediction."""
        return self.fit.record.outlying_rows if self.fit.record else self._outlying

    @property
    def has_many_outliers(self) -> bool:
        """Whether they are too many to be mistakes, so that new rows will have them too."""
        return len(self.outlying_rows) > max(_FEW_OUTLIERS, _OUTLYING_SHARE * len(self.fit.predictor.X))

    @cached_property
    def _outlying(self) -> list[list[Any]]:
        if not (isinstance(self.fit, NetworkFit) and self.fit.has_rows):
            return []
        return outlying_rows(self.fit.draws, (0.0, 1.0), range(len(self.fit.predictor.X)))

    @cached_property
    def smallest_set(self) -> pd.DataFrame:
        """The table of ``smallest_set``, which is empty unless there are inputs to choose between."""
        fit, count = self.fit, len(self.findings) + len(self.fit.forced)
        if self.accuracy is None or not self.accuracy.has_skill or count + len(self.others) < 2:
            return pd.DataFrame()
        top = max(
            count, min(count + len(self.others) + sum(len(one.inputs) - 1 for one in self._found), _MOST_KEPT)
        )
        return ranked_subsets(fit, top, [one.inputs for one in self.findings], self._scored)
