"""The report of a comparison, and its table of results."""

from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import numpy as np

from qfs.experiments import plots
from qfs.experiments.kernel_quality import ROUNDING
from qfs.experiments.report import sections
from qfs.experiments.report.page import Section, Tile, draw, render_page
from qfs.experiments.scoring import BASELINE_NAME, metric_name, verdict

if TYPE_CHECKING:
    from qfs.experiments.comparison import Comparison

EXACT_NAME = "Exact simulation"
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


def results_table(comparison: "Comparison") -> list[list[str]]:
    """A header and a row for each backend. A failed backend's row holds only why."""
    columns = _RESULT_COLUMNS
    table = [["Backend", metric_name(comparison.split.task), "95% interval", *_titles(columns)]]
    for result, entry in zip(comparison.results, comparison.entries(), strict=True):
        if result.error is None:
            score = comparison.score(result.predictions)
            cells = [f"{score.value:.3f}", score.interval, *_cells(entry, columns)]
        else:
            cells = [f"Failed: {result.error}"]
        table.append([result.label, *cells])
    return table


def kernel_table(comparison: "Comparison") -> list[list[str]]:
    """A header, and a row for each backend that measured a Gram matrix."""
    measured = [result for result in comparison.succeeded if result.quality]
    rows = [[result.label, *_cells(result.summary(), _KERNEL_COLUMNS)] for result in measured]
    return [["Backend", *_titles(_KERNEL_COLUMNS)], *rows]


def _titles(columns: dict[str, tuple[str, str]]) -> list[str]:
    return [title for title, _ in columns.values()]


def _cells(entry: dict[str, Any], columns: dict[str, tuple[str, str]]) -> list[str]:
    return ["" if entry[k] is None else format(entry[k], spec) for k, (_, spec) in columns.items()]


def comparison_report(comparison: "Comparison") -> str:
    split, model, repeats = comparison.split, comparison.model, len(comparison.rounds)
    title = type(model).__name__ + (f" on {comparison.name}" if comparison.name else "")
    subtitle = sections.data_summary(split)
    if repeats > 1:
        subtitle += f". Scores pool {repeats} repeats; the other pictures show the first."
    return render_page(
        f"{title}: {len(comparison.results)} backend{'s' * (len(comparison.results) > 1)} compared",
        subtitle,
        _tiles(comparison),
        [
            Section("Results", _RESULT_LEGEND, results_table(comparison)),
            _kernel_section(comparison),
            _outcome_section(comparison),
            sections.training_section(model),
            sections.circuit_section(model),
            sections.data_section(split, [*split.notes, *comparison.notes]),
            sections.repeat_section(comparison.config, "compare" if comparison.name else None),
        ],
    )


def _references(comparison: "Comparison") -> dict[str, list[np.ndarray]]:
    exact = comparison.exact_predictions
    return {
        **({EXACT_NAME: exact} if exact else {}),
        BASELINE_NAME: comparison.baseline_predictions,
    }


def _tiles(comparison: "Comparison") -> list[Tile]:
    metric = metric_name(comparison.split.task)
    tiles = [
        sections.score_tile(name, metric, comparison.score(predictions))
        for name, predictions in _references(comparison).items()
    ]
    measured = [entry for entry in comparison.entries() if entry["kernel_rmse"] is not None]
    if measured:
        worst = max(measured, key=lambda entry: entry["kernel_rmse"])
        cause = worst["label"] if worst["kernel_rmse"] > ROUNDING else "rounding only"
        tiles.append(Tile("Largest kernel error", f"{worst['kernel_rmse']:.2g}", cause))
    ran = f"{len(comparison.succeeded)} of {len(comparison.results)}"
    return [*tiles, Tile("Backends that ran", ran, sections.model_summary(comparison.model))]


def _kernel_section(comparison: "Comparison") -> Section | None:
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


def _outcome_section(comparison: "Comparison") -> Section:
    split, references = comparison.split, _references(comparison)
    own = {result.label: result.predictions for result in comparison.succeeded}
    scores = {name: astuple(comparison.score(p)) for name, p in (own | references).items()}
    metric = metric_name(split.task)
    figures = [
        draw(
            metric,
            "The intervals show the luck of the test rows, which all models share.",
            lambda ax: plots.plot_scores(scores, metric, ax),
            size=(9, 0.8 + 0.27 * len(scores)),
        )
    ]
    pictured = {name: predictions[0] for name, predictions in references.items()}
    for entry in comparison.entries()[:MAX_PICTURED_BACKENDS]:
        if entry["label"] in own and (entry["agreement"] or 0) < 1 - ROUNDING:
            pictured[entry["label"]] = own[entry["label"]][0]
    figures += [sections.outcome_figure(name, split, p) for name, p in pictured.items()]
    figures += sections.boundary_figures(comparison.model, split)
    text = ""
    if EXACT_NAME in references and len(comparison.rounds) == 1:
        text = verdict(split, pictured[EXACT_NAME], pictured[BASELINE_NAME], "The exact simulation")
    return Section("Test results", text, figures=figures)
