"""The trace of a sparse network: an estimator's, or what ``pm.sample`` returned."""

from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.compat.arviz import group, group_names
from bayesnet_select.network.draws import NetworkDraws, network_names
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.results.diagnostics.baseline import baseline_faults
from bayesnet_select.results.diagnostics.mixing import indicator_errors
from bayesnet_select.results.diagnostics.network import network_verdict
from bayesnet_select.results.fit import SelectingFit
from bayesnet_select.results.inputs.bayes_factors import network_factors
from bayesnet_select.results.inputs.partial_dependence import moved_by
from bayesnet_select.results.inputs.selection import SURE_OUTPUT, outputs_named
from bayesnet_select.results.inputs.structures import Structures
from bayesnet_select.results.prediction.predictor import Predictor
from bayesnet_select.results.verdict import Verdict

POPULATION = "population"  # This group of a trace has the survey weights, if the fit used more even ones.
_PRIOR_DRAWS = 10_000
_PRIOR_CELLS = 20_000_000  # This caps the number of prior draws times the number of connections.
_SHARING_DRAWS = 2000
_RANKING_DRAWS = 40
_SETTLED = 0.95  # The chains have no room to disagree on a higher inclusion.
LOST_ROWS = (
    "The trace no longer holds the rows that it was sampled on, so it gives no effects or scores. "
    "After pm.set_data, pass predictions=True to sample_posterior_predictive, which keeps them."
)


class _TimePaths(NamedTuple):
    """How the time's column reaches the first output in some of the draws. Arrays are (chain, draw)."""

    row: str  # This names its row of the relevance table.
    has_path: np.ndarray  # True if it does so through the network.
    is_in: np.ndarray  # True if it does so through the network or a material drift.
    weights: np.ndarray


