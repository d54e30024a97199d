"""The folder of a study's finished fits: one archive for each, named by its key."""

import io
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qfs.backends import Device
from qfs.backends.device_files import own_facts
from qfs.core.archive import damage_reported, read_archive, write_archive
from qfs.core.errors import InputError, QfsError, QfsWarning, warn_of
from qfs.core.isolation import ignoring
from qfs.core.locks import LocksFail, file_lock
from qfs.estimators.base import Estimator, load
from qfs.evaluation.scoring import Answers
from qfs.experiments.compare.fits import Detail, Fit
from qfs.experiments.compare.keys import is_lasting
from qfs.experiments.compare.records import Run
from qfs.experiments.data import Split
from qfs.experiments.kernel_quality import KernelQuality

KIND = "study run"
_PLAIN = ("choices", "kernel", "subjects")
_POSITIONS = "positions"

logger = logging.getLogger("qfs")


@dataclass
class Store:
    """Without a ``folder`` it keeps nothing. ``n_found`` counts the runs that it had."""

    folder: Path | None = None
    n_found: int = 0
    _has_warned: bool = False

    def get(self, key: str, split: Split, detailed: bool) -> Fit | None:
        """None for a damaged file too, since the fit can be made again."""
        if self.folder is None or not (file := self.folder / f"{key}.qfs").exists():
            return None
        with suppress(InputError), damage_reported(file, KIND):
            content = read_archive(file, KIND)
            if content["key"] == key and (content["detail"] or not detailed):
                return _read(content, split, detailed)
        return None

    def put(self, key: str, fit: Fit, split: Split) -> None:
        """A failure is not kept, and so is tried again next time."""
        if self.folder is None or fit.run.answers is None:
            return
        if is_lasting(key):
            write_archive(self.folder / f"{key}.qfs", KIND, {"key": key, **_written(fit, split)})
        elif not self._has_warned:
            self._has_warned = True
            warn_of(
                "Some runs are not stored: their model, scorer or backend holds something that "
                "cannot be looked into, such as an open file, so a change to it would go unseen."
            )


@contextmanager
def opened_store(out: Path | None) -> Iterator[Store]:
    """The store in the folder of results. A second study waits here, and then finds the first's."""
    if out is None:
        yield Store()
        return
    folder = out / "runs"
    with ExitStack() as stack:
        for path in (out, folder):
            if not path.exists():
                stack.callback(_remove_if_empty, path)
        try:
            _lock(folder, stack)
        except OSError as error:
            raise InputError(
                f"Cannot write to the folder {out}: {error.strerror}. Name another with --out, "
                "or as folder."
            ) from error
        try:
            yield Store(folder)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(f"The finished runs are in {folder}. Run the same again to go on.")
            raise


def _lock(folder: Path, stack: ExitStack) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(LocksFail):  # then work may be done twice, but each file is still whole
        if not stack.enter_context(file_lock(folder / ".lock")):
            logger.warning("Another study is running in %s. This one waits for it.", folder.parent)
            stack.enter_context(file_lock(folder / ".lock", wait=True))
        for draft in folder.glob(".*.qfs.*.part"):  # of a study that was killed
            draft.unlink()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _written(fit: Fit, split: Split) -> dict[str, Any]:
    def coded(record: Any) -> dict[str, Any]:
        """Labels that are Python objects, such as dates, go by their place in the split's."""
        return {
            name: {_POSITIONS: pd.Index(split.labels).get_indexer(value)}
            if isinstance(value, np.ndarray) and value.dtype == object and type(value[0]) is not str
            else value
            for name, value in vars(record).items()
        }

    run, detail = fit.run, None
    if fit.detail is not None:
        quality = fit.detail.quality and coded(fit.detail.quality)
        detail = vars(fit.detail) | {"model": _saved(fit.detail.model), "quality": quality}
    device = run.device and run.device.to_config()
    return {
        "run": vars(run) | {"answers": coded(run.answers), "device": device},
        **{name: vars(fit)[name] for name in _PLAIN},
        "warned": [text for text, kind in fit.warned if issubclass(kind, QfsWarning)],
        "detail": detail,
    }


def _read(content: dict[str, Any], split: Split, detailed: bool) -> Fit:
    def decoded(record: dict[str, Any]) -> dict[str, Any]:
        return {
            name: split.labels[value[_POSITIONS]] if isinstance(value, dict) else value
            for name, value in record.items()
        }

    run, detail = content["run"], None
    run["answers"] = Answers(**decoded(run["answers"]))
    run["device"] = run["device"] and Device(**own_facts(run["device"]))
    if detailed:
        kept = content["detail"]
        quality = kept["quality"] and KernelQuality(**decoded(kept["quality"]))
        detail = Detail(_loaded(kept["model"]), kept["gram"], kept["gram_rows"], quality)
    warned = [(text, QfsWarning) for text in content["warned"]]
    return Fit(Run(**run), **{name: content[name] for name in _PLAIN}, warned=warned, detail=detail)


def _saved(model: Estimator | None) -> np.ndarray | None:
    """None for a model with parts of the user's own, which the report then does not draw."""
    with suppress(QfsError), ignoring(UserWarning):
        if model is not None:
            model.save(stream := io.BytesIO())
            return np.frombuffer(stream.getvalue(), np.uint8)
    return None


def _loaded(saved: np.ndarray | None) -> Estimator | None:
    with suppress(QfsError):
        return None if saved is None else load(io.BytesIO(saved.tobytes()), backend="native")
    return None
