"""Amazon Braket's API and S3. It serves real devices' records, and keeps their limits."""

import json
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property, lru_cache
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
_SIMULATOR_REGIONS = ("us-east-1", "us-west-1", "us-west-2", "eu-west-2")
_CODES = {
    400: "ValidationException",
    403: "ExpiredTokenException",
    404: "ResourceNotFoundException",
    409: "ConflictException",
    410: "DeviceRetiredException",
    424: "DeviceOfflineException",
    429: "ThrottlingException",
}


def _region(request):
    return request.headers["Authorization"].split("/")[2]


def _header(name):
    return {"braketSchemaHeader": {"name": f"braket.{name}", "version": "1"}}


@dataclass
class Device:
    """``max_gates`` is a limit that no record states. Tests may change ``record``."""

    arn: str
    text: str
    max_gates: int | None = None
    status: str = "ONLINE"

    @cached_property
    def record(self):
        return json.loads(self.text)

    @property
    def sets(self):
        return self.record["action"].get(PROGRAM_SET)

    @property
    def is_qpu(self):
        return "/qpu/" in self.arn

    @cached_property
    def graph(self):
        paradigm = self.record["paradigm"]
        labels = range(paradigm["qubitCount"])
        graph = paradigm["connectivity"]["connectivityGraph"] or dict.fromkeys(labels, labels)
        return {int(a): {*map(int, others)} for a, others in graph.items()}

    @cached_property
    def broken(self):
        """The qubits and the couplers, as sets of labels, that have a fidelity of one half."""
        calibration = self.record["standardized"]
        return {
            frozenset(map(int, labels.split("-")))
            for kind, key in [("one", "oneQubitFidelity"), ("two", "twoQubitGateFidelity")]
            for labels, part in calibration.get(f"{kind}QubitProperties", {}).items()
            if any(each["fidelity"] == 0.5 for each in part[key])
        }


def _ibex(forte):
    """There is no record of it at hand. This is Forte's form, with what is published of Ibex."""
    record = json.loads(forte) | _header("device_schema.aqt.aqt_device_capabilities")
    figures = {"mean_two_qubit_gate_fidelity": 98.16, "t1_s": 1.12, "t2_coherence_time_s": 0.16}
    record["provider"] = {
        "properties": {name: {"value": value, "uncertainty": 0} for name, value in figures.items()}
        | {"single_qubit_gate_fidelity": {}, "spam_fidelity_lower_bound": 99.78}
        | {"single_qubit_gate_duration_micros": 45, "two_qubit_gate_duration_micros": 335}
        | {"readout_time_micros": 1000, "updated_at": "2026-09-15T00:00:00"}
    }
    sets = {"maximumExecutables": 100, "maximumTotalShots": 10_000}
    record["action"][PROGRAM_SET] = sets | {"actionType": PROGRAM_SET, "version": ["1"]}
    record["paradigm"] |= {"qubitCount": 12, "nativeGateSet": ["prx", "xx", "rz"]}
    record["paradigm"]["connectivity"]["connectivityGraph"] = {}
    record["service"] |= {"shotsRange": [1, 2000], "deviceCost": {"price": 0.0235, "unit": "shot"}}
    one = {"oneQubitFidelity": [{"fidelity": 0.9997, "unit": "fraction"}]}
    record["standardized"] |= {
        "oneQubitProperties": dict.fromkeys(range(12), one),
        "twoQubitGateFidelity": [{"fidelity": 0.9816, "unit": "fraction"}],
        "readoutFidelity": [{"fidelity": 0.9978, "unit": "fraction"}],
        "twoQubitGateDuration": {"value": 335.0, "unit": "us"},
    }
    return json.dumps(record)


def _sv1(garnet):
    service = {"shotsRange": [0, 50_000], "deviceCost": {"price": 0.075, "unit": "minute"}}
    record = _header("device_schema.simulators.gate_model_simulator_device_capabilities") | {
        "service": service | {"executionWindows": []},
        "action": {PROGRAM: json.loads(garnet)["action"][PROGRAM]},
        "paradigm": {"qubitCount": 34},
        "deviceParameters": {},
    }
    return json.dumps(record)


