import json

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification

import qfs
from tests.benchmarks.forecasts import signal_left

LINEAR = qfs.ZZFeatureMap(reps=2, entanglement="linear")
HERON = "profile:ibm_heron"
MISREADS = {"readout": [0.2, 0.2]}


def table(n_columns, n_rows=50):
    return make_classification(n_rows, n_columns, n_informative=n_columns // 2, random_state=0)


def planned(kernel, n, n_rows=50, **backend):
    model = qfs.QSVC(kernel, bandwidth=1.0, n_qubits=n, backend=backend)
    return qfs.plan(model, *table(n, n_rows)), model


def kinds(plan):
    return [remedy.kind for remedy in plan.resolution.remedies]


@pytest.mark.parametrize("kind", [qfs.FidelityKernel, qfs.ProjectedKernel])
def test_the_signal_left_is_that_of_the_whole_rehearsal(kind):
    plan, model = planned(kind(LINEAR), 8, 70, noise=HERON, shots=1000)
    whole = signal_left(model.kernel, model.workload(*table(8, 70)).X, HERON)
    assert plan.resolution.rows < 70 and whole < 0.97
    assert plan.resolution.survival == pytest.approx(whole, abs=0.02)


def test_a_wide_projected_kernel_keeps_its_signal_and_is_not_told_to_be_projected():
    plan, _ = planned(qfs.ProjectedKernel(LINEAR), 100, 12, noise=HERON, shots=4000)
    assert plan.resolution.resolved and 0.88 < plan.resolution.survival < 0.97
    assert "projected kernel" not in str(plan) and "leaves out" in str(plan)


def test_readout_error_and_its_mitigation_follow_their_closed_form():
    # Misreading shrinks a mean by 1 - 2 e. Undoing that restores no information.
    kernel = qfs.ProjectedKernel(qfs.AngleFeatureMap())
    raw, mitigated = (
        planned(kernel, 6, noise=MISREADS, shots=2000, mitigation=mitigation)[0].resolution
        for mitigation in ([], ["readout"])
    )
    assert raw.survival == pytest.approx(0.6) == mitigated.survival
    assert raw.shots_needed <= mitigated.shots_needed < 3 * raw.shots_needed


def test_each_remedy_works_when_followed_and_is_not_advised_again():
    plan, model = planned(qfs.FidelityKernel(LINEAR), 24, 12, noise=MISREADS, shots=1000)
    assert plan.resolution.resolved is False
    assert kinds(plan) == ["bit_flips", "projected", "n_qubits", "shots"]
    json.dumps(plan.to_dict(), allow_nan=False)
    for remedy in plan.resolution.remedies:
        assert remedy.advice in str(plan)
        after = qfs.plan(clone(model).set_params(**remedy.settings), *table(24, 12))
        assert after.resolution.resolved
        assert remedy.kind not in set(kinds(after)) - {"n_qubits"}  # fewer still may help again


def test_what_cannot_help_is_not_advised():
    starved = planned(qfs.ProjectedKernel(LINEAR), 4, noise=MISREADS, shots=1)[0]
    assert "shots" in kinds(starved) and not {"projected", "bit_flips"} & set(kinds(starved))

    refusing = {"noise": MISREADS, "shots": 100, "mitigation": ["depolarizing"]}
    assert "bit_flips" not in kinds(planned(qfs.FidelityKernel(LINEAR), 10, 8, **refusing)[0])

    # Without noise no tolerance helps a kernel whose states are all far apart.
    X, y = table(10, 20)
    plan = qfs.plan(qfs.QSVC(qfs.FidelityKernel(), bandwidth=None, backend={"shots": 200}), X, y)
    assert "bandwidth" in kinds(plan) and "bit_flips" not in kinds(plan)


def test_noise_that_cannot_be_simulated_gives_no_verdict():
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1, entanglement="full"))
    model = qfs.QSVC(kernel, bandwidth=1.0, n_qubits=16)
    model.set_params(backend={"noise": {"depolarizing_2q": 0.01}, "shots": 1000})
    found = qfs.plan(model, *table(16, 6)).resolution
    assert found.resolved is None and found.survival == 1
    assert "is not known" in str(found) and "noise could not be simulated" in str(found)
    assert "shots" not in [remedy.kind for remedy in found.remedies]


def test_the_plan_shows_its_layout_and_duration_beside_the_coherence_times():
    plan, _ = planned(qfs.FidelityKernel(LINEAR), 4, 6, noise=HERON, shots=10, qubits=[4, 5, 6, 7])
    shown = str(plan)
    assert "two-qubit depth 16" in shown and "Layout: 4-7" in shown
    assert f"{plan.duration * 1e6:.3g} microseconds" in shown
    assert "T1 is 145 microseconds and T2 is 88 microseconds" in shown
    figures = json.loads(json.dumps(plan.to_dict()))
    assert (figures["layout"], figures["t2"]) == ([4, 5, 6, 7], [88e-6] * 4)
    assert (figures["two_qubit_depth"], figures["duration"]) == (16, plan.duration)


def test_three_snapshots_of_a_shadow_are_worth_one_shot():
    plain, shadowed = (
        planned(
            qfs.ProjectedKernel(LINEAR, shadows=count), 4, noise={"readout": [0.45] * 2}, shots=9
        )
        for count in (None, 30)
    )
    needed = plain[0].resolution.shots_needed
    assert shadowed[0].resolution.shots_needed == np.ceil(needed / 10) > 10
