"""The ``qfs`` command. Each command imports what it needs when it runs, so ``--help`` is quick.

``app`` lists the commands, ``options`` has the flags that they share, and ``terminal`` prints.
"""

import atexit
import gc

from qfs.cli.app import app
from qfs.core.processes import collect_seldom


def main() -> None:
    collect_seldom()
    atexit.register(gc.freeze)  # or the last collection would search them all
    app(prog_name="qfs")