@cache
def _records(folder):
    def read(name):
        return (folder / f"{name}.json").read_text(encoding="utf-8")

    garnet = read("iqm_garnet_device_capabilities")
    forte = read("ionq_forte_enterprise_device_capabilities")
    arn = "arn:aws:braket:{}::device/{}".format
    return {
        "garnet": (arn("eu-north-1", "qpu/iqm/Garnet"), garnet),
        "emerald": (
            arn("eu-north-1", "qpu/iqm/Emerald"),
            json.loads(read("emerald_properties_251106")),
        ),
        "cepheus": (
            arn("us-west-1", "qpu/rigetti/Cepheus-1-108Q"),
            read("rigetti_device_capabilities"),
        ),
        "forte": (arn("us-east-1", "qpu/ionq/Forte-Enterprise-1"), forte, 2000),
        "ibex": (arn("eu-north-1", "qpu/aqt/Ibex-Q1"), _ibex(forte)),
        "unknown gates": (arn("us-west-1", "qpu/made/up"), garnet.replace('"prx"', '"xy"')),
        "sv1": (arn("", "quantum-simulator/amazon/sv1"), _sv1(garnet)),
    }


@lru_cache(maxsize=4096)
def _matrix(name, *angles):
    return _GATES[name](*angles).to_matrix()


