"""The training and test rows of an experiment, from a config's ``data`` block or from arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from qfs.core.errors import InputError, TooLargeError
from qfs.data import Table, read_table, roles
from qfs.data.encoding import Encoding
from qfs.data.features import choose_features, note_copies_of_target, unique_ids
from qfs.data.formats import MAX_CELLS
from qfs.data.table import Precedent, list_some
from qfs.estimators.kernel.one_class import INLIER, OUTLIER
from qfs.evaluation.baselines import constant_answers
from qfs.evaluation.judge import Judge
from qfs.evaluation.rows import CheckedRows
from qfs.evaluation.scoring import Answers, Scoring
from qfs.evaluation.splits import choose_test_rows, size_notes
from qfs.evaluation.targets import Task, plain_labels
from qfs.evaluation.units import independent_units, row_keys
from qfs.experiments.config.schema import DataConfig
from qfs.experiments.named_datasets import load_named_dataset


@dataclass
class Split:
    """Encoded rows, ready for an estimator.

    ``test_lines`` places each test row in its file. ``test_units`` numbers the independent ones,
    alike in every split of a table. For a one-class model, the labels are 1 and -1, and training
    rows are all normal.
    """

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    task: Task
    test_lines: np.ndarray
    test_units: np.ndarray
    groups_train: np.ndarray | None = None
    groups_test: np.ndarray | None = None
    encoding: Encoding | None = None
    notes: list[str] = field(default_factory=list)
    column_names: list[str] = field(default_factory=list)  # where there is no encoding
    is_one_class: bool = False

    @property
    def n_rows(self) -> int:
        return len(self.y_train) + len(self.y_test)

    @property
    def n_features(self) -> int:
        """The table's feature columns, before encoding."""
        return len(self.encoding.columns) if self.encoding else self.X_train.shape[1]

    @property
    def known_names(self) -> list[str]:
        return self.encoding.feature_names if self.encoding else self.column_names

    @property
    def feature_names(self) -> list[str]:
        return self.known_names or [f"column {i}" for i in range(self.X_train.shape[1])]

    @property
    def labels(self) -> np.ndarray:
        return np.unique(np.concatenate([self.y_train, self.y_test]))

    @property
    def classes(self) -> list | None:
        """As they are shown and written."""
        has_classes = self.task == "classification" and self.has_target
        return plain_labels(self.labels) if has_classes else None

    @property
    def has_target(self) -> bool:
        return self.encoding is None or self.encoding.target is not None

    def scoring(self, stated: str | Callable | None) -> Scoring:
        """The stated score, or the usual one for these rows."""
        if not self.is_one_class:
            return Scoring.of(stated, self.task, self.y_train)
        found = Scoring.of(stated or "roc_auc", self.task, np.array([OUTLIER, INLIER]))
        if found.needs_probabilities:
            raise InputError(
                f"scoring={found.name!r} needs probabilities, which a one-class model lacks. Try "
                "roc_auc, average_precision or f1."
            )
        return found if found.positive is None else replace(found, positive=OUTLIER)

    def guess(self) -> Answers:
        """What a model that learned nothing would say of the test rows."""
        # A one-class model sees one class, but answers for two.
        y = np.array([OUTLIER, INLIER, INLIER]) if self.is_one_class else self.y_train
        return constant_answers(self.task, y, len(self.y_test))

    def judge(self, scoring: Scoring) -> Judge:
        return Judge(scoring, self.y_test, self.test_units, self.guess())

    def to_dict(self) -> dict[str, Any]:
        return {
            "task": "anomaly_detection" if self.is_one_class else self.task,
            "target": self.encoding and self.encoding.target,
            "rows": self.n_rows,
            "train_rows": len(self.y_train),
            "test_rows": len(self.y_test),
            "features": self.n_features,
            "classes": self.classes,
        }

    def __str__(self) -> str:
        classes = self.classes
        features = "1 feature" if self.n_features == 1 else f"{self.n_features:,} features"
        target = f"{len(classes):,} classes" if classes else "a continuous target"
        if self.is_one_class:
            target = f"{(self.y_test == OUTLIER).sum():,} anomalies" if classes else "no labels"
        return (
            f"{self.n_rows:,} rows ({len(self.y_train):,} to train, {len(self.y_test):,} to test), "
            f"{features}, {target}"
        )


