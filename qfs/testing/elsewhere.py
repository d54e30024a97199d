"""Calls a function on a backend that a new Python process opens for itself."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from qfs.testing.judging import Mismatch, NotApplicable

T = TypeVar("T")
# multiprocessing would run the user's script again, and a fork would share this one's state.
_PROGRAM = (
    f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
)


def in_another_process(opener: bytes, call: Callable[[Any], T], timeout: float | None) -> T:
    """``opener`` is a pickled function that gives the backend."""
    with tempfile.TemporaryDirectory() as folder:
        letter = Path(folder, "letter")
        letter.write_bytes(cloudpickle.dumps((opener, call)))
        command = [sys.executable, "-c", _PROGRAM, str(letter), *sys.path]
        ended = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=timeout
        )
        if ended.returncode:
            last_line = ended.stderr.strip().rpartition("\n")[2]
            raise Mismatch(
                f"There it ended with: {last_line} Keep what `fetch` needs in the handle or at "
                "the service."
            )
        answer = pickle.loads(letter.read_bytes())
    if isinstance(answer, NotApplicable):
        raise answer
    return answer


def serve(path: str) -> None:
    opener, call = pickle.loads(Path(path).read_bytes())
    try:
        open_backend = pickle.loads(opener)
    except ImportError as error:
        answer = NotApplicable(f"another process cannot import its class ({error})")
    else:
        answer = call(open_backend())
    Path(path).write_bytes(pickle.dumps(answer))
