"""The ``qfs`` command. Each command imports what it needs when it runs, so ``--help`` is quick."""

from qfs.cli.app import app


def main() -> None:
    app(prog_name="qfs")
