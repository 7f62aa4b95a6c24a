"""Chooses a regressor's likelihood, and whether its noise follows the inputs.

The families with a fixed shape are compared on a pilot's fitted values. The best of them keeps its place
unless a more flexible one, with a learned shape or a second output, clearly predicts left-out rows better.
Each such challenge costs a pilot run, so a quick screen comes first, and a tame table needs none.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import skew

from bayesnet_select.auto.evidence import spike_factor
from bayesnet_select.auto.pilot import Pilot
from bayesnet_select.auto.trial import Trial, standardised
from bayesnet_select.data.observed import Observed
from bayesnet_select.data.training import TrainingData
from bayesnet_select.families import Family
from bayesnet_select.families.gaussian import NOISE_SHAPE, NOISE_SHARE, Gaussian
from bayesnet_select.families.regression import log_likelihoods, shaped_by
from bayesnet_select.families.student import fenced

_LEAST_ROWS = 30
_MOST_OUT_OF_RANGE = 0.03  # A family is ruled out if a larger share of its intervals leave the range.
_MOST_SPARED = 0.25
_ERRORS = 2  # A difference is clear if it is this many standard errors.
_LEAST_GAIN = 0.02  # A challenger must also gain this much log probability for each row.


def choose_noise(data: TrainingData, observed: Observed, candidates: list[Family]) -> tuple[Family, str]:
    """Return the best family and the reason in words."""
    default = candidates[0]
    if len(observed.y) < _LEAST_ROWS and observed.exposure is None:
        return default, "there are too few rows to judge the noise"
    if len(candidates) == 1:
        return default, "many rows share one value, which no other likelihood allows for"
    contest = _Contest(data, observed)
    family, reason = _winner(contest, candidates)
    # Heavy tails discount the far rows, and with them any part of a forced input's effect that lies there.
    if data.forced and family.has_outliers and contest.has_mild_tails(default):
        reason = "it gives a forced input's effect on the mean, and no row lies far enough out to mislead it"
        return default, reason  # A spread would take the heavy tails for findings.
    return family, reason


def _winner(contest: "_Contest", candidates: list[Family]) -> tuple[Family, str]:
    data, observed = contest.data, contest.observed
    family, reason = contest.best_fixed([one for one in candidates if not one.lacks_shape])
    # Random effects act on the first output alone, so a second would pass off shared noise as findings.
    is_independent = observed.clusters is None
    offered = [one for one in candidates if one.lacks_shape and (is_independent or len(one.outputs) == 1)]
    if not offered:
        return family, reason
    family = contest.suited(family)
    screened, best = contest.regressed(family), None
    share, is_uneven = screened.share_out_of_range, screened.has_uneven_noise(contest.pilot.X)
    if share <= _MOST_OUT_OF_RANGE and not is_uneven and screened.has_right_shape:
        return family, reason
    flexible = [contest.shaped(one) for one in offered]
    if share > _MOST_OUT_OF_RANGE:
        reason = f"under {family.title}, {share:.0%} of the intervals would leave the target's range"
        best = contest.sampled(flexible[0])
    for rival in flexible[best is not None :]:
        if best or _gain(contest.regressed(rival), screened)[0] > rival.handicap:
            best = best or contest.sampled(family)
            if words := _lead(trial := contest.sampled(rival), best, rival.handicap):
                best, reason = trial, f"{rival.reason_words} ({words})"
    uneven = best.family.with_spread() if best else family.with_spread()
    if uneven and data.directions and uneven.why_not_monotone(len(uneven.outputs)):
        uneven = None
    if uneven and is_independent and (best.has_uneven_noise(contest.pilot.X) if best else is_uneven):
        best = best or contest.sampled(family)
        if words := _lead(trial := contest.sampled(uneven), best, 0):
            best, reason = trial, f"{reason}; and the size of the noise follows the inputs ({words})"
    return contest.final(best) if best else family, reason


def learn_shape(data: TrainingData, observed: Observed, family: Family) -> Family:
    """Return the family that the user asked for, with the shape that it lacks taken from pilot runs."""
    contest = _Contest(data, observed)
    return contest.final(contest.sampled(contest.shaped(family)))


@dataclass(eq=False)
class _Contest:
    """Fits families to the pilot's rows. A learned shape also uses the targets of all the other rows."""

    data: TrainingData
    observed: Observed

    def __post_init__(self) -> None:
        # A far input may well explain an odd target, so such a row says nothing of the noise. Where far
        # inputs are common, only the rows with a far target too can be spared.
        is_far = fenced(self.observed.y, None) != self.observed.y
        has_far_input = self.data.encoder.far_rows(self.data.X)
        is_judged = ~(has_far_input & (is_far | (has_far_input.mean() < _MOST_SPARED)))
        self.pilot = Pilot.of(self.data, self.observed, np.flatnonzero(is_judged))
        self._targets = _sorted_targets(self.observed)
        # The pilot's rows may lack the few outliers that a large table has.
        self._may_lack_outliers = (is_far & is_judged).any() and len(self.pilot.X) < is_judged.sum()

    def best_fixed(self, families: list[Family]) -> tuple[Family, str]:
        scores = log_likelihoods(families, self.pilot.observed, self._fitted)
        best, robust = next(iter(scores)), [family for family in families if family.has_outliers]
        if best == families[0] and robust and self._may_lack_outliers:
            return robust[0], robust[0].reason_words
        others = ", ".join(
            f"{one.name} {scores[one] - scores[best]:+,.0f}" for one in families if one != best
        )
        figures = f" (log-likelihood of the others, in a pilot run: {others})" if others else ""
        return best, best.reason_words + figures

    def has_mild_tails(self, family: Family) -> bool:
        """Say whether no single row could pay for a unit of its own under a least-squares family."""
        squares = self.regressed(self.suited(family)).squared_errors
        return not self._may_lack_outliers and spike_factor(squares) <= 1

    def suited(self, family: Family) -> Family:
        return family.suited_to(standardised(self._targets, self._scaling(family)))

    def shaped(self, family: Family) -> Family:
        scaling = self._scaling(family)
        everything, rows = standardised(self._targets, scaling), standardised(self.pilot.observed, scaling)
        return shaped_by(family, everything, rows, self._fitted)

    def regressed(self, family: Family) -> Trial:
        return Trial.by_regression(family, self._scaling(family), self.pilot.observed, self._fitted)

    def sampled(self, family: Family) -> Trial:
        return Trial.by_sampling(family, self._scaling(family), self.pilot)

    def final(self, trial: Trial) -> Family:
        """Return a trial's family, with any learned shape matched to that trial's own draws."""
        family = trial.family
        return family.shaped(standardised(self._targets, trial.scaling), trial.outputs, trial.parameters)

    def _scaling(self, family: Family) -> tuple[float, float]:
        return family.scaling(self._targets.y, self._targets.row_weights)

    @cached_property
    def _fitted(self) -> np.ndarray:
        """A least-squares fit of the standardised target, less the skew and far values that would mislead."""
        observed = self.pilot.observed
        y, weights = observed.y / observed.exposures, observed.row_weights
        if y.min() >= 0 and np.ptp(y) > 0:
            logged = np.log(y + (y.min() == 0) * y[y > 0].min() / 2)
            y = logged if abs(skew(logged)) + 0.5 < skew(fenced(y, weights)) else y
        y = fenced(y, weights)
        tamed = standardised(observed._replace(y=y, exposure=None), Gaussian().scaling(y, weights))
        draws = replace(self.pilot, observed=tamed).run(Gaussian(), 0, {}, (NOISE_SHAPE, NOISE_SHARE))
        return tamed.y - draws.residuals()


