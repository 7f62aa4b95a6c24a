"""The clusters' random effects, an intercept and any slopes: their prior, and how predictions use them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import ndtri
from scipy.stats import qmc

from bayesnet_select.data.messages import quoted, suggestion
from bayesnet_select.data.observed import Observed, Slope
from bayesnet_select.families.base import Family, Parameters
from bayesnet_select.kernel.state import EFFECTS
from bayesnet_select.network.connections import Layout

# The kernel holds these in this order. A term has those of clusters or those of a drift.
NAMES = ("cluster_scale", "slope_scale", "intercepts", "slopes", "drift_scale", "drift_memory", "drift")
MOST_SLOPES = EFFECTS - 1
SCALE_PRIOR = 1.0  # Each kind of effect has a standard deviation with a half-normal prior of this scale.
_NODES, _NODES_OF_SEVERAL = 15, 16  # Quadrature uses this many points for one output, and for several.


def slopes_on(given: Any, columns: Sequence[str]) -> tuple[Slope, ...]:
    """Return one straight slope for each named column."""
    given = list(dict.fromkeys([given] if isinstance(given, str) else given))
    if unknown := [one for one in given if not isinstance(one, Slope) and one not in columns]:
        hint = suggestion(unknown[0], columns)
        raise ValueError(f"cluster_slopes: there is no column {quoted(unknown[0])}. {hint}")
    if len(given) > MOST_SLOPES:
        raise ValueError(f"cluster_slopes names {len(given)} columns, and the limit is {MOST_SLOPES}.")
    return tuple(one if isinstance(one, Slope) else Slope(columns.index(one)) for one in given)


def _slope_labels(slopes: Sequence[Slope], columns: Sequence[str]) -> list[str]:
    names = [columns[slope.column] for slope in slopes]
    return [
        name + f", part {names[: at + 1].count(name)}" * (names.count(name) > 1)
        for at, name in enumerate(names)
    ]


def outputs_with_effects(family: Family, layout: Layout) -> int:
    """Return how many outputs get effects: every class's, or else the first alone, as with an exposure."""
    return layout.outputs if family.has_classes else 1


def effect_dims(
    term: str, observed: Observed, family: Family, layout: Layout
) -> dict[str, dict[str, list[str]]]:
    """Return the dimensions of each of the clusters' variables, or of the drift, with their labels."""
    if observed.clusters is None:
        return {}
    outputs = outputs_with_effects(family, layout)
    by_output = {f"{term}_output": list(map(str, range(outputs)))} if outputs > 1 else {}
    if observed.times is not None:
        return {"drift": by_output | {f"{term}_block": list(observed.cluster_labels)}}
    by_cluster = {f"{term}_cluster": list(observed.cluster_labels)} | by_output
    dims = {"cluster_scale": {}, "intercepts": by_cluster}
    if observed.slopes:
        by_slope = {f"{term}_slope": _slope_labels(observed.slopes, layout.columns)}
        dims |= {"slope_scale": by_slope, "slopes": by_slope | by_cluster}
    return dims


def add_effects(name: str, dims_of: dict[str, dict[str, list[str]]]) -> dict[str, Any]:
    """Add the random effects to the PyMC model. Each kind is Normal, with a half-normal scale."""
    model, found = pm.modelcontext(None), dict[str, Any]()
    for key, dims in dims_of.items():
        model.add_coords(dims)
        shape = {"dims": list(dims) or None, "shape": tuple(map(len, dims.values()))}
        if key.endswith("_scale"):
            scale = found[key] = pm.HalfNormal(f"{name}_{key}", SCALE_PRIOR, **shape)
        else:
            found[key] = pm.Normal(
                f"{name}_{key}", 0, pt.shape_padright(scale, len(dims) - scale.ndim), **shape
            )
    return {key: found[key] for key in NAMES if key in found}


def effect_on_rows(effects: Parameters, clusters: Any, X: Any, slopes: Sequence[Slope]) -> Any:
    """Return what the clusters add to the network's output, as a tensor."""
    total = effects["drift"].T[clusters] if "drift" in effects else effects["intercepts"][clusters]
    for at, slope in enumerate(slopes):
        total += (effects["slopes"][at][clusters].T * slope.of(X)).T
    return total


def design_of(X: np.ndarray, slopes: Sequence[Slope]) -> np.ndarray:
    """Return the design matrix of the random effects, as (row, effect)."""
    return np.column_stack([np.ones(len(X)), *(slope.of(X) for slope in slopes)])


