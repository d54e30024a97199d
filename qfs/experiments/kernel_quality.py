"""How a model's measured Gram matrix compares with the exact one."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from qfs.core.errors import InputError, TooLargeError
from qfs.estimators.base import Estimator
from qfs.execution import BackendSettings, settings_of
from qfs.experiments.data import Split
from qfs.kernels import Kernel
from qfs.kernels.cache import matrix_key
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.gram import alignment, is_negative, rms_of_pairs

# Enough to measure an error to a fraction of a per cent, and all that a picture can show.
MAX_ROWS = 1000
# Smaller errors come from floating-point arithmetic.
ROUNDING = 1e-9

_latest: dict[str | None, np.ndarray] = {}


@dataclass
class KernelQuality:
    """``measured`` and ``exact`` cover at most ``MAX_ROWS`` training rows, whose targets are ``y``.

    ``exact`` and the errors are None where the circuit is too large to simulate.
    """

    measured: np.ndarray
    y: np.ndarray
    negative_eigenvalues: int
    exact: np.ndarray | None = None
    rmse: float | None = None
    shot_noise_rmse: float | None = None
    alignment: float | None = None

    @classmethod
    def of(
        cls, model: Estimator, split: Split, shots: int | None, ideal: Kernel | None = None
    ) -> "KernelQuality | None":
        """None for a model without a Gram matrix. ``ideal`` is the kernel of an exact fit."""
        fit = model.summary()
        if fit.gram is None or fit.gram_rows is None or len(fit.gram_rows) < 2:
            return None
        assert fit.kernel is not None and fit.preparation is not None
        kept = np.sort(np.random.default_rng(0).permutation(len(fit.gram_rows))[:MAX_ROWS])
        rows = fit.gram_rows[kept]
        measured = fit.gram.values[np.ix_(kept, kept)]
        negative = int(is_negative(np.linalg.eigvalsh(measured)).sum())
        quality = cls(measured, split.y_train[rows], negative)
        if split.task == "classification":
            with suppress(InputError):  # a constant matrix aligns with nothing
                quality.alignment = alignment(quality.measured, quality.y)
        if ideal is None and settings_of(model.backend) == BackendSettings():
            quality.exact, quality.rmse, quality.shot_noise_rmse = measured, 0.0, 0.0
            return quality
        # Noise moves a projected kernel's automatic scale, which is part of the error. Training
        # moves a map's weights, which is not.
        same_map = ideal is not None and ideal.feature_map == fit.kernel.feature_map
        kernel = ideal if ideal is not None and same_map else fit.kernel
        if model.get_params().get("kernel__bit_flips") == "auto":  # without noise it chooses 0
            kernel = kernel.without_tolerance()
        X = fit.preparation(split.X_train[rows])
        with suppress(TooLargeError):
            quality.exact = _exact_matrix(kernel, X)
            quality.rmse = rms_of_pairs(quality.measured - quality.exact)
            quality.shot_noise_rmse = _shot_noise(kernel, X, quality.exact, shots)
        return quality


def _exact_matrix(kernel: Kernel, X: np.ndarray) -> np.ndarray:
    """A round's backends follow each other, and all ask for the same one."""
    key = matrix_key(kernel, X)
    if key is None or (matrix := _latest.get(key)) is None:
        matrix = kernel(X)
        _latest.clear()
        _latest[key] = matrix
    return matrix.copy()


def _shot_noise(kernel: Kernel, X: np.ndarray, exact: np.ndarray, shots: int | None) -> float:
    """The error of a perfect device with as many shots."""
    if shots is None:
        return 0.0
    if isinstance(kernel, FidelityKernel) and kernel.test == "inversion":
        return rms_of_pairs(np.sqrt(np.clip(exact * (1 - exact), 0, None) / shots))
    return rms_of_pairs(kernel(X, backend={"shots": shots, "seed": 0}) - exact)
