"""IBM Quantum's API, serving the SDK's device snapshots and holding jobs to its stated limits."""

import base64
import json
import time
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from ibm_quantum_schemas.executor.version_2_0 import models
from qiskit.circuit import ParameterExpression

from tests.cloud.standins.server import Refusal, StandIn

API_KEY = "made-up-ibm-key-4f1c9b7e"
CRN = "crn:v1:bluemix:public:quantum-computing:us-east:a/made-up:made-up::"
DEVICES = {f"ibm_{name}": name for name in ("manila", "fez", "brisbane", "miami")}
MAX_EXECUTIONS, JOBS_IN_A_WINDOW = 10_000_000, 5
_STATES = {"queued": "Queued", "done": "Completed", "failed": "Failed", "cancelled": "Cancelled"}
_FAILURES = {"failed": ("the fridge is warm", 9999), "stopped": ("RAN TOO LONG", 1305)}


def _encoded(part):
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")


ACCESS_TOKEN = f"{_encoded({'alg': 'HS256'})}.{_encoded({'iat': 0, 'exp': 2**33})}.bWFkZS11cA"


@cache
def _snapshot(device, kind):
    folder = Path(find_spec("qiskit_ibm_runtime").origin).parent / "fake_provider" / "backends"
    content = json.loads(next((folder / DEVICES[device]).glob(f"{kind}_*.json")).read_text())
    return content | {"backend_name": device}


def _rz(angles):
    return np.eye(2) * np.exp(0.5j * angles[:, None, None] * [-1, 1])


