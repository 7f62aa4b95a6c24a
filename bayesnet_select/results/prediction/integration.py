"""The marginal likelihood of a cluster's rows, by adaptive Gauss-Hermite quadrature, or of a stretch's."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from bayesnet_select.network.clusters import normal_nodes
from bayesnet_select.network.drift import DriftEffects

_NUDGE = 1e-3
_NEWTON_STEPS = 4


def integrated(
    log_rows: Callable[[np.ndarray], np.ndarray],
    outputs: np.ndarray,
    groups: np.ndarray,
    design: np.ndarray,
    start: np.ndarray,
    scales: np.ndarray,
) -> np.ndarray:
    """Return each group's log likelihood as (group, draw), with its normal random effects integrated out.

    ``log_rows`` maps ``outputs``, which are (row, draw, output), to each row's log likelihood. ``groups``
    numbers the rows' groups in order from 0, and ``design`` is (row, effect). The search for the mode begins
    at ``start``, which is (group, draw, effect, output). ``scales`` are the prior standard deviations.
    """
    first, precision = np.flatnonzero(np.diff(groups, prepend=-1)), scales[..., None] ** -2.0
    lines, placing = design[:, None, :, None], np.eye(start.shape[-1], outputs.shape[-1])

    def shifted(effects: np.ndarray) -> np.ndarray:
        return outputs + (lines * effects[groups]).sum(axis=2) @ placing

    # Average the curvature over the draws, since under heavy tails it varies widely and may be negative.
    by_row = np.maximum(_differences(log_rows, shifted(start), placing)[1].mean(axis=1), 0)
    curve = np.add.reduceat(np.einsum("ro,re,rf->roef", by_row, design, design), first)[:, None]
    root = np.linalg.inv(np.linalg.cholesky(curve + (precision * np.eye(design.shape[1]))[..., None, :, :]))
    mode, covariance = start, root.swapaxes(3, 4) @ root
    for _ in range(_NEWTON_STEPS):  # The outputs are treated as independent.
        slopes = _differences(log_rows, shifted(mode), placing)[0]
        slope = np.add.reduceat(lines * slopes[:, :, None], first) - precision * mode
        mode = mode + np.einsum("gdoef,gdfo->gdeo", covariance, slope).clip(-1, 1)

    terms = []
    for node, weight in zip(*normal_nodes(mode[0, 0].size), strict=True):
        effects = mode + np.einsum("gdoae,ao->gdeo", root, node.reshape(mode.shape[2:]))
        log_prior = 0.5 * (np.log(precision) - precision * effects**2).sum(axis=(2, 3))
        terms.append(
            np.add.reduceat(log_rows(shifted(effects)), first) + log_prior + node @ node / 2 + np.log(weight)
        )
    return logsumexp(terms, axis=0) + np.log(np.diagonal(root, axis1=3, axis2=4)).sum(axis=(2, 3))


def integrated_drift(
    log_rows: Callable[[np.ndarray], np.ndarray], outputs: np.ndarray, blocks: np.ndarray, drift: DriftEffects
) -> np.ndarray:
    """Return each draw's log-likelihood of one stretch's rows, given the drift outside the stretch.

    The drift inside it is integrated out by Laplace's method, which is exact for Normal noise.
    """
    start, stop, (diagonal, link) = blocks.min(), blocks.max() + 1, drift.precision()
    diagonal, link, blocks = diagonal[start:stop], link[start : stop + 1], blocks - start
    values, placing = drift.values[:, :, 0], np.eye(drift.values.shape[-1], outputs.shape[-1])
    summing = (blocks == np.arange(stop - start)[:, None]).astype(float)
    mode, outside = values[start:stop], np.zeros_like(values[start:stop])
    outside[0] += link[0] * values[start - 1]
    outside[-1] += link[-1] * values[stop % len(values)]
    mean, log_prior_determinant = _solved(diagonal, link, outside)
    for _ in range(_NEWTON_STEPS):
        by_row = _differences(log_rows, outputs + mode[blocks] @ placing, placing)
        slope, curve = (np.tensordot(summing, one, 1) for one in by_row)
        curve = np.maximum(curve, 0)  # A heavy-tailed row's curvature may be negative.
        wanted, log_determinant = _solved(diagonal + curve, link, outside + slope + curve * mode)
        mode = mode + (wanted - mode).clip(-1, 1)
    apart = mode - mean
    squares = (diagonal * apart**2).sum(axis=0) - 2 * (link[1:-1] * apart[1:] * apart[:-1]).sum(axis=0)
    log_prior = 0.5 * (log_prior_determinant - log_determinant - squares).sum(axis=1)
    return log_rows(outputs + mode[blocks] @ placing).sum(axis=0) + log_prior


def _solved(diagonal: np.ndarray, link: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve tridiagonal systems along the first axis, and return their log determinants too."""
    pivots, found = diagonal.copy(), right.copy()
    for c in range(1, len(found)):
        pivots[c] -= link[c] ** 2 / pivots[c - 1]
        found[c] += link[c] * found[c - 1] / pivots[c - 1]
    found /= pivots
    for c in range(len(found) - 2, -1, -1):
        found[c] += link[c + 1] * found[c + 1] / pivots[c]
    return found, np.log(pivots).sum(axis=0)


def _differences(
    log_rows: Callable[[np.ndarray], np.ndarray], outputs: np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's slope and curvature along some of the outputs, by finite differences."""
    up, down = (np.stack([log_rows(outputs + h * one) for one in directions], -1) for h in (_NUDGE, -_NUDGE))
    return (up - down) / (2 * _NUDGE), (2 * log_rows(outputs)[..., None] - up - down) / _NUDGE**2
