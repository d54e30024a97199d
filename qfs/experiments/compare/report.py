"""The report of a comparison, and its table of results."""

from dataclasses import astuple
from typing import Any

import numpy as np

from qfs.evaluation.baselines import BASELINE_NAME
from qfs.evaluation.judge import Performance
from qfs.experiments import plots
from qfs.experiments.compare.results import EXACT_NAME, Results
from qfs.experiments.kernel_quality import ROUNDING
from qfs.experiments.report import sections
from qfs.experiments.report.devices import device_section
from qfs.experiments.report.page import Section, Tile, draw, render_page
from qfs.experiments.run import describe_model

MAX_PICTURED_BACKENDS = 8

# The key of a figure, with its title and format.
_RESULT_COLUMNS = {
    "agreement": ("Agreement", ".3f"),
    "circuits": ("Circuits", ","),
    "shots": ("Shots", ","),
    "seconds": ("Seconds", ".2f"),
}
_KERNEL_COLUMNS = {
    "kernel_rmse": ("Kernel error", ".2g"),
    "shot_noise_rmse": ("Shot noise", ".2g"),
    "alignment": ("Alignment", ".3f"),
    "negative_eigenvalues": ("Negative eigenvalues", ".4g"),
}
_RESULT_LEGEND = "Agreement is how closely the predictions match those of the exact simulation."
_KERNEL_LEGEND = (
    "Kernel error is the root-mean-square difference from the exact matrix. Shot noise is the "
    "error that a perfect device would have with as many shots and no mitigation."
)


def results_table(comparison: Results, entries: list[dict[str, Any]]) -> list[list[str]]:
    """A header, a row for each entry, and the yardsticks. A failed backend's row holds only why."""
    columns, judge = _RESULT_COLUMNS, comparison.judge
    table = [["Backend", *judge.titles, *_titles(columns)]]
    for entry in entries:
        if found := comparison.performances.get(entry["label"]):
            cells = [*judge.cells(found), *_cells(entry, columns)]
        else:
            cells = [f"Failed: {entry['error']}"]
        table.append([entry["label"], *cells])
    for name, found in ((BASELINE_NAME, comparison.baseline), (judge.guess_name, judge.constant)):
        table.append([name, *judge.cells(found), *[""] * len(columns)])
    return table


def kernel_table(comparison: Results) -> list[list[str]]:
    """A header, and a row for each backend that measured a Gram matrix."""
    measured = [result for result in comparison.succeeded if result.quality]
    rows = [[result.label, *_cells(result.summary(), _KERNEL_COLUMNS)] for result in measured]
    return [["Backend", *_titles(_KERNEL_COLUMNS)], *rows]


def _titles(columns: dict[str, tuple[str, str]]) -> list[str]:
    return [title for title, _ in columns.values()]


def _cells(entry: dict[str, Any], columns: dict[str, tuple[str, str]]) -> list[str]:
    return ["" if entry[k] is None else format(entry[k], spec) for k, (_, spec) in columns.items()]


def comparison_report(comparison: Results) -> str:
    split, model, repeats = comparison.split, comparison.model, len(comparison.rounds)
    title = type(model).__name__ + (f" on {comparison.name}" if comparison.name else "")
    subtitle, entries = str(split), comparison.entries()
    backends = "1 backend" if len(entries) == 1 else f"{len(entries)} backends"
    if repeats > 1:
        subtitle += f". Scores pool {repeats} repeats; the other pictures show the first."
    return render_page(
        f"{title}: {backends} compared",
        subtitle,
        _tiles(comparison, entries),
        [
            Section("Results", _RESULT_LEGEND, results_table(comparison, entries)),
            _kernel_section(comparison),
            _outcome_section(comparison, entries),
            sections.training_section(model),
            sections.circuit_section(model),
            device_section(each.model.device_ for each in comparison.succeeded if each.model),
            sections.data_section(split, [*split.notes, *comparison.notes]),
            sections.repeat_section(comparison.config, "compare" if comparison.name else None),
        ],
    )


def _references(comparison: Results) -> dict[str, Performance]:
    judge = comparison.judge
    exact = {EXACT_NAME: comparison.exact} if comparison.exact else {}
    return exact | {BASELINE_NAME: comparison.baseline, judge.guess_name: judge.constant}


def _tiles(comparison: Results, entries: list[dict[str, Any]]) -> list[Tile]:
    references = _references(comparison).items()
    tiles = [sections.score_tile(name, comparison.judge, found) for name, found in references]
    measured = [entry for entry in entries if entry["kernel_rmse"] is not None]
    if measured:
        worst = max(measured, key=lambda entry: entry["kernel_rmse"])
        cause = worst["label"] if worst["kernel_rmse"] > ROUNDING else "rounding only"
        tiles.append(Tile("Largest kernel error", f"{worst['kernel_rmse']:.2g}", cause))
    ran = f"{len(comparison.succeeded)} of {len(comparison.results)}"
    return [*tiles, Tile("Backends that ran", ran, describe_model(*comparison.chosen))]


def _kernel_section(comparison: Results) -> Section | None:
    qualities = {r.label: r.quality for r in comparison.succeeded if r.quality}
    qualities = dict(list(qualities.items())[:MAX_PICTURED_BACKENDS])
    if not qualities:
        return None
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
    figures.append(sections.spectrum_figure(matrices))
    return Section("Kernel", _KERNEL_LEGEND, kernel_table(comparison), figures=figures)


def _outcome_section(comparison: Results, entries: list[dict[str, Any]]) -> Section:
    split, metric = comparison.split, comparison.scoring.title
    judged = comparison.performances | _references(comparison)
    scores = {name: astuple(found.score) for name, found in judged.items()}
    figures = [
        draw(
            metric,
            "The intervals show the luck of the test rows, which all models share.",
            lambda ax: plots.plot_scores(scores, metric, ax),
            size=(9, 0.8 + 0.27 * len(scores)),
        )
    ]
    exact = comparison.exact_answers
    pictured = {EXACT_NAME: exact[0]} if exact else {}
    pictured[BASELINE_NAME] = comparison.rounds[0].baseline.answers
    for result, entry in zip(comparison.results[:MAX_PICTURED_BACKENDS], entries, strict=False):
        if result.error is None and (entry["agreement"] or 0) < 1 - ROUNDING:
            pictured[result.label] = result.answers[0]
    figures += [sections.outcome_figure(name, split, a.predicted) for name, a in pictured.items()]
    figures += sections.boundary_figures(comparison.model, split)
    return Section("Test results", comparison.verdict, figures=figures)
