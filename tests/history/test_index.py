"""What the index keeps of a conversation, and how it follows a transcript's changes."""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from panewatch.clients import file_log
from panewatch.history import indexer
from panewatch.history.index import open_index, update_index
from panewatch.history.repositories import repository_of
from panewatch.storage.database import connect
from panewatch.storage.formats import AGENT_STATE
from tests.history.indexed import Indexed
from tests.support.claude_records import answer, api_error, call, prompt, record, result, used
from tests.support.waiting import until

NOON = 1_780_000_200  # the start of a quarter of an hour
RECORDINGS = Path(__file__).parents[1] / "recordings"
URL = "https://github.com/acme/shop/pull/17"


@pytest.fixture
def index(home):
    made = Indexed(home)
    with closing(made.database):
        yield made


def test_a_conversation_is_kept_by_time_and_branch(index):
    on_main, on_fix = ({"cwd": "/gone/shop", "gitBranch": branch} for branch in ("main", "fix"))
    index.write(
        "one",
        prompt("Fix the cart\nIt is slow.", at=NOON, **on_main),
        answer("Looking.", at=NOON + 899, output=1, **on_main),
        answer("Still looking.", at=NOON + 900, output=20, **on_main),
        answer("The work is done.", at=NOON + 901, output=300, **on_fix | {"cwd": "/gone/shop/src"}),
    )
    assert index.update().problems == []
    assert index.rows("SELECT period, branch, output FROM usage ORDER BY output") == [
        (NOON, "main", 1),
        (NOON + 900, "main", 20),
        (NOON + 900, "fix", 300),
    ]
    assert index.rows("SELECT period, branch, turns FROM activity") == [(NOON, "main", 1)]
    wanted = {"kind": "claude", "session_id": "one", "cwd": "/gone/shop", "repository": "shop", "branch": "fix"}
    wanted |= {"started_at": NOON, "last_at": NOON + 901, "title": "Fix the cart", "answer": "The work is done."}
    assert wanted.items() <= index.conversation().items()


@pytest.mark.parametrize("text_days", [36500, 0])
@pytest.mark.parametrize(
    ("last", "ending"),
    [
        (lambda: answer("The work is done."), "complete"),
        (lambda: answer("Which database should I use?"), "asked"),
        (lambda: answer("I cannot go on without the password."), "blocked"),
        (lambda: answer("A cart holds items."), "answered"),
        (lambda: [*used("Edit", file_path="a.py"), answer("A cart holds items.")], "complete"),
        (lambda: prompt("[Request interrupted by user]"), "interrupted"),
        (lambda: api_error("API Error: 500 Internal server error"), "error"),
        (lambda: api_error("You've hit your limit", error="rate_limit"), "limit"),
        (lambda: call("Bash", command="make"), "open"),
    ],
)
def test_how_it_ended(index, last, ending, text_days):
    index.keep_text_for(text_days)
    index.write("one", prompt(), last())
    index.update(figures_only=True)
    index.update()
    assert index.conversation()["ending"] == ending


