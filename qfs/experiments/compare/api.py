"""The two ways into a study: from Python, and from a config file."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sklearn.pipeline import Pipeline

from qfs.analysis.planning import Consent
from qfs.core.docstrings import documented
from qfs.core.errors import QfsWarning, warn_caller
from qfs.estimators.base import Estimator
from qfs.execution import BackendLike
from qfs.experiments.compare.arguments import described, designs_for
from qfs.experiments.compare.comparison import Comparison
from qfs.experiments.compare.design import Design
from qfs.experiments.compare.findings import one_of_each_kind
from qfs.experiments.compare.store import Store, opened_store
from qfs.experiments.compare.study import run_study
from qfs.experiments.compare.workers import Workers
from qfs.experiments.config.grid import Grid
from qfs.experiments.config.loading import ConfigFile
from qfs.experiments.config.schema import backend_block


@documented()
def compare(
    model: Estimator | Pipeline,
    X: Any = None,
    y: Any = None,
    backends: Sequence[BackendLike] = ("native",),
    *,
    X_test: Any = None,
    y_test: Any = None,
    groups: Any = None,
    groups_test: Any = None,
    scoring: str | Callable | None = None,
    test_size: float = 0.25,
    repeats: int = 1,
    random_state: int | None = None,
    grid: Grid = None,
    folder: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
) -> Comparison:
    """Fit and test a model on each backend, beside its exact simulation and a classical baseline.

    Each backend runs one fit and one prediction for each repeat and cell of the grid. Paid runs are
    held against their budgets first. A run that fails is recorded as failed.

    Parameters
    ----------
    model : Estimator or Pipeline
        It is cloned, and its own ``backend`` plays no part. The steps before a pipeline's quantum
        one learn from each split's training rows, and serve the baseline too.
    X : array-like of shape (n_samples, n_features), default=None
        The rows. They are needed unless ``grid`` has ``data``.
    y : array-like of shape (n_samples,), default=None
        Their labels or target values.
    backends : list, default=("native",)
        Each in any form that ``backend=`` takes.
    X_test, y_test : array-like, default=None
        Test rows and their targets, in place of holding some out.
    groups, groups_test : array-like, default=None
        A name for each row of X, or of X_test, such as its patient. Rows that share one stay
        together in the split and the searches, and are one unit in the intervals.
    scoring : str or callable, default=None
        A scikit-learn scorer. None is the model's own, or else accuracy or R².
    test_size : float, default=0.25
        The share of the rows to hold out. The split is stratified, and keeps a row's copies
        together.
    repeats : int, default=1
        Each repeat has the next seed, for its split and its shots.
    random_state : int, default=None
        The first seed. None is the model's, or 0.
    grid : mapping or list of mappings, default=None
        Lists of values to cross, as in scikit-learn's ``ParameterGrid``. A key is a parameter of
        the model, a setting of every backend such as ``backend__shots``, or one of the arguments
        above. ``data`` takes a mapping from names to pairs ``(X, y)``.
    folder : str or path, default=None
        Each run is stored there as it ends, and none that is there already runs again.
    n_jobs : int, default=None
        The number of worker processes. None is one for each core, once there is enough work to
        repay them.
    scheduler : str, path, Dask Client or cluster, default=None
        Spreads the runs over that cluster instead.

    Returns
    -------
    Comparison
        The scores, kernel errors and costs, as tables, plots and a report.

    Raises
    ------
    BackendError
        If every run fails.

    Examples
    --------
    >>> import qfs
    >>> X, y = qfs.datasets.make_havlicek(24, random_state=0)
    >>> model = qfs.QSVC(qfs.FidelityKernel(), bandwidth=None)
    >>> frame = qfs.compare(model, X, y, ["native", {"shots": 100}]).to_frame()
    >>> (frame["kernel_rmse"] < 1e-10).to_dict()
    {'native': True, 'native, 100 shots': False}
    """
    arguments = {"model": model, "X": X, "y": y, "X_test": X_test, "y_test": y_test}
    arguments |= {"groups": groups, "groups_test": groups_test, "test_size": test_size}
    arguments |= {"backends": backends, "scoring": scoring, "repeats": repeats}
    designs = designs_for(arguments | {"random_state": random_state}, grid)
    out = None if folder is None else Path(folder).expanduser()
    with opened_store(out) as store, Workers(designs, n_jobs, scheduler) as workers:
        outcome = run_study(designs, store, Consent(), workers)
    first = designs[0]
    config = {"model": described(model), **backend_block([*first.backends.values()])}
    config |= {"seed": first.seed, "repeats": len(first.splits)}
    found = Comparison(None, outcome.cells, config, outcome.details)
    kept = one_of_each_kind(("", text) for text, _ in outcome.warned)
    said = [(kept[text], category) for text, category in outcome.warned if text in kept]
    said += [(text, QfsWarning) for text in found.warnings]
    for message, category in dict.fromkeys(said):
        warn_caller(message, category)
    return found


def compare_config(
    file: ConfigFile,
    designs: Sequence[Design],
    store: Store,
    consent: Consent,
    workers: Workers,
) -> Comparison:
    outcome = run_study(designs, store, consent, workers)
    for message, category in outcome.warned:
        if not issubclass(category, QfsWarning):  # the notes hold those, with their backends
            warn_caller(message, category)
    names = {design.data_name for design in designs}
    name = names.pop() if len(names) == 1 else file.path.name
    return Comparison(name, outcome.cells, file.shareable(), outcome.details)
