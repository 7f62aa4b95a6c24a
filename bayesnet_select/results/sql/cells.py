"""Reading a database's cells as numbers, times or text. All that differs between the dialects is here."""

from collections.abc import Sequence

from sqlglot import exp

from bayesnet_select.results.sql.query import checked_text
from bayesnet_select.results.sql.terms import Term, call, case, cast, column, operator

_JULIAN_1970 = 2_440_587.5
_NAMES_A_ZONE = ":[0-9][0-9]([.][0-9]+)? ?[-+A-Za-z]"
_SPACES, _INVISIBLE = "\t\n\r\xa0\u3000", "\u200b\ufeff"


class Cells:
    """The columns of the user's table. NULL, NaN and the codes in ``missing`` stand for a missing value."""

    def __init__(self, dialect: str, missing: Sequence[str] = ()) -> None:
        self.dialect, self._columns = dialect, dict[str, Term]()
        self._missing = [one for code in missing for one in (code, *stored_forms(code))]

    def raw(self, name: str) -> Term:
        for other in self._columns if self.dialect != "postgres" else ():
            if other != name and other.encode().lower() == name.encode().lower():
                raise ValueError(
                    f"{self.dialect} cannot tell the columns {other!r} and {name!r} apart, since it ignores "
                    "case. Rename one, and fit again."
                )
        return self._columns.setdefault(name, column(checked_text(name)))

    def text(self, name: str) -> Term:
        return cast(self._cell(name), "text")

    def tidy(self, text: Term) -> Term:
        """Remove surplus spaces, and the commonest invisible characters."""
        for characters, by in ((_INVISIBLE, ""), (_SPACES, " ")):
            if self.dialect == "postgres":  # Its CHR would fail in a database that is not in UTF-8.
                pattern = "".join(f"\\u{ord(one):04x}" for one in characters)
                text = call("REGEXP_REPLACE", text, f"[{pattern}]", by, "g")
            else:
                for one in characters:
                    text = call("REPLACE", text, call("CHR", ord(one), sqlite="CHAR"), by)
        for run in (4, 2, 2):
            text = call("REPLACE", text, " " * run, " ")
        return call("TRIM", text)

    def number(self, name: str) -> Term:
        cell = self._cell(name)
        number = cast(cell, "double")
        if self.dialect != "sqlite":
            return call("NULLIF", number, cast("NaN", "double"))
        is_number = (call("TYPEOF", cell) != "text") | (number == cell)
        return case([(is_number, number)], _refusal(name, cell, "a number"))

    def milliseconds(self, name: str) -> Term:
        """Count from the start of 1970. A time without a zone is in UTC, whatever the session's zone is."""
        cell = self._cell(name)
        if self.dialect == "sqlite":  # JULIANDAY would also take a bare number, or the word "now".
            is_date = operator(exp.Glob, cell, "[0-9][0-9][0-9][0-9]-*")
            days = case([(is_date, call("JULIANDAY", cell) - _JULIAN_1970)])
            days = call("COALESCE", days, _refusal(name, cell, "a date like 2024-01-31"))
            return call("ROUND", days * 86_400_000)
        zoned, plain = (call("DATE_PART", "epoch", cast(cell, kind)) for kind in ("timestamptz", "timestamp"))
        has_zone = operator(exp.RegexpLike, cast(cell, "text"), _NAMES_A_ZONE)
        return call("ROUND", case([(has_zone, zoned)], plain) * 1000)

    def _cell(self, name: str) -> Term:
        cell = self.raw(name)
        text = call("LOWER", call("TRIM", cast(cell, "text")))
        return case(((call("LOWER", code), None) for code in self._missing), cell, text)


def stored_forms(text: str) -> list[str]:
    """Return what else a database may show for a whole number, if it stores that as a float or a decimal."""
    return [f"{text}.0", f"{text}.00"] if text.removeprefix("-").isdecimal() else []


def _refusal(name: str, cell: Term, wanted: str) -> Term:
    """SQLite would read "1,500" as 1 in silence. A bad JSON path is the one way for a query to object.

    A cell without a digit, such as the empty text of an imported file, is missing.
    """
    complaint = operator(exp.DPipe, f"Column {name} needs {wanted}, but has ", cell)
    return case([(operator(exp.Glob, cell, "*[0-9]*"), call("JSON_EXTRACT", "{}", complaint))])
