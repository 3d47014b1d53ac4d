import sqlite3
import time
from collections import Counter

import pytest

from panewatch.config.supervision import Supervision
from panewatch.errors import UserError
from panewatch.model import Said, State
from panewatch.storage import supervisor_store as store
from panewatch.supervisor import escalations, registry
from panewatch.supervisor.directory import Directory
from panewatch.supervisor.message_receiver import MessageReceiver
from panewatch.supervisor.messages import Messages
from panewatch.supervisor.patterns import Tally, read_patterns
from panewatch.supervisor.waits import blocked
from tests.supervisor.builders import agent, snapshot
from tests.support.exporter import panewatch

FLEET = snapshot(*(agent(name, last_activity=1.0) for name in "abc"), agent("gone", State.EXITED, pid=None))
DIRECTORY = Directory(FLEET, Supervision())


@pytest.fixture
def book(home):
    book = store.SupervisorStore(home, "act")
    yield book
    book.close()


@pytest.fixture
def messages(book):
    return Messages(book, Counter())


@pytest.fixture
def say(messages):
    def say(text, said_id=None, at=0.0):
        author = agent(text[1:].split()[0].lower())
        said = Said(author, "answer", text, at, said_id or str(time.monotonic_ns()))
        MessageReceiver(messages, Supervision()).from_agent(said, DIRECTORY, time.time())

    return say


def reasons(book):
    return [each.reason for each in escalations.open_escalations(book)]


def test_an_answer_is_taken_once_and_queued_by_priority(say, messages):
    for _ in range(2):
        say("@A → @B↓: low\n@A → @B: first\n@A → @B: second\n@A → @B↑↑: urgent", "same")
    assert [each.text.split()[-1] for each in messages.open()] == ["urgent", "first", "second", "low"]


@pytest.mark.parametrize(
    ("text", "why", "escalated"),
    [
        ("@A → @TO: a template", "template", []),
        ("@A → @A: itself", "its own writer", []),
        ("@ADMIN → @B: from a window that is named admin", "only you write as ADMIN", ["undelivered"]),
        ("@A\n@C → @B: as c put it", "signed C, but a wrote it", []),
        ("@A\n@FROM → @B: the form", "signed FROM", []),
        ("@A\n@ALICE → @BOB: an example", "signed ALICE", []),
        ("@A\n@ARCHITECT → @B: it has its own name wrong", "signed ARCHITECT", ["undelivered"]),
        ("@A → @B please build it", "not in the form", []),
        ("@A → @B:", "not in the form", []),
        ("@A → @B → @C: a chain", "not in the form", []),
        ("@A => @B: another arrow", "not in the form", []),
        ("@A is done. `@A → @B: in mid-line`", "not in the form", []),
        ("@A\n```\n@A → @B: fenced\n```", "code fence", []),
        ("@A → @B: hello [pw:0123abcd]", "quotes a message", []),
    ],
)
def test_a_line_that_is_not_sent_leaves_one_audit_row(say, messages, book, home, text, why, escalated):
    for _ in range(2):
        say(text, "same")
    [row] = [each for each in store.read_audit(home, 10) if each.kind == "message"]
    assert (row.action, why in row.why) == ("ignored", True), row
    assert (messages.where("1"), reasons(book)) == ([], escalated)


def test_what_is_over_the_limit_of_one_answer_is_audited_each_time(say, home):
    for _ in range(2):
        say("\n".join(f"@A → @B: {number}" for number in range(60)))
    assert [row.why for row in store.read_audit(home, 500) if row.action == "ignored"] == 2 * ["there are too many"]


def test_many_quoted_lines_are_no_storm_and_push_out_no_message(say, messages, book):
    say("@A\n" + 60 * "@C → @B: quoted\n" + "@A → @B: its own")
    assert ([each.text for each in messages.open()], reasons(book)) == (["@A → @B: its own"], [])


def test_a_message_that_is_read_too_late_is_escalated(say, messages, book):
    say("@A → @B: written before a long suspension", at=time.time() - 1801)
    say("@A → @B: and this just after", at=time.time() - 1790)
    late, timely = messages.where("1")
    assert (late.status, timely.status, reasons(book)) == ("expired", "queued", ["undelivered"])
    assert timely.created_at < time.time() - 1789


