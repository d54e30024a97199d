"""Each gate in terms of others."""

from collections.abc import Callable, Sequence
from math import pi

from qfs.circuits.angles import Angle
from qfs.circuits.circuit import Op, conjugated
from qfs.circuits.circuit import gate as g

# A rule takes a gate's qubits, then its angles, and gives an equal list up to a global phase.
Rule = Callable[..., list[Op]]


def _as_rotation(name: str, angle: float) -> Rule:
    return lambda q: [g(name, q, angle)]


def _controlled_rotation(name: str) -> Rule:
    return lambda a, b, t: [g(name, b, t / 2), g("cx", (a, b)), g(name, b, -t / 2), g("cx", (a, b))]


def _turned_zz(enter: str, leave: str) -> Rule:
    return lambda a, b, t: [g(enter, a), g(enter, b), g("rzz", (a, b), t), g(leave, a), g(leave, b)]


def _toffoli(a: int, b: int, c: int) -> list[Op]:
    return [
        *(g("h", c), g("cx", (b, c)), g("tdg", c), g("cx", (a, c)), g("t", c), g("cx", (b, c))),
        *(g("tdg", c), g("cx", (a, c)), g("t", b), g("t", c), g("h", c)),
        *(g("cx", (a, b)), g("t", a), g("tdg", b), g("cx", (a, b))),
    ]


def _zz_from_iswaps(a: int, b: int, t: Angle) -> list[Op]:
    """An iswap takes X on one qubit to Z on it and Y on the other."""
    turn = [g("sx", b), g("iswap", (a, b))]
    return conjugated(turn, [g("rx", a, t)])


def _phased(qubits: Sequence[int], phases: Sequence[Angle], op: Op) -> list[Op]:
    return conjugated([g("rz", q, -phase) for q, phase in zip(qubits, phases, strict=True)], [op])


# Journals name paid work by its translated gates. So a rule for a gate that is here already, if it
# could be chosen in place of these, belongs in MORE_RULES.
RULES: dict[str, list[Rule]] = {
    "id": [lambda q: []],
    "h": [
        lambda q: [g("rz", q, pi / 2), g("sx", q), g("rz", q, pi / 2)],
        lambda q: [g("ry", q, pi / 2), g("x", q)],
    ],
    "x": [_as_rotation("rx", pi), lambda q: [g("sx", q), g("sx", q)]],
    "y": [_as_rotation("ry", pi), lambda q: [g("z", q), g("x", q)]],
    "z": [_as_rotation("rz", pi)],
    "s": [_as_rotation("rz", pi / 2)],
    "sdg": [_as_rotation("rz", -pi / 2)],
    "t": [_as_rotation("rz", pi / 4)],
    "tdg": [_as_rotation("rz", -pi / 4)],
    "sx": [_as_rotation("rx", pi / 2)],
    "sxdg": [_as_rotation("rx", -pi / 2), lambda q: [g("z", q), g("sx", q), g("z", q)]],
    "rx": [
        lambda q, t: [g("h", q), g("rz", q, t), g("h", q)],
        lambda q, t: [g("s", q), g("ry", q, t), g("sdg", q)],
    ],
    "ry": [
        lambda q, t: [g("sx", q), g("rz", q, t), g("sxdg", q)],
        lambda q, t: [g("sdg", q), g("rx", q, t), g("s", q)],
    ],
    "rz": [
        lambda q, t: [g("p", q, t)],
        lambda q, t: [g("rx", q, -pi / 2), g("ry", q, t), g("rx", q, pi / 2)],
    ],
    "p": [lambda q, t: [g("rz", q, t)]],
    "u": [lambda q, theta, phi, lam: [g("rz", q, lam), g("ry", q, theta), g("rz", q, phi)]],
    "cx": [
        lambda a, b: [g("h", b), g("cz", (a, b)), g("h", b)],
        lambda a, b: [g("ecr", (a, b)), g("x", a), g("sdg", a), g("sxdg", b)],
    ],
    "cy": [lambda a, b: [g("sdg", b), g("cx", (a, b)), g("s", b)]],
    "cz": [
        lambda a, b: [g("h", b), g("cx", (a, b)), g("h", b)],
        lambda a, b: [g("rzz", (a, b), pi / 2), g("sdg", a), g("sdg", b)],
    ],
    "cp": [lambda a, b, t: [g("rz", a, t / 2), g("rz", b, t / 2), g("rzz", (a, b), -t / 2)]],
    "crx": [lambda a, b, t: [g("h", b), g("crz", (a, b), t), g("h", b)]],
    "cry": [_controlled_rotation("ry")],
    "crz": [lambda a, b, t: [g("rz", b, t / 2), g("rzz", (a, b), -t / 2)]],
    "rxx": [_turned_zz("h", "h")],
    "ryy": [_turned_zz("sx", "sxdg")],
    "rzz": [lambda a, b, t: [g("cx", (a, b)), g("rz", b, t), g("cx", (a, b))]],
    "swap": [lambda a, b: [g("cx", (a, b)), g("cx", (b, a)), g("cx", (a, b))]],
    "iswap": [
        lambda a, b: [g("s", a), g("s", b), g("h", a), g("cx", (a, b)), g("cx", (b, a)), g("h", b)]
    ],
    "ecr": [lambda a, b: [g("s", a), g("sx", b), g("cx", (a, b)), g("x", a)]],
    "ccx": [_toffoli],
    "cswap": [lambda a, b, c: [g("cx", (c, b)), g("ccx", (a, b, c)), g("cx", (c, b))]],
    "prx": [lambda q, t, phase: _phased([q], [phase], g("rx", q, t))],
    "gpi": [lambda q, phase: [g("x", q), g("rz", q, 2 * phase)]],
    "gpi2": [lambda q, phase: _phased([q], [phase], g("sx", q))],
    "ms": [lambda a, b, first, second, t: _phased([a, b], [first, second], g("rxx", (a, b), t))],
}

