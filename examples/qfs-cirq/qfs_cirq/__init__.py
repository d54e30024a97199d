"""Registers the backend. qfs imports this module at every start, so import no SDK here."""

import qfs

CURE = "In the folder of qfs-cirq, run: pip install ."


@qfs.hookimpl
def qfs_backends():
    return {"cirq": qfs.Lazy("qfs_cirq.backend:CirqDevice", CURE)}
