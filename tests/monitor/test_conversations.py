"""Figures belong to the conversation: through moves, renames, new prices and damaged records."""

import contextlib
import shutil
import sqlite3

import pytest

from panewatch.clients import file_log
from panewatch.clients.claude import transcript
from panewatch.config.settings import Price
from panewatch.core.conversation import Conversation
from panewatch.server.view import view_of
from tests.support.claude_records import answer, as_lines, boxed, call, prompt, used


def has_turns(count):
    return lambda agent: agent.counters and agent.counters.turns == count


def move(client, folder, how=shutil.move):
    """As the client does for `/cd` and EnterWorktree."""
    before, client.cwd = client.transcript, folder
    client.transcript.parent.mkdir(parents=True, exist_ok=True)
    how(before, client.transcript)
    if before.with_suffix("").exists():
        shutil.move(before.with_suffix(""), client.transcript.with_suffix(""))


@pytest.mark.parametrize("how", ["moved", "copied", "unannounced", "while down"])
def test_a_transcript_is_followed_to_another_folder(watch, how):
    client = watch.client("api").announce()
    client.write(prompt(), *used("Bash", command="ls"), answer("Hello."))
    (subagents := client.transcript.with_suffix("") / "subagents").mkdir(parents=True)
    (subagents / "agent-a.jsonl").write_text(as_lines(used("Bash", command="ls")))
    before = watch.until("api", lambda agent: agent.counters and agent.counters.commands == 2)
    if how == "while down":
        watch.stop()
    move(client, watch.home / "worktree", shutil.copy if how == "copied" else shutil.move)
    client.write(prompt(), answer("Task complete."))
    if how != "unannounced":
        client.announce()
    after = watch.until_state("api", "complete")
    assert (after.counters.turns, after.counters.commands, after.transcript) == (2, 2, str(client.transcript))
    assert (after.progress, after.history_read_at) == (before.progress, before.history_read_at)


def test_a_copy_under_another_account_is_read_beside_the_original(watch, home):
    first = watch.client("first", wrap=f"CLAUDE_CONFIG_DIR={watch.claude_dir} {{}}").announce()
    first.write(prompt(), answer("Hello."))
    watch.start(claude_dir="").until("first", has_turns(1))
    original, watch.claude_dir = first.transcript, home / "second"
    second = watch.client("second", cwd=first.cwd, wrap=f"CLAUDE_CONFIG_DIR={watch.claude_dir} {{}}")
    second.session_id = first.session_id
    second.transcript.parent.mkdir(parents=True)
    shutil.copy(original, second.transcript)
    second.announce().write(prompt(), prompt(), answer("Task complete."))
    assert watch.until_state("second", "complete").counters.turns == 2
    assert watch.until_state("first", "idle").counters.turns == 1


def test_figures_survive_a_rename_and_a_newcomer_under_the_old_name_starts_at_0(watch, tmux):
    client = watch.client("api").announce()
    client.write(prompt(), prompt(), answer("Hello."))
    before = watch.until("api", has_turns(2))
    tmux("rename-session", "-t", "api", "web")
    renamed = watch.until_names("web").find("web")
    assert (renamed.id, renamed.counters) == (before.id, before.counters)
    assert renamed.history_read_at > before.history_read_at
    assert [each.state for each in watch.engine.transitions("web")] == ["idle"]
    newcomer = watch.client("api", cwd=watch.home / "other").announce()
    assert watch.until("api", has_turns(0)).counters.tokens == {}
    newcomer.write(prompt(), answer("Hello."))
    watch.until("api", has_turns(1))
    assert watch.start().until("web", has_turns(2)).counters == before.counters
    watch.until("api", has_turns(1))


def test_a_conversation_brings_its_figures_to_whoever_resumes_it_later(watch, tmux, monkeypatch):
    monkeypatch.setattr("panewatch.core.step.EXITED_SHOWN_SECONDS", 0)
    tmux.session("shell")
    first = watch.client("old").announce()
    first.write(prompt(), answer("Hello."))
    before = watch.until("old", has_turns(1))
    first.session_file.unlink()
    first.kill()
    watch.until_names()
    second = watch.client("new", cwd=first.cwd)
    second.session_id = first.session_id
    second.announce()
    assert watch.start().until("new", has_turns(1)).counters == before.counters


def test_two_agents_in_one_conversation_never_show_the_same_work_twice(watch):
    first = watch.client("first").announce()
    first.write(prompt(), answer("Hello."))
    watch.until("first", has_turns(1))
    second = watch.client("second", cwd=first.cwd)
    second.session_id = first.session_id
    second.announce("busy")
    watch.until("second", lambda agent: agent.transcript)
    second.write(prompt(), prompt())
    watch.until("second", has_turns(2))
    assert watch.step().find("first").counters.turns == 1


