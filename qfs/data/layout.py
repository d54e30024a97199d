"""Where the table sits among a file's rows: titles above it, its header, totals below it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median_low

from qfs.data.cells import is_gap, name_key, parse_number
from qfs.data.formats import Row
from qfs.data.totals import summary_names


@dataclass
class Layout:
    header: Row | None
    first_data_row: int
    width: int
    required_width: int


def used_width(cells: list[str]) -> int:
    return next((i + 1 for i in reversed(range(len(cells))) if cells[i].strip()), 0)


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row.cells if cell.strip()]


def _unit(cell: str) -> str | None:
    """A number's unit, which is usually empty, or None for a word."""
    number = parse_number(cell)
    return None if number is None else number.unit


def _is_rule(row: Row) -> bool:
    return not "".join(row.cells).strip("-=:[] ")


class _Columns:
    """What the first rows say of each column, against which one row can be judged."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        body = rows[len(rows) // 2 :][-20:]
        self.usual_fill = median_low(len(_filled(row)) for row in body)
        self.usual_width = median_low(used_width(row.cells) for row in body)
        kinds: dict[int, Counter[str | None]] = {}
        for row in body:
            for i, cell in self._values(row):
                kinds.setdefault(i, Counter())[_unit(cell)] += 1
        usual = {i: counts.most_common(1)[0][0] for i, counts in kinds.items()}
        self.numeric = {i: unit for i, unit in usual.items() if unit is not None}

    @staticmethod
    def _values(row: Row) -> list[tuple[int, str]]:
        cells = enumerate(map(str.strip, row.cells[:200]))
        return [(i, cell) for i, cell in cells if not is_gap(cell, among_numbers=True)]

    def _others(self, row: Row, i: int) -> list[str]:
        # Files joined end to end repeat their header, which is no sign that it is data.
        others = (other.cells for other in self.rows if other.cells != row.cells)
        return [cells[i].strip() for cells in others if i < len(cells)]

    def holds_names(self, row: Row) -> bool:
        """Whether more of the row's cells are out of place in their columns than at home."""
        strange = familiar = 0
        # pandas leaves its column of row numbers unnamed.
        only_words = not self.numeric or (set(self.numeric) == {0} and not row.cells[0])
        for i, cell in self._values(row):
            if i in self.numeric:
                fits = _unit(cell) in ("", self.numeric[i])
                familiar, strange = familiar + fits, strange + (not fits)
            elif cell in self._others(row, i):
                familiar += 1
            elif only_words:
                strange += 1
        return strange > familiar

    def holds_numbers_as_names(self, row: Row) -> bool:
        """Whether the row is a header such as ``0,1,2,3`` or ``2019,2020,label``."""
        cells = dict(self._values(row))
        numbers = {i: number.value() for i, cell in cells.items() if (number := parse_number(cell))}
        steps = {b - a for a, b in pairwise(numbers.values())}
        is_series = bool(steps) and min(steps) * max(steps) > 0
        odd = sum(self._is_out_of_place(row, i, value) for i, value in numbers.items())
        for i in cells.keys() - numbers.keys():
            others = self._others(row, i)
            is_new_label = cells[i] not in others and 0 < 5 * len(set(others)) <= len(others)
            if (i in self.numeric and is_series) or (
                is_new_label
                and (2 * odd >= max(len(numbers), 1) or (is_series and len(numbers) > 2))
            ):
                return True
        if steps != {1} or set("".join(row.cells)) & {*".,"}:
            return False
        has_fractions = any(set(cell) & {*".,"} for cell in self.rows[-1].cells)
        if min(numbers.values()) == 0:
            return has_fractions or len(numbers) > 4
        return 2 * odd > len(numbers) == len(cells)

    def _is_out_of_place(self, row: Row, i: int, value: float) -> bool:
        """Whether it is a whole number above fractions, or far from all that stand below it."""
        below = [n.value() for n in map(parse_number, self._others(row, i)[:50]) if n]
        if len(below) < 5 or value % 1:
            return False
        low, high = min(below), max(below)
        fractions = sum(each % 1 != 0 for each in below)
        return (
            fractions >= 0.9 * len(below) or not 3 * low - 2 * high <= value <= 3 * high - 2 * low
        )


