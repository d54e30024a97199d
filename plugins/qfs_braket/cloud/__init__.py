"""``braket:<device ARN>``: Amazon Braket's QPUs and managed simulators."""

from qfs_braket.cloud.backend import BraketCloudBackend

__all__ = ["BraketCloudBackend"]
