"""Tensored readout inversion."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import PositiveInt

from qfs.backends import Capabilities
from qfs.backends.noise import confusion_matrices
from qfs.circuits import AnyBatch, Batch, Circuit, Result, Weighted, gate
from qfs.circuits.expansion import Expansion
from qfs.core.errors import BackendError, UnsupportedError
from qfs.mitigation.base import Mitigation, weighted

_FEWEST_SHOTS = 1000
_LEAST_CONTRAST = 0.1


class ReadoutInversion(Mitigation):
    """Undoes each measured qubit's own readout error, by reweighting the shots.

    It costs two calibration circuits, all zeros and all ones, on the physical qubits that are
    measured. Errors shared between qubits remain, and standard errors leave out the calibration's.

    Parameters
    ----------
    shots : int, optional
        For each calibration circuit. By default as many as the run's, and at least 1,000.
    """

    order: ClassVar[int] = 80

    shots: PositiveInt | None = None

    def calibrations(self, batch: AnyBatch) -> list[Batch]:
        qubits = sorted(weighted(batch).qubits)
        # Term k is the chance of a 1 on the k-th of the qubits.
        ones = np.where(np.eye(len(qubits), dtype=bool)[..., None], [0.0, 1.0], [1.0, 1.0])
        shots = self.shots or (batch.shots and max(batch.shots, _FEWEST_SHOTS))
        circuits = [
            Circuit(batch.circuit.n_qubits, ops, layout=batch.circuit.layout)
            for ops in ([], [gate("x", q) for q in qubits])
        ]
        return [Batch(c, np.empty((1, 0)), Weighted.of(qubits, ones), shots) for c in circuits]

    def expand(
        self, batch: AnyBatch, device: Capabilities, calibrations: Sequence[Result] | None
    ) -> Expansion:
        if device.paid and not device.keeps_folds:
            raise UnsupportedError(
                "`readout` must calibrate the very qubits that are measured, and this device "
                "chooses its own. Leave out `readout`, or use a device that runs circuits as given."
            )
        measurement = weighted(batch)
        as_read = corrected = measurement.array
        if calibrations is not None:
            inverses = np.linalg.inv(confusion_matrices(_errors(batch, *calibrations)))
            corrected = np.einsum("qrb,kqb->kqr", inverses, as_read)
            corrected = np.where(as_read[..., :1] == as_read[..., 1:], as_read, corrected)
        both = Weighted.of(measurement.qubits, np.concatenate([as_read, corrected]))
        terms = len(as_read)

        def combine(results: Sequence[Result]) -> Result:
            (result,) = results
            variances = None if result.variances is None else result.variances[:, terms:]
            raw = result.unmitigated[:, :terms]
            return Result.derived(results, result.values[:, terms:], variances, raw)

        return Expansion([replace(batch, measurement=both)], combine)


def _errors(batch: AnyBatch, zeros: Result, ones: Result) -> np.ndarray:
    """P(1 given 0) and P(0 given 1) for each measured qubit, in the measurement's order."""
    qubits = weighted(batch).qubits
    errors = np.column_stack([zeros.values[0], 1 - ones.values[0]])[np.argsort(np.argsort(qubits))]
    for q, (e0, e1) in zip(qubits, errors, strict=True):
        if abs(1 - e0 - e1) < _LEAST_CONTRAST:
            layout = batch.circuit.layout
            raise BackendError(
                f"Qubit {q if layout is None else layout[q]} reads 1 with chance {e0:.2f} when it "
                f"is 0 and {1 - e1:.2f} when it is 1, so its readout cannot be inverted. Use "
                "fewer qubits or another device, or leave out `readout`."
            )
    return errors
