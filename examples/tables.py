"""Writes the tables that the manual's commands read into the working folder."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine, make_moons

rng = np.random.default_rng(0)


def write(name, table):
    if Path(name).exists():
        print(f"{name} is there already, and was left as it is")
    else:
        table.to_csv(name, index=False)
        print(f"{name}: {len(table):,} rows")


def ratings(n_users, n_items):
    """Stars from 1 to 5 by users of two tastes, who have each rated most of the items."""
    tastes = rng.integers(1, 6, size=(2, n_items))
    user, item = np.nonzero(rng.random((n_users, n_items)) < 0.7)
    return pd.DataFrame({"user": user + 1, "item": item + 1, "rating": tastes[user % 2, item]})


wine = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
wine = wine.sample(frac=1, random_state=0)
write("wine.csv", wine[10:])
write("new.csv", wine[:10].drop(columns="cultivar"))

X, y = make_moons(12_000, noise=0.2, random_state=0)
write("large.csv", pd.DataFrame({"x": X[:, 0], "y": X[:, 1], "moon": y}))

write("ratings.csv", ratings(100, 40))
write("small.csv", ratings(8, 8))
