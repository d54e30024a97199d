"""Error mitigation, written once for every backend."""

from qfs.mitigation.base import Mitigation

__all__ = ["Mitigation"]
