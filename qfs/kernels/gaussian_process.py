"""A quantum kernel as the covariance of scikit-learn's Gaussian processes."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels

from qfs.backends.foreign import SharesDevice, clone_of
from qfs.core.contents import content_digest
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, UnsupportedError
from qfs.execution import BackendLike, Executor
from qfs.kernels.base import Kernel, as_table
from qfs.kernels.cache import matrix_key, training_matrix
from qfs.kernels.gram import repair_psd

_LOG_STEP = 1e-5


@documented(Executor)
class GaussianProcessKernel(SharesDevice, kernels.NormalizedKernelMixin, kernels.Kernel):
    """A quantum kernel as the covariance of scikit-learn's Gaussian processes.

    It adds to and multiplies with scikit-learn's own kernels, and costs the circuits of ``kernel``.
    A measured training matrix is repaired, and gets the size of its own error added to its
    diagonal. It is measured once, however many steps the process takes over other hyperparameters.

    Parameters
    ----------
    kernel : Kernel, str or mapping, default="fidelity"
        Its diagonal must be 1, and its settings must not depend on the data.
    bandwidth : float, default=None
        The feature map gets its center plus this times each column. None passes them unchanged.
    bandwidth_bounds : (float, float) or "fixed", default="fixed"
        Between these the process tunes the bandwidth, which needs an exact backend.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> from sklearn.gaussian_process import GaussianProcessRegressor
    >>> X = np.linspace(0, 6, 9)[:, None]
    >>> kernel = qfs.GaussianProcessKernel({"type": "fidelity", "feature_map": "angle"})
    >>> process = GaussianProcessRegressor(kernel, alpha=1e-8).fit(X, np.cos(X[:, 0]))
    >>> process.predict([[np.pi]]).round(4).tolist()
    [-1.0]
    """

    def __init__(
        self,
        kernel: Any = "fidelity",
        bandwidth: float | None = None,
        bandwidth_bounds: tuple[float, float] | str = "fixed",
        backend: BackendLike = None,
    ) -> None:
        self.kernel, self.backend = kernel, backend
        self.bandwidth, self.bandwidth_bounds = bandwidth, bandwidth_bounds
        self._latest: dict[str, np.ndarray] = {}
        # A user's code may answer differently later. Each fit works on a clone of its own, so only
        # a clone keeps such a matrix, and it hands it on to no other.
        self._of_this_fit: dict[str, np.ndarray] | None = None

    @property
    def hyperparameter_bandwidth(self) -> kernels.Hyperparameter:
        parameter = kernels.Hyperparameter("bandwidth", "numeric", self.bandwidth_bounds)
        if not parameter.fixed and self.bandwidth is None:
            raise InputError("bandwidth_bounds needs a bandwidth to start from. Give it a number.")
        return parameter

    def __sklearn_clone__(self) -> "GaussianProcessKernel":
        params = self.get_params(deep=False)
        twin = type(self)(**{name: clone_of(value) for name, value in params.items()})
        twin._latest = dict(self._latest)  # a fitted process clones its kernel to try a theta
        twin._of_this_fit = {}
        return twin

    @documented(Kernel.__call__)
    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        """Compute the covariance of X with itself or with Y, as a Gaussian process asks for it.

        Parameters
        ----------
        X : array-like of shape (n_x, n_features)
            The rows.
        eval_gradient : bool, default=False
            Also give the gradient by the logarithm of the bandwidth. It needs ``Y=None``.

        Returns
        -------
        K : ndarray of shape (n_x, n_y)
            The covariance.
        gradient : ndarray of shape (n_x, n_x, n_hyperparameters)
            Only with ``eval_gradient``. Its last axis is empty if the bandwidth is fixed.
        """
        kernel, executor = Kernel.from_config(self.kernel), Executor(self.backend)
        kernel.check_fixed("training and test rows would get different covariances")
        if self.bandwidth is not None and not isinstance(self.bandwidth, Real):
            raise InputError(
                f"bandwidth takes a number or None, not {self.bandwidth!r}. To have the process "
                "tune it, also give bandwidth_bounds."
            )
        X = as_table(X, "X")

        def scaled(rows: np.ndarray, factor: float = 1.0) -> np.ndarray:
            if self.bandwidth is None:
                return rows
            return kernel.feature_map.input.centre + factor * self.bandwidth * rows

        if Y is not None:
            if eval_gradient:
                raise InputError("The gradient is of the training matrix. Leave out Y.")
            return kernel(scaled(X), scaled(as_table(Y, "Y")), executor)
        tuned = eval_gradient and not self.hyperparameter_bandwidth.fixed
        if tuned and not (executor.is_exact and _is_precise(kernel, executor)):
            raise UnsupportedError(
                "Tuning the bandwidth needs exact values. Tune it on 'native' and without "
                "`bit_flips` or `precision`, then give it here with bandwidth_bounds='fixed'."
            )
        K = self._training_matrix(kernel, scaled(X), executor).copy()  # the process adds to it
        if not tuned:
            return (K, np.empty((*K.shape, 0))) if eval_gradient else K
        above, below = (
            kernel(scaled(X, f), None, executor) for f in np.exp([_LOG_STEP, -_LOG_STEP])
        )
        return K, (above - below)[..., None] / (2 * _LOG_STEP)

    def _training_matrix(self, kernel: Kernel, X: np.ndarray, executor: Executor) -> np.ndarray:
        if executor.shots is None and not executor.capabilities.journaled:
            K = training_matrix(kernel, X, executor).gram.values
            return K if _is_precise(kernel, executor) else _steadied(K, None)
        # Fresh shots at each step would leave the process nothing to climb.
        content = matrix_key(kernel, X)
        key = executor.identity.key(content or content_digest(kernel) or kernel, X)
        kept = self._latest if content else self._of_this_fit
        kept = {} if kept is None else kept
        if key not in kept:
            kept.clear()
            kept[key] = _steadied(kernel(X, None, executor), executor.shots)
        return kept[key]

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"GaussianProcessKernel({self.kernel!r}, bandwidth={self.bandwidth})"


def _is_precise(kernel: Kernel, executor: Executor) -> bool:
    """Single precision is too coarse to invert a matrix as it is, or to take small differences."""
    return kernel.is_definite(executor) and executor.capabilities.amplitude_bytes == 16


def _steadied(K: np.ndarray, shots: int | None) -> np.ndarray:
    """A process inverts K, so eigenvalues below K's own error would blow up that of a test row."""
    repair = repair_psd(K)
    by_shots = np.sqrt(len(K) / shots) if shots else 0.0  # the spectral norm of their noise
    error = max(by_shots, -repair.negative_eigenvalues.min(initial=0.0))
    return repair.matrix + error * np.eye(len(K))
