"""Contrasts of the mean prediction, or of the hazard, between two values of an input."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesnet_select.checks import check_choice, interval_quantiles
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.data.messages import quoted
from bayesnet_select.families.base import weighted_quantiles
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.debiasing import corrections
from bayesnet_select.results.inputs.effects import named_inputs
from bayesnet_select.results.inputs.partial_dependence import PartialDependence, dependence_on
from bayesnet_select.results.inputs.subgroups import checked_mask, subgroups
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.prediction.predictor import Predictor

CONTRAST_DRAWS = 1000
_ROUGH_DRAWS, _SORTED_ROWS = 10, 50_000
_LEAST_ROWS, _MOST_ROWS = 100, 6000  # Subsamples keep the first of each subgroup, and the second in all.
_ROUNDING = 1e-12


def contrast(
    fit: Trace,
    name: str,
    a: Any,
    b: Any,
    scale: str = "difference",
    prob: float = 0.9,
    network: str | None = None,
    *,
    by: Any = None,
    rows: Any = None,
    if_included: bool = False,
) -> pd.DataFrame:
    """Compare the mean prediction over the training rows with an input set to ``b`` and set to ``a``.

    The ``estimate``, from ``lower`` to ``upper``, is a difference, a ratio or a ratio of odds.
    There is a row for each class if they are more than two, and otherwise one. None stands for missing.
    After ``in_terms_of``, ``name`` and ``by`` may also name a ``pm.Data`` with a value for each row.

    ``rows`` is a boolean mask of the training rows to average over. ``by`` names an input, and gives a row
    for each of its levels, or each third of a number. ``difference``, from ``difference_lower`` to
    ``difference_upper``, is then that subgroup's estimate less the first's, and ``rows`` counts its rows.
    The prior pulls subgroups toward one effect, so their intervals are widened to hold a debiased one too.
    A difference gets the debiased interval, widened to hold its estimate.

    Draws without the input count as no effect. ``if_included`` leaves them out, which gives the size of the
    effect if there is one.
    """
    check_choice("scale", scale, ("difference", "ratio", "odds"))
    view, tails = as_fit(fit, network).with_data(name, by), interval_quantiles(prob)
    predictor = view.predictor_with(CONTRAST_DRAWS)
    dependence = PartialDependence(predictor, predictor.codings.get(str(name)) or predictor.coding(name))
    values, mask = [dependence.checked(a), dependence.checked(b)], checked_mask(rows, len(predictor.X))
    groups = {None: np.flatnonzero(mask)} if by is None else subgroups(_split_by(predictor, by), mask)
    shifts = None
    if by is None and mask.all():
        population = None
        if len(mask) > _MOST_ROWS:
            few = replace(dependence, predictor=view.predictor_with(_ROUGH_DRAWS))
            population = _representatives(few, values, np.flatnonzero(mask), len(predictor.population[0]))
        means = dependence.means(values, population=population)[None]
    else:
        rough, members = view.predictor_with(_ROUGH_DRAWS), list(groups.values())
        most = max(_LEAST_ROWS, _MOST_ROWS // max(len(groups), 3) // (1 if predictor.effects is None else 4))
        samples = [
            _representatives(replace(dependence, predictor=rough), values, one, most) for one in members
        ]
        means = np.array([dependence.means(values, population=one) for one in samples])
        if predictor.y is not None:
            shifts = corrections(predictor, rough, dependence.coding, values, members, samples)
    _check_scale(scale, means, predictor)
    versions = [means] if shifts is None else [means, _within_range(means + shifts, means, scale, predictor)]
    table = subgroup_summary(
        np.array(versions)[:, :, _moves(means, name) if if_included else slice(None)], scale, tails
    )
    outputs = pd.Index(predictor.outputs * len(groups), name="output")
    kept = predictor.has_several_outputs | (outputs == predictor.outputs[predictor.output_index(None)])
    if by is None:
        return table[["estimate", "lower", "upper"]].set_axis(outputs)[kept]
    table["rows"] = np.repeat([len(one) for one in groups.values()], len(predictor.outputs))
    labels = pd.Index(list(groups), name=by, tupleize_cols=False).repeat(len(predictor.outputs))
    return table.set_axis([labels, outputs] if predictor.has_several_outputs else labels)[kept]


def subgroup_summary(means: np.ndarray, scale: str, tails: Any) -> pd.DataFrame:
    """Return a row for each subgroup and output, from (version, subgroup, draw, 2, output) means.

    The first version is the posterior, which gives the estimates, and any second is debiased. An effect's
    interval holds that of both. A difference's leaves out the posterior's, whose spike at 0 would hide even a
    difference of five standard errors.
    """
    effects = _by_draw(means, scale)
    differences = effects - effects[:, :1]
    # Where a draw gives all rows the same effect, rounding must not keep 0 out of the interval.
    sizes = abs(means[..., 0, :] if scale == "difference" else effects) + abs(effects[:, :1])
    differences[abs(differences) < _ROUNDING * sizes] = 0.0
    estimates = effects[0].mean(axis=1) if scale == "difference" else np.median(effects[0], axis=1)
    difference = np.where(differences[0].any(axis=1), estimates - estimates[0], 0.0)
    (lower, upper), (least, most) = (
        np.quantile(effects, tails, axis=2),
        np.quantile(differences[-1], tails, axis=1),
    )
    columns = {"estimate": estimates, "lower": lower.min(axis=0), "upper": upper.max(axis=0)}
    columns |= {
        "difference": difference,
        "difference_lower": np.minimum(least, difference),
        "difference_upper": np.maximum(most, difference),
    }
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def _within_range(corrected: np.ndarray, means: np.ndarray, scale: str, predictor: Predictor) -> np.ndarray:
    """Keep corrected means above 0 for a ratio, and probabilities inside 0 and 1."""
    if predictor.family.link.gives_probability:
        return corrected.clip(means / 100, 1 - (1 - means) / 100)
    return corrected if scale == "difference" else np.maximum(corrected, means / 100)


def _split_by(predictor: Predictor, by: Any) -> PartialDependence:
    if not isinstance(by, Hashable):
        raise ValueError("by takes the name of one input. To keep to some rows, pass a mask as rows.")
    return PartialDependence(predictor, predictor.coding(by))


def _representatives(
    rough: PartialDependence, values: list[Any], rows: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return at most ``most`` of these rows, with their shares.

    Many rows are subsampled evenly in the order of their own effect, by a few draws. A random sample would
    add an error as large as the posterior's to the difference between two subgroups of a tall table.
    """
    predictor = rough.predictor
    if len(rows) <= most:
        return rows, predictor.shares(rows)
    rows = np.random.default_rng(0).permutation(rows)[:_SORTED_ROWS]
    batches = rough.by_row(values, predictor.X[rows], predictor.by_draw)
    before, after = np.concatenate([one.mean(axis=0)[..., -1] for one in batches])
    # Where all rows have the same effect, their level still matters to a ratio.
    effects = np.round((after - before) / (abs(after - before).max() or 1.0), 2)
    rows = rows[np.lexsort((before, effects))]
    chosen = np.searchsorted(np.cumsum(predictor.shares(rows)), (np.arange(most) + 0.5) / most)
    return rows[chosen], np.full(most, 1 / most)


