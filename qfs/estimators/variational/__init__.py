"""Explicit models: a trained circuit follows the feature map, and an observable is measured."""

from qfs.estimators.variational.vqc import VQC
from qfs.estimators.variational.vqr import VQR

__all__ = ["VQC", "VQR"]
