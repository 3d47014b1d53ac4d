"""Whatever befalls `report`, its index or the transcripts, it comes to the true totals."""

import contextlib
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.faults.checks import BOUND_BY_MODES, no_traceback
from tests.support.disk import fill, small_disk
from tests.support.exporter import PANEWATCH, Exporter, panewatch
from tests.support.past_conversations import PastConversations
from tests.support.report import counts_in, index_status, report_command, run, total_of, until_indexed

_FIGURES = ("usage", "activity", "changes", "deliveries", "needs")


def in_small_slices(killed_at=0):
    return [sys.executable, Path(__file__).with_name("small_slices.py"), str(killed_at)]


class History(PastConversations):
    """A client folder, and the state folder of its index."""

    def __init__(self, home):
        super().__init__(home / "claude")
        self.state_dir = home / "state"
        self.database = self.state_dir / "history.db"

    def command(self, command=(*BOUND_BY_MODES, *PANEWATCH)):
        return report_command(self.folder, self.state_dir, command=command)

    def is_exact(self, less=None, **options):
        """Returns what the report said besides. `less` are the counts that it cannot know."""
        done = run(self.command(**options))
        assert counts_in(total_of(done)) == self.totals - Counter(less)
        assert "Traceback" not in done.stderr
        return done.stderr

    def add_session(self):
        """Returns the transcript of a session that no report has seen, and its counts."""
        before = self.totals.copy()
        self.grow_to(self.size + 1, scale=0.1)
        path = self.sessions[-1].path
        assert not path.with_suffix("").exists(), "its subagents would be counted without it"
        return path, self.totals - before


@pytest.fixture
def history(home):
    return History(home).grow_to(3e6, scale=0.25)


