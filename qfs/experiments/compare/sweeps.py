"""A figure of a study against one of its settings, with a panel for each choice of the others."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from qfs.core.errors import InputError
from qfs.experiments.compare.findings import Findings
from qfs.experiments.compare.judged import Entry
from qfs.experiments.compare.names import Name, distinct, dotted, shortened
from qfs.experiments.plots import COLORS, as_label

# More than these cannot be told apart on a page.
MOST_PANELS, MOST_SERIES, MOST_CATEGORIES = 12, 16, 20
WIDTH = 7.0  # inches: both columns of a journal's page
FONT_SIZE = 8

_MARKERS = "osD^vP<>X"
_REFERENCES = {
    "exact": {"color": "black", "linestyle": ":", "marker": "+"},
    "baseline": {"color": "#777777", "linestyle": "--", "marker": "x"},
}
# The title of each figure that can be plotted, and the key of its interval.
_FIGURES = {
    "score": ("", "interval"),
    "lead": ("Lead over the baseline", "lead_interval"),
    "kernel_rmse": ("Kernel error", "kernel_rmse_interval"),
    "agreement": ("Agreement", None),
    "alignment": ("Alignment", None),
    "circuits": ("Circuits", None),
    "shots": ("Shots in all", None),
    "qpu_seconds": ("QPU seconds", None),
    "usd": ("US dollars", None),
    "seconds": ("Seconds", None),
}


class Point(NamedTuple):
    value: float
    low: float = math.nan
    high: float = math.nan


# For each series, its point at each place along the axis. At None, it holds for all places.
_Panel = dict[tuple[str, str], dict[int | None, Point]]


@dataclass
class Sweep:
    """``panels`` go by their titles and their figure's name. ``note`` says what is not shown."""

    x: str
    values: list[Name]
    panels: dict[tuple[tuple[str, ...], str], _Panel]
    series: list[tuple[str, str]]
    note: str

    @classmethod
    def of(cls, found: Findings, x: str, y: str, where: Mapping[str, Any]) -> "Sweep":
        if y not in _FIGURES:
            raise InputError(f"y={y!r} cannot be plotted. Choose from {', '.join(_FIGURES)}.")
        x, entries = _key(found, x), _selected(found, where)
        entries = [entry for entry in entries if entry.figures[y] is not None]
        if y != "score":
            entries = [entry for entry in entries if entry.role == "backend"]
        values = _values(entries, x)
        if not values:
            raise InputError(f"No run has both {x} and {y}. Change one of them, or where.")
        names = _series_names(entries, x)
        in_cells = x in found.grid
        entries = [
            entry
            for entry in entries
            if _setting(entry, x) is not None or not (in_cells or entry.role == "backend")
        ]
        # The exact simulation needs no line of its own where a backend draws it.
        matched = {e.pool for e in entries if e.role == "backend" and e.stands_for_exact}
        if in_cells and all(entry.pool in matched for entry in entries if entry.role == "exact"):
            entries = [entry for entry in entries if entry.role != "exact"]
        keys = [key for key in found.grid if key != x and _varies(entries, key)]
        averaged = _averaged(entries, keys)

        def panel_of(entry: Entry) -> tuple[tuple[str, ...], str]:
            shown = (key for key in keys if key not in averaged and key in entry.settings)
            titles = tuple(_titled(key, entry.settings[key]) for key in shown)
            return titles, _FIGURES[y][0] if y not in ("score", "lead") else _metric(entry, y)

        notes = [f"Means over {', '.join(averaged)}, without intervals."] * bool(averaged)
        series = list(dict.fromkeys(names[entry] for entry in entries))
        backends = _first([s for s in series if s[0] == "backend"], MOST_SERIES, "backends", notes)
        series = backends + [s for s in series if s[0] != "backend"]
        panels = _first(list(dict.fromkeys(map(panel_of, entries))), MOST_PANELS, "panels", notes)
        values = (
            sorted(values)
            if _are_numbers(values)
            else _first(values, MOST_CATEGORIES, "values", notes)
        )
        places: dict[str, int | None] = {repr(value): i for i, value in enumerate(values)}
        places[repr(None)] = None
        points: dict[Any, Any] = {panel: {s: defaultdict(list) for s in series} for panel in panels}
        for entry in entries:
            own, value = points.get(panel_of(entry), {}).get(names[entry]), repr(_setting(entry, x))
            if own is not None and value in places:
                own[places[value]].append(_point(entry, y))
        for own in (own for panel in points.values() for own in panel.values()):
            own.update({place: _mean(each, bool(averaged)) for place, each in own.items()})
        return cls(x, values, points, series, " ".join(notes))

    def draw(self, figure: Figure) -> Figure:
        """Numbers run across. Names run down, where long ones have room."""
        is_numeric, count = _are_numbers(self.values), len(self.panels)
        is_paired = count == 4 or len({own[-1:] for own, _ in self.panels}) == 2
        across = min(count, 2 if is_paired and count <= 8 else 3)
        down = math.ceil(count / across)
        ticks = _wrapped(self.values, 26, 2)
        titles = [
            "\n".join(_wrapped(own, (84 if is_numeric else 60) // across, 2))
            for own, _ in self.panels
        ]
        labels = _wrapped([name for _, name in self.series], 52, 2)
        legend_columns = max(1, min(4, 108 // (max(map(_widest, labels)) + 8)))
        line = 1.3 * FONT_SIZE / 72
        row = max(line * (_most_lines(ticks) + 0.7), 0.055 * len(self.series))
        panel = (1.5 if count > 2 else 2.1) if is_numeric else max(row * len(ticks), 0.7)
        panel += line * _most_lines(titles) + 0.5
        legend = line * (_most_lines(labels) + 0.4) * math.ceil(len(labels) / legend_columns)
        figure.set_size_inches(WIDTH, down * panel + legend + 0.2 + 0.3 * bool(self.note))

        is_mixed = len({metric for _, metric in self.panels}) > 1
        axes: list[Axes] = []
        for i, ((_, metric), points) in enumerate(self.panels.items()):
            shared = (
                {"sharey" if is_numeric else "sharex": axes[0]} if axes and not is_mixed else {}
            )
            axes.append(ax := figure.add_subplot(down, across, i + 1, **shared))
            ax.set_title(titles[i], size=FONT_SIZE, y=1)
            ax.tick_params(labelsize=FONT_SIZE)
            is_left, is_last = i % across == 0, i + across >= count
            own, other = (ax.xaxis, ax.yaxis) if is_numeric else (ax.yaxis, ax.xaxis)
            self._draw_panel(ax, points, is_numeric)
            if is_numeric:
                _number_ticks(ax, self.values)
                ax.tick_params(labelleft=is_left or is_mixed)
            else:
                ax.set_yticks(range(len(ticks)), ticks if is_left else [""] * len(ticks))
                ax.set_ylim(len(ticks) - 0.5, -0.5)
            other.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
            other.grid(color="#e5e5e5")
            if is_mixed or (is_left if is_numeric else is_last):
                other.set_label_text(_wrapped([metric], 28, 2)[0], size=FONT_SIZE)
            if is_last if is_numeric else is_left:
                own.set_label_text(_wrapped([_short(self.x)], 24, 1)[0], size=FONT_SIZE)
        if self.x != "label":
            handles = [Line2D([], [], **self._style(i)) for i in range(len(labels))]
            place = {"loc": "outside lower center", "ncols": legend_columns}
            figure.legend(handles, labels, **place, frameon=False, fontsize=FONT_SIZE)
        if self.note:
            figure.suptitle(_wrapped([self.note], 110, 2)[0], size=FONT_SIZE, style="italic")
        return figure

    def _style(self, i: int, **changes: Any) -> dict[str, Any]:
        own = {"color": COLORS[i % len(COLORS)], "marker": _MARKERS[i % len(_MARKERS)]}
        return (
            _REFERENCES.get(self.series[i][0], own) | {"markersize": 3.5, "linewidth": 1} | changes
        )

    def _draw_panel(self, ax: Axes, panel: _Panel, is_numeric: bool) -> None:
        places = np.array(self.values if is_numeric else range(len(self.values)), float)
        is_log = is_numeric and _is_wide(self.values)
        places = np.log(places) if is_log else places
        # Each series but a level line steps aside a little, so that equal points stay visible.
        room = (
            min(0.12 * np.ptp(places), 0.4 * min(np.diff(places), default=0)) if is_numeric else 0.7
        )
        stepping = [i for i, points in enumerate(panel.values()) if set(points) != {None}]
        for i, points in enumerate(panel.values()):
            style = self._style(i)
            if None in points:
                (ax.axhline if is_numeric else ax.axvline)(
                    points[None].value, **self._style(i, marker="")
                )
            if not (known := sorted(place for place in points if place is not None)):
                continue
            at = places[known] + room * ((stepping.index(i) + 0.5) / len(stepping) - 0.5)
            at = np.exp(at) if is_log else at
            values, low, high = np.array([points[place] for place in known]).T
            bars = {"color": style["color"], "linewidth": 0.9, "alpha": 0.5}
            if is_numeric:
                ax.vlines(at, low, high, **bars)
                ax.plot(at, values, **style)
            else:
                ax.hlines(at, low, high, **bars)
                ax.plot(values, at, **self._style(i, linestyle=""))


def varied(found: Findings) -> list[str]:
    """The settings worth a figure: the grid's, and the shots of backends that are else alike."""
    keys = [key for key, names in found.grid.items() if len(names) > 1]
    counts = defaultdict(set)
    for entry in found.results:
        if entry.performance and "backend.shots" in entry.backend:
            family = id(entry.settings), _family(entry, "backend.shots")
            counts[family].add(entry.backend["backend.shots"])
    # In the grid's own figures, two counts of shots already stand side by side.
    least = 3 if keys else 2
    is_swept = any(len(own) >= least for own in counts.values()) and "backend.shots" not in keys
    return keys + ["backend.shots"] * is_swept


def _key(found: Findings, name: str) -> str:
    """A setting by its whole key, or by the end of one."""
    keys = [*found.grid, "label", *found.backend_keys]
    matches = [key for key in keys if dotted(key) == dotted(str(name))]
    matches = matches or [key for key in keys if _short(key) == name]
    if not matches:
        raise InputError(f"{name!r} is not one of the study's settings: {', '.join(keys)}.")
    if len(matches) > 1:
        raise InputError(f"{name!r} could be {' or '.join(matches)}. Give the whole key.")
    return matches[0]


def _short(key: str) -> str:
    return dotted(key).rpartition(".")[2]


def _titled(key: str, name: Name) -> str:
    speaks_for_itself = isinstance(name, str) and name not in ("none", "auto")
    return str(name) if speaks_for_itself else f"{_short(key)} = {name}"


def _setting(entry: Entry, key: str) -> Name | None:
    return entry.label if key == "label" else entry.settings.get(key, entry.backend.get(key))


def _values(entries: Iterable[Entry], key: str) -> list[Any]:
    values = {
        repr(value): value for entry in entries if (value := _setting(entry, key)) is not None
    }
    return list(values.values())


def _varies(entries: Iterable[Entry], key: str) -> bool:
    return len({repr(entry.settings.get(key)) for entry in entries}) > 1


def _selected(found: Findings, where: Mapping[str, Any]) -> list[Entry]:
    """A choice of backends leaves the exact simulation and the baseline in."""
    entries = [
        entry
        for cell in found.cells
        for entry in [*cell.entries, cell.exact, cell.baseline]
        if entry and entry.performance
    ]
    for name, wanted in where.items():
        key, wanted = _key(found, name), wanted if isinstance(wanted, list | tuple) else [wanted]
        wanted = ["none" if value is None else value for value in wanted]
        known = _values(found.results, key)
        if not wanted or any(value not in known for value in wanted):
            raise InputError(
                f"where gives {name} as {where[name]!r}, but its values are {known}. Give one of "
                "those, or a list of them."
            )
        entries = [
            entry
            for entry in entries
            if _setting(entry, key) in wanted or (entry.role != "backend" and key not in found.grid)
        ]
    return entries


def _family(entry: Entry, x: str) -> str:
    """A backend's name without the setting ``x``."""
    return ", ".join(_titled(key, name) for key, name in entry.backend.items() if key != x)


def _series_names(entries: Sequence[Entry], x: str) -> dict[Entry, tuple[str, str]]:
    """Backends that differ in ``x`` alone make one line, unless their labels do so already."""
    if x == "label":
        return dict.fromkeys(entries, ("backend", ""))
    own = [entry for entry in entries if x in entry.backend]
    pairs = {(entry.label, repr(_setting(entry, x))) for entry in own}
    points = {(id(entry.settings), _family(entry, x), _setting(entry, x)) for entry in own}
    joins = len(pairs) == len({entry.label for entry in own}) and len(points) == len(own)
    return {
        entry: (entry.role, _family(entry, x) if joins and x in entry.backend else entry.label)
        for entry in entries
    }


def _averaged(entries: Sequence[Entry], keys: list[str]) -> list[str]:
    """The settings that there is no room for panels of. Different data is never averaged."""
    kept = list(keys)
    for key in reversed([key for key in keys if key.split(".")[0] not in ("data", "scoring")]):
        if len({tuple(entry.settings.get(k) for k in kept) for entry in entries}) > MOST_PANELS:
            kept.remove(key)
    return [key for key in keys if key not in kept]


def _metric(entry: Entry, y: str) -> str:
    return entry.metric if y == "score" else f"Lead in {entry.metric}"


def _point(entry: Entry, y: str) -> Point:
    ends = entry.figures.get(_FIGURES[y][1] or "") or [None, None]
    return Point(*np.array([entry.figures[y], *ends], float))


def _mean(points: list[Point], is_averaged: bool) -> Point:
    """Cells share their rows, so their scatter would be no measure of chance."""
    return Point(fmean(p.value for p in points)) if is_averaged or points[1:] else points[0]


def _first(items: list[Any], most: int, what: str, notes: list[str]) -> list[Any]:
    if len(items) > most:
        notes.append(f"The first {most} of {len(items):,} {what}.")
    return items[:most]


def _are_numbers(values: Sequence[Name]) -> bool:
    return not any(isinstance(value, str | bool) for value in values)


def _is_wide(values: Sequence[Any]) -> bool:
    return values[0] > 0 and values[-1] >= 16 * values[0]


def _number_ticks(ax: Axes, values: Sequence[Any]) -> None:
    """At the values themselves, where they are few and well apart."""
    if _is_wide(values):
        ax.set_xscale("log")
    places = np.log(values) if _is_wide(values) else np.array(values)
    if min(np.diff(places), default=1) >= np.ptp(places) / 5:
        ax.set_xticks(values, [f"{value:.6g}" for value in values])
    elif not _is_wide(values):
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=all(v == int(v) for v in values)))
    ax.minorticks_off()


def _wrapped(names: Iterable[Any], width: int, lines: int) -> list[str]:
    """Users' text in a few lines each, still distinct."""
    short = distinct([shortened(str(name), int(width * (lines - 0.2))) for name in names])
    parts = (textwrap.wrap(name, width) for name in short)
    return ["\n".join(as_label(line, width) for line in own) for own in parts]


def _widest(text: str) -> int:
    return max(map(len, text.split("\n")))


def _most_lines(texts: Iterable[str]) -> int:
    return max(text.count("\n") + 1 for text in texts)
