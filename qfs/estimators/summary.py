"""What a fitted model tells reports about itself."""

from dataclasses import dataclass

import numpy as np

from qfs.circuits import Circuit, Result
from qfs.estimators.preparation import Preparation
from qfs.feature_maps import FeatureMap
from qfs.kernels import Kernel
from qfs.kernels.histograms import TolerantMatrix


@dataclass(frozen=True, eq=False)
class FitSummary:
    """The facts that fitted models have in common. Each is None where a model has none.

    Attributes
    ----------
    n_qubits : int or None
    bandwidth : float or None
        Also None if the columns pass unchanged. There is then still a ``preparation``.
    C, alpha : float or None
        As stated or chosen.
    n_landmarks : int or None
    preparation : callable or None
        From raw rows to what the feature map gets.
    feature_map : FeatureMap or None
        As fitted, with any trained weights.
    trained_circuit : Circuit or None
        The whole circuit of a model that runs more than its feature map.
    kernel : Kernel or None
        As fitted.
    gram : Result or None
        The training matrix as measured. A saved model has none.
    gram_rows : ndarray or None
        The positions of that matrix's rows among the training rows.
    loss_curve : ndarray or None
        The loss at each step of training.
    feature_names : ndarray or None
        The names of the columns, if the model was fitted on a data frame.
    classes : ndarray or None
        A classifier's labels.
    """

    n_qubits: int | None = None
    bandwidth: float | None = None
    C: float | None = None
    alpha: float | None = None
    n_landmarks: int | None = None
    preparation: Preparation | None = None
    feature_map: FeatureMap | None = None
    trained_circuit: Circuit | None = None
    kernel: Kernel | None = None
    gram: Result | None = None
    gram_rows: np.ndarray | None = None
    loss_curve: np.ndarray | None = None
    feature_names: np.ndarray | None = None
    classes: np.ndarray | None = None

    @property
    def bit_flips(self) -> int | None:
        """As stated or chosen. None where no ones were counted."""
        if isinstance(self.gram, TolerantMatrix):
            return self.gram.bit_flips
        return getattr(self.kernel, "bit_flips", 0) or None

    @property
    def circuit(self) -> Circuit | None:
        """What runs for one row. A map with a closed form may raise ``QfsError`` for its size."""
        if self.trained_circuit is not None or self.feature_map is None or self.preparation is None:
            return self.trained_circuit
        return self.feature_map.circuit(self.preparation.n_columns)
