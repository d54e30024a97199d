"""What the journal holds: jobs, their results, their places on the chip and their charges."""

import io
import json
import math
import sqlite3
import time
import uuid
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from qfs.circuits import Result
from qfs.core.digest import digest

# A job is "reserved", then "sending", then "queued", and ends "done", "failed" or "cancelled".
OPEN_STATES = ("reserved", "sending", "queued")
_END_OF_TIME = 2**34  # in the year 2514
_ALIVE = "state NOT IN ('failed', 'cancelled')"

TABLES = (
    """CREATE TABLE jobs (
        tag TEXT PRIMARY KEY, backend TEXT, options TEXT, work TEXT, shapes TEXT, circuits INTEGER,
        shots INTEGER, state TEXT, created REAL, sent REAL, handle TEXT, reason TEXT,
        time_limit REAL, settled INTEGER)""",
    "CREATE INDEX jobs_by_work ON jobs (work)",
    "CREATE INDEX jobs_by_time ON jobs (backend, sent)",
    """CREATE TABLE parts (
        tag TEXT REFERENCES jobs ON DELETE CASCADE, key TEXT, batch INTEGER, size INTEGER,
        rows TEXT, columns TEXT, failed TEXT, result BLOB, PRIMARY KEY (tag, key))""",
    "CREATE INDEX parts_by_key ON parts (key)",
    "CREATE TABLE placements (work TEXT PRIMARY KEY, content TEXT)",
    "CREATE TABLE charges (tag TEXT, account TEXT, shots INTEGER, seconds REAL, usd REAL)",
    "CREATE INDEX charges_by_tag ON charges (tag)",
    "CREATE INDEX charges_by_account ON charges (account)",
)


@dataclass(frozen=True)
class JobRecord:
    """One job. ``shapes`` holds the shape of each of its batches' results.

    The device stops it after ``time_limit`` QPU seconds. It is ``settled`` once its bill is in.
    """

    tag: str
    backend: str
    options: dict[str, Any]
    work: str
    shapes: list[list[int]]
    circuits: int
    shots: int
    state: str
    created: float
    sent: float | None = None
    handle: str | None = None
    reason: str | None = None
    time_limit: float | None = None
    settled: bool = False

    def __post_init__(self) -> None:
        if not all(0 <= (moment or 0) < _END_OF_TIME for moment in (self.created, self.sent)):
            raise sqlite3.DatabaseError(f"the job {self.tag} has an impossible date")

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def label(self) -> str:
        return self.handle or self.tag


@dataclass(frozen=True)
class ChunkRecord:
    """The first ``size`` rows of one of a job's batches, which answer the work named ``key``.

    ``rows`` says which rows of that work they are (None: all), ``columns`` which measured bits
    belong to it (None: not samples), and ``failed`` which of the ``size`` rows failed.
    """

    tag: str
    key: str
    batch: int
    size: int
    rows: list[int] | None
    columns: list[int] | None
    failed: list[int]

    @property
    def positions(self) -> np.ndarray:
        return np.arange(self.size) if self.rows is None else np.array(self.rows)


_JSON_COLUMNS = {"options", "shapes", "rows", "columns", "failed"}


class DamagedResult(Exception):
    """A stored result fails its checksum."""

    def __init__(self, tag: str) -> None:
        self.tag = tag


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(f"a record cannot be read: {error}") from None


def _sealed(content: dict[str, Any]) -> str:
    return json.dumps(content | {"checksum": digest(json.dumps(content))})


def _unsealed(text: str) -> dict[str, Any]:
    """Another placement or choice would pay again. Those of 0.1.0 have no checksum."""
    content = _parsed(text)
    if (checksum := content.pop("checksum", None)) and checksum != digest(json.dumps(content)):
        raise sqlite3.DatabaseError("a record fails its checksum")
    return content


def new_tag() -> str:
    return f"qfs-{uuid.uuid4().hex}"


def when(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))


