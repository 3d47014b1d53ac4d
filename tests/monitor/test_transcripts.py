import itertools
import json
import os
import time
import uuid

from panewatch.clients.claude.log import ClaudeLog
from panewatch.collect.logs import LogFollower
from panewatch.core.entries import Prompt
from panewatch.model import Changed, Said
from tests.support.claude_records import answer, as_lines, boxed, call, prompt, used


def has_turns(count):
    return lambda agent: agent.counters and agent.counters.turns == count


def test_the_one_old_client_in_a_directory_gets_its_transcript_and_no_earlier_one(watch):
    client = watch.client("api")
    client.write(prompt(at=1000), answer("Task complete.", at=1001))
    os.utime(client.transcript, (1001, 1001))
    watch.until("api", has_turns(0))
    for turns in (1, 2):  # the second follows a /clear
        client.session_id = str(uuid.uuid4())
        client.write(prompt(), answer("Hello."))
        client.show(boxed(f"● Hello {turns}."))
        assert watch.until("api", has_turns(turns)).transcript == str(client.transcript)


def test_two_old_clients_in_one_directory_are_bound_only_where_it_is_certain(watch):
    first = watch.client("first")
    first.write(prompt(), answer("Hello."))
    time.sleep(1)
    second, third = watch.client("second", cwd=first.cwd), watch.client("third", cwd=first.cwd)
    second.write(prompt(), answer("Task complete."))
    named = str(uuid.uuid4())
    resumed = watch.client("resumed", "--resume", named, cwd=first.cwd)
    resumed.session_id = named
    resumed.write(prompt(), answer("Hello."))
    assert watch.until("first", has_turns(1)).transcript == str(first.transcript)
    assert watch.until("resumed", has_turns(1)).transcript == str(resumed.transcript)
    for name in ("second", "third"):
        watch.stays(name, lambda agent: (agent.transcript, agent.state) == (None, "idle"), 1.2)
    third.kill()
    second.show(boxed("● Task complete."))
    assert watch.until("second", has_turns(1)).transcript == str(second.transcript)


def test_clear_and_fork_follow_the_new_session_and_count_nothing_twice(watch):
    client = watch.client("api").announce()
    history = [prompt(), *used("Write", file_path="a.py"), answer("Task complete.")]
    client.write(*history)
    watch.until_state("api", "complete")
    client.session_id = "cleared"
    client.announce().write(prompt("<command-name>/clear</command-name>"))
    assert watch.until_state("api", "idle").counters.turns == 1
    client.session_id = "forked"
    client.announce().write(*history, prompt(), answer("Which one?"))
    counters = watch.until_state("api", "idle", "asked").counters
    assert (counters.turns, counters.files_written, counters.tokens["claude-opus-5-6"]["input"]) == (2, 1, 30)


def test_a_torn_line_is_awaited_and_a_malformed_one_is_counted(watch):
    client = watch.client("api").announce()
    client.write(prompt(), answer("A", id="m", output=1), {"type": "never-seen", "message": 7})
    last = as_lines([answer("B", id="m", output=50)])
    with client.transcript.open("a", buffering=1) as file:
        file.write("not json\n\n" + last[:40])
        file.flush()
        assert watch.until("api", has_turns(1)).counters.tokens["claude-opus-5-6"]["output"] == 1
        file.write(last[40:])
    watch.until("api", lambda agent: agent.counters.tokens["claude-opus-5-6"]["output"] == 50)
    assert watch.hub.snapshot.malformed_lines == 1


def test_counters_are_withheld_until_the_history_has_been_read(watch):
    watch.start(supervisor="act")
    client = watch.client("api").announce()
    client.write(*(prompt("x" * 2000, at=1000) for _ in range(1000)))
    watch.until("api", has_turns(1000))
    shown = [event.agent.counters for event in watch.events if isinstance(event, Changed)]
    assert shown[0] is None
    assert {each.turns for each in shown if each} == {1000}
    assert not [event for event in watch.events if isinstance(event, Said)]


