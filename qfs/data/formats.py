"""The rows of a text file, a workbook or a Parquet file, as text."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from qfs.core.errors import InputError, TooLargeError
from qfs.data.cells import parse_number

MAX_BYTES = 1 << 30
MAX_CELLS = 100_000_000
MAX_SHEET_CELLS = 20_000_000
MAX_COLUMNS = 25_000

# In order of preference where two fit equally: a comma may also be a decimal mark.
_SEPARATORS = "\t;|,"
_ALIGNED_NUMBERS = re.compile(r"[\d.] {2,}[-+.]?\d")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def used_width(self) -> int:
        """The number of cells up to the last that holds anything."""
        return next((i + 1 for i in reversed(range(len(self.cells))) if self.cells[i].strip()), 0)


def check_size(path: Path, rows: int, columns: int, limit: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS or rows * columns > limit:
        raise TooLargeError(
            f"{path} reaches {rows:,} rows by {columns:,} columns, and the limit is "
            f"{MAX_COLUMNS:,} columns and {limit:,} cells. Remove rows, columns or stray cells."
        )


def text_rows(text: str, path: Path, usual: str | None) -> tuple[Iterator[Row], str]:
    """Return the rows of delimited text that hold anything, and the separator.

    ``usual`` is the separator of the training file.
    """
    # MovieLens separates with "::", and the csv module takes only one character.
    if re.match(r"(?:[^\n,;|\t:]*::){2}", text):
        return _split(text.replace("::", "\t"), "\t", path), "::"
    sample = text[: 1 << 18]
    fits = {separator: _fit(sample, separator) for separator in _SEPARATORS}
    separator = max(fits, key=fits.__getitem__)
    if not any(fits[separator]):
        separator = " "
    elif separator == "\t" != usual and _ALIGNED_NUMBERS.search(sample):
        numbers, rows = _fit(re.sub(r"[ \t]+", " ", sample).replace(" \n", "\n"), " ")
        if numbers > fits["\t"][0] and rows >= fits["\t"][1]:
            separator = " "
    # Splitting takes far longer than counting, and a line's cells are all held at once.
    marks = 0 if separator == " " else text.count(separator)
    if marks + max(text.count("\n"), text.count("\r")) > MAX_CELLS:
        raise TooLargeError(f"{path} has over {MAX_CELLS:,} cells. Remove rows or columns.")
    return _split(text, separator, path), separator


def _fit(sample: str, separator: str) -> tuple[int, int]:
    """How many numbers, then how many rows of equal width, a separator makes of the sample."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(sample, None), delimiter=separator, skipinitialspace=True)
        rows.extend(islice(filter(any, reader), 200))
    width, count = Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (0, 0)
    if width < 2:
        # Notes can outnumber the rows of a short table, which then ends the sample.
        if len(rows) < 2 or not 1 < len(rows[-1]) == len(rows[-2]):
            return 0, 0
        count = 2
    numbers = sum(parse_number(cell) is not None for row in rows[-20:] for cell in row[:100])
    return numbers, count


def lines_of(text: str) -> Iterator[str]:
    # A StringIO would hold four bytes for each character.
    return io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), encoding="utf-8")


def _split(text: str, separator: str, path: Path) -> Iterator[Row]:
    lines = lines_of(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted value does not end properly ({error}). "
            'Close the quote, and write a quote inside a value as "".'
        ) from error


def sheet_rows(content: bytes, path: Path, sheet: str | None) -> tuple[list[Row], list[str]]:
    """Return the rows of the named sheet, or else of the fullest visible one, and notes."""
    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(content, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path} has no sheet {sheet!r}. Choose one of {book.sheet_names}.")
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = [sheet] if sheet else visible or book.sheet_names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
        chosen = max(sheets, key=lambda each: each.height * each.width)
        grid = chosen.to_python()
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} cannot be read as an Excel workbook ({error}). Save it again as .xlsx or CSV."
        ) from error
    top, left = chosen.start or (0, 0)
    _fill_merged_cells(grid, chosen.merged_cell_ranges, top, left)
    rows = [Row(line, list(map(_cell_text, row))) for line, row in enumerate(grid, top + 1)]
    notes = []
    if sheet is None and len(visible) > 1:
        notes.append(f"Read the largest sheet, {chosen.name!r}; data.sheet names another.")
    return [row for row in rows if any(map(str.strip, row.cells))], notes


def _fill_merged_cells(grid: list[list[Any]], ranges: list[Any], top: int, left: int) -> None:
    """A cell merged down a column belongs to each of its rows. One merged across is a title."""
    done: dict[int, int] = {}  # a damaged sheet's ranges may overlap
    for (first, column), (last, last_column) in sorted(ranges):
        first, last, place = first - top, min(last - top, len(grid) - 1), column - left
        is_downward = column == last_column and done.get(place, -1) < first < last
        if is_downward and 0 <= place < len(grid[0]):
            for row in grid[first + 1 : last + 1]:
                row[place] = grid[first][place]
            done[place] = last


def _check_unpacked_size(content: bytes, path: Path) -> None:
    """The parser fills the rectangle around a sheet's cells, so measure that first."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise TooLargeError(f"{path} unpacks to over {MAX_BYTES >> 20:,} MiB. Save it as CSV.")
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/"):
                continue
            rows, letters = 0, {b"A"}
            filled = rb'[<:]c\b[^<>]{0,80}?\br="([A-Z]{1,3})(\d{1,9})"[^<>]{0,200}(?<!/)>'
            for cell in re.finditer(filled, archive.read(name)):
                letters.add(cell[1])
                rows = max(rows, int(cell[2]))
            columns = max(
                sum((letter - 64) * 26**place for place, letter in enumerate(reversed(column)))
                for column in letters
            )
            check_size(path, rows, columns, MAX_SHEET_CELLS)


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    # A stored 1.234 is certain, so keep it from reading as a thousand and more.
    return text + "0" if text[-4:-3] == "." else text


def parquet_columns(content: bytes, path: Path) -> tuple[dict[str, pa.ChunkedArray], list[str]]:
    """Return each column as text, and notes."""
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        check_size(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read()
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} is a damaged Parquet file ({error}). Export it again.") from error
    columns, notes = {}, []
    named = zip(table.column_names, table.columns, strict=True)
    # pandas stores its index last, where it would be taken for the target.
    for name, column in sorted(named, key=lambda each: each[0] not in index):
        if name.startswith("__index_level_"):
            continue
        if name in columns:
            raise InputError(f"{path} has two columns named {name!r}. Rename one.")
        try:
            columns[name] = column.cast(pa.string()).fill_null("")
        except pa.ArrowException:
            columns[name] = pa.chunked_array([pa.repeat("", len(column))])
            notes.append(f"The column {name!r} holds {column.type}, and is read as empty.")
    return columns, notes
