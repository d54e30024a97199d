"""Runs a study: each round's exact fit and baseline, and then its run on each backend."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from qfs.analysis.planning import Consent
from qfs.analysis.planning.settling import has_private_settings, widths_of
from qfs.core.component import to_plain
from qfs.core.errors import BackendError
from qfs.core.progress import track
from qfs.estimators.baseline import baseline_for
from qfs.estimators.workload import Workload
from qfs.execution import BackendSettings, Executor, Plan
from qfs.execution.budget import Guard
from qfs.experiments.compare import fits
from qfs.experiments.compare.design import Design
from qfs.experiments.compare.fits import Fit, Warned, attempt, seeded
from qfs.experiments.compare.keys import backend_key, fingerprint, key_of, model_key, split_key
from qfs.experiments.compare.paying import JointConsent
from qfs.experiments.compare.records import Cell, Details, HeldOut, Round, Run
from qfs.experiments.compare.store import Store
from qfs.experiments.compare.workers import Task, Workers
from qfs.experiments.data import Split

_MOST_CAUSES = 5


@dataclass(eq=False)
class _Device:
    """A backend, which is opened once for all cells. It has an executor, or else a failure."""

    settings: BackendSettings
    executor: Executor | None = None
    failure: Fit | None = None

    @cached_property
    def key(self) -> str:
        assert self.executor is not None
        return backend_key(self.executor)

    @cached_property
    def mitigation_keys(self) -> dict[str, Callable[[], str]]:
        call = partial(fingerprint, self.settings.mitigation)
        return {call(): call}


@dataclass(eq=False)
class _Repeats:
    """One model's repeats on one backend. See ``Executor.for_repeat`` for ``firsts``."""

    firsts: dict[str, int] = field(default_factory=dict)
    failure: Fit | None = None


@dataclass(eq=False)
class _Round:
    """A repeat of a cell, with the keys of its fits."""

    design: Design
    number: int
    devices: list[_Device]
    model: str
    detailed: bool
    exact: str = ""
    baseline: str = ""
    runs: list[str | None] = field(default_factory=list)

    @property
    def split(self) -> Split:
        return self.design.splits[self.number]

    @property
    def seed(self) -> int:
        return self.design.seed + self.number


@dataclass
class Outcome:
    """``warned`` has each warning that the fits gave, once."""

    cells: list[Cell]
    details: Details | None
    warned: list[Warned]


def run_study(
    designs: Sequence[Design], store: Store, consent: Consent, workers: Workers
) -> Outcome:
    """Make the fits that ``store`` lacks, and store each as it ends. Raises only if none ran."""
    with JointConsent(consent) as consents:
        study = _Study(designs, store, workers, consents)
        study.settle()
        study.measure()
    return study.outcome()


