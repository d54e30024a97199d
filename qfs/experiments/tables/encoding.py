"""From a table's columns to a matrix of numbers, by rules learned from training rows only."""

from collections import Counter
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from qfs.core.errors import InputError
from qfs.experiments.tables.cells import parse_number, word_key
from qfs.experiments.tables.table import Table, list_some

MAX_CATEGORIES = 50


class _Saved(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NumberColumn(_Saved):
    """A gap becomes the training rows' median."""

    name: str
    fill: float
    unit: str = ""

    @property
    def outputs(self) -> list[str]:
        return [self.name]

    def encode(self, table: Table, name: str) -> np.ndarray:
        values = table.values(name)
        if not table.is_numeric(name) and not table.is_empty(name):
            words = values.dropna()
            odd = words[words.map(parse_number).isna()]
            line, word = next(iter((odd if len(odd) else words).items()))
            raise InputError(
                f"{table.source}, line {line}, column {name!r}: {word[:60]!r} is not a plain "
                "number, as the training rows were. Correct the cell, or empty it."
            )
        unit = table.units.get(name, "")
        if unit and self.unit and unit != self.unit:
            raise InputError(
                f"{table.source}: the column {name!r} is in {unit}, and the training rows were in "
                f"{self.unit}. Convert it."
            )
        return values.astype(float).fillna(self.fill).to_numpy()[:, None]


class CategoryColumn(_Saved):
    """One 0/1 column for each category, commonest first. A gap becomes the commonest."""

    name: str
    categories: list[str]

    @property
    def _first_output(self) -> int:
        # Of two categories, the second says it all.
        return 1 if len(self.categories) == 2 else 0

    @property
    def outputs(self) -> list[str]:
        return [f"{self.name} = {category}" for category in self.categories[self._first_output :]]

    def encode(self, table: Table, name: str) -> np.ndarray:
        known = {word_key(category): i for i, category in enumerate(self.categories)}
        words = table.words(name).fillna("" if "" in self.categories else self.categories[0])
        places = {word: known.get(word_key(word), -1) for word in words.unique()}
        if unseen := [word for word, place in places.items() if place < 0]:
            table.notes.append(
                f"The column {name!r} holds {list_some(unseen)}, which the model has no column "
                "for: encoded as zeros."
            )
        outputs = np.arange(self._first_output, len(self.categories))
        return (words.map(places).to_numpy()[:, None] == outputs).astype(float)


class Encoding(_Saved):
    """How a table becomes a model's input. It is saved with the model, as JSON."""

    version: Literal[1] = 1
    columns: list[NumberColumn | CategoryColumn]
    target: str | None = None
    # The training file, by which the columns of a file without a header are placed.
    file_columns: list[str]
    has_header: bool = True
    decimal: Literal[".", ","] | None = None

    @classmethod
    def fit(cls, table: Table, features: list[str], target: str, lines: pd.Index) -> "Encoding":
        """Learn from the rows on ``lines``."""
        columns: list[NumberColumn | CategoryColumn] = []
        for name in features:
            values = table.values(name).loc[lines].dropna()
            if table.is_numeric(name):
                fill = float(values.median()) if len(values) else 0.0
                columns.append(NumberColumn(name=name, fill=fill, unit=table.units.get(name, "")))
            else:
                # One word and gaps is a tick box, where a gap is the other answer.
                is_tick_box = values.nunique() <= 1
                counts = Counter(
                    table.values(name).loc[lines].fillna("") if is_tick_box else values
                ).items()
                ranked = [word for word, _ in sorted(counts, key=lambda item: (-item[1], item[0]))]
                columns.append(CategoryColumn(name=name, categories=ranked[:MAX_CATEGORIES]))
        return cls.model_validate(
            {
                "columns": columns,
                "target": target,
                "file_columns": table.names,
                "has_header": table.has_header,
                "decimal": table.decimal,
            }
        )

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of the matrix."""
        return [output for column in self.columns for output in column.outputs]

    def transform(self, table: Table) -> np.ndarray:
        """Return one row of numbers for each row of the table. Other columns are ignored."""
        names = self.locate(table, [column.name for column in self.columns])
        gaps = int(table.frame[names].isna().to_numpy().sum())
        if gaps:
            table.notes.append(
                f"Filled {gaps:,} missing values in {table.source} with the training rows' median "
                "or commonest value."
            )
        pairs = zip(self.columns, names, strict=True)
        return np.hstack([column.encode(table, name) for column, name in pairs])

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
        layouts = [
            full,
            [name for name in full if name != self.target],
            [name for name in full if name in features or name == self.target],
            [name for name in full if name in features],
        ]
        names = table.names
        while len(names) > len(full) and table.is_empty(names[-1]):
            names.pop()
        fitting = {
            tuple(layout.index(name) for name in wanted)
            for layout in layouts
            if len(layout) == len(names) and set(wanted) <= set(layout)
        }
        if len(fitting) != 1:
            raise InputError(
                f"{table.source} has {len(names)} columns, which cannot be matched by name, nor "
                f"by place to the {len(full)} of the training table. Give it the same columns in "
                f"the same order ({list_some(full)}); the target's cells may be empty."
            )
        return [names[place] for place in fitting.pop()]
