"""Replaces a folder's results all together, or not at all."""

import errno
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from qfs.core.errors import InputError

# The results that could also be someone's input.
_READABLE_RESULTS = ("predictions.csv", "runs.csv", "summary.csv", "results.json", "winner.yaml")


@contextmanager
def staged_folder(out: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a folder whose files replace their namesakes in ``out`` if the block succeeds.

    Enter it before the work starts, so that a folder that cannot be written costs nothing.
    """
    for path in inputs:
        if path.resolve() in [out.resolve() / name for name in _READABLE_RESULTS]:
            raise InputError(f"The results would replace {path}. Name another folder with --out.")
    created = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        staging = tempfile.TemporaryDirectory(prefix=".staging-", dir=out)
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {out}: {error.strerror}. Name another with --out."
        ) from error
    try:
        with staging as folder:
            yield Path(folder)
            _swap_in(Path(folder), out)
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise InputError(f"The disk of {out} is full. Free some space, or change --out.") from error
    finally:
        if created:
            with suppress(OSError):  # it holds results
                out.rmdir()


def write_results(folder: Path, results: dict[str, Any], report: str) -> None:
    (folder / "results.json").write_text(json.dumps(results, indent=2) + "\n")
    (folder / "report.html").write_text(report, encoding="utf-8")


def _swap_in(staging: Path, out: Path) -> None:
    """Windows refuses to move a file that a spreadsheet has open, so every move can be undone."""
    names = sorted(file.relative_to(staging) for file in staging.rglob("*") if file.is_file())
    for name in names:
        if (out / name).is_dir():
            raise InputError(f"{out / name} is a folder. Move it, or change --out.")
        if (out / name.parent).is_file():
            raise InputError(f"{out / name.parent} is not a folder. Move it, or change --out.")
    earlier = staging / ".earlier"
    moves = [(name, out / name, earlier / name) for name in names]
    moves += [(name, staging / name, out / name) for name in names]
    done, is_whole = [], False
    try:
        for name, source, target in moves:  # noqa: B007 - the message names it
            # Files of the user's own in a folder such as figures/ stay where they are.
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # there was none, or another process is at work too
                source.replace(target)
                done.append((source, target))
        is_whole = True
    except OSError as error:
        raise InputError(
            f"Cannot replace {out / name}: {error.strerror}. The earlier results are "
            "unchanged. Close the program that has it open, or change --out."
        ) from error
    finally:
        if not is_whole:
            for source, target in reversed(done):
                target.replace(source)
