"""How adapters of local simulators go wrong."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from qfs.backends import Capabilities, NoiseModel
from qfs.circuits import Result, Samples, Slot, gate
from qfs.native.backend import NativeBackend
from qfs.native.density.backend import NoisyNativeBackend
from tests.testing.planting import planted, rewritten
from tests.testing.sound import Simulator


class ChangesOps(Simulator):
    def run(self, batch):
        return super().run(rewritten(batch, lambda op: self.change(op, batch.circuit)))


class ChangesAngles(Simulator):
    def run(self, batch):
        return super().run(replace(batch, values=self.change(batch.values)))


class ChangesSamples(Simulator):
    def run(self, batch):
        result = super().run(batch)
        is_samples = isinstance(batch.measurement, Samples)
        return Result(self.change(result.values)) if is_samples else result


class Remembers(Simulator):
    """Keeps each converted circuit under a key that leaves something out."""

    def __init__(self):
        super().__init__()
        self.kept = {}

    def run(self, batch):
        circuit = batch.circuit
        key = circuit.n_qubits, circuit.n_columns, *map(self.key, circuit.ops)
        return super().run(replace(batch, circuit=self.kept.setdefault(key, circuit)))


@planted("answers", "only the bits 0 and 1")
class SamplesOfPlusAndMinusOne(ChangesSamples):
    def change(self, bits):
        return 1 - 2 * bits.astype(int)


@planted("answers", "shape")
class CountsForSamples(ChangesSamples):
    def change(self, bits):
        return [{"00": len(row)} for row in bits]


@planted("answers", "shape")
class ShotsBeforeRows(ChangesSamples):
    def change(self, bits):
        return bits.swapaxes(0, 1)


@planted("answers", "changed batch.values")
class ConvertsUnitsInPlace(Simulator):
    def run(self, batch):
        result = super().run(batch)
        batch.values[:] /= np.pi
        return result


@planted("bit_order")
class ReversedQubits(ChangesOps):
    def change(self, op, circuit):
        return op._replace(qubits=tuple(circuit.n_qubits - 1 - q for q in op.qubits))


@planted("bit_order", "sampled samples")
class ReversedSamples(ChangesSamples):
    def change(self, bits):
        return bits[..., ::-1]


@planted("bit_order", "measuring")
class SortsMeasuredQubits(Simulator):
    def run(self, batch):
        if isinstance(batch.measurement, Samples):
            batch = replace(batch, measurement=Samples(tuple(sorted(batch.measurement.qubits))))
        return super().run(batch)


@planted("idle_qubits")
class DropsIdleQubits(ChangesOps):
    def change(self, op, circuit):
        used = sorted({q for each in circuit.ops for q in each.qubits})
        return op._replace(qubits=tuple(map(used.index, op.qubits)))


@planted("wide_registers")
class SwapsBytes(ChangesSamples):
    def change(self, bits):
        return np.concatenate([bits[..., 8:], bits[..., :8]], axis=2)


@planted("parameter_order")
class SortsSlotsAsText(ChangesOps):
    def change(self, op, circuit):
        order = sorted(range(circuit.n_columns), key=str)
        return op._replace(angles=tuple(op.angles_for([Slot(k) for k in order])))


@planted("batch_sizes", "shape")
class SqueezesOneRow(Simulator):
    def run(self, batch):
        values = super().run(batch).values
        return Result(values[0] if len(values) == 1 else values)


@planted("batch_sizes")
class SortsRows(ChangesAngles):
    def change(self, values):
        return np.sort(values, axis=0)


@planted("large_batches")
class JoinsChunksOf100InReverse(ChangesAngles):
    def change(self, values):
        return np.vstack(np.split(values, range(100, len(values), 100))[::-1])


@planted("similar_circuits", "constant")
class CachesWithoutConstants(Remembers):
    def key(self, op):
        return op.name, op.qubits, *(a for a in op.angles if isinstance(a, Slot))


@planted("similar_circuits", "2.9001")
class CachesByRoundedText(Remembers):
    def key(self, op):
        return op.name, op.qubits, *(a if isinstance(a, Slot) else f"{a:.2f}" for a in op.angles)


@planted("similar_circuits", "on qubit")
class CachesWithoutQubits(Remembers):
    def key(self, op):
        return op.name, op.angles


@planted("similar_circuits")
class ReusesItsOutputBuffer(Simulator):
    def __init__(self):
        super().__init__()
        self.buffers = {}

    def run(self, batch):
        values = super().run(batch).values
        buffer = self.buffers.setdefault(values.shape, values)
        buffer[:] = values
        return Result(buffer)


class Inverts(ChangesOps):
    def change(self, op, circuit):
        return op.inverse()[0] if op.name == self.inverted else op


@planted("angle_signs", "rx")
class WrongSignOfRx(Inverts):
    inverted = "rx"


@planted("angle_signs", "ry")
class WrongSignOfRy(Inverts):
    inverted = "ry"


@planted("angle_signs", "rz")
class WrongSignOfRz(Inverts):
    inverted = "rz"


@planted("gates", "Wrong: rzz.")
class WrongSignOfRzz(Inverts):
    inverted = "rzz"


@planted("gates", "Wrong: cp.")
class LeavesCpUnbound(ChangesOps):
    def change(self, op, circuit):
        return op._replace(angles=(0.0,)) if op.name == "cp" else op


@planted("gates", "Wrong: ecr.")
class MirrorsEcr(ChangesOps):
    def change(self, op, circuit):
        return gate("ecr", op.qubits[::-1]) if op.name == "ecr" else op


@planted("large_angles", "Wrong: crx; cry; crz.")
class WrapsEveryAngleAt2Pi(ChangesAngles):
    def change(self, values):
        return (values + np.pi) % (2 * np.pi) - np.pi


@planted("special_angles")
class DropsTinyAngles(ChangesAngles):
    def change(self, values):
        return np.where(abs(values) < 1e-6, 0, values)


@planted("long_circuits")
class CutsLongCircuitsShort(Simulator):
    def run(self, batch):
        return super().run(batch.transformed(lambda circuit: circuit.with_ops(circuit.ops[:255])))


@planted("long_circuits")
class CancelsCxWhateverItsDirection(Simulator):
    def run(self, batch):
        ops = []
        for op in batch.circuit.ops:
            same = ops and (ops[-1].name, set(ops[-1].qubits)) == (op.name, set(op.qubits))
            ops = ops[:-1] if same and op.name in ("cx", "cy", "ecr") else [*ops, op]
        return super().run(batch.transformed(lambda circuit: circuit.with_ops(ops)))


@planted("states")
class ConjugatesStates(Simulator):
    def run(self, batch):
        return Result(super().run(batch).values.conj())


@planted("capabilities", "no run_pairs")
class ClaimsPairs(Simulator):
    capabilities = Capabilities(exact={"states"}, pairs=True)


@planted("gradients", "The gradient: ")
class GoesUphill(NativeBackend):
    def differentiable(self, *arguments):
        right = super().differentiable(*arguments)

        def linearised(weights, rows):
            values, pull_back = right.linearised(weights, rows)
            return values, lambda by_values: -pull_back(by_values)

        return SimpleNamespace(values=right.values, linearised=linearised)


@planted("seeds", "one seed gave different shots")
class IgnoresTheSeed(Simulator):
    def run(self, batch):
        return super().run(replace(batch, seed=None))


@planted("seeds", "two seeds gave the same shots")
class FixesTheSeed(Simulator):
    def run(self, batch):
        return super().run(replace(batch, seed=1))


@planted("fresh_shots")
class HasADefaultSeed(Simulator):
    def run(self, batch):
        return super().run(replace(batch, seed=batch.seed or 42))


@planted("shot_statistics")
class SeedsEachRow(Simulator):
    def run(self, batch):
        rows = [Simulator.run(self, batch.rows(k, k + 1)) for k in range(len(batch))]
        return Result.merged(rows, np.vstack)


@planted("shot_statistics", "very same")
class SeedsEachChunkOf128(Simulator):
    def run(self, batch):
        parts = [Simulator.run(self, batch.rows(k, k + 128)) for k in range(0, len(batch), 128)]
        return Result.merged(parts, np.vstack)


@planted("shot_order", "lie 1 apart")
class UnpacksCountsInOrder(ChangesSamples):
    def change(self, bits):
        return np.sort(bits, axis=1)


@planted("shot_order", "lie 8192 apart")
class RepeatsShotsPastItsCap(ChangesSamples):
    def change(self, bits):
        return bits[:, np.arange(bits.shape[1]) % 8192]


class Noisy(NoisyNativeBackend):
    def __init__(self):
        super().__init__(noise=NoiseModel(depolarizing_2q=0.01, readout=(0.01, 0.06)))


@planted("noise_model")
class SwapsTheReadoutErrors(Noisy):
    def channels(self, circuit):
        right = super().channels(circuit)
        return replace(right, readout=right.readout[:, ::-1])


@planted("noise_channels")
class RunsOtherNoiseThanItStates(Noisy):
    def run(self, batch):
        return NoisyNativeBackend(noise=NoiseModel(readout=(0.01, 0.06))).run(batch)


@planted("noisy_samples")
class SamplesWithoutReadoutError(Noisy):
    def run(self, batch):
        clean = NoisyNativeBackend(noise=NoiseModel(depolarizing_2q=0.01))
        return clean.run(batch) if batch.shots else super().run(batch)
