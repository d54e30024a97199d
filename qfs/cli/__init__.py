"""The ``qfs`` command. Each command imports what it needs when it runs, so ``--help`` is quick.

``app`` lists the commands, ``options`` has the flags that they share, and ``terminal`` prints.
"""

from qfs.cli.app import app


def main() -> None:
    app(prog_name="qfs")
