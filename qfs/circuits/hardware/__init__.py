"""Circuits in the gates that hardware has.

``merging`` compiles a circuit into few native gates. It orders commuting gates with ``rounds`` and
``coloring``, joins each run of one-qubit gates with ``runs``, and moves Z rotations into the phases
of pulses with ``frames``. ``ranges`` is the last step before a device: it brings each row's angles
into the ranges that hardware takes.
"""

from qfs.circuits.hardware.merging import is_hardware_set, to_native
from qfs.circuits.hardware.ranges import for_hardware
from qfs.circuits.hardware.rounds import in_rounds

__all__ = ["for_hardware", "in_rounds", "is_hardware_set", "to_native"]
