"""SQL expressions that are written like NumPy, so that one formula can give both numbers and a query."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain, pairwise
from operator import add
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from sqlglot import exp

# Databases limit how deep an expression may be, so long sums and long tables become trees of this width.
_BRANCHES = 16
_LARGEST_EXPONENT = 300  # PostgreSQL stops at an overflow, and at an underflow too.
# These say how tightly an operator binds. A comparison has rank 1.
_RANKS: dict[type, int] = {exp.Or: 0, exp.Add: 2, exp.Sub: 2, exp.Mul: 3, exp.Div: 3}


@dataclass(frozen=True, eq=False)
class Term(NDArrayOperatorsMixin):
    """``build`` takes the dialect and the SQL of the ``parts``, which are terms, numbers, text or None."""

    build: Callable[..., exp.Expression]
    parts: tuple[Any, ...] = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *parts: Any, **options: Any) -> Term:
        if ufunc.__name__ not in _UFUNCS or method != "__call__":
            raise ValueError(f"A formula for SQL cannot use {ufunc.__name__}. Use {', '.join(_UFUNCS)}.")
        return _UFUNCS[ufunc.__name__](*parts)


def column(name: str) -> Term:
    """Refer to a column of the user's table. Without the table's alias, SQLite reads a wrong name as text."""
    return Term(lambda _: exp.column(name, "t", quoted=True))


def call(name: str, *parts: Any, sqlite: str | None = None) -> Term:
    """Call a function, which may have another name in SQLite."""

    def build(dialect: str, *arguments: exp.Expression) -> exp.Expression:
        return exp.Anonymous(
            this=sqlite if sqlite and dialect == "sqlite" else name, expressions=list(arguments)
        )

    return Term(build, parts)


def cast(term: Any, kind: str) -> Term:
    return Term(lambda _, value: exp.Cast(this=value, to=exp.DataType.build(kind)), (term,))


def operator(kind: type[exp.Expression], first: Any, second: Any, **options: Any) -> Term:
    def build(_: str, left: exp.Expression, right: exp.Expression) -> exp.Expression:
        rank = _RANKS.get(kind, 1)
        return kind(this=_bound(left, rank), expression=_bound(right, rank + 1), **options)

    return Term(build, (first, second))


def _bound(node: exp.Expression, rank: int) -> exp.Expression:
    """Put an operand in parentheses if it binds less tightly than ``rank``."""
    is_loose = isinstance(node, exp.Binary) and _RANKS.get(type(node), 1) < rank
    return exp.Paren(this=node) if is_loose else node


def is_null(term: Term) -> Term:
    return operator(exp.Is, term, None)


def case(choices: Iterable[tuple[Any, Any]], otherwise: Any = None, of: Term | None = None) -> Any:
    """Give the value of the first choice whose condition holds, or else whose key equals ``of``."""

    def build(_: str, key: exp.Expression, default: exp.Expression, *pairs: exp.Expression) -> exp.Expression:
        ifs = [exp.If(this=when, true=then) for when, then in zip(pairs[::2], pairs[1::2], strict=True)]
        return exp.Case(this=None if of is None else key, ifs=ifs, default=default)

    pairs = tuple(chain.from_iterable(choices))
    return Term(build, (of, otherwise, *pairs)) if pairs else otherwise


def total(terms: Sequence[Any]) -> Any:
    """Add up terms or arrays."""
    if len(terms) > _BRANCHES:
        return total([total(terms[at : at + _BRANCHES]) for at in range(0, len(terms), _BRANCHES)])
    return reduce(add, terms) if terms else 0.0


def lookup(key: Any, edges: np.ndarray, values: np.ndarray) -> Any:
    """Evaluate a step function at a term or an array. It has one more value than it has rising ``edges``."""
    if not isinstance(key, Term):
        return values[np.searchsorted(edges, key, side="right")]

    def between(start: int, stop: int) -> Any:
        if stop - start == 1:
            return values[start]
        cuts = [*range(start, stop, -(-(stop - start) // _BRANCHES))]
        choices = [(key < edges[end - 1], between(first, end)) for first, end in pairwise(cuts)]
        return case(choices, between(cuts[-1], stop))

    return cast(between(0, len(values)), "double")


def clipped(value: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(value, low), high)


def _log_add_exp(first: Any, second: Any) -> Term:
    return np.maximum(first, second) + np.log(1 + call("EXP", np.maximum(-abs(second - first), -40)))


def _unless(neutral: float, kind: type[exp.Expression], first: Any, second: Any) -> Term:
    """Apply an operator, unless one side is a number that changes nothing."""
    if not isinstance(second, Term) and second == neutral:
        return first
    if not isinstance(first, Term) and first == neutral and kind is not exp.Sub:
        return second
    return operator(kind, first, second)


_UFUNCS: dict[str, Callable[..., Any]] = {
    "add": partial(_unless, 0, exp.Add),
    "subtract": partial(_unless, 0, exp.Sub),
    "multiply": partial(_unless, 1, exp.Mul),
    "divide": partial(operator, exp.Div, typed=True),
    "negative": lambda value: Term(lambda _, node: exp.Neg(this=_bound(node, 4)), (value,)),
    "less": partial(operator, exp.LT),
    "less_equal": partial(operator, exp.LTE),
    "greater": partial(operator, exp.GT),
    "greater_equal": partial(operator, exp.GTE),
    "equal": partial(operator, exp.EQ),
    "not_equal": partial(operator, exp.NEQ),
    "bitwise_or": partial(operator, exp.Or),
    "minimum": partial(call, "LEAST", sqlite="MIN"),
    "maximum": partial(call, "GREATEST", sqlite="MAX"),
    "absolute": partial(call, "ABS"),
    "log": partial(call, "LN"),
    **{name: partial(call, name.upper()) for name in ("tanh", "sin", "cos", "sqrt", "floor")},
    "exp": lambda value: call("EXP", clipped(value, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)),
    "expit": lambda value: 0.5 + 0.5 * np.tanh(value / 2),
    "logaddexp": _log_add_exp,
}
