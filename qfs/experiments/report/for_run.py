"""The report of one run, and the files that it leaves."""

from pathlib import Path

from qfs.estimators.kernel.model import KernelModel
from qfs.evaluation.baselines import BASELINE_NAME
from qfs.execution.labels import describe_backend
from qfs.experiments.files import write_results
from qfs.experiments.kernel_quality import ROUNDING, KernelQuality
from qfs.experiments.predict import write_test_predictions
from qfs.experiments.report import sections
from qfs.experiments.report.devices import device_section
from qfs.experiments.report.page import Section, Tile, render_page
from qfs.experiments.run import RunResult


def save_run(run: RunResult, folder: Path) -> None:
    split, fit = run.split, run.fit
    assert split.encoding is not None
    fit.model.save(folder / "model.qfs", extra={"encoding": split.encoding.model_dump()})
    predictions = {"prediction": [fit.answers], "baseline": [run.baseline.answers]}
    tested = {0: (split.test_lines, split.y_test)}
    write_test_predictions(folder / "predictions.csv", tested, predictions)
    write_results(folder, run.to_dict(), run_report(run))


def run_report(run: RunResult) -> str:
    split, fit, model = run.split, run.fit, run.fit.model
    name, judge = type(model).__name__, run.judge
    models = {name: run.quantum, BASELINE_NAME: run.baseline, judge.guess_name: judge.constant}
    shots = f"{fit.usage.shots:,} shots" if fit.usage.shots else "no shots"
    tiles = [
        *(sections.score_tile(label, judge, found) for label, found in models.items()),
        Tile("Qubits", str(model.summary().n_qubits or "?"), describe_backend(run.backend)),
        Tile("Circuits", f"{fit.usage.circuits:,}", f"{shots}, {fit.seconds:.1f} s in all"),
    ]
    outcome = Section(
        "Test results",
        run.verdict,
        [["Model", *judge.titles], *([k, *judge.cells(found)] for k, found in models.items())],
        figures=[
            sections.outcome_figure(name, split, fit.answers.predicted),
            sections.outcome_figure(BASELINE_NAME, split, run.baseline.answers.predicted),
            *sections.boundary_figures(model, split),
        ],
    )
    return render_page(
        f"{name} on {run.experiment.name}",
        str(split),
        tiles,
        [
            outcome,
            _kernel_section(run),
            sections.training_section(model),
            sections.circuit_section(model),
            device_section([model.device_]),
            sections.data_section(split, run.notes),
            sections.repeat_section(run.experiment.config.shareable(), "run"),
        ],
    )


def _kernel_section(run: RunResult) -> Section | None:
    model = run.fit.model
    quality = KernelQuality.of(model, run.split, run.fit.shots)
    if quality is None:
        return None
    section = Section("Kernel", facts={"Kind": type(model.summary().kernel).__name__})
    if isinstance(model, KernelModel):
        section.facts["Rows that prediction needs"] = f"{len(model.support_):,}"
    if quality.alignment is not None:
        section.facts["Alignment with the labels"] = f"{quality.alignment:.3f}"
    section.figures.append(sections.gram_figure("Gram matrix", quality.measured, quality.y))
    spectra = {"Measured": quality.measured}
    if quality.exact is not None and (quality.rmse or 0) > ROUNDING:
        section.facts["Error (root mean square)"] = (
            f"{quality.rmse:.2g}; shot noise alone would give {quality.shot_noise_rmse:.2g}"
        )
        section.facts["Negative eigenvalues"] = f"{quality.negative_eigenvalues:,}"
        section.figures.append(sections.error_figure("Error", quality))
        spectra = {"Exact": quality.exact, **spectra}
    section.figures.append(sections.spectrum_figure(spectra))
    return section
