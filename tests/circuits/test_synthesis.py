import numpy as np
import pytest
from scipy.stats import unitary_group

from qfs.circuits import Circuit, gate
from qfs.circuits.synthesis import synthesised
from qfs.native.reference import reference_states

UNITARIES = [unitary_group.rvs(2**n, random_state=n) for n in (1, 2, 3)]
DEGENERATE = [np.eye(4), np.eye(8)[::-1], np.diag([1, 1, 1, -1]), np.eye(2)[::-1]]


@pytest.mark.parametrize("unitary", UNITARIES + DEGENERATE)
def test_the_gates_make_the_matrix_up_to_one_phase(unitary):
    n = len(unitary).bit_length() - 1
    ops = synthesised(unitary.astype(complex), range(n))
    columns = []
    for index in range(2**n):
        flips = [gate("x", q) for q in range(n) if index >> (n - 1 - q) & 1]
        columns.append(reference_states(Circuit(n, flips + ops), np.empty((1, 0)))[0])
    assert abs(np.vdot(np.column_stack(columns), unitary)) == pytest.approx(2**n, abs=1e-12)
    assert sum(op.name == "cx" for op in ops) == 3 * 4**n // 4 - 3 * 2**n // 2
