"""What is particular to GitHub Copilot CLI. test_recorded_clients.py scores it against its recordings."""

import json
import os
import re
import shutil
import time
from collections import Counter
from functools import cache

import pytest

from panewatch.clients.answering import Unanswerable
from panewatch.clients.copilot.log import CopilotLog
from panewatch.clients.copilot.todos import after_query
from panewatch.clients.flags import sorted_flags
from panewatch.clients.keyboard import Box
from panewatch.clients.registry import load_clients
from panewatch.collect.presence import client_shown
from panewatch.config.settings import Settings
from panewatch.core import entries
from panewatch.model import TOKEN_TYPES, Action, Reply, ToolCall
from panewatch.monitor.recording import judge_recording
from panewatch.prices import PriceTable
from panewatch.system.batch import Capture
from tests.rig.common_scenarios import NEW_LINE, OLD_LINE
from tests.support.exporter import panewatch
from tests.support.recordings import RECORDINGS, cases, screens

CLIENTS = load_clients()
COPILOT, FOLDER = CLIENTS["copilot"], RECORDINGS / "copilot"
UUID = "568e7224-12e5-4d05-a7b4-919c75b19169"
each_version = pytest.mark.parametrize("version", ["1.0.22", "1.0.102"])


@cache
def agent_at(name):
    return judge_recording(FOLDER / name, CLIENTS, Settings(), PriceTable(Settings().prices))


def screen_of(name):
    return (FOLDER / name / "screen.txt").read_text()


def lines_of(name):
    return (FOLDER / name / "transcript.jsonl").read_bytes().splitlines()


def tokens_in(lines):
    memo, used = {}, Counter()
    for entry in (entry for line in lines for entry in COPILOT.log.read_record(line, memo)):
        if isinstance(entry, entries.Usage):
            used.update({kind: getattr(entry, kind) for kind in TOKEN_TYPES})
    return +used


def test_behind_ssh_it_is_not_taken_for_claude_code_nor_claude_code_for_it():
    def shown(kind, before):
        drawn = {folder: case for folder, case in cases(kind).items() if case["pid"] and not case.get("headless")}
        found = (client_shown(CLIENTS, Capture(screens(kind)[each], ""), before) for each in drawn)
        return Counter(client.kind if client else None for client in found)

    own = shown("copilot", before="claude")
    # The full-screen view of /diff has nothing of the client's own in it.
    assert own.keys() <= {"copilot", None}
    assert own[None] <= 0.02 * own.total()
    assert shown("claude", before="copilot").keys() <= {"claude", None}


def test_what_the_person_opens_needs_nobody():
    opened = [folder for folder, case in cases("copilot").items() if case.get("needs_nobody")]
    assert len(opened) >= 6
    assert [folder for folder in opened if agent_at(folder).need] == []


@each_version
@pytest.mark.parametrize(
    ("moment", "kind", "text"),
    [
        ("approvals-01", "permission", "make deploy"),
        ("approvals-04", "permission", "edit /home/developer/tmp/w/shop-api/src/cart.py"),
        ("approvals-05", "permission", "path access /home/developer/tmp/w/outside/notes.txt"),
        ("approvals-06", "permission", "shop-restock {}"),
        ("approvals-08", "permission", r"http://127.0.0.1:\d+/docs"),
        ("subagent-02", "permission", "make audit"),
        ("patches-02", "permission", "apply_patch src/tax.py"),
        ("cramped_44x16-03", "permission", "pytest -q tests/test_cart.py tests/test_orders.py"),
        ("questions-01", "question", r"Which currency\?"),
        ("questions-02", "question", r"What is the shop called\?"),
        ("questions-04", "plan", "- Add a checkout\n- Test it"),
    ],
)
def test_a_need_has_its_text(version, moment, kind, text):
    need = agent_at(f"{version}/{moment}").need
    assert need.kind == kind
    assert re.fullmatch(text, need.text)


@each_version
def test_a_diff_comes_whole_from_the_log_or_else_as_it_is_drawn(version):
    def drawn(moment):
        text = screen_of(f"{version}/{moment}")
        return COPILOT.read_request(text, COPILOT.read_screen(text, ""), (), "")

    logged = agent_at(f"{version}/approvals-03").request
    assert (logged.diff.count("\n+def discount"), logged.is_cut, drawn("approvals-03").is_cut) == (25, False, True)
    assert drawn("approvals-04").diff.split("\n")[3:] == [" def total(items):", f"-{OLD_LINE}", f"+{NEW_LINE}", " "]
    assert drawn("cramped_44x16-05").path.endswith("/tmp/w/shop-api/src/discount.py")


