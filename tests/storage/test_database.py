import contextlib
import os
import shutil
import sqlite3
from pathlib import Path

import pytest

from panewatch.errors import UserError
from panewatch.storage import database
from panewatch.storage.database import Format, connect, statements
from panewatch.storage.formats import AGENT_STATE

RELEASED = Path(__file__).parents[1] / "released/b92f2da/state"
FIRST = Format("notes.db", [statements("CREATE TABLE notes (text)")], is_synced=False)
SECOND = FIRST._replace(migrations=[*FIRST.migrations, statements("ALTER TABLE notes ADD COLUMN author")])


def dump(file):
    with contextlib.closing(sqlite3.connect(file)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0], [*connection.iterdump()]


@pytest.fixture
def notes(home):
    with contextlib.closing(connect(home / "notes.db", FIRST)) as connection:
        connection.execute("INSERT INTO notes VALUES ('one')")
    return home / "notes.db"


def test_a_file_is_backed_up_before_it_is_migrated_and_only_then(notes, home):
    before = dump(notes)
    connect(home / "new.db", SECOND).close()
    for _ in range(2):
        with contextlib.closing(connect(notes, SECOND)) as connection:
            assert connection.execute("SELECT * FROM notes").fetchall() == [("one", None)]
    assert sorted(file.name for file in home.iterdir()) == ["new.db", "notes.db", "notes.db.v1.backup"]
    assert {file.stat().st_mode & 0o777 for file in home.iterdir()} == {0o600}
    assert dump(home / "notes.db.v1.backup") == before


def test_a_migration_that_fails_changes_nothing(notes):
    before = dump(notes)
    with pytest.raises(sqlite3.OperationalError):
        connect(notes, SECOND._replace(migrations=[*SECOND.migrations, statements("DROP TABLE notes", "nonsense")]))
    assert dump(notes) == before


def test_with_no_backup_there_is_no_migration(notes, home):
    before = dump(notes)
    (home / "notes.db.v1.backup/in the way").mkdir(parents=True)
    with pytest.raises(OSError):
        connect(notes, SECOND)
    assert dump(notes) == before


def test_a_newer_file_is_refused(notes):
    connect(notes, SECOND).close()
    with pytest.raises(UserError, match=r"newer panewatch \(format 2; this one knows 1\)"):
        connect(notes, FIRST)


def migrate_and_die(file, at):
    """In a child process, which ends with no clean-up at that step. False if there were fewer steps."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    steps, real_connect, real_sync = iter(range(10_000)), sqlite3.connect, database._sync

    def count(*_):
        if next(steps) == at:
            os._exit(9)

    def traced(*arguments, **options):
        count()
        connection = real_connect(*arguments, **options)
        connection.set_trace_callback(count)
        # So that pages are written out in the middle of the transaction, as they are for a large file.
        connection.execute("PRAGMA cache_size = 1")
        return connection

    sqlite3.connect, database._sync = traced, lambda path: (count(), real_sync(path))
    try:
        connect(file, AGENT_STATE)
        count()
    finally:
        os._exit(0)


def test_a_kill_at_any_step_of_the_migration_loses_nothing(home):
    def fresh(name):
        return Path(shutil.copytree(RELEASED, home / name)) / AGENT_STATE.file_name

    released = dump(fresh("released"))
    connect(whole := fresh("whole"), AGENT_STATE).close()
    migrated, left = dump(whole), []
    while migrate_and_die(file := fresh(str(len(left))), at=len(left)):
        left.append(dump(Path(shutil.copytree(file.parent, home / f"{len(left)}-copy")) / file.name))
        connect(file, AGENT_STATE).close()
        assert (dump(file), dump(f"{file}.v1.backup")) == (migrated, released)
        assert not [each.name for each in file.parent.iterdir() if "draft" in each.name]
    assert len(left) > 40
    assert left == [released] * (len(left) - 1) + [migrated]