def test_subagents_count_wherever_their_files_are(watch):
    client = watch.client("api").announce("busy")
    client.write(prompt(), call("Agent"))
    own = client.transcript.with_suffix("") / "subagents"
    own.mkdir(parents=True)
    (own / "agent-a.jsonl").write_text(as_lines([prompt(), *used("Read", file_path="a")]))
    for name, parent in (("b", client.session_id), ("c", "someone else")):
        records = [each | {"sessionId": parent} for each in used("Read", file_path="a")]
        client.transcript.with_name(f"agent-{name}.jsonl").write_text(as_lines(records))
    counters = watch.until_state("api", "working").counters
    assert (counters.files_read, counters.turns) == (2, 1)


def test_with_no_transcript_each_row_counts_once_through_scrolling_and_a_restart(watch):
    remote = watch.client("far", program="ssh")
    rows = ["❯ Fix it", "  Thought for 1m 5s, read 3 files"]
    for number in range(30):
        rows += [f"⏺ Write(src/{number}.py)", "  ⎿  Wrote 2 lines", "⏺ Bash(make)", "  ⎿  Error: exit 2"]
        if number % 5 == 4:
            remote.show(boxed(*rows[-30:], "⏺ Next."))
            watch.until("far", lambda agent, written=number + 1: agent.counters.files_written == written)
    counters = watch.start().until("far").counters
    assert (counters.files_written, counters.commands, counters.tool_errors) == (30, 30, 30)
    assert (counters.turns, counters.files_read, counters.thinking_seconds) == (1, 3, 65)


def test_rows_counted_before_a_transcript_turns_up_are_not_counted_again(watch):
    client = watch.client("api")
    client.show(boxed("❯ Fix it", "● Write(a.py)", "  ⎿  Wrote 2 lines", "● There."))
    watch.until("api", has_turns(1))
    client.write(prompt(), *used("Write", file_path="a.py"), answer("There."), prompt(), answer("Hi."))
    client.show(boxed("● Hi."))
    counters = watch.until("api", lambda agent: agent.transcript).counters
    assert (counters.turns, counters.files_written) == (2, 1)


def test_the_clients_task_files_give_progress_that_outlasts_them(watch):
    client = watch.client("api").announce()
    tasks = watch.claude_dir / "tasks" / client.session_id
    tasks.mkdir(parents=True)
    for number, status in enumerate(["completed", "in_progress"]):
        (tasks / f"{number}.json").write_text(json.dumps({"status": status}))
        client.write(*used("TaskCreate", details={"task": {"id": str(number)}}))
    progress = watch.until("api").progress
    assert (progress.source, progress.done, progress.open) == ("todo", 1, 1)
    for number in range(2):
        client.write(*used("TaskUpdate", taskId=str(number), status="completed"))
        (tasks / f"{number}.json").unlink()
    client.write(answer("There."))
    assert watch.until_state("api", "complete").progress.ratio == 1


def test_a_long_log_is_read_in_larger_batches_between_polls_and_nothing_differs(tmp_path):
    log, prompts = tmp_path / "long.jsonl", [f"{number} {'x' * 10_000}" for number in range(300)]
    log.write_text("".join(json.dumps({"type": "user", "message": {"content": text}}) + "\n" for text in prompts))

    def count_batches(turns_in_bulk):
        follower, batches = LogFollower(ClaudeLog(), "long", str(log), {}), []
        for in_bulk in itertools.cycle(turns_in_bulk):
            batches += (batch for _, batch in follower.batches(False, False, in_bulk))
            if not follower.is_behind:
                break
        assert [each.text for batch in batches for each in batch.entries if isinstance(each, Prompt)] == prompts
        assert not [*follower.batches(False, False, False), *follower.batches(False, False, True)]
        return len(batches)

    assert count_batches([True]) < count_batches([True, False]) < count_batches([False])
