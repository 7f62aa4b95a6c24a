"""From terms to one query, in which a value that is used often is computed once, in a step of its own."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from sqlglot import exp

from bayesnet_select.data.messages import quoted
from bayesnet_select.results.sql.terms import Term

DIALECTS = ("sqlite", "duckdb", "postgres")
_MOST_COLUMNS = 1600  # PostgreSQL allows about this many in a step, and SQLite a few more.
# A value is written out again if all its copies have no more parts than this. The later limits make a query
# longer, and serve only where it would have too many columns.
_MOST_REPEATED = (12, 25, 50, 100, 200, 400, 800)
_FRAGILE = re.compile(
    r"([\\\x01-\x1f])"
)  # A server's settings, or a file's line endings, could change these.


def query(results: Mapping[str, Any], table: str, schema: str | None, dialect: str) -> str:
    """Return a SELECT that has a column for each of the ``results``."""
    plans = (_Steps(list(results.values()), dialect, most) for most in _MOST_REPEATED)
    if (steps := next((one for one in plans if one.width <= _MOST_COLUMNS), None)) is None:
        raise ValueError(
            f"The query would need more than the {_MOST_COLUMNS:,} columns that a database allows at once. "
            "Keep fewer columns, or fit again on the inputs that matter."
        )
    source: exp.Expression = exp.table_(table, schema, quoted=True, alias=exp.to_identifier("t", quoted=True))
    last, definitions = max(steps.step_of.values(), default=0), []
    for step in range(last + 1):
        select = exp.Select(expressions=steps.columns(step) or [exp.Literal.number(1)]).from_(
            source, copy=False
        )
        if step and dialect != "duckdb":  # Otherwise the database would paste each value into all its uses.
            select = select.offset(0, copy=False)
        source = exp.table_(f"bayesnet_step_{step}")
        definitions.append(select)
    select = exp.Select(
        expressions=[
            exp.Alias(this=steps.sql(term), alias=exp.to_identifier(name, quoted=True))
            for name, term in results.items()
        ]
    ).from_(source, copy=False)
    for step, definition in enumerate(definitions):
        select = select.with_(f"bayesnet_step_{step}", definition, copy=False)
    return select.sql(dialect, copy=False)


def size_of(term: Any) -> int:
    """Return about how many operations a term takes."""
    return sum(1 for _ in _in_order([term], set()))


def _in_order(terms: list[Any] | tuple[Any, ...], seen: set[int]) -> Iterator[Term]:
    """Yield each term once, after its parts."""
    for term in terms:
        if isinstance(term, Term) and id(term) not in seen:
            seen.add(id(term))
            yield from _in_order(term.parts, seen)
            yield term


class _Steps:
    """Which values get a name, the step that computes each, and the last step that needs it."""

    def __init__(self, results: list[Any], dialect: str, most_repeated: int) -> None:
        terms, self.dialect = list(_in_order(results, set())), dialect
        uses = Counter(id(part) for term in terms for part in term.parts)
        self.named: dict[int, tuple[str, Term]] = {}
        self.step_of: dict[int, int] = {}
        sizes, needs = dict[int, int](), dict[int, set[int]]()  # These are of a term as it is written.
        self.needed_until: dict[int, float] = {}
        for term in terms:
            key = id(term)
            sizes[key] = 1 + sum(sizes.get(id(part), 1) for part in term.parts)
            needs[key] = set().union(*(needs.get(id(part), ()) for part in term.parts))
            if not term.parts or (uses[key] > 1 and uses[key] * sizes[key] > most_repeated):
                step = self.step_of[key] = 1 + max((self.step_of[one] for one in needs[key]), default=-1)
                self.needed_until |= {one: max(step, self.needed_until.get(one, 0)) for one in needs[key]}
                self.named[key], sizes[key], needs[key] = (f"v{len(self.named)}", term), 1, {key}
        self.needed_until |= {one: float("inf") for term in results for one in needs.get(id(term), ())}

    @property
    def width(self) -> int:
        """The most columns in any step."""
        spans = [(step, self.needed_until[key]) for key, step in self.step_of.items()]
        steps = set(self.step_of.values())
        return max((sum(first <= step < stop for first, stop in spans) for step in steps), default=0)

    def columns(self, step: int) -> list[Any]:
        return [
            exp.column(name)
            if self.step_of[key] < step
            else exp.alias_(self._written(term), name, copy=False)
            for key, (name, term) in self.named.items()
            if self.step_of[key] <= step < self.needed_until[key]
        ]

    def sql(self, part: Any) -> exp.Expression:
        if isinstance(part, Term):
            return exp.column(self.named[id(part)][0]) if id(part) in self.named else self._written(part)
        if part is None:
            return exp.Null()
        if isinstance(part, str):
            return _literal(checked_text(part))
        digits = repr(part if type(part) is int else float(part))
        # DuckDB would take 0.5 for a decimal of a fixed width, whose products overflow.
        digits += "e0" * (self.dialect == "duckdb" and "." in digits and "e" not in digits)
        return exp.Literal(this=digits, is_string=False)

    def _written(self, term: Term) -> exp.Expression:
        return term.build(self.dialect, *map(self.sql, term.parts))


def _literal(text: str) -> exp.Expression:
    pieces: list[exp.Expression] = [
        exp.Chr(expressions=[exp.Literal.number(ord(piece))]) if at % 2 else exp.Literal.string(piece)
        for at, piece in enumerate(_FRAGILE.split(text))
        if piece or not text
    ]
    return reduce(lambda left, right: exp.DPipe(this=left, expression=right), pieces)


def checked_text(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {quoted(text)}. Remove it, and fit again.")
    return text
