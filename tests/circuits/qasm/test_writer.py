import numpy as np
import openqasm3
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import qasm3
from qiskit.quantum_info import Operator

from qfs.circuits import GATES, Call, Circuit, features, gate
from qfs.circuits.angles import FUNCTIONS, evaluate
from qfs.circuits.qasm import read_qasm, write_qasm
from tests.random_circuits import random_circuit
from tests.unitaries import assert_equal_up_to_phase, unitary

ROW = [0.3, -1.1, 0.8]
BINARY = ("add", "sub", "mul", "div", "pow")


@given(st.integers(0, 2**32))
def test_text_reads_back_as_the_same_gates(seed):
    circuit = random_circuit(seed)
    assert read_qasm(write_qasm(circuit)).circuit.bound(ROW) == circuit.bound(ROW)


def test_qiskit_reads_every_gate_as_the_same_matrix():
    ops = [op for name in GATES for op in random_circuit(1, n_gates=1, names=[name]).ops]
    circuit = Circuit(3, [*ops, gate("barrier")], 3)
    theirs = qasm3.loads(write_qasm(circuit))
    bound = theirs.assign_parameters({p: ROW[int(p.name[-1])] for p in theirs.parameters})
    assert_equal_up_to_phase(Operator(bound).reverse_qargs().data, unitary(circuit, ROW))


def test_the_reference_parser_accepts_every_function():
    (x,) = features(1)
    angles = [Call(name, (x, -1e-7) if name in BINARY else (x,)) for name in FUNCTIONS]
    text = write_qasm(Circuit(1, [gate("rx", 0, angle) for angle in angles]))
    calls = [
        s for s in openqasm3.parse(text).statements if isinstance(s, openqasm3.ast.QuantumGate)
    ]
    assert len(calls) == len(FUNCTIONS)
    assert "tanh" not in text


expressions = st.recursive(
    st.sampled_from([*features(3), -2.0, 0.5, np.pi]),
    lambda inner: (
        st.builds(Call, st.sampled_from(BINARY), st.tuples(inner, inner))
        | st.builds(Call, st.sampled_from(["neg", "sin", "tanh"]), st.tuples(inner))
    ),
    max_leaves=6,
)


@given(st.lists(expressions, min_size=4, max_size=4))
def test_brackets_keep_an_expression_s_value(angles):
    for angle in angles:
        try:
            with np.errstate(all="raise"):
                expected = evaluate(angle, lambda slot: ROW[slot.index])
        except FloatingPointError:
            continue
        text = write_qasm(Circuit(1, [gate("rx", 0, angle)], 3))
        assert read_qasm(text).circuit.bound(ROW).ops[0].angles[0] == pytest.approx(expected)
