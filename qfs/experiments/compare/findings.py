"""What a study found, over all its cells. A comparison without a grid is a study of one cell."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from qfs.core.display import counted
from qfs.core.errors import kind_of
from qfs.execution import BackendSettings
from qfs.experiments.compare.judged import PLAIN_SCORES, Entry, JudgedCell
from qfs.experiments.compare.names import Name, dotted, in_words, names_of
from qfs.experiments.compare.records import Cell, Details
from qfs.experiments.config.grid import shared

# The key of an interval in JSON, and the start of the names of its two columns.
_INTERVALS = {"interval": "", "lead_interval": "lead_", "kernel_rmse_interval": "kernel_rmse_"}


@dataclass(repr=False, eq=False)
class Findings:
    """The figures of a comparison. ``name`` is that of the data, where a config gave it."""

    name: str | None
    records: list[Cell]
    config: dict[str, Any]
    details: Details | None = None

    @cached_property
    def cells(self) -> list[JudgedCell]:
        settings = _named([cell.settings for cell in self.records])
        given = [_settings_of(b) for cell in self.records for b in cell.backends.values()]
        backends = iter(_named(given))
        cells = [
            JudgedCell(cell, own, {label: next(backends) for label in cell.backends})
            for cell, own in zip(self.records, settings, strict=True)
        ]
        comparisons = sum(len(cell.contenders) for cell in cells)
        for cell in cells:
            cell.set_leads(max(comparisons, 1))
        return cells

    @property
    def only_cell(self) -> JudgedCell | None:
        return self.cells[0] if len(self.records) == 1 else None

    @cached_property
    def grid(self) -> dict[str, list[Name]]:
        """The names of each setting's values, in the grid's order."""
        return _values_by_key(cell.settings for cell in self.cells)

    @cached_property
    def results(self) -> list[Entry]:
        """One for each cell and backend."""
        return [entry for cell in self.cells for entry in cell.entries]

    @cached_property
    def contenders(self) -> list[Entry]:
        """The comparisons with the baseline that the leads' intervals allow for."""
        return [entry for cell in self.cells for entry in cell.contenders]

    @property
    def winners(self) -> Counter[str]:
        """How many comparisons with the baseline end in "quantum", "classical" and "tie"."""
        return Counter(entry.figures["winner"] for entry in self.contenders)

    @property
    def verdict(self) -> str:
        """Who wins, the quantum model or the baseline, in a sentence or two."""
        count = len(self.contenders)
        if cell := self.only_cell:
            first = cell.contenders[0]
            assert first.pool and first.performance
            pair = first.performance, first.pool.baseline
            return " ".join([*cell.flaws, first.pool.judge.verdict(*pair, first.subject, count)])
        quantum, classical = self.winners["quantum"], self.winners["classical"]
        among = f"Of {count:,} comparisons with the baseline, and allowing for their number, "
        if not quantum + classical:
            return f"{among}none shows a winner on these test rows."
        return (
            f"{among}the quantum model wins {quantum:,} on these test rows, the baseline wins "
            f"{classical:,}, and {count - quantum - classical:,} show no winner."
        ) + " That is one rival; qfs advantage holds a wider contest." * bool(quantum)

    def _gathered(self, texts_of: Callable[[JudgedCell], Iterable[str]]) -> list[str]:
        """Each text once, after the cells that it is about unless it is about all."""
        about = defaultdict(list)
        for cell in self.cells:
            for text in dict.fromkeys(texts_of(cell)):
                about[text].append(cell)
        return [
            text if len(cells) == len(self.cells) else f"With {_some(cells)}: {text}"
            for text, cells in about.items()
        ]

    @property
    def flaws(self) -> list[str]:
        """What makes a score misleading, in words."""
        return self._gathered(lambda cell: cell.flaws)

    @property
    def data_notes(self) -> list[str]:
        return self._gathered(lambda cell: cell.data_notes)

    @property
    def notes(self) -> list[str]:
        """What the models said, and their flaws.

        Over several cells, one note stands for those that differ from it only in their figures.
        """
        if cell := self.only_cell:
            return [*dict.fromkeys(map("".join, cell.model_notes)), *self.flaws]
        kept = one_of_each_kind(pair for cell in self.cells for pair in cell.model_notes)

        def shown(cell: JudgedCell) -> list[str]:
            return [kept[text] for text in map("".join, cell.model_notes) if text in kept]

        return [*self._gathered(shown), *self.flaws]

    @property
    def warnings(self) -> list[str]:
        """The notes that no fit has given as a warning."""
        return [*self._gathered(lambda cell: cell.baseline_notes), *self.flaws]

    @property
    def failures(self) -> list[str]:
        """Each run that failed, with its cause."""
        return self._gathered(
            lambda cell: (
                f"{entry.label} failed: {line['error']}"
                for entry in cell.entries
                for line in entry.lines
                if line["error"] is not None
            )
        )

    def entries(self) -> list[dict[str, Any]]:
        """The figures of each cell and backend, as in the JSON. Those that it lacks are None."""
        return [
            {"settings": e.settings} | e.figures if self.grid else {**e.figures}
            for e in self.results
        ]

    def to_dict(self) -> dict[str, Any]:
        """What ``qfs compare --json`` prints."""
        found = self.only_cell.to_dict() if self.only_cell else {}
        if self.grid or not self.only_cell:
            found["grid"] = self.grid
            found["cells"] = [
                {"settings": cell.settings, **cell.to_dict(), "notes": cell.notes}
                for cell in self.cells
            ]
        return found | {
            "comparisons": len(self.contenders),
            "results": self.entries(),
            "notes": [*self.data_notes, *self.notes],
        }

    @cached_property
    def backend_keys(self) -> list[str]:
        keys = _values_by_key(entry.backend for entry in self.results)
        varied = set(map(dotted, self.grid))
        return [key for key in keys if key not in varied]

    def _line(self, entry: Entry, figures: Mapping[str, Any]) -> dict[str, Any]:
        """The grid's keys come first, and keep their names. A figure's name makes way for them."""
        line = {key: entry.settings.get(key) for key in self.grid} | {"label": entry.label}
        line |= {key: entry.backend.get(key) for key in self.backend_keys}
        return line | {f"run_{k}" if k in self.grid else k: v for k, v in figures.items()}

    def run_lines(self) -> Iterator[dict[str, Any]]:
        """The lines of ``runs.csv``."""
        return (self._line(entry, line) for entry in self.results for line in entry.lines)

    def summary_lines(self) -> Iterator[dict[str, Any]]:
        """The lines of ``summary.csv``."""
        for entry in self.results:
            pool, figures = entry.pool, {}
            for key, value in entry.figures.items():
                if (start := _INTERVALS.get(key)) is not None:
                    figures[f"{start}low"], figures[f"{start}high"] = value or (None, None)
                elif key not in ("backend", "label"):
                    figures[key] = value
                if key == "flaw":
                    figures["scoring"] = pool and pool.scoring.name
                    figures["baseline_score"] = pool and pool.baseline.score.to_json()[0]
            yield self._line(entry, figures)

    def runs(self) -> pd.DataFrame:
        """A row for each cell, backend and repeat, failed ones included, as in ``runs.csv``.

        The grid's keys, ``label`` and the backend's settings come first, then ``repeat``,
        ``score``, the other scores, the kernel's figures, the costs and any ``error``.
        """
        return pd.DataFrame(self.run_lines())

    def to_frame(self) -> pd.DataFrame:
        """A row for each cell and backend over all repeats, indexed by the backend's label.

        ``low`` and ``high`` bound ``score``. ``lead_low``, ``lead_high`` and ``p_value`` belong to
        the ``lead`` over the baseline, and allow for the number of comparisons.
        """
        frame = pd.DataFrame(self.summary_lines()).set_index("label")
        return frame.drop(columns=[key for key in PLAIN_SCORES if frame[key].isna().all()])


