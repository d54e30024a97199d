"""Gives up on a call that takes too long: clients wait for ever on a dead connection."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from math import inf
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, call: Callable[[], T]) -> T | None:
    """None if the call outlasts the time. It then goes on in a thread that nothing waits for."""
    if seconds == inf:
        return call()
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    if seconds > 0:
        threading.Thread(target=attempt, daemon=True).start()
    return outcome.result() if wait([outcome], seconds).done else None
