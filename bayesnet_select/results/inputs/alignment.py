"""The probability of each connection, once the units of different draws are matched with each other."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayesnet_select.network.draws import NetworkDraws

_MOST_DRAWS = 1000
_ROUNDS = 6


class Connections(NamedTuple):
    """The posterior probability of each connection, with the units that are most often live first.

    An input of several columns counts as connected if any of its columns is.
    """

    live: np.ndarray  # (unit,)
    into_units: np.ndarray  # (input, unit)
    shortcuts: np.ndarray  # (input, output)
    out_of_units: np.ndarray  # (unit, output)
    biases: np.ndarray  # (units, then outputs)


def aligned_connections(draws: NetworkDraws) -> Connections:
    layout, few = draws.layout, draws.thinned(_MOST_DRAWS).live
    structure = np.concatenate(few.structure)
    inner, outer = layout.split(structure)
    leaving, live = outer[..., layout.fan_in :].swapaxes(1, 2), layout.live_units(structure)
    # A unit's sign is not identified, so units are matched on the absolute values of their weights.
    weights = few.written_over(np.zeros((*few.shape, layout.n_connections), dtype=np.float32))
    sizes, _ = layout.split(np.abs(weights, out=weights).reshape(structure.shape))
    used = 1 + np.flatnonzero(inner[..., 1:].any(axis=(0, 1)))
    order = _matched(np.concatenate([np.tanh(sizes[..., used]), 0.5 * leaving], axis=-1))
    order = order[:, np.argsort(-np.take_along_axis(live, order, 1).mean(axis=0), kind="stable")]
    each = np.arange(len(order))[:, None]
    inner = inner[each, order]
    return Connections(
        live=live[each, order].mean(axis=0),
        into_units=(layout.by_input(inner[..., 1:]) > 0).mean(axis=0).T,
        shortcuts=(layout.by_input(outer[..., 1 : layout.fan_in]) > 0).mean(axis=0).T,
        out_of_units=leaving[each, order].mean(axis=0),
        biases=np.concatenate([inner[..., 0].mean(axis=0), outer[..., 0].mean(axis=0)]),
    )


def _matched(features: np.ndarray) -> np.ndarray:
    """Relabel each draw's units to match the mean draw, given (draw, unit, feature). Return the orders."""
    reference = features[np.argsort(features.sum(axis=(1, 2)), kind="stable")[len(features) // 2]]
    for _ in range(_ROUNDS):
        likeness = reference @ features.swapaxes(1, 2)
        order = np.array([linear_sum_assignment(one, maximize=True)[1] for one in likeness])
        reference = features[np.arange(len(order))[:, None], order].mean(axis=0)
    return order
