"""The term for one quantile, and the pilot runs that calibrate it.

Take the pinball loss over a scale s as minus a log-likelihood. Its slope has the variance q (1 - q) / s^2,
and its mean curvature is f / s, where f is the density of y at the quantile. Posterior probabilities are
calibrated if the two are equal, as they are for a true likelihood, and so s = q (1 - q) / f in each row. An
asymmetric Laplace fits s to the mean loss instead, which overrates the evidence threefold for a Normal's 0.9.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors
from scipy.stats import norm

from bayesnet_select.auto.pilot import ROWS, Pilot
from bayesnet_select.checks import check_between
from bayesnet_select.data.observed import Observed
from bayesnet_select.families.base import weighted_quantiles
from bayesnet_select.families.quantile import Quantile
from bayesnet_select.families.student import Student
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.inputs import current_value, plain
from bayesnet_select.network.likelihoods import checked_arguments
from bayesnet_select.network.model import SparseNetwork

_DRAWS = 25
_WIDEST = 3.0  # A row's log scale is kept this close to the median row's.
_LEAST_SCALE = 0.01  # This share of the spread of y is the scale where many rows lie exactly on the quantile.


def quantile_likelihood(name: str, net: Any, y: Any, q: float = 0.5, row_weights: Any = None) -> Any:
    """Make ``net.output`` the ``q`` quantile of ``y``, whatever the shape of its noise.

    The term is a Potential: minus the pinball loss, over a scale for each row that makes inclusion
    probabilities and intervals calibrated. Two short runs find those scales from the rows that the model
    holds now, so build it anew for other rows. The weights' priors suit a standardised ``y``.
    """
    if not isinstance(net, SparseNetwork):
        raise TypeError(f"The second argument must be the SparseNetwork itself, not {type(net).__name__}.")
    family = Quantile(float(check_between("q", q, 0, 1)))
    if set(ancestors([net.X])) & set(pm.modelcontext(None).basic_RVs):
        raise ValueError("quantile_likelihood is calibrated on the rows of X, which must not be random.")
    observed = checked_arguments(net, family, name, plain(y), row_weights, {})
    if not observed.counts.any():
        raise ValueError("quantile_likelihood is calibrated on the rows, but there are none. Give it some.")
    scale, precisions = _calibrated(np.asarray(current_value(net.X), float), observed, net, family.q)
    term = replace(family, scale=scale).add_to(name, net, y, observed.counts * precisions)
    pm.Data(f"{name}_population", observed.counts.copy())
    return term


def _calibrated(X: np.ndarray, observed: Observed, net: SparseNetwork, q: float) -> tuple[float, np.ndarray]:
    """Return the scale of a typical row, and that scale over each row's own."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(observed.counts))[:ROWS]
    X = (X - X[rows].mean(axis=0)) / np.where(np.ptp(X[rows], axis=0) > 0, X[rows].std(axis=0), 1.0)
    centre, unit = Student().scaling(observed.y[rows], observed.counts[rows])
    seen = observed.take(rows)._replace(y=(observed.y[rows] - centre) / unit)
    pilot = Pilot(X[rows], seen, list(net.layout.columns), net.layout.groups)

    # The first run says how the size of the noise varies. The second fits the quantile itself, since the
    # noise may change its shape too.
    spread = Student(has_spread=True)
    first = pilot.run(spread, 0, {}, spread.constants(seen)).thinned(_DRAWS)
    logs = np.concatenate([outputs[..., 1].mean(axis=1) for _, outputs in first.outputs(X)])
    precisions = np.exp((np.median(logs) - logs).clip(-_WIDEST, _WIDEST))
    rough = Quantile(q, _scale(first, pilot, precisions[rows], q))
    weighted = replace(pilot, observed=seen._replace(row_weights=seen.counts * precisions[rows]))
    second = weighted.run(rough, 0, {}, ()).thinned(_DRAWS)
    return unit * _scale(second, pilot, precisions[rows], q), precisions


def _scale(draws: NetworkDraws, pilot: Pilot, precisions: np.ndarray, q: float) -> float:
    """Return q (1 - q) / f for the scaled residuals, by a difference of quantiles over Bofinger's bandwidth.

    A posterior draw's residuals are as large as the true errors, where those of a best fit are too small.
    """
    fitted = np.concatenate([outputs[..., 0] for _, outputs in draws.outputs(pilot.X)])
    residuals, z = (pilot.observed.y[:, None] - fitted) * precisions[:, None], norm.ppf(q)
    width = (4.5 * norm.pdf(z) ** 4 / (2 * z**2 + 1) ** 2 / len(residuals)) ** 0.2
    width = min(width, 0.9 * q, 0.9 * (1 - q))
    weights = np.repeat(pilot.observed.counts, fitted.shape[1])
    low, high = weighted_quantiles(residuals.ravel(), [q - width, q + width], weights)
    return max(float(q * (1 - q) * (high - low) / (2 * width)), _LEAST_SCALE)
