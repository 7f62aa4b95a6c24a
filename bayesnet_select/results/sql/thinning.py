"""A few draws, with shares, whose mean is close to that of all the draws."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from bayesnet_select.results.prediction.ensemble import Ensemble
from bayesnet_select.results.prediction.network import NewRows

_ROWS, _ODD_ROWS, _MADE_UP_ROWS = 2500, 500, 1000
_MOST_DRAWS, _LEAST_CANDIDATES = 100, 400


def candidates(ensemble: Ensemble) -> Ensemble:
    """Repeat the draws of a short fit with random effects, so that each meets several values of the noise."""
    draws, repeats = ensemble.draws, _LEAST_CANDIDATES // len(ensemble.shares)
    if draws.effects is None or repeats < 2:
        return ensemble
    predictor = replace(ensemble.predictor, draws=draws[:, np.arange(draws.live.shape[1]).repeat(repeats)])
    return replace(ensemble, predictor=predictor, shares=ensemble.shares.repeat(repeats) / repeats)


def trial_rows(ensemble: Ensemble, training: NewRows) -> NewRows:
    """Return the rows on which draws are chosen: some training rows, the oddest ones, and some made up.

    A made-up row has one input from another row, and may have a new cluster, a later time or no time. Without
    those, a few draws could match a small table exactly and yet miss new rows.
    """
    rng, count, layout = np.random.default_rng(0), len(training.X), ensemble.draws.layout
    oddest = np.argsort(np.abs(training.X).max(axis=1, initial=0))[-_ODD_ROWS:]
    kept = np.union1d(rng.permutation(count)[:_ROWS], oddest)
    models, donors = rng.integers(count, size=(2, _MADE_UP_ROWS))
    used = np.flatnonzero(ensemble.draws.live.inclusion.any(axis=(0, 1)))
    swapped = rng.choice(used if len(used) else [-1], (_MADE_UP_ROWS, 1))
    made_up = np.where(np.array(layout.column_input) == swapped, training.X[donors], training.X[models])
    rows = training.moved(np.vstack([training.X[kept], made_up]), np.r_[kept, models])
    for values, unknown in ((rows.clusters, -1), (rows.times, np.nan)):
        if values is not None:
            values[len(kept) :: 2] = unknown
    if rows.times is not None:
        later, (first, last) = rows.times[len(kept) :: 4], np.nanquantile(rows.times, [0, 1])
        later[:] = last + (last - first) * np.geomspace(1e-3, 1, len(later))
    return rows


def few_draws(errors: np.ndarray, costs: np.ndarray, tolerance: float) -> dict[int, float]:
    """Return the share of each chosen draw. ``errors`` is (row, draw), and the ``costs`` may sum to 1.

    Draws are added greedily, and after each the shares are refitted by least squares. They stay positive and
    sum to 1, so that the result is an average of posterior draws for any row, however unusual.
    """
    unit = np.abs(errors).max() or 1.0
    errors = errors / unit
    squares = (errors**2).sum(axis=0)
    chosen, shares = np.array([squares.argmin()]), np.ones(1)
    for _ in range(2 * _MOST_DRAWS):
        left = errors[:, chosen] @ shares
        overlaps = left @ errors
        gains = (left @ left - overlaps).clip(0) ** 2 / (squares - 2 * overlaps + left @ left).clip(1e-300)
        gains[chosen], gains[costs > 1 - costs[chosen].sum()] = 0, 0
        if np.abs(left).max() * unit <= tolerance or len(chosen) == _MOST_DRAWS or not gains.any():
            break
        chosen = np.append(chosen, gains.argmax())
        system = np.vstack([np.linalg.qr(errors[:, chosen], mode="r"), np.ones(len(chosen))])
        shares = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(chosen))[0]
        chosen, shares = chosen[shares > 0], shares[shares > 0] / shares.sum()
    return dict(zip(chosen.tolist(), shares.tolist(), strict=True))
