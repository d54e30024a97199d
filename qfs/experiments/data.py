"""The ``data`` block of a config, and the training and test rows that it stands for."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, StrictInt, field_validator, model_validator

from qfs.core.component import Settings
from qfs.core.errors import InputError, TooLargeError
from qfs.data import Table, read_table, roles, splits
from qfs.data.encoding import Encoding
from qfs.data.features import choose_features, note_copies_of_target, unique_ids
from qfs.data.formats import MAX_CELLS
from qfs.data.table import Precedent, list_some
from qfs.experiments.named_datasets import load_named_dataset

Column = StrictInt | str

READING_SETTINGS = ("header", "sheet", "decimal")


class DataConfig(Settings):
    """Where the rows come from, and how they are split. A column is a name or a number from 0."""

    path: Path | None = Field(None, description="A CSV, TSV, Excel or Parquet file.")
    dataset: str | None = Field(None, description="A named data set, instead of a file.")
    options: dict[str, Any] = Field({}, description="Arguments of a generated data set.")
    target: Column | None = Field(None, description="The column to predict; by default the last.")
    task: roles.Task | None = Field(None, description="By default the target's values decide.")
    features: list[Column] | None = Field(None, description="The only columns to learn from.")
    drop: list[Column] = Field([], description="Columns not to learn from.")
    group: Column | None = Field(None, description="Rows that share this value are never split.")
    test: Path | None = Field(None, description="A file of test rows, instead of a split.")
    test_size: float = Field(0.25, gt=0, lt=1, description="The share of rows held out.")
    header: bool | None = Field(None, description="Whether the file names its columns.")
    sheet: str | None = Field(None, coerce_numbers_to_str=True, description="A workbook's sheet.")
    decimal: Literal[".", ","] | None = Field(None, description="Settles numbers like 1,234.")

    @field_validator("features", "drop", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int) else value

    @field_validator("drop", mode="before")
    @classmethod
    def _none_if_blank(cls, value: Any) -> Any:
        return [] if value is None else value

    @field_validator("task", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.path is None) == (self.dataset is None):
            raise ValueError("give either path (a file) or dataset (a name such as wine).")
        if self.options and self.dataset is None:
            raise ValueError("options are for a generated dataset, not for a file. Remove them.")
        return self

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that ``read_table`` takes."""
        return {name: getattr(self, name) for name in READING_SETTINGS}


@dataclass
class Split:
    """Encoded rows, ready for an estimator. ``test_lines`` places each test row in its file."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    task: roles.Task
    test_lines: np.ndarray
    encoding: Encoding | None = None
    notes: list[str] = field(default_factory=list)
    column_names: list[str] = field(default_factory=list)  # where there is no encoding

    @property
    def n_rows(self) -> int:
        return len(self.y_train) + len(self.y_test)

    @property
    def n_features(self) -> int:
        """The table's feature columns, before encoding."""
        return len(self.encoding.columns) if self.encoding else self.X_train.shape[1]

    @property
    def feature_names(self) -> list[str]:
        if self.encoding:
            return self.encoding.feature_names
        return self.column_names or [f"column {i}" for i in range(self.X_train.shape[1])]

    @property
    def classes(self) -> list | None:
        if self.task == "regression":
            return None
        return np.unique(np.concatenate([self.y_train, self.y_test])).tolist()


