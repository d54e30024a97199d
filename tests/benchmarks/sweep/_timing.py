"""Times calls and commands, by the wall clock unless the sweep is told to count CPU time."""

import os
import resource
import subprocess
import sys
import time

CPU_VARIABLE = "QFS_SWEEP_CPU"


def clock():
    if not os.environ.get(CPU_VARIABLE):
        return time.perf_counter()
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def once(run, *arguments):
    """The seconds of one call, and what it gave."""
    started = clock()
    result = run(*arguments)
    return clock() - started, result


def seconds(run, draw=tuple, budget=0.3):
    """The best of the calls that fit in ``budget`` seconds, each on new arguments from ``draw``.

    A first call counts too, so what compiles or loads for longer than that must be warm.
    """
    times = [once(run, *draw())[0]]
    while sum(times[1:]) < budget and times[0] < 4 * budget:
        times.append(once(run, *draw())[0])
    return min(times)


def python(*arguments):
    """The seconds of a new process, with its start-up."""
    command = [sys.executable, *map(str, arguments)]
    took, done = once(lambda: subprocess.run(command, capture_output=True, text=True))
    if done.returncode:
        raise RuntimeError(done.stderr)
    return took


def qfs_command(*arguments):
    return python("-m", "qfs.cli", *arguments)
