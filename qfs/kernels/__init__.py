"""Quantum kernels, and the algebra of Gram matrices."""

from qfs.kernels.base import Kernel

__all__ = ["Kernel"]
