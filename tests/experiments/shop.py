"""The plugin ``shop``: a paid device whose queue is a folder, so that it outlives its clients."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import qfs
from qfs.backends import Options, Price
from qfs.circuits import Result
from qfs.core.digest import digest


class Shop(qfs.RemoteBackend):
    """A job's file is named by its tag and its content. Equal jobs get equal shots."""

    account_options = frozenset({"folder"})

    class Options(Options):
        folder: str

    def price(self, circuits, shots):
        return Price(usd=circuits * shots / 10**6)

    def submit(self, batch, tag):
        content = digest(batch.circuit.digest, batch.values.round(9), batch.shots)[:16]
        (result,) = qfs.Executor().run([replace(batch, seed=int(content[:7], 16))])
        folder, name = Path(self.options.folder), f"{tag}.{content}.{os.urandom(4).hex()}.npy"
        np.save(draft := folder / f"draft-{os.getpid()}.npy", result.values)
        draft.replace(folder / f"job-{name}")
        return f"job-{name}"

    def fetch(self, handle):
        return Result(np.load(Path(self.options.folder, handle)))

    def find(self, tag):
        return [job.name for job in Path(self.options.folder).glob(f"job-{tag}.*")]


@qfs.hookimpl
def qfs_backends():
    return {"shop": Shop}


def paid_for(folder):
    """The content of each job that was sent."""
    return sorted(job.name.split(".")[-3] for job in Path(folder).glob("job-*"))
