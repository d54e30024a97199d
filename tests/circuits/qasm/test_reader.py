import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag, fractional_matrix_power

from qfs import InputError, TooLargeError
from qfs.circuits import GATES, gate
from qfs.circuits.qasm import MAX_BYTES, read_qasm
from tests.unitaries import assert_equal_up_to_phase, unitary

PROGRAM = """OPENQASM 3.0;
include "stdgates.inc";
const int n = 3;
input array[float[64], n] x;  // the row
gate couple(t) a, b { cx a, b; rz(t) b; cx a, b; }
qubit[n] q;
bit[n] c;
reset q;
h q;
/* a chain */
for int k in [0:n - 2] { couple(x[k] * x[k + 1]) q[k], q[k + 1]; }
barrier q;
c = measure q;
"""


def ops(text, row=()):
    return list(read_qasm(text).circuit.bound(row).ops)


def test_loops_definitions_and_registers_unroll():
    assert ops(PROGRAM, [2, 3, 5]) == [
        *(gate("h", q) for q in range(3)),
        *(gate("cx", (0, 1)), gate("rz", 1, 6), gate("cx", (0, 1))),
        *(gate("cx", (1, 2)), gate("rz", 2, 15), gate("cx", (1, 2))),
    ]


@pytest.mark.parametrize(
    "retyped",
    [
        PROGRAM.replace("\n", "\r\n"),
        PROGRAM.replace("\n", "\r"),
        "\ufeff\n\n" + PROGRAM.replace(" ", "\u00a0\t").rstrip(),
        PROGRAM.replace('"', "'"),
        PROGRAM.partition('inc";')[2],
    ],
    ids=["crlf", "cr", "odd spaces", "single quotes", "no header"],
)
def test_text_as_people_save_it(retyped):
    assert read_qasm(retyped) == read_qasm(PROGRAM)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("-a**2", -0.09),
        ("2**3**a", 2**3**0.3),
        ("2**-a", 2**-0.3),
        ("1 - a - 2", -1.3),
        ("6 / a / 2", 10),
        ("π/2 + tau*a", np.pi / 2 + 0.6 * np.pi),
        ("arccos(a) * ln(euler) + sqrt(exp(a))", np.arccos(0.3) + np.exp(0.15)),
        ("1_000.5e-3 + .5 + 7 % 4 + int(7/2)", 7.5005),
        ("pow(a, 2) + float(1)/4", 0.34),
        ("a * (13 >> 2)", 0.9),
        ("a / (1 << 1 + 2)", 0.3 / 8),
        ("int(1 | 6 ^ 7 & 12)", 3),
        ("(~5 & 7) + popcount(0b1011) + 0x1F + 0o17", 51),
        ("bool(4 & 4) + (8 >> 1 < 5)", 2),
    ],
)
def test_expressions(written, value):
    (op,) = ops(f"input float a; qubit q; rx({written}) q;", [0.3])
    assert op.angles[0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("statements", "flipped"),
    [
        ("x q[1:2];", [1, 2]),
        ("x q[0:2:4];", [0, 2, 4]),
        ("x q[-1];", [4]),
        ("x q[{3, 0}];", [3, 0]),
        ("let r = q[3:4] ++ q[0]; x r[2];", [0]),
        ("qubit[2] r; x r[1];", [6]),
        ("for int k in [4:-2:0] x q[k];", [4, 2, 0]),
        ("for k in {1, 3} x q[k];", [1, 3]),
        ("for int k in [0:4] if (k % 2 == 1 && k > 1) x q[k]; else id q[k];", [3]),
        ("int k = 1; k += 2; x q[k];", [3]),
        ("int k = 3; k <<= 2; k |= 1; k ^= 8; k %= 3; k **= 2; x q[k];", [4]),
        ("for int k in [0:4] if ((0b10110 >> k) & 1) x q[k];", [1, 2, 4]),
        ("{ x q[2 ^ 1]; }\n@hint two words\nx q[0];", [3, 0]),
        ("array[int, 2] at = {4, 1}; x q[at[0]];", [4]),
    ],
)
def test_choice_of_qubits(statements, flipped):
    assert [op.qubits[0] for op in ops(f"qubit[5] q; {statements}") if op.name == "x"] == flipped


def test_physical_qubits_keep_their_order_without_gaps():
    assert ops("cx $7, $2;") == [gate("cx", (1, 0))]


def test_openqasm_2_has_its_own_power_and_division():
    text = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[1]; creg c[1]; u1(3^2 + 1/2) q[0];'
    assert ops(text + "measure q -> c;") == [gate("p", 0, 9.5)]


def test_a_definition_wins_over_a_built_in_name():
    assert ops("gate rzz(t) a, b { rx(t) b; } qubit[2] q; rzz(1) q[0], q[1];") == [gate("rx", 1, 1)]


def call(prefix, name, n_controls):
    known = GATES[name]
    angles = [0.7] * known.n_angles
    n = known.n_qubits + n_controls
    operands = ", ".join(f"q[{q}]" for q in range(n))
    text = f"qubit[{n}] q; {prefix} {name}({', '.join(map(str, angles))}) {operands};"
    return unitary(read_qasm(text).circuit), known.matrix(*angles)


@pytest.mark.parametrize("name", sorted(GATES.keys() - {"u"}))
def test_controls_keep_the_phase_of_every_gate(name):
    found, matrix = call("ctrl @ negctrl @ inv @", name, 2)
    same = np.eye(len(matrix))
    assert_equal_up_to_phase(found, block_diag(same, same, matrix.conj().T, same))


