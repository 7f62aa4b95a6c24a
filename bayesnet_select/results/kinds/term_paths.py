"""Which inputs have a path to a model's Deterministic, and whether it is linear in them."""

from dataclasses import dataclass, replace

import numpy as np

from bayesnet_select.families import Family
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.results.inputs.structures import Structures
from bayesnet_select.results.kinds.copies import is_linear_in
from bayesnet_select.results.kinds.term_graph import TermGraph
from bayesnet_select.results.prediction.predictor import spread_draws

_PROBED_DRAWS, _PROBED_ROWS = 8, 4


@dataclass(frozen=True, eq=False)
class Paths:
    """The paths that the model's own code adds to those in the networks' draws.

    The methods take one ``SparseDraws`` for each network, and their arrays are (chain, draw, input).
    """

    names: list[str]  # These are the inputs of all the networks.
    is_direct: np.ndarray  # By input, True if it reaches the variable without passing through a network.
    feeds: list[np.ndarray]  # By network, a matrix that is True where an input moves one of that network's.
    is_read: list[np.ndarray]  # By network, True for each output that the variable reads.
    is_linear: bool  # True if the variable is linear in X wherever the networks are.
    log_columns: set[str]

    @classmethod
    def of(cls, graph: TermGraph) -> "Paths":
        """Find the paths by shuffling one input or one output at a time, and seeing what changes."""
        X, rng, layouts = graph.X, np.random.default_rng(0), [one.draws.layout for one in graph.networks]
        rows, draws = np.arange(len(X)), spread_draws(graph.networks[0].draws.live.size.size, _PROBED_DRAWS)
        links, outputs = [graph.link(draw) for draw in draws], graph.outputs_at(draws)(X, rows)
        copies, fitted_X = graph.copies_at(X, rows), graph.network_inputs(X, rows)
        fitted = [link(rows, copies, one) for link, one in zip(links, outputs, strict=True)]

        def changes(copies: list[np.ndarray], outputs: np.ndarray) -> bool:
            cases = zip(links, outputs, fitted, strict=True)
            return any(_differs(link(rows, copies, one), before).any() for link, one, before in cases)

        owners, count = np.zeros(X.shape[1], dtype=int), len(graph.groups)
        for at, columns in enumerate(graph.groups.values()):
            owners[columns] = at
        is_direct = np.zeros(count, dtype=bool)
        feeds = [np.eye(count, len(one.inputs), dtype=bool) & (one is layouts[0]) for one in layouts]
        for at in range(count if graph.copies else 0):
            shuffled = np.where(owners == at, rng.permutation(X), X)
            is_direct[at] = changes(graph.copies_at(shuffled, rows), outputs)
            cases = zip(feeds, layouts, graph.network_inputs(shuffled, rows), fitted_X, strict=True)
            for fed, layout, after, before in cases:
                fed[at, np.array(layout.column_input)[_differs(after, before)]] = True
        shifts = np.eye(outputs.shape[-1])[:, None] * rng.standard_normal((len(X), 1))
        is_read = np.array([changes(copies, outputs + shift) for shift in shifts])
        ends = np.cumsum([one.outputs for one in layouts])[:-1]

        # A row's other data stay as they are, while its inputs and outputs take many independent values.
        size = 2 * (X.shape[1] + outputs.shape[-1]) + min(len(X), 500)
        mixed = X[rng.integers(len(X), size=(size, count))[:, owners], np.arange(X.shape[1])]
        free = rng.standard_normal((size, outputs.shape[-1]))
        is_linear = all(
            is_linear_in(
                np.hstack([mixed, free]),
                np.hstack(
                    [link(same, graph.copies_at(mixed, same), free), *graph.network_inputs(mixed, same)]
                ),
            )
            for link in links
            for same in np.repeat(rng.integers(len(X), size=(_PROBED_ROWS, 1)), size, axis=1)
        )
        encoders = filter(None, (one.draws.encoder for one in graph.networks))
        logs = {column for encoder in encoders for column in encoder.log_columns}
        return cls(list(graph.groups), is_direct, feeds, np.split(is_read, ends), is_linear, logs)

    def inclusion(self, lives: list[SparseDraws]) -> np.ndarray:
        """Return whether each input has a path to the variable."""
        return self.is_direct | self._of_inputs([live.inclusion for live in self._read(lives)])

    def can_bend(self, lives: list[SparseDraws]) -> np.ndarray:
        """Return whether each input passes through a unit, or through a curve of the model's own."""
        if not self.is_linear:
            return self.inclusion(lives)
        return self._of_inputs([live.bending(self.log_columns) for live in self._read(lives)])

    def frequencies(self, lives: list[SparseDraws]) -> np.ndarray:
        """Return each input's mean number of connections that lead to the variable."""
        pairs = zip(self.feeds, self._read(lives), strict=True)
        return np.sum([fed @ live.frequencies() for fed, live in pairs], axis=0)

    def structures(self, lives: list[SparseDraws]) -> Structures:
        return replace(
            Structures.of_network(lives[0], Family()),
            names=self.names,
            has_input=np.concatenate(self.inclusion(lives)),
            is_linear=~self.can_bend(lives).any(axis=-1).ravel(),
        )

    def _of_inputs(self, by_network: list[np.ndarray]) -> np.ndarray:
        """Carry a flag on each network's inputs back to the inputs that move them."""
        pairs = zip(by_network, self.feeds, strict=True)
        return np.any([flags.astype(np.float32) @ fed.T > 0 for flags, fed in pairs], axis=0)

    def _read(self, lives: list[SparseDraws]) -> list[SparseDraws]:
        """Drop the connections that lead only to outputs which the variable does not read."""
        kept = []
        for live, is_read in zip(lives, self.is_read, strict=True):
            layout = live.layout
            to_read = np.append(np.zeros(layout.units, dtype=bool), is_read)[layout.targets]
            units = live.any_by(np.where(to_read, layout.sources - layout.fan_in, -1), layout.units)
            counts = np.concatenate([units, np.broadcast_to(is_read, (*live.shape, len(is_read)))], axis=-1)
            is_kept = np.take_along_axis(counts, layout.targets[live.connections], axis=-1)
            kept.append(replace(live, connections=np.where(is_kept, live.connections, -1)))
        return kept


def _differs(after: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Return, by column, whether any row has changed by more than rounding."""
    return ~np.isclose(after, before, rtol=1e-12, atol=0, equal_nan=True).all(axis=0)
