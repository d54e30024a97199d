"""Noise on 100 qubits wipes out a fidelity kernel, and a tolerance of bit flips brings it back.

This is a rehearsal on the built-in simulator. Its noise leaves about one shot in 10,000 all zeros,
as on the device of Agliardi et al. 2024. The rows are made up, and easy for a classical model.
"""

import argparse

from sklearn.datasets import make_classification
from sklearn.svm import SVC

import qfs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", help="another noise, such as qiskit:fake_fez")
parser.add_argument("--shots", type=int, default=500)
parser.add_argument("--quick", action="store_true", help="use fewer rows")
arguments = parser.parse_args()

n_train = 6 if arguments.quick else 30
X, y = make_classification(
    2 * n_train,
    n_features=100,
    n_informative=4,
    n_redundant=90,
    n_classes=3,
    n_clusters_per_class=1,
    class_sep=2,
    flip_y=0,
    shuffle=False,
    random_state=0,
)
train, test = (X[::2], y[::2]), (X[1::2], y[1::2])

feature_map = qfs.ZZFeatureMap(reps=2, entanglement="linear")
noise = arguments.device or {"depolarizing_2q": 0.009, "readout": [0.03, 0.03]}
backend = {"noise": noise, "shots": arguments.shots}
for bit_flips in (0, "auto"):
    kernel = qfs.FidelityKernel(feature_map, bit_flips=bit_flips)
    model = qfs.QSVC(kernel, n_qubits=100, backend=backend, random_state=0).fit(*train)
    print(
        f"bit_flips={bit_flips!r}: tolerates {model.kernel_.bit_flips}, bandwidth "
        f"{model.bandwidth_}, accuracy {model.score(*test):.2f}"
    )
print(f"A classical SVC: accuracy {SVC().fit(*train).score(*test):.2f}")

print("The mean diagonal for each tolerance, from the same shots:")
for d, diagonal in enumerate(model.histograms_.mean_diagonal[: model.kernel_.bit_flips + 1]):
    print(f"{d:4} {diagonal:.4f}")
