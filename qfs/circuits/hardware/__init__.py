"""Circuits in the gates that hardware has.

``merging`` compiles a circuit into few native gates. It joins each run of one-qubit gates with
``runs``, and moves Z rotations into the phases of pulses with ``frames``. ``ranges`` is the last
step before a device: it brings each row's angles into the ranges that hardware takes.
"""

from qfs.circuits.hardware.merging import is_hardware_set, to_native
from qfs.circuits.hardware.ranges import for_hardware

__all__ = ["for_hardware", "is_hardware_set", "to_native"]
