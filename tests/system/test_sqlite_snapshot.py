"""Another program's database is read whole and up to date, and is neither locked nor changed."""

import contextlib
import errno
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tracemalloc

import pytest

from panewatch.system.sqlite_snapshot import SnapshotReader
from tests.support.waiting import until

ROWS = 60
# Takes every lock that SQLite has, without waiting for any.
LOCKER = """import sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; UPDATE rows SET value = 7; COMMIT")
print(database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0], flush=True)
sys.stdin.read()
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "their" / "data.db"


@pytest.fixture
def writer(file):
    """Each row fills a page, and all rows hold the same value after each commit."""
    file.parent.mkdir()
    with contextlib.closing(sqlite3.connect(file, timeout=0, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; CREATE TABLE rows (value, filler)")
        database.executemany("INSERT INTO rows VALUES (0, zeroblob(3000))", [()] * ROWS)
        yield database


def values(tables, midway=lambda: None):
    found = []
    for (value,) in tables.execute("SELECT value FROM rows"):
        found.append(value)
        if len(found) == ROWS // 2:
            midway()
    return found


def state_of(folder):
    files = {each.name: (each.read_bytes(), each.stat().st_ctime_ns) for each in folder.iterdir()}
    return files, folder.stat().st_mtime_ns


@pytest.mark.parametrize("kept", [("", "-wal", "-shm"), ("", "-wal"), ("",)], ids="+".join)
def test_no_file_is_changed_or_made_even_in_a_folder_that_is_read_only(writer, file, tmp_path, kept):
    writer.executescript("PRAGMA wal_checkpoint; UPDATE rows SET value = 1")
    (copy := tmp_path / "copy").mkdir()
    for suffix in kept:
        shutil.copy(f"{file}{suffix}", copy)
    for mode in (0o755, 0o555):
        copy.chmod(mode)
        before = state_of(copy)
        assert SnapshotReader(str(copy / file.name)).read(values) == [int("-wal" in kept)] * ROWS
        assert state_of(copy) == before
    copy.chmod(0o755)


def test_an_exclusive_locker_is_not_blocked_in_mid_read_and_does_not_block(writer, file):
    writer.close()
    lockers = []

    def lock():
        if not lockers:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            lockers.append(stack.enter_context(subprocess.Popen([sys.executable, "-c", LOCKER, file], **pipes)))
            assert lockers[0].stdout.readline() == b"0\n"

    with contextlib.ExitStack() as stack:
        assert SnapshotReader(str(file)).read(lambda tables: values(tables, lock)) == [7] * ROWS
        with pytest.raises(sqlite3.OperationalError, match="locked"):
            sqlite3.connect(file, timeout=0).execute("SELECT * FROM rows")


@pytest.mark.parametrize(
    "before", ["", "PRAGMA wal_checkpoint; CREATE TABLE other (a)", "PRAGMA wal_checkpoint(TRUNCATE)"]
)
@pytest.mark.parametrize(
    "after", ["", "PRAGMA wal_checkpoint", "PRAGMA wal_checkpoint(TRUNCATE)", "PRAGMA wal_checkpoint; VACUUM", "close"]
)
def test_a_commit_or_a_checkpoint_in_mid_read_tears_nothing(writer, file, before, after):
    writer.executescript(before)
    steps = [f"UPDATE rows SET value = 1; {after.replace('close', '')}"]

    def write_once():
        if steps:
            writer.executescript(steps.pop())
            if after == "close":
                writer.close()

    reader = SnapshotReader(str(file))
    assert reader.read(lambda tables: values(tables, write_once)) in ([0] * ROWS, [1] * ROWS)
    assert reader.read(values) == [1] * ROWS


def test_it_agrees_with_sqlite_through_any_run_of_writes(writer, file):
    reader, chance = SnapshotReader(str(file)), random.Random(1)
    writer.execute("PRAGMA cache_size = 2")  # so that an open transaction spills into the log
    steps = [
        "UPDATE rows SET value = value + 1 WHERE rowid % 7 = 0",
        "INSERT INTO rows VALUES (5, zeroblob(20000))",
        "DELETE FROM rows WHERE rowid = (SELECT max(rowid) FROM rows)",
        "BEGIN; UPDATE rows SET value = -1; ROLLBACK",
        "PRAGMA wal_checkpoint",
        "PRAGMA wal_checkpoint(RESTART)",
        "VACUUM",
    ]
    for step in chance.choices(steps, k=150):
        writer.executescript(step)
        assert reader.read(values) == values(writer), step
    committed = values(writer)
    writer.executescript("BEGIN; UPDATE rows SET value = -1")
    assert reader.read(values) == committed


@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_a_commit_that_is_half_written_is_not_seen(writer, file, tmp_path, damage):
    writer.execute("UPDATE rows SET value = 1")
    shutil.copy(file, copy := tmp_path / "copy.db")
    log = bytearray(file.with_name("data.db-wal").read_bytes())
    log[-10_000] ^= damage == "flipped"
    copy.with_name("copy.db-wal").write_bytes(log[:-100] if damage == "cut" else log)
    assert SnapshotReader(str(copy)).read(values) == [0] * ROWS


def test_its_version_stands_until_a_write(writer, file):
    reader = SnapshotReader(str(file))
    first = until(reader.version)
    assert reader.version() == first
    writer.execute("UPDATE rows SET value = 1")
    assert reader.version() != first


def test_a_look_up_in_a_database_of_gigabytes_reads_a_few_pages(writer, file, monkeypatch):
    writer.close()
    with file.open("r+b") as sparse:
        sparse.truncate(size := 8 * 2**30)
        sparse.seek(28)  # its count of pages
        sparse.write((size // 4096).to_bytes(4, "big"))
    amounts, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *arguments: amounts.append(arguments[1]) or pread(*arguments))
    tracemalloc.start()
    query = "SELECT value, page_count * 4096 FROM rows, pragma_page_count WHERE rows.rowid = 9"
    found = SnapshotReader(str(file)).read(lambda tables: tables.execute(query).get)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    file.unlink()
    assert found == (0, size)
    assert sum(amounts) < 40_000
    assert peak < 200_000


def test_what_is_no_database_is_an_error_that_names_it(tmp_path):
    with pytest.raises(FileNotFoundError):
        SnapshotReader(str(tmp_path / "data.db")).read(values)
    (tmp_path / "data.db").write_text("Not a database. " * 100)
    with pytest.raises(OSError, match=r"not a database.*data\.db") as raised:
        SnapshotReader(str(tmp_path / "data.db")).read(values)
    assert raised.value.errno == errno.EIO
