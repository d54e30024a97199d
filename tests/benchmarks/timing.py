"""What the benchmark scripts share."""

import time


def best_time(run, repeats=3, warm=True):
    """The shortest of several runs in seconds. ``run`` gets the run's number, to draw new rows."""
    if warm:
        run(0)
    times = []
    for number in range(1, repeats + 1):
        started = time.perf_counter()
        run(number)
        times.append(time.perf_counter() - started)
    return min(times)
