"""Paints a chip's qubits and couplers: with their errors, or with the part that a circuit uses."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from qfs.core.pictures import GRAY

Pair = tuple[int, int]

_USED, _IDLE, _BROKEN = "#1583c4", "#dde1e6", "#e0282e"
# Pale enough for a qubit's number, and strong enough for a line on white or on black.
_ERRORS = LinearSegmentedColormap.from_list("errors", ["#56B4E9", "#cfc75a", "#f08a4b"], N=24)
_MOST_NUMBERED = 400


class _Part(Protocol):
    @property
    def works(self) -> bool: ...

    @property
    def error(self) -> float | None: ...


def paint_chip(
    figure: Figure,
    qubits: Mapping[int, Any],
    couplers: Mapping[Pair, _Part],
    layout: Collection[int] = (),
    used: Collection[Pair] = (),
) -> None:
    """``layout`` and ``used`` are the qubits and the couplers to mark. Pairs are sorted."""
    spots = positions(list(qubits), list(couplers))
    at = dict(zip(qubits, spots, strict=True))
    extent = np.ptp(spots, axis=0) + 1
    step = min(0.55, 8.5 / extent[0], 5 / extent[1])  # the inches of a coupler
    figure.set_size_inches(step * extent + 0.1)
    ax = figure.subplots()
    low, high = spots.min(axis=0) - 0.5, spots.max(axis=0) + 0.5
    ax.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect="equal")
    ax.set_axis_off()

    readouts = {q: part.readout_error for q, part in qubits.items() if part.works}
    errors = {pair: part.error for pair, part in couplers.items() if part.works}
    if layout:
        fills, strokes = dict.fromkeys(layout, _USED), dict.fromkeys(used, _USED)
    else:
        strokes = _colored(figure, errors, "Two-qubit error (couplers)")
        fills = _colored(figure, readouts, "Readout error (qubits)")

    if len(errors) < len(qubits) * (len(qubits) - 1) / 2 or len(qubits) <= 5:
        strokes = dict.fromkeys(couplers, GRAY) | strokes  # those of all pairs would be a blur
    lines: dict[Any, list] = defaultdict(list)  # one broken line a colour keeps the file small
    for (a, b), color in strokes.items():
        lines[color] += [at[a], at[b], (np.nan, np.nan)]
    thick = 8 * step if layout or len(couplers) <= 4 * len(qubits) else 0.7
    for color, points in lines.items():
        width, level = (min(1.2, thick), 0) if color == GRAY else (thick, 0.5)
        ax.plot(*np.array(points).T, color=color, linewidth=width, zorder=level)

    diameter = 45 * step
    colors = [fills.get(q, _IDLE) for q in qubits]
    ax.scatter(spots[:, 0], spots[:, 1], diameter**2, colors, ec=GRAY, lw=0.5)
    broken = [at[q] for q in qubits if q not in readouts]
    broken += [(at[a] + at[b]) / 2 for a, b in couplers if (a, b) not in errors]
    if broken:
        ax.plot(*np.array(broken).T, "x", color=_BROKEN, ms=0.55 * diameter, mew=4 * step)
    for q in qubits if len(qubits) <= _MOST_NUMBERED else ():
        (x, y), color = at[q], "white" if q in layout else "#14181d"
        ax.text(x, y, str(q), size=0.43 * diameter, ha="center", va="center_baseline", c=color)


def _colored(figure: Figure, errors: Mapping[Any, float | None], title: str) -> dict[Any, Any]:
    """A colour for each stated error, and a bar that explains them. None if all are alike."""
    known = {part: error for part, error in errors.items() if error}
    if len(set(known.values())) < 2:
        return {}
    scale = ScalarMappable(LogNorm(min(known.values()), max(known.values())), _ERRORS)
    (width, height), ax = figure.get_size_inches(), figure.axes[0]
    figure.set_size_inches(width + 0.85, max(height, 2.4))
    bar = figure.colorbar(scale, ax=ax, label=title, aspect=25, shrink=min(1, 3 / height))
    bar.locator, bar.minorlocator = LogLocator(subs=(1, 2, 5)), NullLocator()
    bar.ax.yaxis.set_major_formatter(lambda value, _: f"{value:.3g}")
    return dict(zip(known, map(tuple, scale.to_rgba(np.array([*known.values()]))), strict=True))


def positions(qubits: Sequence[int], couplers: Collection[Pair]) -> np.ndarray:
    """Points whose distances follow the number of couplers between two qubits.

    Vendors do not all state where a qubit lies, but this finds a lattice's shape. A machine that
    couples most pairs, or none, gets a ring, and so does a long chain.
    """
    n = len(qubits)
    if n < 3 or not couplers or len(couplers) > max(n, n * (n - 1) / 4):
        return _on_a_ring(np.arange(n))
    ends = np.searchsorted(qubits, np.array(list(couplers))).T
    graph = coo_array((np.ones(len(couplers)), tuple(ends)), shape=(n, n)).tocsr()
    hops = shortest_path(graph, directed=False, unweighted=True)
    if 30 <= hops.max() == n - 1:
        return _on_a_ring(hops[hops.max(axis=1).argmax()])
    hops[np.isinf(hops)] = 1 + 0.7 * hops[np.isfinite(hops)].max()  # islands lie close by
    points = _least_stress(hops) @ [1, 1j]
    links = points[ends[0]] - points[ends[1]]
    if abs(squareness := np.mean((links / abs(links)) ** 4)) > 0.5:
        points *= np.exp(-0.25j * np.angle(squareness))
    spots = np.column_stack([points.real, points.imag]) / np.median(abs(links))
    return spots * np.where(spots[0] > spots.mean(axis=0), -1, 1)  # the first qubit at top left


def _on_a_ring(places: np.ndarray) -> np.ndarray:
    turns = 2 * np.pi * places / len(places)
    radius = 0.5 / np.sin(np.pi / max(len(places), 2))
    return -radius * np.column_stack([np.cos(turns), np.sin(turns)])


def _least_stress(hops: np.ndarray) -> np.ndarray:
    """Stress majorization with weights 1 / d², which starts from classical scaling."""
    squares = hops**2
    centered = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    values, vectors = np.linalg.eigh(-centered / 2)
    points = vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1]))
    points += np.random.default_rng(0).normal(0, 0.01, points.shape)  # parts qubits that coincide
    weights = np.divide(1, squares, out=np.zeros_like(hops), where=hops > 0)
    inverse = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / len(hops))
    for _ in range(100):
        pulls = weights * hops / np.maximum(cdist(points, points), 1e-9)
        points = inverse @ (pulls.sum(axis=1)[:, None] * points - pulls @ points)
    return points
