"""What :func:`qfs.compare` returns: the findings, and the plots, tables and files of them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qfs.core.display import MOST_ROWS, Displayed, Folded, Part, counted
from qfs.core.errors import InputError
from qfs.core.markup import Table
from qfs.estimators.inputs import as_words
from qfs.experiments.compare import tables
from qfs.experiments.compare.findings import Findings
from qfs.experiments.compare.judged import JudgedCell
from qfs.experiments.files import staged_folder, write_results
from qfs.experiments.predict import write_csv, write_test_predictions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_REMARKS = 10

_OWN_COLUMNS = ("repeat", "line", "true", "exact", "baseline")


class Comparison(Findings, Displayed):
    """The results of :func:`qfs.compare`, with or without a grid.

    ``runs()`` and ``to_frame()`` are data frames, ``to_dict()`` is the JSON, and ``verdict`` says
    who wins. ``plot``, ``to_markdown`` and ``to_latex`` are for a paper, and ``save`` writes all.
    """

    def plot(self, x: str, y: str = "score", where: Mapping[str, Any] | None = None) -> "Figure":
        """Plot a figure against a setting: a line for each backend, a panel for each other choice.

        Parameters
        ----------
        x : str
            A key of the grid, or its last part; a backend's setting, such as "shots"; or "label".
        y : str, default "score"
            Or "lead", "kernel_rmse", "agreement", "alignment", or a cost such as "usd".
        where : mapping, optional
            Keeps the runs whose settings have this value, or one of a list, as ``runs()`` has them.

        Returns
        -------
        matplotlib.figure.Figure
            Seven inches wide. Past 12 panels, the grid's last settings are averaged over.

        Examples
        --------
        ``comparison.plot("n_qubits", "kernel_rmse", where={"label": "ions"}).savefig("a.pdf")``
        """
        from matplotlib import pyplot

        from qfs.experiments.compare.sweeps import Sweep

        sweep = Sweep.of(self, x, y, where or {})
        figure = sweep.draw(pyplot.figure(layout="constrained"))
        if "inline" in pyplot.get_backend():
            pyplot.close(figure)  # or a notebook shows it twice: as open, and as the cell's value
        return figure

    def to_markdown(self, table: str = "scores") -> str:
        """The table "scores", "kernels" or "costs", with a row for each cell and backend."""
        return tables.table_named(self, table).to_markdown()

    def to_latex(self, table: str = "scores") -> str:
        """As :meth:`to_markdown`. It needs booktabs, and past 40 rows longtable."""
        return tables.table_named(self, table).to_latex()

    def gram_matrices(self) -> dict[str, Any]:
        """The first repeat's training matrices as measured, with ``exact`` and the targets ``y``.

        A study of several cells keeps none.
        """
        return dict(self.details.grams) if self.details else {}

    def save(self, folder: str | os.PathLike[str], pdf: bool = False) -> Path:
        """Write the report, and the figures, tables and data files. Returns the report's path.

        Plots are saved as SVG and PNG. ``pdf`` adds that format, which takes half as long again.
        """
        pdf = pdf or any(Path(folder, "figures").glob("*.pdf"))  # or old results would stay in them
        refuse_foreign_files(Path(folder))
        with staged_folder(Path(folder)) as staging:
            self._write(staging, pdf)
        return Path(folder, "report.html")

    def _write(self, folder: Path, pdf: bool = False) -> None:
        from qfs.experiments.compare.study_report import comparison_report  # loads matplotlib

        _write_lines(folder / "runs.csv", self.run_lines())
        _write_lines(folder / "summary.csv", self.summary_lines())
        if self.only_cell:
            _write_side_by_side(folder / "predictions.csv", self.only_cell)
        else:
            _write_rows(folder / "predictions.csv", self._predictions())
        np.savez(folder / "gram_matrices.npz", **self.gram_matrices())
        (folder / "tables").mkdir(exist_ok=True)
        for name, make in tables.TABLES.items():
            table, path = make(self), folder / "tables" / name
            path.with_suffix(".md").write_text(table.to_markdown(), encoding="utf-8")
            path.with_suffix(".tex").write_text(table.to_latex(), encoding="utf-8")
        report = comparison_report(self, folder / "figures", ["png", *["pdf"] * pdf])
        write_results(folder, self.to_dict(), report)

    def _predictions(self) -> Iterator[list[Any]]:
        """Cells differ in their backends and classes, so each prediction has a line of its own."""
        yield [*self.grid, "label", "repeat", "line", "true", "prediction"]
        for cell in self.cells:
            settings = [cell.settings.get(key) for key in self.grid]
            for repeat, each in enumerate(cell.record.rounds):
                if each is None:
                    continue
                rows = each.rows.lines.tolist(), as_words(each.rows.y).tolist()
                models = [
                    (_column(n), runs[repeat].answers) for n, runs in cell.record.runs.items()
                ]
                for name, answers in [*models, ("exact", each.exact), ("baseline", each.baseline)]:
                    if answers is not None:
                        for row in zip(*rows, as_words(answers.predicted).tolist(), strict=True):
                            yield [*settings, name, repeat, *row]

    def _headline(self) -> str:
        failed = sum(line["error"] is not None for entry in self.results for line in entry.lines)
        return tables.size_of(self) + (f"; {failed:,} failed" if failed else "")

    def _parts(self) -> Iterator[Part]:
        yield from tables.printed(self, MOST_ROWS, "to_frame() has all")
        flaws = [] if self.only_cell else self.flaws  # the verdict of one cell has them
        for remarks, rest in ((self.failures, "runs()"), (flaws, "to_dict()")):
            yield from ["", *remarks[:MOST_REMARKS]] if remarks else ()
            if len(remarks) > MOST_REMARKS:
                yield f"{rest} has {len(remarks) - MOST_REMARKS:,} more like these."
        said = set(self.flaws)
        if notes := [[note] for note in (*self.data_notes, *self.notes) if note not in said]:
            yield Folded(counted(len(notes), "note"), Table([""], notes))


def refuse_foreign_files(folder: Path) -> None:
    """A paper's folder may well hold a runs.csv or a tables/scores.tex of the user's own."""
    named = [folder / "runs.csv", folder / "summary.csv"]
    foreign = [file for file in named if file.is_file() and not _has_our_columns(file)]
    # A save that was killed halfway leaves its staging folder, and perhaps only the tables.
    if not any(file.is_file() for file in named) and not any(folder.glob(".staging-*")):
        files = (folder / "tables" / f"{n}.{kind}" for n in tables.TABLES for kind in ("md", "tex"))
        foreign = [file for file in files if file.is_file()]
    if foreign:
        raise InputError(
            f"The results would replace {foreign[0]}, which no comparison wrote. Move it, or name "
            "another folder."
        )


def _has_our_columns(file: Path) -> bool:
    """Also after a spreadsheet has saved it with other separators or quotes."""
    with file.open("rb") as lines:
        header = lines.readline(2**20)
    return all(name in header for name in (b"label", b"baseline_score", b"shot_noise_rmse"))


def _column(label: str) -> str:
    return f"{label} (backend)" if label in _OWN_COLUMNS else label


def _write_side_by_side(path: Path, cell: JudgedCell) -> None:
    rounds = {i: each for i, each in enumerate(cell.record.rounds) if each}
    runs = {entry.label: cell.record.runs[entry.label] for entry in cell.ran}
    models = {_column(label): [own[i].answers for i in rounds] for label, own in runs.items()}
    models["exact"] = [each.exact for each in rounds.values()]
    models["baseline"] = [each.baseline for each in rounds.values()]
    tested = {i: (each.rows.lines, each.rows.y) for i, each in rounds.items()}
    write_test_predictions(path, tested, models)


def _write_lines(path: Path, lines: Iterator[dict[str, Any]]) -> None:
    first = next(lines)
    _write_rows(path, chain([list(first)], (list(line.values()) for line in chain([first], lines))))


def _write_rows(path: Path, rows: Iterable[list[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, rows)
