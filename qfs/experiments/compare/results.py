"""Writes a comparison's folder: the data files, tables, figures and report."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from qfs.core.errors import InputError
from qfs.estimators.inputs import as_words
from qfs.experiments.compare import tables
from qfs.experiments.compare.findings import Findings
from qfs.experiments.compare.judged import JudgedCell
from qfs.experiments.compare.workers import Each, each_here
from qfs.experiments.files import staged_folder, write_results
from qfs.experiments.predict import write_csv, write_test_predictions

_OWN_COLUMNS = ("repeat", "line", "true", "exact", "baseline")


def save_results(found: Findings, folder: Path, pdf: bool, each: Each = each_here) -> Path:
    """Returns the report's path. ``each`` draws the plots, perhaps on a study's workers."""
    pdf = pdf or any((folder / "figures").glob("*.pdf"))  # or old results would stay in them
    refuse_foreign_files(folder)
    with staged_folder(folder) as staging:
        _write(found, staging, pdf, each)
    return folder / "report.html"


def _write(found: Findings, folder: Path, pdf: bool, each: Each) -> None:
    from qfs.experiments.compare.study_report import comparison_report  # loads matplotlib

    _write_lines(folder / "runs.csv", found.run_lines())
    _write_lines(folder / "summary.csv", found.summary_lines())
    if found.only_cell:
        _write_side_by_side(folder / "predictions.csv", found.only_cell)
    else:
        _write_rows(folder / "predictions.csv", _predictions(found))
    grams: dict[str, Any] = found.details.grams if found.details else {}
    np.savez(folder / "gram_matrices.npz", **grams)
    (folder / "tables").mkdir(exist_ok=True)
    for name, make in tables.TABLES.items():
        table, path = make(found), folder / "tables" / name
        path.with_suffix(".md").write_text(table.to_markdown(), encoding="utf-8")
        path.with_suffix(".tex").write_text(table.to_latex(), encoding="utf-8")
    report = comparison_report(found, folder / "figures", ["png", *["pdf"] * pdf], each)
    write_results(folder, found.to_dict(), report)


def _predictions(found: Findings) -> Iterator[list[Any]]:
    """Cells differ in their backends and classes, so each prediction has a line of its own."""
    yield [*found.grid, "label", "repeat", "line", "true", "prediction"]
    for cell in found.cells:
        settings = [cell.settings.get(key) for key in found.grid]
        for repeat, each in enumerate(cell.record.rounds):
            if each is None:
                continue
            rows = each.rows.lines.tolist(), as_words(each.rows.y).tolist()
            models = [(_column(n), runs[repeat].answers) for n, runs in cell.record.runs.items()]
            for name, answers in [*models, ("exact", each.exact), ("baseline", each.baseline)]:
                if answers is not None:
                    for row in zip(*rows, as_words(answers.predicted).tolist(), strict=True):
                        yield [*settings, name, repeat, *row]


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
