"""Refuses jobs that a device is known not to take. Plans and runs make the same check."""

from collections.abc import Sequence

from qfs.backends import Backend
from qfs.core.errors import UnsupportedError
from qfs.execution.alike import examples
from qfs.execution.jobs import Job, Program


def check_jobs(jobs: Sequence[Job], backend: Backend) -> None:
    device = backend.capabilities
    if not device.journaled and device.max_gates is None:
        return
    kinds: dict[tuple, Program] = {}
    for job, _ in examples(jobs):
        if device.journaled and job.circuits * job.shots < device.min_executions:
            raise UnsupportedError(
                f"{backend.name!r} takes no job of under {device.min_executions} shots in all, and "
                f"one would have {job.circuits * job.shots}. Raise `shots`."
            )
        for program in job.programs:
            kinds.setdefault((program.shots, *(p.circuit for p in program.pieces)), program)
    if device.max_gates is not None:
        largest = max((program.n_gates(device) for program in kinds.values()), default=0)
        if largest > device.max_gates:
            raise UnsupportedError(
                f"{backend.name!r} takes at most {device.max_gates:,} gates in a circuit, and one "
                f"would have {largest:,}. Use fewer qubits, fewer `reps`, less entanglement, or "
                "with `zne` smaller `scales`."
            )
    if device.journaled:
        for program in kinds.values():
            backend.check(program.batch(1))
