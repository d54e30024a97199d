"""Sends tasks to a Braket device and fetches them."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, ClassVar

from botocore import exceptions as aws
from pydantic import Field, PositiveInt

from qfs.backends import (
    Answer,
    Capabilities,
    Device,
    JobFailed,
    Noise,
    Options,
    Placement,
    Price,
    Rates,
    Rejected,
    RemoteBackend,
)
from qfs.backends.routing import compiled
from qfs.circuits import Batch, Circuit
from qfs.circuits.hardware import in_rounds
from qfs.core.errors import BackendError, InputError, QfsError, UnsupportedError
from qfs.core.secrets import redacted
from qfs_braket import records
from qfs_braket.cloud.native import NativeGates
from qfs_braket.cloud.service import ARN, connect, translated
from qfs_braket.cloud.tasks import answer_from, program_set, single_program
from qfs_braket.convert import METHODS

# Journals hold placements in these gates, and name work by its gates. So a QPU takes them all.
_STORED_GATES = frozenset({"rz", "sx", "sxdg", "x", "cz"})
_CLOCK_ERROR = 3600  # seconds; AWS refuses requests from a clock that is 15 minutes off


class BraketCloudOptions(Options):
    """
    Parameters
    ----------
    profile, bucket : str, optional
        The AWS profile, and the S3 bucket for results. By default the SDK's own choices.
    region : str, optional
        Where a device runs whose ARN names no region, such as SV1. By default the profile's.
    verbatim : bool
        Choose qubits and native gates here where the device allows it. False lets the service
        compile, which rules out mitigation and ``copies``.
    task_fee : float
        US dollars for each task on a QPU. Devices state only the price of a shot. It can only be
        raised, so that a config cannot make a run look cheaper than it is.
    max_gates : int, optional
        The most gates in a circuit, where that differs from what AWS documents for the device.
    """

    profile: str | None = None
    bucket: str | None = None
    region: Annotated[str, Field(pattern=r"^[a-z]+(-[a-z]+)+-\d+$")] | None = None
    verbatim: bool = True
    task_fee: Annotated[float, Field(ge=records.TASK_FEE)] = records.TASK_FEE
    max_gates: PositiveInt | None = None


class BraketCloudBackend(RemoteBackend):
    Options: ClassVar[type[Options]] = BraketCloudOptions
    account_options: ClassVar[frozenset[str]] = frozenset(
        ("profile", "bucket", "region", "task_fee", "max_gates")
    )
    idempotent: ClassVar[bool] = True

    def __init__(
        self,
        device: str,
        noise: Noise = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(device, noise, options)
        self.session: Any = None
        self._elsewhere: dict[str, Any] = {}
        reply = self._open()
        self.status, self.is_qpu = reply["deviceStatus"], reply["deviceType"] == "QPU"
        self.record = record = json.loads(reply["deviceCapabilities"])
        if records.PROGRAM not in record.get("action", ()):
            raise UnsupportedError(f"{device} runs no gate circuits. Choose another device.")
        self.takes_sets = records.PROGRAM_SET in record["action"]
        self.native = None
        pragmas = record["action"][records.PROGRAM].get("supportedPragmas") or ()
        if records.is_qpu(record) and self.options.verbatim and "verbatim" in pragmas:
            _, couplers = records.connectivity_of(record)
            self.native = NativeGates.among(records.native_names(record), set(couplers))

    def _open(self) -> dict[str, Any]:
        arn, region = ARN.fullmatch(self.device), self.options.region
        if not arn or arn["kind"] != "device":
            raise InputError(
                f"{self.device!r} is not a device's ARN. One looks like "
                "arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet."
            )
        if arn["region"] and region not in (None, arn["region"]):
            raise InputError(f"{self.device} is not in {region}. Leave out the option `region`.")
        try:
            with translated():
                self.session = self._connect(arn["region"] or region)
                try:
                    return self.session.get_device(self.device)
                except self.session.braket_client.exceptions.ResourceNotFoundException:
                    cure = "" if arn["region"] else ", or set the option `region`, as to us-east-1"
                    raise Rejected(
                        f"it was not found in {self.session.region}. Check the ARN{cure}"
                    ) from None
        except (QfsError, ValueError, aws.BotoCoreError) as error:
            cause = redacted(str(error), self.secrets()).rstrip(".")
            cure = "" if isinstance(error, QfsError) else " Check the ARN and the AWS profile."
            raise BackendError(f"Could not open {self.device}: {cause}.{cure}") from None

    def _connect(self, region: str | None) -> Any:
        return connect(self.options.profile, region, self.options.bucket)

    def _session_for(self, handle: str) -> Any:
        """A task stays in the region that it was sent to, whichever is chosen later."""
        arn = ARN.fullmatch(handle)
        if not arn or (region := arn["region"]) == self.session.region:
            return self.session
        if region not in self._elsewhere:
            self._elsewhere[region] = self._connect(region)
        return self._elsewhere[region]

    @cached_property
    def description(self) -> Device | None:
        reply = {"deviceName": f"braket:{self.device}", "deviceCapabilities": self.record}
        try:
            return records.read_device(reply)
        except InputError:
            if self.native:
                raise
            return None  # a simulator, or a QPU that only the service can compile for

    @cached_property
    def capabilities(self) -> Capabilities:
        if self.native and self.description:
            gates = _STORED_GATES.union(self.description.gates, self.native.gates)
        else:
            supported = self.record["action"][records.PROGRAM]["supportedOperations"]
            methods = {name.lower() for name in supported}
            gates = frozenset(name for name, method in METHODS.items() if method in methods)
        limits = records.limits_of(self.record)
        return Capabilities(
            gates=gates,
            max_qubits=self.record["paradigm"]["qubitCount"],
            max_shots=limits.max_shots,
            min_shots=limits.min_shots or 1,
            max_gates=self.options.max_gates or limits.max_gates,
            quarter_turns=self.native is not None and self.native.quarter_turns,
            max_rows=limits.max_circuits,
            max_batches=limits.max_circuits or 1,
            min_executions=limits.min_executions or 0,
            max_executions=limits.max_executions,
            default_shots=min(1000, limits.max_shots or 1000),
            noisy=self.is_qpu,
            seeded=False,
            keeps_folds=bool(self.native) or not self.is_qpu,
            remote=True,
            paid=True,
        )

    def price(self, circuits: int, shots: int) -> Price:
        return self._rates.of_job(circuits, shots)

    @cached_property
    def _rates(self) -> Rates:
        return records.rates_of(self.record).model_copy(
            update={"usd_per_job": self.options.task_fee}
        )

    def availability(self) -> str | None:
        if not (self.is_qpu and (windows := records.windows_of(self.record))):
            return None
        return f"Tasks wait in the queue outside these hours: {'; '.join(windows)}."

    def compile(self, circuit: Circuit) -> Placement:
        if self.native and self.description:
            return compiled(circuit, self.description)
        return Placement.in_place(in_rounds(circuit) if self.is_qpu else circuit)

    def check(self, batch: Batch) -> None:
        if self.status == "OFFLINE":  # it may be back since it was opened
            with translated():
                self.status = self.session.get_device(self.device)["deviceStatus"]
        if self.status in ("OFFLINE", "RETIRED"):
            cure = "Choose" if self.status == "RETIRED" else "Try again later, or choose"
            raise UnsupportedError(
                f"{self.name!r} is {self.status.lower()}. {cure} another device."
            )
        layout = batch.circuit.layout
        if layout and self.chip and self.chip.error(batch.circuit, layout) == float("inf"):
            raise UnsupportedError(
                f"{self.name!r} has a broken qubit or coupler among {layout}, where this work "
                "began. Raise the backend's `trial` to begin again elsewhere."
            )

    def secrets(self) -> list[str]:
        try:
            found = self.session and self.session.boto_session.get_credentials()
            return list(found.get_frozen_credentials()[:3]) if found else []
        except (aws.BotoCoreError, aws.ClientError):
            return []  # none could be had, so none was sent

    def submit(self, batch: Batch, tag: str) -> str:
        return self.submit_together([batch], tag, None)

    def submit_together(self, batches: Sequence[Batch], tag: str, time_limit: float | None) -> str:
        if self.takes_sets:
            action = program_set(batches, self.native)
        else:
            action = single_program(batches[0], self.native)
        with translated():  # AwsDevice.run would discard the token
            return self.session.create_quantum_task(
                clientToken=tag,
                deviceArn=self.device,
                shots=sum(len(batch) * (batch.shots or 0) for batch in batches),
                outputS3Bucket=self.session.default_bucket(),
                outputS3KeyPrefix=f"qfs/{tag}",
                action=action,
            )

    def _task(self, handle: str) -> dict[str, Any]:
        with translated():
            return self._session_for(handle).get_quantum_task(handle)

    def is_accepted(self, handle: str) -> bool:
        return self._task(handle)["status"] in ("QUEUED", "RUNNING", "COMPLETED")

    def fetch(self, handle: str) -> Answer | None:
        task = self._task(handle)
        if task["status"] not in ("COMPLETED", "FAILED", "CANCELLED"):
            return None
        failure = JobFailed(task.get("failureReason") or f"it is {task['status'].lower()}")
        if task["status"] != "COMPLETED" and not self.takes_sets:
            raise failure
        with translated():
            s3 = self._session_for(handle).s3_client

            def read(key: str) -> dict[str, Any]:
                return json.load(s3.get_object(Bucket=task["outputS3Bucket"], Key=key)["Body"])

            try:  # a program set that failed may still hold good rows
                return answer_from(read, task)
            except s3.exceptions.NoSuchKey:
                if task["status"] == "COMPLETED":
                    raise Rejected(
                        f"The results of {handle} are gone from S3. Restore them, or drop the job "
                        "with `qfs jobs forget` to send it again."
                    ) from None
                raise failure from None

    def bill(self, handle: str) -> Price:
        """As the SDK's own cost tracker has it, a QPU task that fails or is cancelled is free."""
        free = self.is_qpu and self._task(handle)["status"] in ("FAILED", "CANCELLED")
        return Price(usd=0.0) if free else Price()

    def find(self, tag: str) -> list[str]:
        return self.find_since(tag, _CLOCK_ERROR)

    def find_since(self, tag: str, created: float) -> list[str]:
        since = f"{datetime.fromtimestamp(created - _CLOCK_ERROR, UTC):%Y-%m-%dT%H:%M:%SZ}"
        filters = [
            {"name": "deviceArn", "operator": "EQUAL", "values": [self.device]},
            {"name": "createdAt", "operator": "GTE", "values": [since]},
        ]
        search = self.session.braket_client.get_paginator("search_quantum_tasks")
        with translated():
            for page in search.paginate(filters=filters, PaginationConfig={"PageSize": 100}):
                for task in page["quantumTasks"]:
                    if tag in task["outputS3Directory"]:
                        return [task["quantumTaskArn"]]
        return []

    def cancel(self, handle: str) -> bool:
        with translated():
            session = self._session_for(handle)
            try:
                session.cancel_quantum_task(handle)
            except session.braket_client.exceptions.ConflictException:
                return False
        return self._task(handle)["status"] == "CANCELLED"  # one that is cancelling may complete
