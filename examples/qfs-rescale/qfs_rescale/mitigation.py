from typing import Annotated, ClassVar

from pydantic import Field

import qfs
from qfs.circuits import Result
from qfs.circuits.expansion import Expansion
from qfs.mitigation import fully_mixed_values


class Rescale(qfs.Mitigation):
    """Undoes a known loss of signal in each two-qubit gate, at no cost in circuits."""

    order: ClassVar[int] = 50

    loss: Annotated[float, Field(ge=0, lt=1)] = 0.01

    def expand(self, batch, device, calibrations):
        kept = (1 - self.loss) ** batch.circuit.two_qubit_gates
        if kept < 0.05:
            raise qfs.InputError(f"Only {kept:.1%} of the signal is left. Use a shorter circuit.")
        limit = fully_mixed_values(batch.measurement)

        def combine(results):
            (measured,) = results
            values = limit + (measured.values - limit) / kept
            variances = None if measured.variances is None else measured.variances / kept**2
            return Result.derived(results, values, variances, raw=measured.unmitigated)

        return Expansion([batch], combine)