MORE_RULES: dict[str, list[Rule]] = {
    "h": [lambda q: [g("u", q, pi / 2, 0, pi)], lambda q: [g("gpi2", q, pi / 2), g("x", q)]],
    "x": [lambda q: [g("gpi", q, 0)]],
    "y": [lambda q: [g("gpi", q, pi / 2)]],
    "s": [lambda q: [g("t", q)] * 2, lambda q: [g("sdg", q)] * 3],
    "sdg": [lambda q: [g("s", q)] * 3],
    "sx": [
        lambda q: [g("gpi2", q, 0)],
        lambda q: [g("sdg", q), g("h", q), g("sdg", q)],
        lambda q: [g("z", q), g("sxdg", q), g("z", q)],
    ],
    "sxdg": [lambda q: [g("gpi2", q, pi)], lambda q: [g("sx", q)] * 3],
    "rx": [
        lambda q, t: [g("prx", q, t, 0)],
        lambda q, t: [g("u", q, t, -pi / 2, pi / 2)],
    ],
    "ry": [lambda q, t: [g("prx", q, t, pi / 2)], lambda q, t: [g("u", q, t, 0, 0)]],
    "rz": [
        lambda q, t: [g("u", q, 0, 0, t)],
        lambda q, t: [g("x", q), g("gpi", q, t / 2)],
        lambda q, t: [g("h", q), g("rx", q, t), g("h", q)],
        lambda q, t: [g("sxdg", q), g("ry", q, t), g("sx", q)],
    ],
    "gpi": [lambda q, phase: [g("prx", q, pi, phase)], lambda q, phase: [g("gpi2", q, phase)] * 2],
    "gpi2": [lambda q, phase: [g("prx", q, pi / 2, phase)]],
    "cx": [lambda a, b: [g("s", b), g("cy", (a, b)), g("sdg", b)]],
    "crz": [
        lambda a, b, t: [g("h", b), g("crx", (a, b), t), g("h", b)],
        lambda a, b, t: [g("sxdg", b), g("cry", (a, b), t), g("sx", b)],
    ],
    "rxx": [lambda a, b, t: [g("ms", (a, b), 0, 0, t)]],
    "rzz": [
        lambda a, b, t: conjugated([g("h", a), g("h", b)], [g("rxx", (a, b), t)]),
        lambda a, b, t: conjugated([g("sx", a), g("sx", b)], [g("ryy", (a, b), t)]),
        lambda a, b, t: [g("rz", a, t), g("rz", b, t), g("cp", (a, b), -2 * t)],
        lambda a, b, t: [g("rz", b, t), g("crz", (a, b), -2 * t)],
        _zz_from_iswaps,
    ],
    "swap": [lambda a, b: [g("iswap", (a, b)), g("cz", (a, b)), g("sdg", a), g("sdg", b)]],
}
