"""A config made ready to run: its rows read and split, its model built."""

from dataclasses import dataclass
from pathlib import Path

from qfs.estimators.base import Estimator
from qfs.experiments.config import Config
from qfs.experiments.data import Data, Split


@dataclass
class Experiment:
    """``model`` is unfitted, on the first backend. ``split.notes`` says what was assumed."""

    config: Config
    data: Data
    split: Split
    model: Estimator

    @classmethod
    def prepare(cls, config: Config) -> "Experiment":
        data = Data.load(config.data.model_copy(update={"task": config.task}), config.seed)
        model = config.estimator(data.task)
        return cls(config, data, data.split(config.seed), model)

    @property
    def tables(self) -> list[Path]:
        return [path for path in (self.config.data.path, self.config.data.test) if path]

    @property
    def name(self) -> str:
        return self.config.data.path.name if self.config.data.path else self.data.table.source
