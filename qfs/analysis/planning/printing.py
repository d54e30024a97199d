"""Plain text for plans."""

from collections.abc import Sequence
from statistics import median

from qfs.execution import Cost, Plan

COST_TITLES = ["circuits", "shots", "jobs", "QPU seconds", "US dollars"]


def table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The first ``left`` columns align left, and the others, being numbers, right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    specs = [f"{'<' if at < left else '>'}{width}" for at, width in enumerate(widths)]
    return ["  ".join(map(format, row, specs)).rstrip() for row in rows]


def figure(value: float | None, spec: str, missing: str = "unknown") -> str:
    return missing if value is None else format(value, spec)


def cost_cells(cost: Cost) -> list[str]:
    counts = [f"{count:,}" for count in (cost.circuits, cost.shots, cost.jobs)]
    return [*counts, figure(cost.seconds, ",.1f"), figure(cost.usd, ",.2f")]


def circuit_lines(plan: Plan) -> list[str]:
    """The size of the plan's largest circuit, where it runs, and how long it takes there."""
    lines = [
        f"{plan.backend}: {plan.qubits} qubits, depth {plan.depth:,}, "
        f"{plan.two_qubit_gates:,} two-qubit gates, two-qubit depth {plan.two_qubit_depth:,}"
    ]
    if plan.layout is None:
        return lines
    shot = "The time of a shot is not stated"
    if plan.duration is not None:
        shot = f"A shot takes {_time(plan.duration)} with its readout"
    coherence = [
        f"{name} is {_time(median(known))}"
        + (f" (median; the shortest {_time(min(known))})" if min(known) < median(known) else "")
        for name, times in (("T1", plan.t1), ("T2", plan.t2))
        if (known := [time for time in times if time])
    ]
    on_them = f"On these qubits {' and '.join(coherence) or 'T1 and T2 are not stated'}"
    return [*lines, f"Layout: {_ranges(plan.layout)}", f"{shot}. {on_them}."]


def _time(seconds: float) -> str:
    """
    >>> _time(3.72e-6), _time(0.0125), _time(188)
    ('3.72 microseconds', '12.5 milliseconds', '188 seconds')
    """
    for unit, size in (("seconds", 1), ("milliseconds", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} microseconds"


def _ranges(qubits: Sequence[int]) -> str:
    """
    >>> _ranges([3, 4, 5, 16, 23, 22, 21, 0, 1])
    '3-5, 16, 23-21, 0, 1'
    """
    stretches: list[list[int]] = []
    for qubit in qubits:
        if stretches and abs(qubit - stretches[-1][-1]) == 1:
            stretches[-1].append(qubit)
        else:
            stretches.append([qubit])
    return ", ".join(
        f"{part[0]}-{part[-1]}" if len(part) > 2 else ", ".join(map(str, part))
        for part in stretches
    )
