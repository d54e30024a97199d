from pathlib import Path

import pandas as pd
import pytest

from qfs.experiments.config.loading import ConfigFile
from tests.experiments import shop
from tests.experiments.killing import Place, without_times

pytestmark = pytest.mark.usefixtures("blank_reports")
EXAMPLE = Path(__file__).parents[2] / "examples" / "study.yaml"
PAID = """
data: {dataset: moons, options: {n_samples: 20, noise: 0.2}}
model: {bandwidth: 1, n_qubits: 2}
grid:
  model.kernel.feature_map: [zz, iqp]
  backend.shots: [10, 20]
backends:
  - {label: free}
  - {label: paid, name: shop, budget: {usd: 5}, options: {folder: jobs}}
repeats: 2
"""


def cells(path, *changes):
    return list(ConfigFile.read(path, changes).cells())


def test_the_example_has_324_runs():
    assert sum(len(config.backends) * config.repeats for _, config in cells(EXAMPLE)) == 324


def test_a_grid_takes_whole_blocks_and_paths_beside_its_file(command, fruit):
    Path("study").mkdir()
    Path("fruit.csv").rename("study/fruit.csv")
    Path("study/c.yaml").write_text(
        "model: {bandwidth: 1}\n"
        "grid:\n"
        "  - {data.test_size: [0.5], data: [fruit.csv, {dataset: iris}], model.n_qubits: [2]}\n"
        "  - {data.path: [fruit.csv], model: [{type: vqc, max_iter: 2, bandwidth: 1}]}\n"
    )
    command("compare", "study/c.yaml")
    runs = pd.read_csv("qfs-comparison/runs.csv")
    assert runs["test_rows"].tolist() == [20, 75, 10] and set(runs["status"]) == {"ok"}
    assert runs["kernel_rmse"].isna().tolist() == [False, False, True]
    assert "not run again: 3" in command("compare", "study/c.yaml").stderr
    fruit.assign(length=fruit["length"] + 0.01).to_csv("study/fruit.csv", index=False)
    assert "not run again: 1" in command("compare", "study/c.yaml").stderr


def test_a_study_names_the_flaws_of_its_models(command):
    Path("c.yaml").write_text(
        "data: {dataset: iris}\n"
        "model: {bandwidth: 1, n_qubits: 2}\n"
        "grid: {backend.noise: [null, {depolarizing_1q: 1}]}\n"
    )
    assert "The model on native learned nothing" in command("compare", "c.yaml").stderr


def test_a_flag_pins_what_the_grid_varies_or_widens_it():
    pinned = cells(EXAMPLE, ("model.n_qubits", 3), ("data", {"dataset": "iris"}))
    assert [(*settings, config.model["n_qubits"]) for settings, config in pinned] == [
        ("model.kernel.feature_map", 3)
    ] * 3
    assert len(cells(EXAMPLE, ("grid.model.n_qubits", [2, 3, 4]))) == 27


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ("{model.C: [1, -1]}", "With model.C=-1: model"),
        ("{data.dataset: [iris, irs]}", "no data set 'irs'"),
        ("{n_qubits: [2]}", "belongs under model"),
        ("{model: {C: [1]}}", "write model.C"),
        ("{backend.options.token: [hunter2], backend.shots: [0]}", "With backend.shots=0: "),
        ("{" + ", ".join(f"k{i}: [1, 2, 3]" for i in range(200)) + "}", "limit is 100,000"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(command, grid, message):
    Path("c.yaml").write_text(f"data: {{dataset: iris}}\ngrid: {grid}\n")
    assert message in command.refusal("compare", "c.yaml")
    assert not Path("qfs-comparison").exists()


def test_paid_cells_are_agreed_to_with_one_question(command, plugin, monkeypatch):
    plugin(qfs_backends=lambda: {"shop": shop.Shop})
    Path("jobs").mkdir()
    Path("c.yaml").write_text(PAID)
    asked, answers = [], iter([False, True])
    monkeypatch.setattr("qfs.cli.plan._has_terminal", lambda: True)
    monkeypatch.setattr(
        "typer.confirm", lambda *_, **__: asked.append(shop.paid_for("jobs")) or next(answers)
    )
    command("compare", "c.yaml")
    assert pd.read_csv("qfs-comparison/runs.csv").groupby("label")["score"].count().tolist() == [
        8,
        0,
    ]
    circuits = 8 * (16 * 15 // 2 + 4 * 16)
    assert f"{circuits:,} circuits, {15 * circuits:,} shots" in command("compare", "c.yaml").stderr
    command("compare", "c.yaml")
    assert asked == [[], []] and len(shop.paid_for("jobs")) == 16


def test_sigkill_costs_no_run_and_no_job(command, plugin, monkeypatch, tmp_path):
    killed, calm = Place(tmp_path / "killed", PAID), Place(tmp_path / "calm", PAID)
    killed.kill_after(killed.start("--jobs", "1"), n_fits=17, delay=0.03)
    kept = killed.stored()
    plugin(qfs_backends=lambda: {"shop": shop.Shop})
    for place in (killed, calm):
        monkeypatch.chdir(place.folder)
        monkeypatch.setenv("QFS_JOURNAL", str(place.folder / "journal.sqlite"))
        command("compare", "study.yaml", "--yes")
    assert len(kept) >= 17 and kept.items() <= killed.stored().items()
    assert killed.stored().keys() == calm.stored().keys()
    assert shop.paid_for(killed.jobs) == shop.paid_for(calm.jobs)
    assert without_times(killed.out / "runs.csv").equals(without_times(calm.out / "runs.csv"))


@pytest.mark.parametrize("name", ["runs.csv", "summary.csv", "tables/scores.tex"])
def test_the_users_own_results_are_not_replaced(command, blank_reports, fruit, name):
    (own := Path("paper", name)).parent.mkdir(parents=True)
    own.write_text("label,score\n")
    arguments = "compare", "fruit.csv", "--set", "model.bandwidth=1", "--out", "paper"
    assert "no comparison wrote" in command.refusal(*arguments)
    assert own.read_text() == "label,score\n" and not list(Path("paper").glob("runs/*.qfs"))
    own.unlink()
    command(*arguments)
    command(*arguments)


def test_an_error_leaves_out_a_cell_of_private_settings(command, fruit):
    said = command.refusal("compare", "fruit.csv", "--set", "grid.model.checkpoint=[a]")
    assert "checkpoint: unknown setting" in said and "With :" not in said