def test_what_was_read_in_another_mode_is_escalated_and_not_queued(messages, book):
    book.mode = "manual"
    said = Said(agent("a"), "answer", "@A → @B: hello", time.time(), "1", "act")
    MessageReceiver(messages, Supervision()).from_agent(said, DIRECTORY, time.time())
    assert ([each.status for each in messages.where("1")], reasons(book)) == (["expired"], ["undelivered"])


def test_messages_that_have_gathered_during_a_stop_are_no_storm(say, messages):
    for minutes in range(28, 0, -2):
        say("@A → @B: news", at=time.time() - 60 * minutes)
    assert len(messages.open()) == 14


def test_each_refusal_is_escalated_until_there_are_too_many(say, book):
    for number in range(70):
        say(f"@A → @NOBODY: {number}")
    assert reasons(book) == 51 * ["unknown_recipient"]


def test_an_answer_that_cannot_be_written_whole_is_neither_taken_nor_counted(book):
    outcomes, said = Counter(), Said(agent("a"), "answer", "@A → @NOBODY: one\n@A → @B: two", time.time(), "1")
    messages = Messages(book, outcomes)
    fail = "BEGIN SELECT RAISE(FAIL, 'full'); END"
    book.run(f"CREATE TEMP TRIGGER full BEFORE INSERT ON messages WHEN new.recipient = 'b' {fail}")
    with pytest.raises(sqlite3.Error):
        MessageReceiver(messages, Supervision()).from_agent(said, DIRECTORY, time.time())
    assert (messages.where("1"), outcomes) == ([], {})
    book.run("DROP TRIGGER full")
    MessageReceiver(messages, Supervision()).from_agent(said, DIRECTORY, time.time())
    assert ([each.status for each in messages.where("1")], outcomes) == (["refused", "queued"], {"refused": 1})


def test_a_reply_storm_ends(say, messages, book):
    for _ in range(30):
        say("@A → @B: thanks")
        say("@B → @A: thanks")
    assert (len(messages.open()), reasons(book)) == (20, ["storm", "storm"])


def test_a_storm_of_broadcasts_ends(say, messages):
    for name in "ABCABC":
        say(f"@{name} → @ALL: hello")
    assert [each.sender + each.recipient for each in messages.open()] == ["ab", "ac", "ba", "bc", "ca", "cb"]


def test_who_waits(say, messages):
    def waits(after=120):
        return blocked(messages.where("awaited"), DIRECTORY, Supervision(), time.time() + after)

    def deliver():
        for message in messages.open():
            messages.move(message, "delivered")

    say("@A → @B: build it\n@A → @ALL: news")
    assert (waits(100), waits()) == ({}, {"a": {"b"}})
    deliver()
    say("@B → @A: which schema?")
    assert waits() == {"b": {"a"}}
    deliver()
    say("@A → @B: the new one")
    assert waits() == {}
    say("@A → @C: send me yours")
    say("@C → @A: send me yours")
    assert waits() == {"a": {"c"}, "c": {"a"}}


def test_a_dry_run_and_a_real_run_keep_their_own_messages(say, home):
    say("@A → @B: real")
    rehearsal = store.SupervisorStore(home, "dry-run")
    assert Messages(rehearsal, Counter()).open() == []
    rehearsal.close()


def test_clearing_spares_what_was_not_shown(say, book):
    say("@A → @ADMIN: one\n@A → @NOBODY: two")
    escalations.clear(book, escalations.open_escalations(book)[0].id)
    assert reasons(book) == ["unknown_recipient"]
    assert escalations.settle(book, [], time.time() + 86401) == ()


def test_patterns(say, book, home):
    say("@A → @B: one\n@A → @B, @C: two")
    for subject in 3 * ["command make 'a\"b'", "command make; ls", "command rm x", "write /p/a.py"] + ["command ls"]:
        book.record("a", "dialog", "ask", subject, "no rule matches")
    book.record("a", "dialog", "deny", "command rm x", "by hand")
    for _ in range(2):
        escalations.settle(book, [escalations.Concern("cycle", "a b", ["a", "b"], "")], 0)
        escalations.settle(book, [], 0)
    found = read_patterns(home)
    assert found.routes == [Tally("a → b", 2), Tally("a → c", 1)]
    assert found.blockages == [Tally("cycle: a b", 2)]
    assert found.rules == [Tally('command = "make \'a\\"b\'"', 3), Tally('write = "/p/a.py"', 3)]
    assert "[[supervision.allow]]  # asked 3 times" in panewatch("audit", "--patterns", "--state-dir", home).stdout


