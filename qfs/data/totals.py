"""Totals, and remarks below a table, which would pass for data."""

import re
from collections import Counter
from itertools import takewhile

import numpy as np
import pandas as pd

from qfs.data.cells import name_key, parse_number
from qfs.data.formats import Row

_TOTAL = re.compile(
    r"(grand|sub)?totals?|totaa?le?|sum|summe|gesamt|somme|suma|合計|合计|итого"
    r"|mean|average|avg|mittelwert|moyenne"
)
_STATISTIC = re.compile(
    r"median|min(imum)?|max(imum)?|count|sd|std?(dev)?|standarddeviation|variance"
)
_SUBTOTAL = re.compile(r"(?i)sub[- ]?total\b.*|zwischensumme|(?P<of>.+) (total|ergebnis)")
# In fewer rows, one may equal the sum of the others by chance.
_MIN_SUMMED_ROWS = 10


def count_footer_rows(rows: list[Row], least_width: int) -> int:
    """How many of a table's last rows are totals or remarks."""
    first_cells = Counter(row.filled[0] for row in rows)
    summaries = _summary_names([row.filled[0] for row in rows[-10:]])

    def is_footer(row: Row) -> bool:
        first, *others = row.filled
        if first_cells[first] > 1 or parse_number(first):
            return False
        is_remark = not others and least_width > 2
        return is_remark or first in summaries or first.startswith("```")

    return len(list(takewhile(is_footer, reversed(rows[1:]))))


def _summary_names(cells: list[str]) -> set[str]:
    """Which of the cells that begin a table's last rows name a total or a statistic.

    Alone, ``Max`` or ``SD`` is more likely a person or a state.

    >>> _summary_names(["Ann", "Max"]), sorted(_summary_names(["Ann", "Std. dev.", "TOTAL:"]))
    (set(), ['Std. dev.', 'TOTAL:'])
    """
    keys = {cell: re.sub("[.:]", "", name_key(cell)) for cell in cells}
    totals = {cell for cell in cells if _TOTAL.fullmatch(keys[cell])}
    found = totals | {cell for cell in cells if _STATISTIC.fullmatch(keys[cell])}
    return found if len(found) > 1 else totals


def find_totals(frame: pd.DataFrame) -> np.ndarray:
    """Mark a spreadsheet's subtotals, and a last row that is the sum of the others."""
    found = np.zeros(len(frame), dtype=bool)
    for _, column in frame.select_dtypes(exclude="number").items():
        words = set(column.dropna())
        matches = list(filter(None, map(_SUBTOTAL.fullmatch, words)))
        # Excel's "North Total" stands once, whereas "Knee total" may be a value beside "Knee".
        once = set(column.drop_duplicates(keep=False)) if matches else set()
        subtotals = [m[0] for m in matches if not m["of"] or (m["of"] in words and m[0] in once)]
        found |= column.isin(subtotals).to_numpy()
    if np.count_nonzero(~found[:-1]) >= _MIN_SUMMED_ROWS:
        found[-1] |= _sums_the_rest(frame.select_dtypes("number"), ~found[:-1])
    return found


def _sums_the_rest(numbers: pd.DataFrame, summed: np.ndarray) -> bool:
    matched = 0
    for _, column in numbers.items():
        last, rest = column.iloc[-1], column.iloc[:-1][summed]
        if np.isnan(last):
            continue
        if not np.isclose(last, rest.sum(), rtol=1e-3):
            return False
        matched += abs(last) > rest.abs().max()
    return matched >= 2
