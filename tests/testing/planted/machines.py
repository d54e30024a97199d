"""How adapters of noisy, paid machines behind a queue go wrong."""

from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np

from qfs.backends import Answer, Device, JobFailed, Placement, Price
from qfs.circuits import Circuit, Samples, Slot, gate
from qfs.native.reference import reference_states
from tests.testing.planting import planted, rewritten
from tests.testing.sound import Machine


class ChangesAngles(Machine):
    def measure(self, batch):
        def change(op):
            angles = [a if isinstance(a, Slot) else float(self.change(a)) for a in op.angles]
            return op._replace(angles=tuple(angles))

        return super().measure(replace(rewritten(batch, change), values=self.change(batch.values)))


class ChangesDescription(Machine):
    @cached_property
    def description(self):
        return Device(**(dict(right := Machine.description.func(self)) | self.change(right)))


@planted("answers", "only the bits 0 and 1")
class ReturnsEigenvalues(Machine):
    def measure(self, batch):
        return 1 - 2 * super().measure(batch).astype(int)


@planted("bit_order")
class ReadsOutcomesFromTheRight(Machine):
    def measure(self, batch):
        return super().measure(batch)[..., ::-1]


@planted("bit_order")
class AnswersAJobsBatchesInReverse(Machine):
    def submit_together(self, batches, tag, time_limit):
        alike = groupby(batches, lambda batch: (len(batch), batch.circuit.n_qubits))
        turned = [batch for _, group in alike for batch in [*group][::-1]]
        return super().submit_together(turned, tag, time_limit)


@planted("wide_registers")
class SortsQubitsAsText(Machine):
    def measure(self, batch):
        layout = batch.circuit.physical_qubits
        order = sorted(batch.measurement.qubits, key=lambda q: f"q{layout[q]}")
        return super().measure(replace(batch, measurement=Samples(tuple(order))))


@planted("large_batches")
class SortsChunksOf50ByName(Machine):
    def measure(self, batch):
        chunks = np.split(super().measure(batch), range(50, len(batch), 50))
        return np.vstack([chunks[k] for k in sorted(range(len(chunks)), key=str)])


@planted("angle_scale")
class ScalesAnglesBy111(ChangesAngles):
    def change(self, angles):
        return 1.11 * angles


@planted("angle_scale")
class ScalesWrappedAnglesBy104(ChangesAngles):
    def change(self, angles):
        return 1.04 * ((angles + np.pi) % (2 * np.pi) - np.pi)


@planted("large_angles")
class ClipsAnglesToItsRange(ChangesAngles):
    def change(self, angles):
        return np.clip(angles, -4 * np.pi, 4 * np.pi)


@planted("special_angles")
class LosesTheExponentOfSmallAngles(ChangesAngles):
    def change(self, angles):
        return np.vectorize(lambda a: float(str(a).partition("e")[0]), otypes=[float])(angles)


@planted("bit_order", "noise may explain")
class FarNoisierThanItStates(Machine):
    def measure(self, batch):
        bits = super().measure(batch)
        return bits ^ (np.random.default_rng().random(bits.shape) < 0.12)


@planted("description", "fidelity")
class StatesFidelitiesAsErrors(ChangesDescription):
    def change(self, device):
        return {"couplers": {pair: {"error": 0.994} for pair in device.couplers}}


@planted("description", "seconds")
class StatesNanoseconds(ChangesDescription):
    def change(self, device):
        return {"couplers": {pair: {"error": 0.006, "duration": 40} for pair in device.couplers}}


@planted("description", "max_shots")
class OverstatesItsShots(Machine):
    @cached_property
    def capabilities(self):
        return replace(super().capabilities, max_shots=100_000)


@planted("routing")
class ReportsTheStartAsTheEnd(Machine):
    def compile(self, circuit):
        placement = super().compile(circuit)
        return replace(placement, end=placement.start)


@planted("compiling", "`end`")
class ReportsTheInversePermutation(Machine):
    def compile(self, circuit):
        placement = super().compile(circuit)
        return replace(placement, end=tuple(np.argsort(placement.end).tolist()))


@planted("compiling", "`start`")
class ReportsTheEndAsTheStart(Machine):
    def compile(self, circuit):
        placement = super().compile(circuit)
        return replace(placement, start=placement.end)


@planted("compiling", "another state")
class DropsPhasesBeforeTheMeasurement(Machine):
    def compile(self, circuit):
        placement = super().compile(circuit)
        ops = list(placement.circuit.ops)
        while ops and ops[-1].name in ("rz", "cz"):
            ops.pop()
        return replace(placement, circuit=placement.circuit.with_ops(ops))


@planted("compiling", "no working part")
class RoutesNothing(Machine):
    def compile(self, circuit):
        return Placement.in_place(replace(circuit, layout=range(1, circuit.n_qubits + 1)))


@planted("routing", "no cz")
class IgnoresTheLayout(Machine):
    def measure(self, batch):
        layout = range(1, batch.circuit.n_qubits + 1)
        return super().measure(batch.transformed(lambda circuit: replace(circuit, layout=layout)))