@dataclass(frozen=True, eq=False)
class ClusterEffects:
    """Draws of the random effects.

    ``outputs`` are (row, draw, output). In ``clusters``, -1 marks a new cluster, and None means all are new.
    Only a drift reads ``times``.
    """

    values: np.ndarray  # (cluster, draw, effect, output), for the outputs that have effects
    scales: np.ndarray  # (draw, effect)
    slopes: Sequence[Slope]
    outputs: int  # The network has this many outputs in all.

    @classmethod
    def of(cls, parameters: Parameters, observed: Observed, outputs: int) -> "ClusterEffects":
        values, scales = (
            np.atleast_3d(parameters["intercepts"])[:, None],
            parameters["cluster_scale"][:, None],
        )
        if observed.slopes:
            more = parameters["slopes"].reshape(len(values), len(observed.slopes), *values.shape[2:])
            values, scales = np.hstack([values, more]), np.hstack([scales, parameters["slope_scale"]])
        return cls(values.transpose(2, 0, 1, 3), scales, observed.slopes, outputs)

    @property
    def apart(self) -> list["ClusterEffects"]:
        """The intercepts, and then each slope as if it were an intercept."""
        return [
            replace(self, values=self.values[:, :, at, None], scales=self.scales[:, at, None], slopes=())
            for at in range(1 + len(self.slopes))
        ]

    def given(
        self, X: np.ndarray, clusters: np.ndarray | None = None, times: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean of each row's effect as (row, draw, output), and its standard deviation.

        The latter is (row, draw, 1), and is 0 where the effect is known.
        """
        design = design_of(X, self.slopes)
        spread = np.sqrt(design**2 @ self.scales.T**2)[..., None]
        mean = np.zeros((*spread.shape[:2], self.values.shape[-1]))
        if clusters is not None:
            known = clusters >= 0
            mean[known] = np.einsum("rdeo,re->rdo", self.values[clusters[known]], design[known])
            spread[known] = 0.0
        return mean, spread

    def padded(self, effects: np.ndarray) -> np.ndarray:
        """Append zeros for the outputs that have no effects."""
        lacking = self.outputs - effects.shape[-1]
        return np.pad(effects, [(0, 0)] * (effects.ndim - 1) + [(0, lacking)]) if lacking else effects

    def averaged(
        self,
        mean: Callable[..., np.ndarray],
        outputs: np.ndarray,
        X: np.ndarray,
        clusters: np.ndarray | None,
        times: np.ndarray | None = None,
    ) -> np.ndarray:
        """Apply ``mean`` with the effects added where they are known, and else average it over them."""
        return self.averaged_over(mean, outputs, *self.given(X, clusters, times))

    def averaged_over(
        self, mean: Callable[..., np.ndarray], outputs: np.ndarray, centre: np.ndarray, spread: np.ndarray
    ) -> np.ndarray:
        """Average ``mean`` over normal effects, which are described as ``given`` describes them."""
        outputs, is_new = outputs + self.padded(centre), spread.any(axis=(1, 2))
        values, new, spread = mean(outputs), outputs[is_new], spread[is_new]
        if len(new):
            nodes = zip(*normal_nodes(centre.shape[-1]), strict=True)
            values[is_new] = sum(weight * mean(new + spread * self.padded(node)) for node, weight in nodes)
        return values

    def drawn(
        self, X: np.ndarray, clusters: np.ndarray | None, times: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the effects where they are known, and else a draw of them."""
        levels = [spread_levels(len(self.scales), seed=1 + output) for output in range(self.values.shape[-1])]
        centre, spread = self.given(X, clusters, times)
        return self.padded(centre + spread * ndtri(np.column_stack(levels)))


@cache
def normal_nodes(dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """Return quadrature points, as (node, dimension), and their weights for a standard normal."""
    if dimensions == 1:
        points, weights = np.polynomial.hermite_e.hermegauss(_NODES)
        return points[:, None], weights / weights.sum()
    points = ndtri(qmc.Sobol(dimensions, seed=0).random(_NODES_OF_SEVERAL))
    points = np.vstack([points, -points])
    return points / points.std(axis=0), np.full(len(points), 1 / len(points))


def spread_levels(count: int, seed: int = 0) -> np.ndarray:
    """Return evenly spaced probabilities in a fixed shuffle. They scatter less than random ones."""
    return (np.random.default_rng(seed).permutation(count) + 0.5) / count
