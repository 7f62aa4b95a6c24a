"""Each family's tiny data, the priors of its parameters, and its likelihood, all written out by hand."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit

from bayesnet_select.families import FAMILIES, family_named
from tests import exact

EXPOSURE = np.array([1, 0.5, 2, 1, 1.5, 1, 0.7, 1])
COUNTS = np.array([0, 0, 1, 0, 3, 1, 1, 2])
AMOUNTS = np.array([0.3, 1.1, 0.6, 2.0, 0.9, 1.4, 3.0, 1.2])
TIMES = np.column_stack([[2.5, 0.9, 1.7, 0.5, 1.2, 0.3, 0.8, 0.2], [0, 1, 1, 0, 1, 1, 0, 1]])
KNOT, UNIT, RATE = 0.8, 1.4, 0.9
# Amounts with a bound at 0 and an atom at 1, and the latent values at which their transformation bends.
SPIKED = np.array([0, 0.4, 0, 2.5, 1, 1, 4.0, 1.6])
RANKS = {"cuts": [-2, -1, -0.2, 0.3, 1, 2], "values": [0, 0, 1, 1, 2, 3.5]}


class Outcome(NamedTuple):
    y: np.ndarray
    log_rows: object  # (draw, row), from outputs (draw, row, output), y and the parameters (draw, ...)
    draw: object = lambda rng, count: np.zeros((count, 0))
    constants: tuple = ()
    fields: object = None
    exposure: object = None


def _categorical(z, y, own):
    p = exact.probabilities(z)
    p = np.concatenate([1 - p, p], axis=-1) if p.shape[-1] == 1 else p
    return np.log(p[:, np.arange(len(y)), y] + 1e-300)


def _ordinal(z, y, gaps):
    ends = np.full(len(gaps), np.inf)
    cuts = np.column_stack([-ends, -gaps[:, 0], 0 * gaps[:, 0], gaps[:, 1], ends])
    return np.log(expit(cuts[:, y + 1] - z[..., 0]) - expit(cuts[:, y] - z[..., 0]) + 1e-300)


def _negative_binomial(z, y, alpha):
    return stats.nbinom.logpmf(y, alpha, alpha / (alpha + RATE * EXPOSURE * np.exp(z[..., 0])))


def _survival(z, y, baseline):
    (time, event), (early, late) = y.T, baseline.T[..., None] / UNIT * np.exp(z[..., 0])
    so_far = early * np.minimum(time, KNOT) + late * np.maximum(time - KNOT, 0)
    return event * np.log(np.where(time <= KNOT, early, late)) - so_far


def _changing_survival(z, y, baseline):
    (time, event), level, change = y.T, z[..., 0], z[..., 1]
    first, middle, last = baseline.T[..., None] / UNIT * np.exp([level - change, level, level + change])
    so_far = first * np.minimum(time, 0.4) + middle * (time.clip(0.4, 1) - 0.4) + last * (time.clip(1) - 1)
    return event * np.log(np.where(time <= 0.4, first, np.where(time <= 1, middle, last))) - so_far


def _ranks(level, noise, y):
    latent = stats.logistic(level, noise * np.sqrt(3) / np.pi)
    cut = np.select([y < 1, y < 2], [-1 + 0.8 * y, 0.3 + 0.7 * (y - 1)], 1 + (y - 2) / 1.5)
    density = latent.pdf(cut) * np.select([y < 1, y < 2], [0.8, 0.7], 1 / 1.5)
    return np.log(np.select([y == 0, y == 1], [latent.cdf(-1), latent.cdf(0.3) - latent.cdf(-0.2)], density))


def _two_part(z, y, noise):
    return np.where(
        y > 0, _ranks(z[..., 0], noise, y - 1) + np.log(expit(z[..., 1])), np.log(expit(-z[..., 1]))
    )


OUTCOMES = {
    "ranks": Outcome(
        SPIKED,
        lambda z, y, noise: _ranks(z[..., 0], noise, y),
        lambda rng, count: rng.gamma(4, 0.5, (count, 1)),
        (4.0, 2.0),
        RANKS,
    ),
    "two_part": Outcome(
        np.array([0, 1.4, 0, 3.5, 2, 1, 5, 2.6]),
        _two_part,
        lambda rng, count: rng.gamma(4, 0.5, (count, 1)),
        (4.0, 2.0),
        RANKS | {"values": [value + 1 for value in RANKS["values"]]},
    ),
    "ranks with spread": Outcome(
        SPIKED, lambda z, y, own: _ranks(z[..., 0], np.exp(z[..., 1]), y), fields=RANKS | {"has_spread": True}
    ),
    "gaussian with spread": Outcome(
        AMOUNTS,
        lambda z, y, own: stats.norm.logpdf(y, z[..., 0], np.exp(z[..., 1])),
        fields={"has_spread": True},
    ),
    "student with spread": Outcome(
        AMOUNTS,
        lambda z, y, nu: stats.t.logpdf(y, nu, z[..., 0], np.exp(z[..., 1])),
        lambda rng, count: rng.gamma(2, 2, (count, 1)),
        (2.0, 0.5),
        {"has_spread": True},
    ),
    "categorical": Outcome(exact.TWO_CLASSES, _categorical),
    "gaussian": Outcome(
        exact.TWO_CLASSES,
        lambda z, y, own: stats.norm.logpdf(y, z[..., 0], np.sqrt(own)),
        lambda rng, count: 1.5 / rng.gamma(3, size=(count, 1)),
        (3.0, 1.5),
    ),
    "student": Outcome(
        exact.TWO_CLASSES + 3 * np.eye(8)[2],
        lambda z, y, own: stats.t.logpdf(y, own[:, 1:], z[..., 0], np.sqrt(own[:, :1])),
        lambda rng, count: np.column_stack([4 / rng.gamma(4, size=count), rng.gamma(2, 2, count)]),
        (4.0, 4.0, 2.0, 0.5),
    ),
    "location_scale": Outcome(
        np.log(AMOUNTS) * 2,
        lambda z, y, factor: stats.norm.logpdf(y, z[..., 0], np.exp(z[..., 1]) * np.sqrt(factor)),
        lambda rng, count: rng.gamma(4, 0.25, (count, 1)),
        (4.0, 4.0),
    ),
    "gamma": Outcome(
        AMOUNTS,
        lambda z, y, shape: stats.gamma.logpdf(y, shape, scale=np.exp(z[..., 0]) / shape),
        lambda rng, count: rng.gamma(4, 0.25, (count, 1)),
        (4.0, 4.0),
    ),
    "poisson": Outcome(
        COUNTS,
        lambda z, y, own: stats.poisson.logpmf(y, RATE * EXPOSURE * np.exp(z[..., 0])),
        fields={"rate": RATE},
        exposure=EXPOSURE,
    ),
    "negative_binomial": Outcome(
        COUNTS,
        _negative_binomial,
        lambda rng, count: 3 / rng.gamma(3, size=(count, 1)),
        (3.0, 3.0),
        {"rate": RATE},
        EXPOSURE,
    ),
    "ordinal": Outcome(
        np.array([0, 1, 0, 2, 1, 3, 2, 3]),
        _ordinal,
        lambda rng, count: rng.exponential(1.25, (count, 2)),
        (1, 0.8),
        {"grades": 4, "anchor": 1},
    ),
    "changing survival": Outcome(
        TIMES,
        _changing_survival,
        lambda rng, count: rng.gamma(2, 1 / 1.5, (count, 3)),
        (0.4 / UNIT, 0.6 / UNIT, 0.0, 2.0, 1.5, np.log(UNIT)),
        {"horizon": 1.0, "unit": UNIT, "knots": [0.0, 0.4, 1.0], "changes": True},
    ),
    "survival": Outcome(
        TIMES,
        _survival,
        lambda rng, count: rng.gamma(2, 1 / 1.5, (count, 2)),
        (KNOT / UNIT, 0.0, 2.0, 1.5, np.log(UNIT)),
        {"horizon": 1.0, "unit": UNIT, "knots": [0.0, KNOT]},
    ),
}
FORMS = [*FAMILIES, *(name for name in OUTCOMES if " with " in name)]  # Some families have a second form.


def family_of(form):
    name = form.removeprefix("changing ").split()[0]
    return family_named(name, **OUTCOMES.get(form, OUTCOMES["categorical"]).fields or {})
