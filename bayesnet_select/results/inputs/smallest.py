"""The fewest inputs that predict as well as all, by projection predictive backward elimination."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayesnet_select.checks import check_count
from bayesnet_select.compat.arviz import Trace
from bayesnet_select.families.links import with_both_classes
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.given_names import with_given_names
from bayesnet_select.results.kinds import as_fit
from bayesnet_select.results.prediction.loo import draw_weights, loo_obstacle, row_groups, scored_rows
from bayesnet_select.results.prediction.predictor import Predictor
from bayesnet_select.results.prediction.projection import Projection

_ROWS, _DRAWS = 1000, 400
_FIRST_STEPS, _STEPS = 400, 60
_NEGLIGIBLE = 0.01  # A loss below this share of the full model's gain over the null model is ignored.


@with_given_names
def smallest_set(fit: Trace, top: int = 30, network: str | None = None) -> pd.DataFrame:
    """Rank the ``top`` inputs by how much they are worth keeping, and score each with those above it.

    ``score`` is the log loss, the absolute error or, for survival, the Brier score. ``gap`` is how much worse
    that is than the full fit's, with a paired ``standard_error``. The inputs are ``needed`` down to the first
    whose gap is within that error. Forced inputs come first, and are always needed.
    """
    view, top = as_fit(fit, network), check_count("top", top, 1)
    predictor = view.predictor_with(_DRAWS)
    if predictor.y is None:
        raise ValueError("smallest_set needs a built-in likelihood, with X and y in the trace.")
    rows = scored_rows(predictor, _ROWS)
    shares = predictor.shares(rows)
    groups = row_groups(predictor, rows)
    draws = predictor.by_draw(predictor.X[rows]).swapaxes(0, 1)  # (row, draw, output)
    has_chances = predictor.family.link.gives_probability
    draws = with_both_classes(draws).clip(1e-9) if has_chances else draws
    mean = draws.mean(axis=1)
    weights = (
        np.full(draws.shape[:2], 1 / draws.shape[1]) if loo_obstacle(view) else draw_weights(predictor, rows)
    )
    full = _losses(predictor, rows, np.einsum("rd,rdo->ro", weights, draws))

    # Each draw is projected too, so that the weights which leave a row out apply to the small networks.
    centre, scale = shares @ mean, np.maximum((mean / predictor.unit).std(axis=0) * predictor.unit, 1e-300)
    linear = np.log(draws) if has_chances else (draws - centre) / scale
    trust = shares * (1.001 - (mean**2).sum(axis=1)) if has_chances else shares
    order, losses = [], []
    for name, small in _removals(view, top, rows, shares, mean if has_chances else (mean - centre) / scale):
        change = np.einsum("rd,rdo->ro", weights - 1 / weights.shape[1], small.linear_part(linear, trust))
        outputs = small.outputs + change
        order.append(name)
        losses.append(
            _losses(predictor, rows, softmax(outputs, axis=1) if has_chances else centre + scale * outputs)
        )

    gaps = np.array(losses[::-1]) - full  # The first row is the model with no input.
    gap = gaps @ shares
    error = np.array([math.hypot(*np.bincount(groups, shares * one)) for one in gaps - gap[:, None]])
    # The projection has an error of its own, which no input can remove, so gaps are measured from that.
    enough = gap - max(gap.min(), min(gap[-1], 0)) <= np.maximum(error, _NEGLIGIBLE * max(gap[0], 0))
    names = pd.Index(order[::-1][1:], name="input", dtype=object)
    needed = (np.arange(len(names)) < enough.argmax()) | names.isin(view.forced)
    columns = {
        "score": gap[1:] + shares @ full,
        "gap": gap[1:],
        "standard_error": error[1:],
        "needed": needed,
    }
    return pd.DataFrame(columns, names)


def _removals(
    fit: Fit, top: int, rows: np.ndarray, shares: np.ndarray, wanted: np.ndarray
) -> Iterator[tuple[str, Projection]]:
    """Yield the input to drop next and the projection that still has it, ending with the empty projection."""
    predictor = fit.predictor
    ranked = [name for name in fit.table.index if name in predictor.groups]
    names = list(dict.fromkeys([name for name in ranked if name in fit.forced] + ranked[:top]))
    owners = np.array([name for name in names for _ in predictor.groups[name]], dtype=object)
    columns = predictor.positions([one for name in names for one in predictor.groups[name]])
    X = predictor.X[np.ix_(rows, np.array(columns, dtype=int))]
    X = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-3)
    standing = fit.table[fit.ranked_by[0]]
    importance = (standing / max(standing.max(), 1e-300))[owners].to_numpy()
    small = Projection.start(X, wanted, shares, predictor.family.link.gives_probability, importance).fitted(
        _FIRST_STEPS
    )
    while names:
        free = [name for name in names if name not in fit.forced] or names
        rough = sorted(((name, small.without(owners == name)) for name in free), key=lambda one: one[1].loss)
        # Refit the runner-up only if it is close enough for the order to change.
        close = [
            one for one in rough[:2] if one[1].loss - small.loss <= 3 * max(rough[0][1].loss - small.loss, 0)
        ]
        name, smaller = min(
            ((name, one.fitted(_STEPS)) for name, one in close or rough[:1]), key=lambda one: one[1].loss
        )
        yield name, small
        names.remove(name)
        small, owners = smaller, owners[owners != name]
    yield "", small


def _losses(predictor: Predictor, rows: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    assert predictor.y is not None
    y, family = predictor.y[rows], predictor.family
    if predictor.is_classifier:
        return -np.log(np.maximum(predictions[np.arange(len(y)), y], 1e-12))
    if family.link.gives_probability:
        predictions = predictions[:, 1:]
    elif predictor.exposure is not None:
        predictions = predictions * predictor.exposure[rows, None]
    shares = predictor.shares(rows)
    return next(iter(family.losses(y, predictions, predictions, shares).values()))[0]
