import numpy as np
import pandas as pd
import pytest

from qfs.experiments.config.schema import DataConfig
from qfs.experiments.data import Data

RNG = np.random.default_rng(0)
PRICE = pd.Series(RNG.uniform(10, 500, 60).round(2))
NOISE = RNG.normal(size=60)


@pytest.fixture
def split(read):
    def split(columns, **settings):
        table = read(pd.DataFrame({"x": NOISE, **columns, "price": PRICE}).to_csv(index=False))
        return Data.from_table(table, DataConfig(path=table.source, **settings)).split(0)

    return split


@pytest.mark.parametrize(
    ("name", "values", "left_out", "noted"),
    [
        ("cents", (100 * PRICE).round(), True, True),
        ("euros", (0.92 * PRICE).round(2).mask(PRICE > 400), True, True),
        ("change", 500 - PRICE, True, True),
        ("log_price", np.log(PRICE), True, True),
        ("side", np.sqrt(PRICE), False, True),
        ("last_price", PRICE + 10 * NOISE, False, False),
        ("constant", 1.5, False, False),
    ],
)
def test_a_recoded_continuous_target_is_found(split, name, values, left_out, noted):
    result = split({name: values})
    assert (name not in result.feature_names) == left_out
    assert any(repr(name) in note for note in result.notes) == noted


@pytest.mark.parametrize(
    "cells", [("01/02/2024", "01/03/2024"), ("1:10", "1:20"), ("02134", "10001"), ("1", "inf")]
)
def test_the_user_keeps_a_column_as_text(split, read, cells):
    encoding = split({"code": [cells[0], cells[0], cells[1]] * 20}, text="code").encoding
    assert encoding.feature_names == ["x", f"code = {cells[1]}"]
    new = read(f"x,code\n0,{cells[1]}\n0,{cells[0]}\n")
    assert encoding.transform(new)[:, 1].tolist() == [1, 0]
