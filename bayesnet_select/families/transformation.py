"""A rising, piecewise linear map from a latent value to the target, and how it is learned from a fit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.special import expit

from bayesnet_select.data.wild import wild_limits
from bayesnet_select.families.base import weighted_quantiles

FAR = 1e15  # This stands for the infinite cut beyond a bound.
_KNOTS = 36
_ATOM_SHARE, _ATOM_ROWS = 0.02, 4  # A value that so many rows share has a probability of its own.
_MISTAKE_SHARE = 0.005
_TAIL_KNOTS = 5  # Beyond the data, the map goes on with its slope over this many knots.
_MOST_CELLS = 4000  # So many of a fit's rows and draws describe the latent value's distribution.
# The moments are tabulated at these levels and log scales, each given as a start, a step and a count.
_LEVELS, _LOG_SCALES = (-8.0, 0.04, 401), (-5.0, 0.125, 53)


def natural_bounds(y: np.ndarray) -> tuple[float, float]:
    """Return the range that a target is taken to have: that of a proportion, of an amount, or none."""
    return (0.0, 1.0 if y.max() <= 1 else np.inf) if y.min() >= 0 else (-np.inf, np.inf)


@dataclass(frozen=True, eq=False)
class Transformation:
    """The line through the points (cut, value), whose end segments go on for ever.

    The cuts rise strictly. A value that comes twice is an atom, and an atom at an end is a bound.
    """

    cuts: np.ndarray
    values: np.ndarray
    ordinary: tuple[float, ...] = ()  # This is the range of the data, without far values such as a typo.

    @classmethod
    def matching(
        cls, y: np.ndarray, weights: np.ndarray, levels: np.ndarray, scales: np.ndarray
    ) -> Transformation:
        """Return the map that gives a mixture of logistic latent values the distribution of y.

        The latent value is first standardised, as the priors of a network's weights expect.
        """
        step = -(-levels.size // _MOST_CELLS)
        order = np.argsort(levels, axis=None)[step // 2 :: step]
        levels, scales = levels.flat[order], np.broadcast_to(scales, levels.shape).flat[order]
        unit = np.sqrt(levels.var() + np.mean(scales**2) * np.pi**2 / 3)
        levels, scales = (levels - levels.mean()) / unit, (scales / unit).clip(0.005)
        grid = np.linspace((levels - 16 * scales).min(), (levels + 16 * scales).max(), 100)
        grid = np.union1d(grid, np.linspace(-4, 4, 160))
        below, above = (expit(sign * (grid[:, None] - levels) / scales).mean(axis=1) for sign in (1, -1))
        is_usual = ~_are_mistakes(y)
        y, weights = y[is_usual], weights[is_usual]
        (values, shares), (low, high) = _knots(y, weights), natural_bounds(y)
        log_odds = np.log(below + 1e-300) - np.log(above + 1e-300)
        cuts = np.interp(np.log(shares / (1 - shares)), log_odds, grid) + 1e-6 * np.arange(len(shares))
        cuts, values = _with_upper_tail(*_mirrored(*_with_upper_tail(*_mirrored(cuts, values), -low)), high)
        return cls(cuts, values, (float(y.min()), float(y.max())))

    @property
    def support(self) -> tuple[float, float]:
        first, second, *_ = self.values
        *_, before, last = self.values
        return float(first if first == second else -np.inf), float(last if last == before else np.inf)

    def target(self, latent: np.ndarray) -> np.ndarray:
        slopes = np.diff(self.values) / np.diff(self.cuts)
        tails = slopes[0] * (latent - self.cuts[0]).clip(max=0) + slopes[-1] * (latent - self.cuts[-1]).clip(
            0
        )
        return np.interp(latent, self.cuts, self.values) + tails

    def far_out(self, y: Any) -> tuple[Any, Any]:
        """Mark the values that lie below, and above, the ``ordinary`` range by more than its width."""
        least, most = np.array(self.ordinary or (-np.inf, np.inf))
        return y < 2 * least - most, y > 2 * most - least

    def latent(self, y: Any, xp: Any = np) -> tuple[Any, Any, Any]:
        """Return each y's lower and upper cut, and the log Jacobian where they are equal or else 0.

        A value that is ``far_out`` is censored at the end of the ordinary range.
        ``xp`` is NumPy, or ``pytensor.tensor`` for a tensor.
        """
        rises, (low, high) = np.diff(self.values), self.support
        slopes = np.diff(self.cuts) / np.where(rises > 0, rises, np.inf)
        ends = np.r_[-FAR if low > -np.inf else self.cuts[0], self.cuts[1:-1], FAR if high < np.inf else 0.0]
        convert = getattr(xp, "as_tensor", np.asarray)
        cuts, values, slopes, ends = map(convert, (self.cuts, self.values, slopes, ends))
        (is_under, is_over), is_impossible = self.far_out(y), (y < np.float64(low)) | (y > np.float64(high))
        y = y.clip(np.float64(low), np.float64(high))
        after = xp.searchsorted(values, y, side="right")
        at, pair = (after - 1).clip(0, len(rises) - 1), (after - 2).clip(0, len(rises) - 1)
        is_atom = (after - xp.searchsorted(values, y, side="left")) > 1
        exact = cuts[at] + slopes[at] * (y - values[at])
        log_slope = xp.where(is_impossible, -np.inf, xp.log(xp.where(is_atom, 1.0, slopes[at])))
        lower, upper = xp.where(is_atom, ends[pair], exact), xp.where(is_atom, ends[pair + 1], exact)
        first, last = np.interp(self.ordinary or (0, 0), self.values, self.cuts)
        lower = xp.where(is_under, np.float64(-FAR), xp.where(is_over, last, lower))
        upper = xp.where(is_over, np.float64(FAR), xp.where(is_under, first, upper))
        return lower, upper, xp.where(is_under | is_over, 0.0, log_slope)

    def moment(self, power: int, levels: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Return the expected target, or with ``power`` 2 its variance, given a logistic latent value."""
        places = [
            (one - axis[0]) / axis[1] for one, axis in ((levels, _LEVELS), (np.log(scales), _LOG_SCALES))
        ]
        return map_coordinates(
            self._moments[power - 1], np.broadcast_arrays(*places), order=1, mode="nearest"
        )

    def mean_formula(self, level: Any, log_scale: Any) -> Any:
        """Return the mean that ``moment`` tabulates, in closed form.

        The map is a sum of hinges, and a hinge's mean under logistic noise is a softplus. The noise counts
        only as far as in ``_moments``, so the knots beyond the ordinary range move in to there.
        """
        level, log_scale = (
            np.minimum(np.maximum(one, start), start + step * (count - 1))
            for one, (start, step, count) in ((level, _LEVELS), (log_scale, _LOG_SCALES))
        )
        scale, (low, high) = np.exp(log_scale), self.ordinary or self.target(np.array([-100.0, 100.0]))
        slopes = np.diff(self.values) / np.diff(self.cuts)
        cuts, bends = np.r_[-FAR, self.cuts[1:-1], FAR], np.diff(slopes, prepend=0, append=0)
        first, last = np.interp([low, high], self.values, self.cuts) if self.ordinary else (-100.0, 100.0)
        lowest, highest, mean, hinges = np.minimum(level, first), np.maximum(level, last), low, 0.0
        for cut, bend in zip(cuts[bends != 0], bends[bends != 0], strict=True):
            knot = np.maximum(lowest, cut) if cut < first else np.minimum(highest, cut) if cut > last else cut
            mean = mean - bend * (first - knot) if cut < first else mean
            hinges = hinges + bend * np.logaddexp(0.0, (level - knot) / scale)
        return mean + scale * hinges

    @cached_property
    def _moments(self) -> np.ndarray:
        """The mean and the variance as (moment, level, scale), by summing over narrow cells.

        Little is known of the tails beyond the ``ordinary`` range, and a long one would inflate every mean.
        So the noise counts only up to the end of that range, or up to the median if that is further out.
        """
        levels, log_scales = (
            start + step * np.arange(count) for start, step, count in (_LEVELS, _LOG_SCALES)
        )
        outer = np.geomspace(4, 100, 30)
        edges = np.union1d(self.cuts, np.r_[-outer, np.linspace(-4, 4, 161), outer])
        middles = self.target(np.r_[edges[0], (edges[1:] + edges[:-1]) / 2, edges[-1]])
        medians, (low, high) = self.target(levels)[:, None], self.ordinary or (-np.inf, np.inf)
        excess = middles.clip(np.minimum(low, medians), np.maximum(high, medians)) - medians
        powers, distances = np.array([excess, excess**2]), levels[:, None] - edges
        steps = np.diff(powers)
        above = [np.einsum("plc,lc->pl", steps, expit(distances / one)) for one in np.exp(log_scales)]
        mean, square = powers[..., :1] + np.stack(above, axis=-1)
        return np.array([(medians + mean).clip(*self.support), (square - mean**2).clip(0)])