@planted("folds", "keeps_folds")
class LeavesTheServicesOptimizerOn(Machine):
    def measure(self, batch):
        ops = []
        for op in batch.circuit.gates:
            ops.append(op)
            links = [k for k, each in enumerate(ops) if each.name == "cz"][-2:]
            if op.name == "cz" and len(links) == 2 and self.is_idle(ops[links[0] + 1 : -1]):
                del ops[links[0] :]
        return super().measure(batch.transformed(lambda circuit: circuit.with_ops(ops)))

    @staticmethod
    def is_idle(ops):
        if any(isinstance(angle, Slot) for op in ops for angle in op.angles):
            return False
        turns = [gate("u", q, 1, 2, 3) for q in range(2)]
        before, after = (
            reference_states(Circuit(2, turns + each), np.empty((1, 0))) for each in ([], ops)
        )
        return np.isclose(abs(np.vdot(before, after)), 1)


@planted("fresh_shots")
class AnswersFromItsOwnCache(Machine):
    def __init__(self):
        super().__init__()
        self.kept = {}

    def measure(self, batch):
        return self.kept.setdefault(batch.digest, super().measure(batch))


@planted("price", "without a budget")
class HasAPriceButClaimsToBeFree(Machine):
    @cached_property
    def capabilities(self):
        return replace(super().capabilities, paid=False)


@planted("price", "never 0")
class GivesZeroForAnUnknownPrice(Machine):
    def price(self, circuits, shots):
        return Price(seconds=0.0, usd=0.0)


@planted("price", "as much as one")
class PricesOneCircuitOfMany(Machine):
    def price(self, circuits, shots):
        return super().price(1, shots)


@planted("bill", "was priced at")
class LeavesOutTheJobsFee(ChangesDescription):
    def change(self, device):
        return {"price": {"usd_per_shot": 0.001}}


@planted("bill", "billed $40.00")
class BillsInCents(Machine):
    def bill(self, handle):
        return Price(usd=100 * super().bill(handle).usd)


@planted("find", "just sent, it gave []")
class NeverFinds(Machine):
    def find(self, tag):
        return []


@planted("find", "finished, it gave []")
class FindsOnlyQueuedJobs(Machine):
    def find(self, tag):
        return [handle for handle in super().find(tag) if self.job(handle)["state"] == "queued"]


@planted("find")
class FindsEveryJob(Machine):
    def find(self, tag):
        return self.jobs()


@planted("duplicates", "oldest first")
class FindsTheNewestFirst(Machine):
    def find(self, tag):
        return super().find(tag)[::-1]


@planted("duplicates", "cancelled")
class FindsCancelledJobs(Machine):
    def find(self, tag):
        return [handle for handle in self.jobs() if self.job(handle)["tag"] == tag]


@planted("duplicates", "beside")
class ClaimsToBeIdempotent(Machine):
    idempotent = True


@planted("cancel", "went on to its results")
class OnlySaysThatItCancelled(Machine):
    def cancel(self, handle):
        return True


@planted("cancel", "had finished")
class CancelsWhatHasFinished(Machine):
    def cancel(self, handle):
        super().cancel(handle)
        return True


@planted("cancel", "Another job")
class CancelsEveryJob(Machine):
    def cancel(self, handle):
        return {each: Machine.cancel(self, each) for each in self.jobs()}[handle]


@planted("cancel", "must raise JobFailed")
class WaitsForACancelledJob(Machine):
    def fetch(self, handle):
        try:
            return super().fetch(handle)
        except JobFailed:
            return None


@planted("fetch_again")
class DeletesResultsOnceFetched(Machine):
    def fetch(self, handle):
        if (answer := super().fetch(handle)) is not None:
            (self.folder / f"{handle}.npz").unlink()
        return answer


@planted("fetch_again", "credential")
class PutsItsTokenInTheHandle(Machine):
    def secrets(self):
        return ["t0k3n-0f-th3-us3r"]

    def submit_together(self, batches, tag, time_limit):
        return f"{super().submit_together(batches, tag, time_limit)}?{self.secrets()[0]}"

    def fetch(self, handle):
        return super().fetch(handle.partition("?")[0])

    def find(self, tag):
        return None


@planted("another_process", "KeyError")
class FetchesOnlyInTheSubmittingObject(Machine):
    def __init__(self):
        super().__init__()
        self.sizes = {}

    def submit_together(self, batches, tag, time_limit):
        handle = super().submit_together(batches, tag, time_limit)
        self.sizes[handle] = len(batches)
        return handle

    def fetch(self, handle):
        answer = super().fetch(handle)
        return answer and Answer(answer.results[: self.sizes[handle]])


_TAGS = {}


@planted("another_process", "`find` gave []")
class FindsOnlyInTheSubmittingProcess(Machine):
    def submit_together(self, batches, tag, time_limit):
        _TAGS[tag] = [super().submit_together(batches, tag, time_limit)]
        return _TAGS[tag][0]

    def find(self, tag):
        return _TAGS.get(tag, [])
