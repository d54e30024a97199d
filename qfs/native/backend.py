"""The backend ``native``."""

from qfs.native.reference import ReferenceBackend


class NativeBackend(ReferenceBackend):
    pass
