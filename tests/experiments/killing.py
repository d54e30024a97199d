"""Runs ``qfs compare`` as a process of its own, with ``shop`` installed, and kills it."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

ROOT = Path(__file__).parents[2]


class Place:
    """A folder with a study's config, its results, its journal and the shop's jobs."""

    def __init__(self, folder, config):
        self.folder, self.jobs, self.out = folder, folder / "jobs", folder / "qfs-comparison"
        self.jobs.mkdir(parents=True)
        (folder / "study.yaml").write_text(config)
        (plugin := folder / "shop-1.dist-info").mkdir()
        (plugin / "METADATA").write_text("Name: shop\nVersion: 1\n")
        (plugin / "entry_points.txt").write_text("[qfs]\nshop = tests.experiments.shop\n")

    def start(self, *flags):
        paths = [self.folder, ROOT, *filter(None, [os.environ.get("PYTHONPATH")])]
        variables = {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "QFS_JOURNAL": str(self.folder / "journal.sqlite"),
        }
        return subprocess.Popen(
            [sys.executable, "-m", "qfs.cli", "compare", "study.yaml", "--yes", *flags],
            cwd=self.folder,
            env=os.environ | variables,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    def stored(self):
        """Each stored fit, with when it was written."""
        return {file.name: file.stat().st_mtime_ns for file in self.out.glob("runs/*.qfs")}

    def kill_after(self, process, n_fits, delay=0.0):
        """SIGKILL ``delay`` seconds after the store has so many. Gives the children that stay."""
        while process.poll() is None and len(self.stored()) < n_fits:
            time.sleep(0.005)
        time.sleep(delay)
        with process:
            return left_by_a_kill(process)


def left_by_a_kill(process):
    children = []
    with suppress(psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.wait()
    deadline = time.monotonic() + 30
    while (children := [*filter(_is_running, children)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    return children


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def without_times(path):
    """The text of ``runs.csv``, cell by cell."""
    return pd.read_csv(path, dtype=str, keep_default_na=False).drop(columns="seconds")
