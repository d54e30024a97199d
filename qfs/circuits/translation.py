"""Rewrites circuits gate by gate into a smaller gate set. It never merges or cancels gates."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from math import inf, pi

from qfs.circuits.circuit import Circuit, Op
from qfs.circuits.circuit import gate as g
from qfs.circuits.gates import BARRIER, GATES
from qfs.core.errors import UnsupportedError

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
}


@cache
def _cheapest_rules(gates: frozenset[str]) -> dict[str, Rule]:
    """For each gate outside the set, the rule that ends in the fewest noisy gates."""
    costs = {
        name: 0.125 if name == "rz" else 10.0 ** (GATES[name].n_qubits - 1)
        for name in gates & GATES.keys()
    }
    chosen: dict[str, Rule] = {}
    improved = True
    while improved:
        improved = False
        for name in sorted(RULES.keys() - gates):
            for rule in RULES[name]:
                ops = rule(*range(GATES[name].n_qubits), *[0.0] * GATES[name].n_angles)
                cost = sum(costs.get(op.name, inf) for op in ops)
                if cost < costs.get(name, inf):
                    costs[name], chosen[name], improved = cost, rule, True
    return chosen


def translate_ops(ops: Iterable[Op], gates: frozenset[str]) -> Iterator[Op]:
    rules = _cheapest_rules(gates)
    for op in ops:
        if op.name in gates or op.name == BARRIER:
            yield op
        elif op.name in rules:
            yield from translate_ops(rules[op.name](*op.qubits, *op.angles), gates)
        else:
            raise UnsupportedError(
                f"The gate {op.name!r} cannot be built from {', '.join(sorted(gates))}. A backend "
                "needs rz with rx, ry or sx, and one of cx, cz, ecr and rzz."
            )


@lru_cache(maxsize=64)
def translate(circuit: Circuit, gates: frozenset[str]) -> Circuit:
    """The circuit in the given gates, equal up to a global phase. Barriers stay."""
    if all(op.name in gates for op in circuit.gates):
        return circuit
    return circuit.with_ops(translate_ops(circuit.ops, gates))


def controlled(ops: Iterable[Op], control: int) -> list[Op]:
    """The ops, applied where ``control`` is 1, up to a phase on that branch."""
    basis = frozenset({"x", "y", "z", "rx", "ry", "rz", "cx", "swap"})
    return [
        op if op.name == BARRIER else Op(f"c{op.name}", (control, *op.qubits), op.angles)
        for op in translate_ops(ops, basis)
    ]
