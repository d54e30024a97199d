"""The report of a comparison. A study of one cell also pictures that cell's first repeat."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from qfs.core.errors import InputError
from qfs.core.markup import Table
from qfs.evaluation.baselines import BASELINE_NAME
from qfs.evaluation.judge import Performance
from qfs.experiments import plots
from qfs.experiments.compare import sweeps, tables
from qfs.experiments.compare.findings import Findings
from qfs.experiments.compare.judged import EXACT_NAME, Pool
from qfs.experiments.compare.names import distinct, shortened
from qfs.experiments.compare.records import Details
from qfs.experiments.compare.workers import Each, each_here
from qfs.experiments.kernel_quality import ROUNDING
from qfs.experiments.report import sections
from qfs.experiments.report.devices import device_section
from qfs.experiments.report.page import Figure, Section, Tile, draw, render, render_page
from qfs.experiments.run import describe_model

MAX_PICTURED_BACKENDS = 8
# A page has room for so much. The files beside it hold the rest.
MOST_ROWS, MOST_NOTES, MOST_SETTINGS, MOST_SCORES = 500, 30, 6, 40

_SHARED_LUCK = "The intervals show the luck of the test rows, which all models share."


def comparison_report(
    found: Findings, folder: Path, formats: Sequence[str] = (), each: Each = each_here
) -> str:
    """The page. Its figures are saved in ``folder`` as SVG, and its plots in ``formats`` too."""
    runs = (run for cell in found.records for runs in cell.runs.values() for run in runs)
    details, model = found.details, found.details.model if found.details else None
    notes = _some([*found.data_notes, *found.notes])
    results = _table_section("Results", tables.results_table(found, for_page=True))
    by_setting = _sweep_sections(found, formats, each)
    if (cell := found.only_cell) and (pool := cell.pool):
        repeats, count = len(cell.record.rounds), len(cell.entries)
        title = tables.model_name(found) + (f" on {found.name}" if found.name else "")
        title += f": {count} backend{'s' * (count > 1)} compared"
        subtitle = pool.rounds[0].rows.description
        if repeats > 1:
            subtitle += f". Scores pool {repeats} repeats; the other pictures show the first."
        tiles = [sections.score_tile(n, pool.judge, own) for n, own in _references(pool).items()]
        ran = f"{len(cell.ran)} of {count}"
        tiles += [
            *_error_tiles(found),
            Tile("Backends that ran", ran, describe_model(*cell.chosen)),
        ]
        parts = [
            results,
            _kernel_section(found),
            _outcome_section(found, pool, formats),
            *by_setting,
        ]
    else:
        title = f"Study: {found.name}" if found.name else "Study"
        subtitle, tiles = tables.size_of(found), _study_tiles(found)
        grid = {key: _listed(names) for key, names in found.grid.items()}
        failures = Section("Failed runs", items=_some(found.failures)) if found.failures else None
        parts = [Section("Findings", found.verdict, facts=grid), failures, *by_setting, results]
    parts.append(_table_section("Costs", tables.total_cost_table(found)))
    if model is not None:
        parts += [sections.training_section(model), sections.circuit_section(model)]
    parts += [
        device_section({id(run.device): run.device for run in runs}.values()),
        sections.data_section(details.split, notes) if details else None,
        Section("Notes", items=notes) if notes and not details else None,
        sections.repeat_section(found.config, "compare" if found.name else None),
    ]
    _save([figure for part in parts if part for figure in part.figures], folder)
    return render_page(title, subtitle, tiles, parts)


def _save(figures: Sequence[Figure], folder: Path) -> None:
    """A name holds only small letters and digits of its title, so it is safe on any disk."""
    stems = [re.sub("[^a-z0-9]+", "-", f.title.lower())[:80].strip("-") for f in figures]
    folder.mkdir(exist_ok=True)
    for stem, figure in zip(distinct(stems), figures, strict=True):
        stem = stem.replace(" (#", "_").rstrip(")") or "figure"
        for kind, content in figure.files.items():
            (folder / f"{stem}.{kind}").write_bytes(content)


def _some(texts: list[str]) -> list[str]:
    more = len(texts) - MOST_NOTES
    return texts[:MOST_NOTES] + [f"results.json and runs.csv have {more:,} more."] * (more > 0)


def _listed(names: Sequence[Any]) -> str:
    more = len(names) - MOST_NOTES
    return " · ".join(map(str, names[:MOST_NOTES])) + f", and {more:,} more" * (more > 0)


def _table_section(title: str, table: Table, figures: Sequence[Figure] = ()) -> Section:
    table = table.first_rows(MOST_ROWS, tables.IN_A_FILE)
    return Section(
        title, f"{table.cut} {table.legend}".strip(), table.grouped, figures=list(figures)
    )


def _references(pool: Pool) -> dict[str, Performance]:
    exact = {EXACT_NAME: pool.exact} if pool.exact else {}
    return exact | {BASELINE_NAME: pool.baseline, pool.judge.guess_name: pool.judge.constant}


def _error_tiles(found: Findings) -> list[Tile]:
    measured = [e.figures for e in found.results if e.figures["kernel_rmse"] is not None]
    if not measured:
        return []
    worst = max(measured, key=lambda figures: figures["kernel_rmse"])
    cause = shortened(worst["label"], 80) if worst["kernel_rmse"] > ROUNDING else "rounding only"
    return [Tile("Largest kernel error", f"{worst['kernel_rmse']:.2g}", cause)]


def _study_tiles(found: Findings) -> list[Tile]:
    lines = [line for entry in found.results for line in entry.lines]
    finished = sum(line["error"] is None for line in lines)
    circuits, shots, usd = (sum(e[key] or 0 for e in lines) for key in ("circuits", "shots", "usd"))
    among = f"of {len(found.contenders):,} comparisons"
    return [
        Tile("Runs that finished", f"{finished:,}", f"of {len(lines):,}"),
        Tile("The quantum model wins", f"{found.winners['quantum']:,}", among),
        Tile("The baseline wins", f"{found.winners['classical']:,}", among),
        *_error_tiles(found),
        Tile("Circuits", f"{circuits:,}", f"{shots:,} shots" + f", ${usd:,.2f}" * bool(usd)),
    ]


def _sweep_sections(found: Findings, formats: Sequence[str], each: Each) -> list[Section]:
    subjects = {"score": ("Score", _SHARED_LUCK + " Each holds 95% of the time by itself.")}
    if any((entry.figures["kernel_rmse"] or 0) > ROUNDING for entry in found.results):
        subjects["kernel_rmse"] = (
            "Kernel error",
            "Means over any repeats, with their 95% intervals.",
        )
    parts, owners, drawings = [], [], []
    for y, (title, text) in subjects.items():
        parts.append(Section(f"{title} by setting", text))
        for x in sweeps.varied(found)[:MOST_SETTINGS]:
            with suppress(InputError):  # every run with this setting failed
                sweep = sweeps.Sweep.of(found, x, y, {})
                drawings.append(partial(render, f"{title} by {x}", sweep.note, sweep.draw, formats))
                owners.append(parts[-1])
    for part, figure in zip(owners, each(drawings), strict=True):
        part.figures.append(figure)
    return [part for part in parts if part.figures]


def _kernel_section(found: Findings) -> Section | None:
    table = tables.kernel_table(found)
    figures = _kernel_figures(found.details) if found.details and found.details.qualities else []
    return _table_section("Kernel", table, figures) if table.rows else None


def _kernel_figures(details: Details) -> list[Figure]:
    qualities = dict(list(details.qualities.items())[:MAX_PICTURED_BACKENDS])
    first = next(iter(qualities.values()))
    inexact = {name: q for name, q in qualities.items() if q.rmse is None or q.rmse > ROUNDING}
    matrices: dict[str, Any] = {} if first.exact is None else {EXACT_NAME: first.exact}
    matrices |= {name: quality.measured for name, quality in inexact.items()}
    figures = [
        sections.gram_figure(f"Gram matrix: {name}", matrix, first.y)
        for name, matrix in matrices.items()
    ]
    # Beside a real error, rounding errors would be blank squares.
    errors = {n: q for n, q in (inexact or qualities).items() if q.exact is not None and q.rmse}
    limit = max((float(np.abs(q.measured - q.exact).max()) for q in errors.values()), default=0)
    figures += [sections.error_figure(f"Error: {n}", q, limit) for n, q in errors.items()]
    return [*figures, sections.spectrum_figure(matrices)]


def _outcome_section(found: Findings, pool: Pool, formats: Sequence[str]) -> Section:
    cell, metric = found.cells[0], pool.scoring.title
    judged = [(entry.label, entry.performance) for entry in cell.ran[:MOST_SCORES]]
    judged += _references(pool).items()
    names = distinct([shortened(name, 64) for name, _ in judged])
    scores = {name: astuple(own.score) for name, (_, own) in zip(names, judged, strict=True) if own}
    figures = [
        draw(
            metric,
            _SHARED_LUCK + f" These are the first {MOST_SCORES}." * (len(cell.ran) > MOST_SCORES),
            lambda ax: plots.plot_scores(scores, metric, ax),
            size=(9, 0.8 + 0.27 * len(scores)),
            formats=formats,
        )
    ]
    if (details := found.details) and (first := cell.record.rounds[0]):
        pictured = [(EXACT_NAME, first.exact), (BASELINE_NAME, first.baseline)]
        for entry in cell.ran[:MAX_PICTURED_BACKENDS]:
            if (entry.figures["agreement"] or 0) < 1 - ROUNDING:
                pictured.append((entry.label, cell.record.runs[entry.label][0].answers))
        split = details.split
        figures += [sections.outcome_figure(name, split, a.predicted) for name, a in pictured if a]
        if details.model is not None:
            figures += sections.boundary_figures(details.model, split)
    return Section("Test results", found.verdict, figures=figures)
