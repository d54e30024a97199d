"""Backends with one bug each, which ``test_planted.py`` holds the suite to.

To add one, put a class into any file in ``planted/``. Derive it from ``Simulator`` or ``Machine``
in ``tests.testing.sound``, override what goes wrong, and mark it with ``@planted``.
"""

from importlib import import_module
from pathlib import Path

_BUGS = {}


def planted(check=None, saying=""):
    """``check`` must fail, with ``saying`` in its message. Without a name, any check may."""

    def keep(cls):
        _BUGS[cls] = check, saying
        return cls

    return keep


def every_bug():
    for path in sorted(Path(__file__).with_name("planted").glob("*.py")):
        import_module(f"tests.testing.planted.{path.stem}")
    return _BUGS


def rewritten(batch, change):
    """The batch with ``change(op)`` in place of each op."""
    return batch.transformed(lambda circuit: circuit.with_ops(map(change, circuit.ops)))
