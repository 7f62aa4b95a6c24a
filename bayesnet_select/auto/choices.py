"""Turns the settings that a user left at "auto" into one record of choices and their reasons."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from bayesnet_select.auto.classes import ClassPilot
from bayesnet_select.auto.hazards import choose_hazards
from bayesnet_select.auto.noise import choose_noise, learn_shape
from bayesnet_select.auto.pilot import Pilot
from bayesnet_select.auto.slopes import choose_slopes
from bayesnet_select.data.observed import Slope
from bayesnet_select.data.training import TrainingData
from bayesnet_select.families import Family
from bayesnet_select.network.clusters import slopes_on
from bayesnet_select.network.constraints import check_can_be_monotone


@dataclass(frozen=True)
class Choices:
    """What a fit will use. ``reasons`` says why, for each setting that was chosen and not given."""

    family: Family
    given: dict[str, float] = field(default_factory=dict)  # It has tau even if another likelihood won.
    slopes: tuple[Slope, ...] = ()
    reasons: dict[str, str] = field(default_factory=dict)
    factor: float = 1.0  # The data must count this many times less to keep controls out.


def choose(
    data: TrainingData,
    offered: list[Family],
    given: dict[str, float],
    slopes: str | Sequence[str] | None,
    format_2: bool = False,
) -> Choices:
    """Choose among the ``offered`` families, and fill in what is not ``given``.

    One family alone is what the user asked for. ``slopes`` is the argument ``cluster_slopes``.
    """
    reasons, candidates = dict[str, str](), offered
    if data.directions:
        check_can_be_monotone(offered[0], offered[0].output_count(data.classes))
        candidates = [one for one in offered if not one.why_not_monotone(one.output_count(data.classes))]
        if offered[0].task == "survival" and candidates != offered:
            reasons["hazards"] = "monotonic_cst holds only if no effect changes with time"
        offered = candidates
    if len(offered) > 1:
        candidates = [family for family in offered if family.suits(data.observed)]
    family, chosen_slopes = candidates[0], _slopes(data, offered[0], slopes, reasons, format_2)
    if special := family.special_case(data.observed.y):
        family, reasons["likelihood"] = special
    observed = data.observed._replace(slopes=chosen_slopes)
    if family.has_classes:
        classes = ClassPilot(Pilot.of(data, observed), data.classes)
        for one in candidates:
            if lacking := [name for name in one.given if name not in given]:
                given = classes.given_for(one) | given
                reasons |= dict.fromkeys(lacking, "it makes the data count as they would in a likelihood")
        if candidates[1:]:
            family, reasons["likelihood"] = classes.best_of(candidates[1:], given)
        elif len(offered) > 1:
            reasons["likelihood"] = "a random effect needs a true likelihood"
    elif len(offered) > 1 and family.task == "survival":
        family, reasons["hazards"] = choose_hazards(data, observed, offered)
    elif len(offered) > 1:
        family, reasons["likelihood"] = choose_noise(data, observed, candidates)
    elif family.lacks_shape:
        family = learn_shape(data, observed, family)
    used = {name: given[name] for one in candidates for name in one.given}
    return Choices(family, used, chosen_slopes, reasons)


def _slopes(
    data: TrainingData,
    family: Family,
    asked: str | Sequence[str] | None,
    reasons: dict[str, str],
    format_2: bool,
) -> tuple[Slope, ...]:
    if data.observed.clusters is None or data.observed.times is not None:
        return ()
    if isinstance(asked, str) and asked == "auto":
        slopes = tuple(
            choose_slopes(data.X, data.observed, 0 if family.has_grades else data.classes, format_2)
        )
        slopes = tuple(one for one in slopes if data.encoder.columns[one.column] not in data.directions)
        verb = "follow some columns differently" if slopes else "follow no column differently"
        reasons["cluster_slopes"] = f"the residuals {verb} from cluster to cluster"
        return slopes
    names = map(str, [asked] if isinstance(asked, str) else asked or ())
    return slopes_on([data.encoder.columns_of.get(name, [name])[0] for name in names], data.encoder.columns)
