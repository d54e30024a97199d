import os
import subprocess
import sys
from collections import deque
from contextlib import closing

from qfs.core.processes import Pool
from tests.experiments.killing import left_by_a_kill

SLEEPER = """
import collections, time
from qfs.core.processes import Pool
pool = Pool(lambda seconds: time.sleep(seconds or 0))
pool.grow(1)
pool.collect(items := collections.deque([600]), block=True)
pool.hand_out(items, int, 1)
print(pool.is_busy, flush=True)
time.sleep(600)
"""


def test_a_crash_costs_one_call_and_not_those_that_wait_behind_it():
    items, ended = deque([1, 2, 3, 4]), {}
    with closing(Pool(lambda n: os._exit(1) if n == 2 else os.environ["OMP_NUM_THREADS"])) as pool:
        while items or pool.is_busy:
            pool.grow(1)
            pool.hand_out(items, int, depth=4)
            ended |= pool.collect(items, block=True)
    assert ended.pop(2).exception() is not None
    assert {item: future.result() for item, future in ended.items()} == dict.fromkeys(
        [1, 3, 4], "1"
    )


def test_a_busy_worker_ends_when_its_program_is_killed():
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", SLEEPER], text=True, **quiet) as program:
        is_busy = program.stdout.readline()
        assert (is_busy, left_by_a_kill(program)) == ("True\n", [])
