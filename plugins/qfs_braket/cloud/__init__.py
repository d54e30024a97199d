"""``braket:<device ARN>``: Amazon Braket's QPUs and managed simulators.

``backend`` sends and fetches tasks through ``service``. ``native`` writes a QPU's own gates, and
``tasks`` writes what a task carries and reads its results.
"""

from qfs_braket.cloud.backend import BraketCloudBackend

__all__ = ["BraketCloudBackend"]
