"""The search for good places on a device."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from qfs.backends.device import Device
from qfs.circuits import Circuit

Layout = tuple[int, ...]

_STEPS_FROM_A_START = 500
_WORST_ERROR_OVER_TYPICAL = 2.0


def _interactions(circuit: Circuit) -> Counter[tuple[int, ...]]:
    return Counter(op.qubits for op in circuit.gates if len(op.qubits) > 1)


@dataclass(frozen=True, eq=False)
class Chip:
    """The parts of a ``Device`` that work, with what it costs in errors to use each.

    A circuit has about one pulse for each qubit, and one more for each end of a two-qubit gate.

    Attributes
    ----------
    qubits : mapping
        For each physical qubit, the error of its readout and of a pulse.
    couplers : mapping
        For each ordered pair that can take a gate, the error of that gate and of two pulses.
    """

    qubits: Mapping[int, float]
    couplers: Mapping[tuple[int, int], float]

    @classmethod
    def of(cls, device: Device) -> "Chip":
        """A part whose error is not stated ranks as a median one."""
        medians = device.median_errors

        def ranked(error: float | None, kind: str) -> float:
            return medians[kind] or 0.0 if error is None else error

        working = {q: qubit for q, qubit in device.qubits.items() if qubit.works}
        pulses = {q: ranked(qubit.error, "one_qubit") for q, qubit in working.items()}
        couplers = {
            pair: ranked(coupler.error, "two_qubit") + pulses[a] + pulses[b]
            for (a, b), coupler in device.couplers.items()
            if coupler.works and a in working and b in working
            for pair in ([(a, b)] if device.directed else [(a, b), (b, a)])
        }
        readout = {q: ranked(qubit.readout_error, "readout") for q, qubit in working.items()}
        return cls({q: readout[q] + pulses[q] for q in working}, couplers)

    @cached_property
    def neighbours(self) -> dict[int, set[int]]:
        found: dict[int, set[int]] = {qubit: set() for qubit in self.qubits}
        for a, b in self.couplers:
            if a in found and b in found:
                found[a].add(b)
                found[b].add(a)
        return found

    def error(self, circuit: Circuit, layout: Sequence[int]) -> float:
        """The expected number of errors in one shot; infinite where a part does not work."""
        broken = float("inf")
        return sum(self.qubits.get(qubit, broken) for qubit in layout) + sum(
            count * self.couplers.get((layout[a], layout[b]), broken)
            for (a, b), count in _interactions(circuit).items()
        )

    def best_layout(self, circuit: Circuit, free: Set[int] | None = None) -> Layout | None:
        """Good qubits on which every gate has its coupler, or None if the search finds none."""
        search = _Search(self, circuit, set(self.qubits if free is None else free))
        return min(search.results(), default=(0.0, None))[1]

    def copies(self, circuit: Circuit, most: int | None = None) -> list[Layout]:
        """The compiled circuit's own layout, then others on which it can run at the same time.

        Places with more than twice the error of the chip's median parts are left out.
        """
        assert circuit.layout is not None
        typical = circuit.n_qubits * median(self.qubits.values())
        typical += circuit.two_qubit_gates * median(self.couplers.values() or [0.0])
        # An idle qubit between copies keeps them from sharing a coupler. A trap has no such thing.
        spaced = any(len(near) < len(self.qubits) - 1 for near in self.neighbours.values())
        layouts, free = [circuit.layout], set(self.qubits)
        while len(layouts) != most:
            for qubit in layouts[-1]:
                free -= {qubit} | (self.neighbours.get(qubit, set()) if spaced else set())
            layout = self.best_layout(circuit, free)
            if layout is None or self.error(circuit, layout) > _WORST_ERROR_OVER_TYPICAL * typical:
                break
            layouts.append(layout)
        return layouts


class _Search:
    """From each starting qubit, takes the cheapest next step, and backs out of dead ends."""

    def __init__(self, chip: Chip, circuit: Circuit, free: set[int]) -> None:
        self.chip, self.free, self.steps = chip, free, 0
        self.gates: dict[int, list[tuple[int, int, int]]] = {q: [] for q in range(circuit.n_qubits)}
        for (a, b), count in _interactions(circuit).items():
            self.gates[a].append((a, b, count))
            self.gates[b].append((a, b, count))
        self.order: list[int] = []
        while rest := [q for q in self.gates if q not in self.order]:
            self.order.append(max(rest, key=self._urgency))

    def _urgency(self, q: int) -> tuple[int, int]:
        tied = sum(a in self.order or b in self.order for a, b, _ in self.gates[q])
        return tied, len(self.gates[q])

    def results(self) -> Iterator[tuple[float, Layout]]:
        first = self.order[0]
        starts = self._choices(first, {})
        for error, start in starts if self.gates[first] else starts[:1]:
            self.steps = _STEPS_FROM_A_START + len(self.order)
            if found := self._extend({first: start}, error):
                yield found

    def _choices(self, q: int, placed: dict[int, int]) -> list[tuple[float, int]]:
        ties = [(a, b, count) for a, b, count in self.gates[q] if a in placed or b in placed]
        candidates = self.free
        for a, b, _ in ties:
            candidates = self.chip.neighbours[placed[b if a == q else a]] & candidates
        choices = []
        for qubit in candidates.difference(placed.values()):
            links = [((placed.get(a, qubit), placed.get(b, qubit)), n) for a, b, n in ties]
            if all(link in self.chip.couplers for link, _ in links):
                error = sum(count * self.chip.couplers[link] for link, count in links)
                choices.append((self.chip.qubits[qubit] + error, qubit))
        return sorted(choices)

    def _extend(self, placed: dict[int, int], error: float) -> tuple[float, Layout] | None:
        if len(placed) == len(self.order):
            return error, tuple(placed[q] for q in sorted(placed))
        q = self.order[len(placed)]
        for added, qubit in self._choices(q, placed):
            self.steps -= 1
            if self.steps < 0:
                break
            if found := self._extend(placed | {q: qubit}, error + added):
                return found
        return None
