"""A network's draws, read back from a trace, and the predictions that they make."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtr

from bayesnet_select.compat.arviz import Trace, group, group_names
from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.observed import ROW_DATA, Observed, with_exposure
from bayesnet_select.families import Family, family_named
from bayesnet_select.kernel.predict import LiveConnections, predict_rows
from bayesnet_select.network import settings
from bayesnet_select.network.clusters import NAMES, SCALE_PRIOR, ClusterEffects
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.drift import DriftEffects
from bayesnet_select.network.priors import StructurePrior, prior_from_dict
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.network.specification import Specification
from bayesnet_select.network.stored import read_live

CHUNK_CELLS = 4_000_000  # At most this many draws x rows x outputs are held at once.
_RESIDUAL_DRAWS = 40
_DRIFT_DRAWS, _DRIFT_ROWS = 1000, 500


@dataclass(eq=False)
class NetworkDraws:
    """All that a trace knows about one network."""

    name: str
    layout: Layout
    prior: StructurePrior
    weight_scale: float | str
    live: SparseDraws
    X: np.ndarray | None  # This is None if X was a tensor expression, which the trace does not keep.
    family: Family = field(default_factory=Family)
    observed: Observed | None = None
    parameters: dict[str, np.ndarray] = field(default_factory=dict)  # Their first axes are chain and draw.
    centre: np.ndarray | None = None  # An output without a bias averages 0 over these rows.
    encoder: InputEncoder | None = None  # This is set if a hand-written model was given a raw table.
    given_names: tuple[str, ...] = ()  # The user gave these to the outputs.
    population: np.ndarray | None = None  # The rows count this much in a mean, if not as they do in the term.
    lost_rows: bool = False  # True if pm.set_data has replaced X since the run.

    @classmethod
    def from_trace(cls, idata: Trace, name: str | None = None) -> NetworkDraws:
        described = _network_settings(idata, name)
        name, data = described["name"], group(idata, "constant_data")
        layout, prior = Layout.from_dict(described["layout"]), prior_from_dict(described["structure_prior"])
        live, X = read_live(idata, name, layout), _values(described["X"], data)
        found = cls(name, layout, prior, described["weight_scale"], live, X)
        found.given_names = tuple(described.get("outputs", ()))
        found.centre = _values(described.get("centre"), data)
        found.encoder = InputEncoder.from_dict(described["encoder"]) if "encoder" in described else None
        if X is not None and "sample_stats" in group_names(idata):
            sampled_on = _values(name + settings.CHECKSUM, group(idata, "sample_stats"))
            if sampled_on is not None and (sampled_on != settings.checksum(X)).all():
                found.X, found.lost_rows = None, True
        if term := next(
            (one for one in settings.recorded(data, "likelihood") if one["network"] == name), None
        ):
            found._read_likelihood(idata, term)
        return found

    def _read_likelihood(self, idata: Trace, term: dict[str, Any]) -> None:
        data, posterior, name = group(idata, "constant_data"), group(idata, "posterior"), term["name"]
        family = self.family = family_named(term["kind"], **term.get("fields", {}))
        for key in (*family.sampled, *family.given, *NAMES):
            source = term[key] if key in family.given else f"{name}_{key}"
            if (value := _values(source, posterior, data) if isinstance(source, str) else source) is not None:
                self.parameters[key] = np.broadcast_to(value, self.live.shape + np.shape(value)[2:])
        # The observed values come first, since pm.observe may have replaced the data that the term was given.
        y = _values(name, group(idata, "observed_data")) if "observed_data" in group_names(idata) else None
        y = _values(term["y"], data) if y is None else y
        if y is None or self.lost_rows:
            return
        dim = next((dim for dim in (f"{name}_cluster", f"{name}_block") if dim in posterior.dims), None)
        labels = () if dim is None else tuple(map(str, posterior[dim].values))
        weights, exposure, clusters = (_values(f"{name}_{key}", data) for key in ROW_DATA)
        self.population = _values(f"{name}_population", data)
        self.observed = Observed(y, weights, exposure, clusters, labels, **settings.effects_of(term))
        if family.has_outliers and self.X is not None and len(self.X) == len(y):
            corrections = family.corrections(self.residuals(), self.observed.counts)
            self.parameters |= {key: np.full(self.live.shape, value) for key, value in corrections.items()}
            self._thinned.clear()

    @property
    def specification(self) -> Specification:
        """The model that an estimator sampled, whatever today's defaults would choose."""
        assert self.X is not None and self.observed is not None
        given = {name: float(self.parameters[name].flat[0]) for name in self.family.given}
        likelihood = self.observed, self.family, given, self.family.constants(self.observed)
        return Specification(self.layout, self.prior, self.weight_scale, self.X, *likelihood)

    def __getitem__(self, draws: Any) -> NetworkDraws:
        """Select some of the draws, by an index of (chain, draw)."""
        parameters = {name: values[draws] for name, values in self.parameters.items()}
        return replace(self, live=self.live[draws], parameters=parameters)

    def thinned(self, most: int) -> NetworkDraws:
        """Keep evenly spaced draws of each chain, about ``most`` in all."""
        step = -(-self.live.shape[0] * self.live.shape[1] // most)
        return self._thinned.get(step) or self._thinned.setdefault(step, self[:, ::step])

    @cached_property
    def _thinned(self) -> dict[int, NetworkDraws]:
        """These are kept, so that predicting a row at a time does not index the connections again."""
        return {}

    @cached_property
    def by_draw(self) -> dict[str, np.ndarray]:
        """The parameters with the chains end to end, as a family takes them."""
        return {name: values.reshape(-1, *values.shape[2:]) for name, values in self.parameters.items()}

    @cached_property
    def effects(self) -> ClusterEffects | None:
        if self.observed is None or not {"intercepts", "drift"} & set(self.parameters):
            return None
        kind = ClusterEffects if self.observed.times is None else DriftEffects
        return kind.of(self.by_draw, self.observed, self.layout.outputs)

    @property
    def drift_chance(self) -> float | None:
        """The chance that the drift is material, or None if there is no drift."""
        if self.material_drift is None:
            return None
        _, is_material, weights = self.material_drift
        return float(np.average(is_material, weights=weights))

    @cached_property
    def material_drift(self) -> tuple[NetworkDraws, np.ndarray, np.ndarray] | None:
        """Some draws, whether the drift is material in each, and their weights. It is None without a drift.

        It is material if its variance over the rows exceeds 5% of the noise's plus 1% of the first output's.
        On the output's scale, the noise's variance is the inverse of a row's mean Fisher information.
        The prior on its scale favours a material drift, and the weights bring that back to even odds.
        """
        few = self.thinned(_DRIFT_DRAWS)
        if not isinstance(few.effects, DriftEffects) or self.X is None or self.observed is None:
            return None
        rows = np.random.default_rng(0).permutation(np.flatnonzero(self.observed.counts))[:_DRIFT_ROWS]
        X, seen = self.X[rows], self.observed.take(rows)
        outputs = np.concatenate([chunk for _, chunk in few.outputs(X)])
        whole = with_exposure(outputs + few.effects.drawn(X, seen.clusters), seen.exposure)
        y, nudge = seen.y if self.family.has_classes else seen.y.reshape(len(X), -1), 1e-3
        up, down = (
            self.family.log_density(whole + step * np.eye(1, self.layout.outputs), y, few.by_draw)
            for step in (nudge, -nudge)
        )
        noise = 1 / np.average(((up - down) / (2 * nudge)) ** 2, axis=0, weights=seen.counts)
        least = 0.05 * noise + 0.01 * outputs[..., 0].var(axis=0)
        is_material = few.effects.overall[1][:, 0] ** 2 > least
        prior = max(float(2 * ndtr(-np.sqrt(least) / SCALE_PRIOR).mean()), 0.5)
        return few, is_material, np.where(is_material, 1 - prior + 1e-12, prior)

    def residuals(self) -> np.ndarray:
        """Return the training targets less the posterior mean of the first output."""
        assert self.X is not None and self.observed is not None
        few = self.thinned(_RESIDUAL_DRAWS)
        fitted = few.chunks(self.X, self.observed.clusters, lambda outputs, parameters: outputs)
        return self.observed.y - np.concatenate([chunk.mean(axis=(0, 1))[:, 0] for chunk in fitted])

    def predictions(self, X: np.ndarray, clusters: np.ndarray | None = None) -> np.ndarray:
        """Return the mean for a unit of exposure, as (chain, draw, row, column). Two classes have one."""
        return np.concatenate(list(self.chunks(X, clusters)), axis=2)

    def chunks(
        self,
        X: np.ndarray,
        clusters: np.ndarray | None = None,
        mean: Callable[..., np.ndarray] | None = None,
        times: np.ndarray | None = None,
    ) -> Iterator[np.ndarray]:
        """Yield ``predictions`` for a few rows at a time, in bounded memory. ``mean`` replaces the family's.

        A row whose cluster is -1, or is not given, gets the average over new clusters. With a drift,
        so does a row that has neither a block in ``clusters`` nor a time.
        """
        squashes = self.family.link.is_compiled and mean is None
        if squashes and self.effects is None:
            yield from (_by_chain(chunk, self.live.shape) for _, chunk in self.outputs(X, squash=True))
            return
        of = partial(mean or self.family.mean, parameters=self.by_draw)
        for rows, outputs in self.outputs(X):
            known = (None if one is None else one[rows] for one in (clusters, times))
            values = (
                of(outputs) if self.effects is None else self.effects.averaged(of, outputs, X[rows], *known)
            )
            yield _by_chain(values[..., -self.layout.outputs :] if squashes else values, self.live.shape)

    def outputs(self, X: np.ndarray, squash: bool = False) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield some rows at a time, with the network's outputs for them as (row, draw, output)."""
        layout, count = self.layout, self.live.size.size
        if X.ndim != 2 or X.shape[1] != len(layout.columns):
            raise ValueError(f"X must have {len(layout.columns)} columns, but its shape is {X.shape}.")
        step = int(np.clip(CHUNK_CELLS // (count * layout.outputs) // 32 * 32, 32, 1024))
        seen = self.observed
        ceiling = None if seen is None else self.family.ceiling(seen)
        for start in range(0, max(len(X), 1), step):
            rows = X[start : start + step]
            sources = np.ones((layout.fan_in + layout.units, len(rows)))
            sources[1 : layout.fan_in] = rows.T
            result = np.empty((count, layout.outputs, len(rows)))
            predict_rows(self._by_target, sources, result, squash)
            if self.centre is not None:
                result -= self._level
            if ceiling is not None:
                np.minimum(result[:, 0], ceiling, out=result[:, 0])
            yield slice(start, start + step), result.transpose(2, 0, 1)

    @cached_property
    def _level(self) -> np.ndarray:
        """What centring takes away, as (draw, output, 1)."""
        assert self.centre is not None
        chunks = replace(self, centre=None).outputs(self.centre)
        return np.sum([outputs.sum(axis=0) for _, outputs in chunks], axis=0)[..., None] / len(self.centre)

    @cached_property
    def _by_target(self) -> LiveConnections:
        layout, sizes, filled = self.layout, self.live.size.ravel(), self.live.connections >= 0
        connection, targets = self.live.connections[filled], layout.units + layout.outputs
        slots = np.repeat(np.arange(len(sizes)), sizes) * targets + layout.targets[connection]
        starts = np.searchsorted(slots, np.arange(len(sizes) * targets + 1))
        return LiveConnections(starts, layout.sources[connection], self.live.weights[filled], layout.units)


def _by_chain(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """From (row, draw, output) to (chain, draw, row, output)."""
    return values.swapaxes(0, 1).reshape(*shape, len(values), values.shape[-1])


def network_names(idata: Trace) -> list[str]:
    """The names of the sparse networks in a trace."""
    return [described["name"] for described in _all_networks(idata)]


def _all_networks(idata: Trace) -> list[dict[str, Any]]:
    if not {"constant_data", "posterior"} <= set(group_names(idata)):
        return []
    return settings.recorded(group(idata, "constant_data"), "network")


def _network_settings(idata: Trace, name: str | None) -> dict[str, Any]:
    found = {described["name"]: described for described in _all_networks(idata)}
    if not found:
        raise ValueError(
            "This trace holds no SparseNetwork. Pass all that pm.sample returned, with its constant_data."
        )
    if name is None and len(found) == 1:
        return next(iter(found.values()))
    if name not in found:
        raise ValueError(f"This trace holds the networks {list(found)}. Name one with network=.")
    return found[name]


def _values(name: str | None, *datasets: xr.Dataset) -> np.ndarray | None:
    return next((dataset[name].values for dataset in datasets if name in dataset), None)
