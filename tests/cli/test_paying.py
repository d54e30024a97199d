from dataclasses import replace
from unittest.mock import Mock

import pytest

from qfs.backends.remote import RemoteBackend
from qfs.estimators.kernel.qsvc import QSVC
from qfs.execution import opening
from qfs.native.backend import NativeBackend

pytestmark = pytest.mark.usefixtures("blank_reports", "fruit")
SMALL = ("fruit.csv", "--set", "model={n_qubits: 2, bandwidth: 1}", "--set", "data.test_size=0.8")
PAID = ("--backend", "{name: shop, shots: 50, budget: {shots: 100000}}")


@pytest.fixture
def sent(plugin):
    """The jobs that reach ``shop``, a paid device that lives in this process."""
    jobs = []

    class Shop(RemoteBackend):
        def submit(self, batch, tag):
            jobs.append(NativeBackend().run(replace(batch, seed=len(jobs))))
            return str(len(jobs) - 1)

        def fetch(self, handle):
            return jobs[int(handle)]

    plugin(qfs_backends=lambda: {"shop": Shop})
    return jobs


def test_run_spends_only_once_agreed(command, sent):
    assert "--yes" in command.refusal("run", *SMALL, *PAID)
    assert not sent
    found = command.json("run", *SMALL, *PAID, "--yes")
    assert sum(len(job.values) for job in sent) == found["circuits"] > 0


def test_compare_skips_a_paid_device_until_agreed(command, sent):
    compare = ("compare", *SMALL, *PAID, "--backend", "native")
    paid, free = command.json(*compare)["results"]
    assert "--yes" in paid["error"] and free["status"] == "ok" and not sent
    assert command.json(*compare, "--yes")["results"][0]["status"] == "ok" and sent


def test_predict_prices_the_whole_table_before_its_first_job(command, sent, monkeypatch):
    monkeypatch.setattr("qfs.experiments.predict.BLOCK_ROWS", 1)
    command("run", *SMALL)
    predict = ("predict", "qfs-out/model.qfs", "fruit.csv", *PAID)
    assert "--yes" in command.refusal(*predict)
    assert "budget" in command.refusal(*predict, "--yes", "--set", "backend.budget.shots=1000")
    assert not sent
    assert len(command(*predict, "--yes").stdout.split()) == 41


@pytest.mark.parametrize(
    "arguments, searches",
    [(("run", "--yes"), 1), (("plan",), 1), (("compare", "--yes", "--repeats", 2), 2)],
)
def test_a_command_opens_its_device_once_and_searches_once_for_each_split(
    command, sent, monkeypatch, arguments, searches
):
    opened, searched = Mock(wraps=opening.open_backend), Mock(wraps=QSVC._search)
    monkeypatch.setattr(opening, "open_backend", opened)
    monkeypatch.setattr(QSVC, "_search", lambda *given: searched(*given))
    command(arguments[0], "fruit.csv", "--set", "data.test_size=0.7", *PAID, *arguments[1:])
    assert [call.args[0] for call in opened.call_args_list].count("shop") == 1
    assert [type(call.args[0]) for call in searched.call_args_list].count(QSVC) == searches
