"""A paid device that lives in this process."""

import qfs
from qfs.execution.journal import Journal


class Queue(qfs.RemoteBackend):
    """All that a plugin has to write."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.jobs = {}

    def submit(self, batch, tag):
        self.jobs[tag] = qfs.Executor().run([batch])[0]
        return tag

    def fetch(self, handle):
        return self.jobs[handle]


def on(device, most=10**6, **settings):
    return {"name": device, "shots": 100, "budget": {"shots": most}} | settings


def entries():
    with Journal().open() as journal:
        return journal.jobs()


def charged(account):
    with Journal().open() as journal:
        return journal.spending(account)
