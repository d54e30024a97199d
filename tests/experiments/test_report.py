import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

import qfs
from qfs.analysis.planning import Consent
from qfs.experiments import plots
from qfs.experiments.config.loading import load_config
from qfs.experiments.report.for_run import run_report, save_run
from qfs.experiments.run import Experiment
from qfs.experiments.run_results import run
from tests.experiments.made_up import made_up_study

X, y = make_moons(40, noise=0.1, random_state=0)
MARKUP = "<b>$5_$ & 林</b>"


@pytest.fixture
def opened(browser):
    """Opens a report, checks that it stands alone, and gives the page and its figures' titles."""

    def open_report(path):
        page, complaints, requests = browser.new_page(), [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert not complaints
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        drawn = "images => images.map(image => image.naturalWidth > 100 ? image.alt : 'broken')"
        return page, page.eval_on_selector_all("figure img", drawn)

    return open_report


@pytest.mark.browser
def test_the_report_of_a_run(opened, tmp_path):
    table = pd.DataFrame({MARKUP: X[:, 0], "up": X[:, 1], "label": np.where(y, MARKUP, "plain")})
    table.to_csv(tmp_path / "moons.csv", index=False)
    changes = [("backend.shots", 100), ("model.bandwidth", 1), ("model.n_qubits", 2), ("seed", 7)]
    experiment = Experiment.prepare(load_config(tmp_path / "moons.csv", changes))
    save_run(run(experiment, Consent()), tmp_path)

    page, figures = opened(tmp_path / "report.html")
    assert figures == [
        "QSVC",
        "Classical RBF SVM",
        "Decision boundary",
        "Gram matrix",
        "Error",
        "Spectrum",
    ]
    text = page.inner_text("main")
    for expected in (MARKUP, "q1: ─H", "seed: 7", f"numpy {np.__version__}"):
        assert expected in text
    assert str(tmp_path) not in text


@pytest.mark.browser
def test_the_report_of_a_comparison(opened, tmp_path):
    model = qfs.QSVR(bandwidth=1, n_qubits=2)
    found = qfs.compare(model, X, X[:, 0], ["native", {"shots": 100}, MARKUP])
    page, figures = opened(found.save(tmp_path))
    assert figures == [
        "Gram matrix: Exact simulation",
        "Gram matrix: native, 100 shots",
        "Error: native, 100 shots",
        "Spectrum",
        "R²",
        "Exact simulation",
        "Classical RBF SVM",
        "native, 100 shots",
        "Fitted surface",
    ]
    assert page.locator("tr").nth(3).inner_text().startswith(f"{MARKUP}\tFailed: Unknown backend")


def test_a_variational_model_reports_its_training_in_place_of_a_kernel(tmp_path):
    (tmp_path / "vqc.yaml").write_text(
        "data: {dataset: moons, options: {n_samples: 30}}\nmodel: {type: vqc, max_iter: 5}"
    )
    experiment = Experiment.prepare(load_config(tmp_path / "vqc.yaml"))
    page = run_report(run(experiment, Consent()))
    assert "<h2>Training</h2>" in page and "<h2>Circuit</h2>" in page
    assert "<h2>Kernel</h2>" not in page
    entry = qfs.compare(experiment.model, X, y, ["native"]).entries()[0]
    assert (entry["agreement"], entry["kernel_rmse"]) == (1, None)


def test_a_gram_plot_sorts_rows_by_class():
    ax = plots.plot_gram(np.diag([0.1, 0.2, 0.3, 0.4]), list("baba"), ax=Figure().subplots())
    assert np.diag(ax.images[0].get_array()).tolist() == [0.2, 0.4, 0.1, 0.3]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b"]


def test_a_boundary_sends_nothing_to_the_models_backend(batches):
    model = qfs.QSVC(bandwidth=1, n_qubits=2, backend={"shots": 10}).fit(X, y)
    batches.clear()
    ax = plots.plot_boundary(model, X, y, resolution=10, ax=Figure().subplots())
    assert ax.images[0].get_array().shape[:2] == (10, 10)
    assert all(batch.shots is None for batch in batches)


# The pairs of texts that overlap, and the texts that pass the edge, in an SVG document.
COLLISIONS = """() => {
    const whole = document.documentElement.getBoundingClientRect();
    const texts = [...document.querySelectorAll('text')]
        .map(t => [t.textContent, t.getBoundingClientRect()]);
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    const inside = a => a.left > whole.left - 1 && a.right < whole.right + 1
        && a.top > whole.top - 1 && a.bottom < whole.bottom + 1;
    return texts.flatMap(([text, box], i) => [
        ...(inside(box) ? [] : [text]),
        ...texts.slice(0, i).filter(other => meet(box, other[1])).map(other => [text, other[0]]),
    ]);
}"""


@pytest.mark.browser
def test_the_report_of_300_runs_with_long_labels(opened, tmp_path):
    long = "a_very_long_name_without_a_space_" * 3
    grid = {
        "data.path": [f"{long}{i}.csv" for i in range(4)] + [MARKUP],
        "model.C": [0.1, 1, 10, 1000],
    }
    backends = {
        f"A machine with a long label, {long}, {n} shots": {"shots": n} for n in (10, 100, 1000)
    }
    study = made_up_study(grid, backends | {MARKUP: None, "broken": None}, repeats=3)
    assert len(study.runs()) == 300
    page, figures = opened(study.save(tmp_path))
    assert figures == [
        f"{figure} by {key}"
        for figure in ("Score", "Kernel error")
        for key in (*grid, "backend.shots")
    ]
    assert page.locator("td", has_text=MARKUP).count() == 21 and not page.locator("td b").count()
    overflowing = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
    assert page.eval_on_selector_all(".scroll, .tile, section, td, dd", overflowing) == 0
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for path in (tmp_path / "figures").glob("*.svg"):
        page.goto(path.as_uri())
        assert page.evaluate(COLLISIONS) == [], path.name