def _check_scale(scale: str, means: np.ndarray, predictor: Predictor) -> None:
    if scale == "odds" and not (
        predictor.family.link.gives_probability or (predictor.y is None and (abs(means - 0.5) <= 0.5).all())
    ):
        raise ValueError('scale="odds" needs a probability. Use "difference" or "ratio".')
    if scale == "ratio" and not (means > 0).all():
        raise ValueError('A ratio needs predictions above 0, and some are not. Use scale="difference".')


def _moves(means: np.ndarray, name: str) -> np.ndarray:
    """Mark the draws in which the two values differ in their (subgroup, draw, 2, output) means."""
    moves = (abs(means[:, :, 1] - means[:, :, 0]) > _ROUNDING * abs(means[:, :, 0])).any(axis=(0, 2))
    if not moves.any():
        raise ValueError(
            f"No draw gives these values of {quoted(name)} different predictions, so the size of its effect "
            "is unknown. Leave out if_included, or fit again with it in always_include."
        )
    return moves


@with_given_names
def hazard_ratios(
    idata: Trace, inputs: Iterable[str] | None = None, prob: float = 0.9, network: str | None = None
) -> pd.DataFrame:
    """Return each input's hazard ``ratio`` of ``b`` to ``a``, with an interval from ``lower`` to ``upper``.

    A number goes from its lower to its upper quartile, and a category from its commonest level to each
    other. Where the ratio depends on other inputs, it is the geometric mean over the training rows.

    If the fit lets effects change with time, ``ratio`` is also a geometric mean over the events' times. Then
    ``early_ratio`` holds at ``early_time``, by which a tenth of the events have happened, and ``late_ratio``
    at ``late_time``, after which a tenth remain. Each has its interval, such as ``early_lower``.
    """
    fit, _ = as_fit(idata, network), interval_quantiles(prob)
    predictor, rows = fit.predictor_with(CONTRAST_DRAWS), []
    if predictor.family.link.ratio_of != "hazard":
        raise ValueError("hazard_ratios needs a survival fit. For any other, use contrast or effect_curve.")
    members, times = (
        (one for row in named_inputs(fit, inputs) for one in predictor.members(row)),
        early_and_late(predictor),
    )
    for name in filter(predictor.can_vary, members):
        values = usual_values(dependence := dependence_on(predictor, name))
        ratios = np.hstack(hazard_ratio(dependence, values, prob))
        rows += [[name, values[0], value, *ratio] for value, ratio in zip(values[1:], ratios, strict=True)]
    numbers = [
        f"{when}{part}"
        for when in ("", *(f"{one}_" for one in times))
        for part in ("ratio", "lower", "upper")
    ]
    table = pd.DataFrame(rows, columns=["input", "a", "b", *numbers], dtype=object)
    table = table.astype(dict.fromkeys(numbers, float)).set_index("input")
    return table.assign(**{f"{when}_time": time for when, time in times.items()})


