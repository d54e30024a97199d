"""The quantities of Huang et al. 2021 for one quantum kernel, from the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from qfs.analysis.advantage.classical import View
from qfs.analysis.advantage.rows import Training
from qfs.core.progress import track
from qfs.kernels import geometry
from qfs.kernels.geometry import Difference, Spectrum
from qfs.kernels.gram import Concentration, concentration


@dataclass(frozen=True)
class BestFit:
    """The kernel and regulariser with the least error bound B, and the model complexity s there."""

    kernel: str
    regularization: float
    bound: float
    complexity: float

    @classmethod
    def best(cls, spectra: Mapping[str, Spectrum], targets: np.ndarray) -> "BestFit":
        bound, name, regularization = min(
            (geometry.error_bound(spectrum, targets, regularization), name, regularization)
            for name, spectrum in spectra.items()
            for regularization in geometry.BOUND_REGULARIZATIONS
        )
        complexity = geometry.model_complexity(spectra[name], targets, regularization)
        return cls(name, regularization, bound, complexity)


@dataclass(frozen=True)
class Evidence:
    """``differences`` has the classical kernels that can fit the quantum one's functions."""

    n_rows: int
    differences: list[Difference]
    effective_dimension: float
    classical: BestFit
    quantum: BestFit
    concentration: Concentration

    @classmethod
    def of(
        cls, K: np.ndarray, training: Training, views: Mapping[str, View], max_training: float
    ) -> "Evidence":
        quantum, targets = Spectrum.of(K), training.targets()
        differences, fits = [], []
        with track("Comparing geometries", len(views)) as advance:
            for label, view in views.items():
                spectra = geometry.classical_spectra(view(training.X))
                spectra = {f"{name} on the {label}": each for name, each in spectra.items()}
                differences += geometry.differences(spectra, quantum, max_training)
                fits.append(BestFit.best(spectra, targets))
                advance(1)
        return cls(
            len(K),
            differences,
            geometry.effective_dimension(quantum),
            min(fits, key=lambda fit: fit.bound),
            BestFit.best({"quantum": quantum}, targets),
            concentration(K),
        )

    @property
    def closest(self) -> Difference | None:
        return min(self.differences, key=lambda difference: difference.g, default=None)

    @property
    def plain_difference(self) -> float | None:
        """The least unregularised g; None if it is infinite for every classical kernel."""
        return min((each.plain for each in self.differences if each.plain), default=None)
