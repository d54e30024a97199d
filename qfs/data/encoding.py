"""From a table's columns to a matrix of numbers, by rules learned from training rows only."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from qfs.core.errors import InputError
from qfs.data import dates
from qfs.data.cells import is_gap, parse_number, places_among
from qfs.data.table import DateOrder, Precedent, Table, list_some

MAX_CATEGORIES = 50
# Of the 0/1 columns together. The matrix is dense, and a fit holds a few copies of it.
MAX_CATEGORY_CELLS = 50_000_000
# In widths of the training rows' range. So far out, a value is more likely a mistake.
FAR_OUTSIDE = 5


class _Saved(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NumberColumn(_Saved):
    """A gap becomes the training rows' median."""

    name: str
    fill: float
    unit: str = ""
    span: tuple[float, float] | None = None

    @property
    def outputs(self) -> list[str]:
        return [self.name]

    def read(self, table: Table, name: str) -> pd.Series:
        values = table.values(name)
        if not table.is_numeric(name):
            words = values.dropna()
            words = words[[not is_gap(word, among_numbers=True) for word in words]]
            if len(words):
                odd = words[words.map(parse_number).isna()]
                line, word = next(iter((odd if len(odd) else words).items()))
                raise InputError(
                    f"{table.source}, line {line}, column {name!r}: {word[:60]!r} is not a plain "
                    "number, as the training rows were. Correct the cell, or empty it."
                )
            return pd.Series(np.nan, values.index)
        self._check_unit(table, name)
        _note_far_values(table, name, values, self.span, "{:g}".format)
        return values

    def encode(self, values: pd.Series) -> np.ndarray:
        return values.astype(float).fillna(self.fill).to_numpy()[:, None]

    def _check_unit(self, table: Table, name: str) -> None:
        unit = table.units.get(name, "")
        if unit == self.unit:
            return
        # 12% is read as 0.12, which a bare 0.12 matches and a bare 12 does not.
        bare = table.frame[name].abs().median() if self.unit else abs(self.fill)
        if (unit and self.unit) or ("%" in (unit, self.unit) and bare > 1):
            raise InputError(
                f"{table.source}: the column {name!r} is in {unit or 'bare numbers'}, and the "
                f"training rows were in {self.unit or 'bare numbers'}. Write it as they were."
            )


class DateColumn(_Saved):
    """Days since 1970, or 14.5 for ``14:30``. A gap becomes the training rows' median."""

    name: str
    kind: dates.Kind
    order: DateOrder | None
    clock: dates.Clock | None = None
    fill: float
    span: tuple[float, float]

    @property
    def outputs(self) -> list[str]:
        return [self.name]

    def read(self, table: Table, name: str) -> pd.Series:
        values = dates.read_dates(table, name, self.kind, self.order, self.clock).values
        _note_far_values(table, name, values, self.span, lambda x: dates.spell(x, self.kind))
        return values

    def encode(self, values: pd.Series) -> np.ndarray:
        return values.fillna(self.fill).to_numpy()[:, None]


def _note_far_values(
    table: Table,
    name: str,
    values: pd.Series,
    span: tuple[float, float] | None,
    spell: Callable[[float], str],
) -> None:
    low, high = span or (0.0, 0.0)
    margin = FAR_OUTSIDE * (high - low)
    far = (values < low - margin) | (values > high + margin)
    if margin and far.any():
        table.notes.append(
            f"The column {name!r} is far outside the training rows' {spell(low)} to {spell(high)} "
            f"on line {list_some(values.index[far].tolist())}. Distrust those predictions."
        )


class CategoryColumn(_Saved):
    """One 0/1 column for each category, commonest first.

    A gap is the category ``""``. Where the categories lack that one, it becomes the commonest.
    """

    name: str
    categories: list[str]

    @property
    def _first_output(self) -> int:
        # Of two categories, the second says it all.
        return 1 if len(self.categories) == 2 else 0

    @property
    def outputs(self) -> list[str]:
        shown = self.categories[self._first_output :]
        return [f"{self.name} = {category or '(empty)'}" for category in shown]

    def read(self, table: Table, name: str) -> pd.Series:
        """Each cell's place among the categories, or -1."""
        # In a short file, a category such as "none" or "NA" can look like a gap.
        codes, cells = pd.factorize(table.written(name))
        words = [cell if cell in self.categories or not is_gap(cell) else "" for cell in cells]
        places = places_among(words, self.categories)
        unseen = [word for word in words if word and word not in places]
        is_either_or = len(self.categories) > 1 and len({*self.categories} - {""}) <= 2
        if is_either_or and len(unseen) > 1 and not any(places):
            raise InputError(
                f"{table.source}: the column {name!r} holds {list_some(unseen)}, and the training "
                f"rows held {list_some(self.categories)}. Write it as they were, or empty it."
            )
        if unseen:
            table.notes.append(
                f"The column {name!r} holds {list_some(unseen)}, which the model has no column "
                "for: encoded as zeros."
            )
        lookup = np.array([places.get(word, -1 if word else np.nan) for word in words], dtype=float)
        return pd.Series(lookup[codes], table.frame.index)

    def encode(self, values: pd.Series) -> np.ndarray:
        outputs = np.arange(self._first_output, len(self.categories))
        return values.fillna(0).to_numpy()[:, None] == outputs


