import pickle

import numpy as np
import pytest

import qfs
from qfs.circuits import Batch, Circuit, Samples, features, gate
from qfs.execution import Phase, chunks
from qfs.execution.journal import Journal

TURN = Circuit(1, [gate("rx", 0, *features(1))])


class Queue(qfs.RemoteBackend):
    capabilities = qfs.Capabilities(max_rows=3, max_shots=100, remote=True, paid=True)
    submit = fetch = None

    def price(self, circuits, shots):
        return qfs.Price(usd=1 + 0.01 * circuits * shots)


def planned(n_rows, shots):
    executor = qfs.Executor({"name": Queue(), "shots": shots}, only_plans=True)
    return executor.plan([Phase("all", [[Batch(TURN, np.zeros((n_rows, 1)), Samples((0,)))]])])


@pytest.mark.parametrize("has_journal", [False, True])
def test_a_plan_of_many_jobs_makes_few_of_them(monkeypatch, has_journal):
    if has_journal:
        with Journal().open():
            pass
    made, real = [], chunks.Chunk
    monkeypatch.setattr(chunks, "Chunk", lambda *given: made.append(given) or real(*given))
    plan = planned(300_001, 100)
    assert (plan.jobs, plan.circuits) == (100_001, 300_001)
    assert plan.usd == pytest.approx(100_001 + 300_001)
    assert len(made) < 20


def test_its_jobs_are_all_there_when_they_are_read_or_pickled():
    (run,) = planned(7, 151).runs
    sizes = [(3, 75), (3, 75), (1, 75), (3, 76), (3, 76), (1, 76)]
    for jobs in run.jobs, pickle.loads(pickle.dumps(run)).jobs:
        assert [(job.circuits, job.shots) for job in jobs] == sizes
    assert run.cost.shots == 7 * 151 and run.jobs[-1].programs[0].pieces[0].chunk.start == 6
