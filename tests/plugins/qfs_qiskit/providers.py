"""Providers' devices as the adapter meets them. They simulate with Qiskit's own ``Statevector``."""

import numpy as np
from qiskit.circuit import Measure, Parameter
from qiskit.circuit.library import CZGate, RGate, RXXGate, RZGate
from qiskit.providers import BackendV2, JobStatus, JobV1, Options
from qiskit.quantum_info import Statevector
from qiskit.result import Result
from qiskit.transpiler import Target


def chain(n_qubits=4):
    """As IQM's: r and cz, each pair listed in one order, and no error rates."""
    target, each = Target(num_qubits=n_qubits), {(q,): None for q in range(n_qubits)}
    target.add_instruction(RGate(Parameter("t"), Parameter("p")), each)
    target.add_instruction(CZGate(), {(q + 1, q): None for q in range(n_qubits - 1)})
    target.add_instruction(Measure(), each)
    return target


def trap(n_qubits=4):
    """As AQT's: every gate on all qubits."""
    target = Target(num_qubits=n_qubits)
    t, p = Parameter("t"), Parameter("p")
    for operation in (RZGate(t), RGate(t, p), RXXGate(t), Measure()):
        target.add_instruction(operation)
    return target


class Job(JobV1):
    def __init__(self, job_id, experiments):
        super().__init__(None, job_id)
        self.experiments, self.state = experiments, JobStatus.DONE

    def submit(self):
        raise NotImplementedError

    def status(self):
        return self.state

    def cancel(self):
        self.state = JobStatus.CANCELLED

    def result(self):
        if self.state != JobStatus.DONE:
            raise RuntimeError("the fridge is warm")
        return Result.from_dict({"job_id": self.job_id(), "results": self.experiments})


class Lab(BackendV2):
    """It gives counts alone, and takes only what its target lists. ``tilt`` spoils qubit 0."""

    MAX_SHOTS = 2000
    max_circuits = 4

    def __init__(self, target=None, tilt=0.0):
        super().__init__(name="lab")
        self._chip, self.tilt, self.jobs = target or chain(), tilt, {}

    @property
    def target(self):
        return self._chip

    @classmethod
    def _default_options(cls):
        return Options(shots=100)

    def run(self, circuits, shots, lost=0):
        assert len(circuits) <= self.max_circuits and shots <= self.MAX_SHOTS
        job_id = f"job-{len(self.jobs)}"
        self.jobs[job_id] = Job(job_id, [self._experiment(c, shots - lost) for c in circuits])
        return self.jobs[job_id]

    def _experiment(self, circuit, shots):
        measured = {}
        for step in circuit.data:
            on = tuple(circuit.find_bit(q).index for q in step.qubits)
            assert step.name == "barrier" or self.target.instruction_supported(step.name, on), step
            if step.name == "measure":
                measured[circuit.find_bit(step.clbits[0]).index] = on[0]
            elif step.name in ("r", "rxx"):
                assert 0 <= step.params[0] <= np.pi / len(on)
        bare = circuit.remove_final_measurements(inplace=False)
        bare.rx(self.tilt, 0)
        chances = Statevector(bare).probabilities([measured[bit] for bit in sorted(measured)])
        drawn = np.random.default_rng(len(self.jobs)).multinomial(shots, chances.round(12))
        counts = {hex(outcome): int(count) for outcome, count in enumerate(drawn) if count}
        return {"shots": shots, "success": True, "data": {"counts": counts}}


class Cloud(Lab):
    """Its jobs outlive the object, in ``jobs``, and begin in the state ``arriving``."""

    arriving = JobStatus.DONE

    def __init__(self, jobs, target=None, url="http://127.0.0.1/north"):
        super().__init__(target)
        self.jobs, self.url = jobs, url

    def run(self, circuits, **options):
        job = super().run(circuits, **options)
        job.state = self.arriving
        return job

    def retrieve_job(self, job_id):
        return self.jobs[job_id]
