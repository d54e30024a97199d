from math import pi

from qfs.circuits import Circuit, features, gate, weights
from qfs.circuits.drawing import draw


def test_controls_crossings_barriers_and_angles():
    (x,), (w,) = features(1), weights(1)
    ops = [gate("crz", (2, 0), w * (pi - x)), gate("barrier"), gate("swap", (0, 1))]
    assert draw(Circuit(3, ops)).splitlines() == [
        "q0: ─RZ(w0*(π - x0))──░──×─",
        "            │         ░  │",
        "q1: ────────┼─────────░──×─",
        "            │         ░",
        "q2: ────────●─────────░────",
    ]


def test_a_long_circuit_is_folded_and_cut_short():
    picture = draw(Circuit(30, [gate("h", 0)] * 500), width=40)
    *lines, note = picture.splitlines()
    assert max(map(len, lines)) <= 40
    assert picture.count("H") == 200
    assert note == "Cut short: 200 of 500 gates, on 20 of 30 qubits."
