"""What the stand-in services share: a server on loopback, a queue, and faults to inject."""

import json
import os
import re
import threading
import traceback
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qs, unquote, urlsplit

from tests.cloud.guard import loopback
from tests.cloud.standins.simulator import sample


class Refusal(Exception):
    """Answer with this HTTP status."""

    def __init__(self, status, message="injected"):
        self.status, self.message = status, message


class HangUp(Exception):
    """Close the connection without an answer."""


@dataclass
class Job:
    """``programs`` holds, for each circuit, its gates, measured qubits and number of rows."""

    id: str
    number: int
    tag: str
    programs: list
    shots: int
    request: dict
    state: str = "queued"
    polls: int = 0
    files: dict = field(default_factory=dict)

    @property
    def circuits(self):
        return sum(rows for _, _, rows in self.programs)


class StandIn:
    """Subclasses give ``routes``, ``environment``, ``authorise`` and ``error``.

    Jobs whose number is in ``stuck`` never end, and those in ``failing`` fail.
    """

    polls_to_finish, state_once_cancelled = 1, "cancelled"

    def __init__(self):
        self.jobs, self.stuck, self.failing = {}, set(), set()
        self.violations, self.gate_error, self.reads_badly = [], 0.0, False
        self._faults, self._seen, self._lock = [], Counter(), threading.RLock()

    def inject(self, event, effect, after=0, times=1):
        """Raise or call ``effect`` at "request", "submit", "accepted", "poll" or "results"."""
        first = self._seen[event] + after
        self._faults.append((event, range(first, first + times), effect))

    def heal(self):
        self._faults, self.stuck, self.failing = [], set(), set()

    def happen(self, event):
        number = self._seen[event]
        self._seen[event] += 1
        for wanted, numbers, effect in self._faults:
            if wanted == event and number in numbers:
                if isinstance(effect, Exception):
                    raise effect
                effect()

    def require(self, condition, rule):
        if not condition:
            self.violations.append(rule)
            raise Refusal(400, rule)

    def accept(self, make_id, *content):
        job = Job(make_id(len(self.jobs)), len(self.jobs), *content)
        self.jobs[job.id] = job
        return job

    def job(self, job_id):
        if job_id not in self.jobs:
            raise Refusal(404, "no such job")
        return self.jobs[job_id]

    def polled(self, job_id):
        job = self.job(job_id)
        self.happen("poll")
        job.polls += 1
        due = job.polls >= self.polls_to_finish and job.number not in self.stuck
        if job.state == "queued" and due:
            job.state = self.outcome(job)
        return job

    def outcome(self, job):
        return "failed" if job.number in self.failing else "done"

    def measure(self, gates, measured, rows, shots):
        def readout(qubit):
            return (0.02 + 0.01 * (qubit % 3), 0.04 + 0.02 * (qubit % 5))

        noise = (self.gate_error, readout) if self.reads_badly else (self.gate_error,)
        return sample(gates, measured, rows, shots, *noise)

    def cancel(self, request, job_id):
        job = self.job(job_id)
        if job.state != "queued":
            raise Refusal(409, "too late")
        job.state = self.state_once_cancelled
        return {"cancellationStatus": "CANCELLING"}

    @property
    def counted(self):
        """Circuits, shots and jobs that were accepted and not cancelled."""
        jobs = [job for job in self.jobs.values() if job.state != "cancelled"]
        return sum(j.circuits for j in jobs), sum(j.circuits * j.shots for j in jobs), len(jobs)

    @contextmanager
    def running(self, home):
        """Serve, with the vendor's client pointed here and no real account in sight."""
        loopback.install()
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.service, self.url = self, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        vendors = ("AWS_", "AMZN_", "BRAKET_", "QISKIT_IBM", "QISKIT_FUNC", "IBM_", "GLOBAL_")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(vendors)}
        own = {"HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true", **self.environment()}
        try:
            with mock.patch.dict(os.environ, kept | own, clear=True):
                yield self
        finally:
            server.shutdown()
            server.server_close()

    def respond(self, request):
        with self._lock:
            try:
                self.authorise(request)
                for route, handler in self.routes().items():
                    if match := re.fullmatch(route, f"{request.method} {request.path}"):
                        return 200, {}, handler(request, *map(unquote, match.groups()))
                self.require(False, f"no route for {request.method} {request.path}")
            except Refusal as refusal:
                return refusal.status, *self.error(refusal, request)
            except HangUp:
                raise
            except Exception:
                self.violations.append(traceback.format_exc())
                return 400, {}, {}


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def handle(self):
        with suppress(ConnectionError, HangUp):
            super().handle()

    def do_GET(self):
        url = urlsplit(self.path)
        request = SimpleNamespace(
            method=self.command,
            path=url.path,
            query=parse_qs(url.query),
            headers=self.headers,
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        status, headers, content = self.server.service.respond(request)
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        own = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (own | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
