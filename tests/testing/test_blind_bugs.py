"""Two sound backends and eleven planted bugs, written from the manual alone.

Their author had not seen the suite's checks. No bug was changed after the suite first ran on it.
A twelfth, TryLater from a `submit` whose job arrived, is beyond the suite, as the manual says.
"""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest

import qfs.testing
from qfs.backends import (
    Backend,
    Capabilities,
    DescribedBackend,
    JobFailed,
    Options,
    Price,
)
from qfs.backends.counts import from_counted
from qfs.circuits import Probabilities, Result, Samples, Slot, for_hardware
from qfs.circuits.outcomes import draw_samples, marginal
from qfs.native.reference import reference_states


class Simulator(Backend):
    """Wraps an SDK that draws at most 4,096 shots in a call."""

    capabilities = Capabilities(exact={"states", "probabilities"}, max_qubits=12)

    def convert(self, batch):
        return batch.circuit, batch.values

    def measured(self, batch):
        return batch.measurement.qubits

    def generators(self, seed, calls):
        return [np.random.default_rng(seed)] * calls

    def run(self, batch):
        states, asked = reference_states(*self.convert(batch)), batch.measurement
        if not isinstance(asked, Samples | Probabilities):
            return Result(states)
        chances = marginal(abs(states) ** 2, self.measured(batch))
        if isinstance(asked, Samples):
            sizes = np.diff([*range(0, batch.shots, 4096), batch.shots])
            calls = zip(sizes, self.generators(batch.seed, len(sizes)), strict=True)
            return Result(np.hstack([draw_samples(chances, n, rng) for n, rng in calls]))
        if asked.outcomes is None:
            return Result(chances)
        return Result(chances[:, [int("".join(map(str, bits)), 2) for bits in asked.outcomes]])


class CacheIgnoresFixedAngles(Simulator):
    @cached_property
    def converted(self):
        return {}

    def convert(self, batch):
        shape = [
            (op.name, op.qubits, [a.index for a in op.angles if isinstance(a, Slot)])
            for op in batch.circuit.gates
        ]
        key = repr((batch.circuit.n_qubits, shape))
        return self.converted.setdefault(key, batch.circuit), batch.values


class WrapsBoundAngles(Simulator):
    """A controlled rotation has the period 4 pi."""

    def convert(self, batch):
        return batch.circuit, (batch.values + np.pi) % (2 * np.pi) - np.pi


class SortsMeasuredQubits(Simulator):
    def measured(self, batch):
        return sorted(batch.measurement.qubits)


class ReseedsEachCall(Simulator):
    """Past 4,096 shots, the same ones come again."""

    def generators(self, seed, calls):
        return [np.random.default_rng(seed) for _ in range(calls)]


READOUT = {7: 0.02, 8: 0.015, 9: 0.01, 10: 0.01, 11: 0.025}
CZ_ERROR, JOB_FEE, CIRCUIT_FEE, SHOT_FEE, PAGE = 0.008, 0.05, 0.01, 0.00001, 20
NEXT = {"queued": "running", "running": "done"}


class Service:
    """A job moves on each time that it is looked at. The reply to every 25th request is lost."""

    def __init__(self, folder):
        self.folder, self.rng = Path(folder), np.random.default_rng(0)

    def __len__(self):
        return len(list(self.folder.glob("job-*")))

    def load(self, handle):
        return json.loads((self.folder / handle).read_text())

    def save(self, handle, job):
        (self.folder / handle).write_text(json.dumps(job))

    def create(self, circuit, values, measure, shots, label, optimize):
        if optimize:
            circuit = replace(circuit, ops=self.without_cz_pairs(circuit.gates))
        columns = [circuit.physical_qubits.index(q) for q in measure]
        chances = marginal(abs(reference_states(circuit, values)) ** 2, columns)
        intact = (1 - 4 / 3 * CZ_ERROR) ** sum(op.name == "cz" for op in circuit.gates)
        bits = draw_samples(intact * chances + (1 - intact) / chances.shape[1], shots, self.rng)
        bits = bits ^ (self.rng.random(bits.shape) < [READOUT[q] for q in measure])
        rows = (bits @ 2 ** np.arange(len(measure))[::-1]).tolist()
        counts = [{f"{k:0{len(measure)}b}": n for k, n in Counter(row).items()} for row in rows]
        handle = f"job-{len(self)}"
        job = {
            "label": label,
            "status": "queued",
            "shots": shots,
            "width": len(measure),
            "counts": {f"circuit_{k}": row for k, row in enumerate(counts)},
            "usd": JOB_FEE + len(rows) * (CIRCUIT_FEE + SHOT_FEE * shots),
        }
        self.save(handle, job)
        if len(self) % 25 == 0:
            raise TimeoutError("no reply")
        return handle

    @staticmethod
    def without_cz_pairs(gates):
        kept = []
        for op in gates:
            before = [k for k, other in enumerate(kept) if set(other.qubits) & set(op.qubits)]
            if op.name == "cz" and before and kept[before[-1]] == op:
                del kept[before[-1]]
            else:
                kept.append(op)
        return tuple(kept)

    def look(self, handle):
        job = self.load(handle)
        if job["status"] in NEXT:
            self.save(handle, job | {"status": NEXT[job["status"]]})
        return job

    def cancel(self, handle):
        if (job := self.load(handle))["status"] == "queued":
            self.save(handle, job | {"status": "cancelled", "usd": 0.0})

    def page(self, number):
        """The newest first."""
        listed = range(len(self))[::-1][number * PAGE : (number + 1) * PAGE]
        return [(f"job-{k}", self.load(f"job-{k}")) for k in listed]


