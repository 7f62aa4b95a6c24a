"""Whether an input's effect rises, bends, or depends on other inputs. Each draw is judged before the link."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.compat.arviz import Trace
from bayesnet_select.data.date_parts import CycleCoding
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.inputs.calendar import sure_parts
from bayesnet_select.results.inputs.effects import named_inputs
from bayesnet_select.results.inputs.partial_dependence import PartialDependence, dependence_on
from bayesnet_select.results.kinds import as_fit

SURE = 0.8  # A shape is put into words from this probability on.
_SHARE = 0.1  # Curvature or interaction counts from this share of an effect's variance.
# Curvature must also be this share of the whole effect, since a pure product has almost no main effect.
_LEAST_BEND = 0.02
_VALUES, _ROWS = 20, 150


class EffectShape(NamedTuple):
    """The posterior probabilities that an input's effect has each of four properties."""

    rises: float = 0.0
    curved: float = 0.0
    interacts: float = 0.0
    falls: float = 0.0

    @property
    def direction(self) -> str:
        """The shape in a word or two, or an empty string if the draws do not agree."""
        if np.isnan(self.rises):
            return "by level"
        if max(self.rises, self.falls) >= SURE:
            way = "rises" if self.rises > self.falls else "falls"
            return f"{way}, bends" if self.curved >= SURE else way
        return "bends" if self.curved >= SURE else "depends" if self.interacts >= SURE else ""


@with_given_names
def shapes(
    fit: Trace, inputs: Iterable[str] | None = None, output: Any = None, network: str | None = None
) -> pd.DataFrame:
    """Return the probabilities that each effect ``rises``, ``falls``, is ``curved``, and ``interacts``.

    The main effect is the mean over the rows. It rises if its best line does, and is curved if that line
    leaves a tenth of its variance. The input interacts if a tenth of its whole effect is not its main effect.
    A draw without the input has none of these. Levels with no order neither rise nor fall, and have NaN.
    So do the weekdays, the months or the hours, where they are the part of a date that matters most.
    Of several classes, ``output`` names the one that rises or falls. Where the family has several named
    outputs, such as a level and a spread, the shape is that of the level, unless ``output`` names another.
    """
    view, output = as_fit(fit, network).narrowed(output)
    predictor, rows = view.predictor, {}
    index = predictor.output_index(output)
    for row in named_inputs(view, inputs):
        for name in filter(predictor.can_vary, predictor.members(row)):
            rows[name] = (
                shape_of(dependence_on(predictor, name), index) if view.ever_uses(row) else EffectShape()
            )
    return pd.DataFrame(list(rows.values()), list(rows), list(EffectShape._fields), float).rename_axis(
        "input"
    )


def directions(fit: Fit, inputs: Iterable[str], known: pd.DataFrame | None = None) -> pd.Series:
    """Return the direction of each input's effect in words, or nothing if there are several outputs.

    ``known`` has their ``shapes``, if those were already computed.
    """
    if not fit.has_rows or fit.predictor.has_several_outputs:
        return pd.Series(dtype=object)
    names = [name for name in inputs if fit.predictor.members(name) == [name] and fit.ever_uses(name)]
    found = shapes(fit, names) if known is None else known[known.index.isin(names)]
    words = pd.Series([EffectShape(*row).direction for row in found.to_numpy()], found.index, object)
    # Any later output but the spread moves the prediction too, so the level's direction may not be its own.
    for output in set(fit.output_names[1:]) - {"spread"}:
        words[fit.for_output(output).table["inclusion"][words.index] >= SURE] = ""
    if (fit.drift_chance or 0) >= SURE:
        words = pd.Series(words.to_dict() | dict.fromkeys(fit.time_inputs, "drifts"), dtype=object)
    for name in found.index:
        if fit.predictor.codings[name].cycles and set(parts := sure_parts(fit, name)) - {"trend", "drift"}:
            words[name] = f"by {', '.join(parts)}"
        elif words[name] == "by level" and fit.predictor.codings[name].cycles:
            words[name] = ""
    return words


def shape_of(dependence: PartialDependence, index: int) -> EffectShape:
    predictor, values, shares = dependence.predictor, dependence.values, dependence.shares.to_numpy()
    is_category = dependence.coding.kind == "category"
    if len(values) > _VALUES and is_category:
        kept = np.sort(np.argsort(-shares, kind="stable")[:_VALUES])
        values, shares = values[kept], shares[kept] / shares[kept].sum()
    elif len(values) > _VALUES:
        values, counts = np.unique(
            dependence.quantiles((np.arange(_VALUES) + 0.5) / _VALUES), return_counts=True
        )
        values, counts = (
            (values, counts) if len(values) > 1 else (dependence.values[[0, -1]], np.ones(2, int))
        )
        shares = counts / counts.sum()
    batches = dependence.by_row(
        values, predictor.background(_ROWS), lambda X: predictor.level(X).swapaxes(0, 1)
    )
    effect = np.concatenate(list(batches), axis=1).astype(float)  # (draw, value, row, output)
    effect /= np.abs(effect).max() or 1.0
    if predictor.is_classifier and effect.shape[-1] > 1:
        effect = effect - effect.mean(axis=-1, keepdims=True)
    effect = effect - np.einsum("dvro,v->dro", effect, shares)[:, None]
    main, whole = effect.mean(axis=2), (effect**2).mean(axis=2).sum(axis=-1) @ shares
    x = np.arange(len(values), dtype=float) if is_category else values.astype(float)
    x = (x - shares @ x) / np.sqrt(shares @ (x - shares @ x) ** 2)
    slopes, variance = np.einsum("dvo,v->do", main, shares * x), (main**2).sum(axis=-1) @ shares
    is_in, bend = whole > 1e-18 * (1 + whole.max()), variance - (slopes**2).sum(axis=-1)
    interacts = float((is_in & (whole - variance > _SHARE * whole)).mean())
    is_cycle = isinstance(dependence.coding, CycleCoding)
    if is_cycle or (is_category and len(values) > 2 and not dependence.coding.order):
        return EffectShape(np.nan, 0.0, interacts, np.nan)
    slope = slopes[:, min(index, slopes.shape[1] - 1)]
    if predictor.is_classifier and len(predictor.outputs) == 2 and (index, slopes.shape[1]) == (0, 1):
        slope = -slope  # The one output is the log odds of the second class.
    curved = bend > np.maximum(_SHARE * variance, _LEAST_BEND * whole)
    rises, curves, falls = (float((is_in & one).mean()) for one in (slope > 0, curved, slope < 0))
    return EffectShape(rises, curves, interacts, falls)
