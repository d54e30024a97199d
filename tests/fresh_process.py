"""Runs Python as a user would: in a new process, with no thread settings."""

import os
import subprocess
import sys
from pathlib import Path


def run_python(*arguments, timeout=600):
    """What the program printed. It must succeed, and print no warning."""
    environment = {name: value for name, value in os.environ.items() if "THREAD" not in name}
    done = subprocess.run(
        [sys.executable, *arguments],
        env=environment,
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout
