"""Imports a library without letting it change the settings that the whole program shares."""

import logging
import pkgutil
import random
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from importlib.util import module_from_spec
from typing import Any

# Waits have an end because the other thread may need a module that this one is importing.
_LONGEST_WAIT_SECONDS = 60
_IMPORTER = "qfs_import"
_importing = threading.RLock()

# Blocks that overlap share one record of the settings. A second would hold the first SDK's changes.
_undo = ExitStack()
_open_blocks = 0
_counting = threading.RLock()


def load(target: str) -> Any:
    """The module or ``"module:attribute"`` named, imported inside :func:`undisturbed`."""
    if target.partition(":")[0] in sys.modules:
        return pkgutil.resolve_name(target)
    thread = threading.current_thread()
    if thread is threading.main_thread() or thread.name == _IMPORTER:
        return _load_in_turn(target)
    # A library built with mimalloc can crash Python once the thread that imported it has ended.
    loaded: Future[Any] = Future()

    def load_and_stay() -> None:
        try:
            loaded.set_result(_load_in_turn(target))
        except BaseException as error:
            loaded.set_exception(error)
        if len(sys.modules) > n_modules:  # else a missing SDK would cost a thread at every try
            threading.Event().wait()

    n_modules = len(sys.modules)
    threading.Thread(target=load_and_stay, name=_IMPORTER, daemon=True).start()
    wait([loaded], _LONGEST_WAIT_SECONDS)
    return loaded.result() if loaded.done() else pkgutil.resolve_name(target)


def _load_in_turn(target: str) -> Any:
    """Two SDKs imported at once can each meet a half-imported dependency."""
    has_turn = _importing.acquire(timeout=_LONGEST_WAIT_SECONDS)
    try:
        with undisturbed():
            return pkgutil.resolve_name(target)
    finally:
        if has_turn:
            _importing.release()


@contextmanager
def undisturbed() -> Iterator[None]:
    """Undo what the imports in this block do to the program's global settings.

    These are numba's configuration, the warning filters, the loggers that already exist, the
    global random streams and multiprocessing's start method. Use it for imports only: a
    simulator that draws from a rewound stream would repeat its shots.
    """
    global _open_blocks
    with _counting:
        if not _open_blocks:
            for kept in (_numba, _warning_filters, _loggers, _random_streams, _start_method):
                _undo.enter_context(kept())
        _open_blocks += 1
    try:
        yield
    finally:
        with _counting:
            _open_blocks -= 1
            if not _open_blocks:
                _undo.close()


def _alone() -> bool:
    """Whether any change must be this thread's. qfs's own threads change nothing."""
    others = set(threading.enumerate()) - {threading.current_thread()}
    return all(thread.name.startswith("qfs_") for thread in others)


def _numba_config() -> Any:
    config = sys.modules.get("numba.core.config")
    return config if hasattr(config, "reload_config") else None  # else it is still being imported


def _settings(config: Any) -> dict[str, Any]:
    return {name: value for name, value in dict(vars(config)).items() if name.isupper()}


@contextmanager
def _numba() -> Iterator[None]:
    before = _settings(config) if (config := _numba_config()) else None
    yield
    if not (config := _numba_config()):
        return
    if before is None:  # numba came with the library: a second copy has its defaults
        config.__spec__.loader.exec_module(fresh := module_from_spec(config.__spec__))
        before = _settings(fresh)
    for name, value in _settings(config).items():
        if name not in before:
            delattr(config, name)
        elif value != before[name]:
            setattr(config, name, before[name])


@contextmanager
def _warning_filters() -> Iterator[None]:
    # In place: catch_warnings swaps the list, which goes wrong if another thread does so too.
    filters: Any = warnings.filters
    before = list(filters)
    yield
    filters[:] = before


@contextmanager
def _loggers() -> Iterator[None]:
    """A logger that the library creates is its own to set up."""
    before = [
        (logger, logger.level, logger.propagate, logger.disabled, list(logger.handlers))
        for logger in [logging.root, *logging.root.manager.loggerDict.values()]
        if isinstance(logger, logging.Logger)
    ]
    yield
    for logger, level, propagate, disabled, handlers in before:
        logger.propagate, logger.disabled, logger.handlers = propagate, disabled, handlers
        if logger.level != level:
            logger.setLevel(level)


@contextmanager
def _random_streams() -> Iterator[None]:
    """Never rewinds a draw that may be another thread's, which would then get it twice."""
    was_alone, loaded, before = _alone(), set(sys.modules), random.getstate()
    numpy: Any = sys.modules.get("numpy.random")  # if it is not loaded, nobody has seeded it
    numpy_before = numpy and deepcopy(numpy.mtrand._rand)
    yield
    # SDKs import rich, which draws one word, and JAX, which draws 5 numbers from NumPy's stream.
    # If that is all, no other thread drew.
    new, expected = sys.modules.keys() - loaded, random.Random()
    expected.setstate(before)
    if "rich.style" in new:
        expected.getrandbits(32)
    if was_alone or expected.getstate() == random.getstate():
        random.setstate(before)
    if numpy:
        state = numpy_before.get_state(legacy=False)
        numpy_before.random(5 if "jax" in new else 0)
        is_expected = numpy_before.random() == deepcopy(numpy.mtrand._rand).random()
        if was_alone or ("jax" in new and is_expected):
            numpy.set_state(state)


@contextmanager
def _start_method() -> Iterator[None]:
    """Merely asking for the method fixes it, after which ``set_start_method`` raises."""
    was_alone, module = _alone(), sys.modules.get("multiprocessing")
    before = module.get_start_method(allow_none=True) if was_alone and module else None
    yield
    if was_alone and (module := sys.modules.get("multiprocessing")):
        module.set_start_method(before, force=True)


@contextmanager
def ignoring(category: type[Warning], message: str = "") -> Iterator[None]:
    """Silence a warning. Overlapping ``catch_warnings`` blocks would leave the filter behind."""
    filters: Any = warnings.filters
    entry = ("ignore", re.compile(message), category, None, 0)
    filters.insert(0, entry)
    try:
        yield
    finally:
        with suppress(ValueError):  # the program has reset its filters meanwhile
            filters.remove(entry)
