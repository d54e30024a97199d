import numpy as np
import pytest
from scipy.stats import unitary_group

from qfs.circuits import Circuit
from qfs.circuits.synthesis import synthesized
from tests.unitaries import unitary

UNITARIES = [unitary_group.rvs(2**n, random_state=n) for n in (1, 2, 3)]
DEGENERATE = [np.eye(4), np.eye(8)[::-1], np.diag([1, 1, 1, -1]), np.eye(2)[::-1]]


@pytest.mark.parametrize("matrix", UNITARIES + DEGENERATE)
def test_the_gates_make_the_matrix_up_to_one_phase(matrix):
    n = len(matrix).bit_length() - 1
    ops = synthesized(matrix.astype(complex), range(n))
    assert abs(np.vdot(unitary(Circuit(n, ops)), matrix)) == pytest.approx(2**n, abs=1e-12)
    assert sum(op.name == "cx" for op in ops) == 3 * 4**n // 4 - 3 * 2**n // 2
