"""The rows of an experiment with a one-class model, which may have no labels.

Labels become 1 for a normal row and -1 for an anomaly. They only judge the model: it learns from
normal rows, and every anomaly is a test row. Without labels, all rows count as normal.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from qfs.core.errors import InputError
from qfs.data import Table, roles
from qfs.data.cells import places_among
from qfs.data.table import list_some
from qfs.estimators.kernel.one_class import INLIER, OUTLIER
from qfs.experiments.config.schema import Config, DataConfig
from qfs.experiments.data import Data, Split


@dataclass
class OneClassData(Data):
    """``classes`` are the labels as the table has them, of which some are ``normal``."""

    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    normal: list = field(default_factory=list)

    @classmethod
    def _target(cls, table: Table, config: DataConfig, taken: list[str]) -> str | None:
        if config.target is not None:
            return table.find(config.target)
        if config.normal:
            raise InputError("data.normal needs a column of labels. Name it with --target.")
        table.notes.append(
            "No column was named with --target, so none holds labels. If one does, name it: the "
            "model is then scored by it, and does not learn from it."
        )
        return None

    @classmethod
    def from_table(cls, table: Table, config: DataConfig) -> "OneClassData":
        data = super().from_table(table, config.model_copy(update={"task": "classification"}))
        if data.target is None:
            return data
        counts = data.labels.value_counts().sort_index()
        classes = counts.index.to_numpy()
        normal = _named(config.normal, classes.tolist()) if config.normal else [counts.idxmax()]
        others = classes[~np.isin(classes, normal)].tolist()
        table.notes.append(
            f"Rows whose {data.target!r} is {list_some(np.array(normal).tolist())} are normal (1), "
            f"and {list_some(others) or 'no others'} anomalies (-1); see data.normal. The model "
            "learns from normal rows alone."
        )
        data = replace(data, classes=classes, normal=normal)
        return replace(data, labels=data._signs(data.labels))

    def _signs(self, labels: pd.Series) -> pd.Series:
        return labels.isin(self.normal).map({True: INLIER, False: OUTLIER})

    def _sides(self, y: np.ndarray, is_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return ~is_test & (y == INLIER), is_test | (y == OUTLIER)

    def _test_labels(self, table: Table, target: str, split: Split) -> pd.Series:
        labels = roles.read_labels(table, target, self.task)
        return self._signs(roles.respell_labels(labels, self.classes, table.source))

    def _finished(self, split: Split) -> Split:
        if self.target is not None and len(np.unique(split.y_test)) < 2:
            raise InputError(
                "To score a one-class model, the test rows need both normal rows and anomalies. "
                "Check data.normal, or leave out --target and drop its column."
            )
        return replace(split, is_one_class=True)


def _named(stated: list, classes: list) -> list:
    words = [str(label) for label in stated]
    places = places_among(words, [str(label) for label in classes])
    if strangers := [word for word in words if word not in places]:
        raise InputError(
            f"data.normal names {list_some(strangers)}, but the labels are {list_some(classes)}."
        )
    return [classes[places[word]] for word in words]


def load_data(config: Config) -> Data:
    """The config's table, read as its model needs it."""
    kind = OneClassData if config.is_one_class else Data
    return kind.load(config.data.model_copy(update={"task": config.task}), config.seed)
