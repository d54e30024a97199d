"""One run of the suite: the checks state their probes, which are priced, and then run."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from inspect import isfunction

from qfs.circuits import AnyBatch, Result
from qfs.core.errors import InputError, QfsError, TooLargeError
from qfs.core.progress import track
from qfs.core.validation import suggestion
from qfs.execution import Phase, Plan, PlannedRun
from qfs.execution.remote.runner import HOW_TO_RESUME
from qfs.testing import (
    circuit_checks,
    claim_checks,
    device_checks,
    gate_checks,
    job_checks,
    shot_checks,
)
from qfs.testing.judging import Mismatch, NotApplicable
from qfs.testing.report import Finding, Report
from qfs.testing.tester import JobProbe, Probe, Probes, Tester

# Each public function of these modules is a check. Its docstring states the rule, and opens the
# message when it fails. It judges at once what needs no circuit, and yields probes for the rest.
CHECKS: dict[str, Callable[[Tester], Probes | None]] = {
    name: check
    for module in (
        circuit_checks,
        gate_checks,
        claim_checks,
        shot_checks,
        device_checks,
        job_checks,
    )
    for name, check in vars(module).items()
    if isfunction(check) and check.__module__ == module.__name__ and not name.startswith("_")
}

# Where noise may explain more than this, hardly any answer would be wrong.
_MOST_NOISE = 0.7
_SUBJECTS_SHOWN = 8


class Examination:
    def __init__(self, tester: Tester, only: str | Iterable[str] | None) -> None:
        self.tester = tester
        self.names = [only] if isinstance(only, str) else list(CHECKS if only is None else only)
        for name in self.names:
            if name not in CHECKS:
                raise InputError(f"Unknown check {name!r}. {suggestion(name, CHECKS)}")
        self.findings: dict[str, Finding] = {}
        self.probes: dict[str, list[Probe]] = {}
        self.runs: dict[str, Sequence[PlannedRun]] = {}
        for name in dict.fromkeys(self.names):
            with self._finding(name):
                self._prepare(name)

    @property
    def plan(self) -> Plan:
        runs = [run for name in self.probes for run in self._planned(name)]
        return Plan.of(self.tester.backend.name, runs)

    def report(self) -> Report:
        guard = self.tester.executor.guard
        unsafe = self._unsafe_to_send()
        with (
            guard.approving(self.plan) if guard and not unsafe else nullcontext(),
            track(f"Checks of {self.tester.backend.name}", len(self.probes)) as advance,
        ):
            for name in self.probes:
                if unsafe:
                    self.findings[name] = Finding(
                        name, "skipped", f"not sent, as `{unsafe}` failed"
                    )
                    continue
                with self._finding(name):
                    self._run(name)
                advance(1)
                if name == "answers" and guard and self.findings[name].status == "failed":
                    unsafe = name  # every other job would be spent for the same error
        return Report(self.tester.backend.name, tuple(self.findings[name] for name in self.names))

    def _unsafe_to_send(self) -> str | None:
        """The check that has shown, without a job, that jobs would put money or others' at risk."""
        if not self.tester.claims.journaled:
            return None
        for name in ("price", "find"):
            if name not in self.names:
                with self._finding(name):
                    list(CHECKS[name](self.tester) or ())
            if self.findings[name].status == "failed":
                self.names = list(dict.fromkeys([*self.names, name]))
                return name
        return None

    def _prepare(self, name: str) -> None:
        stated = list(CHECKS[name](self.tester) or ())
        probes = [probe for probe in stated if probe.noise <= _MOST_NOISE]
        if stated and not probes:
            raise NotApplicable("the stated noise would hide any fault")
        if hidden := _subjects(probe for probe in stated if probe.noise > _MOST_NOISE):
            self.findings[name] = Finding(name, "passed", f"too noisy to try {hidden}")
        if probes and self.tester.executor.guard:  # an error in planning is this check's finding
            self.runs[name] = self._plan_of(name, probes)
        if probes:
            self.probes[name] = probes

    def _groups(self, probes: list[Probe]) -> list[list[AnyBatch]]:
        """One run, to wait in a queue once. Else one for each batch, whose seed is then its own."""
        batches = [batch for probe in probes for batch in probe.batches]
        return [batches] if self.tester.claims.journaled else [[batch] for batch in batches]

    def _plan_of(self, name: str, probes: list[Probe]) -> Sequence[PlannedRun]:
        executor = self.tester.executor
        runs = executor.plan([Phase(name, self._groups(probes))]).runs
        if executor.guard is not None:
            executor.guard.check_device(runs)
        return runs * (probes[0].sendings if isinstance(probes[0], JobProbe) else 1)

    def _planned(self, name: str) -> Sequence[PlannedRun]:
        return self.runs.get(name) or self._plan_of(name, self.probes[name])

    def _run(self, name: str) -> None:
        probes, tester = self.probes[name], self.tester
        if tester.queue is not None:
            run = self.runs[name][0]
            tester.queue.works.add(run.name)
            if isinstance(probes[0], JobProbe):
                return tester.queue.judge(run, probes[0].judge)
        # All run before any is judged, so that a result that a later call overwrites shows.
        results: Iterator[Result] = iter(
            [result for group in self._groups(probes) for result in tester.executor.run(group)]
        )
        wrong = []
        for probe in probes:
            try:
                probe.judge(*[next(results) for _ in probe.batches])
            except Mismatch as mismatch:
                wrong.append((probe, mismatch))
        if wrong:
            first, fault = wrong[0]
            batch = first.batches[0]
            raise Mismatch(
                f"Wrong: {_subjects(probe for probe, _ in wrong)}. The first, by "
                f"{'sampled' if batch.shots else 'exact'} {batch.measurement.kind}: {fault}"
            )

    @contextmanager
    def _finding(self, name: str) -> Iterator[None]:
        """One crash must not hide what the other checks find."""
        try:
            yield
        except (NotApplicable, TooLargeError) as reason:
            self.findings[name] = Finding(name, "skipped", str(reason))
        except Exception as error:
            cause = str(error).removesuffix(f" {HOW_TO_RESUME}")  # the suite resumes nothing
            if not isinstance(error, Mismatch | QfsError):
                where = traceback.extract_tb(error.__traceback__)[-1]
                cause = f"{type(error).__name__} at {where.filename}:{where.lineno}: {error}"
            detail = self.tester.redacted(f"{CHECKS[name].__doc__} {cause}")
            self.findings[name] = Finding(name, "failed", detail)
        else:
            self.findings.setdefault(name, Finding(name, "passed"))


def _subjects(probes: Iterable[Probe]) -> str:
    subjects = list(dict.fromkeys(probe.subject for probe in probes))
    more = len(subjects) - _SUBJECTS_SHOWN
    return "; ".join(subjects[:_SUBJECTS_SHOWN]) + (f" and {more} more" if more > 0 else "")
