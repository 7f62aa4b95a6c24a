"""A family's term on a network. The kernel evaluates these itself; any other on ``net.output`` works too."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Variable

from bayesnet_select.checks import check_positive
from bayesnet_select.data.axes import check_row_order
from bayesnet_select.data.observed import ROW_DATA, Observed, Slope, with_drift
from bayesnet_select.data.row_data import (
    checked_clusters,
    checked_exposure,
    checked_times,
    column_of,
    refuse_rows,
)
from bayesnet_select.families.base import Family, Parameters
from bayesnet_select.families.regression import shaped_linearly
from bayesnet_select.network import settings
from bayesnet_select.network.clusters import add_effects, effect_dims, effect_on_rows, slopes_on
from bayesnet_select.network.constraints import check_monotone
from bayesnet_select.network.drift import add_drift
from bayesnet_select.network.inputs import before_plain, current_value, plain
from bayesnet_select.network.marks import claim, marked


@dataclass(eq=False)
class Likelihood:
    """A built-in term of a model, and what it was made from."""

    family: Family
    term: Any
    y: Any
    row_data: dict[str, Any]  # These are the pm.Data of the weights, exposure and clusters that were given.
    given: Parameters
    sampled: Parameters  # The family's parameters come first, and then those of any clusters.
    constants: tuple[float, ...]
    slopes: tuple[Slope, ...]
    times: np.ndarray | None  # These are the times of a drift's blocks.

    @classmethod
    def add(cls, net: Any, family: Family, name: str, y: Any, weights: Any, more: Parameters) -> Likelihood:
        given, y = {key: checked_scalar(key, more[key]) for key in family.given}, plain(y)
        data = checked_arguments(net, family, name, y, weights, more)
        if family.lacks_shape and isinstance(net.X, SharedVariable):
            family = shaped_linearly(family, data, current_value(net.X))
        family = family.suited_to(data)
        # Every check has passed, so a mistake leaves nothing behind in the model.
        model, constants = pm.modelcontext(None), family.constants(data)
        row_data = {key: pm.Data(f"{name}_{key}", values) for key, values in data.row_data.items()}
        sampled, dims = (
            dict(family.priors(name, constants)),
            effect_dims(model.name_for(name), data, family, net.layout),
        )
        sampled |= (
            add_effects(name, dims) if data.times is None else add_drift(name, data.times, dims["drift"])
        )
        for variable in sampled.values():
            claim(variable, net.name)
        output = net.output
        if "exposure" in row_data:
            output = _plus(output, pm.math.log(row_data["exposure"]), net.layout.outputs)
        if "clusters" in row_data:
            effect = effect_on_rows(sampled, row_data["clusters"], net.X, data.slopes)
            output = _plus(output, effect, net.layout.outputs)
        full, is_observed = model.name_for(name), family.is_observed(weights)
        symbolic = {key: marked(one, full, key) for key, one in given.items() if isinstance(one, Variable)}
        if not isinstance(
            y, Variable
        ):  # A trace keeps the y of an observed variable, but not of a Potential.
            y = data.y if is_observed else pm.Data(f"{name}_y", data.y)
        seen, parameters = y if is_observed else marked(y, full, "y"), {**sampled, **given, **symbolic}
        term = family.observe(
            name, output, seen, row_data.get("row_weights"), parameters, shape=net.X.shape[0]
        )
        y_name = before_plain(y).name if isinstance(y, Variable) else None
        described = family, y_name, list(sampled), constants, given, data
        settings.record(model, f"{name}_settings", settings.of_likelihood(full, net.name, *described))
        return cls(family, term, y, row_data, given, sampled, constants, data.slopes, data.times)

    def current_data(self, outputs: int, rows: int) -> Observed:
        """Return the term's data as the model holds them now, after any ``pm.set_data``."""
        weights, exposure, codes = (_held(self.row_data.get(key)) for key in ROW_DATA)
        data = _checked_rows(checked_targets(self.family, self.y, outputs, rows), weights, exposure)
        if codes is None:
            return data
        count = self.sampled["intercepts"].type.shape[0] if self.times is None else len(self.times)
        codes = column_of(codes, "clusters", rows)
        wanted = f"the model's clusters are numbered from 0 to {count - 1}. Build it anew for others"
        refuse_rows(codes, ~codes.isin(range(count)), "The cluster", wanted)
        labels = tuple(map(str, range(count)))
        return data._replace(
            clusters=codes.to_numpy(np.int64), cluster_labels=labels, slopes=self.slopes, times=self.times
        )


