"""A hand-written model's results on one of its Deterministics, in place of the network's raw output."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

from bayesnet_select.compat.arviz import Trace, trace_of
from bayesnet_select.data.grouping import as_list
from bayesnet_select.data.messages import quoted, suggestion
from bayesnet_select.families import Family
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.results.diagnostics.mixing import indicator_errors
from bayesnet_select.results.inputs.structures import Structures
from bayesnet_select.results.kinds.network import NetworkFit
from bayesnet_select.results.kinds.term_graph import TermGraph, followed_networks
from bayesnet_select.results.kinds.term_paths import Paths
from bayesnet_select.results.prediction.predictor import Predictor, spread_draws
from bayesnet_select.results.verdict import Verdict

_PRIOR_DRAWS, _PRIOR_CELLS = 4000, 20_000_000  # The cells are draws times connections.


@dataclass(frozen=True, eq=False)
class TermFit(NetworkFit):
    """A network's fit in which effects, shapes and inclusion all refer to one variable of the model."""

    graph: TermGraph = field(kw_only=True)

    @property
    def output_names(self) -> tuple[str, ...]:
        return ()

    @property
    def given_names(self) -> tuple[str, ...]:
        return ()

    def with_data(self, *names: Any) -> "TermFit":
        graph, data = self.graph, [one.name for one in self.graph.model.data_vars]
        asked = dict.fromkeys(one for one in names if isinstance(one, str))
        if not (varied := [name for name in asked if name in data and name not in graph.table.codings]):
            return self
        wider = TermGraph(graph.networks[0], graph.model, graph.variable, graph.not_copied, tuple(varied))
        return replace(self, graph=wider)

    def predictor_with(self, most: int) -> Predictor:
        """Its X ends with each row's number, so that a row keeps its own offset wherever it is copied."""
        raw, name = self.graph.table, self.graph.name
        evaluate = self.graph.at_draws(spread_draws(self.draws.live.size.size, most))

        def by_draw(X: np.ndarray) -> np.ndarray:
            return evaluate(X[:, :-1], X[:, -1].astype(int))

        def linear(X: np.ndarray) -> np.ndarray:
            """The variable has no link function, so its shapes are judged on its own scale."""
            return by_draw(X).swapaxes(0, 1)

        X = np.column_stack([raw.X, np.arange(len(raw.X))])
        count = by_draw(X[:2]).shape[-1]
        names = [name] if count == 1 else [f"{name}[{at}]" for at in range(count)]
        return replace(raw, by_draw=by_draw, linear=linear, X=X, y=None, outputs=names, family=Family())

    @cached_property
    def _paths(self) -> Paths:
        with np.errstate(all="ignore"):  # The probes may take a logarithm or a root outside its domain.
            return Paths.of(self.graph)

    @cached_property
    def _live(self) -> list[SparseDraws]:
        return [one.draws.live for one in self.graph.networks]

    @cached_property
    def structures(self) -> Structures:
        return self._paths.structures(self._live)

    @cached_property
    def prior_structures(self) -> Structures:
        rng, draws = np.random.default_rng(0), [one.draws for one in self.graph.networks]
        count = int(
            np.clip(_PRIOR_CELLS // max(one.layout.n_connections for one in draws), 200, _PRIOR_DRAWS)
        )
        return self._paths.structures(
            [SparseDraws.of(one.layout, one.prior.draw(one.layout, count, rng)[None]) for one in draws]
        )

    def _table(self) -> pd.DataFrame:
        """Return the network's table, but for inputs that reach the variable otherwise than its output."""
        paths, own = self._paths, len(self.draws.layout.inputs)
        table = super()._table().reindex(paths.names, fill_value=0)
        table["frequency"] = paths.frequencies(self._live)
        table["nonlinear"] = paths.can_bend(self._live).mean(axis=(0, 1))
        is_in, count = paths.inclusion(self._live), self.draws.live.size.size
        inclusion, prior = is_in.mean(axis=(0, 1)), self.prior_structures.has_input.mean(axis=0)
        after, before = (one.clip(0.5 / count, 1 - 0.5 / count) for one in (inclusion, prior))
        is_open = (prior > 0) & (prior < 1)
        columns = {
            "inclusion": inclusion,
            "mcse": indicator_errors(is_in),
            "prior_inclusion": prior,
            "bayes_factor": np.where(is_open, after / (1 - after) * (1 - before) / before, 1.0),
            "bound": (is_open * np.sign(inclusion - after)).astype("int8"),
        }
        differs = paths.is_direct | (np.arange(len(table)) >= own)
        differs[:own] |= (is_in[..., :own] != self.draws.live.inclusion).any(axis=(0, 1))
        return table.assign(**{key: np.where(differs, one, table[key]) for key, one in columns.items()})

    @property
    def inclusion_by_chain(self) -> pd.DataFrame:
        return pd.DataFrame(self._paths.inclusion(self._live).mean(axis=1).T, self._paths.names)

    def _untied(self, table: pd.DataFrame) -> pd.DataFrame:
        return table if self.graph.doubtful else super()._untied(table)

    def ever_uses(self, name: str) -> bool:
        """An input that may have a path of unknown form is measured too, which says why it cannot be."""
        return super().ever_uses(name) or any(
            one in self.graph.doubtful for one in self.predictor.members(name)
        )

    def sharing(self, inputs: list[int]) -> np.ndarray:
        """Outside one network, any two inputs that can bend the variable can also interact."""
        if self._paths.is_linear and len(self._live) == 1:
            return super().sharing(inputs)
        bends = np.concatenate(self._paths.can_bend(self._live))[:, inputs].astype(float)
        return bends.T @ bends / len(bends)

    def loo_obstacle(self) -> str:
        return "Scores are those of the likelihood. Pass the trace itself."

    def verdict(self) -> Verdict:
        return NetworkFit(self.idata).verdict()


def in_terms_of(
    idata: Trace, name: str, model: Any = None, network: str | None = None, *, not_copied: Iterable[str] = ()
) -> TermFit:
    """Pass this in place of the trace, for effects, curves, contrasts and a report on this Deterministic.

    The variable must follow the output of one or more networks, row by row. An input of any of them moves it
    along every path: through each network, through its ``pm.Data``, and through any array that copies the
    input's column. All else stays as each training row had it when the model was sampled.

    ``contrast`` and ``effect_curve`` also take the name of any ``pm.Data`` with a value for each row.
    ``network`` chooses whose units and connections are shown, and by default it is the first.
    ``not_copied`` names inputs that no other array of the model is made from, however alike they look.
    """
    model = pm.modelcontext(model)
    known = {one.name: one for one in model.deterministics}
    if name not in known:
        raise ValueError(f"The model has no Deterministic named {quoted(name)}. {suggestion(name, known)}")
    apart = list(map(str, as_list(not_copied)))
    fit = term_fit(trace_of(idata), model, known[name], network, apart)
    for one in apart:
        fit.graph.table.coding(one)  # This refuses a name that is no input.
    return fit


def term_fit(
    idata: Trace, model: Any, variable: Any, network: str | None, not_copied: Iterable[str] = ()
) -> TermFit:
    """Return the fit in terms of any named tensor of the model."""
    names = [network] if network else [net.name for net in followed_networks(model, variable)]
    if not names:
        raise ValueError(f"{quoted(variable.name)} does not follow the output of any network.")
    fits = [NetworkFit(idata, name) for name in names]
    fit = next((one for one in fits if one.has_rows), fits[0])
    return TermFit(idata, fit.draws.name, graph=TermGraph(fit, model, variable, list(not_copied)))
