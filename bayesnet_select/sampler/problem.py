"""One network's posterior as plain arrays, and the kernel's workspace for it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from bayesnet_select.data.observed import Observed
from bayesnet_select.families import Family
from bayesnet_select.kernel import state
from bayesnet_select.kernel.linking import with_hooks
from bayesnet_select.network.clusters import outputs_with_effects
from bayesnet_select.network.connections import LAYERS, Layout
from bayesnet_select.network.priors import PriorTables
from bayesnet_select.sampler import row_sample, screening
from bayesnet_select.sampler.clustering import Clustering

SLAB_ROWS = 4096
_INFINITE_OFFSET = 1e30
_DITHER = 0.002


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a chain needs to know. It holds no PyMC object, so it travels cheaply to a worker."""

    layout: Layout
    tables: PriorTables
    rows: int
    exact: state.Table  # the data in double precision
    rough: state.Table  # the data in single precision
    graph: state.Graph
    family: Family
    variance: float | None  # the weights' prior variance, or None if it is learned
    given: tuple[float, ...]  # the values of ``family.given``
    constants: tuple[float, ...]  # the constants of the priors on ``family.sampled``
    clustering: Clustering
    is_shifted: bool  # whether the outputs are centred or offset, as in kernel/shift.py
    is_tall: bool
    order: np.ndarray | None  # on a tall table, an order of the rows in which any first part is a sample
    boost: np.ndarray  # how many rows each of those first ones stands for, in the stand-in's precision
    rows_interact: bool  # whether clusters or centring make one row's likelihood depend on another's output

    @classmethod
    def build(
        cls,
        layout: Layout,
        tables: PriorTables,
        X: np.ndarray,
        observed: Observed,
        family: Family,
        variance: float | None,
        given: tuple[float, ...] = (),
        constants: tuple[float, ...] = (),
        is_shifted: bool = False,
        is_centred: bool = False,
    ) -> Problem:
        rows, is_shifted = len(X), is_shifted or is_centred
        padded = max(1, -(-rows // state.ROW_BLOCK)) * state.ROW_BLOCK
        # A likelihood outside the kernel must see all the rows at once, and so must the clusters and a shift.
        whole = family.name is None or observed.clusters is not None or is_shifted
        order, boost, is_tall = None, np.ones(padded, dtype=np.float32), rows > 2 * row_sample.FIRST_ROWS
        if observed.clusters is not None:
            by_cluster = np.argsort(observed.clusters, kind="stable")
            X, observed = X[by_cluster], observed.take(by_cluster)
        if is_tall and tables.by_reach.size and family.name is not None and not is_shifted:
            order, sampled = row_sample.sample_first(X, observed.counts)
            # A sketch holds the clusters' means and not their slopes, and must be much shorter than X.
            if sampled is not None and not observed.slopes and observed.cluster_count < rows / 3:
                boost = sampled
        # The sample goes to the top of the table, unless the clusters need their rows side by side.
        moved = None if whole else order
        if moved is not None:
            observed, order = observed.take(moved), np.arange(rows)
        lines = family.targets(observed.y, layout.outputs, observed.exposures)
        more = is_shifted * (layout.outputs + 1)
        exact = state.Table(_zeros(layout.fan_in, padded), _zeros(len(lines) + more, padded), _zeros(padded))
        exact.X[0], exact.X[1:, :rows], exact.weight[:rows] = 1.0, X.T, observed.counts
        for line in exact.X[1:, :rows] if moved is not None else ():
            line[:] = line[moved]
        exact.y[: len(lines), :rows] = lines
        if is_centred:
            exact.y[-1, :rows] = 1 / rows
        rough = state.Table(*(_zeros(*array.shape, dtype=np.float32) for array in exact))
        with np.errstate(over="ignore"):  # Single precision only shapes proposals.
            for into, values in zip(rough, exact, strict=True):
                into[:] = values
        graph = _graph(layout, exact.X[1:, :rows].T, lines)
        clustering = Clustering.of(X, observed, outputs_with_effects(family, layout))
        likelihood = family, variance, given, constants, clustering, is_shifted
        sampling = is_tall, order, boost, is_centred or clustering.used > 0
        return cls(layout, tables, rows, exact, rough, graph, *likelihood, *sampling)

    def first_rows(self, rows: int) -> Problem:
        """Return the same problem on a sample of its rows. They must be a multiple of ``ROW_BLOCK``."""
        assert self.order is not None
        kept, clustering = np.sort(self.order[:rows]), self.clustering
        exact, rough = (state.Table(*(one.take(kept, -1) for one in t)) for t in (self.exact, self.rough))
        if clustering.used:
            first = np.searchsorted(kept, clustering.first).astype(np.uint64)
            clustering = clustering._replace(first=first, design=clustering.design[kept])
        return replace(
            self,
            rows=rows,
            exact=exact,
            rough=rough,
            clustering=clustering,
            order=np.searchsorted(kept, self.order[:rows]),
            boost=row_sample.boost_among(self.boost, rows),
        )

    @cached_property
    def _slabbed(self) -> state.Table:
        """A copy of the rough table in blocks that fit the cache, for the gradient."""
        is_whole = self.family.name is None or self.clustering.used or self.is_shifted
        return _slabs(self.rough, 1 if is_whole else -(-len(self.rough.weight) // SLAB_ROWS))

    @cached_property
    def _sketched(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The kernel's ``boost``, ``picked`` and ``columns``. See ``kernel/collapsed/stand_in.py``."""
        if self.order is None or not self.clustering.used or len(self.boost) == len(self.exact.weight):
            return self.boost, np.zeros((2, 0), dtype=np.int64), self.rough.X
        sizes, by_row = np.diff(self.clustering.first).astype(int), np.argsort(self.order[: len(self.boost)])
        clusters, rows = np.repeat(np.arange(len(sizes)), sizes), self.order[by_row]
        X, weight = self.rough.X[:, : self.rows], self.rough.weight[: self.rows].astype(float)
        sums = np.array([np.bincount(clusters, weight * line, len(sizes)) for line in X])
        means = (sums / np.maximum(sums[0], 1e-300)).astype(np.float32)
        columns = np.ascontiguousarray(np.hstack([X[:, rows] - means[:, clusters[rows]], means]))
        return self.boost[by_row], np.array([rows, clusters[rows]]), columns

    @property
    def has_small_units(self) -> bool:
        return self.tables.by_reach.size > 0

    @property
    def is_collapsed(self) -> bool:
        """Whether the collapsed moves pay. With several outputs they do so only on a tall table."""
        return self.has_small_units and (self.layout.outputs == 1 or self.is_tall)

    @property
    def centre_shape(self) -> tuple[int, int, int]:
        """The shape of the stand-in's centre, which is empty where no stand-in is used."""
        return 2, self.layout.outputs, len(self.exact.weight) * self.is_collapsed

    @cached_property
    def parameter_starts(self) -> dict[str, np.ndarray]:
        """The starting values of the family's sampled parameters and then the clusters', by name."""
        return self.family.starts() | self.clustering.starts()

    @cached_property
    def start_vector(self) -> np.ndarray:
        """The same starting values in one vector, as the kernel holds them."""
        return np.concatenate([np.zeros(0), *(start.ravel() for start in self.parameter_starts.values())])

    @property
    def family_size(self) -> int:
        """The number of entries in that vector that belong to the family."""
        return sum(start.size for start in self.family.starts().values())

    def split_parameters(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        """Split such vectors into a view for each parameter, by name."""
        parts, at = {}, 0
        for name, start in self.parameter_starts.items():
            parts[name] = parameters[..., at : at + start.size].reshape(parameters.shape[:-1] + start.shape)
            at += start.size
        return parts

    def set_offset(self, workspace: state.Workspace, offset: np.ndarray) -> None:
        """Write the offset, as (output, row), into the workspace's data."""
        # An exposure of 0 gives an infinite offset, whose product with a count of 0 must still be 0.
        offset = np.where(np.isinf(offset), np.sign(offset) * _INFINITE_OFFSET, offset)
        self.set_lines(workspace, len(self.exact.y) - 1 - len(offset), offset)

    def set_lines(self, workspace: state.Workspace, first: int, lines: np.ndarray) -> None:
        """Write some lines of y, from the one numbered ``first``, into the workspace's data."""
        with np.errstate(over="ignore"):  # Single precision is not used with large offsets.
            for y in (workspace.now.table.y, workspace.trial.table.y, workspace.slabs.y[0]):
                y[first : first + len(lines), : self.rows] = lines

    def workspace(self, effort: state.Effort) -> state.Workspace:
        """Allocate all the arrays that the kernel needs, and link it to the family."""
        layout, padded = self.layout, len(self.exact.weight)
        total, units, outputs = layout.n_connections, layout.units, layout.outputs
        widths, inputs = len(self.tables.by_width), len(layout.inputs)
        most = layout.fan_in + units if effort.collapsed_moves else 0
        sums = units if effort.flip_sweeps or effort.paper_moves else 1
        external_rows = padded if self.family.name is None else 0
        parameters = np.array([*self.start_vector[: self.family_size], *self.given, *self.constants], float)
        slabs = self._slabbed if effort.gradient_share else _slabs(self.rough, 1)  # One slab needs no copy.
        workspace = state.Workspace(
            hooks=state.Hooks(),
            parameters=parameters,
            derived=np.zeros(2 * len(parameters) + 2),
            clusters=self.clustering.room(self.start_vector[self.family_size :]),
            graph=state.Graph(*map(_writable, self.graph)),
            prior=self._prior(),
            effort=effort,
            status=np.zeros(1, dtype=state.STATUS)[0],
            weights=np.zeros(total),
            on=np.zeros(total, dtype=bool),
            variance=np.ones(len(LAYERS)),
            stream=np.zeros(4, dtype=np.uint64),
            counts=state.Counts(
                *map(_integers, (units + outputs, units, inputs, inputs, inputs, widths, widths))
            ),
            live=state.LiveList(
                _integers(units + outputs + 1), _integers(total), _integers(total), *np.zeros((7, total))
            ),
            candidate=state.Candidate(
                _integers(layout.fan_in),
                _integers(layout.fan_in),
                np.zeros(layout.fan_in),
                np.zeros(outputs, bool),
                *np.zeros((4, outputs)),
            ),
            stand_in=self._stand_in(most),
            basis=_basis(most),
            kept=_basis(most),
            now=self._forward(self.exact, sums),
            trial=self._forward(self.exact, sums),
            rough=self._forward(self.rough, 1),
            slabs=state.Table(*map(_writable, slabs)),
            slab=self._forward(state.Table(*(values[0] for values in slabs)), 1),
            pull=_zeros(2, 2, padded, dtype=np.float32),
            external=state.External(0, *np.zeros((2, outputs, external_rows))),
            linear=linear_room(_integers(0), _integers(0).reshape(0, 0), 0),
            tried=_integers(len(state.MOVES)),
            accepted=_integers(len(state.MOVES)),
        )
        return with_hooks(workspace, self.family.kernel, self.is_shifted)

    def _prior(self) -> state.Prior:
        return state.Prior(
            **{name: _writable(value) for name, value in self.tables._asdict().items()},
            min_size=int(np.isfinite(self.tables.by_size).argmax()),
            learn_variance=self.variance is None,
        )

    def _stand_in(self, most: int) -> state.StandIn:
        (boost, picked, columns), lines = self._sketched, partial(_zeros, dtype=np.float32)
        layout, rows, line = self.layout, len(self.exact.weight), lines(len(self.exact.weight))
        sampled, curved = (columns.shape[1], rows) if picked.size else (len(boost), len(boost))
        # Sums of equal terms would all round the same way, and could leave the Gram matrix indefinite.
        dither = 1 + _DITHER * (np.random.default_rng(0).random(len(boost), dtype=np.float32) - 0.5)
        return state.StandIn(
            centre=lines(2, layout.outputs, rows),
            pull=lines(rows),
            line=line,
            boost=boost * dither,
            picked=_writable(picked),
            curve=lines(curved),
            sketch=lines(sampled) if picked.size else line[:sampled],
            columns=_writable(columns),
            weighted=lines(sampled),
            lean=lines(sampled),
            units=lines(layout.units, sampled),
            kept_units=lines(layout.units, sampled),
            base=lines(curved),
            origin=_zeros(rows * self.rows_interact),
            products=np.zeros(most + 4),
            direction=np.zeros(most + 1),
            leaving=np.zeros(most),
            changed=np.zeros(layout.units + layout.outputs, dtype=bool),
            kept_weights=np.zeros(layout.n_connections),
            kept_on=np.zeros(layout.n_connections, dtype=bool),
        )

    def _forward(self, table: state.Table, sums: int) -> state.Forward:
        units, outputs, rows, dtype = self.layout.units, self.layout.outputs, len(table.weight), table.X.dtype
        return state.Forward(
            table=state.Table(*map(_writable, table)),
            pre=_zeros(max(sums, 1), rows, dtype=dtype),
            activation=_zeros(units, rows, dtype=dtype),
            output=_zeros(outputs, rows, dtype=dtype),
            slope=_zeros(outputs, rows, dtype=np.float32),
            curve=_zeros(outputs, rows, dtype=np.float32),
            term=_zeros(rows, dtype=dtype),
            spare=_zeros(outputs + 3, rows, dtype=dtype),
            shifted=_zeros(outputs, rows if self.clustering.used or self.is_shifted else 0, dtype=dtype),
        )


def linear_room(output: np.ndarray, place: np.ndarray, count: int) -> state.Linear:
    """Return room for ``count`` tied coefficients, whose slots are as ``state.Linear`` describes."""
    factor, weighted = np.zeros((2, *place.shape))
    return state.Linear(output, place, factor, weighted, np.zeros((count, count)), *np.zeros((6, count)))


def _writable(value: Any) -> Any:
    """Copy an array if it is read-only, since Numba would compile the whole kernel again for that type."""
    return np.require(value, requirements=["C", "W", "E"]) if isinstance(value, np.ndarray) else value


def _slabs(table: state.Table, count: int) -> state.Table:
    """Cut the table's rows into ``count`` blocks of equal size, with the block as the first axis."""
    if count == 1:
        return state.Table(*(values[None] for values in table))
    rows = -(-len(table.weight) // count // state.ROW_BLOCK) * state.ROW_BLOCK
    slabs = state.Table(*(_zeros(count, *values.shape[:-1], rows, dtype=np.float32) for values in table))
    for into, values in zip(slabs, table, strict=True):
        for slab in range(count):
            part = values[..., slab * rows : (slab + 1) * rows]
            into[slab, ..., : part.shape[-1]] = part
    return slabs


def _basis(most: int) -> state.Basis:
    weight, pull, mean = np.zeros((3, most))
    gram, covariance = np.zeros((2, most + 3, most))  # The kernel reads four lines at a time.
    return state.Basis(_integers(most), weight, pull, gram, mean, covariance)


def _integers(count: int) -> np.ndarray:
    return np.zeros(count, dtype=np.int64)


def _zeros(*shape: int, dtype: np.dtype | type = np.float64) -> np.ndarray:
    """Return zeros that are aligned to a cache line, so that no vector load straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, dtype=np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def _graph(layout: Layout, X: np.ndarray, targets: np.ndarray) -> state.Graph:
    by_column, attention = screening.attention(X, targets), np.zeros(len(layout.inputs))
    np.maximum.at(attention, np.array(layout.column_input, dtype=np.int64), by_column)
    direction = np.array([0, *layout.directions], dtype=np.float64)
    return state.Graph(
        units=layout.units,
        outputs=layout.outputs,
        fan_in=layout.fan_in,
        first=layout.target_starts,
        layer=layout.layers,
        input_of=np.array([0, *layout.column_input], dtype=np.int64),
        widths=np.unique(layout.input_widths).astype(np.int64),
        width_class=np.unique(layout.input_widths, return_inverse=True)[1].astype(np.int64),
        forced=np.array(layout.forced, dtype=bool),
        pinned=layout.pinned,
        n_forced=sum(layout.forced) + int(layout.pinned.sum()),
        direction=direction,
        monotone=np.flatnonzero(direction),
        main_outputs=layout.main_outputs,
        neighbours=screening.neighbours(X, by_column),
        attention=attention,
        all_attention=float(attention @ layout.input_widths),
        columns=1 + np.argsort(layout.column_input, kind="stable"),
        first_column=np.cumsum([0, *layout.input_widths], dtype=np.int64),
    )
