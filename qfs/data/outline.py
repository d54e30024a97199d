"""Where the table begins among a file's rows: the titles above it, and its header."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import median_low
from typing import NamedTuple

from qfs.data.cells import is_gap, name_key, parse_number
from qfs.data.formats import Row


class Outline(NamedTuple):
    """``names`` is None without a header. A row may end early, but not before ``least_width``."""

    names: list[str] | None
    skipped: list[Row]
    data_rows: list[Row]
    width: int
    least_width: int


def find_outline(rows: list[Row], has_header: bool | None, expected: Sequence[str]) -> Outline:
    """Sort a file's first rows into the header, those to skip, and data.

    With ``has_header=None`` the rows decide. A row that holds all the ``expected`` names is the
    header, however much it looks like data.
    """
    head = _Head(rows)
    header, start = head.find_header(has_header)
    if expected and has_header is not False:
        wanted = set(map(name_key, expected))
        matches = [row for row in rows[: start + 1] if wanted <= set(map(name_key, row.cells))]
        if matches and header not in matches:
            header, start = matches[0], max(rows.index(matches[0]) + 1, start)
    skipped, data_rows = [row for row in rows[:start] if row != header], rows[start:]
    if header is None:
        names, width = None, Counter(len(row.cells) for row in data_rows).most_common(1)[0][0]
    else:
        names = ["", *header.cells] if _has_row_names(data_rows, header) else header.cells
        width = len(names)
    return Outline(names, skipped, data_rows, width, min(width, head.usual_width))


class _Head:
    """A file's first rows, and what they say of each column, by which one row can be judged."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        body = rows[len(rows) // 2 :][-20:]
        self.usual_fill = median_low(len(row.filled) for row in body)
        self.usual_width = median_low(row.used_width for row in body)
        units: dict[int, Counter[str | None]] = defaultdict(Counter)
        for row in body:
            for i, cell in _values(row).items():
                units[i][_unit(cell)] += 1
        usual = {i: counts.most_common(1)[0][0] for i, counts in units.items()}
        self.numeric = {i: unit for i, unit in usual.items() if unit is not None}

    def find_header(self, has_header: bool | None) -> tuple[Row | None, int]:
        """The header if there is one, and the index of the first row of data."""
        rows, holds_names = self.rows, self._holds_names
        if self.numeric:
            preamble = list(takewhile(lambda row: self._is_short(row) or holds_names(row), rows))
        else:
            # With only words to go by, just the first full row can be told from the data.
            preamble = rows[: len(list(takewhile(self._is_short, rows))) + 1]
        candidates = [row for row in preamble if holds_names(row) and self._could_be_header(row)]
        if candidates and has_header is not False:
            header = max(candidates, key=self._rank_as_header)
            start = rows.index(header) + 1
            while start < len(rows) and (
                _is_rule(rows[start]) or (start < len(preamble) and holds_names(rows[start]))
            ):
                start += 1  # A line of dashes or of units may follow the names.
            return header, start

        start = len(list(takewhile(self._is_remark, rows[:-1])))
        if has_header or (has_header is None and self._holds_numbers_as_names(rows[start])):
            return rows[start], start + 1
        return None, start

    def _is_short(self, row: Row) -> bool:
        return len(row.filled) < self.usual_fill

    def _is_remark(self, row: Row) -> bool:
        return self._is_short(row) and len(row.filled) <= 2 and _unit(row.filled[0]) is None

    def _could_be_header(self, row: Row) -> bool:
        is_title = row.used_width < min(2, self.usual_width)
        is_comment = row.cells[0].startswith("#") and row.used_width != self.usual_width
        return 2 * len(row.filled) >= self.usual_fill and not is_title and not is_comment

    def _rank_as_header(self, row: Row) -> tuple[int, int, int]:
        """Names differ more than group titles or units, and no blank line parts them from data."""
        following = self.rows[self.rows.index(row) :][:4]
        blank_lines = following[-1].line - row.line - len(following) + 1
        return len(set(row.filled)), -blank_lines, -row.line

    def _others(self, row: Row, i: int) -> list[str]:
        # Files joined end to end repeat their header, which is no sign that it is data.
        others = (other.cells for other in self.rows if other.cells != row.cells)
        return [cells[i].strip() for cells in others if i < len(cells)]

    def _holds_names(self, row: Row) -> bool:
        """Whether more of the row's cells are out of place in their columns than at home."""
        strange = familiar = 0
        # pandas leaves its column of row numbers unnamed.
        only_words = not self.numeric or (set(self.numeric) == {0} and not row.cells[0])
        for i, cell in _values(row).items():
            if i in self.numeric:
                fits = _unit(cell) in ("", self.numeric[i])
                familiar, strange = familiar + fits, strange + (not fits)
            elif cell in self._others(row, i):
                familiar += 1
            elif only_words:
                strange += 1
        return strange > familiar

    def _holds_numbers_as_names(self, row: Row) -> bool:
        """Whether the row is a header such as ``0,1,2,3`` or ``2019,2020,label``."""
        cells = _values(row)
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


def _values(row: Row) -> dict[int, str]:
    cells = enumerate(map(str.strip, row.cells[:200]))
    return {i: cell for i, cell in cells if not is_gap(cell, among_numbers=True)}


def _unit(cell: str) -> str | None:
    """A number's unit, which is usually empty, or None for a word."""
    number = parse_number(cell)
    return None if number is None else number.unit


def _is_rule(row: Row) -> bool:
    return not "".join(row.cells).strip("-=:[] ")


def _has_row_names(rows: list[Row], header: Row) -> bool:
    """R writes each row's name first, and no header above it."""
    if any(len(row.cells) != len(header.cells) + 1 for row in rows):
        return False
    firsts = [row.cells[0] for row in rows]
    numbered = firsts == [str(i + 1) for i in range(len(rows))]
    named = len(set(firsts)) == len(rows) and all(_unit(cell) is None for cell in firsts)
    return (numbered or named) and any(row.cells[-1].strip() for row in rows)
