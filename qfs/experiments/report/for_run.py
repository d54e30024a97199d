"""The report of one run, and the files that it leaves."""

import json
from pathlib import Path

from qfs.experiments.kernel_quality import ROUNDING, KernelQuality
from qfs.experiments.predict import write_test_predictions
from qfs.experiments.report import sections
from qfs.experiments.report.page import Section, Tile, render_page
from qfs.experiments.run import Run, describe_backend
from qfs.experiments.scoring import BASELINE_NAME, metric_name, verdict


def save_run(run: Run, folder: Path) -> None:
    split, trial = run.split, run.trial
    assert split.encoding is not None
    trial.model.save(folder / "model.qfs", extra={"encoding": split.encoding.model_dump()})
    (folder / "results.json").write_text(json.dumps(run.to_dict(), indent=2) + "\n")
    predictions = {"prediction": trial.predictions, "baseline": run.baseline_predictions}
    write_test_predictions(folder / "predictions.csv", [split], predictions)
    (folder / "report.html").write_text(run_report(run), encoding="utf-8")


def run_report(run: Run) -> str:
    split, trial, model = run.split, run.trial, run.trial.model
    name, metric = type(model).__name__, metric_name(split.task)
    shots = f"{trial.usage.shots:,} shots" if trial.usage.shots else "no shots"
    tiles = [
        sections.score_tile(name, metric, run.score),
        sections.score_tile(BASELINE_NAME, metric, run.baseline_score),
        Tile("Qubits", str(getattr(model, "n_qubits_", "?")), describe_backend(run.backend)),
        Tile("Circuits", f"{trial.usage.circuits:,}", f"{shots}, {trial.seconds:.1f} s in all"),
    ]
    outcome = Section(
        "Test results",
        verdict(split, trial.predictions, run.baseline_predictions),
        figures=[
            sections.outcome_figure(name, split, trial.predictions),
            sections.outcome_figure(BASELINE_NAME, split, run.baseline_predictions),
            *sections.boundary_figures(model, split),
        ],
    )
    return render_page(
        f"{name} on {run.experiment.name}",
        sections.data_summary(split),
        tiles,
        [
            outcome,
            _kernel_section(run),
            sections.training_section(model),
            sections.circuit_section(model),
            sections.data_section(split, [*split.notes, *model.notes_]),
            sections.repeat_section(run.experiment.config.shareable(), "run"),
        ],
    )


def _kernel_section(run: Run) -> Section | None:
    model = run.trial.model
    quality = KernelQuality.of(model, run.split, run.trial.shots)
    if quality is None:
        return None
    section = Section("Kernel", facts={"Kind": type(model.kernel_).__name__})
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
