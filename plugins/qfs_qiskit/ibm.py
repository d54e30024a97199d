"""``qiskit:ibm_<device>``: IBM Quantum hardware, through qiskit-ibm-runtime."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field
from qiskit.primitives.containers import BindingsArray, SamplerPub
from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import QiskitRuntimeService, RuntimeJobV2, Sampler
from qiskit_ibm_runtime.accounts import AccountNotFoundError
from qiskit_ibm_runtime.exceptions import (
    RuntimeInvalidStateError,
    RuntimeJobFailureError,
    RuntimeJobMaxTimeoutError,
    RuntimeJobNotFound,
)
from requests import RequestException

from qfs.backends import Answer, JobFailed, Noise, Options, Price, Rejected, TryLater
from qfs.backends.schedule import written_out
from qfs.circuits import Batch, Result, Samples, Slot, gate, translate
from qfs.core.errors import BackendError, InputError, UnsupportedError
from qfs.core.secrets import redacted
from qfs_qiskit.compiling import DeviceCompiler
from qfs_qiskit.convert import on_chip
from qfs_qiskit.device import IBMQueue

_LONGEST_JOB = 3 * 3600
_STATUS_SECONDS = 10
_SAVE_A_KEY = (
    "Save a valid API key with QiskitRuntimeService.save_account, or set QISKIT_IBM_TOKEN."
)


class IBMOptions(Options):
    """``account`` names a saved account, and ``instance`` one of its instances.

    A job may take ``time_factor`` times its estimate and ten seconds more, if the budget allows.
    """

    account: str | None = None
    instance: str | None = None
    time_factor: Annotated[float, Field(ge=1, le=100)] = 2.0


class IBMBackend(IBMQueue):
    Options: ClassVar[type[Options]] = IBMOptions
    account_options: ClassVar[frozenset[str]] = frozenset(("account", "instance", "time_factor"))
    _status_time = float("-inf")

    def __init__(
        self,
        device: str,
        noise: Noise = None,
        options: Mapping[str, Any] | None = None,
        qpu: Any = None,
    ) -> None:
        super().__init__(device, noise, options)
        try:
            if qpu is None:
                account = {"name": self.options.account, "instance": self.options.instance}
                qpu = QiskitRuntimeService(**account).backend(device)
            self.qpu, self.service = qpu, qpu.service
            self.compiler = DeviceCompiler(self.qpu.target, f"qiskit:{device}")
        except AccountNotFoundError as error:
            raise InputError(
                f"No IBM Quantum account was found ({error.message}) {_SAVE_A_KEY} A fake device "
                f"such as qiskit:{device.replace('ibm_', 'fake_')} needs none."
            ) from None
        except QiskitBackendNotFoundError:
            raise InputError(
                f"This IBM Quantum account does not reach a device {device!r}, which may be "
                "retired. QiskitRuntimeService().backends() lists those that it does."
            ) from None
        except Exception as error:
            raise BackendError(
                f"Could not open qiskit:{device} ({redacted(str(error))}). Check the connection. "
                f"{_SAVE_A_KEY}"
            ) from None

    def _status(self) -> Any:
        """Each batch of a run is checked, so the answer is kept for a moment."""
        if time.monotonic() - self._status_time > _STATUS_SECONDS:
            with _translated():
                self._last_status, self._status_time = self.qpu.status(), time.monotonic()
        return self._last_status

    def availability(self) -> str | None:
        if (status := self._status()).operational and status.status_msg != "active":
            return f"{self.name} takes jobs, but runs none now: it is {status.status_msg!r}."
        return None

    def check(self, batch: Batch) -> None:
        if not (status := self._status()).operational:
            raise UnsupportedError(
                f"{self.name!r} takes no jobs: it is {status.status_msg or 'offline'}. Try later, "
                "or choose one of QiskitRuntimeService().backends(operational=True)."
            )
        try:
            self.compiler.check(batch.circuit)
        except UnsupportedError:
            raise UnsupportedError(
                f"{self.name!r} has no working gate for a circuit on the qubits "
                f"{batch.circuit.layout}. If it was recalibrated since this work began, raise the "
                "backend's `trial` to begin again elsewhere."
            ) from None

    def secrets(self) -> list[str]:
        return [self.service.active_account()["token"]]

    def time_margin(self, seconds: float) -> float:
        return min(self.options.time_factor * seconds + 10, _LONGEST_JOB) - seconds

    def submit(self, batch: Batch, tag: str) -> str:
        return self.submit_together([batch], tag, None)

    def submit_together(self, batches: Sequence[Batch], tag: str, time_limit: float | None) -> str:
        sampler = Sampler(mode=self.qpu)
        sampler.options.environment.job_tags = [tag]
        sampler.options.max_execution_time = None if time_limit is None else int(time_limit)
        # Only calibrations come without it, and their qubits wait nowhere but in the state 0.
        if sequence := next(filter(None, (batch.circuit.decoupling for batch in batches)), None):
            decoupling = sampler.options.dynamical_decoupling
            decoupling.enable, decoupling.sequence_type = True, sequence
            decoupling.scheduling_method, decoupling.skip_reset_qubits = "alap", True
        pubs = [self._pub(batch) for batch in batches]
        with _translated(sending=True):
            return sampler.run(pubs, shots=batches[0].shots).job_id()

    def _pub(self, batch: Batch) -> SamplerPub:
        assert isinstance(batch.measurement, Samples)
        circuit, table = batch.circuit, batch.values
        if not circuit.n_columns:  # the client would run it once, however many rows there are
            circuit = circuit.with_ops([gate("rz", 0, Slot(0)), *circuit.ops])
            table = np.zeros((len(batch), 1))
        if circuit.decoupling:  # the client leaves out a sequence that fills its wait exactly
            full = [wait for wait in self.waits(circuit) if not wait.seconds]
            circuit = translate(written_out(circuit, full), self.compiler.gates)
        built, _ = on_chip(circuit, self.compiler.target.num_qubits, batch.measurement.qubits)
        used = tuple(built.parameters)
        return SamplerPub(built, BindingsArray({used: table[:, [slot.index for slot in used]]}))

    def fetch(self, handle: str) -> Answer | None:
        with _translated():
            job = self.service.job(handle)
            status = job.status()
            if status in ("ERROR", "CANCELLED"):
                raise JobFailed(_why_it_failed(job))
            if status != "DONE":
                return None
            if (pubs := job.result()) is None:
                raise TryLater(f"IBM Quantum has not released the results of {handle}.")
            bits = [pub.data.meas.to_bool_array(order="little") for pub in pubs]
        return Answer([Result(array.view(np.uint8)) for array in bits])

    def bill(self, handle: str) -> Price | None:
        with _translated():
            usage = self.service.job(handle).metrics().get("usage", {})
        if usage.get("status", "pending") == "pending":
            return None
        return Price(seconds=usage.get("qpu_charge_time_seconds"))

    def find(self, tag: str) -> list[str]:
        with _translated():
            jobs = self.service.jobs(limit=20, job_tags=[tag], descending=False)
            return [job.job_id() for job in jobs if len(jobs) == 1 or job.status() != "CANCELLED"]

    def cancel(self, handle: str) -> bool:
        with _translated():
            try:
                self.service.job(handle).cancel()
            except RuntimeInvalidStateError:
                return False
        return True


def _why_it_failed(job: RuntimeJobV2) -> str:
    try:
        with suppress(RuntimeJobFailureError, RuntimeInvalidStateError):
            job.result()
    except RuntimeJobMaxTimeoutError:
        return (
            "it was stopped at its time limit; leave more room in the budget's `seconds`, or "
            "raise the option `time_factor`"
        )
    return " ".join((job.error_message() or "it was cancelled").split())


@contextmanager
def _translated(sending: bool = False) -> Iterator[None]:
    """Sort the client's errors by the HTTP error beneath them, which it wraps in many ways."""
    try:
        yield
    except RuntimeJobNotFound as error:
        raise Rejected(
            f"{error.message}. Use the account that sent it, or drop it with `qfs jobs forget`."
        ) from None
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, RequestException):
            cause = cause.__context__
        if cause is None:
            raise
        status = 500 if cause.response is None else cause.response.status_code
        if status in (401, 403):
            raise Rejected(
                f"IBM Quantum refused the credentials ({error}). {_SAVE_A_KEY}"
            ) from None
        if status == 429 or (status >= 500 and not sending):
            raise TryLater(f"IBM Quantum is busy or out of reach ({error}).") from None
        if status < 500:
            raise Rejected(f"IBM Quantum refused the request ({error}).") from None
        raise
