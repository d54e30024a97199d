"""The report of one run, and the files that it leaves."""

from pathlib import Path

from matplotlib.axes import Axes

from qfs.circuits.paulis import pauli_name, shared_bases
from qfs.data.table import list_some
from qfs.estimators.features.models import FeatureModel
from qfs.estimators.kernel.model import KernelModel
from qfs.execution.labels import describe_backend
from qfs.experiments.files import write_results
from qfs.experiments.kernel_quality import ROUNDING, KernelQuality
from qfs.experiments.predict import write_test_predictions
from qfs.experiments.report import sections
from qfs.experiments.report.devices import device_section
from qfs.experiments.report.page import Figure, Section, Tile, draw, render_page
from qfs.experiments.run_results import RunResult, ScoredRun, UnlabeledRun


def save_run(run: RunResult, folder: Path) -> None:
    split, fit = run.split, run.fit
    assert split.encoding is not None
    fit.model.save(folder / "model.qfs", extra={"encoding": split.encoding.model_dump()})
    predictions = {"prediction": [fit.answers], "baseline": [run.classical.answers]}
    tested = {0: (split.test_lines, split.y_test if split.has_target else None)}
    write_test_predictions(folder / "predictions.csv", tested, predictions)
    write_results(folder, run.to_dict(), run_report(run))


def run_report(run: RunResult) -> str:
    split, fit, model = run.split, run.fit, run.fit.model
    shots = f"{fit.usage.shots:,} shots" if fit.usage.shots else "no shots"
    tiles = [
        *_tiles(run),
        Tile("Qubits", str(model.summary().n_qubits or "?"), describe_backend(run.backend)),
        Tile("Circuits", f"{fit.usage.circuits:,}", f"{shots}, {fit.seconds:.1f} s in all"),
    ]
    return render_page(
        f"{run.names[0]} on {run.experiment.name}",
        str(split),
        tiles,
        [
            Section("Test results", run.verdict, run.table(), figures=_figures(run)),
            _features_section(run),
            _kernel_section(run),
            sections.training_section(model),
            sections.circuit_section(model),
            device_section([model.device_]),
            sections.data_section(split, run.notes),
            sections.repeat_section(run.experiment.config.shareable(), "run"),
        ],
    )


def _tiles(run: RunResult) -> list[Tile]:
    if isinstance(run, ScoredRun):
        return [sections.score_tile(k, run.judge, found) for k, found in run.performances.items()]
    return [Tile(name, share, "of the test rows flagged") for name, share, _ in run.table()[1:]]


def _figures(run: RunResult) -> list[Figure]:
    (name, baseline), split = run.names, run.split
    if isinstance(run, UnlabeledRun):

        def plot(ax: Axes) -> None:
            own, other = (each[: sections.MAX_DRAWN_POINTS] for each in run.decisions)
            ax.scatter(other, own, s=10)
            ax.set(xlabel=baseline, ylabel=name)

        return [draw("Decision values", "A test row below zero is flagged.", plot)]
    return [
        sections.outcome_figure(name, split, run.fit.answers.predicted),
        sections.outcome_figure(baseline, split, run.classical.answers.predicted),
        *sections.boundary_figures(run.fit.model, split),
    ]


def _features_section(run: RunResult) -> Section | None:
    if not isinstance(model := run.fit.model, FeatureModel):
        return None
    names, ideal = list(map(pauli_name, model.observables_)), " The ideal features are exact."
    if isinstance(run, ScoredRun) and "ideal" not in run.controls:
        ideal = " The circuit is too large to simulate, so there are no ideal features."
    return Section(
        "Features",
        "The classical model gets the same search, weights, folds and score on each kind of "
        f"feature.{ideal}",
        facts={
            "Classical model": model.classical,
            "Pauli means": f"{len(names):,}: {list_some(names, 12)}",
            "Measurement bases": f"{len(shared_bases(model.observables_)):,}",
        },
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