class BraketStandIn(StandIn):
    """Tasks are known by their number.

    ``failing_rows`` holds the executables that fail in each, and ``short_rows`` the shots that
    some of them have. A task is CREATED until it has been polled ``polls_to_queue`` times. With
    ``validates_late``, one with too many gates is taken, and then fails.
    """

    secrets = (KEY_ID, SECRET_KEY, SESSION_TOKEN)
    polls_to_queue, validates_late, max_bytes = 0, False, 5 * 10**6
    rx_takes_inputs = False  # nobody says whether it does on Rigetti

    def __init__(self, folder):
        super().__init__()
        self.devices = {name: Device(*facts) for name, facts in _records(folder).items()}
        self.failing_rows, self.short_rows, self.key_id = {}, {}, KEY_ID
        self.history, self.listed = [], 0  # tasks of earlier days; how many searches have given
        self.used = set()  # the qubits and couplers, as sets of labels

    def backend(self, device="garnet", **settings):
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
            "GET /quantum-task/(.+)": lambda *asked: self.described(self.polled(self.task(*asked))),
            "PUT /quantum-task/(.+)/cancel": lambda *asked: self.cancel(None, self.task(*asked)),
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
        content = {"message": f"{refusal.message}; got {sent}"}
        return {"x-amzn-ErrorType": code}, content | vars(refusal).get("details", {})

    def device(self, arn, request=None):
        region = request and _region(request)
        for device in self.devices.values():
            regions = [device.arn.split(":")[3]] if device.is_qpu else _SIMULATOR_REGIONS
            if device.arn == arn and region in (None, *regions):
                return device
        raise Refusal(404, "no such device")

    def task(self, request, arn):
        if arn.split(":")[3] != _region(request):
            raise Refusal(404, "no such task in this region")
        return arn

    def describe_device(self, request, arn):
        device = self.device(arn, request)
        changed = "record" in vars(device)
        return {
            "deviceName": arn.rpartition("/")[2],
            "deviceType": "QPU" if device.is_qpu else "SIMULATOR",
            "deviceStatus": device.status,
            "deviceCapabilities": json.dumps(device.record) if changed else device.text,
        }

    def submit(self, request):
        self.happen("submit")
        body = json.loads(request.body)
        token = body["clientToken"]
        self.require(1 <= len(token) <= 64, "a token has 1 to 64 characters")
        job = next((job for job in self.jobs.values() if job.tag == token), None)
        if job is None:
            device, action = self.device(body["deviceArn"], request), json.loads(body["action"])
            if device.status != "ONLINE":
                raise Refusal(424 if device.status == "OFFLINE" else 410, device.status)
            self.require(len(body["action"]) <= self.max_bytes, "the action is too large")
            self.require(device.sets or "programs" not in action, "no program sets here")
            programs = [self.checked(device, each) for each in action.get("programs", [action])]
            rows = sum(rows for _, _, rows in programs)
            shots, odd = divmod(body["shots"], rows)
            if sets := device.sets:
                self.require(rows <= sets["maximumExecutables"], "too many executables")
                self.require(body["shots"] <= sets["maximumTotalShots"], "too many shots in all")
            fewest, most = device.record["service"]["shotsRange"]
            self.require(not odd and max(fewest, 1) <= shots <= most, "shots out of range")
            self.check_gates(device, programs)
            arn = f"arn:aws:braket:{_region(request)}:000000000000:quantum-task/task-{{}}".format
            more = {"action": action, "createdAt": time.time()}
            job = self.accept(arn, token, programs, shots, body | more)
        self.happen("accepted")
        return {"quantumTaskArn": job.id}

    def check_gates(self, device, programs):
        failures = [
            {"programIndex": at, "errors": [f"{len(gates)} gates exceed {device.max_gates}"]}
            for at, (gates, _, _) in enumerate(programs)
            if len(gates) > (device.max_gates or np.inf)
        ]
        if failures and self.validates_late:
            self.failing.add(len(self.jobs))
        elif failures and device.sets:
            refusal = Refusal(400, "the program set is invalid")
            refusal.details = {"programSetValidationFailures": failures}
            raise refusal
        elif failures:
            raise Refusal(400, failures[0]["errors"][0])

    def checked(self, device, program):
        inputs = {name: np.atleast_1d(values) for name, values in program["inputs"].items()}
        rows = max(map(len, inputs.values()), default=1)
        verbatim = "#pragma braket verbatim\nbox{" in program["source"]
        allowed = device.record["action"][PROGRAM]["supportedOperations"]
        if verbatim:
            allowed = [name.lower() for name in device.record["paradigm"]["nativeGateSet"]]
        gates, measured = [], []
        for line in re.findall(r"^(?!OPENQASM|input|bit|qubit)(.+);$", program["source"], re.M):
            qubits = [*map(int, re.findall(r"\$(\d+)" if verbatim else r"q\[(\d+)\]", line))]
            self.require(qubits, line)
            if verbatim:
                self.require(device.graph.keys() >= set(qubits), f"no qubit in {line}")
                self.require(device.graph[qubits[0]] >= set(qubits[1:]), f"no coupler in {line}")
                self.used.add(frozenset(qubits))
            if "measure" in line:
                measured += qubits
                continue
            name, arguments = re.match(r"(\w+)(?:\((.*)\))?", line).groups()
            self.require(name in allowed, f"no gate {name}")
            texts = arguments.split(", ") if arguments else []
            angles = np.broadcast_arrays(*[inputs[t] if t in inputs else float(t) for t in texts])
            if verbatim and name == "rx":
                self.require(np.isin(np.abs(angles), [pi / 2, pi]).all(), "rx has fixed angles")
                self.require(self.rx_takes_inputs or texts[0] not in inputs, "rx takes no input")
            if verbatim and name == "xx":
                self.require((abs(angles[0] - pi / 4) <= pi / 4).all(), "xx is out of range")
            if texts and angles[0].ndim:
                gates.append(
                    (np.array([_matrix(name, *row) for row in np.transpose(angles)]), qubits)
                )
            else:
                gates.append((_matrix(name, *map(float, angles)), qubits))
        return gates, measured, rows

    def outcome(self, job):
        return super().outcome(job) if job.polls >= self.polls_to_queue else "queued"

    def described(self, job):
        status = "COMPLETED" if job.state == "done" else job.state.upper()
        if job.state == "done" and job.number in self.failing_rows:
            status = "FAILED"
        elif job.state == "queued" and job.polls < self.polls_to_queue:
            status = "CREATED"
        task = {
            "quantumTaskArn": job.id,
            "deviceArn": job.request["deviceArn"],
            "createdAt": datetime.fromtimestamp(job.request["createdAt"], UTC).isoformat(),
            "status": status,
            "shots": job.request["shots"],
            "outputS3Bucket": job.request["outputS3Bucket"],
            "outputS3Directory": f"{job.request['outputS3KeyPrefix']}/task-{job.number}",
        }
        if status == "COMPLETED":
            lost = sum(job.shots - kept for kept in self.short_rows.get(job.number, {}).values())
            task["numSuccessfulShots"] = task["shots"] - lost
        return task | ({"failureReason": "the fridge is warm"} if job.state == "failed" else {})

    def search(self, request):
        body, tasks = (
            json.loads(request.body),
            [*self.history, *map(self.described, self.jobs.values())],
        )
        for wanted in body["filters"]:
            name, (value,), read = wanted["name"], wanted["values"], datetime.fromisoformat
            if (name, wanted["operator"]) == ("createdAt", "GTE"):
                tasks = [task for task in tasks if read(task[name]) >= read(value)]
            else:
                self.require(wanted["operator"] == "EQUAL", f"no filter {wanted}")
                tasks = [task for task in tasks if task[name] == value]
        start = int(body.get("nextToken", 0))
        page = tasks[start : (stop := start + body.get("maxResults", 10))]
        self.listed += len(page)
        return {"quantumTasks": page} | ({"nextToken": str(stop)} if stop < len(tasks) else {})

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
            bits = bits[: self.short_rows.get(job.number, {}).get(number)]
            content = {"measurements": bits.tolist()}
            if "ionq" in device.arn:  # it reports rounded shares, not shots
                outcomes, counts = np.unique(bits, axis=0, return_counts=True)
                keys = ["".join(map(str, outcome)) for outcome in outcomes]
                shares = dict(zip(keys, (counts / len(bits)).round(3), strict=True))
                content = {"measurementProbabilities": shares}
            header = _header("task_result.program_set_executable_result")
            yield header | content | {"inputsIndex": index, "measuredQubits": measured}
