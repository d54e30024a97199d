"""The report of an advantage study, and the files that it leaves."""

from dataclasses import astuple
from math import sqrt
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

import qfs.datasets
from qfs.analysis.advantage import Advantage
from qfs.analysis.advantage.contest import Contest
from qfs.analysis.advantage.evidence import BestFit
from qfs.core import registry
from qfs.core.component import to_plain
from qfs.execution.labels import describe_backend
from qfs.experiments import plots
from qfs.experiments.config.schema import backend_block
from qfs.experiments.config.yaml_files import format_yaml
from qfs.experiments.files import write_results
from qfs.experiments.report import sections
from qfs.experiments.report.page import Figure, Section, Tile, draw, render_page
from qfs.experiments.run import Experiment

WINNER = "winner.yaml"
SHOWN_KERNELS = 10
_TUNED = ("kernel", "C", "alpha", "scale_target", "bandwidth", "n_qubits")


def study_notes(experiment: Experiment, result: Advantage) -> list[str]:
    notes = list(result.notes)
    if result.evidence.n_rows < len(experiment.split.y_train):
        notes.append(f"{WINNER} trains on all the training rows, so its score will differ.")
    if experiment.config.data.dataset and f"make_{experiment.name}" in qfs.datasets.__all__:
        notes.append("These labels are built to favour a quantum kernel, unlike natural data.")
    return notes


def describe_study(experiment: Experiment, result: Advantage) -> dict[str, Any]:
    return {
        **experiment.split.to_dict(),
        **result.to_dict(),
        "backend": experiment.config.all_backends[0].backend_name,
        "seed": experiment.config.seed,
        "notes": [*experiment.split.notes, *study_notes(experiment, result)],
    }


def winner_config(experiment: Experiment, result: Advantage, home: Path) -> dict[str, Any]:
    """The chosen model on the same data and split, for a config file in the folder ``home``."""
    config = experiment.config
    tables = {"path": config.data.path, "test": config.data.test}
    real = {key: path.resolve() for key, path in tables.items() if path}  # without their links
    data = config.data.model_copy(update=real).block_for(home.resolve())
    settings = result.model.get_params(deep=False)
    model = {"type": registry.name_of("estimator", type(result.model))}
    model |= {key: to_plain(settings[key]) for key in _TUNED if key in settings}
    if settings.get("class_weight") is not None:
        model["class_weight"] = settings["class_weight"]
    scoring = result.contest.judge.scoring
    rest = {} if scoring.is_default else {"scoring": scoring.name}
    rest |= backend_block(config.all_backends[:1])
    return {"data": data, "model": model, **rest, "seed": config.seed}


def save_study(
    experiment: Experiment, result: Advantage, flags: str, folder: Path, home: Path
) -> None:
    """Write into ``folder`` the files that will end up in ``home``."""
    config = winner_config(experiment, result, home)
    (folder / WINNER).write_text(format_yaml(config), encoding="utf-8")
    report = advantage_report(experiment, result, flags)
    write_results(folder, describe_study(experiment, result), report)


def describe_settings(settings: dict[str, Any]) -> str:
    """
    >>> describe_settings({"qubits": 4, "bandwidth": None, "gamma_scale": 0.25})
    'qubits 4, bandwidth none, gamma_scale 0.25'
    """
    return ", ".join(
        f"{key} {value:g}" if isinstance(value, float) else f"{key} {value or 'none'}"
        for key, value in settings.items()
    )


def advantage_report(experiment: Experiment, result: Advantage, flags: str = "") -> str:
    """``flags`` are those that the command needs, besides the config, to repeat the study."""
    split, contest, g = experiment.split, result.contest, result.geometric_difference
    metric, backend = contest.judge.scoring.title, experiment.config.all_backends[0]
    verdict = result.verdict.replace("_", " ").capitalize()
    tiles = [
        Tile("Verdict", verdict, f"on {describe_backend(backend)}"),
        Tile(
            "Geometric difference",
            "undefined" if g is None else f"{g:.2f}",
            f"beside √N = {sqrt(result.evidence.n_rows):.1f}",
        ),
        Tile(f"{metric}, quantum", f"{result.quantum_score:.3f}", contest.quantum[0].name),
        Tile(f"{metric}, classical", f"{result.classical_score:.3f}", contest.classical[0].name),
    ]
    return render_page(
        f"Could a quantum kernel win on {experiment.name}?",
        str(split),
        tiles,
        [
            Section("What to do next", result.advice),
            Section(
                "Decision path",
                f"For {result.choice.name}, from {result.evidence.n_rows:,} training rows.",
                items=[str(step) for step in result.steps],
            ),
            _contest_section(contest, metric),
            _geometry_section(result),
            _screening_section(result),
            sections.data_section(split, [*split.notes, *study_notes(experiment, result)]),
            sections.repeat_section(experiment.config.shareable(), f"advantage {flags}".strip()),
        ],
    )


