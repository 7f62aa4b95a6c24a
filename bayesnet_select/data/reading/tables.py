"""A file as the arguments of ``fit`` or of ``predict``."""

import os
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesnet_select.data.columns import DATE_ORDERS
from bayesnet_select.data.encoding import InputEncoder
from bayesnet_select.data.messages import FILE_ROW, counted, listed, quoted, suggestion, warn
from bayesnet_select.data.reading.cells import Cells
from bayesnet_select.data.reading.files import read_cells
from bayesnet_select.data.reading.numbers import first_numbers
from bayesnet_select.data.reading.options import ReadOptions
from bayesnet_select.data.reading.spelling import find_name, find_names, means_missing, same_names, tidy
from bayesnet_select.data.reading.text import TextColumn, checked_numbers


class ColumnReader:
    """Gives a file's columns their types: the type that the format stores, or else that of their text."""

    def __init__(self, cells: Cells, options: ReadOptions) -> None:
        self.cells, self.options, self.index = cells, options, pd.Index(cells.rows, name=FILE_ROW)
        self.date_orders: dict[str, str] = {}

    def read(self, name: str, *, as_levels: bool = False, is_target: bool = False) -> pd.Series:
        """Return a training column. An ordered categorical in the file keeps its order."""
        cells = self.cells.column(name)
        if not (as_levels or pa.types.is_dictionary(cells.type)):
            if (stored := self._stored_numbers(name)) is not None:
                return stored
            column = (text := self.text(name)).read(is_target=is_target)
            if column.dtype.kind == "M" and text.notation:
                self.date_orders[name] = text.notation
            return column
        if not getattr(cells.type, "ordered", False):
            return self.text(name).levels(is_target=is_target)
        stored = cells.combine_chunks().dictionary.cast(pa.string()).to_pylist()
        order = list(dict.fromkeys(map(tidy, stored)))
        known = [level for level in order if not means_missing(level, self.options.missing)]
        return self.text(name).levels(known).cat.set_categories(known, ordered=True)

    def numbers(self, name: str) -> pd.Series:
        stored = self._stored_numbers(name)
        return self.text(name).numbers() if stored is None else stored

    def text(self, name: str, notation: str = "") -> TextColumn:
        cells = self.cells.column(name)
        try:
            text = cells.cast(pa.string())
        except pa.ArrowException:
            raise ValueError(
                f"Column {quoted(name)} holds {cells.type}, not single values. Pass --drop."
            ) from None
        text = pc.utf8_capitalize(text) if pa.types.is_boolean(cells.type) else text
        return TextColumn(name, text, self.index, self.options, notation, self._file_marks)

    def _stored_numbers(self, name: str) -> pd.Series | None:
        cells = self.cells.column(name)
        if pa.types.is_duration(cells.type):
            return pd.Series(cells.to_numpy(), self.index, name=name)
        if not any(
            test(cells.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        ):
            return None
        values = cells.cast(pa.float64(), safe=False).to_numpy()
        return checked_numbers(pd.Series(values, self.index, name=name, copy=False), self.options)

    def _file_marks(self, has_comma: bool) -> set[str]:
        """Return the decimal marks that the file allows for a column of values like 1,234 or 1.234."""
        if self.cells.separator is None and has_comma:
            return self._proven_marks - {"."}  # A sheet's true numbers say nothing of how its text was typed.
        return self._proven_marks or ({".", ","} if self.cells.separator == ";" else set())

    @cached_property
    def _proven_marks(self) -> set[str]:
        columns = (list(first_numbers(cells)) for cells in self.cells.columns if cells.type == pa.string())
        numeric = (column for column in columns if 2 * column.count(None) < len(column))
        return {number.decimal for column in numeric for number in column if number and number.decimal}


def read_training(
    path: str | os.PathLike[str],
    target: str,
    options: ReadOptions | None = None,
    *,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    clusters: str | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read a file's inputs and target, indexed by its row numbers. Rows without a target are left out.

    The ``categorical`` columns and the one that labels the ``clusters`` are read as levels.
    """
    options = options or ReadOptions()
    cells = read_cells(path, options, [target])
    target = find_name(target, cells.names, "--target")
    dropped = set(find_names(drop, cells.names, "--drop"))
    as_levels = set(find_names(categorical, cells.names, "--categorical"))
    as_levels |= {find_name(clusters, cells.names, "--clusters")} if clusters else set()
    if target in dropped:
        raise ValueError(f"--drop names the target, {quoted(target)}. Take it off that list.")
    if row_labels := [name for name in cells.row_labels if name not in {target, *dropped, *as_levels}]:
        warn(f"Left out {listed(row_labels)}: the unnamed row numbers that R and pandas write.")
    inputs = [name for name in cells.names if name not in {target, *dropped, *row_labels}]
    if not inputs:
        raise ValueError("The table has no column besides the target. Check --drop and --separator.")

    y = ColumnReader(cells, options).read(target, as_levels=target in as_levels, is_target=True)
    if y.isna().all():
        raise ValueError(
            f"The target {quoted(target)} is missing in every row. Choose another with --target."
        )
    if y.isna().any():
        warn(
            f"Skipped {counted(int(y.isna().sum()), 'row')} with no {quoted(target)}, "
            f"first row {y.index[y.isna()][0]}."
        )
    reader = ColumnReader(cells.only(y.notna().to_numpy()), options)
    X = pd.DataFrame({name: reader.read(name, as_levels=name in as_levels) for name in inputs}, copy=False)
    if reader.date_orders:
        X.attrs[DATE_ORDERS] = reader.date_orders
    return X, y.dropna()


def open_new_rows(
    path: str | os.PathLike[str], encoder: InputEncoder, options: ReadOptions | None = None
) -> ColumnReader:
    """Open a file to predict from, and check that it has the encoder's inputs."""
    options = options or ReadOptions()
    cells = read_cells(path, options, encoder.inputs)
    if absent := [name for name in encoder.codings if not same_names(name, cells.names)]:
        unused = [name for name in cells.names if name not in encoder.inputs]
        hint = suggestion(absent[0], unused) if unused else ""
        hint = hint if hint.startswith("Did") else "Add it, with empty cells where it is unknown."
        raise ValueError(
            f"The file lacks {counted(len(absent), 'column')} of the fit: {listed(absent)}. {hint}"
        )
    if cells.empty_rows:
        warn(
            f"Skipped {counted(len(cells.empty_rows), 'empty row')}, first row {cells.empty_rows[0]}, so the "
            "results do not line up with the file's rows. Pass --keep with an id column to match them."
        )
    return ColumnReader(cells, options)


def read_new_rows(
    reader: ColumnReader, encoder: InputEncoder, keep: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the encoder's inputs, matched by name and typed as in training, and the ``keep`` columns."""
    columns = {name: _as_in_training(reader, encoder, name) for name in encoder.inputs}
    kept = find_names(keep, reader.cells.names, "--keep")
    carried = {name: reader.text(name).cells.to_pandas().str.strip() for name in kept}
    return pd.DataFrame(columns, copy=False), pd.DataFrame(carried, index=range(len(reader.index)))


def _as_in_training(reader: ColumnReader, encoder: InputEncoder, name: str) -> pd.Series:
    if name in encoder.left_out:
        return pd.Series(np.nan, index=reader.index)
    coding, names = encoder.codings[name], reader.cells.names
    if name not in names:  # A column that is another input by its exact name cannot also stand for this one.
        names = [other for other in names if other not in encoder.inputs]
    column = find_name(name, names, "The fit's inputs")
    if coding.kind == "category":
        return reader.text(column).levels(coding.levels)
    if coding.kind == "date":
        return reader.text(column, coding.notation or "").dates()
    return reader.numbers(column)
