"""The experiment of Havlíček et al. 2019 on a simulated IBM device: ideal, raw and mitigated.

Needs the extra `qiskit`. The report is written to the folder `havlicek_noisy`.
"""

import argparse

import qfs
from qfs.datasets import make_havlicek

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="qiskit:fake_manila")
parser.add_argument("--out", default="havlicek_noisy")
parser.add_argument("--quick", action="store_true", help="use fewer rows")
arguments = parser.parse_args()

n_train = 10 if arguments.quick else 40  # the paper trains on 20 rows a class
X, y = make_havlicek(2 * n_train, gap=0.3, random_state=0)

# The labels were made from these very angles, so the columns must not be rescaled.
model = qfs.QSVC(kernel=qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2)), C=100, bandwidth=None)
device = {"name": arguments.device, "shots": 8192}
comparison = qfs.compare(
    model,
    X[:n_train],
    y[:n_train],
    backends=["native", device, device | {"mitigation": ["readout", "zne"]}],
    X_test=X[n_train:],
    y_test=y[n_train:],
)
print(comparison.to_frame()[["accuracy", "kernel_rmse", "circuits", "shots"]].to_string())
print("Report:", comparison.save(arguments.out))