def find_layout(rows: list[Row], header: bool | None, expected: Sequence[str] = ()) -> Layout:
    """Find the header and the first row of data among a file's first rows.

    ``header`` says whether there is one; None decides from the rows. A row that holds all the
    ``expected`` names is the header, however much it looks like data.
    """
    columns = _Columns(rows)
    layout = _judge_layout(rows, header, columns)
    wanted = set(map(name_key, expected)) if header is not False else set()

    def is_expected(row: Row) -> bool:
        return wanted <= set(map(name_key, row.cells))

    if wanted and not (layout.header and is_expected(layout.header)):
        for i, row in enumerate(rows[: layout.first_data_row + 1]):
            if is_expected(row):
                return _layout(row, max(i + 1, layout.first_data_row), rows, columns)
    return layout


def _judge_layout(rows: list[Row], header: bool | None, columns: _Columns) -> Layout:
    is_names = columns.holds_names

    def is_short(row: Row) -> bool:
        return len(_filled(row)) < columns.usual_fill

    def could_be_header(row: Row) -> bool:
        is_title = used_width(row.cells) < min(2, columns.usual_width)
        is_comment = row.cells[0].startswith("#") and used_width(row.cells) != columns.usual_width
        return 2 * len(_filled(row)) >= columns.usual_fill and not is_title and not is_comment

    def is_remark(row: Row) -> bool:
        return is_short(row) and len(_filled(row)) <= 2 and _unit(_filled(row)[0]) is None

    if columns.numeric:
        preamble = list(takewhile(lambda row: is_short(row) or is_names(row), rows))
    else:
        # With only words to go by, just the first full row can be told from the data.
        preamble = rows[: len(list(takewhile(is_short, rows))) + 1]
    candidates = [row for row in preamble if is_names(row) and could_be_header(row)]
    if candidates and header is not False:
        names = max(candidates, key=lambda row: _header_rank(row, rows))
        start = rows.index(names) + 1
        while start < len(rows) and (
            _is_rule(rows[start]) or (start < len(preamble) and is_names(rows[start]))  # units
        ):
            start += 1
        return _layout(names, start, rows, columns)

    start = len(list(takewhile(is_remark, rows[:-1])))
    if header or (header is None and columns.holds_numbers_as_names(rows[start])):
        return _layout(rows[start], start + 1, rows, columns)
    return _layout(None, start, rows, columns)


def _header_rank(row: Row, rows: list[Row]) -> tuple[int, int, int]:
    """Names differ more than group titles or units do, and no blank line parts them from data."""
    following = rows[rows.index(row) :][:4]
    blank_lines = following[-1].line - row.line - len(following) + 1
    return len(set(_filled(row))), -blank_lines, -row.line


def _layout(header: Row | None, start: int, rows: list[Row], columns: _Columns) -> Layout:
    lengths = [len(row.cells) for row in rows[start:]] or [0]
    width = len(header.cells) if header else Counter(lengths).most_common(1)[0][0]
    if header and _has_row_names(rows[start:], width):
        header, width = Row(header.line, ["", *header.cells]), width + 1
    return Layout(header, start, width, min(width, columns.usual_width))


def _has_row_names(rows: list[Row], n_names: int) -> bool:
    """R writes each row's name first, and no header above it."""
    if not rows or any(len(row.cells) != n_names + 1 for row in rows):
        return False
    firsts = [row.cells[0] for row in rows]
    numbered = firsts == [str(i + 1) for i in range(len(rows))]
    named = len(set(firsts)) == len(rows) and all(_unit(cell) is None for cell in firsts)
    return (numbered or named) and any(row.cells[-1].strip() for row in rows)


def count_footer_rows(rows: list[Row], layout: Layout) -> int:
    """How many of a table's last rows are totals or remarks."""
    first_cells = Counter(_filled(row)[0] for row in rows)
    summaries = summary_names([_filled(row)[0] for row in rows[-10:]])

    def is_footer(row: Row) -> bool:
        first, *others = _filled(row)
        if first_cells[first] > 1 or _unit(first) is not None:
            return False
        is_remark = not others and layout.required_width > 2
        return is_remark or first in summaries or first.startswith("```")

    return len(list(takewhile(is_footer, reversed(rows[1:]))))
