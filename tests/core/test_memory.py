import subprocess
import sys

import pytest

from qfs.core import memory

GIB = 2**30
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")


@pytest.fixture
def control_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    memory._limited_control_groups.cache_clear()

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    yield write
    memory._limited_control_groups.cache_clear()


@pytest.mark.parametrize(
    "files",
    [
        {
            "own": "0::/job/step",
            "job/step/memory.max": "max",
            "job/memory.max": GIB,
            "job/memory.current": GIB - 300,
            "job/memory.stat": "anon 5\ninactive_file 200",
        },
        {
            "own": "3:cpu,cpuacct:/docker/a\n2:memory:/docker/a",
            "memory/memory.limit_in_bytes": GIB,
            "memory/memory.usage_in_bytes": GIB - 300,
            "memory/memory.stat": "total_inactive_file 200",
        },
    ],
    ids=["version 2, a batch job", "version 1, a container"],
)
def test_a_control_groups_limit_counts_and_its_file_cache_does_not(control_groups, files):
    control_groups(files)
    assert memory.available_memory() == 500


UNDER_A_LIMIT = """
import resource, numpy as np, psutil, qfs
X = np.random.default_rng(0).normal(size=(12_000, 2))
y = X[:, 0] > X[:, 1]
qfs.QSVC(bandwidth=1.0).fit(X[:2000], y[:2000])
limit = psutil.Process().memory_info().vms + 700 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
model = qfs.QSVC(bandwidth=1.0).fit(X, y)
print(model.n_landmarks_, model.score(X[:500], y[:500]) > 0.97)
try:
    model.set_params(n_landmarks=None).fit(X, y)
except qfs.TooLargeError as error:
    print(error)
"""


def test_under_ulimit_the_default_takes_landmarks_and_the_full_matrix_is_refused():
    done = subprocess.run([sys.executable, "-c", UNDER_A_LIMIT], capture_output=True, text=True)
    assert done.stdout.startswith("1000 True\nA 12,000 x 12,000 kernel matrix needs"), done.stderr
    assert "QfsWarning: The full Gram matrix of 12,000 rows" in done.stderr