def _contest_section(contest: Contest, metric: str) -> Section:
    def plot(ax: Axes) -> None:
        leads = {each.name: astuple(each.lead)[:3] for each in contest.classical}
        plots.plot_scores(leads, f"{metric} of {contest.quantum[0].name} minus this model's", ax)
        ax.axvline(0, color="#222222", linewidth=0.8)

    entries = [*contest.quantum, *contest.classical]
    return Section(
        "Contest",
        f"{contest.summary()} Every model was tuned on the same folds of the training rows. "
        "A validation score is the best of all the settings tried, so trust the test score.",
        table=contest.table().grouped,
        facts={entry.name: describe_settings(entry.settings) for entry in entries},
        figures=[draw("Quantum lead", "An interval that crosses zero is a tie.", plot, (7, 2.6))],
    )


def _describe_fit(fit: BestFit) -> str:
    return f"B = {fit.bound:.2f} with s = {fit.complexity:.3g}, at λ = {fit.regularization:g}"


def _geometry_section(result: Advantage) -> Section:
    evidence = result.evidence
    closest, plain, spread = evidence.closest, evidence.plain_difference, evidence.concentration
    shots = result.shots_to_resolve
    facts = {
        "Geometric difference": "undefined: no classical kernel fits the quantum one's functions"
        if closest is None
        else f"{closest.g:.2f}, from {closest.kernel} at λ = {closest.regularization:g}",
        "Without regularising": "infinite" if plain is None else f"{plain:.3g}",
        "Effective dimension": f"{evidence.effective_dimension:.1f} of {evidence.n_rows:,}",
        "Quantum error bound": _describe_fit(evidence.quantum),
        "Classical error bound": (
            f"{_describe_fit(evidence.classical)}, from {evidence.classical.kernel}"
        ),
        "Entries off the diagonal": f"mean {spread.mean:.3g}, variance {spread.variance:.3g}"
        + ("" if shots is None else f"; shot noise is as large at {max(shots, 1):,.0f} shots"),
    }
    text = "A large geometric difference is necessary for an advantage, and never sufficient."
    return Section("Geometry", text, facts=facts, figures=_scaling_figures(result))


def _scaling_figures(result: Advantage) -> list[Figure]:
    if not result.scaling:
        return []
    n_rows, rule = result.evidence.n_rows, result.rule

    def figure(title: str, quantity: str, small: float) -> Figure:
        def plot(ax: Axes) -> None:
            for color, kind in zip(plots.COLORS, ("fidelity", "projected"), strict=False):
                points = [point for point in result.scaling if point.kernel == kind]
                values = [getattr(point, quantity) or float("nan") for point in points]
                ax.plot([point.qubits for point in points], values, "o-", color=color, label=kind)
            ax.axhline(small, color="#999999", linestyle="--", linewidth=0.8)
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
            ax.set(xlabel="Qubits", ylabel=title, ylim=(0, 1.1 * ax.get_ylim()[1]))
            ax.legend(frameon=False)

        caption = "The chosen map, simulated exactly. Below the dashed line is small."
        return draw(f"{title} against qubits", caption, plot)

    return [
        figure(
            "Geometric difference", "geometric_difference", rule.small_difference * sqrt(n_rows)
        ),
        figure("Effective dimension", "effective_dimension", rule.small_dimension * n_rows),
    ]


def _screening_section(result: Advantage) -> Section | None:
    if not result.screened:
        return None
    rows = [
        [each.choice.name, describe_settings(each.choice.settings), f"{each.error:.3f}"]
        for each in result.screened[:SHOWN_KERNELS]
    ]
    return Section(
        "Quantum kernels tried",
        f"The best {len(rows)} of {len(result.screened):,}, by the cross-validated squared error "
        "of a ridge fit to the training rows. A constant guess has 1.",
        table=[["Kernel", "Settings", "Error"], *rows],
    )
