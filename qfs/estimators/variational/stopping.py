"""Early stopping, by the loss of held-out rows."""

from dataclasses import dataclass, field

import numpy as np

from qfs.core.errors import InputError
from qfs.estimators.inputs import TrainingData
from qfs.evaluation.folds import sample_rows
from qfs.evaluation.splits import choose_test_rows


@dataclass
class EarlyStopping:
    """Watches the loss of held-out ``rows``, and remembers where it was lowest."""

    rows: np.ndarray
    patience: int
    tolerance: float
    losses: list[float] = field(default_factory=list)
    best: np.ndarray | None = None
    _lowest: float = np.inf
    _idle_steps: int = 0

    def add(self, loss: float, point: np.ndarray) -> None:
        self._idle_steps = 0 if loss < self._lowest - self.tolerance else self._idle_steps + 1
        if loss < self._lowest:
            self._lowest, self.best = loss, point
        self.losses.append(loss)

    @property
    def has_stalled(self) -> bool:
        return self._idle_steps >= self.patience


def held_out_rows(data: TrainingData, fraction: float, seed: int) -> np.ndarray:
    """Every class keeps a row to train on."""
    if data.groups is None:
        rows = sample_rows(data.y, max(1, round(fraction * len(data.y))), seed)
    else:
        rows = np.flatnonzero(choose_test_rows(data.y, data.units, fraction, seed, data.task))
    kinds = data.y if data.classes is not None else np.zeros(len(data.y))
    rows = rows[np.isin(kinds[rows], np.delete(kinds, rows))]
    if not len(rows):
        raise InputError(
            f"early_stopping has no rows to hold out of n_samples={len(data.y)}. Add rows, lower "
            "validation_fraction, or turn it off."
        )
    return rows