class JournalTransaction:
    """The journal's contents, within one transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def _select(self, record: type, table: str, where: str, *values: Any) -> list[Any]:
        names = [field.name for field in fields(record)]
        query = f"SELECT {', '.join(names)} FROM {table} WHERE {where} ORDER BY rowid"
        return [
            record(
                *[_parsed(v) if n in _JSON_COLUMNS else v for n, v in zip(names, row, strict=True)]
            )
            for row in self.db.execute(query, values)
        ]

    def _insert(self, table: str, record: JobRecord | ChunkRecord) -> None:
        cells = {n: json.dumps(v) if n in _JSON_COLUMNS else v for n, v in vars(record).items()}
        marks = ", ".join("?" * len(cells))
        self.db.execute(
            f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({marks})", [*cells.values()]
        )

    def add(self, job: JobRecord, chunks: Iterable[ChunkRecord]) -> None:
        self._insert("jobs", job)
        for chunk in chunks:
            self._insert("parts", chunk)

    def jobs(self, tags: Iterable[str] | None = None) -> list[JobRecord]:
        """In the order in which they were made; all of them if no tags are given."""
        if tags is None:
            return self._select(JobRecord, "jobs", "true")
        among = "tag IN (SELECT value FROM json_each(?))"
        return self._select(JobRecord, "jobs", among, json.dumps(list(tags)))

    def unsettled(self) -> list[JobRecord]:
        """The jobs that have ended, and whose bill is still to come."""
        ended = "state IN ('done', 'failed', 'cancelled')"
        return self._select(JobRecord, "jobs", f"NOT settled AND handle IS NOT NULL AND {ended}")

    def update(self, tag: str, was: Sequence[str] = OPEN_STATES, **cells: Any) -> bool:
        """Change a job that is still in one of the states ``was``. False if it no longer is."""
        changes = ", ".join(f"{name} = ?" for name in cells)
        query = (
            f"UPDATE jobs SET {changes} WHERE tag = ? AND state IN ({', '.join('?' * len(was))})"
        )
        return self.db.execute(query, [*cells.values(), tag, *was]).rowcount > 0

    def withdraw(self, tag: str) -> None:
        """Forget a job that was never sent, and its charge."""
        if self.db.execute("DELETE FROM jobs WHERE tag = ? AND state = 'reserved'", [tag]).rowcount:
            self.refund(tag)

    def forget(self, tag: str) -> None:
        """Drop a job and its results. If it may have been sent, it stays charged."""
        self.withdraw(tag)
        self.db.execute("DELETE FROM jobs WHERE tag = ?", [tag])

    def sent_since(self, backend: str, moment: float) -> int:
        query = "SELECT count(*) FROM jobs WHERE backend = ? AND sent BETWEEN ? AND ?"
        return self.db.execute(query, [backend, moment, time.time()]).fetchone()[0]

    def chunks_of(self, tag: str) -> list[ChunkRecord]:
        return self._select(ChunkRecord, "parts", "tag = ?", tag)

    def chunks_for(self, key: str) -> list[ChunkRecord]:
        """The chunks that have answered, or may yet answer, the work named ``key``."""
        alive = f"EXISTS (SELECT 1 FROM jobs WHERE jobs.tag = parts.tag AND {_ALIVE})"
        return self._select(ChunkRecord, "parts", f"key = ? AND {alive}", key)

    def store(
        self, chunk: ChunkRecord, result: Result, failed: Sequence[int], lost: np.ndarray
    ) -> None:
        """``lost`` says how many shots at the end of each row were not measured."""
        arrays: dict[str, Any] = {"shape": result.values.shape, "values": result.values}
        if chunk.columns is not None:
            arrays["values"] = np.packbits(result.values)
        elif result.variances is not None:
            arrays["variances"] = result.variances
        if lost.any():
            arrays["lost"] = lost
        np.savez(stream := io.BytesIO(), **arrays)
        self.db.execute(
            "UPDATE parts SET result = ?, failed = ? WHERE tag = ? AND key = ?",
            [stream.getbuffer(), json.dumps(list(failed)), chunk.tag, chunk.key],
        )

    def result(self, chunk: ChunkRecord) -> tuple[Result, np.ndarray]:
        """The values, and each row's lost shots."""
        query = "SELECT result FROM parts WHERE tag = ? AND key = ?"
        if (row := self.db.execute(query, [chunk.tag, chunk.key]).fetchone()) is None:
            raise sqlite3.DatabaseError("its indexes disagree")
        try:
            with zipfile.ZipFile(io.BytesIO(row[0])) as archive:
                # NumPy stops at an array's end, before the checksum has been compared.
                files = {name: io.BytesIO(archive.read(name)) for name in archive.namelist()}
            arrays = {name.removesuffix(".npy"): np.load(file) for name, file in files.items()}
            values, shape = arrays["values"], arrays["shape"].tolist()
        except Exception:  # zipfile reports damage in many ways
            raise DamagedResult(chunk.tag) from None
        if chunk.columns is not None:
            values = np.unpackbits(values, count=math.prod(shape)).reshape(shape)
        lost = arrays.get("lost", np.zeros(chunk.size, dtype=int))
        return Result(values, arrays.get("variances")), lost

    def placements(self, work: str) -> dict[str, Any] | None:
        """How the work's circuits were put on the chip, if any job rests on that."""
        in_use = f"EXISTS (SELECT 1 FROM jobs WHERE work = ?1 AND {_ALIVE})"
        query = f"SELECT content FROM placements WHERE work = ?1 AND {in_use}"
        row = self.db.execute(query, [work]).fetchone()
        return _unsealed(row[0]) if row else None

    def keep_placements(self, work: str, content: dict[str, Any]) -> None:
        self.db.execute("REPLACE INTO placements VALUES (?, ?)", [work, _sealed(content)])

    def choice(self, question: str) -> Any:
        """What was chosen before paying, or None. Choices share the placements' table."""
        row = self.db.execute(
            "SELECT content FROM placements WHERE work = ?", [question]
        ).fetchone()
        return row and _unsealed(row[0])["answer"]

    def keep_choice(self, question: str, answer: Any) -> Any:
        """Gives the answer that stands: the first one stored."""
        query = "INSERT OR IGNORE INTO placements VALUES (?, ?)"
        self.db.execute(query, [question, _sealed({"answer": answer})])
        return self.choice(question)

    def charge(self, tag: str, account: str, amounts: dict[str, Any]) -> None:
        self.db.execute(
            "INSERT INTO charges VALUES (:tag, :account, :shots, :seconds, :usd)",
            {"tag": tag, "account": account, **amounts},
        )

    def charge_again(self, tag: str, duplicate: str) -> None:
        """A duplicate of the job ran too. It counts once, however often it is found."""
        self.db.execute(
            "INSERT INTO charges SELECT ?2, account, shots, seconds, usd FROM charges "
            "WHERE tag = ?1 AND NOT EXISTS (SELECT 1 FROM charges WHERE tag = ?2)",
            [tag, duplicate],
        )

    def settle(self, tag: str, seconds: float | None, usd: float | None) -> None:
        """Replace the estimates for which there is a bill."""
        self.db.execute(
            "UPDATE charges SET seconds = coalesce(?, seconds), usd = coalesce(?, usd) "
            "WHERE tag = ?",
            [seconds, usd, tag],
        )
        self.db.execute("UPDATE jobs SET settled = true WHERE tag = ?", [tag])

    def refund(self, tag: str) -> None:
        self.db.execute("DELETE FROM charges WHERE tag = ?", [tag])

    def spending(self, account: str, besides: Iterable[str] = ()) -> dict[str, Any]:
        """Shots, seconds and dollars since the last reset; None where none had a price."""
        query = (
            "SELECT sum(shots), sum(seconds), sum(usd) FROM charges WHERE account = ? AND "
            "tag NOT IN (SELECT value FROM json_each(?))"
        )
        sums = self.db.execute(query, [account, json.dumps(list(besides))]).fetchone()
        return dict(zip(("shots", "seconds", "usd"), sums, strict=True))

    def accounts(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT DISTINCT account FROM charges")]

    def reset(self, account: str) -> None:
        """Begin the account's count again. Jobs yet to be sent keep their charge."""
        unsent = "SELECT tag FROM jobs WHERE state IN ('reserved', 'sending')"
        self.db.execute(
            f"DELETE FROM charges WHERE account = ? AND tag NOT IN ({unsent})", [account]
        )
