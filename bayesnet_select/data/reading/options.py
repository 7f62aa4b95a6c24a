"""What the user can say about a file. Each field is the command-line flag of the same name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """A field that is None is worked out from the file, and it is an error if the file does not settle it."""

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    sheet: str | None = None
    header_row: int | None = None  # Rows count from 1, as an editor shows them. 0 means there is no header.
    skip_rows: tuple[int, ...] = ()
    missing: tuple[str, ...] = ()
    keep_case: bool = False
