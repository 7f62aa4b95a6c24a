"""Whether chains of NUTS on a dense network can be trusted."""

from collections.abc import Mapping

import numpy as np

from bayesnet_select.data.messages import listed
from bayesnet_select.results.diagnostics.mixing import r_hat

RHAT_LIMIT = 1.1
DIVERGENCE_LIMIT = 0.05  # A run fails if more than this share of its draws diverged.
LEAST_DRAWS = 50
_PROBES = 20


def probe_rows(X: np.ndarray) -> np.ndarray:
    """Return a few evenly spaced rows, on whose predictions the chains are compared."""
    return X[:: -(-len(X) // _PROBES)]


def _worst_r_hat(draws: np.ndarray) -> float:
    return max(r_hat(one, "rank") for one in np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0))


def nuts_faults(quantities: Mapping[str, np.ndarray], diverging: np.ndarray) -> list[str]:
    """Return a message for each convergence fault. ``quantities`` maps names to identified draws."""
    if diverging.shape[1] < LEAST_DRAWS:
        return [f"Too few draws to judge the chains. Set draws to {LEAST_DRAWS} or more."]
    faults, rhats = [], {name: _worst_r_hat(draws) for name, draws in quantities.items()}
    if unsettled := sorted(
        (name for name in rhats if rhats[name] > RHAT_LIMIT), key=lambda name: -rhats[name]
    ):
        faults.append(
            f"The chains disagree on {listed(unsettled)} (R-hat up to {max(rhats.values()):.2f}). "
            "Raise draws and tune."
        )
    if diverging.mean() > DIVERGENCE_LIMIT:
        faults.append(f"{diverging.mean():.0%} of the draws diverged. Raise target_accept, say to 0.99.")
    return faults
