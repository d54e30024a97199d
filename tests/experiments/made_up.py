"""Studies with made-up answers, for whatever comes after the runs."""

import itertools
import math

import numpy as np

from qfs.evaluation.baselines import constant_answers
from qfs.evaluation.scoring import Answers, Scoring
from qfs.execution import BackendSettings
from qfs.experiments.compare.comparison import Comparison
from qfs.experiments.compare.records import Cell, HeldOut, Round, Run

CLASSES = np.arange(2)


def held_out(y, lines=None):
    task = "regression" if y.dtype.kind == "f" else "classification"
    lines = np.arange(len(y)) if lines is None else lines
    facts = {"task": task, "train_rows": 3 * len(y), "test_rows": len(y)}
    return HeldOut(y, lines, lines, constant_answers(task, y, len(y)), facts, "Made-up rows", [])


def erring(y, wrong):
    return Answers(np.where(wrong, 1 - y, y), CLASSES)


def cell_of(rounds, answers, scoring=None, **settings):
    """``answers`` has a list for each label, with a message where a run failed."""
    runs = {
        label: [Run(error=each) if isinstance(each, str) else Run(each, chosen={}) for each in own]
        for label, own in answers.items()
    }
    scorer = Scoring.of(scoring, rounds[0].rows.facts["task"])
    return Cell(settings, 0, scorer, rounds, dict.fromkeys(runs, BackendSettings()), runs)


def study_of(*cells):
    return Comparison(None, list(cells), {"seed": 0})


def made_up_study(grid, backends, repeats=1, n_test=50, scoring=None):
    """``backends`` has settings by label. Errors fall with the shots, and "broken" fails."""
    rng, cells = np.random.default_rng(0), []
    backends = {label: BackendSettings.of(each) for label, each in backends.items()}
    scorer = Scoring.of(scoring, "classification")
    for values in itertools.product(*grid.values()):
        rounds, runs, rate = [], {label: [] for label in backends}, rng.uniform(0.02, 0.3)
        for _ in range(repeats):
            lines = np.sort(rng.permutation(4 * n_test)[:n_test])
            y, wrong = lines % 2, rng.random(n_test) < rate
            baseline = erring(y, rng.random(n_test) < 0.1)
            rounds.append(Round(held_out(y, lines), baseline, erring(y, wrong)))
            for label, backend in backends.items():
                shots = backend.shots if isinstance(backend.shots, int) else 0
                error = rng.uniform(0.9, 1.1) / math.sqrt(shots) if shots else 0.0
                measures = {"kernel_rmse": error, "negative_eigenvalues": 0, "seconds": 0.25}
                measures |= {"circuits": 900, "shots": 900 * shots}
                answers = erring(y, wrong | (rng.random(n_test) < error))
                run = Run(answers, None, {"qubits": 2, "bandwidth": 0.5}, measures)
                runs[label].append(Run(error="No device.") if label == "broken" else run)
        cells.append(Cell(dict(zip(grid, values, strict=True)), 0, scorer, rounds, backends, runs))
    return study_of(*cells)