def test_the_name_that_a_person_gave_comes_before_the_clients_title(index):
    index.write("one", prompt(), {"type": "ai-title", "aiTitle": "Cart total"})
    index.update()
    assert index.conversation()["title"] == "Cart total"
    index.write("one", {"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "Later"})
    index.update()
    assert index.conversation()["title"] == "Mine"


def test_lines_come_from_the_patch_or_else_from_the_call(index):
    patch = {"structuredPatch": [{"lines": [" a", "-b", "+c"]}, {"lines": ["-b", "+c", "++d"]}]}
    by_subagent = call("Edit", file_path="/p/sub.py", old_string="a\nb\n", new_string="a\nc\nd\n")
    index.write(
        "one",
        prompt(),
        used("Edit", details=patch, file_path="/p/all.py", old_string="b", new_string="c", replace_all=True),
        used("Write", details={"type": "create", "structuredPatch": []}, file_path="/p/new.py", content="1\n2\n3"),
        used("Edit", failure="No such text", file_path="/p/failed.py", old_string="b", new_string="c"),
    )
    index.write("one/subagents/agent-a", by_subagent | {"isSidechain": True}, result(by_subagent, isSidechain=True))
    index.update()
    assert index.rows("SELECT path, lines_added, lines_removed FROM changes ORDER BY path") == [
        ("/p/all.py", 3, 2),
        ("/p/new.py", 3, 0),
        ("/p/sub.py", 2, 1),
    ]
    assert index.rows("SELECT sum(lines_added), sum(lines_removed) FROM activity") == [(8, 3)]


def ran(command, printed, failed=False):
    called = call("Bash", command=command)
    return [called, result(called, printed, failed)]


@pytest.mark.parametrize(
    ("records", "made"),
    [
        (ran("git commit -m x", "[fix/a 1a2b3c4] Fix it\n 1 file changed"), [("commit", "1a2b3c4", "Fix it")]),
        (ran("git commit -m x", "[main (root-commit) 1a2b3c4] First"), [("commit", "1a2b3c4", "First")]),
        (ran("git commit -m x && git push", "[a 1a2b3c4] Fix\nrejected", True), [("commit", "1a2b3c4", "Fix")]),
        (ran("git -C sub commit -qm x", ""), [("commit", "", "")]),
        (ran("git commit -m x || true", "nothing to commit"), []),
        (ran("git commit -qm x", "nothing to commit", True), []),
        (ran("cat commit.log", "[main 1a2b3c4] Someone else's"), []),
        (ran("gh pr create --fill", f"Creating it\n{URL}\n"), [("pull_request", "17", URL)]),
        (ran("gh pr create --fill", f"already exists:\n{URL}", True), []),
        (ran("gh pr view", URL), []),
        ([*ran("gh pr create", URL), *[record("pr-link", prUrl=URL)] * 2], [("pull_request", "17", URL)]),
        ([record("pr-link", prUrl="javascript:alert(1)//pull/1")], []),
    ],
)
def test_commits_and_pull_requests(index, records, made):
    index.write("one", prompt(), records)
    index.write("fork", prompt(), records)
    index.update()
    assert index.rows("SELECT kind, reference, text FROM deliveries") == made


def test_each_update_reads_only_what_is_new_and_gives_what_one_would(index, home):
    records = [prompt(gitBranch="main", cwd="/gone/shop"), *ran("git commit -m x", "[a 1a2b3c4] Fix")]
    records += [*used("Write", file_path="a", content="1\n2"), prompt("More"), answer("Which one do you want?")]
    for each in records:
        size = len(json.dumps(each)) + 1
        index.write("one", each)
        told = []
        assert index.update(lambda done, total, told=told: told.append((done, total))).logs_read == 1
        assert told[-1] == (size, size)
    assert index.update().logs_read == 0
    at_once = Indexed(home / "other")
    shutil.copytree(index.folder, at_once.folder)
    at_once.update()
    for table in ("usage", "activity", "changes", "deliveries"):
        assert index.rows(f"SELECT * FROM {table}") == at_once.rows(f"SELECT * FROM {table}") != []
    assert index.conversation() | {"folder": ""} == at_once.conversation() | {"folder": ""}


@pytest.mark.parametrize("is_restored", [True, False])
def test_a_fork_leaves_what_it_copied_with_the_older_conversation(index, is_restored):
    shared = [prompt(), answer("One", output=100)]
    first = index.write("z-first", shared)
    until(lambda: time.time() > first.stat().st_mtime + 0.05)  # File times are coarse.
    index.write("a-fork", shared, prompt("More"), answer("Two", output=7))
    # One that is restored from a backup keeps only the time of its last change. Otherwise, it has gone on since.
    os.utime(first, (NOON, NOON) if is_restored else (time.time() + 5,) * 2)
    index.update()
    query = "SELECT session_id, sum(output) FROM usage JOIN conversations ON id = conversation GROUP BY 1"
    assert index.rows(query) == [("a-fork", 7), ("z-first", 100)]


@pytest.mark.parametrize("name", ["one/subagents/agent-a", "one/subagents/workflows/run/agent-a", "agent-a"])
@pytest.mark.parametrize("has_parent", [True, False])
def test_a_subagent_counts_for_its_conversation(index, name, has_parent):
    if has_parent:
        index.write("one", prompt("Mine"), answer("The work is done.", output=0))
    index.write(name, prompt("Look", sessionId="one"), answer("Which one?", output=5))
    index.update()
    found = index.conversation()
    assert (found["session_id"], index.output(), found["has_log"]) == ("one", 5, has_parent)
    assert (found["title"], found["ending"]) == (("Mine", "complete") if has_parent else ("", ""))


def test_a_deleted_transcript_keeps_its_figures_and_cannot_be_resumed(index):
    path = index.write("one", prompt(), answer("Done", output=5))
    index.update()
    content = path.read_bytes()
    path.unlink()
    index.update()
    assert (index.output(), index.conversation()["has_log"], index.conversation()["title"]) == (5, 0, "Fix the cart")
    path.write_bytes(content)
    index.update()
    assert (index.output(), index.conversation()["has_log"]) == (5, 1)


def test_a_moved_conversation_is_resumed_from_its_new_directory(index):
    path = index.write("one", prompt(cwd="/gone/shop/.claude/worktrees/x"), answer("Done", output=5))
    index.update()
    (index.folder / "projects/moved").mkdir()
    path.rename(index.folder / "projects/moved/one.jsonl")
    index.write("one", {"type": "relocated", "relocatedCwd": "/gone/shop"}, project="moved")
    index.update()
    assert (index.output(), index.conversation()["cwd"], index.conversation()["has_log"]) == (5, "/gone/shop", 1)


def test_a_file_without_a_conversation_makes_none(index):
    index.write("one", {"type": "summary", "summary": "x"}, {"type": "file-history-snapshot"})
    assert (index.update().problems, index.rows("SELECT * FROM conversations")) == ([], [])


def test_a_last_line_is_damage_only_once_its_writer_has_had_time(index):
    path = index.write("one", prompt(), answer("Done", output=5))
    with path.open("a") as file:
        file.write('{"type":"assistant","message":{}')
    assert index.update().problems == []
    os.utime(path, (NOON, NOON))
    assert index.update().problems == [(str(path), "1 record is damaged; the rest of it is counted")]
    assert index.output() == 5


def test_absurd_values_spoil_nothing(index):
    odd = {"cwd": "/a\0b/\ud800", "gitBranch": "x" * 9000 + "\ud800"}
    index.write("odd", prompt("\ud800\0", **odd), answer("Hi", output=10**30), answer("Hi", output=-4, gitBranch=[]))
    index.write("odd", answer("Hi", output=1) | {"timestamp": "9999-12-31T23:59:59Z"})
    index.write("odd", answer("Hi", output=2) | {"timestamp": None})
    index.write(os.fsdecode(b"not-utf8-\xff"), prompt(), answer("Hi", output=40))
    assert index.update().problems == []
    assert index.rows("SELECT period > 0, sum(output) FROM usage GROUP BY 1") == [(0, 3), (1, 40)]
    assert index.rows("SELECT count(*) FROM conversations WHERE last_at > 4e9 OR ended_at > 4e9") == [(0,)]
    assert index.update().logs_read == 0


@pytest.mark.parametrize("text_days", [36500, 0])
@pytest.mark.parametrize("with_filter", [True, False])
def test_a_slice_that_another_process_has_overtaken_is_dropped(index, monkeypatch, text_days, with_filter):
    monkeypatch.setattr(indexer, "FIRST_SLICE_BYTES", 1)
    monkeypatch.setattr(file_log, "CHUNKS_IN_BULK", 1)
    monkeypatch.setattr(indexer, "_FILTER_FROM_BYTES", 0 if with_filter else 10**9)
    index.keep_text_for(text_days)
    shared = [prompt(), answer("Copied", output=1000)]
    for name in "abc":
        index.write(name, shared, [answer("x" * 100_000, output=1) for _ in range(9)])

    def stop_at_third_batch(done, total):
        if done > 600_000:
            raise KeyboardInterrupt

    def overtake(done, total, times=[0]):  # noqa: B006
        times[0] += 1
        if times[0] in (2, 7):
            with closing(open_index(index.settings)) as other, pytest.raises(KeyboardInterrupt):
                update_index(other, index.settings, {"HOME": str(index.home)}, stop_at_third_batch)

    index.update(overtake)
    assert index.output() == 1027
    assert index.update().logs_read == 0


def test_the_folder_of_another_account_is_indexed_once_an_agent_has_used_it(index, home):
    work = Indexed(home / "work")
    work.write("one", prompt(), answer("Done", output=5))
    with closing(connect(index.state / AGENT_STATE.file_name, AGENT_STATE)) as state:
        entry = json.dumps({"kind": "claude", "folder": str(work.folder)})
        state.execute("INSERT INTO roster VALUES ('1', ?)", (entry,))
    index.update()
    assert (index.output(), index.conversation()["folder"]) == (5, str(work.folder))


def test_a_wait_is_timed_from_the_log_until_the_exporters_record_replaces_it(index):
    for number, (tool, seconds) in enumerate([("AskUserQuestion", 60), ("ExitPlanMode", 30), ("EnterPlanMode", 0.1)]):
        called = call(tool) | {"timestamp": prompt(at=NOON + 100 * number)["timestamp"]}
        index.write("one", prompt(at=NOON), called, result(called, at=NOON + 100 * number + seconds))
    query = f"SELECT agent, conversation, kind, since - {NOON}, ended_at - since FROM needs ORDER BY since"
    index.update()
    assert index.rows(query) == [("", 1, "question", 0, 60), ("", 1, "plan", 100, 30)]
    with closing(connect(index.state / AGENT_STATE.file_name, AGENT_STATE)) as state:
        state.execute("INSERT INTO conversations VALUES (9, 'claude', 'one', '', '', '', 0, NULL)")
        for need in [("a", "question", NOON + 1, NOON + 61), ("b", "permission", NOON + 70, NOON + 75)]:
            state.execute("INSERT INTO ended_needs VALUES (?, 'id', 'api', 9, ?, ?, ?, 'moved_on')", need)
    for _ in range(2):
        index.update()
        assert index.rows(query) == [
            ("api", 1, "question", 1, 60),
            ("api", 1, "permission", 70, 5),
            ("", 1, "plan", 100, 30),
        ]


@pytest.mark.parametrize(
    "folder",
    [folder for kind in ("codex", "gemini") for folder in sorted(RECORDINGS.glob(f"{kind}/totals/*"))],
    ids=lambda each: "-".join(each.parts[-3::2]),
)
def test_codex_and_gemini_are_indexed(index, home, folder):
    kind, (transcript,) = folder.parts[-3], folder.glob("transcript.json*")
    own = subagents = home / ".codex/sessions/2026/01/01"
    if kind == "gemini":
        own = home / ".gemini/tmp/shop/chats"
        subagents = own / re.search(r'"sessionId": ?"(.*?)"', transcript.read_text())[1]
    subagents.mkdir(parents=True)
    (own.parent / ".project_root").write_text("/gone/shop-api")
    shutil.copy(transcript, own)
    for file in folder.glob("subagents/*"):
        shutil.copy(file, subagents)
    assert index.update().problems == []
    totals, found = json.loads((folder / "totals.json").read_text()), index.conversation()
    assert (found["kind"], found["repository"], found["has_log"]) == (kind, "shop-api", 1)
    assert found["title"] and found["answer"] and found["ending"] not in ("", "open")
    tokens = index.rows("SELECT sum(input), sum(output), sum(cache_read), sum(cache_write) FROM usage")
    assert tokens == [tuple(totals["tokens_total"][each] for each in ("input", "output", "cache_read", "cache_write"))]
    assert index.rows("SELECT sum(turns), sum(commands) FROM activity") == [
        (totals["turns_total"], totals["commands_total"])
    ]


@pytest.mark.parametrize(
    ("directory", "name"),
    [
        ("/gone/shop/", "shop"),
        ("/gone/shop/.claude/worktrees/fix", "shop"),
        ("/gone/shop/.worktrees/fix/src", "shop"),
        ("/home/gone/.codex/worktrees/1a2b/shop", "shop"),
        ("C:\\code\\shop", "shop"),
        ("", ""),
    ],
)
def test_a_directory_that_is_gone_names_its_repository(directory, name):
    assert repository_of(directory) == name


def test_a_directory_that_exists_is_asked(home):
    for repository in (home, home / "shop"):
        subprocess.run(["git", "init", "-q", repository], check=True)
    assert [repository_of(str(home / each)) for each in ("shop/deleted", "deleted", ".")] == [
        "shop",
        "deleted",
        home.name,
    ]


def test_a_call_whose_input_looks_like_a_record_of_progress_is_counted(index):
    lookalike = call("mcp__log__add", type="progress", data={"type": "bash_progress"})
    path = index.write("one", prompt())
    with path.open("a") as file:
        print(json.dumps({"message": None} | lookalike, separators=(",", ":")), file=file)
    assert path.read_text().splitlines()[-1].index('"type":"progress","data":{"type"') < 380
    index.update()
    assert index.output() == 20


def test_a_response_that_is_written_again_adds_each_rise_to_its_own_period(index):
    lines = [(0, 5), (1, 9), (2, 7), (899, 30), (900, 42), (901, 50)]
    index.write("one", prompt(at=NOON), [answer("…", id="msg", at=NOON + at, output=output) for at, output in lines])
    index.update()
    assert index.rows("SELECT period, input, output FROM usage") == [(NOON, 10, 30), (NOON + 900, 0, 20)]


def test_a_whole_last_record_counts_once_though_its_newline_comes_later(index):
    path = index.write("one", prompt())
    for size in (10, 3_000_000):  # The second is longer than one read.
        with path.open("a") as file:
            file.write(json.dumps(answer("x" * size, output=5)))
        before = index.output()
        assert (index.update().problems, index.output()) == ([], before + 5)
        with path.open("a") as file:
            file.write("\n")
        assert (index.update().problems, index.output()) == ([], before + 5)