def _are_mistakes(y: np.ndarray) -> np.ndarray:
    """Mark a very few values that lie beyond a wide gap. They would stretch a tail out of all proportion."""
    low, high = wild_limits(y)
    is_far = (y <= (-np.inf if low is None else low)) | (y >= (np.inf if high is None else high))
    return is_far & (is_far.sum() <= max(2, _MISTAKE_SHARE * len(y)))


def _knots(y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return values of y and the share of the rows below each. An atom comes twice, for both its ends.

    The knots are evenly spaced in the log odds of the rank, so they follow a long tail closely.
    """
    distinct, place, rows = np.unique(y, return_inverse=True, return_counts=True)
    mass = np.bincount(place, weights)
    is_atom = (mass >= _ATOM_SHARE * mass.sum()) & (np.maximum(rows, mass) >= _ATOM_ROWS)
    is_atom |= np.isin(distinct, natural_bounds(y)) | (len(distinct) < 3)
    reach = np.log(2 * len(y))
    chosen = weighted_quantiles(y, [0, *expit(np.linspace(-reach, reach, _KNOTS)), 1], weights)
    is_knot, middle = np.isin(distinct, chosen) & ~is_atom, np.cumsum(mass) - mass / 2
    # An atom leaves a little to the values beside it, so that none of them is impossible.
    half = (mass - np.minimum(mass, weights.mean()) / 20) / 2
    values = np.r_[distinct[is_atom], distinct[is_atom], distinct[is_knot]]
    shares = np.r_[(middle - half)[is_atom], (middle + half)[is_atom], middle[is_knot]] / mass.sum()
    order = np.lexsort((shares, values))
    return values[order], shares[order].clip(1e-12, 1 - 1e-12)


def _mirrored(cuts: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return -cuts[::-1], -values[::-1]


def _with_upper_tail(cuts: np.ndarray, values: np.ndarray, bound: float) -> tuple[np.ndarray, np.ndarray]:
    """Continue the line past the largest value, as far as any bound. An atom there is a bound itself."""
    if values[-1] == values[-2]:
        return cuts, values
    back = -min(_TAIL_KNOTS, len(cuts))
    slope = (values[-1] - values[back]) / (cuts[-1] - cuts[back])
    if bound == np.inf:
        return np.r_[cuts, cuts[-1] + 1], np.r_[values, values[-1] + slope]
    reached = cuts[-1] + np.clip((bound - values[-1]) / slope, 0.1, 1000)
    return np.r_[cuts, reached, reached + 1], np.r_[values, bound, bound]
