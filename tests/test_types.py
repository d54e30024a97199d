"""What mypy makes of a user's file, outside the checkout."""

import re
import subprocess
import sys

PROGRAM = """\
import numpy as np

import qfs
from qfs.native.reference import ReferenceBackend

X, y = qfs.datasets.make_havlicek(20, random_state=0)
labels: np.ndarray = qfs.QSVC("projected", C=10).fit(X, y).predict(X)
qfs.QSVC({"feature_map": {"reps": 3}}, backend={"shots": 100}, class_weight={0: 2})
qfs.QSVC(qfs.FidelityKernel("angle"), train_kernel="alignment").to_explicit().save("model.qfs")
qfs.QSVR(qfs.FidelityKernel(qfs.ZZFeatureMap(2)), backend=ReferenceBackend(), bandwidth=None)
qfs.QKernelRidge(train_kernel=qfs.KernelTraining("alignment", max_iter=30), backend="reference")
qfs.VQC(qfs.ZZFeatureMap(reps=2), "tree", observable="parity", optimizer={"first_step": 0.1})
qfs.VQR(loss=qfs.SquaredError(), checkpoint="progress", callback=lambda step: step.number == 30)
qfs.VQR(random_state=np.random.default_rng(0))
width: int | None = qfs.load("model.qfs").summary().n_qubits
qfs.advantage(X, y, kernel="fidelity", grid={"trees": []})
qfs.Capabilities(exact={"states"}, gates={"rx", "rz", "cz"})
version: str = qfs.__version__

qfs.QSVCC()  # error: attr-defined
qfs.QSVC(Cc=1)  # error: call-arg
qfs.QSVC(C="large")  # error: arg-type
qfs.QSVC(qfs.ZZFeatureMap(2))  # error: arg-type
qfs.QSVC(backend=1000)  # error: arg-type
qfs.VQC(bandwidth="automatic")  # error: arg-type
qfs.VQR(class_weight="balanced")  # error: call-arg
qfs.VQC(callback=lambda step: step.iteration)  # error: attr-defined
qfs.ZZFeatureMap(2).repetitions  # error: attr-defined
"""
# Reading these takes most of mypy's time, and no line above depends on them.
CONFIG = "[mypy]\n[mypy-matplotlib.*,numba.*,dask.*,distributed.*,rich.*]\nfollow_imports = skip\n"


def test_mypy_accepts_the_documented_calls_and_finds_the_mistakes(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text(CONFIG)
    command = [sys.executable, "-m", "mypy", "--no-implicit-reexport", "program.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    found = re.findall(r"^program\.py:(\d+): error: .*\[([\w-]+)\]$", report, re.MULTILINE)
    lines = enumerate(PROGRAM.splitlines(), 1)
    expected = [(str(n), line.split()[-1]) for n, line in lines if "# error:" in line]
    assert found == expected, report


def test_names_load_on_first_use_and_a_star_brings_no_modules():
    code = (
        "import sys, qfs; assert 'numpy' not in sys.modules; "
        "assert 'datasets' in dir(qfs) and 'datasets' not in qfs.__all__"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
