"""Reading, choosing the features of, splitting and encoding a table of 20 columns."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from qfs.experiments.config.schema import DataConfig
from qfs.experiments.data import Data
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import RNG
from tests.benchmarks.sweep._timing import seconds

MIXED, COMMAS = "numbers, text and dates", {"sep": ";", "decimal": ","}
DATES = {"x10": "%Y-%m-%dT%H:%M:%S+01:00", "x11": "%d/%m/%Y", "x12": "%H:%M"}
CASES = [("numbers", 200), ("numbers", 200_000)]
CASES += [(kind, 50_000) for kind in ("decimal commas", MIXED, "text")]


def write(path, kind, n_rows):
    rows = pd.DataFrame(RNG.normal(size=(n_rows, 20)).round(6)).add_prefix("x")
    rows["y"] = np.where(rows["x0"] + rows["x1"] * rows["x2"] > 0, "yes", "no")
    for i, size in enumerate({MIXED: [2, 3, 5, 12, 40], "text": [60] * 20}.get(kind, [])):
        rows[f"x{19 - i}"] = RNG.choice([*(f"word {j}" for j in range(size)), ""], n_rows)
    if kind == MIXED:
        moments = pd.to_datetime(RNG.integers(16 * 10**8, 17 * 10**8, n_rows), unit="s")
        rows = rows.assign(**{name: moments.strftime(form) for name, form in DATES.items()})
        rows["x13"] = [f"customer {i}" for i in range(n_rows)]
        rows["x14"] = [f"${price:,.2f}" for price in RNG.uniform(0, 5000, n_rows)]
    rows.to_csv(path, index=False, **(COMMAS if kind == "decimal commas" else {}))


def by_pandas(path, kind):
    """It is told every format, which qfs has to find out."""
    rows = pd.read_csv(path, **(COMMAS if kind == "decimal commas" else {}))
    y = rows.pop("y")
    if kind == MIXED:
        del rows["x13"]
        rows["x14"] = rows["x14"].str.replace("[$,]", "", regex=True).astype(float)
        for name, form in DATES.items():
            rows[name] = pd.to_datetime(rows[name], format=form).astype("int64")
    train_test_split(pd.get_dummies(rows).to_numpy(float), y, stratify=y)


def time_reading():
    for kind, n_rows in CASES:
        write(path := "table.csv", kind, n_rows)
        ours = seconds(lambda: Data.load(DataConfig(path=path)).split(0))
        theirs = seconds(partial(by_pandas, path, kind))
        yield Line(
            f"Reading {n_rows:,} rows of {kind}", ours, "pandas, told the formats", theirs, 5
        )
