"""Amazon Braket's API and S3, with small devices shaped like each provider's."""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from math import pi

import numpy as np
from braket.circuits import Gate

from tests.cloud.standins.server import Refusal, StandIn

KEY_ID, SECRET_KEY, SESSION_TOKEN = (
    "MADEUPKEYID0000",
    "made-up-aws-secret-93b1",
    "made-up-session-7",
)
BUCKET = "amazon-braket-test"
PROGRAM, PROGRAM_SET = "braket.ir.openqasm.program", "braket.ir.openqasm.program_set"
_GATES = {name.lower(): member for name, member in vars(Gate).items() if isinstance(member, type)}
_COMMON = ["h", "x", "y", "z", "s", "si", "v", "vi", "rx", "ry", "rz", "cnot", "cz", "swap"]
_CODES = {
    400: "ValidationException",
    403: "ExpiredTokenException",
    404: "ResourceNotFoundException",
    409: "ConflictException",
    429: "ThrottlingException",
}


def _header(name):
    return {"braketSchemaHeader": {"name": f"braket.{name}", "version": "1"}}


def _grid(rows, columns, first):
    cells = np.arange(first, first + rows * columns).reshape(rows, columns).tolist()
    return [pair for line in [*cells, *zip(*cells)] for pair in zip(line, line[1:])]  # noqa: B905


@dataclass
class Device:
    """With no ``couplers`` it is fully connected, and with no ``native`` gates a simulator."""

    arn: str
    schema: str
    qubits: range
    native: list = field(default_factory=list)
    couplers: list = field(default_factory=list)
    dead: list = field(default_factory=list)
    price: float | None = None
    shots: tuple = (1, 20_000)
    max_executables: int = 100
    max_total_shots: int = 200_000
    status: str = "ONLINE"

    def capabilities(self):
        own = {"version": ["1"], "supportedOperations": _COMMON, "supportedPragmas": ["verbatim"]}
        unit = "shot" if self.native else "minute"
        content = _header(f"device_schema.{self.schema}_device_capabilities") | {
            "service": {
                "executionWindows": [],
                "shotsRange": self.shots,
                "deviceCost": self.price and {"price": self.price, "unit": unit},
            },
            "action": {PROGRAM: own | {"actionType": PROGRAM}},
            "paradigm": {"qubitCount": len(self.qubits)},
            "deviceParameters": {},
        }
        if self.native:
            graph = {}
            for a, b in self.couplers:
                graph.setdefault(str(a), []).append(str(b))
            connectivity = {"fullyConnected": not graph, "connectivityGraph": graph}
            content["paradigm"] |= {"connectivity": connectivity, "nativeGateSet": self.native}
            content["action"][PROGRAM_SET] = {
                "version": ["1"],
                "actionType": PROGRAM_SET,
                "maximumExecutables": self.max_executables,
                "maximumTotalShots": self.max_total_shots,
            }
        return content | ({"standardized": self._calibration()} if self.couplers else {})

    def _calibration(self):
        def fidelity(name, value):
            return {"fidelityType": {"name": name}, "fidelity": value, "gateName": "CZ"}

        times = dict.fromkeys(["T1", "T2"], {"value": 1e-4, "unit": "S"})
        return {
            "oneQubitProperties": {
                q: times | {"oneQubitFidelity": [fidelity("READOUT", 0.98 - q / 2000)]}
                for q in self.qubits
            },
            "twoQubitProperties": {
                f"{a}-{b}": {"twoQubitGateFidelity": [fidelity("RB", 0.99 - 0.49 * is_dead)]}
                for a, b in self.couplers
                for is_dead in [(a, b) in self.dead]
            },
        }


def _devices():
    def qpu(name, schema, *rest, **more):
        return Device(f"arn:aws:braket:eu-north-1::device/qpu/{name}", schema, *rest, **more)

    sv1 = "arn:aws:braket:::device/quantum-simulator/amazon/sv1"
    grid, small = _grid(4, 5, 1), _grid(2, 3, 0)
    return {
        "iqm": qpu("iqm/A", "iqm.iqm", range(1, 21), ["cz", "prx"], grid, [(1, 2)], 0.00145),
        "rigetti": qpu("rigetti/B", "rigetti.rigetti", range(6), ["rx", "rz", "cz"], small),
        "ionq": qpu("ionq/C", "ionq.ionq", range(8), ["GPI", "GPI2", "ZZ"], shots=(100, 5000)),
        "xx": qpu("ionq/D", "ionq.ionq", range(6), ["prx", "xx", "rz"]),
        "iswap": qpu("rigetti/E", "rigetti.rigetti", range(6), ["rx", "rz", "iswap"], small),
        "sv1": Device(sv1, "simulators.gate_model_simulator", range(34), price=0.075),
    }


