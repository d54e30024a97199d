from itertools import pairwise

import numpy as np
import pytest

import qfs
from qfs.backends.chip import Chip
from qfs.circuits import Circuit, gate


def line(n):
    return Circuit(n, [gate("cz", pair) for pair in pairwise(range(n))] * 4)


def all_lines(chip, n):
    lines = [(q,) for q in chip.qubits]
    for _ in range(n - 1):
        lines = [(*each, q) for each in lines for q in chip.neighbors[each[-1]] if q not in each]
    return lines


@pytest.fixture(scope="module")
def fez():
    return Chip.of(qfs.Device.of("qiskit:fake_fez"))


@pytest.mark.parametrize("n", [2, 7, 14])
def test_a_short_line_is_the_best_of_all(fez, n):
    circuit = line(n)
    least = min(fez.error(circuit, each) for each in all_lines(fez, n))
    assert fez.error(circuit, fez.best_layout(circuit)) == pytest.approx(least)


def test_a_hundred_qubits_beat_the_line_that_qiskit_finds(fez):
    layout = fez.best_layout(line(100))
    # Qiskit 2.6's level 2 finds one of 3.64, and integer programming shows that none has 3.23.
    assert len(set(layout)) == 100 and fez.error(line(100), layout) < 3.4
    assert layout == Chip(fez.qubits, fez.couplers).best_layout(line(100))


def test_the_longest_line_that_the_broken_couplers_leave_is_found(fez):
    layout = fez.best_layout(line(122))
    assert len(set(layout)) == 122 and fez.error(line(122), layout) < np.inf
    assert fez.best_layout(line(123)) is None


@pytest.mark.parametrize(("name", "n"), [("iqm_garnet", 18), ("rigetti_cepheus", 107)])
def test_a_line_fills_a_square_lattice(name, n):
    chip = Chip.of(qfs.Device.of(f"profile:{name}"))
    layout = chip.best_layout(line(n))
    assert len(set(layout)) == n and chip.error(line(n), layout) < np.inf


def test_a_line_may_visit_its_qubits_in_any_order_and_keeps_to_one_way_couplers():
    couplers = [(0, 1), (2, 1), (2, 3), (3, 4), (4, 5)]
    chip = Chip.of(qfs.Device(name="d", qubits=6, couplers=couplers, gates=["cx"], directed=True))
    circuit = Circuit(4, [gate("cx", pair) for pair in [(0, 3), (2, 0), (3, 1)]])
    assert chip.best_layout(circuit) == (3, 5, 2, 4)
