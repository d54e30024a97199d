"""The default models against an equally tuned RBF SVM from scikit-learn, by 5-fold score.

Usage: python tests/benchmarks/default_accuracy.py [public | generated] [folder that holds tables/]

The SVM gets the default's first six widths and its four values of C, by 5-fold cross-validation on
as many rows as the default's search takes, on standardised columns. The baseline of `qfs run`, an
RBF SVM with the default's own preparation and search, is scored too. Scores are accuracy or R², in
percent.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, balanced_accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import qfs
from qfs.data.encoding import Encoding
from qfs.estimators.baseline import baseline_for
from qfs.experiments.config.schema import DataConfig
from qfs.experiments.data import Data

# Every file in tables/, with its target where that is not the last column.
TARGETS = {
    "SeoulBikeData.csv": "Rented Bike Count",
    "auto-mpg.data": 0,
    "parkinsons.data": "status",
    "penguins.csv": "species",
    "wdbc_data.csv": "diagnosis",
}


def public_tables(folder):
    for name in ("iris", "wine", "breast_cancer", "digits", "diabetes"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, X, y, name != "diabetes"
    for path in sorted((folder / "tables").iterdir()):
        data = Data.load(DataConfig(path=path, target=TARGETS.get(path.name)))
        lines = data.labels.index
        encoding = Encoding.fit(data.table, data.features, data.target, lines)
        X = encoding.transform(data.table)[data.table.frame.index.get_indexer(lines)]
        yield path.name, X, data.labels.to_numpy(), data.task == "classification"


def generated_tables():
    """Numbers, heavy tails, one-hot words, and columns that mean nothing."""
    # rows, normal, heavy-tailed, words, irrelevant, classes (0 for a quantity)
    shapes = [
        (700, 4, 2, 1, 1, 2),
        (800, 3, 3, 3, 12, 4),
        (1100, 8, 8, 3, 25, 2),
        (600, 5, 3, 4, 95, 2),
        (1000, 15, 15, 10, 130, 3),
        (900, 2, 3, 1, 3, 0),
        (1200, 4, 4, 2, 20, 0),
        (800, 7, 5, 4, 40, 0),
        (700, 12, 8, 6, 80, 0),
        (1000, 30, 30, 15, 80, 0),
    ]
    for seed, (n_rows, normal, heavy, words, irrelevant, n_classes) in enumerate(shapes, 31):
        rng = np.random.default_rng(seed)
        numbers = rng.normal(size=(n_rows, normal + heavy))
        shares = rng.dirichlet(np.full(4, 2.0), words)
        one_hot = [np.eye(4)[rng.choice(4, n_rows, p=p)] for p in shares]
        causes = np.hstack([numbers, *one_hot])
        hidden = StandardScaler().fit_transform(causes @ rng.normal(size=(causes.shape[1], 3)))
        target = hidden[:, 0] + np.sin(2 * hidden[:, 1]) + 0.5 * hidden[:, 1] * hidden[:, 2]
        target += 0.3 * rng.normal(size=n_rows)
        numbers[:, normal:] = np.exp(numbers[:, normal:])
        X = np.hstack([numbers, *one_hot, rng.standard_t(3, size=(n_rows, irrelevant))])
        if n_classes:
            cuts = np.quantile(target, np.linspace(0, 1, n_classes + 1)[1:-1] ** 0.8)
            target = np.digitize(target, cuts)
        yield f"generated {seed}", X[:, rng.permutation(X.shape[1])], target, n_classes > 0


class TunedSVM(BaseEstimator):
    def __init__(self, classify):
        self.classify = classify

    def fit(self, X, y):
        self.scaler = StandardScaler().fit(X)
        X = self.scaler.transform(X)
        if not self.classify:
            self.mean, self.deviation = y.mean(), y.std()
            y = (y - self.mean) / self.deviation
        gammas = np.array([0.8, 1.3, 2, 3, 4.5, 7]) ** 2 / 4 / np.mean(np.sum(X**2, axis=1))
        grid = {"gamma": gammas, "C": [1, 4, 16, 64]}
        rows, size = np.arange(len(y)), int(np.clip(len(y) // 6, 600, 1500))
        if len(y) > size + 20:
            strata = y if self.classify else None
            rows = train_test_split(rows, train_size=size, stratify=strata, random_state=0)[0]
        machine = SVC() if self.classify else SVR()
        search = GridSearchCV(machine, grid, cv=five_folds(self.classify), refit=False)
        self.machine = machine.set_params(**search.fit(X[rows], y[rows]).best_params_).fit(X, y)
        return self

    def predict(self, X):
        predicted = self.machine.predict(self.scaler.transform(X))
        return predicted if self.classify else self.mean + self.deviation * predicted


def five_folds(classify):
    return (StratifiedKFold if classify else KFold)(5, shuffle=True, random_state=0)


def scores(model, X, y, classify):
    """The mean score and balanced accuracy, and the seconds for all folds."""
    found, started = [], time.perf_counter()
    for train, test in five_folds(classify).split(X, y):
        pair = y[test], model.fit(X[train], y[train]).predict(X[test])
        both = (accuracy_score, balanced_accuracy_score) if classify else (r2_score, r2_score)
        found.append([100 * score(*pair) for score in both])
    return *np.mean(found, axis=0), time.perf_counter() - started


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[2]) if sys.argv[2:] else Path(__file__).parents[3] / "shared" / "data"
    tables = generated_tables() if "generated" in sys.argv else public_tables(folder)
    results = []
    print(f"{'data':34}{'shape':>12} qubits     qfs     RBF baseline balanced seconds")
    for name, X, y, classify in tables:
        model = qfs.QSVC() if classify else qfs.QSVR()
        ours, balanced, seconds = scores(model, X, y, classify)
        baseline = baseline_for(model, "classification" if classify else "regression")
        rivals = [scores(each, X, y, classify)[0] for each in (TunedSVM(classify), baseline)]
        results.append([ours, *rivals])
        figures = "".join(f"{value:8.1f}" for value in (*results[-1], balanced, seconds))
        print(f"{name:34}{X.shape!s:>12}{model.n_qubits_:7}{figures}", flush=True)
    gaps = np.array(results)[:, :1] - np.array(results)[:, 1:]
    print("means", np.mean(results, axis=0).round(1), "mean gaps", gaps.mean(axis=0).round(2))
    print("worst gaps", gaps.min(axis=0).round(1))
