"""Any one-qubit gate as rz(before), then ry(tilt), then rz(after)."""

from typing import Any, NamedTuple

import numpy as np


class EulerAngles(NamedTuple):
    """In the order of the gate ``u``."""

    tilt: Any
    after: Any
    before: Any


def euler_angles(top: Any, bottom: Any) -> EulerAngles:
    """From the first column of a unitary whose determinant is 1."""
    tilt = 2 * np.arctan2(abs(bottom), abs(top))
    return EulerAngles(tilt, np.angle(bottom) - np.angle(top), -np.angle(bottom) - np.angle(top))


def of_rotations(*rotations: Any) -> EulerAngles:
    """Of rotations in time order, each given as x, y and z of its axis, then its angle."""
    top, bottom = 1 + 0j, 0j
    for at in range(0, len(rotations), 4):
        x, y, z, angle = rotations[at : at + 4]
        sine = np.sin(angle / 2)
        a, b = np.cos(angle / 2) - 1j * z * sine, (y - 1j * x) * sine
        top, bottom = a * top - np.conj(b) * bottom, b * top + np.conj(a) * bottom
    return euler_angles(cleaned(top), cleaned(bottom))


def cleaned(entry: Any) -> Any:
    """Without the rounding errors that stand for 0, so that every machine finds the same phase."""
    real, imaginary = (np.where(abs(part) < 1e-13, 0.0, part) for part in (entry.real, entry.imag))
    return real + 1j * imaginary
