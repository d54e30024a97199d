"""A table that has been read, and how its columns are found."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.data.cells import name_key, tidy

DateOrder = Literal["dmy", "mdy", "ymd"]


class Precedent(NamedTuple):
    """What the training file settles about a later one, which may be too short to show it."""

    names: Sequence[str] = ()
    separator: str | None = None
    decimal: str | None = None
    reads_arff: bool = True


@dataclass
class Table:
    """The values in a file, with what was assumed while reading them.

    Attributes
    ----------
    frame : DataFrame
        Every column of the file, as numbers or as text, with gaps missing. Dates are text until
        they are encoded. The index is the line in the file. A column without a name is called
        ``column N``, counted from 0.
    text : DataFrame
        The same cells as they were written, for ids such as ``007``.
    problems : dict
        For each column that cannot be trusted, the message that ``values`` raises.
    """

    source: str
    frame: pd.DataFrame
    text: pd.DataFrame
    has_header: bool = True
    decimal: str | None = None
    separator: str | None = None
    date_order: DateOrder | None = None
    units: dict[str, str] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, source: str) -> "Table":
        frame = frame.rename(columns=str).set_axis(pd.RangeIndex(1, len(frame) + 1))
        return cls(source, frame, frame)

    @property
    def file_name(self) -> str:
        """For notes, which go into reports: those must not show the user's folders."""
        return Path(self.source).name

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def is_numeric(self, name: str) -> bool:
        return pd.api.types.is_numeric_dtype(self.frame[name])

    def is_empty(self, name: str) -> bool:
        return bool(self.frame[name].isna().all())

    def is_constant(self, name: str) -> bool:
        column = self.frame[name]
        return len(column) > 1 and bool((column == column.iloc[0]).all())

    def values(self, name: str) -> pd.Series:
        """A column that is about to be used. One with a bad cell is refused, naming the line."""
        if name in self.problems:
            raise InputError(self.problems[name])
        return self.frame[name]

    def words(self, name: str) -> pd.Series:
        """A column as text, even where it could be read as numbers."""
        column = self.frame[name]
        if self.is_numeric(name):
            column = self.text[name].astype(str).astype(object).where(column.notna())
        return column

    def written(self, name: str) -> pd.Series:
        """A column's cells as they were written, even those that count as gaps."""
        codes, cells = pd.factorize(self.text[name])
        tidied = np.array([*(tidy(str(cell)) for cell in cells), ""], dtype=object)
        return pd.Series(tidied[codes], self.text.index, dtype=object)

    def match(self, name: str) -> str | None:
        """The column with this name, in any letter case or spacing, if there is just one."""
        if name in self.frame.columns:
            return name
        matches = [each for each in self.names if name_key(each) == name_key(name)]
        return matches[0] if len(matches) == 1 else None

    def find(self, column: str | int) -> str:
        """The column with this name, or else this number: 0 is the first and -1 the last."""
        wanted, names = tidy(str(column)), self.names
        if name := self.match(wanted):
            return name
        if re.fullmatch(r"-?\d{1,9}", wanted) and -len(names) <= int(wanted) < len(names):
            return names[int(wanted)]
        close = difflib.get_close_matches(wanted, names, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(
            f"{self.source} has no column {wanted!r}.{hint} Give a number from 0 to "
            f"{len(names) - 1}, or one of {list_some(names, 12)}."
        )


def list_some(items: list, most: int = 5) -> str:
    """Quote the first few items for a message.

    >>> list_some(["a", "b", "c"], most=2)
    "'a', 'b' and 1 more"
    """
    shown = ", ".join(repr(item[:60] if isinstance(item, str) else item) for item in items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown
