"""A journal in trouble says what is wrong, and never leads to paying twice."""

import errno
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import qfs
from qfs.backends import Placement
from qfs.core.locks import file_lock
from qfs.execution.journal import Journal, JournalTransaction, file
from tests.execution.devices import Queue, charged, entries, on

KERNEL = qfs.FidelityKernel("angle")
ROWS = np.random.default_rng(5).uniform(0, 1.5, (12, 2))


def test_a_full_disk_is_no_reason_for_a_new_journal(monkeypatch):
    def store(self, *arguments):
        self.db.execute("PRAGMA max_page_count = 1")
        self.db.execute("UPDATE parts SET result = zeroblob(1000000)")

    device = Queue()
    with monkeypatch.context() as full:
        full.setattr(JournalTransaction, "store", store)
        with pytest.raises(qfs.InputError, match=r"disk is full.*move the file.*would pay again"):
            KERNEL(ROWS, backend=on(device))
    KERNEL(ROWS, backend=on(device))
    assert len(device.jobs) == 1


def test_flipped_bits_in_a_result_are_found_and_the_result_is_fetched_again():
    first = KERNEL(ROWS, backend=on(device := Queue()))
    with closing(sqlite3.connect(Journal().path)) as db:
        (stored,) = db.execute("SELECT result FROM parts").fetchone()
        for position in np.linspace(0, len(stored) - 1, 40).astype(int):
            damaged = bytearray(stored)
            damaged[position] ^= 4
            db.execute("UPDATE parts SET result = ?", [damaged])
            db.commit()
            try:
                found = KERNEL(ROWS, backend=on(device))  # some bytes of a zip file mean nothing
            except qfs.BackendError as error:
                assert "damaged" in str(error) and "Run again" in str(error)
                found = KERNEL(ROWS, backend=on(device))
            np.testing.assert_array_equal(found, first)
    assert len(device.jobs) == 1 and charged("queue")["shots"] == 6600


def test_a_flipped_bit_in_a_key_does_not_pay_again():
    KERNEL(ROWS, backend=on(device := Queue()))
    with Journal().open() as journal:
        key = journal.chunks_of(entries()[0].tag)[0].key.encode()
    whole = Journal().path.read_bytes()
    places = [at for at in range(len(whole)) if whole.startswith(key, at)]
    assert len(places) == 3  # the table and its two indexes
    for at in places:
        Journal().path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            KERNEL(ROWS, backend=on(device))
        except qfs.QfsError as error:
            assert "damaged" in str(error)
    assert len(device.jobs) == 1


@pytest.mark.parametrize("text", [b'"answer"', b'"projection"', b'"ops"', b"CREATE TABLE parts"])
def test_a_flipped_bit_in_a_choice_a_placement_or_the_schema_does_not_pay_again(text):
    class Compiling(Queue):
        def compile(self, circuit):
            return Placement.in_place(replace(circuit, layout=(3, 4)))

    model = qfs.QSVC(KERNEL, backend=on(device := Compiling()))
    model.fit(ROWS, np.arange(len(ROWS)) % 2)
    whole, refusals = Journal().path.read_bytes(), 0
    for at in range(whole.index(text), whole.index(text) + 40, 3):
        for bit in (1, 128):
            Journal().path.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
            try:
                model.fit(ROWS, np.arange(len(ROWS)) % 2)
            except qfs.InputError as error:
                refusals += "damaged" in str(error)
    assert len(device.jobs) == 1 and refusals


def test_an_impossible_date_is_damage():
    KERNEL(ROWS, backend=on(Queue()))
    with Journal().open(writing=True) as journal:
        journal.update(entries()[0].tag, ["done"], created=1e160)
    with pytest.raises(qfs.InputError, match=r"damaged.*impossible date"):
        entries()


def test_a_journal_cut_to_nothing_is_not_taken_for_a_new_one():
    KERNEL(ROWS, backend=on(device := Queue()))
    Journal().path.write_bytes(b"")
    with pytest.raises(qfs.InputError, match=r"it is empty.*Restore it"):
        KERNEL(ROWS, backend=on(device))
    assert len(device.jobs) == 1 and Journal().path.read_bytes() == b""


def test_a_lock_that_is_held_is_told_of_and_then_given_up_on(monkeypatch, caplog):
    entries()
    monkeypatch.setattr(file, "SECONDS_IN_SILENCE", 0.01)
    monkeypatch.setattr(file, "SECONDS_FOR_A_LOCK", 0.05)
    with closing(sqlite3.connect(Journal().path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(qfs.InputError, match=r"Cannot lock.*network disk") as caught:
            entries()
    assert "Waiting for another program" in caplog.text and "room" not in str(caught.value)


def test_a_disk_without_locks_is_named_as_the_cause(monkeypatch):
    def no_locks(descriptor):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("qfs.core.locks._lock", no_locks)
    with pytest.raises(qfs.InputError, match=r"Cannot lock.*No locks available.*a local one"):
        entries()


def test_no_lock_file_is_left_behind():
    for name in "abc":
        KERNEL(ROWS, backend=on(Queue(name)))
    assert [path.name for path in Journal().path.parent.iterdir()] == ["journal.sqlite"]


def test_a_lock_has_one_holder_while_its_file_comes_and_goes(tmp_path):
    inside, crowded = [], []

    def hold(_):
        for _ in range(100):
            with file_lock(tmp_path / "lock") as alone:
                if alone:
                    inside.append(None)
                    (tmp_path / "pause").exists()  # lets another thread in
                    crowded.append(len(inside) > 1)
                    inside.pop()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(hold, range(4)))
    assert crowded and not any(crowded)


def test_jobs_that_another_client_reserves_meanwhile_do_not_count_twice(monkeypatch):
    """The other client does all its work just before this one's n-th transaction."""
    main, opened = threading.current_thread(), Journal.open

    def interrupted(self, writing=False):
        if threading.current_thread() is main and next(countdown, None) == 0:
            with ThreadPoolExecutor(1) as other:
                other.submit(KERNEL, rows, backend=backend).result()
        return opened(self, writing)

    monkeypatch.setattr(Journal, "open", interrupted)
    for n in range(9):
        device, rows, countdown = Queue(f"lab{n}"), ROWS + n, iter(range(n, -1, -1))
        KERNEL(rows, backend=(backend := on(device, most=6600)))
        assert len(device.jobs) == 1
