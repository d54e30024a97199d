import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import qfs
from qfs.circuits import Circuit, Result
from qfs.execution import BackendSettings
from qfs.testing.report import Finding, Report
from tests.experiments.made_up import made_up_study

X, y = make_moons(24, noise=0.1, random_state=0)
WORDS = r"</td><b id=x>$5 to $9 \(a\) &lt; 林"
CHIP = qfs.Device.of("profile:iqm_garnet", name=WORDS, source=f"{WORDS} at ?token=0123456789")
NOISY = {"noise": CHIP, "shots": 100, "seed": 0}


@pytest.fixture(scope="module")
def shown():
    """One of everything that has a display."""
    model = qfs.QSVC(bandwidth=1.0, n_qubits=2)
    tiny = {"C": [1], "gamma_scales": [1], "bandwidths": [1], "trees": [], "widths": []}
    return {
        "plan": qfs.plan(qfs.QSVC(bandwidth=1.0, n_qubits=2, backend=NOISY), X, y),
        "ranking": qfs.rank_devices(model, X, y, [NOISY | {"label": WORDS}, {"shots": 10}]),
        "comparison": made_up_study({}, {WORDS: {}, "broken": {}}),
        "study": made_up_study({WORDS: [WORDS, "b"]}, {WORDS: {}, "broken": {}}),
        "bounds": qfs.bounds(model.fit(X, np.where(y, "$a$ <i>", "b"))),
        "device": CHIP,
        "report": Report(WORDS, (Finding("seeds", "failed", WORDS), Finding("bill", "passed"))),
        "advantage": qfs.advantage(X, y, kernel=qfs.FidelityKernel(qfs.ZZFeatureMap()), grid=tiny),
    }


@pytest.fixture(scope="module")
def opened(browser):
    page, requests = browser.new_page(viewport={"width": 700, "height": 500}), []
    page.on("request", lambda request: requests.append(request.url))

    def show(html, ground="white", ink="black"):
        page.set_content(f'<!doctype html><body style="background:{ground};color:{ink}">{html}')
        assert [url for url in requests if not url.startswith("data:")] == []
        return page

    return show


def test_a_result_shows_its_range_and_not_its_arrays():
    measured = Result(np.eye(30), np.full((30, 30), 0.04), raw=np.eye(30), notes=("Mind.",))
    facts = "30 x 30 values from 0 to 1, standard errors up to 0.2, mitigated, 1 note(s)"
    assert repr(measured) == f"<Result: {facts}>"
    assert repr(Result(np.empty((0, 2)))) == "<Result: 0 x 2 values>"
    assert repr(Result(np.array([[1j, 0]]))) == "<Result: 1 x 2 values>"
    tolerant = qfs.FidelityKernel("angle", bit_flips=1).evaluate(np.zeros((2, 3)))
    assert repr(tolerant) == "<TolerantMatrix: 2 x 2 values from 1 to 1>"


def test_a_repr_is_one_short_line(shown):
    for each in shown.values():
        assert re.fullmatch("<.{10,150}>", repr(each))
    assert repr(shown["plan"]) == f"<AssessedPlan: 276 circuits, 27,600 shots, $40.92 on {WORDS}>"
    assert repr(shown["study"]) == "<Comparison: 4 runs: 2 cells on 2 backends; 2 failed>"


def test_displaying_runs_nothing_and_shows_no_secret(shown, batches):
    report = Report("remote", (Finding("bill", "failed", "401 for Bearer 0123456789"),))
    for each in [*shown.values(), report]:
        assert "0123456789" not in each._repr_html_() + str(each) + repr(each)
    assert batches == []


