"""Reads a task's result files.

The SDK's reader fetches a program set's files with the default AWS profile, whichever was chosen.
"""

import posixpath
from collections.abc import Callable
from typing import Any

import numpy as np

from qfs.backends.remote import Answer
from qfs.circuits import Result

Read = Callable[[str], dict[str, Any]]

_ROUNDING = 0.01  # by how much a row's shares may miss 1


def answer_from(read: Read, directory: str, total_shots: int) -> Answer:
    """``read(key)`` gives the JSON in a file of the task's bucket."""

    def opened(item: Any, folder: str) -> tuple[dict[str, Any], str]:
        if not isinstance(item, str):
            return item, folder
        return read(key := f"{folder}/{item}"), posixpath.dirname(key)

    top = read(f"{directory}/results.json")
    programs = []
    for item in top.get("programResults", [{"executableResults": [top]}]):
        program, folder = opened(item, directory)
        rows = [opened(row, folder)[0] for row in program["executableResults"]]
        programs.append(sorted(rows, key=lambda row: row.get("inputsIndex", 0)))
    shots = total_shots // sum(map(len, programs))
    results, failed = [], {}
    for number, rows in enumerate(programs):
        width = max(len(row.get("measuredQubits") or ()) for row in rows)
        bits = np.zeros((len(rows), shots, width), dtype=np.uint8)
        for position, row in enumerate(rows):
            if len(samples := _samples(row, shots)) == shots:
                bits[position] = samples[:, np.argsort(row["measuredQubits"])]
            else:
                reason = row.get("failureMetadata", {}).get("failureReason")
                failed[number, position] = reason or f"{len(samples)} of {shots} shots came back"
        results.append(Result(bits))
    return Answer(results, failed)


def _samples(row: dict[str, Any], shots: int) -> np.ndarray:
    if row.get("measurements"):
        return np.array(row["measurements"], dtype=np.uint8)
    shares = row.get("measurementProbabilities") or {}
    outcomes = np.array([[*map(int, bits)] for bits in shares], dtype=np.uint8)
    edges = np.cumsum([0, *shares.values()])
    if abs(edges[-1] - 1) > _ROUNDING:
        return outcomes[:0]
    counts = np.diff(np.rint(shots * edges / edges[-1])).astype(int)  # rounded, they add up
    # Shares have lost the order of the shots. Any part of a row must be a fair sample too.
    return np.random.default_rng(0).permutation(np.repeat(outcomes, counts, axis=0))
