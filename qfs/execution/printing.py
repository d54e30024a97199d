"""The words and table cells that plans are shown with."""

from collections.abc import Sequence
from statistics import median

from qfs.core.display import duration, figure
from qfs.execution.cost import Cost

COST_TITLES = ["circuits", "shots", "jobs", "QPU seconds", "US dollars"]


def cost_cells(cost: Cost) -> list[str]:
    counts = [f"{count:,}" for count in (cost.circuits, cost.shots, cost.jobs)]
    return [*counts, figure(cost.seconds, ",.1f"), figure(cost.usd, ",.2f")]


def layout_lines(
    layout: Sequence[int],
    seconds: float | None,
    t1: Sequence[float | None],
    t2: Sequence[float | None],
    n_copies: int,
) -> list[str]:
    """Where a circuit runs, and how long a shot of it takes beside those qubits' coherence."""
    shot = "The time of a shot is not stated"
    if seconds is not None:
        shot = f"A shot takes {duration(seconds)} with its readout"
    coherence = [
        f"{name} is {duration(median(known))}"
        + (f" (median; the shortest {duration(min(known))})" if min(known) < median(known) else "")
        for name, times in (("T1", t1), ("T2", t2))
        if (known := [time for time in times if time])
    ]
    on_them = f"On these qubits {' and '.join(coherence) or 'T1 and T2 are not stated'}"
    copies = f", the first of {n_copies:,} copies that run side by side" if n_copies > 1 else ""
    return [f"Layout: {_ranges(layout)}{copies}", f"{shot}. {on_them}."]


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