@pytest.mark.parametrize("form", [dict, BackendSettings])
@pytest.mark.parametrize("kind", [qfs.QSVC, qfs.QuantumFeatures, qfs.recommend.QuantumRecommender])
def test_a_model_keeps_its_credential_and_does_not_show_it(kind, form):
    options = {"token": "hunter2", "user": "me"}
    model = kind(backend=form(name="acme", options=options))
    for each in (model, clone(model), make_pipeline(model), GridSearchCV(model, {})):
        said = "".join(each._repr_mimebundle_().values())
        assert "'me'" in repr(each) and "hunter2" not in said
    for backend in (clone(model).backend, model.get_params()["backend"]):
        assert BackendSettings.of(backend).options == options


def test_a_repr_shows_no_password_in_a_name():
    chip = qfs.Device.of("profile:iqm_garnet", name="lab://me:hunter2@here")
    assert all("lab://me:***@here" in repr(each) for each in (chip, chip.picture()))


def test_a_fitted_model_shows_itself_without_running(batches):
    rows = pd.DataFrame(X, columns=[WORDS, "b"])
    model = qfs.QSVC(bandwidth=1.0, n_qubits=2, backend=NOISY).fit(rows, np.where(y, WORDS, "b"))
    batches.clear()
    html = model._repr_mimebundle_()["text/html"]
    assert "QSVC" in html and "<b id=x>" not in html and batches == []


@pytest.mark.browser
def test_a_page_has_all_that_print_has_and_words_stay_words(opened, shown):
    for name, each in shown.items():
        page = opened(each._repr_html_())
        text = " ".join(page.inner_text("body").split())
        for line in str(each).splitlines() if name != "device" else ["median T1 37.8 micro"]:
            assert " ".join(line.split()) in text
        assert (WORDS in text) == (name not in ("bounds", "advantage"))
        assert page.locator("#x, i, style, script, link").count() == 0
        # MathJax and KaTeX look for a pair of delimiters within one run of text.
        runs = """() => {
            const nodes = [...document.body.querySelectorAll("*")].flatMap(e => [...e.childNodes]);
            return nodes.filter(node => node.nodeType == 3).map(node => node.data);
        }"""
        assert [run for run in page.evaluate(runs) if re.search(r"[$\\]", run) and run[1:]] == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        widths = page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)")
        assert len(widths) == (name in ("plan", "device")) and all(w > 100 for w in widths)


@pytest.mark.browser
@pytest.mark.parametrize(
    ("ground", "ink"), [("#fff", "rgb(0, 0, 0)"), ("#111", "rgb(250, 250, 9)")]
)
def test_displays_take_the_theme_of_the_notebook(opened, shown, ground, ink):
    page = opened("".join(each._repr_html_() for each in shown.values()), ground, ink)
    colors = "all => all.map(e => getComputedStyle(e)).map(s => s.color + s.backgroundColor)"
    assert set(page.eval_on_selector_all("body *", colors)) == {f"{ink}rgba(0, 0, 0, 0)"}

    page = opened(Circuit(1).picture()._repr_html_(), ground, ink)
    page.evaluate("document.querySelector('img').style.width = '600px'")
    pixels = imread(io.BytesIO(page.locator("img").screenshot()))[..., :3]
    luminance = ((pixels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    assert round(np.median(pixels) * 255) == int(ground[1] * 2, 16)
    assert (luminance.max() + 0.05) / (luminance.min() + 0.05) > 4  # WCAG's contrast ratio


def test_a_large_study_stays_small():
    backends = {"exact": {}, "few": {"shots": 10}, "broken": {}}
    study = made_up_study({"a": range(15), "b": range(10)}, backends, n_test=20)
    html = study._repr_html_()
    assert len(html) < 40_000 and len(str(study).splitlines()) < 80
    assert "These are the first 40 of 600 rows; to_frame() has all." in html


def test_endless_findings_stay_small():
    report = Report("b", tuple(Finding(f"c{i}", "failed", f"{i}" * 9999) for i in range(100)))
    assert len(report._repr_html_()) < 120_000
    assert "print() shows 40 more lines." in report._repr_html_()