class _Study:
    def __init__(
        self, designs: Sequence[Design], store: Store, workers: Workers, consents: JointConsent
    ) -> None:
        self.store, self.workers, self.consents = store, workers, consents
        self.fits: dict[str, Fit] = {}
        self.todo: dict[str, tuple[Task, Split]] = {}
        self._opened: dict[str, list[_Device]] = defaultdict(list)
        self._devices: dict[int, _Device] = {}
        self._split_keys: dict[int, str] = {}
        self.cells: list[list[_Round]] = []
        for design in designs:
            devices, model = [*map(self._device, design.backends.values())], model_key(design.model)
            rounds = range(len(design.splits))
            self.cells.append(
                [_Round(design, i, devices, model, i == 0 and len(designs) == 1) for i in rounds]
            )

    def _device(self, settings: BackendSettings) -> _Device:
        if id(settings) not in self._devices:
            self._devices[id(settings)] = self._open(settings)
        return self._devices[id(settings)]

    def _open(self, settings: BackendSettings) -> _Device:
        settings = settings.model_copy(update={"label": None})
        alike = self._opened[repr(settings.shareable())]
        if (device := next((each for each in alike if each.settings == settings), None)) is None:
            alike.append(device := _Device(settings))
            try:
                device.executor = Executor(settings, ask=self.consents.ask)
            except Exception as error:  # an SDK may raise anything, and the other backends go on
                device.failure = Fit.failed(error, settings.options)
        return device

    def _split_key(self, split: Split) -> str:
        if id(split) not in self._split_keys:
            self._split_keys[id(split)] = split_key(split)
        return self._split_keys[id(split)]

    def _is_new(self, key: str, each: _Round, detailed: bool) -> bool:
        """False if another cell needs the same fit, or the store has it."""
        if key in self.fits or key in self.todo:
            return False
        if (found := self.store.get(key, each.split, detailed)) is not None:
            self.fits[key] = found
        return found is None

    def _add(
        self, key: str, each: _Round, call: Callable[[], Fit], portable: bool, **keys: Any
    ) -> None:
        keys[each.model] = partial(model_key, each.design.model)
        self.todo[key] = Task(key, call, portable, keys), each.split

    def _finish(self, description: str, n_later: int = 0) -> None:
        todo, self.todo = self.todo, {}
        with track(f"{description} ({len(todo):,} to do)", len(todo)) as advance:
            for task, fit in self.workers.completed([task for task, _ in todo.values()], n_later):
                self.store.put(task.key, fit, todo[task.key][1])
                self.fits[task.key] = fit
                advance(1)

    def settle(self) -> None:
        """Small tables and baselines come last, since short fits leave no worker waiting."""
        working = [cell for cell in self.cells if any(d.executor for d in cell[0].devices)]
        for cell in sorted(working, key=lambda cell: -len(cell[0].split.y_train)):
            self._add_exact_fits(cell)
        for cell in working:
            model = cell[0].design.model
            kind = model_key(baseline_for(model, cell[0].split.task))
            for each in cell:
                each.baseline = key_of("baseline", kind, self._split_key(each.split), each.seed)
                if self._is_new(each.baseline, each, False):
                    given = seeded(model, each.seed), each.split
                    call = partial(attempt, fits.fit_baseline, {}, *given)
                    self._add(each.baseline, each, call, not has_private_settings(model))
        n_later = self.workers.n_runs * len(self.todo) // max(1, len(self.todo) + len(self.fits))
        self._finish("Searches and baselines", n_later)

    def _add_exact_fits(self, cell: list[_Round]) -> None:
        model, devices = cell[0].design.model, [d for d in cell[0].devices if d.executor]
        executors = [device.executor for device in devices if device.executor]
        widths, shots = widths_of(executors), None
        if model.get_params(deep=False).get("bandwidth") == "auto":  # only a search heeds shots
            shots = min(filter(None, (each.shots for each in executors)), default=None)
        # A journal keeps the choices that were made for its device, and overrules later ones.
        kept = {d.key for d in devices if d.executor and d.executor.capabilities.journaled}
        for each in cell:
            content = each.model, self._split_key(each.split), each.seed
            each.exact = key_of("exact", *content, widths, shots, *sorted(kept))
            if self._is_new(each.exact, each, each.detailed):
                make: Any = fits.fit_exactly if kept else fits.fit_for_limits
                given = (
                    seeded(model, each.seed),
                    each.split,
                    *([executors] if kept else [widths, shots]),
                )
                self._add(
                    each.exact, each, partial(attempt, make, {}, *given, each.detailed), not kept
                )

    def measure(self) -> None:
        series: dict[str, _Repeats] = defaultdict(_Repeats)
        guarded: list[tuple[str, Guard, Callable[[], Workload]]] = []
        for each in (each for cell in self.cells for each in cell):
            if self._failure_of(each) is not None:
                continue
            exact, listed = self.fits[each.exact], Counter[_Device]()
            settled = json.dumps(to_plain([exact.choices, exact.kernel]), sort_keys=True)
            model = cache(partial(seeded, each.design.model, each.seed, exact.choices))
            for device in each.devices:
                if device.executor is None:
                    each.runs.append(None)
                    continue
                listed[device] += 1  # listed again, a device that takes no seed draws again
                same = each.model, device.key, listed[device], each.design.seed
                key = key_of("run", *same, each.number, self._split_key(each.split), settled)
                each.runs.append(key)
                repeats = series[key_of(*same, self._split_key(each.design.splits[0]))]
                if not self._is_new(key, each, each.detailed):
                    if key in self.fits:
                        self.store.n_found += 1
                        repeats.firsts |= dict.fromkeys(self.fits[key].subjects, each.number)
                    continue
                executor = device.executor.for_repeat(each.number, repeats.firsts)
                given = executor, model(), each.split, exact.kernel, each.detailed
                call: Any = partial(attempt, fits.fit_on, device.settings.options, *given)
                if executor.guard is not None:
                    call = partial(_in_turn, call, executor, repeats, each.number)
                    guarded.append((key, executor.guard, partial(fits.workload_on, *given[:3])))
                is_free_to_move = executor.guard is None and executor.cluster is None
                is_named = isinstance(device.settings.name, str)  # an object may have a state
                portable = is_free_to_move and is_named and not has_private_settings(model())
                self._add(key, each, call, portable, **device.mitigation_keys)
        self._approve(guarded)
        self._finish("Runs")

    def _approve(self, guarded: list[tuple[str, Guard, Callable[[], Workload]]]) -> None:
        """Plan all that has a budget. What is refused fails here, before any job is sent."""
        priced: dict[Guard, dict[str, tuple[Workload, Plan]]] = defaultdict(dict)

        def price(key: str, guard: Guard, set_up: Callable[[], Workload]) -> Fit:
            workload = set_up()
            priced[guard][key] = workload, workload.executor.plan(workload.phases())
            return Fit()

        def refuse(key: str, failure: Fit) -> None:
            self.fits[key] = failure
            del self.todo[key]

        with track("Pricing", len(guarded)) as advance:
            for key, guard, set_up in guarded:
                if (fit := attempt(price, guard.options, key, guard, set_up)).run.error:
                    refuse(key, fit)
                advance(1)
        work = {guard: [*runs.values()] for guard, runs in priced.items()}
        for guard, error in self.consents.approve(work).items():
            for key in priced[guard]:
                refuse(key, Fit.failed(error, guard.options))

    def _failure_of(self, each: _Round) -> Fit | None:
        if not each.exact:
            return each.devices[0].failure
        made = self.fits[each.exact], self.fits[each.baseline]
        return next((fit for fit in made if fit.run.error is not None), None)

    def _fits_of(self, each: _Round) -> Iterator[Fit]:
        """One for each backend."""
        failure = self._failure_of(each)
        for i, device in enumerate(each.devices):
            yield device.failure or failure or self.fits[each.runs[i] or ""]

    def outcome(self) -> Outcome:
        held_out: dict[int, HeldOut] = {}
        cells = [self._cell(rounds, held_out) for rounds in self.cells]
        runs = [(label, run) for cell in cells for label, own in cell.runs.items() for run in own]
        if all(run.error is not None for _, run in runs):
            first = self.cells[0][0]
            if first.exact and (failure := self._failure_of(first)) and failure.exception:
                raise failure.exception  # the model is at fault, and no backend
            causes = [*dict.fromkeys(f"{label}: {run.error}" for label, run in runs)]
            raise BackendError("No backend ran. " + " ".join(causes[:_MOST_CAUSES]))
        warned = dict.fromkeys(each for fit in self.fits.values() for each in fit.warned)
        return Outcome(cells, self._details(self.cells[0][0]), [*warned])

    def _cell(self, rounds: list[_Round], held_out: dict[int, HeldOut]) -> Cell:
        design, done = rounds[0].design, list[Round | None]()
        runs: dict[str, list[Run]] = {label: [] for label in design.backends}
        for each in rounds:
            for label, device, fit in zip(runs, each.devices, self._fits_of(each), strict=True):
                known = device.executor.backend.description if device.executor else None
                runs[label].append(replace(fit.run, device=fit.run.device or known))
            if self._failure_of(each) is not None:
                done.append(None)
                continue
            if id(each.split) not in held_out:
                held_out[id(each.split)] = HeldOut.of(each.split)
            exact, baseline = self.fits[each.exact].run, self.fits[each.baseline].run
            assert baseline.answers is not None
            rows = held_out[id(each.split)]
            done.append(Round(rows, baseline.answers, exact.answers, baseline.notes, exact.notes))
        return Cell(design.settings, design.seed, design.scoring, done, design.backends, runs)

    def _details(self, first: _Round) -> Details | None:
        if not first.detailed or self._failure_of(first) is not None:
            return None
        labeled = zip(first.design.backends, self._fits_of(first), strict=True)
        own = {label: fit.detail for label, fit in labeled if fit.detail}
        named = {f"{k} (backend)" if k in ("exact", "y") else k: v for k, v in own.items()}
        if (exact := self.fits[first.exact].detail) is not None:
            named = {"exact": exact, **named}
        grams = {name: each.gram for name, each in named.items() if each.gram is not None}
        if grams:
            rows = named[next(iter(grams))].gram_rows
            grams = {"y": np.array(first.split.y_train[rows].tolist()), **grams}  # no objects
        model = next((each.model for each in named.values() if each.model is not None), None)
        qualities = {label: each.quality for label, each in own.items() if each.quality}
        return Details(first.split, model, qualities, grams)


def _in_turn(call: Callable[[], Fit], executor: Executor, repeats: _Repeats, number: int) -> Fit:
    """After a failure, nothing is paid for the later repeats, which would most likely fail too."""
    if repeats.failure is not None:
        return repeats.failure
    if (fit := call()).run.error is not None:
        repeats.failure = fit
        return fit
    subjects = [subject for subject, first in repeats.firsts.items() if first == number]
    return replace(
        fit, run=replace(fit.run, device=executor.backend.description), subjects=subjects
    )