def one_of_each_kind(notes: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Of the notes that differ only in label and figures, the first, and its text with their count.

    >>> one_of_each_kind([("a: ", "Lost 3."), ("b: ", "Lost 4."), ("", "Done.")])
    {'a: Lost 3.': 'a: Lost 3. Notes like this one: 2.', 'Done.': 'Done.'}
    """
    kinds: dict[str, dict[str, None]] = defaultdict(dict)
    for label, note in notes:
        kinds[kind_of(note)][label + note] = None
    return {
        first: f"{first} Notes like this one: {1 + len(others):,}." if others else first
        for first, *others in kinds.values()
    }


def _settings_of(backend: BackendSettings) -> dict[str, Any]:
    """Those that are stated and set results apart."""
    given = dict(backend) | {"noise": backend.imitated or backend.noise}
    given["mitigation"] = [each.to_config() for each in backend.mitigation]
    stated = {
        f"backend.{key}": value
        for key, value in shared(given).items()
        if key not in ("name", "label", "seed", "timeout")
        and value not in (None, BackendSettings.model_fields[key].default)
    }
    return {"backend": backend.backend_name, **stated}


def _named(settings: Sequence[Mapping[str, Any]]) -> list[dict[str, Name]]:
    values = defaultdict(list)
    for each in settings:
        for key, value in each.items():
            values[key].append(value)
    names = {key: iter(names_of(given)) for key, given in values.items()}
    return [{key: next(names[key]) for key in each} for each in settings]


def _values_by_key(settings: Iterable[Mapping[str, Name]]) -> dict[str, list[Name]]:
    values: dict[str, dict[str, Name]] = defaultdict(dict)
    for each in settings:
        for key, name in each.items():
            values[key][str(name)] = name
    return {key: list(names.values()) for key, names in values.items()}


def _some(cells: list[JudgedCell]) -> str:
    """By the settings that they share, or else by the first of them."""
    first, others = cells[0].settings, len(cells) - 1
    common = {k: v for k, v in first.items() if all(c.settings.get(k) == v for c in cells)}
    if common and others:
        return f"{in_words(common)}, in {len(cells):,} cells"
    more = f", and in {counted(others, 'more cell')}" if others else ""
    return (in_words(first) or "the plain settings") + more