def contents(database):
    """Every figure of an index, without the row ids, which depend on the order of reading."""
    with contextlib.closing(sqlite3.connect(database)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        connection.row_factory = sqlite3.Row
        queries = {
            table: f"SELECT session_id, {table}.* FROM {table} JOIN conversations AS its ON its.id = conversation"
            for table in _FIGURES
        }
        return {
            table: Counter(
                tuple(row[name] for name in dict(row) if name not in ("id", "conversation"))
                for row in connection.execute(query)
            )
            for table, query in {**queries, "conversations": "SELECT * FROM conversations"}.items()
        }


def is_as_if_undisturbed(history):
    undisturbed = history.state_dir.with_name("undisturbed")
    # `report` leaves endings unjudged. `digest` judges them, as an exporter does.
    for state_dir in (history.state_dir, undisturbed):
        done = panewatch("digest", "--since", "1d", "--claude-dir", history.folder, "--state-dir", state_dir)
        assert done.returncode == 0, done.stderr
    expected = contents(undisturbed / "history.db")
    for table, rows in contents(history.database).items():
        assert sorted(rows - expected[table]) == sorted(expected[table] - rows) == [], table


def events_saved(database):
    with contextlib.closing(sqlite3.connect(database)) as connection, contextlib.suppress(sqlite3.OperationalError):
        return connection.execute("SELECT count(*) FROM counted").fetchone()[0]
    return 0


def test_kills_at_many_points_lose_and_double_nothing(history):
    history.grow_to(6e6, scale=0.25)
    saved = []
    # The first few fall among the statements that make the tables. The first save comes at about the thirtieth.
    for point in (2, 9, 20, *range(28, 48)):
        done = run(history.command(in_small_slices(killed_at=point)))
        assert done.returncode == -signal.SIGKILL, done.stderr
        saved.append(events_saved(history.database))
    history.is_exact()
    assert saved == sorted(saved)
    assert len(set(saved)) > 10 and saved[-1] < events_saved(history.database)
    is_as_if_undisturbed(history)


def test_a_full_disk_is_named_and_loses_and_doubles_nothing(history):
    refusals = 0
    with small_disk(history.state_dir) as (enter, disk):
        for free_kilobytes in (0, 8, 60, 200, 250, 300, 400):
            fill(disk, leave=free_kilobytes * 1024)
            done = run(history.command([*enter, *in_small_slices()]))
            (disk / "filler").unlink()
            if not done.returncode:
                assert counts_in(total_of(done)) == history.totals
                continue
            refusals += 1
            assert (done.returncode, done.stdout) == (1, "")
            (message,) = done.stderr.splitlines()
            assert str(history.state_dir) in message
            assert "full" in message or "No space" in message
        assert refusals >= 5
        shutil.copytree(disk, interrupted := history.state_dir.with_name("interrupted"))
        history.is_exact(command=[*enter, *PANEWATCH])
        shutil.copytree(disk, history.state_dir, dirs_exist_ok=True)
    assert 0 < events_saved(interrupted / "history.db") < events_saved(history.database)
    assert not list(history.state_dir.glob("*.damaged-*"))
    is_as_if_undisturbed(history)


def started(command):
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def counts_printed_by(process):
    printed, complaints = process.communicate(timeout=120)
    assert (process.returncode, complaints) == (0, "")
    return counts_in(json.loads(printed)["total"])


def test_two_reports_and_an_exporter_at_once(history, home, tmux):
    with Exporter(home, tmux.socket, history.folder) as exporter:
        for size in (20e6, 40e6):
            for session in history.sessions[:5]:
                session.go_on(50_000)
            history.grow_to(size)
            reports = [started(history.command(each)) for each in (PANEWATCH, in_small_slices())]
            index_status(exporter, start=True)
            assert [counts_printed_by(each) for each in reports] == [history.totals] * 2
            assert not until_indexed(exporter)["problems"]
    no_traceback(exporter)
    is_as_if_undisturbed(history)


def test_several_first_reports_make_one_index(history):
    reports = [started(history.command(in_small_slices())) for _ in range(4)]
    assert [counts_printed_by(each) for each in reports] == [history.totals] * 4
    is_as_if_undisturbed(history)


@pytest.mark.parametrize("closed", ["file", "folder"])
def test_what_cannot_be_read_is_named_each_time_and_counted_once_it_can(history, closed):
    path, counts = history.add_session()
    (folder := history.folder / "projects/closed").mkdir()
    path = path.rename(folder / path.name)
    unreadable = path if closed == "file" else folder
    unreadable.chmod(0)
    for _ in range(2):
        (complaint,) = [line for line in history.is_exact(less=counts).splitlines() if str(unreadable) in line]
        assert "permission denied" in complaint.lower()
    unreadable.chmod(0o700)
    assert history.is_exact() == ""

    unreadable.chmod(0)
    history.is_exact()
    unreadable.chmod(0o700)
    assert history.is_exact() == ""


_DAMAGE = {
    "junk": random.Random(1).randbytes(3000) + b"\n",
    "cut line": b'{"parentUuid":null,"type":"assistant","message":{"id":"msg_cut","usage":{"input_tokens":5\n',
    "NULs": bytes(4096) + b"\n",
}


def test_a_damaged_file_is_named_each_time_and_the_rest_of_it_is_counted(history):
    damaged = [session.path for session in history.sessions[: len(_DAMAGE)]]
    for path, damage in zip(damaged, _DAMAGE.values(), strict=True):
        lines = path.read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join([*lines[:3], damage, *lines[3:]]))
    for name, damage in _DAMAGE.items():
        damaged.append(only_damage := damaged[0].with_name(f"only {name}.jsonl"))
        only_damage.write_bytes(damage.replace(b"\n", b""))
        # A file that was written a moment ago may merely be in the middle of a line.
        os.utime(only_damage, (time.time() - 3600,) * 2)
    for _ in range(2):
        complaints = history.is_exact()
        assert {path for path in history.folder.rglob("*.jsonl") if str(path) in complaints} == set(damaged)


@pytest.mark.parametrize(
    "joined",
    [
        lambda line: line.rstrip() + b'{"type":"summary","summary":"Mend the cart","leafUuid":"0"}\n',
        lambda line: bytes(4096) + line,
    ],
    ids=["with the next record", "with the NULs of a power cut"],
)
def test_a_record_that_shares_its_line_is_counted(history, joined):
    """The client appends to a file however that ends. Some real sessions have two records on a line."""
    path = history.sessions[0].path
    lines = path.read_bytes().splitlines(keepends=True)
    last_response = max(index for index, line in enumerate(lines) if b'"type":"assistant"' in line)
    lines[last_response] = joined(lines[last_response])
    path.write_bytes(b"".join(lines))
    complaints = history.is_exact()
    assert not complaints or lines[last_response].startswith(b"\0")


