"""Plans, comparisons and bounds from Python."""

import qfs
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import labeled
from tests.benchmarks.sweep._timing import seconds


def time_plan():
    """Forte takes one circuit in a job, so its plan has a job for each pair of rows."""
    qfs.plan(qfs.QSVC(backend={"noise": "profile:ibm_heron", "shots": 1000}), *labeled(20, 4))
    for profile, n_rows in ("ibm_heron", 100), ("ibm_heron", 1000), ("ionq_forte", 1000):
        model = qfs.QSVC(backend={"noise": f"profile:{profile}", "shots": 1000})
        yield Line(
            f"`qfs.plan`, {n_rows:,} rows on `{profile}`",
            seconds(qfs.plan, lambda: [model, *labeled(n_rows, 4)]),
            "The fit under its noise",
            seconds(model.fit, lambda: labeled(n_rows, 4)),
            2,
        )


def time_compare():
    backends = ["native", {"shots": 1000}, {"noise": "profile:ibm_heron", "shots": 1000}]

    def by_hand(X, y):
        cut = 3 * len(X) // 4
        for backend in backends:
            qfs.QSVC(backend=backend).fit(X[:cut], y[:cut]).score(X[cut:], y[cut:])

    def compared(X, y):
        qfs.compare(qfs.QSVC(), X, y, backends)

    compared(*labeled(40, 4))
    for n_rows in 100, 1000:
        ours, theirs = (seconds(run, lambda: labeled(n_rows, 4)) for run in (compared, by_hand))
        work = f"`qfs.compare`, {n_rows:,} rows, three backends"
        yield Line(work, ours, "Their fits and scores", theirs, 1.5)


def time_bounds():
    for n_rows in 100, 2000:
        model = qfs.QSVC(bandwidth=1.0)
        fit = seconds(model.fit, lambda: labeled(n_rows, 6))
        ours = seconds(qfs.bounds, lambda: [model.fit(*labeled(n_rows, 6))], budget=0.01)
        yield Line(f"`qfs.bounds`, {n_rows:,} rows", ours, "The model's fit", fit, 1)
