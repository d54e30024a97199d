"""Turning columns of text into numbers or words."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qfs.data.cells import GAPS_AMONG_NUMBERS, Number, is_gap, parse_number, tidy, word_key

# With more distinct numbers than this, a word among them is a slip and not a category like "5+".
_MAX_NUMBERED_CATEGORIES = 10
MERGED = "which were merged"
_MULTIPLES = ("k", "M", "bn")
_REGIONS = {"EMEA", "APAC", "LATAM"}
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}(\.\d{3}|,\d{3}(e.*)?)$"
_GAPS = pa.array(sorted(GAPS_AMONG_NUMBERS))
_BLANKS = {"", "na", "nan", "?"}
_FIRST_CELLS = 500


class ParsedColumn(NamedTuple):
    """``marks`` are the decimal marks that the numbers show for certain.

    ``problem`` is the first row that keeps the column from being used, and why.
    """

    values: np.ndarray | pd.Series
    marks: Collection[str] = ()
    needs_mark: bool = False
    unit: str = ""
    notes: Sequence[str] = ()
    problem: tuple[int, str] | None = None


def parse_column(text: pa.ChunkedArray, decimal: str | None, nominal: bool = False) -> ParsedColumn:
    """``decimal`` settles numbers like ``1,234`` where the column itself does not.

    A ``nominal`` column is words, whatever they look like.
    """
    if not nominal and (plain := _plain_numbers(text)) is not None:
        return _checked(plain)
    cells = _Cells(text)
    if nominal:
        return ParsedColumn(cells.as_words())
    values = cells.parse(decimal)
    needs_mark = len(cells.marks) != 1 and any(n.is_ambiguous for n in cells.numbers.values())
    column = ParsedColumn(values, cells.marks, needs_mark, cells.unit, cells.notes, cells.problem)
    return _checked(column) if isinstance(values, np.ndarray) else column


def _plain_numbers(text: pa.ChunkedArray) -> ParsedColumn | None:
    """The quick way, for a column that a program wrote, with either decimal mark."""
    # Arrow is slow to fail on a long column of words, and the first cells usually tell.
    if len(text) > _FIRST_CELLS and _floats(_without_gaps(text[:_FIRST_CELLS]), ",") is None:
        return None
    cells = _without_gaps(text)
    if cells.null_count == len(cells) and {*map(str.lower, text.unique().to_pylist())} - _BLANKS:
        return None  # without a number, "none" and "-" are words
    has_mark = {mark: pc.match_substring(cells, mark) for mark in ".,"}
    marks = [mark for mark in has_mark if has_mark[mark].true_count]
    if len(marks) > 1 or (marks and _may_be_thousands(cells.filter(has_mark[marks[0]]))):
        return None
    numbers = _floats(cells, marks)
    return None if numbers is None else ParsedColumn(numbers, marks)


def _without_gaps(text: pa.ChunkedArray) -> pa.Array:
    lowered = pc.utf8_lower(text.combine_chunks())
    return pc.if_else(pc.is_in(lowered, _GAPS), None, lowered)


def _may_be_thousands(cells: pa.Array) -> bool:
    parts = cells[:_FIRST_CELLS], cells[_FIRST_CELLS:]
    return not any(pc.match_substring_regex(part, _MAYBE_THOUSANDS).false_count for part in parts)


def _floats(cells: pa.Array, marks: Collection[str]) -> np.ndarray | None:
    try:
        numbers = (pc.replace_substring(cells, ",", ".") if "," in marks else cells).cast("float64")
    except pa.ArrowInvalid:
        return None
    return numbers.to_numpy(zero_copy_only=False)


def _checked(column: ParsedColumn) -> ParsedColumn:
    numbers = column.values
    if (infinite := np.isinf(numbers)).any():
        problem = int(infinite.argmax()), "is infinite. Correct the cell, or empty it"
        return column._replace(problem=problem)
    whole = (numbers == np.round(numbers)).all() and (np.abs(numbers) < 2**53).all()
    return column._replace(values=numbers.astype(np.int64)) if whole else column


class _Cells:
    """A column's distinct cells, read one by one. ``parse`` fills in unit, notes and problem."""

    def __init__(self, text: pa.ChunkedArray) -> None:
        self.unit = ""
        self.notes: list[str] = []
        self.problem: tuple[int, str] | None = None
        self.marks: set[str] = set()
        encoded = text.combine_chunks().dictionary_encode()
        self.codes = encoded.indices.to_numpy()
        self.cells = [tidy(cell) for cell in encoded.dictionary.to_pylist()]
        self.counts = np.bincount(self.codes, minlength=len(self.cells))
        self.numbers: dict[int, Number] = {}
        self.words: list[int] = []
        for code, cell in enumerate(self.cells):
            if number := parse_number(cell):
                self.numbers[code] = number
            elif not is_gap(cell, among_numbers=True):
                self.words.append(code)
        if not self.words:
            certain = (n.readings for n in self.numbers.values() if len(n.readings) == 1)
            self.marks = {mark for readings in certain for mark in readings}

    def parse(self, decimal: str | None) -> np.ndarray | pd.Series:
        units = Counter(number.unit for number in self.numbers.values() if number.unit)
        if self.words or len(units) > 1 or not self.numbers:
            words = self.as_words()
            self._check_stray_cells(units)
            self._note_spellings(set(words.dropna().unique()))
            return words
        mark = next(iter(self.marks)) if len(self.marks) == 1 else decimal
        unit = next(iter(units), "")
        self._check_scale(unit)
        if mark is None and not self.problem:
            self._check_two_readings()
        if self.problem:
            return self.as_words()
        self.unit = unit
        lookup = np.full(len(self.cells), np.nan)
        for code, number in self.numbers.items():
            lookup[code] = number.value(mark or ".")
        return lookup[self.codes]

    def _check_two_readings(self) -> None:
        # Programs write 1.234 and 5.678, but beside 987 the point may group thousands.
        has_bare = any(n.value() and not n.is_ambiguous for n in self.numbers.values())
        for code, number in self.numbers.items():
            if number.is_ambiguous and (has_bare or "," in self.cells[code]):
                cause = f"could mean {number.value(','):g} or {number.value('.'):g}"
                cure = "Set data.decimal to ',' or '.', or remove the thousands separators"
                self._refuse(code, f"{cause}. {cure}")
                return

    def _check_scale(self, unit: str) -> None:
        """Beside 12 kg, 15 is in kilograms. Beside 12% or 12k it could be on either scale."""
        if unit != "%" and unit not in _MULTIPLES:
            return
        harmless = 1 if unit == "%" else 0
        bare = [c for c, n in self.numbers.items() if not n.unit and abs(n.value()) > harmless]
        if bare:
            reason = f"lacks the {unit} that others have. Write the column on one scale"
            self._refuse(bare[0], reason)

    def _check_stray_cells(self, units: Counter[str]) -> None:
        """Point out the word, or the other unit, that keeps a column from being numbers."""
        if self.counts[list(self.numbers)].sum() < 4 * self.counts[self.words].sum():
            return
        if len(self.numbers) <= _MAX_NUMBERED_CATEGORIES:
            if self.words:
                self.notes.append(f"holds {self.cells[self.words[0]]!r}, so it is read as text")
        elif self.words and len(units) <= 1:
            reason = "is not a number, unlike the rest. Correct the cell, or empty it"
            self._refuse(self.words[0], reason)
        elif not self.words and len(units) <= 3 and " " in self.cells[min(self.numbers)]:
            usual = units.most_common(1)[0][0]
            odd = next(c for c, n in self.numbers.items() if n.unit not in ("", usual))
            self._refuse(odd, f"is not in {usual}, unlike the rest. Give the column one unit")

    def _note_spellings(self, kept: set[str]) -> None:
        merged = [cell for cell in self.cells if cell not in kept and not is_gap(cell)]
        if merged:
            self.notes.append(f"has other spellings, such as {merged[0]!r}, {MERGED}")
        elif len(cased := Counter(word.casefold() for word in kept)) < len(kept):
            twins = sorted(word for word in kept if word.casefold() == cased.most_common(1)[0][0])
            self.notes.append(f"holds {twins[0]!r} and {twins[1]!r}, kept as different values")

    def as_words(self) -> pd.Series:
        """Each word in its commonest spelling, with gaps missing."""
        words = [cell for cell in self.cells if not is_gap(cell)]
        # Among codes such as EU, AS and EMEA, NA is one more code.
        are_codes = not _REGIONS.isdisjoint(words) or (
            len(words) > 1 and all(len(w) == 2 and w.isalpha() and w.isupper() for w in words)
        )
        spellings: dict[str, str] = {}
        lookup = np.full(len(self.cells), None, dtype=object)
        for code in np.argsort(-self.counts, kind="stable"):
            cell = self.cells[code]
            if not is_gap(cell) or (are_codes and cell == "NA"):
                lookup[code] = spellings.setdefault(word_key(cell), cell)
        return pd.Series(lookup[self.codes], dtype=object)

    def _refuse(self, code: int, reason: str) -> None:
        self.problem = int((self.codes == code).argmax()), reason
