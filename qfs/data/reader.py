"""From a path to a table of values."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qfs.core.errors import InputError
from qfs.core.files import decode, read_bytes
from qfs.data import formats
from qfs.data.cells import tidy
from qfs.data.formats import Row
from qfs.data.outline import Outline, find_outline
from qfs.data.table import Precedent, Table, list_some
from qfs.data.totals import count_footer_rows, find_totals
from qfs.data.values import TextColumn

_HEAD_ROWS = 200
_FOOTER_ROWS = 50
_BLOCK_CELLS = 100_000
_BLOCK_ROWS = 500  # with more, the garbage collector takes most of the time
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_GZIP_SIGNATURE = b"\x1f\x8b"
_ENCODING_CURE = (
    "Save the file as UTF-8, or name its encoding: --encoding cp1252 for Western Windows, or "
    "another such as cp1251, euc-kr or shift-jis. If only that character is amiss, retype it."
)


class _Grid(NamedTuple):
    names: list[str] | None
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    notes: list[str]


def read_table(
    path: str | Path,
    *,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
    like: Precedent | None = None,
) -> Table:
    """Read a CSV, TSV, Excel or Parquet file, whatever its name.

    Titles, empty rows and totals are skipped, and ``Table.notes`` says so. No column is removed.

    Parameters
    ----------
    header : bool, optional
        Whether a row holds the columns' names. By default the rows decide.
    sheet : str, optional
        A workbook's sheet. By default the largest.
    decimal : {".", ","}, optional
        Settles numbers like ``1,234`` where no other number in their column shows the mark.
    like : Precedent, optional
        For the rows to test or predict.
    """
    path, like = Path(path), like or Precedent()
    content = read_bytes(path, formats.MAX_BYTES)
    separator = usual_decimal = None
    if content.startswith(_WORKBOOK_SIGNATURES):
        sheet_rows, notes = formats.sheet_rows(content, path, sheet)
        grid = _gather(iter(sheet_rows), path, header, like.names)
        grid.notes.extend(notes)
    elif sheet is not None:
        raise InputError(f"{path} is no workbook, so it has no sheet {sheet!r}. Remove data.sheet.")
    elif content.startswith(b"PAR1") and (b"\0" in content or content.endswith(b"PAR1")):
        named, notes = formats.parquet_columns(content, path)
        columns = list(named.values())
        lines = np.arange(1, len(columns[0]) + 1 if columns else 1)
        grid, usual_decimal = _Grid(list(named), columns, lines, notes), "."
    elif content.startswith(_GZIP_SIGNATURE):
        raise InputError(f"{path} is compressed. Unpack it first.")
    else:
        rows, separator = formats.text_rows(decode(content, path, encoding, _ENCODING_CURE), path)
        grid = _gather(rows, path, header, like.names)
        if separator == like.separator:  # with another, it may come from another country
            usual_decimal = like.decimal
        elif separator == ",":
            usual_decimal = "."
    if not len(grid.lines):
        raise InputError(f"{path} has no rows of data. Check that it was saved in full.")
    table = _interpret(grid, path, decimal, usual_decimal)
    table.separator = separator
    totals = find_totals(table.frame)
    if totals.any():
        lines = table.frame.index[totals].tolist()
        table.notes.append(f"Skipped the totals on line {list_some(lines)}.")
        table.frame, table.text = table.frame[~totals], table.text[~totals]
    return table


def _gather(rows: Iterator[Row], path: Path, header: bool | None, expected: Sequence[str]) -> _Grid:
    """Collect the rows of data into columns, a block at a time."""
    pending = list(islice(rows, _HEAD_ROWS))
    if not pending:
        raise InputError(f"{path} is empty. Check that it was saved in full.")
    formats.check_size(path, 1, max(len(row.cells) for row in pending))
    outline = find_outline(pending, header, expected)
    skipped, pending = list(outline.skipped), outline.data_rows

    chunks: list[list[pa.Array]] = [[] for _ in range(outline.width)]
    lines: list[int] = []
    block_rows = max(_FOOTER_ROWS, min(_BLOCK_ROWS, _BLOCK_CELLS // outline.width))
    while pending:
        block = list(islice(rows, block_rows))
        if block:  # The last rows wait, since they may prove to be the footer.
            ready, pending = pending[:-_FOOTER_ROWS], pending[-_FOOTER_ROWS:] + block
        else:
            end = len(pending) - count_footer_rows(pending, outline.least_width)
            ready, footer, pending = pending[:end], pending[end:], []
            skipped += footer
        ready = list(_data_rows(ready, outline, path, skipped))
        lines += (row.line for row in ready)
        formats.check_size(path, len(lines), outline.width)
        for column, cells in zip(chunks, zip(*(r.cells for r in ready), strict=True), strict=False):
            column.append(pa.array(cells, pa.string()))

    notes = []
    if outline.names is None:
        notes.append("No header was found, so columns are numbered from 0 (see data.header).")
    if skipped:
        skipped.sort()
        start = tidy(" ".join(skipped[0].cells))[:40]
        which = list_some([row.line for row in skipped])
        notes.append(f"Skipped what is not data, on line {which}: {start!r}.")
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return _Grid(outline.names, columns, np.array(lines), notes)


def _data_rows(rows: list[Row], outline: Outline, path: Path, skipped: list[Row]) -> Iterator[Row]:
    """Yield rows of the table's width. Repeated headers and comments go to ``skipped``."""
    width = outline.width
    for row in rows:
        if row.cells == outline.names and not "".join(row.cells).isdigit():
            skipped.append(row)
        elif len(row.cells) == width:
            yield row
        elif row.cells[0].startswith("#"):
            skipped.append(row)
        elif len(row.cells) >= outline.least_width and row.used_width <= width:
            yield Row(row.line, (row.cells + [""] * width)[:width])
        else:
            raise InputError(
                f"{path}, line {row.line}: found {len(row.cells)} values where the table has "
                f"{width} columns. Give each column a value or an empty field, and put quotes "
                "around a value that holds the separator."
            )


def _column_names(header: list[str] | None, width: int) -> list[str]:
    names: dict[str, None] = {}
    for i, cell in enumerate(header or [""] * width):
        name = tidy(cell.removeprefix("# ") if i == 0 else cell) or f"column {i}"
        while name in names:
            name += f" (column {i})"
        names[name] = None
    return list(names)


def _interpret(grid: _Grid, path: Path, decimal: str | None, usual_decimal: str | None) -> Table:
    names = _column_names(grid.names, len(grid.columns))
    columns = [TextColumn(pc.utf8_trim_whitespace(column)) for column in grid.columns]
    marks = {mark for column in columns for mark in column.marks}
    decimal = decimal or (marks.pop() if len(marks) == 1 else usual_decimal)
    values = {name: column.parse(decimal) for name, column in zip(names, columns, strict=True)}
    text = pa.table([column.text for column in columns], names)
    index = pd.Index(grid.lines, name="line")
    table = Table(
        str(path),
        frame=pd.DataFrame(values).set_axis(index),
        text=text.to_pandas(types_mapper=pd.ArrowDtype).set_axis(index),
        has_header=grid.names is not None,
        decimal=decimal,
        notes=grid.notes,
    )
    for name, column in zip(names, columns, strict=True):
        table.notes += [f"The column {name!r} {note}." for note in column.notes]
        if column.unit:
            table.units[name] = column.unit
        if column.problem:
            row, reason = column.problem
            table.problems[name] = (
                f"{path}, line {grid.lines[row]}, column {name!r}: "
                f"{column.text[row].as_py()[:60]!r} {reason}."
            )
    return table
