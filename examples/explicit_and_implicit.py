"""How close explicit classifiers come to the kernel classifier, by rank and by depth.

All minimise the same regularised risk, |H|**2 / 2 + C times the hinge losses, on the same feature
map and rows. The support vector machine searches every observable, so its risk is the floor. That
says nothing about test accuracy. Writes explicit_and_implicit.png.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure

import qfs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="fewer models, with one start each")
quick = parser.parse_args().quick

C = 10
RANKS = (1, 4) if quick else (1, 2, 3, 4)
DEPTHS = (0, 3) if quick else (0, 1, 2, 3, 4, 6)
STARTS, STEPS = (1, 100) if quick else (5, 300)
X, y = qfs.datasets.make_havlicek(40, random_state=0)
feature_map = qfs.ZZFeatureMap(reps=2)


def risk_and_margin(model):
    """The margin is the half-width 1 / |H| of the band in which rows are penalised."""
    norm = qfs.bounds(model).norm
    return norm**2 / 2 + C * np.maximum(0, 1 - y * model.decision_function(X)).sum(), 1 / norm


def best_explicit(rank, depth):
    model = qfs.VQC(
        feature_map,
        qfs.LayeredAnsatz(depth),
        observable=qfs.LowRank(rank),
        loss=qfs.Hinge(C),
        bandwidth=None,
        max_iter=STEPS,
    )
    return min(risk_and_margin(model.set_params(random_state=s).fit(X, y)) for s in range(STARTS))


kernel = risk_and_margin(qfs.QSVC(qfs.FidelityKernel(feature_map), C=C, bandwidth=None).fit(X, y))
explicit = np.array([[best_explicit(rank, depth) for depth in DEPTHS] for rank in RANKS])

print(f"Regularised risk. The kernel classifier's is {kernel[0]:.2f}.")
print("depth ", *[f"{depth:7}" for depth in DEPTHS])
for rank, row in zip(RANKS, explicit, strict=True):
    print(f"rank {rank}", *[f"{risk:7.2f}" for risk in row[:, 0]])

figure = Figure(figsize=(9, 6.5), layout="constrained")
figure.suptitle(f"Explicit classifiers on 40 rows of gap data, C = {C}")
for k, (by_rank, by_depth) in enumerate(figure.subplots(2, 2, sharey="row")):
    by_rank.plot(RANKS, explicit[:, :, k], "o-", label=[f"depth {depth}" for depth in DEPTHS])
    by_rank.set(xlabel="Rank of the observable", xticks=RANKS, yscale=("log", "linear")[k])
    by_rank.set_ylabel(("Regularised risk", "Margin, 1 / ‖H‖")[k])
    by_depth.plot(DEPTHS, explicit[:, :, k].T, "s-", label=[f"rank {rank}" for rank in RANKS])
    by_depth.set(xlabel="Depth of the ansatz", xticks=DEPTHS)
    for axes in by_rank, by_depth:
        axes.axhline(kernel[k], color="black", linestyle="--", label="kernel classifier")
        if k == 0:
            axes.legend(fontsize="small", ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
figure.savefig("explicit_and_implicit.png", dpi=130)
