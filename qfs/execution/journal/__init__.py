"""The SQLite file that records remote jobs, their results and all spending.

``file`` opens and locks it, ``records`` reads and writes it, ``placements`` is its form of a
compiled circuit, and ``outstanding`` says what it lacks of a plan.
"""

from qfs.execution.journal.file import FORMAT_VERSION, Journal
from qfs.execution.journal.records import ChunkRecord, JobRecord, JournalTransaction, new_tag, when

__all__ = [
    "FORMAT_VERSION",
    "ChunkRecord",
    "JobRecord",
    "Journal",
    "JournalTransaction",
    "new_tag",
    "when",
]
