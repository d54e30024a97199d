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
    """The facts that models have in common. Each is None where a model has none.

    Attributes
    ----------
    bandwidth : float or None
        Also None if the columns pass unchanged. There is then still a ``preparation``.
    C, alpha, n_landmarks
        As stated or chosen.
    feature_map, kernel
        As fitted, with any trained weights.
    trained_circuit : Circuit or None
        The whole circuit of a model that runs more than its feature map.
    gram, gram_rows
        The training matrix as measured, and the positions of its rows. A saved model has neither.
    feature_names : ndarray or None
        The names of the columns, if the model was fitted on a data frame.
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