@dataclass
class Data:
    """A table whose target, task and features are settled, ready to be split many times."""

    table: Table
    target: str
    task: roles.Task
    features: list[str]
    labels: pd.Series
    test_size: float
    group: str | None = None
    test_table: Table | None = None

    @classmethod
    def load(cls, config: DataConfig, seed: int = 0) -> "Data":
        if config.path is not None:
            return cls.from_table(read_table(config.path, **config.reading), config)
        table, task = load_named_dataset(config.dataset or "", config.options, seed)
        if config.target is None:
            config = config.model_copy(update={"target": -1, "task": config.task or task})
        return cls.from_table(table, config)

    @classmethod
    def from_table(cls, table: Table, config: DataConfig) -> "Data":
        group = None if config.group is None else table.find(config.group)
        named = list(dict.fromkeys(map(table.find, config.features or [])))
        dropped = [table.find(column) for column in config.drop]
        unused = dropped + ([group] if group else [])
        target = roles.choose_target(table, config.target, named + unused + unique_ids(table))
        if target in named:
            raise InputError(f"{target!r} is the target. Remove it from data.features.")
        task = roles.choose_task(table, target, config.task)
        labels = roles.read_labels(table, target, task)
        if config.features is None:
            features = choose_features(table, target, labels, unused)
        elif features := [name for name in named if name not in dropped]:
            note_copies_of_target(table, features, labels)
        else:
            raise InputError("data.features leaves no column to learn from. Name at least one.")
        test_table = None
        if config.test is not None:
            like = Precedent(features if table.has_header else (), table.separator, table.decimal)
            test_table = read_table(
                config.test, header=config.header, decimal=config.decimal, like=like
            )
        return cls(table, target, task, features, labels, config.test_size, group, test_table)

    def split(self, seed: int) -> Split:
        """Hold out test rows, or take the test file, and encode by the training rows."""
        table = replace(self.table, notes=list(self.table.notes))
        lines, y = self.labels.index, self.labels.to_numpy()
        is_test = np.zeros(len(y), dtype=bool)
        if self.test_table is None:
            groups = table.words(self.group).loc[lines] if self.group else None
            units = splits.link_rows(table.frame.loc[lines, self.features], groups)
            is_test = splits.choose_test_rows(
                y, units, self.test_size, seed, continuous=self.task == "regression"
            )
            if repeats := len(y) - units.max() - 1:
                kind = f" or share its {self.group!r}" if self.group else ""
                table.notes.append(
                    f"Rows that repeat another{kind}, and stay on its side of the split: "
                    f"{repeats:,}."
                )

        encoding = Encoding.fit(table, self.features, self.target, lines[~is_test])
        if len(table.frame) * len(encoding.feature_names) > MAX_CELLS:
            raise TooLargeError(
                f"Encoding the text columns of {table.source} would pass the limit of "
                f"{MAX_CELLS:,} cells. Leave some out with data.drop."
            )
        X = encoding.transform(table)[table.frame.index.get_indexer(lines)]
        split = Split(
            X_train=X[~is_test],
            y_train=y[~is_test],
            X_test=X[is_test],
            y_test=y[is_test],
            task=self.task,
            test_lines=lines[is_test].to_numpy(),
            encoding=encoding,
            notes=table.notes,
        )
        if self.test_table is not None:
            self._take_test_rows(split, encoding, replace(self.test_table, notes=[]))
        check_classes(split)
        return split

    def _take_test_rows(self, split: Split, encoding: Encoding, table: Table) -> None:
        assert self.test_table is not None
        target = encoding.locate(table, [*self.features, self.target])[-1]
        labels = roles.read_labels(table, target, self.task)
        if labels.empty:
            raise InputError(f"{table.source} has no {target!r} to test against. Use qfs predict.")
        if self.task == "classification":
            labels = roles.respell_labels(labels, np.unique(split.y_train), table.source)
        split.X_test = encoding.transform(table)[table.frame.index.get_indexer(labels.index)]
        split.y_test, split.test_lines = labels.to_numpy(), labels.index.to_numpy()

        keys = splits.row_keys(pd.DataFrame(np.vstack([split.X_train, split.X_test])))
        train_keys, test_keys = np.split(keys, [len(split.X_train)])
        if seen := np.isin(test_keys, train_keys).sum():
            table.notes.append(
                f"Test rows that are also training rows: {seen:,} of {len(labels):,}."
            )
        if self.group and (group := table.match(self.group)):
            known = self.table.words(self.group).dropna()
            if shared := table.words(group).loc[labels.index].isin(known).sum():
                table.notes.append(f"Test rows whose {group!r} is also in training: {shared:,}.")
        own_notes = [note for note in self.test_table.notes if note not in split.notes]
        split.notes += [f"{table.file_name}: {note}" for note in own_notes] + table.notes


def check_classes(split: Split) -> None:
    if split.task == "regression":
        if len(split.y_test) < 2:
            raise InputError("Regression needs two test rows. Add rows, or raise data.test_size.")
        return
    trained, tested = set(split.y_train.tolist()), set(split.y_test.tolist())
    if len(trained) < 2:
        raise InputError(
            f"The training rows hold only the class {list_some(list(trained))}. "
            "Add rows of another class, or change data.group."
        )
    for lonely, side in ((trained - tested, "test"), (tested - trained, "training")):
        if lonely:
            split.notes.append(f"No {side} row has the class {list_some(sorted(lonely))}.")
