"""Sends tasks to a Braket device and fetches them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, Any, ClassVar

import boto3
from botocore import exceptions as aws
from braket.aws import AwsDevice, AwsSession
from pydantic import Field

from qfs.backends import (
    Answer,
    Capabilities,
    Chip,
    JobFailed,
    NoiseModel,
    Options,
    Placement,
    Price,
    Rejected,
    RemoteBackend,
    TryLater,
)
from qfs.circuits import Batch, Circuit
from qfs.core.errors import BackendError, InputError, QfsError, UnsupportedError
from qfs.core.secrets import redacted
from qfs_braket.cloud.device import chip_of, listed_couplers
from qfs_braket.cloud.native import PULSE_GATES, NativeGates, compiled
from qfs_braket.cloud.tasks import answer_from, program_set, single_program
from qfs_braket.convert import METHODS

_ARN = re.compile(r"arn:aws[a-z-]*:braket:(?P<region>[a-z0-9-]*):\d*:device/[\w./-]+")
_PROGRAM, _PROGRAM_SET = "braket.ir.openqasm.program", "braket.ir.openqasm.program_set"
_BUSY = ("ThrottlingException", "ServiceQuotaExceededException", "SlowDown")
_TASK_FEE = 0.30
_LOG_IN = "Set or renew your AWS credentials, with `aws configure` or `aws sso login`."


class BraketCloudOptions(Options):
    """
    Parameters
    ----------
    profile, bucket : str, optional
        The AWS profile, and the S3 bucket for results. By default the SDK's own choices.
    verbatim : bool
        Choose qubits and native gates here where the device allows it. False lets the service
        compile, which rules out mitigation and ``copies``.
    task_fee : float
        US dollars for each task on a QPU. Devices state only the price of a shot. It can only be
        raised, so that a config cannot make a run look cheaper than it is.
    """

    profile: str | None = None
    bucket: str | None = None
    verbatim: bool = True
    task_fee: Annotated[float, Field(ge=_TASK_FEE)] = _TASK_FEE


class BraketCloudBackend(RemoteBackend):
    Options: ClassVar[type[Options]] = BraketCloudOptions
    account_options: ClassVar[frozenset[str]] = frozenset(("profile", "bucket", "task_fee"))
    idempotent: ClassVar[bool] = True

    def __init__(
        self,
        device: str,
        noise: NoiseModel | str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(device, noise, options)
        self.session: Any = None
        self.aws_device = self._open()
        self.properties = properties = self.aws_device.properties
        if properties is None or _PROGRAM not in properties.action:
            raise UnsupportedError(f"{device} runs no gate circuits. Choose another device.")
        self.is_qpu = self.aws_device.type == "QPU"
        self.sets = properties.action.get(_PROGRAM_SET)
        self.native = None
        pragmas = properties.action[_PROGRAM].supportedPragmas or ()
        if self.is_qpu and self.options.verbatim and "verbatim" in pragmas:
            names = properties.paradigm.nativeGateSet
            self.native = NativeGates.among(names, listed_couplers(properties))

    def _open(self) -> AwsDevice:
        if not (arn := _ARN.fullmatch(self.device)):
            raise InputError(
                f"{self.device!r} is not a device's ARN. One looks like "
                "arn:aws:braket:eu-north-1::device/qpu/iqm/Garnet."
            )
        try:
            with _translated():
                profile = self.options.profile
                region = arn["region"] or boto3.Session(profile_name=profile).region_name
                boto = boto3.Session(profile_name=profile, region_name=region or "us-east-1")
                self.session = AwsSession(boto, default_bucket=self.options.bucket)
                return AwsDevice(self.device, self.session)
        except (QfsError, ValueError, aws.BotoCoreError) as error:
            cause = redacted(str(error), self.secrets()).rstrip(".")
            cure = "" if isinstance(error, QfsError) else " Check the ARN and the AWS profile."
            raise BackendError(f"Could not open {self.device}: {cause}.{cure}") from None

    @cached_property
    def capabilities(self) -> Capabilities:
        supported = {name.lower() for name in self.properties.action[_PROGRAM].supportedOperations}
        gates = frozenset(name for name, method in METHODS.items() if method in supported)
        fewest_shots, most_shots = self.properties.service.shotsRange
        most_circuits = self.sets.maximumExecutables if self.sets else 1
        return Capabilities(
            gates=PULSE_GATES if self.native else gates,
            max_qubits=self.properties.paradigm.qubitCount,
            max_shots=most_shots,
            min_shots=fewest_shots,
            max_rows=most_circuits,
            max_batches=most_circuits,
            min_executions=(self.sets and self.sets.minimumTotalShots) or 0,
            max_executions=self.sets.maximumTotalShots if self.sets else None,
            default_shots=min(1000, most_shots),
            noisy=self.is_qpu,
            seeded=False,
            keeps_folds=bool(self.native) or not self.is_qpu,
            remote=True,
            paid=True,
        )

    @cached_property
    def chip(self) -> Chip | None:
        return chip_of(self.properties) if self.native else None

    def price(self, circuits: int, shots: int) -> Price:
        """Simulators are billed by the minute, and nothing says how many a task will take."""
        cost = self.properties.service.deviceCost
        if cost is None or cost.unit != "shot" or not cost.price:
            return Price()
        return Price(usd=self.options.task_fee + cost.price * circuits * shots)

    def compile(self, circuit: Circuit) -> Placement:
        return compiled(circuit, self.chip) if self.chip else Placement.in_place(circuit)

    def check(self, batch: Batch) -> None:
        if self.aws_device.status == "RETIRED":
            raise UnsupportedError(f"{self.name!r} is retired. Choose another device.")
        if self.chip and self.chip.error(batch.circuit, batch.circuit.layout or ()) == float("inf"):
            raise UnsupportedError(
                f"{self.name!r} has lost a qubit or coupler among {batch.circuit.layout}, where "
                "this work began. Raise the backend's `trial` to begin again elsewhere."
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
        if self.sets:
            action = program_set(batches, self.native)
        else:
            action = single_program(batches[0], self.native)
        with _translated():  # AwsDevice.run would discard the token
            return self.session.create_quantum_task(
                clientToken=tag,
                deviceArn=self.device,
                shots=sum(len(batch) * (batch.shots or 0) for batch in batches),
                outputS3Bucket=self.session.default_bucket(),
                outputS3KeyPrefix=f"qfs/{tag}",
                action=action,
            )

    def fetch(self, handle: str) -> Answer | None:
        with _translated():
            task = self.session.get_quantum_task(handle)
            if task["status"] not in ("COMPLETED", "FAILED", "CANCELLED"):
                return None
            failure = JobFailed(task.get("failureReason") or f"it is {task['status'].lower()}")
            if task["status"] != "COMPLETED" and not self.sets:
                raise failure
            s3 = self.session.s3_client

            def read(key: str) -> dict[str, Any]:
                return json.load(s3.get_object(Bucket=task["outputS3Bucket"], Key=key)["Body"])

            try:  # a program set that failed may still hold good rows
                return answer_from(read, task["outputS3Directory"], task["shots"])
            except s3.exceptions.NoSuchKey:
                if task["status"] == "COMPLETED":
                    raise Rejected(
                        f"The results of {handle} are gone from S3. Restore them, or drop the job "
                        "with `qfs jobs forget` to send it again."
                    ) from None
                raise failure from None

    def bill(self, handle: str) -> Price:
        """As the SDK's own cost tracker has it, a QPU task that fails or is cancelled is free."""
        with _translated():
            free = self.is_qpu and self._status(handle) in ("FAILED", "CANCELLED")
        return Price(usd=0.0) if free else Price()

    def _status(self, handle: str) -> str:
        return self.session.get_quantum_task(handle)["status"]

    def find(self, tag: str) -> list[str]:
        search = self.session.braket_client.get_paginator("search_quantum_tasks")
        on_device = {"name": "deviceArn", "operator": "EQUAL", "values": [self.device]}
        with _translated():
            for page in search.paginate(filters=[on_device]):
                for task in page["quantumTasks"]:
                    if tag in task["outputS3Directory"]:
                        return [task["quantumTaskArn"]]
        return []

    def cancel(self, handle: str) -> bool:
        with _translated():
            try:
                self.session.cancel_quantum_task(handle)
            except self.session.braket_client.exceptions.ConflictException:
                return False
            return self._status(handle) == "CANCELLED"  # one that is cancelling may yet complete


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except aws.ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        if status == 429 or status >= 500 or error.response["Error"].get("Code") in _BUSY:
            raise TryLater(f"Amazon Braket is busy ({error}).") from None
        cure = f" {_LOG_IN}" if status in (401, 403) or "Expired" in str(error) else ""
        raise Rejected(f"Amazon Braket refused the request ({error}).{cure}") from None
    except (aws.ConnectionError, aws.HTTPClientError, aws.IncompleteReadError) as error:
        raise TryLater(f"Amazon Braket is out of reach ({error}).") from None
    except (aws.NoCredentialsError, aws.TokenRetrievalError, aws.SSOError) as error:
        raise Rejected(f"{error}. {_LOG_IN}") from None
