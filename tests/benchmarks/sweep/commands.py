"""Start-up and the commands, each as a new process, beside the script that a user would write."""

import json
import time
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine

from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import table
from tests.benchmarks.sweep._timing import python, qfs_command

EXAMPLES = Path(__file__).parents[3] / "examples"
FIT = (
    "import numpy as np\nfrom {} as Model\nX = np.random.rand(60, 4)\nModel().fit(X, X[:, 0] > 0.5)"
)
# `qfs run` tunes two models, and writes a report with pictures. This tunes one, and draws one.
RUN = """
import sys, joblib, matplotlib.pyplot as plt, pandas as pd
from sklearn import model_selection, pipeline, preprocessing, svm
X = pd.read_csv(sys.argv[1])
y = X.pop("y")
X, X_test, y, y_test = model_selection.train_test_split(X, y)
grid = {"C": [1, 10, 100], "gamma": [4.0**k / X.shape[1] for k in range(-3, 3)]}
search = model_selection.GridSearchCV(svm.SVC(), grid)
model = pipeline.make_pipeline(preprocessing.StandardScaler(), search).fit(X, y)
plt.hist(model.decision_function(X_test))
plt.savefig("margins.png")
joblib.dump(model, "svc.joblib")
"""
PREDICT = """
import sys, joblib, pandas as pd
X = pd.read_csv(sys.argv[1]).drop(columns="y")
pd.Series(joblib.load("svc.joblib").predict(X)).to_csv(sys.stdout)
"""
LOOP = """
import itertools, pathlib, sys
from sklearn import datasets
import qfs
from qfs.experiments.config.yaml_files import read_yaml
config = read_yaml(pathlib.Path(sys.argv[1]))
for data, feature_map, width in itertools.product(*config["grid"].values()):
    model = qfs.QSVC({"feature_map": feature_map}, n_qubits=width)
    bunch = getattr(datasets, f"load_{data}")()
    rows = bunch.data, bunch.target_names[bunch.target]
    qfs.compare(model, *rows, config["backends"], repeats=config["repeats"])
"""
# So that no timed process compiles an engine.
WARM_UP = """
import qfs, sklearn.datasets
backends = ["native", {"shots": 100}, {"noise": "profile:ibm_heron", "shots": 100}]
grid = {"kernel__feature_map": ["packed", "zz", "iqp"], "n_qubits": [2, 4]}
X, y = sklearn.datasets.load_wine(return_X_y=True)
qfs.compare(qfs.QSVC(bandwidth=1), X[::4], y[::4], backends, grid=grid, n_jobs=1)
"""


def time_start_up():
    python("-c", WARM_UP)
    cases = [
        ("`import qfs`", ["-c", "import qfs"], "`import numpy`", "import numpy", 1),
        (
            "`qfs --help`",
            ["-m", "qfs.cli", "--help"],
            "Importing Typer and Rich",
            "import typer.rich_utils",
            2,
        ),
        (
            "A new process to its first fit",
            ["-c", FIT.format("qfs import QSVC")],
            "The same with `SVC`",
            FIT.format("sklearn.svm import SVC"),
            2,
        ),
    ]
    for work, ours, beside, theirs, aim in cases:
        own, other = (min(python(*each) for _ in range(2)) for each in (ours, ["-c", theirs]))
        yield Line(work, own, beside, other, aim)


def time_run_and_predict():
    for n_rows, n_columns, n_new in (150, 4, 10), (3000, 12, 50_000):
        rows, new = table("rows.csv", n_rows, n_columns), table("new.csv", n_new, n_columns)
        ours, theirs = qfs_command("run", rows, "--out", n_rows), python("-c", RUN, rows)
        yield Line(f"`qfs run`, {n_rows:,} rows", ours, "A script that tunes `SVC`", theirs, 3)
        ours = qfs_command("predict", f"{n_rows}/model.qfs", new)
        theirs = python("-c", PREDICT, new)
        yield Line(f"`qfs predict`, {n_new:,} rows", ours, "A script with that `SVC`", theirs, 2)


def time_plan_and_compare():
    """A plan rehearses fewer rows than a run has, but at several numbers of shots."""
    rows = table("rows.csv", 400, 6)
    device = json.dumps({"noise": "profile:ibm_heron", "shots": 1000})
    ours, theirs = (qfs_command(name, rows, "--backend", device) for name in ("plan", "run"))
    yield Line("`qfs plan`, 400 rows, one device", ours, "`qfs run` of the same", theirs, 1)
    ours, theirs = (qfs_command(name, EXAMPLES / "profiles.yaml") for name in ("plan", "compare"))
    yield Line("`qfs plan`, five devices", ours, "`qfs compare` of the same", theirs, 1.5)


def time_study():
    """The loop writes nothing, so the command is also timed up to its last stored run."""
    example, config = (EXAMPLES / "study.yaml").read_text(), Path("study.yaml")
    for first in "iris", "digits":
        config.write_text(example.replace("iris", first))
        began, out = time.time(), Path(first)
        study = qfs_command("compare", config, "--out", out)
        last = max(file.stat().st_mtime for file in out.glob("runs/*.qfs"))
        fits = study * (last - began) / (time.time() - began)
        assert set(pd.read_csv(out / "runs.csv")["status"]) == {"ok"}
        work = f"`qfs compare`, 324 runs on {first}, wine and breast cancer"
        loop = "A loop over `qfs.compare`, which writes nothing", python("-c", LOOP, config)
        yield Line(f"{work}, to the last stored run", fits, *loop, 1 / 1.7)
        yield Line(f"{work}, with the report", study, *loop, 1 / 1.7)
    again = qfs_command("compare", config, "--out", out)
    yield Line(f"{work}, found again", again, "The first time", study, 0.5)
    plan = qfs_command("plan", config)
    yield Line("`qfs plan`, a study of 324 runs", plan, "Running it", study, 0.5)


def time_advantage():
    """It tunes 165 quantum kernels and six classical families, where a run tunes one of each."""
    for load in load_wine, load_breast_cancer:
        (frame := load(as_frame=True).frame).to_csv("rows.csv", index=False)
        ours, theirs = (qfs_command(name, "rows.csv", "--json") for name in ("advantage", "run"))
        yield Line(f"`qfs advantage`, {len(frame)} rows", ours, "`qfs run`", theirs, 5)