@pytest.mark.parametrize(
    ("name", "exponent"), [("x", 0.5), ("h", -0.25), ("t", 3), ("ry", 2.5), ("iswap", -2)]
)
def test_powers(name, exponent):
    found, matrix = call(f"ctrl @ pow({exponent}) @", name, 1)
    if name == "h":  # Rounding would put its eigenvalue -1 on either side of the branch cut.
        same = np.eye(2)
        raised = (same + matrix) / 2 + np.exp(1j * np.pi * exponent) * (same - matrix) / 2
    else:
        raised = fractional_matrix_power(matrix, exponent)
    assert_equal_up_to_phase(found, block_diag(np.eye(len(matrix)), raised))


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("h q[0] h q[1];", "Expected ';'"),
        ("hh q[0];", "Did you mean 'h'"),
        ("rx(b) q[0];", "'b' is not declared"),
        ("rx q[0];", "takes 1 angle"),
        ("cx q[0], q[0];", "one qubit twice"),
        ("h q[2];", "outside 0 to 1"),
        ("rx(1/2) q[0];", "divides integers"),
        ("rx(a^2) q[0];", r"Write \*\*"),
        ("rx(2^3) q[0];", r"Write \*\*"),
        ("rx(a >> 1) q[0];", "cannot be applied to an input"),
        ("rx(1 << -1) q[0];", "at least 0"),
        ("rx(1 << 99999999999) q[0];", "too large"),
        ("rx(1.5 & 1) q[0];", "whole number"),
        ("rx(~1) q[0];", "width of its type"),
        ("rx(2im) q[0];", "Complex numbers"),
        ('bit[2] b = "01";', "only a measurement"),
        ("#pragma qfs layout 0 2", "different declared qubits"),
        ("rx(1/0) q[0];", "no finite real value"),
        ("rx(1e999) q[0];", "too large"),
        ("rx(−a) q[0];", "Retype"),
        ("rx(0,5) q[0];", "takes 1 angle"),
        ("c = measure q; h q[0];", "mid-circuit measurement"),
        ("h q; reset q[0];", "reset follows a gate"),
        ("if (c[0]) x q[1];", "measured bits"),
        ("if (a > 0) x q[1];", "cannot be applied to an input"),
        ("while (true) x q;", "not supported"),
        ("if (1 in {1, 2}) x q;", "not supported"),
        ('include "mine.inc";', "is not opened"),
        ("gate g r { g r; }", "used before its definition ends"),
        ("ctrl @ U(1, 2, 3) q[0], q[1];", "global phase"),
        ("qubit a;", "already taken"),
        ("/* h q;", "never ends"),
    ],
)
def test_mistakes_are_named_with_their_line(statement, cause):
    with pytest.raises(InputError, match=f"Line 3 .*{cause}"):
        read_qasm(f"input float a; qubit[2] q;\nbit[2] c;\n{statement}")


DOUBLING = "".join(f"gate g{k + 1} a {{ g{k} a; g{k} a; }}" for k in range(30))
CHAINED = "".join(f"gate g{k + 1} a {{ g{k} a; }}" for k in range(1000))


@pytest.mark.parametrize(
    ("statements", "what"),
    [
        (" " * MAX_BYTES, "characters"),
        ("qubit[1000000000] r;", "qubits"),
        ("input array[float, 100000, 100000] b;", "inputs"),
        ("for int k in [0:1000000000000] x q;", "range"),
        ("for int k in [0:99999] for int m in [0:999] x q;", "steps of work"),
        ("pow(1000000000) @ h q;", "gates"),
        ("gate g0 a { h a; }" + DOUBLING, "gates"),
        ("gate g0 a { h a; }" + CHAINED + "g1000 q;", "nested"),
        ("if (true) " * 5000 + "x q;", "nested"),
        ("rx(" + "(" * 5000 + "a" + ")" * 5000 + ") q;", "levels"),
        ("rx(" + "-" * 5000 + "a) q;", "levels"),
        ("rx(a" + " + a" * 5000 + ") q;", "levels"),
        ("float b = a; for int k in [0:99] b = b * b;", "steps of work"),
        ("inv @ " * 5000 + "x q;", "modifiers"),
        ("qubit[13] r; ctrl(13) @ x " + "".join(f"r[{k}], " for k in range(13)) + "q;", "controls"),
    ],
    ids=lambda value: value[:24],
)
def test_limits(statements, what):
    with pytest.raises(TooLargeError, match=what):
        read_qasm(f"input float a; qubit q; {statements}")


def test_the_deepest_nesting_allowed_fits_the_stack():
    gates = "".join(f"gate g{k + 1}(t) r {{ g{k}(t) r; }}" for k in range(30))
    angle = "-(" * 60 + "t" + ")" * 60
    text = f"input float a; qubit q; gate g0(t) r {{ rx({angle}) r; }} {gates} g30(a) q;"
    assert ops(text, [0.5]) == [gate("rx", 0, 0.5)]


@settings(max_examples=300)
@given(st.integers(0, len(PROGRAM)), st.integers(0, 6), st.sampled_from([*"[](){};,:-0qx$@", ""]))
def test_a_typo_gives_a_circuit_or_a_message(place, removed, typed):
    try:
        circuit = read_qasm(PROGRAM[:place] + typed + PROGRAM[place + removed :]).circuit
    except InputError as error:
        assert "OpenQASM text" in str(error)
    else:
        assert all(op.name in GATES for op in circuit.gates)
