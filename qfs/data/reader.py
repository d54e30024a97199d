"""From a path to a table of values."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qfs.core.errors import InputError
from qfs.core.files import decode, read_bytes
from qfs.data import formats, weka
from qfs.data.cells import parse_number, tidy
from qfs.data.compression import unpack
from qfs.data.formats import Row
from qfs.data.outline import Outline, find_outline
from qfs.data.table import DateOrder, Precedent, Table, list_some
from qfs.data.totals import count_footer_rows, find_totals
from qfs.data.values import parse_column

_HEAD_ROWS = 200
_FOOTER_ROWS = 50
_BLOCK_CELLS = 100_000
_BLOCK_ROWS = 500  # with more, the garbage collector takes most of the time
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODING_CURE = (
    "Save the file as UTF-8, or name its encoding: --encoding cp1252 for Western Windows, or "
    "another such as cp1251, euc-kr or shift-jis. If only that character is amiss, retype it."
)


class _Grid(NamedTuple):
    names: list[str] | None
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    notes: list[str]
    nominal: Container[int] = ()


def read_table(
    path: str | Path,
    *,
    header: bool | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    date_order: DateOrder | None = None,
    encoding: str = "utf-8",
    like: Precedent | None = None,
) -> Table:
    """Read a CSV, TSV, ARFF, Excel or Parquet file, compressed or not, whatever its name.

    Titles, empty rows and totals are skipped, and ``Table.notes`` says so. No column is removed.

    Parameters
    ----------
    header : bool, optional
        Whether a row holds the columns' names. By default the rows decide.
    sheet : str, optional
        A workbook's sheet. By default the largest.
    decimal : {".", ","}, optional
        Settles numbers like ``1,234`` where no other number in their column shows the mark.
    date_order : {"dmy", "mdy", "ymd"}, optional
        Settles dates like ``01/02/2024`` when they are encoded. By default their column decides.
    encoding : str, default "utf-8"
        That of a text file without a byte-order mark.
    like : Precedent, optional
        For the rows to test or predict.
    """
    path, like = Path(path), like or Precedent()
    content = unpack(read_bytes(path, formats.MAX_BYTES), path, formats.MAX_BYTES)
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
    elif weka.is_arff(text := _decoded(content, path, encoding)) and like.reads_arff:
        names, nominal, rows = weka.arff_rows(text, path)
        grid, usual_decimal = _Grid(names, *_columns(rows, len(names), path), [], nominal), "."
    else:
        rows, separator = formats.text_rows(text, path, like.separator)
        grid = _gather(rows, path, header, like.names)
        if separator == like.separator:  # with another, it may come from another country
            usual_decimal = like.decimal
        elif separator == ",":
            usual_decimal = "."
    if not len(grid.lines):
        raise InputError(f"{path} has no rows of data. Check that it was saved in full.")
    table = _interpret(grid, path, decimal, usual_decimal)
    table.separator, table.date_order = separator, date_order
    totals = find_totals(table.frame)
    if totals.any():
        lines = table.frame.index[totals].tolist()
        table.notes.append(f"Skipped the totals on line {list_some(lines)}.")
        table.frame, table.text = table.frame[~totals], table.text[~totals]
    return table


def _decoded(content: bytes, path: Path, encoding: str) -> str:
    text = decode(content, path, encoding, _ENCODING_CURE)
    if text.count("\0", 0, 100) > min(len(text), 100) / 4:
        raise InputError(
            f"{path}, line 1: zero bytes are not text. Save the file as UTF-8 or, if it is UTF-16 "
            "without a byte-order mark, give --encoding utf-16-le or utf-16-be."
        )
    return text


def _gather(rows: Iterator[Row], path: Path, header: bool | None, expected: Sequence[str]) -> _Grid:
    """Find the rows of data, and collect them into columns."""
    head = list(islice(rows, _HEAD_ROWS))
    if not head:
        raise InputError(f"{path} is empty. Check that it was saved in full.")
    formats.check_size(path, 1, max(len(row.cells) for row in head))
    outline = find_outline(head, header, expected)
    skipped = list(outline.skipped)
    rows = _without_footer(chain(outline.data_rows, rows), outline, skipped)
    columns, lines = _columns(_data_rows(rows, outline, path, skipped), outline.width, path)

    notes = []
    if outline.names is None:
        notes.append("No header was found, so columns are numbered from 0 (see data.header).")
    if skipped:
        skipped.sort()
        start = tidy(" ".join(skipped[0].cells))[:40]
        which = list_some([row.line for row in skipped])
        notes.append(f"Skipped what is not data, on line {which}: {start!r}.")
    return _Grid(outline.names, columns, lines, notes)


def _columns(
    rows: Iterator[Row], width: int, path: Path
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The rows' cells by column, and their lines. Only a block at a time is Python's strings."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines: list[int] = []
    while block := list(islice(rows, max(_FOOTER_ROWS, min(_BLOCK_ROWS, _BLOCK_CELLS // width)))):
        lines += (row.line for row in block)
        formats.check_size(path, len(lines), width)
        for column, cells in zip(chunks, zip(*(r.cells for r in block), strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks], np.array(lines)


def _without_footer(rows: Iterator[Row], outline: Outline, skipped: list[Row]) -> Iterator[Row]:
    """The last rows wait, since they may prove to be the footer, which goes to ``skipped``."""
    pending = list(islice(rows, _HEAD_ROWS))
    while block := list(islice(rows, _HEAD_ROWS)):
        yield from pending[:-_FOOTER_ROWS]
        pending = pending[-_FOOTER_ROWS:] + block
    end = len(pending) - count_footer_rows(pending, outline.least_width)
    skipped += pending[end:]
    yield from pending[:end]


def _data_rows(
    rows: Iterable[Row], outline: Outline, path: Path, skipped: list[Row]
) -> Iterator[Row]:
    """Yield rows of the table's width.

    Comments, repeated headers and the title above one go to ``skipped``.
    """
    width = outline.width

    def is_header(row: Row) -> bool:
        return row.cells == outline.names and not "".join(row.cells).isdigit()

    def is_title(row: Row) -> bool:
        return row.used_width == 1 < outline.least_width and not parse_number(row.cells[0])

    for row, following in pairwise(chain(rows, [Row(0, [])])):
        if is_header(row) or (is_header(following) and is_title(row)):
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
    texts = [pc.utf8_trim_whitespace(column) for column in grid.columns]
    assumed = decimal or usual_decimal
    columns = [parse_column(text, assumed, i in grid.nominal) for i, text in enumerate(texts)]
    marks = {mark for column in columns for mark in column.marks}
    decimal = decimal or (marks.pop() if len(marks) == 1 else usual_decimal)
    for i, column in enumerate(columns):
        if column.needs_mark and decimal != assumed:
            columns[i] = parse_column(texts[i], decimal)
    values = {name: column.values for name, column in zip(names, columns, strict=True)}
    text = pa.table(texts, names)
    index = pd.Index(grid.lines, name="line")
    table = Table(
        str(path),
        frame=pd.DataFrame(values).set_axis(index),
        text=text.to_pandas(types_mapper=pd.ArrowDtype).set_axis(index),
        has_header=grid.names is not None,
        decimal=decimal,
        notes=grid.notes,
    )
    for name, column, cells in zip(names, columns, texts, strict=True):
        table.notes += [f"The column {name!r} {note}." for note in column.notes]
        if column.unit:
            table.units[name] = column.unit
        if column.problem:
            row, reason = column.problem
            table.problems[name] = (
                f"{path}, line {grid.lines[row]}, column {name!r}: "
                f"{cells[row].as_py()[:60]!r} {reason}."
            )
    return table
