"""What a study is to run: its cells, checked and split, before anything is fitted."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qfs.core.errors import InputError
from qfs.core.memory import require_memory
from qfs.estimators.base import Estimator
from qfs.evaluation.scoring import Scoring
from qfs.execution import BackendSettings
from qfs.execution.labels import labels_of
from qfs.experiments.anomalies import load_data
from qfs.experiments.config.grid import in_cell, shared
from qfs.experiments.config.loading import ConfigFile
from qfs.experiments.data import Data, Split


@dataclass(frozen=True, eq=False)
class Design:
    """One cell. ``model`` is unfitted, and there is a split for each repeat, from ``seed`` on."""

    settings: dict[str, Any]
    model: Estimator
    backends: dict[str, BackendSettings]
    seed: int
    splits: list[Split]
    scoring: Scoring
    data_name: str | None = None
    files: tuple[Path, ...] = ()


class Splits:
    """Makes each split once, however many cells use it."""

    def __init__(self) -> None:
        self._made: dict[tuple[Hashable, int], Split] = {}

    def of(
        self, data: Hashable, split: Callable[[int], Split], seed: int, repeats: int
    ) -> list[Split]:
        missing = [each for each in range(seed, seed + repeats) if (data, each) not in self._made]
        for each in missing:
            made = self._made[data, each] = split(each)
            if each == missing[0]:
                size = (made.X_train.nbytes + made.X_test.nbytes) * (len(missing) - 1)
                require_memory(size, f"Keeping {repeats:,} splits", "Use fewer repeats.")
        return [self._made[data, seed + i] for i in range(repeats)]


def designs_of(file: ConfigFile) -> list[Design]:
    """Every config is checked before any table is read."""
    tables: dict[Hashable, Data] = {}
    splits, designs = Splits(), []
    for settings, config in list(file.cells()):
        with said_of_cell(settings):
            stated = config.data.model_copy(update={"task": config.task or config.data.task})
            seed = stated.dataset and config.seed  # of generated rows
            key = repr(stated), seed, config.is_one_class
            if key not in tables:
                tables[key] = load_data(config)
            data = tables[key]
            model = config.estimator(data.task).set_params(backend=None)
            own = splits.of(key, data.split, config.seed, config.repeats)
            scoring = own[0].scoring(config.stated_scoring)
            backends = by_label(config.all_backends, settings)
        name = stated.path.name if stated.path else data.table.source
        files = tuple(path for path in (stated.path, stated.test) if path)
        designs.append(
            Design(shared(settings), model, backends, config.seed, own, scoring, name, files)
        )
    return designs


def by_label(
    backends: Sequence[BackendSettings], varied: Iterable[str]
) -> dict[str, BackendSettings]:
    """A label leaves out what the grid varies, and so is the same in every cell."""
    blank, plain = BackendSettings(), []
    for i, backend in enumerate(backends):
        keys = {key.removeprefix("backend.").removeprefix(f"backends.{i}.") for key in varied}
        defaults = {key: vars(blank)[key] for key in keys & {"shots", "noise", "mitigation"}}
        plain.append(backend.model_copy(update=defaults))
    return dict(zip(labels_of(plain), backends, strict=True))


@contextmanager
def said_of_cell(settings: Mapping[str, Any]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not settings:
            raise
        raise type(error)(f"{in_cell(settings)}{error}") from None
    except Exception as error:  # such as that of a pipeline's step
        if cell := in_cell(settings):
            error.add_note(f"{cell}this cell cannot be set up. Nothing has run.")
        raise
