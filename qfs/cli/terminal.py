"""Results go to standard output; notes and progress go to standard error."""

import io
import json
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO, cast

from rich import box
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from qfs.core.progress import Advance, displayed_by

# Where there is no terminal to draw on, long work reports this often.
SECONDS_BETWEEN_LINES = 15.0

printed_notes: set[str] = set()


def printable(text: str) -> str:
    """Text from a file must not move the cursor, recolour the terminal or reverse a line."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)


class _Screen(io.TextIOBase):
    def write(self, text: str) -> int:
        return sys.stdout.write(printable(text))

    def flush(self) -> None:
        sys.stdout.flush()


def data_stream() -> TextIO:
    """Standard output for data: as it is for a pipe or a file, and printable for a terminal."""
    return cast(TextIO, _Screen()) if sys.stdout.isatty() else sys.stdout


def say(text: str = "", err: bool = False) -> None:
    print(printable(text), file=sys.stderr if err else sys.stdout)


def note(*notes: str) -> None:
    """A note may come both as a warning and in a result, and is printed once."""
    for text in notes:
        if text not in printed_notes:
            printed_notes.add(text)
            say(f"Note: {text}", err=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[Any], rows: Iterable[Sequence[Any]], left: int = 1) -> None:
    """The first ``left`` columns align left, and the others, being numbers, right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for i, name in enumerate(header):
        justify: Any = "left" if i < left else "right"
        table.add_column(Text(printable(str(name))), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 400
    Console(width=width).print(table)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the progress of the work inside the block."""
    console = Console(stderr=True)
    with displayed_by(_Bars(console) if console.is_terminal else _lines):
        yield


class _Bars:
    """Live only while there is work, so that results and questions are never drawn over."""

    def __init__(self, console: Console) -> None:
        self.progress = Progress(console=console, transient=True, redirect_stdout=False)

    @contextmanager
    def __call__(self, description: str, total: float) -> Iterator[Advance]:
        progress = self.progress
        task = progress.add_task(escape(printable(description)), total=total)
        progress.start()
        try:
            yield lambda amount: progress.advance(task, amount)
        finally:
            progress.remove_task(task)
            if not progress.tasks:
                progress.stop()


@contextmanager
def _lines(description: str, total: float) -> Iterator[Advance]:
    done, last = 0.0, time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last
        done += amount
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            say(f"{description}: {done / (total or 1):.0%}", err=True)

    yield advance
