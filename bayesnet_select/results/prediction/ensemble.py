"""Any estimator's prediction as a weighted mean of tanh networks, for the results that look inside them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesnet_select.compat.arviz import Trace, group
from bayesnet_select.data.messages import listed, quoted
from bayesnet_select.dense.bars.trace import SavedSearch
from bayesnet_select.families import Family, families_for
from bayesnet_select.network.clusters import NAMES
from bayesnet_select.network.connections import Layout
from bayesnet_select.network.draws import NetworkDraws
from bayesnet_select.network.priors import CappedSparsity
from bayesnet_select.network.sparse_draws import SparseDraws
from bayesnet_select.results.kinds import ArdFit, Fit
from bayesnet_select.results.prediction.bars import Member, members_of
from bayesnet_select.results.prediction.network import NetworkPredictor, NewRows
from bayesnet_select.results.record import FitRecord

_MOST_VALUES = 2_000_000


class _Dense(NamedTuple):
    """One network, in the two blocks of ``Layout.split``, but with only the ``columns`` that it reads."""

    columns: Sequence[int]
    hidden: np.ndarray  # (unit, 1 + column)
    output: np.ndarray  # (output, 1 + column + unit)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The draws behind ``predict``, with the training rows. It predicts one column: a class, or a target."""

    predictor: NetworkPredictor
    shares: np.ndarray  # Each draw has this share of the prediction.
    training: NewRows  # With a drift, their clusters are the blocks of time.
    row_weights: np.ndarray
    record: FitRecord
    finds_effects: bool = False  # True if ``predict`` tells a training row's cluster or time from X alone.
    column: int = -1

    @classmethod
    def of_network(cls, predictor: NetworkPredictor, record: FitRecord, finds_effects: bool) -> Ensemble:
        X, seen, count = predictor.draws.X, predictor.draws.observed, predictor.draws.live.size.size
        assert X is not None and seen is not None
        training = NewRows(X, seen.exposure, seen.clusters)
        return cls(predictor, np.full(count, 1 / count), training, seen.counts, record, finds_effects)

    @classmethod
    def of_search(cls, fit: Fit, prediction: str) -> Ensemble:
        saved = SavedSearch(fit.idata)
        members = members_of(saved, prediction)
        shares = np.array([member.share for member in members])
        return cls._of_dense(fit, [_from_search(saved, member) for member in members], shares)

    @classmethod
    def of_ard(cls, fit: ArdFit) -> Ensemble:
        networks = [
            _Dense(
                range(len(hidden)),
                np.column_stack([hidden_bias, hidden.T]),
                np.column_stack([bias, np.zeros((len(bias), len(hidden))), output.T]),
            )
            for hidden_bias, hidden, bias, output in zip(*fit.weights(), strict=True)
        ]
        return cls._of_dense(fit, networks, np.full(len(networks), 1 / len(networks)))

    @classmethod
    def _of_dense(cls, fit: Fit, networks: list[_Dense], shares: np.ndarray) -> Ensemble:
        record, (X, row_weights) = fit.record, _training_rows(fit.idata)
        assert record is not None
        units, outputs = max(len(one.hidden) for one in networks), len(networks[0].output)
        layout = Layout.build(record.encoder.columns, units, outputs, record.groups)
        family = families_for("classification")[0] if record.labels else Family()
        # Predictions do not read the prior or the weights' scale.
        draws = NetworkDraws("net", layout, CappedSparsity(), 1.0, _sparse(layout, networks), X, family)
        return cls(NetworkPredictor(draws), shares, NewRows(X), row_weights, record)

    def for_label(self, label: Any) -> Ensemble:
        """Return the ensemble for one class, or one of several targets. None stands for the last."""
        names, labels = self.names, self.record.labels
        if label is None:
            return replace(self, column=len(names) - 1)
        if labels is None and len(names) == 1:
            raise ValueError(
                "label names a class or one of several targets, and this fit has neither. Leave it out."
            )
        try:
            column = (
                names.index(str(label)) if labels is None or str(label) in names else labels.codes([label])[0]
            )
        except (TypeError, ValueError):
            raise ValueError(f"label is {quoted(label)}, but must be one of {listed(names)}.") from None
        return replace(self, column=int(column))

    @property
    def draws(self) -> NetworkDraws:
        return self.predictor.draws

    @property
    def names(self) -> list[str]:
        return self.draws.family.prediction_names(self.record.outputs)

    @property
    def meaning(self) -> str:
        """What is predicted, in a few words."""
        family, name = self.draws.family, self.names[self.column]
        if family.has_classes:
            return f"probability of {'class ' * name.lstrip('-').isdigit()}{name}"
        return name if family.link.gives_probability else f"predicted {name}"

    @cached_property
    def connections(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every connection that is on in a draw: the draw, the connection and its weight."""
        live = self.draws.live
        connections, weights = (one.reshape(len(self.shares), -1) for one in (live.connections, live.weights))
        return np.nonzero(connections >= 0)[0], connections[connections >= 0], weights[connections >= 0]

    @property
    def ceiling(self) -> float | None:
        return None if self.draws.observed is None else self.draws.family.ceiling(self.draws.observed)

    def parameters(self, draws: Any) -> dict[str, np.ndarray]:
        """Return the family's parameters in some draws, without the random effects."""
        return {name: values[draws] for name, values in self.draws.by_draw.items() if name not in NAMES}

    def in_own_units(self, mean: Any) -> Any:
        centre, scale = self.predictor.scaling
        return centre + scale * mean

    def mean(self, rows: NewRows) -> np.ndarray:
        """Return what ``predict`` or ``predict_proba`` gives for these rows."""
        step = max(_MOST_VALUES // (len(self.shares) * len(self.names)), 1)
        chunks = (slice(start, start + step) for start in range(0, len(rows.X), step))
        by_draw = (self.predictor.by_draw(rows.moved(rows.X[some], some)) for some in chunks)
        return np.concatenate([self.shares @ values[..., self.column] for values in by_draw])


def _training_rows(idata: Trace) -> tuple[np.ndarray, np.ndarray]:
    data = group(idata, "constant_data")
    return data["X"].transpose("row", "column").values, data["row_weights"].values


def _from_search(saved: SavedSearch, member: Member) -> _Dense:
    hidden, output = member.weights.hidden.T, member.weights.output.T
    if len(hidden):  # A logistic unit is (1 + tanh(x / 2)) / 2.
        hidden, halves = hidden / 2, output[:, 1:] / 2
        shortcuts = np.zeros((len(output), len(member.columns)))
        output = np.column_stack([output[:, 0] + halves.sum(axis=1), shortcuts, halves])
    if saved.classes is None:
        output = output * saved.data["target_scale"].values[:, None]
        output[:, 0] += saved.data["target_mean"].values
    else:  # BARS fixes the last class's logit at 0, where a single logit of ours is the last class's.
        output = -output if saved.classes == 2 else np.pad(output, [(0, 1), (0, 0)])
    return _Dense(member.columns, hidden, output)


def _sparse(layout: Layout, networks: list[_Dense]) -> SparseDraws:
    shape = 1, len(networks), max(one.hidden.size + one.output.size for one in networks)
    live = SparseDraws(layout, np.full(shape, -1, dtype=np.int32), np.zeros(shape))
    unit_starts, output_starts = np.split(layout.target_starts[:-1, None], [layout.units])
    for draw, (columns, hidden, output) in enumerate(networks):
        sources, units = np.r_[0, 1 + np.array(columns, dtype=int)], np.arange(len(hidden))
        connections = _flat(
            [unit_starts[units] + sources, output_starts + np.r_[sources, layout.fan_in + units]]
        )
        weights = _flat([hidden, output])
        order = np.argsort(connections)[weights[np.argsort(connections)] != 0]
        live.connections[0, draw, : len(order)] = connections[order]
        live.weights[0, draw, : len(order)] = weights[order]
    return live


def _flat(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return np.concatenate([block.ravel() for block in blocks])
