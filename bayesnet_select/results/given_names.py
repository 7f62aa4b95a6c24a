"""Restore column labels that are numbers or tuples, which the package handles internally as text."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, TypeVar, cast

import pandas as pd

from bayesnet_select.compat.arviz import trace_of
from bayesnet_select.results.fit import Fit
from bayesnet_select.results.record import FitRecord

Function = TypeVar("Function", bound=Callable[..., pd.DataFrame])


def renamed(table: Any, record: FitRecord | None) -> Any:
    """Return a table or a Series with the inputs under the user's original column labels."""
    if record is None or record.column_labels is None:
        return table
    given = record.given_names

    def named(name: Any) -> Any:
        return tuple(map(named, name)) if isinstance(name, tuple) else given.get(name, name)

    if table.index.name == "input":
        table = table.set_axis(pd.Index(list(map(named, table.index)), name="input", tupleize_cols=False))
    for column in {"inputs", "first", "second"}.intersection(getattr(table, "columns", ())):
        table = table.assign(**{column: pd.Series(list(map(named, table[column])), table.index, object)})
    return table


def with_given_names(function: Function) -> Function:
    """Make a public function return the original labels. Internal callers pass a ``Fit``, and get text."""

    @wraps(function)
    def wrapped(*args: Any, **kwargs: Any) -> pd.DataFrame:
        table = function(*args, **kwargs)
        fit, *_ = signature(function).bind(*args, **kwargs).arguments.values()
        return table if isinstance(fit, Fit) else renamed(table, FitRecord.of(trace_of(fit)))

    return cast(Function, wrapped)
