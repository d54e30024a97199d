import numpy as np
import pytest
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator

from qfs.circuits import GATES, Batch, Call, Circuit, Slot, States, features, gate, weights
from qfs.circuits.angles import FUNCTIONS, evaluate, with_slopes
from qfs.core.errors import InputError


@pytest.mark.parametrize("name", GATES)
def test_each_matrix_is_qiskits(name):
    angles = [0.7, -1.9, 2.3][: GATES[name].n_angles]
    theirs = get_standard_gate_name_mapping()[name].base_class(*angles)
    np.testing.assert_allclose(
        GATES[name].matrix(*angles), Operator(theirs).reverse_qargs().data, atol=1e-15
    )


@pytest.mark.parametrize("function", FUNCTIONS)
def test_derivatives_match_central_differences(function):
    (x,) = weights(1)
    angle = Call(function, (0.5 * x, x + 1)[: FUNCTIONS[function].nin])
    change = evaluate(angle, lambda _: 0.8 + 1e-6) - evaluate(angle, lambda _: 0.8 - 1e-6)
    slopes = with_slopes(angle, lambda _: 0.8)[1]
    assert sum(slope for _, slope in slopes) == pytest.approx(change / 2e-6, abs=1e-8)


def test_lowering_gives_each_distinct_expression_one_column():
    x, (w,) = features(2), weights(1)
    ops = [
        gate("rx", 0, x[1] * w),
        gate("ry", 0, np.sin(x[0])),
        gate("rz", 0, x[1] * w),
        gate("p", 0, 1),
    ]
    circuit, table = Circuit(1, ops).lowered(np.array([[0.5, 2.0, 3.0]]))
    assert [op.angles[0] for op in circuit.ops] == [Slot(0), Slot(1), Slot(0), 1.0]
    np.testing.assert_allclose(table, [[6, np.sin(0.5)]])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: gate("cnot", (0, 1)), "Unknown gate"),
        (lambda: gate("cx", (1, 1)), "2 different"),
        (lambda: gate("rx", 0), "1 angle"),
        (lambda: Circuit(1, [gate("h", 1)]), "only 0 to 0"),
        (lambda: Batch(Circuit(1, n_features=2), [[1.0]], States()), r"\(rows, 2\)"),
    ],
)
def test_malformed_circuits_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        build()