def test_a_price_that_is_added_later_applies_to_all_and_is_no_fresh_spend(watch):
    def use(millions):
        client.write(prompt(), answer("Hello.", model="house-model", output=millions * 1_000_000))

    client = watch.client("api").announce()
    client.write(answer("Hello."))
    use(9)
    before = watch.until("api", has_turns(1))
    partial = view_of(before)
    assert (partial.cost_dollars, partial.cost_is_partial, partial.priced_dollars) == (None, True, 0.0005)
    assert watch.start().until("api", has_turns(1)).history_read_at == before.history_read_at
    watch.start(prices={"house-model": Price(input=0, output=10)})
    use(1)
    after = watch.until("api", has_turns(2))
    assert (after.counters.dollars["house-model"], view_of(after).cost_is_partial) == (100, False)
    assert after.history_read_at > before.history_read_at


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE figures SET record = json_set(record, '$.counts.of_a_later_release', 7)",
        "UPDATE figures SET record = 'no json'",
        "UPDATE conversations SET record = 'no json'",
        "UPDATE agent_state SET record = '{}'",
    ],
)
def test_after_a_saved_record_is_spoilt_the_agent_is_shown_with_all_its_counts(watch, home, damage):
    client = watch.client("api").announce()
    for turns in (1, 2):
        client.session_id = f"conversation-{turns}"
        client.announce().write(prompt(), *used("Read", file_path="a"), answer("Hello."))
        before = watch.until("api", has_turns(turns))
    watch.stop()
    with contextlib.closing(sqlite3.connect(home / "agent-state.db")) as database, database:
        database.execute(damage)
    watch.until("api", lambda agent: agent.counters == before.counters)
    client.write(prompt())
    watch.until("api", has_turns(3))


@pytest.mark.parametrize(
    ("owner", "name"), [(transcript, "_user"), (Conversation, "_prompted")], ids=["parser", "fold"]
)
def test_a_fault_in_our_own_code_is_logged_once_and_counted_as_ours(watch, monkeypatch, caplog, owner, name):
    def broken(*arguments):
        raise TypeError("a private prompt")

    monkeypatch.setattr(owner, name, broken)
    watch.client("api").announce().write(prompt(), prompt(), answer("Task complete."))
    watch.until_state("api", "complete")
    assert (watch.hub.snapshot.parser_errors, watch.hub.snapshot.malformed_lines) == (2, 0)
    ((level, message),) = [(each.levelname, each.message) for each in caplog.records]
    assert (level, "TypeError" in message, "private" in message) == ("ERROR", True, False)


def test_a_screen_on_which_our_code_fails_is_said_and_spoils_nothing_else(watch, monkeypatch, caplog):
    from panewatch.clients.claude import client as claude

    def read_screen(lines, *rest, real=claude.read_screen):
        return real(None if "● Odd" in lines else lines, *rest)

    monkeypatch.setattr(claude, "read_screen", read_screen)
    odd = watch.client("odd").announce("busy")
    watch.client("plain")
    odd.show(boxed("● Odd"))
    assert watch.until("odd", lambda agent: agent.read_failure).state == "thinking"
    assert watch.until_state("plain", "idle").read_failure is None
    odd.show(boxed())
    watch.until("odd", lambda agent: not agent.read_failure)
    assert [each.levelname for each in caplog.records] == ["ERROR"]


def test_old_subagent_files_are_each_read_once_however_many_there_are(watch, monkeypatch):
    client = watch.client("api").announce("busy")
    client.write(prompt(), call("Agent"))
    old = as_lines([prompt() | {"sessionId": "someone else"}])
    for number in range(17_000):
        client.transcript.with_name(f"agent-{number}.jsonl").write_text(old)
    opened, read_head = [], file_log.read_head
    monkeypatch.setattr(file_log, "read_head", lambda path, limit: opened.append(path) or read_head(path, limit))
    for number in (1, 2):
        records = [each | {"sessionId": client.session_id} for each in used("Read", file_path="a")]
        client.transcript.with_name(f"agent-own-{number}.jsonl").write_text(as_lines(records))
        watch.until("api", lambda agent, number=number: agent.counters and agent.counters.files_read == number)
    assert len(opened) == len(set(opened)) == 17_002


def test_only_so_many_exited_agents_stay_for_their_review_and_every_crash_does(watch, monkeypatch):
    monkeypatch.setattr("panewatch.monitor.fleet.MOST_REVIEWS", 1)
    for name in ("crashed", "older", "newer"):
        client = watch.client(name).announce()
        client.write(prompt(), answer("Task complete."))
        watch.until_state(name, "complete")
        if name != "crashed":
            client.session_file.unlink()
        client.kill()
        assert watch.until(name, lambda agent: agent.state == "exited").need
    watch.engine.tidy()
    watch.until_names("crashed", "newer")
