"""A user's Normal or t whose centre and log scale are linear in the outputs, with factors by row."""

from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayesnet_select.families.base import Family, Twin


class LocationScale(Family):
    """It only stands in for a PyMC distribution under ``pm.sample``, so it predicts nothing itself."""

    name = "location and scale"
    kernel = "location_scale"
    sampled = ("nu",)

    def typed_target(self, y: np.ndarray, outputs: int) -> np.ndarray:
        return y

    def targets(self, y: np.ndarray, outputs: int, exposure: np.ndarray) -> np.ndarray:
        """Leave room for the twin's ``lines``."""
        return np.zeros((1 + 2 * outputs, len(y)))


def read_twin(form: Any, plain: Twin, mu: Any, sigma: Any, nu: Any = np.inf) -> Twin | None:
    """Return the ``plain`` twin if it has one scale and an offset, and otherwise the general one."""
    if plain.offset is not None and not form.moves(sigma) and all(sigma.broadcastable) and mu.ndim < 2:
        return plain
    in_centre, in_scale, outputs = form.factors(mu), form.log_factors(sigma), range(form.net.layout.outputs)
    if in_centre is None or in_scale is None or max(mu.ndim, sigma.ndim) > 1:
        return None
    centre, scale = (pt.cast(form.at_zero(one), "float64") for one in (mu, sigma))

    def lines(y: Any) -> list[Any]:
        factors = [*(in_centre.get(k, 0) / scale for k in outputs), *(in_scale.get(k, 0) for k in outputs)]
        return [(y - centre) / scale, *factors]

    return Twin(LocationScale(), None, [pt.as_tensor(nu)], lines=lines)
