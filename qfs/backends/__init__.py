"""The interface that every simulator and device implements."""

from qfs.backends.base import Backend, Capabilities, Options, Placement, open_backend
from qfs.backends.noise import NoiseModel

__all__ = ["Backend", "Capabilities", "NoiseModel", "Options", "Placement", "open_backend"]
