"""The variational quantum regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from qfs.core.component import Settings
from qfs.core.docstrings import documented
from qfs.core.errors import InputError
from qfs.estimators.inputs import TrainingData
from qfs.estimators.variational.losses import Loss, SquaredError
from qfs.estimators.variational.model import VariationalModel
from qfs.estimators.variational.observables import Readout
from qfs.evaluation.scoring import Answers

FIRST_REACH = 2.5  # standard deviations of the target, which hold nearly all ordinary rows


@documented()
class VQR(RegressorMixin, VariationalModel):
    """A variational regressor: a feature map, a trained circuit, and an observable's mean.

    It costs as many circuits as ``VQC``. In a config its type is ``vqr``.

    The target is standardized, so ``loss_curve_`` has no unit. Predictions are in the target's
    own. A fixed observable, such as plain parity, gets a trained factor, in ``coefficients_``. A
    fixed ``threshold`` is in the target's unit: at 0 the prediction is a multiple of the mean.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> X = np.linspace(-1, 1, 30)[:, None]
    >>> qfs.VQR(bandwidth=0.5, n_qubits=2).fit(X, X[:, 0] ** 2).score(X, X[:, 0] ** 2) > 0.9
    True
    """

    saved_attributes = (*VariationalModel.saved_attributes, "target_mean_", "target_scales_")
    _n_outputs, _auto_qubits = 1, 8
    target_mean_: float
    # The deviation, and None. Where 0.1.0 trained no factor, it divided by a second number.
    target_scales_: list[Any]

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        return {**super().default_parts(), "loss": SquaredError()}

    @documented(VariationalModel.predict)
    def predict(self, X: Any) -> np.ndarray:
        """Predict the value of each row, in the target's own unit."""
        return self.answers(X).predicted

    def _answers(self, outputs: np.ndarray) -> Answers:
        deviation, reach = self.target_scales_
        scale = deviation if reach is None else self._scale(self.architecture_.readout)
        return Answers(self.target_mean_ + scale * outputs[:, 0])

    def _scale(self, readout: Readout) -> float:
        deviation, reach = self.target_scales_
        return deviation if readout.trained else reach

    @property
    def _first_scale(self) -> float | None:
        """A fixed observable gets a trained factor, since no rule knows how far f should reach."""
        return FIRST_REACH if self.target_scales_[1] is None else None

    def _fixed_threshold(self, stated: float | None) -> float | None:
        """The prediction is then f - d in the target's own unit, whatever its mean."""
        return None if stated is None else (stated + self.target_mean_) / self.target_scales_[0]

    def _loss(self) -> Loss:
        loss: Loss = self._part("loss")
        if loss.needs_classes:
            raise InputError(f"{type(loss).__name__} is for classes. Use 'squared_error', or VQC.")
        return loss

    def _describe_target(self, data: TrainingData, earlier: Self | None) -> None:
        if earlier is not None:
            self.target_mean_, self.target_scales_ = earlier.target_mean_, earlier.target_scales_
            return
        self.target_mean_ = float(np.average(data.y, weights=data.weights))
        offsets = data.y - self.target_mean_
        reach = float(np.abs(offsets).max()) or 1.0  # keeps tiny offsets' squares above zero
        deviation = reach * np.sqrt(np.average((offsets / reach) ** 2, weights=data.weights))
        self.target_scales_ = [float(deviation) or 1.0, None]

    def _targets(self, y: np.ndarray, readout: Readout) -> np.ndarray:
        return (y[:, None] - self.target_mean_) / self._scale(readout)