@dataclass
class Data:
    """A table whose target, task and features are settled, ready to be split many times."""

    table: Table
    target: str | None
    task: Task
    features: list[str]
    labels: pd.Series
    test_size: float
    group: str | None = None
    test_table: Table | None = None

    @classmethod
    def load(cls, config: DataConfig, seed: int = 0) -> Self:
        if config.path is not None:
            return cls.from_table(read_table(config.path, **config.reading), config)
        table, task = load_named_dataset(config.dataset or "", config.options, seed)
        if config.target is None:
            config = config.model_copy(update={"target": -1, "task": config.task or task})
        return cls.from_table(table, config)

    @classmethod
    def from_table(cls, table: Table, config: DataConfig) -> Self:
        for column in config.text:
            table.keep_as_text(table.find(column))
        group = None if config.group is None else table.find(config.group)
        named = list(dict.fromkeys(map(table.find, config.features or [])))
        dropped = [table.find(column) for column in config.drop]
        unused = dropped + ([group] if group else [])
        target = cls._target(table, config, named + unused + unique_ids(table))
        if target in named:
            raise InputError(f"{target!r} is the target. Remove it from data.features.")
        task: Task = "classification"
        labels = _all_alike(table)
        if target is not None:
            task = roles.choose_task(table, target, config.task)
            labels = roles.read_labels(table, target, task)
        if config.features is None:
            features = choose_features(table, target, labels, unused)
        elif features := [name for name in named if name not in dropped]:
            note_copies_of_target(table, features if target else [], labels)
        else:
            raise InputError("data.features leaves no column to learn from. Name at least one.")
        test_table = None
        if config.test is not None:
            like = Precedent(features if table.has_header else (), table.separator, table.decimal)
            reading: dict[str, Any] = config.reading | {"sheet": None}
            test_table = read_table(config.test, **reading, like=like)
        return cls(table, target, task, features, labels, config.test_size, group, test_table)

    @classmethod
    def _target(cls, table: Table, config: DataConfig, taken: list[str]) -> str | None:
        return roles.choose_target(table, config.target, taken)

    def _sides(self, y: np.ndarray, is_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which rows train and which test, given those that were held out."""
        return ~is_test, is_test

    def split(self, seed: int) -> Split:
        """Hold out test rows, or take the test file, and encode by the training rows."""
        table = replace(self.table, notes=list(self.table.notes))
        lines, y = self.labels.index, self.labels.to_numpy()
        is_test, units = np.zeros(len(y), dtype=bool), np.arange(len(y))
        groups = _numbered_groups(table, self.group, lines)
        if self.test_table is None:
            rows = table.frame.loc[lines, self.features]
            units = independent_units(rows, groups)
            is_test = choose_test_rows(y, units, self.test_size, seed, self.task)
            table.notes += self._split_notes(row_keys(rows), units, is_test)
        is_train, is_test = self._sides(y, is_test)

        encoding = Encoding.fit(table, self.features, self.target, lines[is_train])
        if len(table.frame) * len(encoding.feature_names) > MAX_CELLS:
            raise TooLargeError(
                f"Encoding the text columns of {table.source} would pass the limit of "
                f"{MAX_CELLS:,} cells. Leave some out with data.drop."
            )
        X, places = encoding.transform(table), table.frame.index.get_indexer(lines)
        split = Split(
            X_train=X[places[is_train]],
            y_train=y[is_train],
            X_test=X[places[is_test]],
            y_test=y[is_test],
            task=self.task,
            test_lines=lines[is_test].to_numpy(),
            test_units=units[is_test],
            groups_train=None if groups is None else groups[is_train],
            groups_test=None if groups is None else groups[is_test],
            encoding=encoding,
            notes=table.notes,
        )
        if self.test_table is not None:
            self._take_test_rows(split, encoding, replace(self.test_table, notes=[]))
        return self._finished(split)

    def _finished(self, split: Split) -> Split:
        _check_classes(split)
        return split

    def _split_notes(self, keys: np.ndarray, units: np.ndarray, is_test: np.ndarray) -> list[str]:
        notes, seen = [], np.isin(keys[is_test], keys[~is_test]).sum()
        if seen and self.group:
            notes.append(
                f"Test rows that equal a training row of another {self.group!r}: {seen:,}."
            )
        elif seen:
            notes.append(
                f"The rows have {keys.max() + 1:,} different patterns. Some recur so often that "
                "new rows would repeat them too, so they fall on both sides of the split."
            )
        if repeats := len(units) - units.max() - 1:
            kind = f" or share its {self.group!r}" if self.group else ""
            kind = f"share another's {self.group!r}" if seen and kind else f"repeat another{kind}"
            notes.append(f"Rows that {kind}, and stay on its side of the split: {repeats:,}.")
        return notes + size_notes(is_test, units, self.test_size)

    def _test_labels(self, table: Table, target: str, split: Split) -> pd.Series:
        labels = roles.read_labels(table, target, self.task)
        if self.task == "regression":
            return labels
        return roles.respell_labels(labels, np.unique(split.y_train), table.source)

    def _take_test_rows(self, split: Split, encoding: Encoding, table: Table) -> None:
        assert self.test_table is not None
        labels = _all_alike(table)
        if self.target is not None:
            target = encoding.locate(table, [*self.features, self.target])[-1]
            if table.values(target).isna().all():
                raise InputError(
                    f"{table.source} has no {target!r} to test against. Use qfs predict."
                )
            labels = self._test_labels(table, target, split)
        split.X_test = encoding.transform(table)[table.frame.index.get_indexer(labels.index)]
        split.y_test, split.test_lines = labels.to_numpy(), labels.index.to_numpy()

        keys = row_keys(pd.DataFrame(np.vstack([split.X_train, split.X_test])))
        train_keys, test_keys = np.split(keys, [len(split.X_train)])
        if seen := np.isin(test_keys, train_keys).sum():
            table.notes.append(
                f"Test rows that are also training rows: {seen:,} of {len(labels):,}."
            )
        group = table.match(self.group) if self.group else None
        split.groups_test = _numbered_groups(table, group, labels.index)
        split.test_units = independent_units(split.X_test, split.groups_test)
        if self.group and group:
            known = self.table.words(self.group).dropna()
            if shared := table.words(group).loc[labels.index].isin(known).sum():
                table.notes.append(f"Test rows whose {group!r} is also in training: {shared:,}.")
        own_notes = [note for note in self.test_table.notes if note not in split.notes]
        split.notes += [f"{table.file_name}: {note}" for note in own_notes] + table.notes


def _all_alike(table: Table) -> pd.Series:
    """The labels of a table that has none."""
    return pd.Series(1, table.frame.index)


def _numbered_groups(table: Table, column: str | None, lines: pd.Index) -> np.ndarray | None:
    if column is None:
        return None
    return pd.factorize(table.words(column).loc[lines], use_na_sentinel=False)[0]


def split_arrays(
    X: Any,
    y: Any,
    task: Task,
    seed: int,
    *,
    X_test: Any = None,
    y_test: Any = None,
    groups: Any = None,
    groups_test: Any = None,
    test_size: float = 0.25,
) -> Split:
    """Take the test rows as given, or else hold some out. Lines are positions, from 0."""
    if not 0 < test_size < 1:
        raise InputError(f"test_size is a share of the rows, between 0 and 1, not {test_size!r}.")
    train = CheckedRows.of(X, y, groups, task)
    if (test := train.given_test_rows(X, X_test, y_test, groups_test, task)) is not None:
        lines, units, notes = np.arange(len(test)), test.units, []
    else:
        is_test = choose_test_rows(train.y, train.units, test_size, seed, task)
        lines, units = np.flatnonzero(is_test), train.units[is_test]
        notes = size_notes(is_test, train.units, test_size)
        train, test = train[~is_test], train[is_test]
    split = Split(train.X, train.y, test.X, test.y, task, lines, units, train.groups, test.groups)
    split.notes += notes
    split.column_names = [str(name) for name in getattr(X, "columns", ())]
    _check_classes(split)
    return split


def _check_classes(split: Split) -> None:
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
