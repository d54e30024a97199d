import numpy as np
import pytest
from matplotlib import pyplot

from qfs.core.errors import InputError
from tests.experiments.made_up import made_up_study

SHOTS = {f"{n} shots": {"shots": n} for n in (1000, 10, 100)}
NOISY = {f"noisy {n}": {"shots": n, "noise": "profile:ionq_forte"} for n in (10, 100)}


@pytest.fixture(autouse=True)
def _closed():
    yield
    pyplot.close("all")


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_panel_for_each_other_choice_shows_the_frames_scores_and_intervals():
    study = made_up_study({"data": ["a", "b"], "model.n_qubits": [4, 2]}, {"ideal": None}, 2)
    figure = study.plot("n_qubits")
    assert [ax.get_title() for ax in figure.axes] == ["a", "b"]
    assert legend(figure) == ["ideal", "Classical RBF SVM"]
    rows, ax = study.to_frame().query("data == 'b'")[::-1], figure.axes[1]
    assert ax.lines[0].get_xdata() == pytest.approx([2, 4], abs=0.1)
    assert [line.get_ydata().tolist() for line in ax.lines] == rows[
        ["score", "baseline_score"]
    ].T.values.tolist()
    assert np.array(ax.collections[0].get_segments())[..., 1] == pytest.approx(
        rows[["low", "high"]].values
    )


def test_level_lines_do_not_push_the_only_series_off_its_values():
    (ax,) = made_up_study({}, SHOTS).plot("shots").axes
    assert len(ax.lines) > 1 and ax.lines[0].get_xdata() == pytest.approx([10, 100, 1000])


def test_backends_that_differ_in_their_shots_make_one_line():
    study = made_up_study({}, {"ideal": None, **SHOTS, **NOISY})
    figure = study.plot("shots", "kernel_rmse")
    (ax,) = figure.axes
    assert legend(figure) == ["native", "native, profile:ionq_forte"] and ax.get_xscale() == "log"
    assert ax.lines[0].get_ydata() == pytest.approx(np.array([10, 100, 1000]) ** -0.5, rel=0.1)
    assert legend(study.plot("shots"))[2:] == ["Exact simulation", "Classical RBF SVM"]


@pytest.mark.parametrize("name", ["shots", "backend.shots", "backend__shots"])
def test_a_backends_setting_that_python_varies_has_one_column_and_any_spelling(name):
    study = made_up_study({"backend__shots": [10, 20]}, {"few": {"shots": 10}})
    assert study.plot(name).axes[0].lines[0].get_xdata() == pytest.approx([10, 20], abs=1)
    assert "backend.shots" not in study.runs()


def test_names_stay_text_and_distinct():
    names = ["$a_$", *(f"{'x' * 60}{i}{'y' * 60}" for i in range(2))]
    figure = made_up_study({"data": names}, {"_$b^$": None}).plot("data")
    figure.draw_without_rendering()  # mathematics would not parse
    ticks = [tick.get_text() for tick in figure.axes[0].get_yticklabels()]
    assert len(set(ticks)) == 3 and legend(figure)[0] == r"_\$b^\$"


def test_too_many_panels_are_averaged_but_never_over_data():
    study = made_up_study({"C": range(7), "data": ["a", "b"], "n": [1, 2]}, {"ideal": None})
    figure = study.plot("n")
    means = study.to_frame().query("data == 'a'").groupby("n")["score"].mean()
    assert figure.get_suptitle() == "Means over C, without intervals." and len(figure.axes) == 2
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(means.to_numpy())
    chosen = study.plot("n", "lead", where={"C": [1, 2], "data": "a"})
    assert [ax.get_title() for ax in chosen.axes] == ["C = 1", "C = 2"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"x": "depth"}, "not one of the study's settings: C, label"),
        ({"x": "C", "y": "speed"}, "Choose from score"),
        ({"x": "C", "where": {"C": [1, 9]}}, r"its values are \[1, 2\]"),
        ({"x": "C", "y": "alignment"}, "No run has both"),
    ],
)
def test_what_cannot_be_plotted_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        made_up_study({"C": [1, 2]}, {"ideal": None}).plot(**given)