def test_a_pending_call_that_is_not_the_one_drawn_is_not_shown():
    text, other = screen_of("1.0.102/approvals-01"), ToolCall("1", "bash", Action.COMMAND, "echo make deploy")
    assert COPILOT.read_request(text, COPILOT.read_screen(text, ""), [other], "").command == "make deploy"


@each_version
def test_the_keys_of_an_answer(version):
    def keys(moment, choice, change=lambda text: text):
        name = f"{version}/{moment}"
        return [each.key for each in COPILOT.answerer.dialog_steps(change(screen_of(name)), agent_at(name), choice)]

    # In the older version's dialog for a path, the cursor starts on the option that widens permissions.
    for moment in ("approvals-01", "approvals-04", "approvals-05", "approvals-06", "approvals-08"):
        assert (keys(moment, Reply("yes")), keys(moment, Reply("no"))) == (["1"], ["Escape"])
    with pytest.raises(Unanswerable):
        keys("approvals-10", Reply("yes"))  # the person has typed "Yes" into the refusal
    with pytest.raises(Unanswerable):
        keys("approvals-01", Reply("yes"), lambda text: text.replace("❯ 1.", "  1.").replace("  3. No", "❯ 3. No"))


@pytest.mark.parametrize("version", ["1.0.22", "1.0.60", "1.0.102"])
def test_a_question_is_answered_with_enter_only_once_the_cursor_is_on_the_option(version):
    agent, text = agent_at(f"{version}/questions-01"), screen_of(f"{version}/questions-01")
    moved = re.sub(r"  ((?:2\. )?Dollar)", r"❯ \1", re.sub(r"❯ ((?:1\. )?Euro)", r"  \1", text))
    down, enter = COPILOT.answerer.dialog_steps(text, agent, Reply(options=("Dollar",)))
    assert (down.key, down.is_due(text), down.is_due(moved)) == ("Down", True, False)
    assert (enter.key, enter.is_due(text), enter.is_due(moved)) == ("Enter", False, True)
    assert not enter.is_due(moved.replace("Which currency", "Delete the prices"))
    assert not enter.is_due(screen_of(f"{version}/approvals-01"))
    assert COPILOT.answerer.reply_forms(agent_at(f"{version}/questions-02")) == ()


@each_version
def test_the_input_box(version):
    def box(moment):
        return COPILOT.answerer.box(screen_of(f"{version}/{moment}"))

    assert box("basic-01") == box("restyled-01") == box("cramped_44x16-01") == Box("")
    assert box("basic-08") == Box("1. Yes (Esc to cancel)")
    assert box("overlays-02") is box("overlays-03") is box("approvals-01") is box("questions-02") is None


@each_version
def test_todo_progress(version):
    agent = agent_at(f"{version}/todos-01")
    assert (agent.progress.source, agent.progress.done, agent.progress.open) == ("todo", 1, 2)
    assert [task.text for task in agent.tasks] == ["Read the cart", "Fix the cart's total", "Test it"]


def test_todos_follow_any_sql_and_reach_nothing_else(tmp_path):
    rows = after_query(
        [], "INSERT INTO todos (id, title) VALUES ('a', 'x;y'), ('b', 'z'); INSERT INTO todo_deps VALUES (1)"
    )
    rows = after_query(rows, "update todos set status='done', updated_at=datetime('now') where id in ('b', 'c')")
    assert rows == [["a", "x;y", "pending"], ["b", "z", "done"]]
    for query in (
        f"ATTACH '{tmp_path}/other.db' AS other; CREATE TABLE other.todos (id)",
        f"VACUUM INTO '{tmp_path}/todos.db'",
        "DROP TABLE todos",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) INSERT INTO todos (title) SELECT i FROM n",
        "UPDATE todos SET title = zeroblob(1000000000)",
    ):
        assert after_query(rows, query) == rows
    assert [*tmp_path.iterdir()] == []


def test_an_older_version_has_no_tokens_until_it_shuts_down():
    lines = lines_of("totals/1.0.22-gpt")
    first = next(index for index, line in enumerate(lines) if b'"session.shutdown"' in line)
    assert tokens_in(lines[:first]) == {}
    assert tokens_in(lines[: first + 1]) == {"input": 306, "output": 192, "cache_read": 15600}


def test_totals_that_go_on_after_a_resume_are_counted_once():
    """Without its record of each response, the newest version's log has only such totals."""
    lines = lines_of("totals/1.0.102")
    without = [line for line in lines if b'"session.usage_record"' not in line]
    assert len(without) < len(lines)
    assert tokens_in(without) == tokens_in(lines) != {}


def test_an_older_version_does_not_log_what_anthropics_api_cached():
    truth = json.loads((FOLDER / "inexact/1.0.22/totals.json").read_text())["tokens_total"]
    assert tokens_in(lines_of("inexact/1.0.22")) == {"input": truth["input"], "output": truth["output"]}