class Machine(DescribedBackend):
    class Options(Options):
        folder: str

    optimize = False
    description = qfs.Device(
        name="line",
        qubits={q: {"error": 0.0, "readout": error} for q, error in READOUT.items()},
        couplers={(q, q + 1): {"error": CZ_ERROR} for q in range(7, 11)},
        gates=["prx", "rz", "cz"],
        limits={"max_shots": 10_000, "max_circuits": 100},
        price={"usd_per_job": JOB_FEE, "usd_per_shot": SHOT_FEE},
    )

    @cached_property
    def service(self):
        return Service(self.options.folder)

    def price(self, circuits, shots):
        return Price(usd=super().price(circuits, shots).usd + CIRCUIT_FEE * circuits)

    def measured(self, batch):
        return [batch.circuit.physical_qubits[q] for q in batch.measurement.qubits]

    def send(self, batch, tag):
        batch = for_hardware(batch, {"prx", "cz"})
        program = batch.circuit, batch.values, self.measured(batch), batch.shots
        return self.service.create(*program, tag, self.optimize)

    def submit(self, batch, tag):
        with suppress(TimeoutError):
            return self.send(batch, tag)
        return self.find(tag)[-1]

    def rows(self, counts):
        return [counts[f"circuit_{k}"] for k in range(len(counts))]

    def shape(self, handle, job):
        return Samples(tuple(range(job["width"]))), job["shots"]

    def fetch(self, handle):
        job = self.service.look(handle)
        if job["status"] in NEXT:
            return None
        if job["status"] != "done":
            raise JobFailed(f"it is {job['status']}")
        seed = int(handle.removeprefix("job-"))
        return from_counted(self.rows(job["counts"]), *self.shape(handle, job), seed)

    def listed(self):
        pages = range(len(self.service) // PAGE + 1)
        return [entry for number in pages for entry in self.service.page(number)]

    def find(self, tag):
        found = reversed(self.listed())
        return [h for h, job in found if job["label"] == tag and job["status"] != "cancelled"]

    def cancel(self, handle):
        self.service.cancel(handle)
        return self.service.look(handle)["status"] == "cancelled"

    def bill(self, handle):
        job = self.service.look(handle)
        return None if job["status"] in NEXT else Price(usd=job["usd"])


class SortsCircuitsAsText(Machine):
    """circuit_10 comes before circuit_2."""

    def rows(self, counts):
        return [counts[name] for name in sorted(counts)]


class SortsQubitsAsText(Machine):
    """QB10 comes before QB9."""

    def measured(self, batch):
        return sorted(super().measured(batch), key="QB{}".format)


class LeavesOptimizerOn(Machine):
    optimize = True


class KeepsShapesInMemory(Machine):
    """After a restart, a paid job cannot be read."""

    @cached_property
    def shapes(self):
        return {}

    def submit(self, batch, tag):
        handle = super().submit(batch, tag)
        self.shapes[handle] = batch.measurement, batch.shots
        return handle

    def shape(self, handle, job):
        return self.shapes[handle]


class ReadsOnlyFirstPage(Machine):
    def listed(self):
        return self.service.page(0)


class TrustsCancelRequest(Machine):
    """A running job goes on, and is billed."""

    def cancel(self, handle):
        self.service.cancel(handle)
        return True


class OmitsCircuitFee(Machine):
    price = DescribedBackend.price


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # polls move this queue, not time

    def of(backend):
        if issubclass(backend, Simulator):
            return {"name": backend(), "seed": 0}
        return {"name": backend(options={"folder": str(tmp_path)}), "budget": {"usd": 500}}

    return of


@pytest.mark.parametrize("backend", [Simulator, Machine])
def test_a_sound_backend_passes(backend, settings):
    qfs.testing.check_backend(settings(backend))


@pytest.mark.parametrize(
    ("bug", "check"),
    [
        (CacheIgnoresFixedAngles, "similar_circuits"),
        (WrapsBoundAngles, "large_angles"),
        (SortsMeasuredQubits, "bit_order"),
        (ReseedsEachCall, "shot_order"),
        (SortsCircuitsAsText, "large_batches"),
        (SortsQubitsAsText, "bit_order"),
        (LeavesOptimizerOn, "folds"),
        (KeepsShapesInMemory, "another_process"),
        (ReadsOnlyFirstPage, None),  # it shows only once other checks have filled a page
        (TrustsCancelRequest, "cancel"),
        (OmitsCircuitFee, "bill"),
    ],
)
def test_a_planted_bug_fails(bug, check, settings):
    with pytest.raises(AssertionError, match=f"failed {check or ''}"):
        qfs.testing.check_backend(settings(bug), only=check)
