"""Chooses a regressor's likelihood, by how well each explains the target given a pilot's fitted values."""

from dataclasses import replace

import numpy as np
from scipy.stats import skew

from bayesnet_select.auto.pilot import Pilot
from bayesnet_select.data.observed import Observed
from bayesnet_select.data.training import TrainingData
from bayesnet_select.families import Family
from bayesnet_select.families.gaussian import NOISE_SHAPE, NOISE_SHARE, Gaussian
from bayesnet_select.families.regression import log_likelihoods
from bayesnet_select.families.student import fenced

_LEAST_ROWS = 30


def choose_noise(data: TrainingData, observed: Observed, candidates: list[Family]) -> tuple[Family, str]:
    """Return the best family and the reason in words."""
    default = candidates[0]
    if len(observed.y) < _LEAST_ROWS and observed.exposure is None:
        return default, "there are too few rows to judge the noise"
    if len(candidates) == 1:
        return default, "many rows share one value, which no other likelihood allows for"
    # A far input may well explain a far target, so such a row says nothing of the noise.
    is_far = fenced(observed.y, None) != observed.y
    is_judged = ~(is_far & data.encoder.far_rows(data.X))
    pilot = Pilot.of(data, observed, np.flatnonzero(is_judged))
    scores = log_likelihoods(candidates, pilot.observed, _fitted_values(pilot))
    best, robust = next(iter(scores)), [family for family in candidates if family.has_outliers]
    # The pilot's rows may lack the few outliers that a large table has.
    has_far_values = (is_far & is_judged).any() and len(pilot.X) < is_judged.sum()
    if best == default and robust and has_far_values:
        return robust[0], robust[0].reason_words
    others = ", ".join(f"{one.name} {scores[one] - scores[best]:+,.0f}" for one in candidates if one != best)
    return best, f"{best.reason_words} (log-likelihood of the others, in a pilot run: {others})"


def _fitted_values(pilot: Pilot) -> np.ndarray:
    """Fit the target by least squares, after taking out the skew and far values that would mislead it."""
    observed = pilot.observed
    y, weights = observed.y / observed.exposures, observed.row_weights
    if y.min() >= 0 and np.ptp(y) > 0:
        logged = np.log(y + (y.min() == 0) * y[y > 0].min() / 2)
        y = logged if abs(skew(logged)) + 0.5 < skew(fenced(y, weights)) else y
    y = fenced(y, weights)
    centre, scale = Gaussian().scaling(y, weights)
    tamed = observed._replace(y=(y - centre) / scale, exposure=None)
    draws = replace(pilot, observed=tamed).run(Gaussian(), 0, {}, (NOISE_SHAPE, NOISE_SHARE))
    return tamed.y - draws.residuals()
