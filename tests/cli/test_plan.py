import json
from pathlib import Path

import pytest

DATA = {"dataset": "iris", "test_size": 0.7}
FORTE = {"label": "ions", "noise": "profile:ionq_forte", "shots": 100}


def written(**config):
    Path("job.json").write_text(json.dumps({"data": DATA, **config}))
    return "job.json"


def test_the_forecast_kernel_errors_are_those_that_compare_measures(command, blank_reports):
    chip = {"label": "chip", "noise": "profile:rigetti_cepheus", "shots": 500}
    backends = [FORTE, chip, chip | {"label": "mitigated", "mitigation": ["readout", "zne"]}]
    config = written(backends=backends, model={"n_qubits": 3})
    plans = {each["label"]: each for each in command.json("plan", config)["plans"]}
    for result in command.json("compare", config, "--jobs", 1)["results"]:
        plan = plans[result["label"]]
        assert plan["kernel_rmse"] == pytest.approx(result["kernel_rmse"], rel=0.2)
        assert plan["score"] == pytest.approx(result["score"], abs=0.1)
    circuits = plans["ions"]["plan"]["circuits"]
    assert plans["ions"]["usd"] == pytest.approx(circuits * (0.30 + 100 * 0.08))
    assert plans["ions"]["seconds"] is None


def test_a_study_is_priced_as_a_whole(command):
    budgeted = FORTE | {"budget": {"usd": 100}}
    config = written(backend=budgeted, model={"bandwidth": 1.0, "n_qubits": 2}, repeats=2)
    one = command.json("plan", config, "--repeats", 1)
    assert "study" not in one

    arguments = "plan", config, "--set", "grid.backend.shots=[100, 200, 10]"
    (bill,) = command.json(*arguments)["study"]["backends"]
    assert bill["usd"] == pytest.approx(2 * one["circuits"] * (2 * 0.30 + 300 * 0.08))
    assert (bill["label"], bill["runs"], sum(bill["refused"].values())) == ("ions", 4, 2)
    shown = command(*arguments).stdout
    assert "the budget is $100.00" in shown and "cannot make 2 of its runs" in shown

    # A real device's journal holds the training matrix for the second value of C.
    study = command.json("plan", config, "--repeats", 1, "--set", "grid.model.C=[1, 10]")["study"]
    assert study["circuits"] == one["circuits"] + one["phases"]["predict"]["circuits"]


def test_cells_with_more_repeats_add_to_the_price(command):
    config = written(backend=FORTE, model={"bandwidth": 1.0, "n_qubits": 2})
    three = command.json("plan", config, "--repeats", 3)["study"]
    both = command.json("plan", config, "--set", "grid.repeats=[1, 3]")["study"]
    assert three["usd"] <= both["usd"] < 4 / 3 * three["usd"]


def test_the_first_backends_plan_stands_beside_the_ranking(command):
    model = {"bandwidth": 1.0, "n_qubits": 2}
    alone = command.json("plan", written(backend=FORTE, model=model))
    several = command.json("plan", written(backends=[FORTE, "native"], model=model))
    assert len(several["plans"]) == 2 and set(alone["notes"]) < set(several["notes"])
    assert all(several[key] == alone[key] for key in alone.keys() - {"notes"})
    several = command.json("plan", written(backends=["nowhere", "native"], model=model))
    assert "circuits" not in several and "Unknown backend" in several["plans"][1]["error"]


def test_a_first_cell_that_cannot_run_leaves_the_others_priced(command):
    config = written(backend=FORTE, model={"bandwidth": 1.0}, grid={"backend.shots": [10, 100]})
    (bill,) = command.json("plan", config)["study"]["backends"]
    assert bill["runs"] == sum(bill["refused"].values()) == 1 and bill["usd"] > 0
