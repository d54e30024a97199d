"""What a program can see of the settings that all its libraries share."""

import logging
import multiprocessing
import os
import pickle
import random
import signal
import sys
import threading
import warnings
from hashlib import sha256

import numba
import numpy as np
from threadpoolctl import threadpool_info

_MAY_GROW = ("logger", "threads", "matplotlib")
_JAXS_OWN = ("TF_CPP_MIN_LOG_LEVEL", "TPU_SKIP_MDS_QUERY")  # if PennyLane finds JAX installed


def global_state():
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    groups = {
        "environ": {k: v for k, v in os.environ.items() if k not in _JAXS_OWN},
        "numba": {name: value for name, value in vars(numba.config).items() if name.isupper()},
        "stream": {"numpy": _digest(np.random.get_state()), "random": _digest(random.getstate())},
        "numpy": np.geterr() | np.get_printoptions(),
        "multiprocessing": {"start": multiprocessing.get_start_method(allow_none=True)},
        "filter": dict.fromkeys(warnings.filters, True),
        "warnings": {"show": warnings.showwarning, "format": warnings.formatwarning},
        "logger": {
            each.name: (each.level, each.propagate, each.disabled, list(each.handlers))
            for each in loggers
            if isinstance(each, logging.Logger)
        },
        "logging": {"class": logging.getLoggerClass(), "off": logging.root.manager.disable},
        "threads": {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        "signal": {number: signal.getsignal(number) for number in signal.valid_signals()},
        "sys": {
            "recursion": sys.getrecursionlimit(),
            "hooks": (sys.excepthook, sys.unraisablehook, threading.excepthook),
            "streams": (sys.stdout, sys.stderr),
            "path": list(sys.path),
        },
    }
    if matplotlib := sys.modules.get("matplotlib"):
        groups["matplotlib"] = dict(dict.items(matplotlib.rcParams))  # reading would pick a backend
    return {(group, key): value for group, held in groups.items() for key, value in held.items()}


def changes(before):
    """What differs now. A library may bring loggers and thread pools of its own."""
    now = global_state()
    return {
        str(key): f"{before.get(key)} became {now.get(key)}"
        for key in before | now
        if before.get(key) != now.get(key) and (key in before or key[0] not in _MAY_GROW)
    }


def _digest(state):
    return sha256(pickle.dumps(state)).hexdigest()[:12]
