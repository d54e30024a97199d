"""Sums of one-qubit rotations' angles, which matter only up to whole turns."""

from math import pi, remainder, tau
from typing import Any

from qfs.circuits.angles import Call

TOLERANCE = 1e-12


def reduced(angle: float) -> float:
    """Within (-pi, pi], and exactly a multiple of pi / 4 if it is one but for rounding."""
    angle = remainder(angle, tau)
    nearest = round(angle / (pi / 4)) * (pi / 4)
    if abs(angle - nearest) > TOLERANCE:
        return angle
    return pi if nearest == -pi else nearest


def parts(angle: Any) -> tuple[Any, float]:
    """What varies, or None, and the constant that is added to it."""
    if isinstance(angle, float):
        return None, angle
    match angle:
        case Call("add", (varying, float(constant))):
            return varying, constant
    return angle, 0.0


def plus(first: Any, second: Any) -> Any:
    """Of numbers, expressions or arrays. The constants become one."""
    (x, c), (y, d) = parts(first), parts(second)
    varying, constant = y if x is None else x if y is None else x + y, reduced(c + d)
    if varying is None:
        return constant
    return varying + constant if constant else varying


def minus(first: Any, second: Any) -> Any:
    varying, constant = parts(second)
    return plus(plus(first, -constant), 0.0 if varying is None else -varying)


def equals(angle: Any, value: float) -> bool:
    """Whether the angle is this same number in every row."""
    return isinstance(angle, float) and angle == value
