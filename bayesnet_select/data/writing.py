"""Writing tables so that no cell runs as a formula when a spreadsheet opens them."""

import csv
import os
import re
from pathlib import Path
from typing import Any, TextIO

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from bayesnet_select.atomic import atomic_path

_FORMULA_START = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[-+]\d+(\.\d+)?([eE][-+]?\d+)?")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write atomically, as xlsx, Parquet or TSV if the suffix says so, and otherwise as CSV."""
    suffix = Path(path).suffix.lower()
    with atomic_path(path) as temporary:
        if suffix == ".xlsx":
            _write_workbook(table, temporary)
        elif suffix == ".parquet":
            table.to_parquet(temporary, index=False)
        else:
            with temporary.open("w", encoding="utf-8", newline="") as file:
                write_csv(table, file, "\t" if suffix == ".tsv" else ",")


def write_csv(table: pd.DataFrame, file: TextIO, separator: str = ",") -> None:
    """Write CSV. It cannot mark a cell as text, so one that starts like a formula gets an apostrophe."""
    safe = table.rename(columns=_inert)
    for position, dtype in enumerate(safe.dtypes):
        if dtype.kind not in "biuf":
            safe.isetitem(position, safe.iloc[:, position].map(_inert))
    # A spreadsheet set to semicolons would split an unquoted cell there, and run the rest.
    texts = [*safe.columns, *pd.unique(safe.select_dtypes(exclude="number").to_numpy().ravel())]
    splits = any(re.search(r"[;\t\r]", str(text)) for text in texts)
    quoting = csv.QUOTE_NONNUMERIC if splits else csv.QUOTE_MINIMAL
    safe.to_csv(file, sep=separator, index=False, lineterminator="\n", quoting=quoting)


def _inert(value: Any) -> Any:
    is_formula = isinstance(value, str) and _FORMULA_START.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    if len(table) >= _SHEET_ROWS or table.shape[1] > _SHEET_COLUMNS:
        raise ValueError(
            f"{len(table):,} rows of {table.shape[1]:,} columns do not fit in a sheet. Write CSV."
        )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    sheet.append([_sheet_cell(sheet, name) for name in table.columns])
    for row in table.itertuples(index=False, name=None):
        sheet.append([_sheet_cell(sheet, value) for value in row])
    book.save(path)


def _sheet_cell(sheet: Any, value: Any) -> Any:
    if getattr(value, "tzinfo", None):
        value = value.isoformat()  # A workbook's times have no zone.
    if not isinstance(value, str):
        return None if pd.isna(value) else value
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
    cell.data_type = "s"
    return cell
