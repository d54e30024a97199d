"""Paints a circuit: each gate with its name and angles, or a wide circuit as an overview."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from qfs.circuits.angles import slots_of
from qfs.circuits.moments import CONTROL, CROSS, PlainOp, marks, placed
from qfs.core.pictures import COLORS, GRAY

# Past these, a picture is cut short. A fold takes one row for each qubit, and one more.
MOST_ROWS, MOST_LABELED_GATES = 66, 400
MOST_LAYERS, MOST_OVERVIEW_GATES = 1000, 30_000

# Lengths are in points. A letter of a monospaced font is 0.6 of the font's size wide.
_FONT, _LETTER, _ROW, _BOX, _GAP, _WIDTH = 8, 4.85, 23, 16, 5, 680
# For each kind of gate, the pale colour of a labelled box and the strong one of a small mark.
_KINDS = {
    "reads the row": ("#a9d6f5", "#2b8fd0"),
    "has weights": ("#f9d58b", COLORS[1]),
    "fixed": ("#dde1e6", "#8d949c"),
}


def _kind(op: PlainOp) -> str:
    slots = [slot for angle in op[2] for slot in slots_of(angle)]
    if any(slot.is_weight for slot in slots):
        return "has weights"
    return "reads the row" if slots else "fixed"


def paint_labeled(figure: Figure, ops: Sequence[PlainOp], wires: Sequence[int]) -> None:
    """Folded like lines of text. ``wires`` has the number that each qubit is shown with."""
    columns: dict[int, list[PlainOp]] = defaultdict(list)
    for place, op in placed(ops[:MOST_LABELED_GATES], len(wires)):
        columns[place].append(op)
    margin = _LETTER * (2 + len(str(max(wires, default=0))))
    height = (len(wires) + 1) * _ROW
    ends, spots = [margin], []  # where each fold ends; each op's middle, and its first wire's y
    for column in columns.values():
        width = max((_width(m) for op in column for m in marks(op).values()), default=0) + _GAP
        if ends[-1] + width > _WIDTH:
            if (len(ends) + 1) * (len(wires) + 1) > MOST_ROWS:
                break
            ends.append(margin)
        spots += [(op, ends[-1] + (width + _GAP) / 2, (len(ends) - 1) * height) for op in column]
        ends[-1] += width

    note = _cut_short([op for op, _, _ in spots], ops)
    right = max(max(ends) + 2 * _GAP, _LETTER * len(note))
    bottom = len(ends) * height - _ROW * (0.6 if note else 1.5)
    figure.set_layout_engine(None)
    figure.set_size_inches(right / 72, (bottom + _ROW / 2) / 72)
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, right), ylim=(bottom, -_ROW / 2))
    ax.set_axis_off()
    _write(ax, 0, len(ends) * height - _ROW, note, ha="left")
    lines = []
    for fold, end in enumerate(ends):
        for q, number in enumerate(wires):
            y = fold * height + q * _ROW
            lines.append([(margin, y), (end + _GAP, y)])
            _write(ax, margin - _LETTER, y, f"q{number}", ha="right")
    ax.add_collection(LineCollection(lines, colors=GRAY, linewidths=0.7, zorder=0))
    _paint_gates(ax, spots, len(wires))


def _paint_gates(ax: Axes, spots: Iterable[tuple[PlainOp, float, float]], n_qubits: int) -> None:
    links, barriers, boxes = [], [], defaultdict(list)
    points: dict[str, list[tuple[float, float]]] = {CONTROL: [], CROSS: []}
    for op, x, top in spots:
        if not (qubits := op[1]):
            barriers.append([(x, top - _BOX / 2), (x, top + (n_qubits - 1) * _ROW + _BOX / 2)])
        elif len(qubits) > 1:
            links.append([(x, top + q * _ROW) for q in (min(qubits), max(qubits))])
        for q, mark in marks(op).items():
            y = top + q * _ROW
            if mark in points:
                points[mark].append((x, y))
            else:
                boxes[_kind(op)].append(_rectangle(x, y, _width(mark), _BOX))
                _write(ax, x, y, mark, color="#14181d")
    ax.add_collection(LineCollection(links, colors=GRAY, linewidths=1.4, zorder=1))
    ax.add_collection(LineCollection(barriers, colors=GRAY, linewidths=1, linestyles="dotted"))
    for kind, own in boxes.items():
        pale, strong = _KINDS[kind]
        ax.add_collection(PolyCollection(own, facecolors=pale, edgecolors=strong, linewidths=0.6))
    for mark, marker in ((CONTROL, "o"), (CROSS, "x")):
        if points[mark]:
            ax.plot(*zip(*points[mark], strict=True), marker, color=GRAY, ms=5.5, mew=1.4)


def paint_overview(figure: Figure, ops: Sequence[PlainOp], wires: Sequence[int]) -> None:
    """A coloured mark for each gate, by its qubits and its layer."""
    figure.set_size_inches(9, min(5.5, 1.6 + 0.16 * len(wires)))
    ax = figure.subplots()
    layered = placed(ops[:MOST_OVERVIEW_GATES], len(wires), may_cross=True)
    spots = [(layer, op) for layer, op in layered if layer < MOST_LAYERS and op[1]]
    boxes: dict[tuple[str, bool], list] = defaultdict(list)
    links = defaultdict(list)
    for layer, op in spots:
        kind, qubits = _kind(op), op[1]
        boxes[kind, len(qubits) > 1] += [_rectangle(layer + 1, q, 0.8, 0.8) for q in qubits]
        if len(qubits) > 1:
            links[kind].append([(layer + 1, min(qubits)), (layer + 1, max(qubits))])
    for (kind, joins), own in boxes.items():
        style: Any = {"color": _KINDS[kind][1], "rasterized": True}  # vectors take megabytes
        ax.add_collection(PolyCollection(own, linewidths=0.3, alpha=1 if joins else 0.4, **style))
        if joins:
            ax.add_collection(LineCollection(links[kind], linewidths=0.8, **style))
    depth = 1 + max((layer for layer, _ in spots), default=0)
    ax.set(xlim=(0.3, depth + 0.7), ylim=(len(wires), -1), ylabel="Qubit")
    ax.set_xlabel("Layer (one-qubit gates are faint)")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    names = dict(enumerate(map(str, wires)))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda row, _: names.get(row, "")))
    ax.set_title(_cut_short([op for _, op in spots], ops), loc="left", size=9)
    keys = [Patch(color=_KINDS[kind][1], label=kind) for kind in sorted({k for k, _ in boxes})]
    ax.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False)


def _cut_short(drawn: Sequence[PlainOp], ops: Sequence[PlainOp]) -> str:
    n_drawn, n_gates = (sum(1 for op in each if op[1]) for each in (drawn, ops))
    return f"Cut short: {n_drawn:,} of {n_gates:,} gates." if n_drawn < n_gates else ""


def _width(mark: str) -> float:
    return 7 if mark in (CONTROL, CROSS) else max(_BOX, _LETTER * (len(mark) + 1.5))


def _rectangle(x: float, y: float, width: float, height: float) -> list[tuple[float, float]]:
    corners = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    return [(x + right * width / 2, y + down * height / 2) for right, down in corners]


def _write(ax: Axes, x: float, y: float, text: str, ha: str = "center", color: str = GRAY) -> None:
    ax.text(x, y + 0.35 * _FONT, text, size=_FONT, ha=ha, color=color, family="monospace")
