import threading
from collections import defaultdict, deque, namedtuple
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

import qfs


class Lab(qfs.RemoteBackend):
    submit = fetch = None

    def __init__(self, setting=None, **more):
        super().__init__()


def reading_a_global(k):
    scope = {"bias": k}
    return eval("lambda xs: sum(x + bias for x in xs)", scope)


FORMS = {
    "series": lambda k: pd.Series({f"error{k}": 0.3}),
    "frame": lambda k: pd.DataFrame({f"error{k}": [0.3]}),
    "record": lambda k: np.zeros(1, [(f"error{k}", float)]),
    "named tuple": lambda k: namedtuple("Errors", f"error{k}")(0.3),
    "mask": lambda k: np.ma.array([1, 2], mask=[k, 0]),
    "generator": np.random.default_rng,
    "random state": np.random.RandomState,
    "keyword default": lambda k: lambda x, *, bias=k: x + bias,
    "global": reading_a_global,
    "cached": lambda k: cache(lambda: k),
    "partial": lambda k: partial(np.add, k),
    "default": lambda k: defaultdict(lambda: k),
    "deque": lambda k: deque([k]),
    "iterator": lambda k: iter([k]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_arguments_give_one_name_if_and_only_if_they_are_equal(form):
    first, again, other = (Lab(form(k)).unique_name for k in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    "arguments",
    [
        {"calibration_key": "mon"},
        {"setting": {"key": "mon"}},
        {"setting": {"author": "mon"}},
        {"setting": threading.Lock()},
        {"setting": (k for k in range(2))},
    ],
)
def test_what_cannot_be_seen_or_may_be_secret_needs_a_name(arguments):
    lab = Lab(**arguments)
    with pytest.raises(qfs.InputError, match="Name it") as caught:
        _ = lab.unique_name
    assert "mon" not in str(caught.value)
    lab.name = "north"
    assert lab.unique_name == "north"


def test_credentials_have_no_part_in_the_name():
    assert len({Lab({"auth_token": text}, api_key=text).unique_name for text in "ab"}) == 1
