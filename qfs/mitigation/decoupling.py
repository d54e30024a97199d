"""Dynamical decoupling."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Literal

from qfs.backends import Capabilities
from qfs.circuits import AnyBatch, PairBatch, Result, gate
from qfs.circuits.expansion import Expansion
from qfs.core.errors import UnsupportedError
from qfs.mitigation.base import Mitigation


class DynamicalDecoupling(Mitigation):
    """Fills the waits of a circuit's schedule with pulses that cancel a qubit's detuning.

    It costs no circuit, shot or time. Each pulse has a one-qubit gate's error, and none helps
    against T1 and T2 decay. A wait too short for the whole sequence gets no pulse. In a backend's
    ``mitigation`` its name is "decoupling".

    Parameters
    ----------
    sequence : {"XX", "XY4"}, default="XX"
        Two X pulses, or X, Y, X, Y, which also cancels the pulses' own coherent errors.

    Examples
    --------
    >>> import qfs
    >>> chip = qfs.Device.of("profile:ibm_heron", detuning=1e5)
    >>> model = qfs.QSVC(backend={"noise": chip, "mitigation": ["decoupling"]})
    """

    order: ClassVar[int] = 95
    cacheable: ClassVar[bool] = True
    takes_tallies: ClassVar[bool] = True

    sequence: Literal["XX", "XY4"] = "XX"

    def expand(
        self, batch: AnyBatch, device: Capabilities, calibrations: Sequence[Result] | None
    ) -> Expansion:
        if not device.decoupling:
            if device.noisy or device.journaled:
                raise UnsupportedError(
                    "`decoupling` puts pulses at set times, and qfs cannot time this device's "
                    "gates. Leave out `decoupling`, or rehearse it on 'native' with a device as "
                    "`noise`."
                )
            return Expansion.of(batch)  # in an ideal simulation no qubit waits
        if isinstance(batch, PairBatch):
            # A schedule leaves qubits alone until their first op, which is right only in state 0.
            second = batch.second.with_ops([gate("barrier"), *batch.second.ops])
            batch = replace(batch, second=second)
        return Expansion.of(batch.transformed(lambda each: replace(each, decoupling=self.sequence)))
