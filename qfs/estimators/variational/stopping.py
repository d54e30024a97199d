"""When training has come far enough: by held-out rows, or by the course of the loss."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from qfs.core.errors import InputError
from qfs.estimators.inputs import TrainingData
from qfs.evaluation.folds import sample_rows

SLOW_CHANGE = 0.05  # of the highest loss, in a fifth of the steps
SMALL_LOSS = 0.1  # guessing has a loss near 1, so a fit that starts lower has little to gain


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


def has_leveled_off(losses: Sequence[float], usual_steps: int) -> bool:
    """Whether the loss has stopped changing, but for the scatter of shots, batches or SPSA."""
    curve = np.array(losses)
    if len(curve) < max(10, usual_steps // 5):  # too short to tell a trend from scatter
        late = curve[len(curve) // 2 :]
        return len(late) > 2 and bool(np.ptp(late) < SLOW_CHANGE * (curve[0] - late.mean()))
    size = len(curve) // 5
    earlier, recent = curve[-2 * size : -size], curve[-size:]
    error = np.sqrt((earlier.var() + recent.var()) / size)
    change = abs(earlier.mean() - recent.mean())
    return bool(change <= SLOW_CHANGE * max(curve.max(), SMALL_LOSS) + 2 * error)


def held_out_rows(data: TrainingData, fraction: float, seed: int) -> np.ndarray:
    """Every class keeps a row to train on."""
    rows = sample_rows(data.y, max(1, round(fraction * len(data.y))), seed)
    kinds = data.y if data.classes is not None else np.zeros(len(data.y))
    rows = rows[np.isin(kinds[rows], np.delete(kinds, rows))]
    if not len(rows):
        raise InputError(
            f"early_stopping has no rows to hold out of n_samples={len(data.y)}. Add rows, lower "
            "validation_fraction, or turn it off."
        )
    return rows
