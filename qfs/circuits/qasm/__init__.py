"""Reads and writes OpenQASM 3. Reading opens no file and runs no code.

``tokens`` and ``syntax`` parse; ``reader`` runs the statements, with ``values`` for expressions.
"""

from qfs.circuits.qasm.limits import MAX_BYTES
from qfs.circuits.qasm.reader import read_qasm
from qfs.circuits.qasm.writer import write_qasm

__all__ = ["MAX_BYTES", "read_qasm", "write_qasm"]