def test_an_older_version_logs_what_a_compaction_wrote_to_the_cache_as_input():
    truth, moved = json.loads((FOLDER / "inexact/1.0.60/totals.json").read_text())["tokens_total"], 510
    logged = {**truth, "input": truth["input"] + moved, "cache_write": truth["cache_write"] - moved}
    assert tokens_in(lines_of("inexact/1.0.60")) == logged


@pytest.mark.parametrize(
    "command",
    [
        "copilot svc deploy --name api",
        "copilot init",
        "copilot --acp",
        "copilot --headless --stdio",
        "copilot-language-server --stdio",
        "node /opt/copilot.lua/copilot/js/language-server.js --stdio",
        "node /opt/copilot/server.js",
    ],
)
def test_other_programs_of_its_name_are_no_agent(command):
    arguments = COPILOT.arguments(command.split())
    assert arguments is None or not COPILOT.launch(arguments).is_agent


def test_its_command_line():
    arguments = COPILOT.arguments(["node", "/usr/lib/@github/copilot/npm-loader.js", f"--resume={UUID}", "-p", "init"])
    launch = COPILOT.launch(arguments)
    assert (launch.is_agent, launch.session_id, launch.resumes, launch.headless) == (True, UUID, True, True)
    kept = sorted_flags(COPILOT.starter.flags, ["--model", "m", "--yolo", "-i", "a secret", "--allow-tool", "a", "b"])
    assert (kept.flags, kept.permission_flags) == (("--model", "m"), ("--yolo", "--allow-tool", "a", "b"))


def test_a_process_claims_the_logs_that_it_has_locked_since_it_started(tmp_path):
    for session, pid in (("own", 7), ("other", 71), ("crashed", 7)):
        (tmp_path / "session-state" / session).mkdir(parents=True)
        (tmp_path / "session-state" / session / f"inuse.{pid}.lock").touch()
    os.utime(tmp_path / "session-state/crashed/inuse.7.lock", (1, 1))
    log, since = CopilotLog(), time.time() - 3600
    assert log.claimed_by(str(tmp_path), [6, 7], since) == [f"{tmp_path}/session-state/own/events.jsonl"]
    assert log.claimed_by(str(tmp_path), [1], since) is None


@pytest.mark.parametrize(
    ("workspace", "title", "by_person"),
    [
        ("id: 1\nsummary: Fix the cart\n", "Fix the cart", False),
        ("id: 1\nname: 'Cart: Ann''s'\nuser_named: true\n", "Cart: Ann's", True),
        ('id: 1\nname: "a \\"b\\""\nuser_named: false\n', 'a "b"', False),
    ],
)
def test_the_title_is_in_the_file_beside_the_log(tmp_path, workspace, title, by_person):
    shutil.copy(FOLDER / "1.0.102/basic-05/transcript.jsonl", tmp_path / "events.jsonl")
    (tmp_path / "workspace.yaml").write_text(workspace)
    batch = COPILOT.log.open(str(tmp_path / "events.jsonl")).read({})
    assert batch.entries[-1] == entries.Titled(title, by_person, at=0.0)


@each_version
def test_a_spinner_is_no_progress(version):
    frame = screen_of(f"{version}/commands-01")
    later = re.sub(r"\b\ds\b", "5m 10s", frame).translate(str.maketrans("◉◎○●", "◎○●◉"))
    printed = frame.replace("make build", "make build\n     and its output")
    first, second, third = (COPILOT.read_screen(text, "").still for text in (frame, later, printed))
    assert first == second != third


@pytest.mark.parametrize(
    ("words", "pasted"),
    [
        ("exit", "\\exit "),
        ("Quit", "\\Quit "),
        ("help", "\\help "),
        ("exit print", "\\exit print "),
        ("help me", "help me "),
    ],
)
def test_a_word_that_is_a_command_is_sent_as_text(words, pasted):
    assert COPILOT.answerer.prompt_steps(screen_of("1.0.22/basic-01"), words)[0].text == pasted


def test_history_counts_what_a_fork_copied_once(home):
    """A fork's log is a copy whose first record names another conversation."""

    def tokens_with(session_id):
        first, *rest = lines_of("1.0.102/whole-01")
        (folder := home / ".copilot/session-state" / session_id).mkdir(parents=True)
        renamed = first.replace(COPILOT.log.read_header(folder, first).session_id.encode(), session_id.encode())
        (folder / "events.jsonl").write_bytes(b"\n".join([renamed, *rest, b""]))
        return json.loads(panewatch("report", "--json").stdout)["total"]["tokens"]

    alone = tokens_with(UUID)
    assert alone["output"] > 0
    assert tokens_with(UUID.replace("5", "6")) == alone