def test_a_line_that_is_being_written_is_no_damage_and_counts_once_it_is_whole(history):
    path, _ = history.add_session()
    whole = path.read_bytes()
    for end in (whole.index(b'"output_tokens"'), whole.rindex(b'"output_tokens"'), len(whole) - 1):
        path.write_bytes(whole[:end])
        assert run(history.command()).stderr == ""
    history.is_exact()
    path.write_bytes(whole)
    history.sessions[-1].go_on(20_000)
    assert history.is_exact() == ""


def test_what_is_no_transcript_is_named_or_passed_over(history):
    project = history.sessions[0].path.parent
    os.mkfifo(project / "pipe.jsonl")
    (project / "folder.jsonl").mkdir()
    (project / "empty.jsonl").touch()
    (project / "endless.jsonl").symlink_to("/dev/zero")
    (project / "back").symlink_to(project.parent)
    (project / "again.jsonl").symlink_to(history.sessions[0].path)
    broken = {project / "loop.jsonl": project / "loop.jsonl", project / "dangling.jsonl": project / "gone"}
    for link, target in broken.items():
        link.symlink_to(target)
    for _ in range(2):
        complaints = history.is_exact()
        assert {path for path in project.iterdir() if str(path) in complaints} == set(broken)


def test_a_name_that_is_no_text_is_counted_and_printed_safely(history):
    path, _ = history.add_session()
    odd = path.rename(path.with_name(os.fsdecode(b"\xff\x1b[2J.jsonl")))
    with odd.open("ab") as file:
        file.write(_DAMAGE["cut line"])
    complaints = history.is_exact()
    assert "[2J.jsonl" in complaints and "\x1b" not in complaints


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database\n" * 400,
        lambda data: data[:4096] + b"\xa5" * (len(data) - 4096),
        lambda data: data[: len(data) // 2 + 100],
        lambda data: data[: len(data) // 4] + bytes(len(data) - len(data) // 4),
    ],
    ids=["overwritten", "pages", "cut-short", "zeroed"],
)
def test_a_damaged_index_is_set_aside_whole_and_made_anew(history, damage):
    history.is_exact()
    history.database.write_bytes(damaged := damage(history.database.read_bytes()))
    first = run(history.command())
    (aside,) = [file for file in history.state_dir.glob("history.db.damaged-*") if file.read_bytes() == damaged]
    assert aside.name in first.stderr
    assert "Traceback" not in first.stderr
    assert first.returncode or counts_in(total_of(first)) == history.totals
    assert history.is_exact() == ""


def _delete(path):
    path.unlink()


def _delete_project(path):
    shutil.rmtree(path.parent)


def _move(path):
    path.parent.rename(path.parent.with_name("moved"))


def _copy(path):
    shutil.copytree(path.parent, path.parent.with_name("copied"))
    shutil.copy(path, path.with_name("another-session.jsonl"))


def _cut(path):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[: len(lines) // 2]))


def _rewrite(path):
    """Its first half is gone, and the rest has spaces that move every offset."""
    lines = path.read_bytes().splitlines()
    path.write_text("".join(json.dumps(json.loads(line)) + "\n" for line in lines[len(lines) // 2 :]))


@pytest.mark.parametrize("change", [_delete, _delete_project, _move, _copy, _cut, _rewrite])
def test_figures_stay_when_a_transcript_changes(history, change):
    session = max(history.sessions, key=lambda each: each.path.stat().st_size)
    original, before = session.path.read_bytes(), total_of(run(history.command()))
    change(session.path)
    assert total_of(run(history.command())) == before

    session.go_on(50_000)
    assert history.is_exact() == ""
    # As from a backup.
    session.path.write_bytes(original)
    assert history.is_exact() == ""


def test_figures_stay_when_the_whole_client_folder_is_gone(history):
    history.is_exact()
    history.folder.rename(aside := history.folder.with_name("aside"))
    history.is_exact()
    aside.rename(history.folder)
    history.is_exact()
    is_as_if_undisturbed(history)
