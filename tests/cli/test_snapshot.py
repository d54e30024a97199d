import html
import re
import shutil
from pathlib import Path

import qfs
from qfs.backends.profiles import PROFILES
from qfs.experiments.config.loading import load_config

EXAMPLE = Path(__file__).parents[2] / "examples" / "profiles.yaml"


def test_a_snapshot_beside_a_config_goes_into_the_model_and_the_report(command, fruit, shared_data):
    record = shared_data / "devices" / "iqm_garnet_device_capabilities.json"
    assert "0.00413" in command("snapshot", record, "--out", "study/garnet.json").stdout
    Path("study/config.yaml").write_text(
        "data: ../fruit.csv\nmodel: {bandwidth: 1}\nbackend: {noise: garnet.json, shots: 200}\n"
    )
    assert "crosstalk" in command("run", "study/config.yaml", "--out", "out").stderr
    shutil.rmtree("study")

    garnet, report = qfs.Device.of(record), Path("out/report.html").read_text(encoding="utf-8")
    assert qfs.load("out/model.qfs").device_ == garnet
    assert len(command("predict", "out/model.qfs", "fruit.csv").stdout.splitlines()) == 41
    assert "stated figures of 2026-05-05" in report
    Path("again.yaml").write_text(html.unescape(re.findall(r"<pre>(.*?)</pre>", report, re.S)[-1]))
    assert load_config("again.yaml").backend.noise == garnet


def test_a_snapshot_never_replaces_its_source(command):
    command("snapshot", "profile:aqt_ibex", "--out", "ibex.json")
    assert "would replace" in command.refusal("snapshot", "ibex.json", "--out", "./ibex.json")
    assert "describes no machine" in command.refusal("snapshot", "native", "--out", "ibex.json")
    assert qfs.Device.of("ibex.json") == qfs.Device.of("profile:aqt_ibex")


def test_one_comparison_sets_the_five_profiles_side_by_side(command, blank_reports):
    results = command.json("compare", EXAMPLE, "--set", "model.bandwidth=0.45")["results"]
    assert [each["label"].split()[-1] for each in results] == list(PROFILES)
    assert all(each["kernel_rmse"] > 2 * each["shot_noise_rmse"] for each in results)
    assert min(each["accuracy"] for each in results) > 0.9
    listed = command.json("backends", "profile")["backends"]
    assert [each["qubits"] for each in listed] == [156, 20, 107, 36, 12]