def early_and_late(predictor: Predictor) -> dict[str, float]:
    """Return the two times for which a survival fit's ratios are given, or none if they are constant."""
    if len(predictor.family.outputs) == 1 or predictor.y is None:
        return {}
    time, event = predictor.y.T
    early, late = weighted_quantiles(time, [0.1, 0.9], predictor.row_weights * event)
    return {"early": float(f"{early:.2g}"), "late": float(f"{late:.2g}")}


def compared(means: np.ndarray, scale: str, prob: float = 0.9) -> pd.DataFrame:
    """Summarise a contrast of (draw, 2, output) means: a difference by its mean, a ratio by its median."""
    by_draw = _by_draw(means, scale)
    lower, upper = np.quantile(by_draw, interval_quantiles(prob), axis=0)
    estimate = by_draw.mean(axis=0) if scale == "difference" else np.median(by_draw, axis=0)
    return pd.DataFrame({"estimate": estimate, "lower": lower, "upper": upper})


def _by_draw(means: np.ndarray, scale: str) -> np.ndarray:
    if scale == "odds":
        means = means.clip(1e-15, 1 - 1e-15)
        means = means / (1 - means)
    before, after = np.moveaxis(means, -2, 0)
    return after - before if scale == "difference" else after / before


def usual_values(dependence: PartialDependence) -> np.ndarray:
    """Return the values to compare, reference first: a number's quartiles, or levels by frequency."""
    if dependence.coding.kind == "category":
        return dependence.values[np.argsort(-dependence.shares.to_numpy(), kind="stable")]
    quartiles = dependence.quantiles([0.25, 0.75])
    if quartiles[0] < quartiles[1]:
        return quartiles
    # The quartiles tie, so compare their value with the median of the rows on its more populous side.
    below, above = (
        dependence.shares.to_numpy()[side].sum()
        for side in (dependence.values < quartiles[0], dependence.values > quartiles[0])
    )
    return dependence.quantiles([0.5, 1 - above / 2] if above >= below else [below / 2, 0.5])


def hazard_ratio(dependence: PartialDependence, values: np.ndarray, prob: float = 0.9) -> list[pd.DataFrame]:
    """Return the hazard ratios of each value to the first: over all times, and then at any early and late."""
    predictor, times = dependence.predictor, list(early_and_late(dependence.predictor).values())

    def log_ratios(X: np.ndarray) -> np.ndarray:
        outputs = predictor.linear(X).swapaxes(0, 1)
        return np.dstack([outputs[..., 0], *(predictor.family.log_ratio_at(outputs, time) for time in times)])

    logs = dependence.means(values, log_ratios)
    by_time = np.exp(logs[:, 1:] - logs[:, :1]).transpose(2, 0, 1)
    return [compared(np.stack([np.ones_like(ratios), ratios], axis=1), "ratio", prob) for ratios in by_time]
