"""Two sound backends, to be broken by overriding one method: a simulator and a queued machine."""

import json
import os
import uuid
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from qfs.backends import (
    Answer,
    Backend,
    Capabilities,
    DescribedBackend,
    Device,
    JobFailed,
    Price,
    Rejected,
)
from qfs.circuits import Result
from qfs.circuits.outcomes import draw_samples, marginal
from qfs.native.reference import ReferenceBackend, reference_states

ONE_QUBIT_ERROR, TWO_QUBIT_ERROR, READOUT = 0.0005, 0.006, (0.01, 0.025)


class Simulator(Backend):
    """Ideal, local and free. It gives states and samples, and takes every gate."""

    capabilities = Capabilities(exact={"states"})

    def run(self, batch):
        return ReferenceBackend().run(batch)


class Machine(DescribedBackend):
    """Noisy, queued and paid: qubits 1 to 12 in three rows of four, with neighbours coupled.

    Its service is a folder beside the journal. A job leaves the queue when it is first asked for.
    """

    @cached_property
    def description(self):
        rows = np.arange(1, 13).reshape(3, 4)
        lines = [*rows.tolist(), *rows.T.tolist()]
        return Device(
            name="machine",
            qubits={q: {"error": ONE_QUBIT_ERROR, "readout": READOUT} for q in range(1, 13)},
            couplers={
                pair: {"error": TWO_QUBIT_ERROR}
                for line in lines
                for pair in zip(line, line[1:], strict=False)
            },
            gates=("rx", "rz", "cz"),
            limits={"min_shots": 10, "max_shots": 20_000, "max_circuits": 1000},
            price={"usd_per_job": 0.3, "usd_per_shot": 0.001},
        )

    @cached_property
    def capabilities(self):
        return replace(super().capabilities, max_batches=20)

    # The machine.

    def measure(self, batch):
        """Bits of the shape (rows, shots, qubits). A gate's error spoils the whole shot."""
        circuit, rng = batch.circuit, np.random.default_rng()
        for op in circuit.gates:
            physical = [circuit.physical_qubits[q] - 1 for q in op.qubits]
            steps = np.ptp(np.divmod(physical, 4), axis=1).sum()
            if op.name not in ("rx", "rz", "cz") or steps != len(physical) - 1:
                raise Rejected(f"There is no {op.name} on {physical}.")
        errors = {"rz": 0, "rx": ONE_QUBIT_ERROR, "cz": TWO_QUBIT_ERROR}
        kept = np.prod([1 - errors[op.name] for op in circuit.gates])
        ideal = marginal(
            abs(reference_states(circuit, batch.values)) ** 2, batch.measurement.qubits
        )
        bits = draw_samples(kept * ideal + (1 - kept) / ideal.shape[1], batch.shots, rng)
        return bits ^ (rng.random(bits.shape) < np.take(READOUT, bits))

    # The service.

    @property
    def folder(self):
        folder = Path(os.environ["QFS_JOURNAL"]).with_name("service")
        folder.mkdir(exist_ok=True)
        return folder

    def jobs(self):
        """Every handle, the oldest first."""
        return sorted(path.stem for path in self.folder.glob("*.json"))

    def job(self, handle):
        """Its "tag", its "usd", and its "state": queued, done or cancelled."""
        return json.loads((self.folder / f"{handle}.json").read_text())

    def update(self, handle, **changes):
        (self.folder / f"{handle}.json").write_text(json.dumps(self.job(handle) | changes))

    # The plugin.

    def submit(self, batch, tag):
        return self.submit_together([batch], tag, None)

    def submit_together(self, batches, tag, time_limit):
        handle = f"{len(self.jobs()):05}-{uuid.uuid4().hex[:6]}"
        np.savez(self.folder / f"{handle}.npz", *map(self.measure, batches))
        usd = 0.3 + 0.001 * sum(len(batch) * batch.shots for batch in batches)
        job = {"tag": tag, "usd": usd, "state": "queued"}
        (self.folder / f"{handle}.json").write_text(json.dumps(job))
        return handle

    def fetch(self, handle):
        state = self.job(handle)["state"]
        if state == "queued":
            return self.update(handle, state="done")
        if state == "cancelled":
            raise JobFailed("it was cancelled")
        with np.load(self.folder / f"{handle}.npz") as tables:
            return Answer([Result(bits) for bits in tables.values()])

    def find(self, tag):
        jobs = {handle: self.job(handle) for handle in self.jobs()}
        return [h for h, job in jobs.items() if job["tag"] == tag and job["state"] != "cancelled"]

    def cancel(self, handle):
        if self.job(handle)["state"] == "queued":
            self.update(handle, state="cancelled")
        return self.job(handle)["state"] == "cancelled"

    def bill(self, handle):
        job = self.job(handle)
        return Price(usd=job["usd"] if job["state"] == "done" else 0.0)


def settings(backend):
    """What the suite needs to run it. The timeout ends the wait for a job that never ends."""
    if not backend.capabilities.journaled:
        return {"name": backend}
    return {"name": backend, "budget": {"shots": 10**8}, "timeout": 20}