class NetworkFit(SelectingFit):
    described_as = "a sparse network"
    method = "sparse Bayesian neural network"
    ranked_by = ("inclusion", "frequency")

    @cached_property
    def draws(self) -> NetworkDraws:
        return NetworkDraws.from_trace(self.idata, self.network)

    @property
    def output_names(self) -> tuple[str, ...]:
        draws = self.draws
        if draws.family.name is None and draws.layout.outputs > 1:  # No family says what they stand for.
            return draws.given_names if self.output is None else ()
        return draws.family.outputs

    @property
    def given_names(self) -> tuple[str, ...]:
        given = self.draws.given_names
        return given if len(given) == len(self.output_names) else self.output_names

    @cached_property
    def forced(self) -> list[str]:
        if self.output is None:
            return super().forced
        return list(compress(self.draws.layout.inputs, self.draws.layout.forced))

    @cached_property
    def _counted_draws(self) -> SparseDraws:
        return self._counted(self.draws.live)

    def _counted(self, live: SparseDraws) -> SparseDraws:
        return live if self.output is None else live.towards(self.output)

    @property
    def _log_columns(self) -> set[str]:
        encoder = self.record.encoder if self.record else self.draws.encoder
        return encoder.log_columns if encoder else set()

    def _table(self) -> pd.DataFrame:
        layout, live, reach = self.draws.layout, self._counted_draws, 1.0
        if self.output is not None:  # Every prior treats the outputs alike, and the inputs nearly so.
            before = self._prior_draws
            reach = self._counted(before).inclusion.sum() / max(before.inclusion.sum(), 1) or 1.0
        prior = self.draws.prior.prior_inclusion(layout) * reach
        factors, bounds = network_factors(self.draws, np.concatenate(live.inclusion), prior, reach)
        columns = {
            "inclusion": live.inclusion.mean(axis=(0, 1)),
            "mcse": indicator_errors(live.inclusion),
            "prior_inclusion": prior,
            "bayes_factor": factors,
            "nonlinear": live.bending(self._log_columns).mean(axis=(0, 1)),
            "frequency": live.frequencies(),
            "bound": bounds.astype("int8"),
        }
        table = pd.DataFrame(columns, index=list(layout.inputs))
        if self.output is None and self.output_names[1:]:
            paths = {
                name: self.for_output(name)._counted_draws.inclusion.mean(axis=(0, 1))
                for name in self.output_names
            }
            chances = pd.DataFrame(paths, table.index).div(table["inclusion"].clip(1e-300), axis=0)
            table["output"] = pd.Series(
                [outputs_named(row) for _, row in chances.iterrows()], table.index, object
            )
        return table

    @property
    def drift_chance(self) -> float | None:
        return self.draws.drift_chance if self.has_rows else None

    @cached_property
    def _time_paths(self) -> _TimePaths | None:
        """The paths from the time's column, unless a drift adds nothing to those through the network."""
        if self.output or not self.time_inputs or (found := self.draws.material_drift) is None:
            return None
        (few, is_material, weights), row = found, self.time_inputs[0]
        is_time = np.isin(self.draws.layout.inputs, row)
        has_path = np.asarray(self._counted(few.live).inclusion[..., is_time].any(axis=-1))
        # A trend can pass between the network and the drift, so that neither alone is sure.
        is_in, weights = has_path | is_material.reshape(has_path.shape), weights.reshape(has_path.shape)
        adds = np.average(is_in, weights=weights) > self._counted_draws.inclusion[..., is_time].any(-1).mean()
        return _TimePaths(row, has_path, is_in, weights) if adds else None

    @cached_property
    def structures_with_drift(self) -> Structures:
        if (paths := self._time_paths) is None or paths.row not in self.structures.names:
            return self.structures
        # The drift was judged in evenly spaced draws, each of which stands for those that follow it.
        length = self.draws.live.shape[1]
        judged = np.arange(length) * paths.is_in.shape[1] // length
        has_input, weights = self.structures.has_input.copy(), paths.weights[:, judged].ravel()
        has_input[:, self.structures.names.index(paths.row)] = paths.is_in[:, judged].ravel()
        return replace(self.structures, has_input=has_input, shares=weights / weights.sum())

    @property
    def inclusion_by_chain(self) -> pd.DataFrame:
        """Each input's inclusion as each chain alone gives it, with a column for each chain."""
        table = pd.DataFrame(self._counted_draws.inclusion.mean(axis=1).T, list(self.draws.layout.inputs))
        if paths := self._time_paths:
            table.loc[paths.row] = np.average(paths.is_in, axis=1, weights=paths.weights)
        return table

    def _with_drift(self, table: pd.DataFrame) -> pd.DataFrame:
        """Count a material drift as a path from the time's column to the first output."""
        if self._time_paths is not None:
            row, has_path, is_in, weights = self._time_paths
            chance = np.average(is_in, weights=weights)
            table.loc[row, ["inclusion", "mcse"]] = chance, indicator_errors(is_in[..., None])[0]
            prior = (1 + table["prior_inclusion"][row]) / 2  # The drift alone starts from even odds.
            resolved = min(chance, 1 - 3 / max(is_in.size, 6))
            if prior < 1:
                factor = resolved / (1 - resolved) * (1 - prior) / prior
                table.loc[row, ["prior_inclusion", "bayes_factor", "bound"]] = (
                    prior,
                    factor,
                    int(resolved < chance),
                )
            if "output" in table and "level" not in table.at[row, "output"].split(" and "):
                also = f" and {table.at[row, 'output']}" * bool(has_path.mean() >= SURE_OUTPUT)
                table.at[row, "output"] = "level" + also
        return table

    def _untied(self, table: pd.DataFrame) -> pd.DataFrame:
        """Order the inputs whose inclusion is exactly 1 by the size of their effect."""
        sure = table.index[table["inclusion"] == 1]
        if len(sure) < 2 or not self.has_rows:
            return table
        predictor = self.predictor_with(_RANKING_DRAWS)
        sizes = {name: moved_by(predictor, name, pairs=300).mean() for name in sure}
        return table.loc[[*sorted(sure, key=lambda name: -sizes[name]), *table.index[len(sure) :]]]

    @property
    def interruption(self) -> str | None:
        is_cut = self.record is not None and self.record.interrupted
        return (
            f"The run was interrupted after {self.draw_shape[1]:,} draws of each chain." if is_cut else None
        )

    def verdict(self) -> Verdict:
        """Judge every network in the trace, unless one is named."""
        names = [self.network] if self.network else network_names(self.idata)
        fits = (
            [self]
            if len(names) == 1 and self.output is None
            else [NetworkFit(self.idata, name) for name in names]
        )
        settled = [row for row in self.time_inputs if self.table.at[row, "inclusion"] > _SETTLED]
        verdict = network_verdict(self.idata, [fit.draws for fit in fits], settled)
        judged = [fit for fit in fits if fit.has_rows and fit.draws.observed is not None]
        return verdict.with_faults(
            self.doubts + [one for f in judged for one in baseline_faults(f, f.draws.family.advice_if_flat)]
        )

    @cached_property
    def structures(self) -> Structures:
        return Structures.of_network(self._counted_draws, self.draws.family, self._log_columns)

    @cached_property
    def prior_structures(self) -> Structures:
        return Structures.of_network(self._counted(self._prior_draws), self.draws.family, self._log_columns)

    @cached_property
    def _prior_draws(self) -> SparseDraws:
        layout = self.draws.layout
        count = int(np.clip(_PRIOR_CELLS // layout.n_connections, 200, _PRIOR_DRAWS))
        return SparseDraws.of(layout, self.draws.prior.draw(layout, count, np.random.default_rng(0))[None])

    def sharing(self, inputs: list[int]) -> np.ndarray:
        layout, live = self.draws.layout, self._counted(self.draws.thinned(_SHARING_DRAWS).live)
        place = pd.Index(inputs, dtype=int).get_indexer(pd.Index(layout.owners))
        feeds = live.any_by(
            np.where(place < 0, -1, layout.targets * len(inputs) + place), layout.units * len(inputs)
        )
        feeds = feeds.reshape(live.size.size, layout.units, len(inputs)).astype(np.float32)
        return (feeds.swapaxes(1, 2) @ feeds > 0).mean(axis=0)

    @property
    def has_rows(self) -> bool:
        return self.draws.X is not None and len(self.draws.X) > 0

    def predictor_with(self, most: int) -> Predictor:
        if self.draws.lost_rows:
            raise ValueError(LOST_ROWS)
        if not self.has_rows:
            raise ValueError(
                "The trace holds no rows of X. Give SparseNetwork an array, a DataFrame or a pm.Data."
            )
        predictor = Predictor.of_network(self.draws, self.record, most)
        predictor = predictor if self.output is None else predictor.for_output(self.output)
        population = self.draws.population
        if POPULATION in group_names(self.idata):
            population = group(self.idata, POPULATION)["weights"].values
        if population is None:
            return predictor
        return replace(predictor, row_weights=population, fitted_weights=predictor.row_weights)

    def loo_obstacle(self) -> str | None:
        if self.draws.lost_rows:
            return LOST_ROWS
        if self.draws.observed is None or not self.has_rows:
            return (
                "loo needs a built-in likelihood, with X and y in the trace. For an observed variable of "
                "your own, call loo with var_name=."
            )
        if self.output:
            return "Scores are those of the likelihood. Leave out the output."
        lacking = {*self.draws.family.given, *self.draws.family.sampled} - set(self.draws.parameters)
        return f"The trace does not hold {min(lacking)}. Make it a pm.Deterministic." if lacking else None
