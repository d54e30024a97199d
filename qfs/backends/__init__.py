"""What a simulator or device implements, and all that a plugin's author needs to import.

``base`` has ``Backend``, its ``Capabilities`` and ``Provider``; ``remote`` and ``described`` the
device behind a queue, whose errors ``asking`` cleans; ``foreign`` and ``traits`` an SDK's own
device object. ``device`` describes a machine, with ``device_files``, ``device_noise``,
``profiles``, ``price`` and ``chip_picture``; ``chip``, ``lines``, ``swaps`` and ``routing`` put
circuits on it. ``noise``, ``noisy``, ``simulators``, ``counts`` and ``sdk`` hold what plugins
share.
"""

from qfs.backends.base import (
    Backend,
    Capabilities,
    Noise,
    Options,
    Placement,
    Provider,
    open_backend,
    provider_of,
)
from qfs.backends.described import DescribedBackend
from qfs.backends.device import Coupler, Device, Limits, Qubit, Rates
from qfs.backends.foreign import AdaptedBackend, Adapter, ForeignDevice
from qfs.backends.noise import Channels, NoiseModel
from qfs.backends.price import Price
from qfs.backends.remote import Answer, JobFailed, Rejected, RemoteBackend, TryLater

__all__ = [
    "AdaptedBackend",
    "Adapter",
    "Answer",
    "Backend",
    "Capabilities",
    "Channels",
    "Coupler",
    "DescribedBackend",
    "Device",
    "ForeignDevice",
    "JobFailed",
    "Limits",
    "Noise",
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
