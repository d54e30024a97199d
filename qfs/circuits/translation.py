"""Rewrites circuits gate by gate into another gate set. It never merges or cancels gates."""

from collections.abc import Iterable, Iterator, Set
from functools import cache, lru_cache
from math import inf

from qfs.circuits.circuit import Circuit, Op
from qfs.circuits.gates import ALL_GATES, BARRIER, GATES, ONE_QUBIT_GATES, PULSES
from qfs.circuits.rules import MORE_RULES, RULES, Rule
from qfs.core.errors import UnsupportedError
from qfs.core.validation import suggestion


@cache
def _cheapest_rules(gates: frozenset[str], fewest: bool) -> dict[str, Rule]:
    """For each gate outside the set, the rule that ends in the fewest noisy gates.

    Unless ``fewest`` is set, MORE_RULES serve only for the gates that RULES cannot build.
    """
    weight = 100.0 if fewest else 10.0  # one-qubit gates count for less where they get merged
    costs = {
        name: 0.125 if name == "rz" else weight ** (ALL_GATES[name].n_qubits - 1)
        for name in gates & ALL_GATES.keys()
    }
    chosen: dict[str, Rule] = {}
    every = {name: rules + MORE_RULES.get(name, []) for name, rules in RULES.items()}
    for table in [every] if fewest else [RULES, every]:
        missing, improved = sorted(table.keys() - costs.keys()), True
        while improved:
            improved = False
            for name in missing:
                known = ALL_GATES[name]
                for rule in table[name]:
                    ops = rule(*range(known.n_qubits), *[0.0] * known.n_angles)
                    cost = sum(costs.get(op.name, inf) for op in ops)
                    if cost < costs.get(name, inf):
                        costs[name], chosen[name], improved = cost, rule, True
    return chosen


def translate_ops(
    ops: Iterable[Op], gates: frozenset[str], fewest: bool = False, kept: Set[str] = frozenset()
) -> Iterator[Op]:
    """The ops in ``gates`` and ``kept``. The latter are for a later step to rewrite."""
    allowed = gates | kept
    rules = _cheapest_rules(allowed, fewest)

    def rewritten(ops: Iterable[Op]) -> Iterator[Op]:
        for op in ops:
            if op.name in allowed or op.name == BARRIER:
                yield op
            elif op.name in rules:
                yield from rewritten(rules[op.name](*op.qubits, *op.angles))
            else:
                raise UnsupportedError(
                    f"The gate {op.name!r} cannot be built. {_lack(gates, op.name)}"
                )

    return rewritten(ops)


def require_universal(gates: Set[str]) -> None:
    """Raise ``UnsupportedError``, with the cause, unless every gate can be built from these.

    Parameters
    ----------
    gates : set of str
        Names out of ``ALL_GATES``.

    Examples
    --------
    >>> from qfs.circuits import require_universal
    >>> require_universal({"rz", "sx", "cz"})
    """
    gates = frozenset(gates)
    if unknown := min(gates - ALL_GATES.keys(), default=None):
        raise UnsupportedError(f"Unknown gate {unknown!r}. {suggestion(unknown, ALL_GATES)}")
    for name in ("u", "cx"):
        if not can_build(gates, name):
            raise UnsupportedError(_lack(gates, name))


def can_build(gates: frozenset[str], name: str) -> bool:
    return name in gates or name in _cheapest_rules(gates, True)


def _lack(gates: frozenset[str], wanted: str) -> str:
    helped = gates | ONE_QUBIT_GATES
    if wanted not in ONE_QUBIT_GATES and not can_build(helped, "cx"):
        cause = "no two-qubit gate entangles. Add one such as cz, cx, ecr, iswap, rxx or rzz"
    elif not any(ALL_GATES[name].n_angles for name in gates & ONE_QUBIT_GATES):
        cause = "no one-qubit gate has a free angle. Add one such as rz, prx or u"
    else:
        cause = (
            "the one-qubit gates do not reach every rotation. Enough are u, prx, gpi2, two of rx, "
            "ry and rz, or rz with sx"
        )
    return f"The gates {{{', '.join(sorted(gates))}}} are not universal: {cause}."


def translate(circuit: Circuit, gates: Set[str]) -> Circuit:
    """Rewrite each gate of a circuit in the given gates. Nothing is merged, and barriers stay.

    Parameters
    ----------
    circuit : Circuit
        Its angles may be expressions.
    gates : set of str
        Names out of ``ALL_GATES``.

    Returns
    -------
    Circuit
        It is equal up to a global phase.

    Examples
    --------
    >>> from qfs.circuits import Circuit, gate, translate
    >>> swap = Circuit(2, [gate("swap", (0, 1))])
    >>> [op.name for op in translate(swap, {"u", "cx"}).ops]
    ['cx', 'cx', 'cx']
    """
    return _translated(circuit, frozenset(gates))


@lru_cache(maxsize=64)
def _translated(circuit: Circuit, gates: frozenset[str]) -> Circuit:
    if all(op.name in gates for op in circuit.gates):
        return circuit
    return circuit.with_ops(translate_ops(circuit.ops, gates))


def without_pulses(circuit: Circuit) -> Circuit:
    """In the gates that every simulator and exporter knows."""
    if any(op.name in PULSES for op in circuit.ops):
        return translate(circuit, frozenset(GATES))
    return circuit


def controlled(ops: Iterable[Op], control: int) -> list[Op]:
    """The ops, applied where ``control`` is 1, up to a phase on that branch."""
    basis = frozenset({"x", "y", "z", "rx", "ry", "rz", "cx", "swap"})
    return [
        op if op.name == BARRIER else Op(f"c{op.name}", (control, *op.qubits), op.angles)
        for op in translate_ops(ops, basis)
    ]
