"""What a simulator or device implements, and all that a plugin's author needs to import.

``base`` has ``Backend``, its ``Capabilities`` and ``Provider``; ``remote`` the device behind a
queue; ``noise``, ``chip`` and ``price`` describe a device. ``noisy``, ``simulators``, ``routing``
and ``sdk`` hold what adapters share.
"""

from qfs.backends.base import (
    Backend,
    Capabilities,
    Options,
    Placement,
    Provider,
    open_backend,
    provider_of,
)
from qfs.backends.chip import Chip
from qfs.backends.device import Coupler, Device, Limits, Qubit, Rates
from qfs.backends.noise import Channels, NoiseModel
from qfs.backends.price import Price
from qfs.backends.remote import Answer, JobFailed, Rejected, RemoteBackend, TryLater

__all__ = [
    "Answer",
    "Backend",
    "Capabilities",
    "Channels",
    "Chip",
    "Coupler",
    "Device",
    "JobFailed",
    "Limits",
    "NoiseModel",
    "Options",
    "Placement",
    "Price",
    "Provider",
    "Qubit",
    "Rates",
    "Rejected",
    "RemoteBackend",
    "TryLater",
    "open_backend",
    "provider_of",
]
