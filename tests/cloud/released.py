"""Experiments that version 0.1.0 paid for on the stand-ins, and the journal that it wrote.

To write the archive again, with that version's source in FOLDER:

    PYTHONPATH=FOLDER:FOLDER/plugins python tests/cloud/released.py ../shared/data/devices
"""

import json
import os
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

import qfs

ARCHIVE = Path(__file__).with_name("released.zip")
ROWS = np.random.default_rng(1).uniform(0, 0.8, (3, 3))
ZZ = qfs.ZZFeatureMap(reps=1, entanglement="full")
FIDELITY, PROJECTED = qfs.FidelityKernel(ZZ), qfs.ProjectedKernel(ZZ)
ANGLES = qfs.FidelityKernel(qfs.AngleFeatureMap())
LINEAR = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1, entanglement="linear"))
TWIRL = {"type": "twirl", "copies": 2}

EXPERIMENTS = {
    "routed": (FIDELITY, "garnet", {"mitigation": ["readout", "zne", TWIRL]}),
    "bases": (PROJECTED, "garnet", {"mitigation": "depolarizing"}),
    "copies": (ANGLES, "cepheus", {"copies": "auto", "mitigation": "readout"}),
    "forte": (FIDELITY, "forte", {"mitigation": TWIRL}),
    "ibex": (PROJECTED, "ibex", {"mitigation": [TWIRL, "zne"]}),
    "compiled there": (PROJECTED, "cepheus", {"options": {"verbatim": False}}),
    "simulator": (FIDELITY, "sv1", {}),
    "unfinished": (FIDELITY, "forte", {"shots": 1000}),  # its second task failed
}
ON_IBM = {
    "ibm routed": (FIDELITY, "ibm_manila", {"mitigation": ["readout", "zne", TWIRL]}),
    "ibm copies": (LINEAR, "ibm_fez", {"copies": 2}),
}


def measure(name, service):
    kernel, device, settings = (EXPERIMENTS | ON_IBM)[name]
    return kernel.evaluate(ROWS, backend=service.backend(device, shots=200) | settings)


def _write(records):
    import tests

    tests.__path__ = [str(Path(__file__).parents[1])]  # today's stand-in, and not that version's
    from tests.cloud.standins.braket import BraketStandIn
    from tests.cloud.standins.ibm import IBMStandIn

    assert not Path(qfs.__file__).is_relative_to(Path(__file__).parents[2])
    with tempfile.TemporaryDirectory() as home, BraketStandIn(records).running(home) as service:
        os.environ["QFS_JOURNAL"] = journal = f"{home}/journal.sqlite"
        service.rx_takes_inputs = True
        *finished, unfinished = EXPERIMENTS
        values = {name: measure(name, service).values.tolist() for name in finished}
        service.failing = {len(service.jobs) + 1}
        with suppress(qfs.BackendError):
            measure(unfinished, service)
        assert not service.violations
        with IBMStandIn().running(home) as service:
            values |= {name: measure(name, service).values.tolist() for name in ON_IBM}
        assert not service.violations
        with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_LZMA) as archive:
            archive.write(journal, "journal.sqlite")
            archive.writestr("values.json", json.dumps(values))


if __name__ == "__main__":
    _write(Path(sys.argv[1]))
