"""The search for good places on a device."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from math import comb, inf
from statistics import median

from qfs.backends.device import Device
from qfs.backends.lines import good_line, tight_line
from qfs.circuits import Circuit

Layout = tuple[int, ...]

_STEPS_FROM_A_START = 500
_GATES_ON_A_COUPLER = 4  # in two repetitions of a ZZ map
_WORST_ERROR_OVER_TYPICAL = 2.0


def _interactions(circuit: Circuit) -> Counter[tuple[int, ...]]:
    return Counter(op.qubits for op in circuit.gates if len(op.qubits) > 1)


def _as_line(circuit: Circuit) -> list[int] | None:
    """The circuit's qubits from end to end, if its gates join them all in one line."""
    near: dict[int, set[int]] = {q: set() for q in range(circuit.n_qubits)}
    for a, b in _interactions(circuit):
        near[a].add(b)
        near[b].add(a)
    line = [q for q in near if len(near[q]) == 1][:1]
    while line and len(onward := near[line[-1]].difference(line[-2:])) == 1:
        line += onward
    return line if len(line) == circuit.n_qubits else None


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
    def neighbors(self) -> dict[int, set[int]]:
        found: dict[int, set[int]] = {qubit: set() for qubit in self.qubits}
        for a, b in self.couplers:
            if a in found and b in found:
                found[a].add(b)
                found[b].add(a)
        return found

    @cached_property
    def undirected(self) -> "Chip":
        """Compiling can turn a gate around, so a layout may use each coupler both ways."""
        turned = {(b, a): error for (a, b), error in self.couplers.items()}
        return Chip(self.qubits, {**turned, **self.couplers})

    def within(self, qubits: Iterable[int]) -> "Chip":
        kept = {q: self.qubits[q] for q in sorted(qubits) if q in self.qubits}
        return Chip(kept, {on: e for on, e in self.couplers.items() if kept.keys() >= {*on}})

    @property
    def growth(self) -> list[int]:
        """All qubits, in an order in which any first few are a good patch."""
        return [qubit for patch in self.patches for qubit in patch]

    @cached_property
    def patches(self) -> list[list[int]]:
        """The connected parts, largest first. Each grows by its best coupler at every step."""
        couplers, patches, taken = self.undirected.couplers, list[list[int]](), set[int]()

        def cost(a: int, b: int) -> float:
            return self.qubits[b] + _GATES_ON_A_COUPLER * couplers[a, b]

        starts = sorted(couplers, key=lambda on: (self.qubits[on[0]] + cost(*on), on))
        for start in [*(a for a, _ in starts), *self.qubits]:
            patches.append([])
            frontier = [(0.0, start)]
            while frontier:
                if (qubit := heappop(frontier)[1]) not in taken:
                    taken.add(qubit)
                    patches[-1].append(qubit)
                    for near in self.neighbors[qubit] - taken:
                        heappush(frontier, (cost(qubit, near), near))
        return sorted(filter(None, patches), key=len, reverse=True)

    def error(self, circuit: Circuit, layout: Sequence[int]) -> float:
        """The expected number of errors in one shot; infinite where a part does not work."""
        return sum(self.qubits.get(qubit, inf) for qubit in layout) + sum(
            count * self.couplers.get((layout[a], layout[b]), inf)
            for (a, b), count in _interactions(circuit).items()
        )

    def best_layout(self, circuit: Circuit) -> Layout | None:
        """Good qubits on which every gate has its coupler, or None if the search finds none."""
        if circuit.n_qubits > len(self.qubits):
            return None
        # A map that took this chip's couplers as its entanglement lies on the patch.
        patch = tuple(sorted(self.growth[: circuit.n_qubits]))
        fits = self.error(circuit, patch) < inf
        pairs = {*map(frozenset, _interactions(circuit))}
        is_all_pairs = len(pairs) == comb(circuit.n_qubits, 2)
        if line := _as_line(circuit):
            found = self._line_for(circuit, line)
        elif fits and not is_all_pairs and pairs == {*map(frozenset, self.within(patch).couplers)}:
            return patch
        else:
            found = min(_Search(self, circuit).results(), default=(0.0, None))[1]
        layouts = filter(None, [patch if fits else None, found])
        return min(layouts, key=lambda layout: round(self.error(circuit, layout), 12), default=None)

    def _line_for(self, circuit: Circuit, line: Sequence[int]) -> Layout | None:
        gates = _interactions(circuit)
        counts = [(gates[a, b], gates[b, a]) for a, b in pairwise(line)]

        def step(k: int, a: int, b: int) -> float:
            (along, against), error = counts[k], self.qubits[b]
            error += along and along * self.couplers.get((a, b), inf)
            return error + (against and against * self.couplers.get((b, a), inf))

        found = good_line(self.neighbors, len(line), self.qubits, step)
        if found is None and self.couplers and len(self.couplers) == len(self.undirected.couplers):
            each = circuit.two_qubit_gates / len(counts)
            couplers = {(a, b): each * error for (a, b), error in self.couplers.items() if a < b}
            found = tight_line(self.qubits, couplers, len(line))
        return found and tuple(qubit for _, qubit in sorted(zip(line, found, strict=True)))

    def copies(self, circuit: Circuit, most: int | None = None) -> list[Layout]:
        """The compiled circuit's own layout, then others on which it can run at the same time.

        Places with more than twice the error of the chip's median parts are left out.
        """
        assert circuit.layout is not None
        typical = circuit.n_qubits * median(self.qubits.values())
        typical += circuit.two_qubit_gates * median(self.couplers.values() or [0.0])
        # An idle qubit between copies keeps them from sharing a coupler. A trap has no such thing.
        spaced = any(len(near) < len(self.qubits) - 1 for near in self.neighbors.values())
        layouts, free = [circuit.layout], set(self.qubits)
        while len(layouts) != most:
            for qubit in layouts[-1]:
                free -= {qubit} | (self.neighbors.get(qubit, set()) if spaced else set())
            layout = self.within(free).best_layout(circuit)
            if layout is None or self.error(circuit, layout) > _WORST_ERROR_OVER_TYPICAL * typical:
                break
            layouts.append(layout)
        return layouts


class _Search:
    """From each starting qubit, takes the cheapest next step, and backs out of dead ends."""

    def __init__(self, chip: Chip, circuit: Circuit) -> None:
        self.chip, self.free, self.steps = chip, set(chip.qubits), 0
        self.gates: dict[int, list[tuple[int, int, int]]] = {q: [] for q in range(circuit.n_qubits)}
        for (a, b), count in _interactions(circuit).items():
            self.gates[a].append((a, b, count))
            self.gates[b].append((a, b, count))
        # Next comes the qubit with the most gates to those before it, and then the most in all.
        self.order: list[int] = []
        ties = dict.fromkeys(self.gates, 0)
        while ties:
            self.order.append(q := max(ties, key=lambda q: (ties[q], len(self.gates[q]))))
            del ties[q]
            for a, b, _ in self.gates[q]:
                if (other := a + b - q) in ties:
                    ties[other] += 1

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
            candidates = self.chip.neighbors[placed[b if a == q else a]] & candidates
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