Column = NumberColumn | DateColumn | CategoryColumn


def _fit_column(table: Table, name: str, lines: pd.Index) -> Column:
    if kind := dates.kind_of(table, name):
        # The order is a matter of spelling, so test rows may show it too.
        values, order, clock = dates.read_dates(table, name, kind)
        low, fill, high = _quantiles(values.loc[lines])
        first, last = (dates.spell(value, kind) for value in (values.min(), values.max()))
        table.notes.append(
            f"The column {name!r} holds {kind}s, {first} to {last}, read as numbers."
        )
        return DateColumn(
            name=name, kind=kind, order=order, clock=clock, fill=fill, span=(low, high)
        )
    values = table.values(name).loc[lines]
    if table.is_numeric(name):
        low, fill, high = _quantiles(values)
        return NumberColumn(name=name, fill=fill, unit=table.units.get(name, ""), span=(low, high))
    counts = values.fillna("").value_counts().to_dict()
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    return CategoryColumn(name=name, categories=ranked)


def _keep_commonest(columns: list[CategoryColumn], table: Table) -> None:
    """Drop the rarest categories, and more of them where a long table would not fit in memory."""
    sizes, most = np.array([len(column.categories) for column in columns]), MAX_CATEGORIES
    while most > 3 and len(table.frame) * np.minimum(sizes, most).sum() > MAX_CATEGORY_CELLS:
        most -= 1
    if most < MAX_CATEGORIES:
        table.notes.append(
            f"To fit in memory, each text column keeps only its {most} commonest values. "
            "Leaving some columns out with data.drop makes room for the others."
        )
    for column in columns:
        ranked = enumerate(column.categories)
        column.categories = [word for place, word in ranked if place < most or not word]


def _quantiles(values: pd.Series) -> np.ndarray:
    known = values.dropna()
    return np.quantile(known if len(known) else 0.0, [0, 0.5, 1])


class Encoding(_Saved):
    """How a table becomes a model's input. It is saved with the model, as JSON."""

    version: Literal[1, 2] = 2
    columns: list[Column]
    target: str | None = None
    # The training file, by which the columns of a file without a header are placed.
    file_columns: list[str]
    has_header: bool = True
    decimal: Literal[".", ","] | None = None
    separator: str | None = None

    @classmethod
    def fit(
        cls, table: Table, features: list[str], target: str | None, lines: pd.Index
    ) -> "Encoding":
        """Learn from the rows on ``lines``."""
        columns = [_fit_column(table, name, lines) for name in features]
        _keep_commonest([each for each in columns if isinstance(each, CategoryColumn)], table)
        return cls.model_validate(
            {
                "columns": columns,
                "target": target,
                "file_columns": table.names,
                "has_header": table.has_header,
                "decimal": table.decimal,
                "separator": table.separator,
            }
        )

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of the matrix."""
        return [output for column in self.columns for output in column.outputs]

    @property
    def has_numbers(self) -> bool:
        return any(isinstance(column, NumberColumn) for column in self.columns)

    @property
    def precedent(self) -> Precedent:
        names = [column.name for column in self.columns if self.has_header]
        # Version 1 learned from an ARFF file as from any text, comments and quotes included.
        return Precedent(names, self.separator, self.decimal, reads_arff=self.version > 1)

    def transform(self, table: Table) -> np.ndarray:
        """Return one row of numbers for each row of the table. Other columns are ignored."""
        names = self.locate(table, [column.name for column in self.columns])
        values = [c.read(table, name) for c, name in zip(self.columns, names, strict=True)]
        if gaps := sum(int(each.isna().sum()) for each in values):
            table.notes.append(
                f"Filled {gaps:,} missing values in {table.file_name} with the training rows' "
                "median or commonest value."
            )
        blocks = [c.encode(each) for c, each in zip(self.columns, values, strict=True)]
        return np.hstack(blocks, dtype=float)

    def locate(self, table: Table, wanted: list[str]) -> list[str]:
        """Find training columns in a table: by name, or by place where either file has none."""
        if self.has_header and table.has_header:
            found = {name: table.match(name) for name in wanted}
            if missing := [name for name in wanted if found[name] is None]:
                raise InputError(
                    f"{table.source} lacks the column {list_some(missing)} of the training table. "
                    f"Add or rename it; the file has {list_some(table.names, 12)}."
                )
            return [found[name] or name for name in wanted]

        features = {column.name for column in self.columns}
        full = self.file_columns
        orders = [
            full,
            [name for name in full if name != self.target],
            [name for name in full if name in features or name == self.target],
            [name for name in full if name in features],
        ]
        names = table.names
        while len(names) > len(full) and table.is_empty(names[-1]):
            names.pop()
        fitting = {
            tuple(order.index(name) for name in wanted)
            for order in orders
            if len(order) == len(names) and set(wanted) <= set(order)
        }
        if len(fitting) != 1:
            raise InputError(
                f"{table.source} has {len(names)} columns, which cannot be matched by name, nor "
                f"by place to the {len(full)} of the training table. Give it the same columns in "
                f"the same order ({list_some(full)}); the target's cells may be empty."
            )
        return [names[place] for place in fitting.pop()]