def test_the_file_is_private_and_bounded(say, book, messages, home):
    say("@A → @B: waiting\n@A → @NOBODY: refused")
    with book.transaction():
        for _ in range(store.MAX_AUDIT_ROWS + 5):
            book.record("a", "key", "1", "\udcff")
    book.prune(time.time())
    assert book.rows("SELECT count(*) FROM audit") == [(store.MAX_AUDIT_ROWS,)]
    book.prune(time.time() + store.KEPT_SECONDS + 1)
    assert ([each.status for each in messages.where("1")], store.read_audit(home, 5)) == (["queued"], [])
    assert {file.stat().st_mode & 0o777 for file in home.glob("supervisor.db*")} == {0o600}


def test_a_foreign_file_is_left_as_it_is(home):
    file = home / "supervisor.db"
    file.write_text("not a database" * 100)
    with pytest.raises(UserError, match="move it away"):
        store.read_audit(home, 1)
    assert file.read_text() == "not a database" * 100
    file.unlink()
    sqlite3.connect(file).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(UserError, match="newer panewatch"):
        store.read_audit(home, 1)


def last(book, name):
    return registry.history(book, name)[-1].session_id


def merge(book, text):
    return registry.merge(book, registry.parse(text, "file"))


@pytest.mark.parametrize(
    "at",
    ["2026-01-31T09:30:00Z", "2026-01-31 09:30:00 UTC", "2026-01-31T10:30+01:00", "1769851800", "1769851800000"],
)
def test_timestamps(at):
    text = f"# team\n\nTIMESTAMP AGENT SESSION_ID\n  {at}\t@Builder  abc-1  # it's new\n"
    assert list(registry.parse(text, "file")) == [registry.Entry(1769851800, "Builder", "abc-1")]


def test_the_last_line_wins_and_an_old_file_does_not(book):
    merge(book, "2026-02-01 a second\n2026-01-01 A third")
    assert last(book, "a") == "third"
    assert merge(book, "2026-01-15 a first\n2026-02-01 a inserted\n2026-01-01 a third") == 2
    assert last(book, "a") == "third"
    registry.record(book, registry.Entry(1_790_000_000, "a", "seen", "claude", "/p"))
    merge(book, "2026-03-01 a stale")
    assert last(book, "a") == "seen"


def test_old_entries_are_pruned_but_never_an_agents_last(book):
    now = time.time()
    merge(book, "2001-01-01 old one\n2002-01-01 old two\n" + "".join(f"{now + n:.0f} busy s{n}\n" for n in range(30)))
    registry.prune(book, now)
    assert [each.session_id for each in registry.history(book)] == ["two", *(f"s{n}" for n in range(10, 30))]


def test_export_and_import(home):
    text = "# TIMESTAMP AGENT SESSION_ID\n2026-01-31T09:30:00Z 'my #1 agent' abc-1\n2026-02-01T00:00:00Z qa def-2\n"
    (home / "team.txt").write_text(text, encoding="utf-16", newline="\r\n")
    assert panewatch("registry", "import", home / "team.txt").stdout == "2 of 2 entries were new.\n"
    assert panewatch("registry", "import", home / "team.txt").stdout == "0 of 2 entries were new.\n"
    (home / "bad.txt").write_text("2026-03-01 qa fine\n2026-03-01 qa --dangerous\n")
    refused = panewatch("registry", "import", home / "bad.txt")
    assert refused.returncode == 1 and "bad.txt, line 2: '--dangerous' is not a session id" in refused.stderr
    assert panewatch("registry", "export").stdout == text


def test_a_row_about_no_agent_has_no_stray_colon(book, home):
    book.record("", "config", "reloaded", "config.toml", "no change")
    assert panewatch("audit", "--state-dir", home).stdout.split()[3:] == [
        "config",
        "reloaded",
        "config.toml",
        "(no",
        "change)",
    ]
