"""The marginal likelihood of a cluster's rows, by adaptive Gauss-Hermite quadrature over its effects."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from bayesnet_select.network.clusters import normal_nodes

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
    lines, nudges = design[:, None, :, None], _NUDGE * np.eye(outputs.shape[-1])

    def shifted(effects: np.ndarray) -> np.ndarray:
        return outputs + (lines * effects[groups]).sum(axis=2)

    def differences(effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's gradient and curvature for each output, by finite differences."""
        z = shifted(effects)
        up, down = (np.stack([log_rows(z + sign * one) for one in nudges], -1) for sign in (1, -1))
        return (up - down) / (2 * _NUDGE), (2 * log_rows(z)[..., None] - up - down) / _NUDGE**2

    # Average the curvature over the draws, since under heavy tails it varies widely and may be negative.
    by_row = np.maximum(differences(start)[1].mean(axis=1), 0)
    curve = np.add.reduceat(np.einsum("ro,re,rf->roef", by_row, design, design), first)[:, None]
    root = np.linalg.inv(np.linalg.cholesky(curve + (precision * np.eye(design.shape[1]))[..., None, :, :]))
    mode, covariance = start, root.swapaxes(3, 4) @ root
    for _ in range(_NEWTON_STEPS):  # The outputs are treated as independent.
        slope = np.add.reduceat(lines * differences(mode)[0][:, :, None], first) - precision * mode
        mode = mode + np.einsum("gdoef,gdfo->gdeo", covariance, slope).clip(-1, 1)

    terms = []
    for node, weight in zip(*normal_nodes(mode[0, 0].size), strict=True):
        effects = mode + np.einsum("gdoae,ao->gdeo", root, node.reshape(mode.shape[2:]))
        log_prior = 0.5 * (np.log(precision) - precision * effects**2).sum(axis=(2, 3))
        terms.append(
            np.add.reduceat(log_rows(shifted(effects)), first) + log_prior + node @ node / 2 + np.log(weight)
        )
    return logsumexp(terms, axis=0) + np.log(np.diagonal(root, axis1=3, axis2=4)).sum(axis=(2, 3))
