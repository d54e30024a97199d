"""Results go to standard output; notes and progress go to standard error."""

import io
import json
import shutil
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, TextIO, cast

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from qfs.core.markup import printable
from qfs.core.progress import displayed_by, on_standard_error

printed_notes: set[str] = set()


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


def progress_bars() -> AbstractContextManager[None]:
    """Show the progress of the work inside the block."""
    return displayed_by(on_standard_error())
