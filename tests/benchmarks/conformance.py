"""Runs the conformance suite on every sound backend, on 20 seeds. Exits with 1 on a failure.

``python tests/benchmarks/conformance.py [--seeds N] [WORD...]`` takes the backends whose names hold
one of the words. One that takes no seed draws afresh each time. "Bounds" counts the limits that a
run sets on sampled values; times the chance that one is passed by luck, it bounds the false alarms.
The checks of a queue's jobs judge no shots, so they are run with the first seed alone.
"""

import argparse
import hashlib
import importlib
import logging
import os
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))

import qfs  # noqa: E402
from qfs.cli.new_plugin import write_plugin  # noqa: E402
from qfs.execution.remote import waiting  # noqa: E402
from qfs.testing import CHECKS, examine, job_checks, judging, shot_checks  # noqa: E402
from tests.cloud.guard import loopback  # noqa: E402
from tests.plugins.simulators import EVERY  # noqa: E402
from tests.testing.sound import Machine  # noqa: E402

NOISE = {"depolarizing_1q": 0.001, "depolarizing_2q": 0.01, "amplitude_damping": 0.002}
NOISE |= {"readout": [0.01, 0.03]}
PROFILES = ["ibm_heron", "iqm_garnet", "rigetti_cepheus", "ionq_forte", "aqt_ibex"]
BY_SEED = [name for name, check in CHECKS.items() if check.__module__ != job_checks.__name__]
BUDGET = {"budget": {"shots": 10**10}}


@contextmanager
def template(remote, home):
    name = "far" if remote else "near"
    write_plugin(name, home, remote)
    sys.path.append(str(home / name))
    qfs.register(importlib.import_module(f"qfs_{name}"))
    if not remote:
        yield {"name": name}
        return
    with mock.patch("qfs_far.service.SECONDS_IN_QUEUE", 0.01):
        yield {"name": name, "options": {"folder": str(home / "jobs")}} | BUDGET


@contextmanager
def stand_in(vendor, device, home):
    from tests.cloud.standins import braket, ibm, simulator

    if vendor == "ibm":
        service, limit = ibm.IBMStandIn(), mock.patch("qfs_qiskit.device.RATE_LIMIT", None)
        service.window, answers, results = 0, {}, service.results
        service.results = lambda request, job: answers.setdefault(job, results(request, job))
    else:
        service, limit = braket.BraketStandIn(ROOT.parent / "shared/data/devices"), nullcontext()
    # A stand-in repeats its draws for a circuit, which the suite would rightly fail.
    salted = SimpleNamespace(sha256=lambda data: hashlib.sha256(data + os.urandom(8)))
    with service.running(home), limit, mock.patch.object(simulator, "hashlib", salted):
        yield service.backend(device) | BUDGET
    assert not service.violations, service.violations


def foreign(make, home):
    return nullcontext({"name": make()})


def generic_backend():
    from qiskit.providers.fake_provider import GenericBackendV2

    return GenericBackendV2(5, coupling_map=[[q, q + 1] for q in range(4)], seed=1)


def noisy_aer():
    from qiskit_aer import AerSimulator, noise

    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.depolarizing_error(0.01, 2), "cx")
    model.add_all_qubit_readout_error([[0.99, 0.01], [0.03, 0.97]])
    return AerSimulator(noise_model=model)


def pennylane_device():
    import pennylane

    return pennylane.device("default.qubit", wires=list("abcde"))


PLAIN = {"reference": {"name": "reference"}} | EVERY
PLAIN |= {
    f"{name} with noise": {"name": name, "noise": NOISE}
    for name in ("native", "qiskit:aer", "pennylane:default.mixed", "braket:local_dm")
}
PLAIN |= {f"qiskit:fake_{name}": {"name": f"qiskit:fake_{name}"} for name in ("manila", "fez")}
PLAIN |= {"native as fake_brisbane": {"noise": "qiskit:fake_brisbane"}}
PLAIN |= {f"profile:{name}": {"noise": f"profile:{name}"} for name in PROFILES}
PLAIN |= {"the tests' machine": {"name": Machine()} | BUDGET}
BACKENDS = {name: lambda home, given=given: nullcontext(given) for name, given in PLAIN.items()}
BACKENDS |= {
    "template": partial(template, False),
    "template --remote": partial(template, True),
    "object GenericBackendV2": partial(foreign, generic_backend),
    "object AerSimulator with noise": partial(foreign, noisy_aer),
    "object of PennyLane": partial(foreign, pennylane_device),
    "stand-in ibm_manila": partial(stand_in, "ibm", "ibm_manila"),
}
BACKENDS |= {
    f"stand-in {device}": partial(stand_in, "braket", device)
    for device in ("garnet", "cepheus", "forte", "ibex", "sv1")
}


@contextmanager
def counting_bounds():
    """Two for each sampled value that is judged, and for each distance between shots."""
    count = [0]

    def counted(judge):
        def wrapper(margin, got, *others):
            count[0] += 2 * np.size(got) * bool(margin.shots)
            return judge(margin, got, *others)

        return wrapper

    def slack(shots):
        count[0] += 2
        return judging.shot_slack(shots)

    judges = ("expect_distributions", "expect_values")
    wrapped = {name: counted(vars(judging.Margin)[name]) for name in judges}
    with (
        mock.patch.multiple(judging.Margin, **wrapped),
        mock.patch.object(shot_checks, "shot_slack", slack),
    ):
        yield count


def measure(name, n_seeds):
    with tempfile.TemporaryDirectory() as home, BACKENDS[name](Path(home)) as backend:
        os.environ["QFS_JOURNAL"] = home
        is_seeded = qfs.Executor(backend).capabilities.seeded
        started, failed, reports = time.process_time(), 0, []
        with counting_bounds() as bounds:
            for seed in range(n_seeds):
                os.environ["QFS_JOURNAL"] = tempfile.mkdtemp(dir=home) + "/journal.sqlite"
                seeded = backend | ({"seed": seed} if is_seeded else {})
                reports.append(report := examine(seeded, BY_SEED if seed else None))
                if report.failures:
                    failed += 1
                    print(report, flush=True)
    passed = sum(found.status == "passed" for found in reports[0].findings)
    seconds, each = (time.process_time() - started) / n_seeds, bounds[0] // n_seeds
    print(
        f"| {name} | {n_seeds - failed} of {n_seeds} | {passed} | {each:,} "
        f"| {each * judging.FALSE_ALARM:.0e} | {seconds:.1f} |",
        flush=True,
    )
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=20)
    asked = parser.parse_args()
    loopback.install()
    logging.getLogger("qfs").setLevel(logging.ERROR)
    waiting.FIRST_PAUSE = 0.005
    print("| Backend | Seeds passed | Checks that apply | Bounds | False alarms | CPU seconds |")
    chosen = [name for name in BACKENDS if any(word in name for word in asked.words)]
    sys.exit(sum(measure(name, asked.seeds) for name in chosen) > 0)