@lru_cache(maxsize=4096)
def _matrix(name, *angles):
    return _GATES[name](*angles).to_matrix()


class BraketStandIn(StandIn):
    """``failing_rows`` maps a task's number to the executables that fail in it."""

    secrets = (KEY_ID, SECRET_KEY, SESSION_TOKEN)

    def __init__(self):
        super().__init__()
        self.devices, self.failing_rows, self.key_id = _devices(), {}, KEY_ID

    def backend(self, device="iqm", **settings):
        name = f"braket:{self.devices[device].arn}"
        return {"name": name, "shots": 1000, "budget": {"shots": 10**8}} | settings

    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_SESSION_TOKEN": SESSION_TOKEN,
            "AWS_MAX_ATTEMPTS": "1",  # the client sleeps between its own attempts
            "AMZN_BRAKET_OUT_S3_BUCKET": BUCKET,
        }

    def routes(self):
        return {
            "GET /device/(.+)": self.describe_device,
            "POST /quantum-task": self.submit,
            "POST /quantum-tasks": self.search,
            "GET /quantum-task/(.+)": lambda _, arn: self.described(self.polled(arn)),
            "PUT /quantum-task/(.+)/cancel": self.cancel,
            f"GET /{BUCKET}/(.+)": self.read,
        }

    def authorise(self, request):
        self.happen("request")
        if f"Credential={self.key_id}/" not in request.headers["Authorization"]:
            raise Refusal(403, "unknown key")

    def error(self, refusal, request):
        """As indiscreet as a service could be."""
        if request.path.startswith(f"/{BUCKET}") and refusal.status == 404:
            return {}, "<Error><Code>NoSuchKey</Code></Error>"
        sent = [request.headers[name] for name in ("Authorization", "X-Amz-Security-Token")]
        code = _CODES.get(refusal.status, "InternalServiceException")
        return {"x-amzn-ErrorType": code}, {"message": f"{refusal.message}; got {sent}"}

    def device(self, arn):
        for device in self.devices.values():
            if device.arn == arn:
                return device
        raise Refusal(404, "no such device")

    def describe_device(self, request, arn):
        device = self.device(arn)
        return {
            "deviceType": "QPU" if device.native else "SIMULATOR",
            "deviceStatus": device.status,
            "deviceCapabilities": json.dumps(device.capabilities()),
        }

    def submit(self, request):
        self.happen("submit")
        body = json.loads(request.body)
        token = body["clientToken"]
        self.require(1 <= len(token) <= 64, "a token has 1 to 64 characters")
        job = next((job for job in self.jobs.values() if job.tag == token), None)
        if job is None:
            device, action = self.device(body["deviceArn"]), json.loads(body["action"])
            self.require(device.native or "programs" not in action, "no program sets here")
            programs = [self.checked(device, each) for each in action.get("programs", [action])]
            rows = sum(rows for _, _, rows in programs)
            shots, odd = divmod(body["shots"], rows)
            self.require(rows <= device.max_executables, "too many executables")
            self.require(body["shots"] <= device.max_total_shots, "too many shots in all")
            self.require(
                not odd and device.shots[0] <= shots <= device.shots[1], "shots out of range"
            )
            arn = "arn:aws:braket:eu-north-1:000000000000:quantum-task/task-{}".format
            job = self.accept(arn, token, programs, shots, body | {"action": action})
        self.happen("accepted")
        return {"quantumTaskArn": job.id}

    def checked(self, device, program):
        inputs = {name: np.atleast_1d(values) for name, values in program["inputs"].items()}
        rows = max(map(len, inputs.values()), default=1)
        verbatim = "#pragma braket verbatim\nbox{" in program["source"]
        allowed = [name.lower() for name in device.native] if verbatim else _COMMON
        gates, measured = [], []
        for line in re.findall(r"^(?!OPENQASM|input|bit|qubit)(.+);$", program["source"], re.M):
            qubits = [*map(int, re.findall(r"\$(\d+)" if verbatim else r"q\[(\d+)\]", line))]
            self.require(qubits and (not verbatim or set(qubits) <= set(device.qubits)), line)
            if "measure" in line:
                measured += qubits
                continue
            name, arguments = re.match(r"(\w+)(?:\((.*)\))?", line).groups()
            self.require(name in allowed, f"no gate {name}")
            if verbatim and device.couplers and len(qubits) == 2:
                alive = set(device.couplers) - set(device.dead)
                self.require(tuple(qubits) in alive, f"no coupler {qubits}")
            texts = arguments.split(", ") if arguments else []
            angles = np.broadcast_arrays(*[inputs[t] if t in inputs else float(t) for t in texts])
            if verbatim and name == "rx":
                self.require(np.isin(np.abs(angles), [pi / 2, pi]).all(), "rx has fixed angles")
            if texts and angles[0].ndim:
                gates.append(
                    (np.array([_matrix(name, *row) for row in np.transpose(angles)]), qubits)
                )
            else:
                gates.append((_matrix(name, *map(float, angles)), qubits))
        return gates, measured, rows

    def described(self, job):
        failed = job.state == "done" and job.number in self.failing_rows
        status = "COMPLETED" if job.state == "done" else job.state.upper()
        return {
            "quantumTaskArn": job.id,
            "status": "FAILED" if failed else status,
            "shots": job.request["shots"],
            "outputS3Bucket": job.request["outputS3Bucket"],
            "outputS3Directory": f"{job.request['outputS3KeyPrefix']}/task-{job.number}",
        } | ({"failureReason": "the fridge is warm"} if job.state == "failed" else {})

    def search(self, request):
        (wanted,) = json.loads(request.body)["filters"]
        jobs = [
            job for job in self.jobs.values() if job.request[wanted["name"]] in wanted["values"]
        ]
        return {"quantumTasks": [*map(self.described, jobs)]}

    def read(self, request, key):
        for job in self.jobs.values():
            directory = self.described(job)["outputS3Directory"]
            if key.startswith(f"{directory}/") and job.state == "done":
                if (name := key.removeprefix(f"{directory}/")) == "results.json":
                    self.happen("results")
                job.files = job.files or self.result_files(job)
                return job.files[name]
        raise Refusal(404)

    def result_files(self, job):
        action, device = job.request["action"], self.device(job.request["deviceArn"])
        about = {"id": job.id, "deviceId": device.arn}
        rows = iter(self.executables(job, device))
        if "programs" not in action:
            metadata = {"taskMetadata": about | {"shots": job.shots}}
            header = _header("task_result.gate_model_task_result")
            single = next(rows) | metadata | {"additionalMetadata": {"action": action}}
            return {"results.json": single | header}
        files = {}
        for k, (_, _, count) in enumerate(job.programs):
            names = [f"executables/{row}.json" for row in range(count)]
            files |= {f"programs/{k}/{name}": next(rows) for name in names}
            files[f"programs/{k}/source.json"] = action["programs"][k]
            files[f"programs/{k}/results.json"] = _header("task_result.program_result") | {
                "executableResults": names,
                "source": "source.json",
                "additionalMetadata": {},
            }
        files["metadata.json"] = (
            _header("task_result.program_set_task_metadata")
            | about
            | {
                "requestedShots": job.request["shots"],
                "successfulShots": job.request["shots"],
                "programMetadata": [{"executables": [{}] * count} for _, _, count in job.programs],
                "totalFailedExecutables": len(self.failing_rows.get(job.number, ())),
            }
        )
        files["results.json"] = _header("task_result.program_set_task_result") | {
            "programResults": [f"programs/{k}/results.json" for k in range(len(job.programs))],
            "taskMetadata": "metadata.json",
            "s3Location": [BUCKET, self.described(job)["outputS3Directory"]],
        }
        return files

    def executables(self, job, device):
        rows = [
            (index, measured, bits.astype(int))
            for gates, measured, count in job.programs
            for index, bits in enumerate(self.measure(gates, measured, count, job.shots))
        ]
        for number, (index, measured, bits) in enumerate(rows):
            if number in self.failing_rows.get(job.number, ()):
                why = {"failureReason": "a laser drifted", "retryable": True, "category": "DEVICE"}
                header = _header("task_result.program_set_executable_failure")
                yield header | {"inputsIndex": index, "failureMetadata": why}
                continue
            content = {"measurements": bits.tolist()}
            if "ionq" in device.arn:  # it reports rounded shares, not shots
                outcomes, counts = np.unique(bits, axis=0, return_counts=True)
                keys = ["".join(map(str, outcome)) for outcome in outcomes]
                shares = dict(zip(keys, (counts / job.shots).round(3), strict=True))
                content = {"measurementProbabilities": shares}
            header = _header("task_result.program_set_executable_result")
            yield header | content | {"inputsIndex": index, "measuredQubits": measured}
