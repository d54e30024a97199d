"""``python -m qfs.testing BACKEND...`` exits with 1 if a check fails."""

from typing import Annotated

import typer

from qfs.core.errors import QfsError
from qfs.testing.suite import examine


def main(backends: Annotated[list[str], typer.Argument(help="Such as qiskit:aer.")]) -> None:
    """Run the conformance suite on each backend."""
    failed = False
    for backend in backends:
        try:
            report = examine(backend)
        except QfsError as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2) from None
        typer.echo(report)
        failed |= bool(report.failures)
    raise typer.Exit(int(failed))


if __name__ == "__main__":
    typer.run(main)
