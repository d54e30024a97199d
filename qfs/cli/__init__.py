"""The ``qfs`` command. Each command imports what it needs when it runs, so ``--help`` is quick.

``app`` lists the commands, ``options`` has the flags that they share, and ``terminal`` prints.
"""

import atexit
import gc

from qfs.cli.app import app


def main() -> None:
    # Searching the libraries' million objects for cycles costs a command seconds, also at its end.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    app(prog_name="qfs")
