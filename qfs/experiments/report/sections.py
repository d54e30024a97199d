"""Sections and figures that several reports share."""

import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires, version
from typing import Any

import numpy as np

from qfs.circuits.drawing import draw as draw_circuit
from qfs.core import registry
from qfs.core.errors import QfsError
from qfs.data.table import list_some
from qfs.estimators.base import Estimator
from qfs.evaluation.judge import Judge, Performance
from qfs.experiments import plots
from qfs.experiments.config.yaml_files import format_yaml
from qfs.experiments.data import Split
from qfs.experiments.kernel_quality import ROUNDING, KernelQuality
from qfs.experiments.report.page import Figure, Section, Tile, draw
from qfs.experiments.run import describe_model, model_entries

MAX_DRAWN_POINTS = 2000
MAX_BOUNDARY_QUBITS = 12


def score_tile(name: str, judge: Judge, found: Performance) -> Tile:
    interval = found.score.interval and f"; 95%: {found.score.interval}"
    return Tile(name, f"{found.score.value:.3f}", judge.scoring.title + interval)


def data_section(split: Split, notes: list[str]) -> Section:
    facts = {"Size": str(split)}
    if split.encoding and split.encoding.target:
        facts["Target"] = split.encoding.target
    if classes := split.classes:
        facts["Classes"] = list_some(classes, 20)
    facts["Features"] = list_some(split.feature_names, 20)
    return Section("Data, and what was assumed", facts=facts, items=notes)


def outcome_figure(title: str, split: Split, predictions: np.ndarray) -> Figure:
    """A confusion matrix, or for regression the predictions against the truth."""
    if split.task == "classification":
        plot, caption = plots.plot_confusion, "Confusion matrix of the test rows."
    else:
        plot, caption = plots.plot_predictions, "Predictions for the test rows."
    return draw(title, caption, lambda ax: plot(split.y_test, predictions, ax=ax))


def boundary_figures(model: Estimator, split: Split) -> list[Figure]:
    """The decision boundary, if there are two features and the map takes any point."""
    if split.X_train.shape[1] != 2 or (model.summary().n_qubits or 0) > MAX_BOUNDARY_QUBITS:
        return []
    rows = np.random.default_rng(0).permutation(len(split.y_test))[:MAX_DRAWN_POINTS]
    X, y = split.X_test[rows], split.y_test[rows]
    title = "Decision boundary" if split.task == "classification" else "Fitted surface"
    caption = "The fitted model on the exact simulator, under the test rows."
    names = split.feature_names
    with suppress(QfsError):
        return [draw(title, caption, lambda ax: plots.plot_boundary(model, X, y, names, ax=ax))]
    return []


def gram_figure(title: str, matrix: np.ndarray, y: np.ndarray) -> Figure:
    caption = f"{len(y):,} training rows, sorted by target."
    return draw(title, caption, lambda ax: plots.plot_gram(matrix, y, ax=ax))


def error_figure(title: str, quality: KernelQuality, limit: float | None = None) -> Figure:
    cause = ": floating-point rounding only" if (quality.rmse or 0) < ROUNDING else ""
    caption = f"Root mean square {quality.rmse:.2g}{cause}."
    return draw(
        title,
        caption,
        lambda ax: plots.plot_gram_error(quality.measured, quality.exact, quality.y, limit, ax),
    )


def spectrum_figure(matrices: Mapping[str, np.ndarray]) -> Figure:
    caption = "Before any repair. Eigenvalues below zero come from noise."
    size = (9, 3.2) if len(matrices) > 2 else (4.4, 3.5)  # room for the backends' names
    return draw("Spectrum", caption, lambda ax: plots.plot_spectrum(matrices, ax), size)


def training_section(model: Estimator) -> Section | None:
    curve = model.summary().loss_curve
    if curve is None or not (losses := list(curve)):
        return None
    caption = f"{len(losses):,} steps, ending at {losses[-1]:.4g}."
    return Section(
        "Training", figures=[draw("Loss", caption, lambda ax: plots.plot_loss(losses, ax))]
    )


def circuit_section(model: Estimator) -> Section | None:
    """The feature map as fitted, and how the columns are prepared for it."""
    fit = model.summary()
    feature_map, preparation = fit.feature_map, fit.preparation
    if feature_map is None or preparation is None:
        return None
    facts = {"Feature map": type(feature_map).__name__, "Columns": "passed on unchanged"}
    if preparation.bandwidth is not None:
        facts["Columns"] = (
            f"standardised, mapped from {model.n_features_in_:,} to {preparation.n_columns:,}, "
            f"and scaled to bandwidth {preparation.bandwidth:g}"
        )
    facts["Settings"] = describe_model(model_entries(model))
    section = Section("Circuit", facts=facts)
    with suppress(QfsError):  # a map with a closed form may have no circuit of this size
        circuit = fit.circuit
        assert circuit is not None
        facts["Size"] = (
            f"{circuit.n_qubits} qubits, depth {circuit.depth:,}, "
            f"{circuit.two_qubit_gates:,} two-qubit gates, before compiling"
        )
        section.code = draw_circuit(circuit, width=1000)  # the page scrolls it sideways
    return section


def repeat_section(config: Mapping[str, Any], command: str | None) -> Section:
    """The settings and versions. ``command`` is the one that takes ``config`` as a file."""
    text = f"Save this as config.yaml beside the data, and run: qfs {command} config.yaml"
    return Section(
        "To repeat this",
        text if command else "",
        facts={"Versions": ", ".join(f"{name} {number}" for name, number in versions().items())},
        code=format_yaml(dict(config), compact=True),
    )


def versions() -> dict[str, str]:
    """Of qfs, its numerical libraries, and the installed packages of the extras for SDKs."""
    names = ["numpy", "scipy", "scikit-learn", "numba"]
    for requirement in requires("quantum-feature-spaces") or ():
        extra = re.fullmatch(r"([\w.-]+).*; extra == .(\w+).", requirement)
        if extra and extra[2] in registry.names("backend"):
            names.append(extra[1])
    found = {"qfs": version("quantum-feature-spaces"), "Python": platform.python_version()}
    for name in names:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found
