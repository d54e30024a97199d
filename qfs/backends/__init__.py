"""The interface that every simulator and device implements."""

from qfs.backends.base import Backend, Capabilities, Options, Placement, open_backend
from qfs.backends.noise import Channels, NoiseModel

__all__ = [
    "Backend",
    "Capabilities",
    "Channels",
    "NoiseModel",
    "Options",
    "Placement",
    "open_backend",
]
