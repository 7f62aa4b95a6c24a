"""Decides what a fit assumes of its rows: clusters, a drift in time, or that the data must count for less."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet_select.auto import stiff
from bayesnet_select.auto.evidence import LEAST_FACTOR
from bayesnet_select.auto.rows import COPIES, GIVEN, LEAST_ROWS, Dependence, RowSearch
from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.groups_of_rows import RowLayout
from bayesnet_select.data.messages import DataWarning
from bayesnet_select.data.observed import Observed, with_drift
from bayesnet_select.data.row_data import checked_clusters
from bayesnet_select.data.training import Assumptions


class Request(NamedTuple):
    """What the user said of the rows, and what the estimator can do about it."""

    given: Dependence | None
    denied: Collection[str]  # It holds "clusters" or "time" if that argument was False.
    wanted: Collection[str]  # These inputs are forced in or grouped, so they are never left out as ids.
    counts_copies: bool  # True if the user says that a row counts as often as it occurs.
    can_model: bool  # True if the estimator has random effects.
    has_slopes: bool  # True if it gives clusters the random slopes that the data ask for.
    monotone: Collection[str]  # Random effects that follow one of these inputs would break its constraint.


def assume(
    table: pd.DataFrame,
    observed: Observed,
    classes: int,
    request: Request,
    encode: Callable[[dict[str, str]], tuple[InputEncoder, np.ndarray]],
) -> tuple[InputEncoder, np.ndarray, Observed, Assumptions]:
    """Encode the table without its ids, and return that with the rows' clusters or blocks of time.

    ``encode`` takes the inputs to leave out, each with its reason.
    """
    given, layout = request.given, RowLayout(table)
    keys = layout.keys(request.wanted) if len(table) >= LEAST_ROWS else []
    ids = [key.name for key in keys if key.is_id]
    if given and given.column and not given.is_time and given.column not in request.wanted:
        ids.append(given.column)
    is_provisional = bool(ids) or any(key.is_serial for key in keys)
    with warnings.catch_warnings(action="ignore" if is_provisional else None, category=DataWarning):
        encoder, X = encode(dict.fromkeys(ids, "id"))
    search = RowSearch(table, layout, X, encoder, observed, stiff.responses(observed, classes))
    found = search.found(keys) if len(table) >= LEAST_ROWS else []
    found = [one for one in found if not (one.source == COPIES and request.counts_copies)]
    # Copies leave a random effect no noise to be told from, so they only make the data count for less.
    unused = (*request.denied, given and given.kind)
    allowed = [one for one in found if one.kind not in unused and one.source != COPIES]
    allowed = [one for one in allowed if one.column not in request.monotone]
    modelled = (given or next(iter(allowed), None)) if request.can_model else None

    left_out = {key.name: "id" for key in keys if key.is_named and "clusters" not in request.denied}
    if (clusters := modelled or given) and clusters.column and (clusters.column in ids or clusters.is_label):
        left_out[clusters.column] = "clusters"
    if is_provisional:
        encoder, X = encode(left_out)

    # A drift stands for whatever neighbouring rows share, so nothing is measured beside it.
    others = (
        []
        if modelled and modelled.is_time
        else [one for one in (given, *found) if one and one is not modelled]
    )
    effects = [(search.design_effect(one, modelled, request.has_slopes), one) for one in others]
    effects = sorted((pair for pair in effects if pair[0] > LEAST_FACTOR), key=lambda pair: -pair[0])
    factor, cause = next((pair for pair in effects if pair[1].kind not in request.denied), (1.0, None))
    doubts = [
        f"The fit overrates its evidence about {effect / factor:.0f}-fold, since {one.described}. So an "
        f"input that does not matter can be a finding. Leave out {one.kind}=False (--{one.kind} none)."
        for effect, one in effects
        if one.kind in request.denied and effect > LEAST_FACTOR * factor
    ]
    assumptions = Assumptions(factor=factor, cause=cause.described if cause else "", doubts=doubts[:1])
    if modelled is None:
        return encoder, X, observed, assumptions
    assumptions = assumptions._replace(kind=modelled.kind, source=modelled.source, column=modelled.column)
    if modelled is not given:
        assumptions = assumptions._replace(
            reason=f"the residuals of a linear fit show that {modelled.described}"
        )
    if modelled.is_time:
        return encoder, X, with_drift(observed, modelled.values), assumptions._replace(times=modelled.values)
    if modelled is not given:
        codes, labels = checked_clusters(_labels(table, modelled))
        observed = observed._replace(clusters=codes, cluster_labels=labels)
    return encoder, X, observed, assumptions


def given_dependence(kind: str, values: np.ndarray, name: Any, column: str | None) -> Dependence:
    """Describe an argument of ``fit``. ``column`` is set if the argument named a column of X."""
    return Dependence(kind == "time", GIVEN if name is None else str(name), column, values)


def _labels(table: pd.DataFrame, clusters: Dependence) -> pd.Series:
    """Return each row's label. A row whose id is missing is a cluster of its own."""
    if clusters.column is None:
        return pd.Series(clusters.values)
    labels = table[clusters.column].astype(object).reset_index(drop=True)
    is_missing = labels.isna() | (labels.astype(str).str.strip() == "")
    return labels.mask(is_missing, "no label " + labels.index.astype(str))