def _plus(output: Any, shift: Any, outputs: int) -> Any:
    """Add a shift to the network's output. One number for each row goes to the first output alone."""
    return output + (shift if shift.ndim == output.ndim else shift[:, None] * np.eye(1, outputs))


def checked_arguments(
    net: Any, family: Family, name: str, y: Any, weights: Any, more: Parameters
) -> Observed:
    exposure, clusters, drift = more.get("exposure"), more.get("clusters"), more.get("drift")
    if clusters is not None and drift is not None:
        raise ValueError("A term takes clusters or a drift, and not both. Leave one of them out.")
    if isinstance(drift, Variable):
        raise ValueError("drift must be an array, with the time of each row.")
    if isinstance(exposure, Variable) or isinstance(clusters, Variable):
        raise ValueError(
            f"exposure and clusters must be arrays. The term makes {name}_exposure and {name}_clusters, "
            "which pm.set_data can replace."
        )
    check_row_order(
        net.row_labels, y=y, row_weights=weights, exposure=exposure, clusters=clusters, drift=drift
    )
    rows = len(current_value(net.X)) if isinstance(net.X, SharedVariable) else None
    data = _checked_rows(checked_targets(family, y, net.layout.outputs, rows), _held(weights), exposure)
    slopes = slopes_on(more.get("cluster_slopes", ()), net.layout.columns)
    check_monotone(net.layout, family, slopes)
    if clusters is None:
        if slopes:
            raise ValueError("cluster_slopes needs clusters. Give those too, or leave it out.")
        return (
            data if drift is None else with_drift(data, checked_times(column_of(drift, "drift", len(data.y))))
        )
    codes, labels = checked_clusters(column_of(clusters, "clusters", len(data.y)))
    return data._replace(clusters=codes, cluster_labels=labels, slopes=slopes)


def checked_scalar(name: str, value: Any) -> Any:
    """Accept a positive number, or a scalar variable of the model."""
    if not isinstance(value, Variable):
        return check_positive(name, value)
    if value.ndim:
        raise ValueError(f"A {name} that is a variable of the model must be a scalar.")
    return plain(value)


def check_target(family: Family, y: pd.DataFrame, what: str) -> None:
    """Refuse a target that the family cannot take, and name the column and the row."""
    values = y.to_numpy(float)
    if invalid := family.invalid_targets(values[:, 0] if family.y_columns == 1 else values):
        for at, bad in enumerate(invalid[0].reshape(values.shape).T):
            refuse_rows(y.iloc[:, at].rename(y.columns[at] or None), bad, what, invalid[1])


def _held(values: Any) -> Any:
    return current_value(values) if isinstance(values, Variable) else values


def checked_targets(family: Family, y: Any, outputs: int, rows: int | None) -> np.ndarray:
    try:
        y = np.asarray(_held(y), dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("y must hold numbers. Number the classes from 0, or use BNNClassifier.") from None
    if y.ndim != family.y_columns:
        raise ValueError(f"y must have one value for each row, but its shape is {y.shape}.")
    if rows is not None and len(y) != rows:
        raise ValueError(f"X has {rows} rows but y has {len(y)}. Give one target for each row.")
    if not np.isfinite(y).all():
        place = np.argwhere(~np.isfinite(y))[0]
        raise ValueError(f"y holds {y[*place]} in row {place[0]}. Drop the rows without a usable target.")
    check_target(family, pd.DataFrame(y, columns=[""] * family.y_columns), "y")
    return family.typed_target(y, outputs)


def _checked_rows(y: np.ndarray, weights: Any, exposure: Any) -> Observed:
    if weights is not None:
        weights = np.asarray(weights, dtype=np.float64)
        if weights.shape != (len(y),) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError(f"row_weights must be {len(y)} finite numbers of at least 0, one for each row.")
    if exposure is not None:
        exposure = checked_exposure(column_of(exposure, "exposure", len(y)))
    return Observed(y, weights, exposure)
