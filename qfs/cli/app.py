"""The list of commands, and what happens around every one of them."""

import io
import sys
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import qfs
from qfs.cli import (
    advantage,
    compare,
    jobs,
    listings,
    new_plugin,
    plan,
    predict,
    recommend,
    run,
    snapshot,
)
from qfs.cli.terminal import note, printed_notes, progress_bars, say
from qfs.core.errors import QfsError


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # labels come in any script
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        printed_notes.clear()
        try:
            with progress_bars(), warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(str(message))
                return super().invoke(ctx)
        except QfsError as error:
            say(f"Error: {error}", err=True)
            raise typer.Exit(2) from error


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"qfs {qfs.__version__}")
        raise typer.Exit


@app.callback()
def _qfs(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Train and study models in quantum feature spaces, on any backend."""


app.command()(run.run)
app.command()(predict.predict)
app.command()(compare.compare)
app.command()(plan.plan)
app.command()(snapshot.snapshot)
app.add_typer(jobs.app, name="jobs")
app.command()(advantage.advantage)
app.command()(recommend.recommend)
app.command()(listings.backends)
app.command()(listings.schema)
app.command()(new_plugin.new_plugin)
