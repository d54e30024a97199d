"""``braket:<device ARN>``: Amazon Braket's QPUs and managed simulators.

``backend`` talks to the service. ``device`` reads a chip, ``native`` compiles for it, and ``tasks``
writes what a task carries and reads its results.
"""

from qfs_braket.cloud.backend import BraketCloudBackend

__all__ = ["BraketCloudBackend"]
