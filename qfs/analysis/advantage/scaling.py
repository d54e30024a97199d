"""How the geometric difference and the effective dimension change with the number of qubits."""

from dataclasses import dataclass, replace

import numpy as np

from qfs.analysis.advantage.screening import Choice
from qfs.core.errors import InputError
from qfs.core.progress import displayed_by, track
from qfs.estimators.preparation import Preparation
from qfs.kernels import geometry
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.projected import ProjectedKernel

MAX_QUBITS = 12
MAX_POINTS = 5


@dataclass(frozen=True)
class ScalingPoint:
    """``geometric_difference`` is None where no classical kernel is admissible."""

    kernel: str
    qubits: int
    geometric_difference: float | None
    effective_dimension: float


def _column_counts(choice: Choice) -> list[int]:
    feature_map, full = choice.kernel.feature_map, choice.preparation.n_columns
    if feature_map.input.width is not None or not feature_map.input.rescale:
        return []
    step = feature_map.input.columns_per_qubit
    most = min(full, feature_map.n_columns(MAX_QUBITS)) // step
    counts = np.linspace(min(2, most), most, MAX_POINTS).round().astype(int)
    return (step * np.unique(counts)).tolist()


def scaling(choice: Choice, X: np.ndarray, max_training: float) -> list[ScalingPoint]:
    """Both kernels of the chosen map, exactly, on fewer principal components or first columns."""
    feature_map, bandwidth = choice.kernel.feature_map, choice.preparation.bandwidth
    projected = choice.kernel.simplest()
    if not isinstance(projected, ProjectedKernel):
        projected = ProjectedKernel(feature_map=feature_map)
    kernels = {"fidelity": FidelityKernel(feature_map=feature_map), "projected": projected}
    counts, points, spec = _column_counts(choice), [], feature_map.input
    with track("Varying the qubits", len(counts)) as advance, displayed_by(None):
        for count in counts:
            rows = X[:, :count]
            if bandwidth is not None:
                reduction = Preparation.scaling(X, count, spec.centre, spec.softens)
                rows = replace(reduction, bandwidth=bandwidth)(X)
            try:
                classical = geometry.classical_spectra(rows - rows.mean(axis=0))
                spectra = {name: geometry.Spectrum.of(each(rows)) for name, each in kernels.items()}
            except InputError:  # constant first columns, or a map that lists its qubits
                spectra = {}
            for name, quantum in spectra.items():
                closest = geometry.closest_kernel(classical, quantum, max_training)
                g, d = closest.g if closest else None, geometry.effective_dimension(quantum)
                points.append(ScalingPoint(name, feature_map.n_qubits(count), g, d))
            advance(1)
    return points
