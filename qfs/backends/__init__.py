"""The interface that every simulator and device implements."""

from qfs.backends.base import (
    Backend,
    Capabilities,
    Options,
    Placement,
    Provider,
    open_backend,
    provider_of,
)
from qfs.backends.noise import Channels, NoiseModel

__all__ = [
    "Backend",
    "Capabilities",
    "Channels",
    "NoiseModel",
    "Options",
    "Placement",
    "Provider",
    "open_backend",
    "provider_of",
]