class IBMStandIn(StandIn):
    """``broken`` holds qubits whose couplers a new calibration has found dead.

    Each shot takes the snapshot's repetition delay, times ``slowness``. Bills are pending unless
    ``billing``. ``status`` is every device's; those in ``retired`` are no longer listed.
    """

    secrets = (API_KEY, ACCESS_TOKEN)
    polls_to_finish = 3  # the client asks twice for each look at a job

    def __init__(self):
        super().__init__()
        self.window, self.throttled, self.broken, self._times = 60.0, 0, set(), []
        self.slowness, self.billing = 1, True
        self.status, self.retired = "active", set()

    def backend(self, device="ibm_manila", **settings):
        return {"name": f"qiskit:{device}", "shots": 1000, "budget": {"seconds": 500}} | settings

    def environment(self):
        return {
            "QISKIT_IBM_TOKEN": API_KEY,
            "QISKIT_IBM_INSTANCE": CRN,
            "QISKIT_IBM_URL": f"{self.url}/experimental",  # the client rewrites any other URL
            "USAGE_DATA_OPT_OUT": "True",
        } | dict.fromkeys(["IAM_URL", "GLOBAL_SEARCH_URL", "GLOBAL_CATALOG_URL"], self.url)

    def routes(self):
        instance = {"crn": CRN, "name": "test", "service_plan_unique_id": "plan"}
        api = "/experimental"
        return {
            "POST /identity/token": self.log_in,
            "POST /v3/resources/search": lambda _: {
                "items": [instance | {"doc": {"extensions": {"on": True}}}]
            },
            "GET /plan": lambda _: {},
            f"GET {api}/backends": lambda _: {
                "devices": [{"name": name} for name in DEVICES.keys() - self.retired]
            },
            rf"GET {api}/backends/(\w+)/configuration": lambda _, name: _snapshot(name, "conf"),
            rf"GET {api}/backends/(\w+)/properties": lambda _, name: self.properties(name),
            rf"GET {api}/backends/\w+/status": lambda _: {
                "state": self.status != "offline",
                "status": self.status,
            },
            f"GET {api}/instances/usage": lambda _: {},
            f"POST {api}/jobs": self.submit,
            f"GET {api}/jobs": self.search,
            rf"GET {api}/jobs/(\w+)": lambda _, job_id: self.described(self.polled(job_id)),
            rf"GET {api}/jobs/(\w+)/results": self.results,
            rf"GET {api}/jobs/(\w+)/metrics": self.metrics,
            rf"POST {api}/jobs/(\w+)/cancel": self.cancel,
        }

    def log_in(self, request):
        if API_KEY.encode() not in request.body:
            raise Refusal(400, "unknown API key")
        return {"access_token": ACCESS_TOKEN}

    def authorise(self, request):
        if request.path.startswith("/experimental"):
            self.happen("request")
            if request.headers["Authorization"] != f"Bearer {ACCESS_TOKEN}":
                raise Refusal(401, "not logged in")

    def error(self, refusal, request):
        """As indiscreet as a service could be."""
        echo = f"{refusal.message}; got {request.headers['Authorization']} for {API_KEY}"
        return {}, {"errors": [{"message": echo}]}

    def properties(self, device):
        properties = _snapshot(device, "props")
        dead = {
            "parameters": [{"date": "2025-01-01", "name": "gate_error", "unit": "", "value": 1}]
        }
        gates = [
            gate | dead if gate["qubits"][1:] and self.broken & set(gate["qubits"]) else gate
            for gate in properties["gates"]
        ]
        return properties | {"gates": gates}

    def submit(self, request):
        self.happen("submit")
        self.require(self.status != "offline", "the device is offline")
        if sum(time.time() - at < self.window for at in self._times) >= JOBS_IN_A_WINDOW:
            self.throttled += 1
            raise Refusal(429, "too many jobs")
        body = json.loads(request.body)
        program = models.ParamsModel.model_validate(body.pop("params")).quantum_program
        body["circuits"] = program.circuits.to_python()
        programs = [
            self.checked(body["backend"], circuit, item.circuit_arguments.to_numpy())
            for circuit, item in zip(body["circuits"], program.items, strict=True)
        ]
        executions = program.shots * sum(rows for _, _, rows in programs)
        self.require(executions <= MAX_EXECUTIONS, "too many executions")
        body["echo"] = {
            name: getattr(program, name) for name in ("passthrough_data", "semantic_role")
        }
        job = self.accept("job{}".format, body["tags"][0], programs, program.shots, body)
        self._times.append(time.time())
        self.happen("accepted")
        return {"id": job.id, "backend": body["backend"]}

    def checked(self, device, circuit, values):
        self.require(np.isfinite(values).all(), "an angle is not finite")
        offered = {
            (gate["gate"], tuple(gate["qubits"]))
            for gate in self.properties(device)["gates"]
            if all(p["name"] != "gate_error" or p["value"] < 1 for p in gate["parameters"])
        }
        columns = dict(zip(circuit.parameters, values.T, strict=True))
        gates, measured = [], {}
        for step in circuit.data:
            qubits = tuple(circuit.find_bit(q).index for q in step.qubits)
            if step.name == "measure":
                measured[circuit.find_bit(step.clbits[0]).index] = qubits[0]
            elif step.name not in ("barrier", "delay"):
                self.require((step.name, qubits) in offered, f"no {step.name} on {qubits}")
                if step.params and isinstance(step.params[0], ParameterExpression):
                    gates.append((partial(_rz, columns[step.params[0]]), qubits))
                else:  # Qiskit's first qubit is the least significant
                    gates.append((step.operation.to_matrix(), qubits[::-1]))
        return gates, [measured[bit] for bit in sorted(measured)], len(values)

    def described(self, job):
        state = {"status": _STATES.get(job.state, "Cancelled")}
        if job.state in _FAILURES:
            state["reason"], state["reason_code"] = _FAILURES[job.state]
        return {
            "id": job.id,
            "backend": job.request["backend"],
            "program": {"id": job.request["program_id"]},
            "state": state,
        }

    def search(self, request):
        jobs = [self.described(j) for j in self.jobs.values() if j.tag in request.query["tags"]]
        return {"jobs": jobs if "sort" in request.query else jobs[::-1], "count": len(jobs)}

    def results(self, request, job_id):
        job = self.job(job_id)
        self.happen("results")
        if job.state != "done":
            return ""
        tensors = [
            models.CompressedTensorModel.from_numpy(self.measure(*program, job.shots))
            for program in job.programs
        ]
        data = [{"results": {"meas": tensor}, "metadata": {}} for tensor in tensors]
        return models.QuantumProgramResultModel(
            data=data, metadata={"chunk_timing": []}, **job.request["echo"]
        ).model_dump_json()

    def needs(self, job):
        microseconds = _snapshot(job.request["backend"], "conf")["default_rep_delay"]
        return self.slowness * (1 + int(job.circuits * job.shots * microseconds // 10**6))

    def outcome(self, job):
        return "stopped" if self.needs(job) > job.request["cost"] else super().outcome(job)

    def billed(self, job):
        """A job that fails has run, and one that is cancelled in the queue has not."""
        return 0 if job.state == "cancelled" else min(self.needs(job), job.request["cost"])

    def metrics(self, request, job_id):
        job = self.job(job_id)
        if job.state == "queued" or not self.billing:
            return {"usage": {"status": "pending", "qpu_charge_time_seconds": 0}}
        return {"usage": {"status": "complete", "qpu_charge_time_seconds": self.billed(job)}}