def _sorted_targets(observed: Observed) -> Observed:
    """Return the targets and their weights in a form whose sums do not depend on the order of the rows."""
    weights = observed.counts.astype(np.float32).astype(float)
    return Observed(observed.y, weights).take(np.lexsort((weights, observed.y)))


def _gain(rival: Trial, holder: Trial) -> tuple[float, float]:
    return _total(rival.log_scores - holder.log_scores, rival.rows.counts)


def _total(by_row: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """Return a weighted sum and its standard error."""
    return counts @ by_row, float(np.linalg.norm(counts * (by_row - np.average(by_row, weights=counts))))


def _lead(rival: Trial, holder: Trial, handicap: float) -> str | None:
    """Describe the rival's lead, if its distribution is clearly better and its mean is not clearly worse."""
    counts, (gain, error) = rival.rows.counts, _gain(rival, holder)
    if gain - handicap < max(_ERRORS * error, _LEAST_GAIN * counts.sum()):
        return None
    loss, loss_error = _total(rival.squared_errors - holder.squared_errors, counts)
    if loss > _ERRORS * loss_error:
        return None
    before = "constant noise" if rival.family.name == holder.family.name else holder.family.title
    return f"log-likelihood of left-out rows, in a pilot run: {gain:+,.0f} over {before}"
