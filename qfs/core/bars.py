"""The displays of progress: bars in a terminal or a notebook, and lines for a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from qfs.core.markup import as_html, html_block, one_line
from qfs.core.secrets import redacted

Advance = Callable[[float], None]

QUIET_SECONDS, SECONDS_BETWEEN_FRAMES = 1.0, 0.25
# Where there is no terminal to draw on, long work reports this often.
SECONDS_BETWEEN_LINES = 15.0


@dataclass(eq=False)
class _Task:
    description: str
    total: float
    done: float = 0.0
    started: float = field(default_factory=time.monotonic)

    def advance(self, amount: float) -> None:
        self.done += amount

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def share(self) -> float:
        return min(1.0, self.done / (self.total or 1))

    @property
    def title(self) -> str:
        return one_line(redacted(self.description))

    @property
    def status(self) -> str:
        return f"{self.share:.0%} after {timedelta(seconds=int(self.seconds))}"


class _Bars:
    """A bar for each task that has run for a moment. A subclass draws and erases them.

    A thread does the drawing, since work may wait long between its steps. The bars are live only
    while there is work, so that results and questions are never drawn over.
    """

    def __init__(self) -> None:
        self._tasks: list[_Task] = []
        self._lock, self._idle = threading.Lock(), threading.Event()
        self._canvas: Any = None

    def _draw(self, tasks: Sequence[_Task]) -> None:
        raise NotImplementedError

    def _erase(self) -> None:
        raise NotImplementedError

    @contextmanager
    def __call__(self, description: str, total: float) -> Iterator[Advance]:
        task = _Task(description, total)
        try:
            with self._lock:
                self._tasks.append(task)
                if len(self._tasks) == 1:
                    self._idle = threading.Event()
                    call = self._redraw_until, self._idle  # the context names a notebook's cell
                    threading.Thread(
                        None, copy_context().run, "qfs_bars", call, daemon=True
                    ).start()
            yield task.advance
        finally:
            with self._lock:
                self._tasks = [each for each in self._tasks if each is not task]
                if not self._tasks:
                    self._idle.set()
                    if self._canvas is not None:
                        self._erase()
                        self._canvas = None

    def _redraw_until(self, idle: threading.Event) -> None:
        while not idle.wait(SECONDS_BETWEEN_FRAMES):
            with self._lock:
                due = [task for task in self._tasks if task.seconds >= QUIET_SECONDS]
                if not idle.is_set() and (due or self._canvas is not None):
                    self._draw(due)


class TerminalBars(_Bars):
    def _draw(self, tasks: Sequence[_Task]) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        if self._canvas is None:
            console = Console(file=sys.stderr)
            self._canvas = Live(
                console=console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=sys.stdout.isatty(),  # results for a pipe must stay in the pipe
            )
            self._canvas.start()
        rows = Table.grid(padding=(0, 1))
        for task in tasks:
            rows.add_row(Text(task.title), ProgressBar(1, task.share, width=30), task.status)
        self._canvas.update(rows, refresh=True)

    def _erase(self) -> None:
        self._canvas.stop()


class NotebookBars(_Bars):
    """One output for each cell, which is updated in place and needs no widgets."""

    def __init__(self) -> None:
        super().__init__()
        self._cell = 0
        self._output: Any = None

    def _draw(self, tasks: Sequence[_Task]) -> None:
        bars = "".join(
            f'<div><progress value="{task.share:.3f}" max="1"></progress> '
            f"{as_html(task.title)}: {task.status}</div>"
            for task in tasks
        )
        text = "\n".join(f"{task.title}: {task.status}" for task in tasks)
        shown = {"text/html": html_block(bars), "text/plain": text} if tasks else {}
        ipython = sys.modules["IPython"]
        if self._output is None or self._cell != ipython.get_ipython().execution_count:
            self._cell = ipython.get_ipython().execution_count
            self._output = ipython.display.display(shown, raw=True, display_id=True)
        else:
            self._output.update(shown, raw=True)
        self._canvas = self._output

    def _erase(self) -> None:
        self._draw([])


@contextmanager
def lines(description: str, total: float) -> Iterator[Advance]:
    task = _Task(description, total)
    last = task.started

    def advance(amount: float) -> None:
        nonlocal last
        task.advance(amount)
        if time.monotonic() - last >= SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{task.title}: {task.share:.0%}", file=sys.stderr)

    yield advance
