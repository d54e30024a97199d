"""The variational quantum regressor."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from qfs.core.component import Settings
from qfs.core.errors import InputError
from qfs.estimators.base import BackendSetting, Bandwidth, QubitCount, RandomState
from qfs.estimators.inputs import TrainingData
from qfs.estimators.optimizers import Optimizer
from qfs.estimators.variational.ansatz import Ansatz
from qfs.estimators.variational.architecture import Architecture
from qfs.estimators.variational.losses import Loss, SquaredError
from qfs.estimators.variational.model import Callback, Fraction, VariationalModel
from qfs.estimators.variational.observables import Observable, Readout
from qfs.feature_maps import FeatureMap

FIRST_REACH = 2.5  # standard deviations of the target, which hold nearly all ordinary rows


class _WithTrainedScale(Architecture):
    """Gives a fixed observable a trained factor, since no rule knows how far f should reach."""

    @cached_property
    def readout(self) -> Readout:
        readout = super().readout
        if readout.trained is not None:
            return readout
        return replace(readout, trained=(1, 1), first_scale=FIRST_REACH)


class VQR(RegressorMixin, VariationalModel):
    """Regression by an observable's mean after a trained circuit. Settings are as in ``VQC``.

    The target is standardised, so ``loss_curve_`` has no unit. Predictions are in the target's
    own. A fixed observable, such as plain parity, gets a trained factor, in ``coefficients_``.
    """

    saved_attributes: ClassVar[tuple[str, ...]] = (
        *VariationalModel.saved_attributes,
        "target_mean_",
        "target_scales_",
    )
    target_mean_: float
    # The deviation, and None. Where 0.1.0 trained no factor, it divided by a second number.
    target_scales_: list[Any]

    def __init__(
        self,
        feature_map: FeatureMap | None = None,
        ansatz: Ansatz | None = None,
        *,
        observable: Observable | None = None,
        loss: Loss | None = None,
        optimizer: Optimizer | None = None,
        max_iter: NonNegativeInt | Literal["auto"] = "auto",
        batch_size: PositiveInt | None = None,
        bandwidth: Bandwidth = "auto",
        n_qubits: QubitCount = "auto",
        backend: BackendSetting = None,
        warm_start: bool = False,
        early_stopping: bool = False,
        validation_fraction: Fraction = 0.1,
        n_iter_no_change: PositiveInt = 20,
        tol: NonNegativeFloat = 1e-4,
        callback: Callback = None,
        checkpoint: Path | None = None,
        random_state: RandomState = None,
    ) -> None:
        self._keep(locals())

    @classmethod
    def default_parts(cls) -> dict[str, Settings]:
        return {**super().default_parts(), "loss": SquaredError()}

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)[:, 0]
        return self.target_mean_ + self._scale(self.architecture_.readout) * outputs

    def _scale(self, readout: Readout) -> float:
        deviation, reach = self.target_scales_
        return deviation if readout.trained else reach

    @property
    def _architecture_class(self) -> type[Architecture]:
        return _WithTrainedScale if self.target_scales_[1] is None else Architecture

    def _loss(self, settings: Any) -> Loss:
        if settings.loss is not None and settings.loss.needs_classes:
            raise InputError(
                f"{type(settings.loss).__name__} is for classes. Use 'squared_error', or VQC."
            )
        return settings.loss or SquaredError()

    @property
    def _n_outputs(self) -> int:
        return 1

    @property
    def _auto_qubits(self) -> int:
        return 8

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

    def _merit(
        self, outputs: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[float, float]:
        r2 = float(r2_score(targets, outputs, sample_weight=weights))
        return r2, r2
