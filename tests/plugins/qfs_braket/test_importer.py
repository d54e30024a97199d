import inspect

import numpy as np
import pytest
import sympy
from braket.circuits import Circuit, FreeParameter, FreeParameterExpression, Gate
from braket.devices import LocalSimulator

from qfs import FeatureMap, InputError
from tests.random_circuits import random_circuit
from tests.unitaries import assert_equal_up_to_phase, map_state, map_unitary

ROW = [0.3, 0.9, 0.5]
x = [FreeParameter(f"x_{k}") for k in range(3)]
VALUES = {f"x_{k}": value for k, value in enumerate(ROW)}


def every_gate():
    rng = np.random.default_rng(0)
    circuit = Circuit()
    for name, known in vars(Gate).items():
        if inspect.isclass(known) and name not in ("Unitary", "PulseGate"):
            n_angles = len(inspect.signature(known).parameters)
            qubits = rng.permutation(3)[: known.fixed_qubit_count()].tolist()
            angles = [x[k] * rng.uniform(1, 2) for k in range(n_angles)]
            getattr(circuit, name.lower())(*qubits, *angles)
    return circuit


def test_import_has_braket_s_matrix():
    circuit = every_gate()
    expected = circuit.make_bound_circuit(VALUES).to_unitary()
    assert_equal_up_to_phase(map_unitary(FeatureMap.from_circuit(circuit), ROW), expected)


def simulated(circuit):
    task = LocalSimulator().run(circuit.copy().state_vector(), shots=0, inputs=VALUES)
    return task.result().values[0]


def test_controls_powers_and_functions_match_the_simulator():
    circuit = Circuit().h([0, 1, 2])
    circuit.ry(0, FreeParameterExpression(sympy.sin(x[0].expression)) * x[1] ** 2)
    circuit.rz(1, x[2], control=[2, 0], control_state="01")
    circuit.x(2, power=0.5).s(0, power=-1, control=1).xy(0, 1, x[0], control=2)
    circuit.u(0, *x, control=1)
    assert_equal_up_to_phase(map_state(FeatureMap.from_circuit(circuit), ROW), simulated(circuit))


def test_braket_s_own_openqasm_is_read():
    circuit = Circuit().add_verbatim_box(every_gate()).probability()
    found = FeatureMap.from_circuit(circuit.to_ir("OPENQASM").source)
    expected = circuit.make_bound_circuit(VALUES).to_unitary()
    assert_equal_up_to_phase(map_unitary(found, ROW), expected)


def test_column_10_turns_qubit_10_though_labels_have_gaps():
    circuit = Circuit()
    for k in reversed(range(12)):
        circuit.ry(2 * k + 1, FreeParameter(f"x{k}"))
    state = map_state(FeatureMap.from_circuit(circuit), np.pi * np.eye(12)[10])
    assert abs(state[0b000000000010]) == pytest.approx(1)


@pytest.mark.parametrize("names", ["za", "az"])
def test_exchanging_names_changes_nothing(names):
    feature, weight = map(FreeParameter, names)
    found = FeatureMap.from_circuit(Circuit().ry(0, feature).rz(0, weight), feature, [np.pi / 2])
    assert_equal_up_to_phase(map_state(found, [0.6]), [np.cos(0.3), 1j * np.sin(0.3)])


def test_a_matrix_is_taken_as_a_gate():
    matrix = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4, 2)) @ [1, 1j])[0]
    circuit = Circuit().rx(0, x[0]).ry(1, x[1]).rx(2, x[2]).unitary(matrix=matrix, targets=[2, 0])
    expected = circuit.make_bound_circuit(VALUES).to_unitary()
    assert_equal_up_to_phase(map_unitary(FeatureMap.from_circuit(circuit), ROW), expected)


def test_noise_is_refused():
    with pytest.raises(InputError, match="BitFlip"):
        FeatureMap.from_circuit(Circuit().rx(0, x[0]).bit_flip(0, 0.1))


def test_export_has_our_matrix():
    feature_map = FeatureMap.from_circuit(random_circuit(0, n_gates=80))
    bound = feature_map.export("braket").make_bound_circuit(VALUES)
    assert_equal_up_to_phase(bound.to_unitary(), map_unitary(feature_map, ROW))


def test_exported_functions_and_idle_qubits_run_on_the_simulator():
    feature_map = FeatureMap.from_circuit(
        "input array[float, 3] x; qubit[3] q; ry(tanh(x[0]) + arccos(x[1])) q[0];"
        "rx(sqrt(x[2]) * exp(1.0) / log(x[0])) q[2];"
    )
    assert_equal_up_to_phase(simulated(feature_map.export("braket")), map_state(feature_map, ROW))
