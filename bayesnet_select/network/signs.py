"""The signs of a monotone network's weights, as ``kernel/signs.py`` has them, in NumPy or in PyTensor."""

from typing import Any

import numpy as np

from bayesnet_select.network.connections import Layout


def with_signs(layout: Layout, weights: Any, structure: Any, xp: Any = np) -> Any:
    """Give the live weights the signs that they must have. That turns Normal draws into the prior's.

    Both arrays are (..., connections), and ``xp`` is the module that made them.
    """
    if not any(layout.directions):
        return weights
    (inner, outer), (entering, direct, leaving) = layout.split(weights), _bound(layout, structure)
    shortcuts, outgoing = outer[..., : layout.fan_in], outer[..., layout.fan_in :]
    # A unit's first bound outgoing weight keeps its sign, and the unit's other bound weights follow it.
    is_first = leaving & (xp.cumsum(leaving.astype("int64"), axis=-2) < 2)
    sign = xp.where((outgoing * is_first).sum(axis=-2) < 0, -1.0, 1.0)
    directions = np.array([0.0, *layout.directions])
    inner = xp.where(entering, abs(inner) * directions * sign[..., :, None], inner)
    shortcuts = xp.where(direct, abs(shortcuts) * directions, shortcuts)
    outgoing = xp.where(leaving, abs(outgoing) * sign[..., None, :], outgoing)
    lead = tuple(weights.shape[i] for i in range(weights.ndim - 1))
    blocks = inner, xp.concatenate([shortcuts, outgoing], axis=-1)
    return xp.concatenate([one.reshape((*lead, one.shape[-2] * one.shape[-1])) for one in blocks], axis=-1)


def log_signs(layout: Layout, weights: Any, structure: Any, xp: Any = np) -> Any:
    """Return what the signs add to one network's log prior, which is minus infinity if any is wrong."""
    entering, direct, leaving = _bound(layout, structure)
    count = entering.sum() + direct.sum() + leaving.sum() - leaving.any(axis=0).sum()
    is_wrong = (weights * with_signs(layout, weights, structure, xp) < 0).any()
    return xp.where(is_wrong, -np.inf, count * np.log(2.0))


def _bound(layout: Layout, structure: Any) -> tuple[Any, Any, Any]:
    """Mark the live connections on a monotone path: into the units, the shortcuts, and out of the units."""
    inner, outer = layout.split(structure > 0)
    is_monotone = np.array([0, *layout.directions]) != 0
    outer = outer & (np.arange(layout.outputs) < layout.main_outputs)[:, None]
    entering, leaving = inner & is_monotone, outer[..., layout.fan_in :]
    return (
        entering & leaving.any(axis=-2)[..., :, None],
        outer[..., : layout.fan_in] & is_monotone,
        leaving & entering.any(axis=-1)[..., None, :],
    )
