import json
from pathlib import Path

import pytest

from panewatch.clients.codex.commands import classify
from panewatch.clients.registry import load_clients
from panewatch.core import entries
from panewatch.core.conversation import Conversation
from panewatch.core.facts import Launch

RECORDINGS = Path(__file__).parents[1] / "recordings/codex"
CODEX = load_clients()["codex"]
ID = "01a2ab70-6d97-74c2-bb01-7d29914bf707"
each_version = pytest.mark.parametrize("version", ["0.120.0", "0.177.3"])


def read(lines, kind=entries.Entry):
    memo = {}
    return [entry for line in lines for entry in CODEX.log.read_record(line, memo) if isinstance(entry, kind)]


def log(name):
    return (RECORDINGS / name / "transcript.jsonl").read_bytes().splitlines()


def item(**payload):
    return json.dumps({"type": "response_item", "payload": {"call_id": "c", **payload}}).encode()


@pytest.mark.parametrize(
    ("line", "launch"),
    [
        ("codex", Launch()),
        ("node /usr/lib/node_modules/@openai/codex/bin/codex.js -p review fix", Launch()),
        ("codex -m o3 exec --json go", Launch(headless=True)),
        (f"codex exec resume {ID}", Launch(headless=True, resumes=True, session_id=ID)),
        (f"codex resume -c a=b {ID}", Launch(resumes=True, session_id=ID)),
        ("codex resume --last", Launch(resumes=True)),
        (f"codex fork {ID}", Launch()),
        ("codex app-server --listen unix://", Launch(is_agent=False)),
        ("codex -c a=b mcp-server", Launch(is_agent=False)),
        ("codex --version", Launch(is_agent=False)),
    ],
)
def test_its_command_line(line, launch):
    assert CODEX.launch(CODEX.arguments(line.split())) == launch


@pytest.mark.parametrize(
    ("command", "action", "target"),
    [
        ("sed -n '1,200p' src/cart.py", "read", "src/cart.py"),
        ("cd src && nl -ba cart.py | sed -n '10,20p'", "read", "cart.py"),
        ("head -n 5 a.md 2>/dev/null", "read", "a.md"),
        ("rg -n 'a->b' src | head -20", "search", None),
        ("rg '<div>' src 2>&1", "search", None),
        ("sed -i s/a/b/ cart.py", "command", None),
        ("cat a > b", "command", None),
        ("cat > notes.md <<EOF\nls\nEOF", "command", None),
        ("find . -name '*.pyc' -delete", "command", None),
        ("pytest -q | tail -5", "command", None),
        ("echo hello", "command", None),
    ],
)
def test_what_a_command_does(command, action, target):
    assert classify(command) == (action, target or command)


@each_version
def test_a_subagent_yields_only_its_own_work(version):
    folder = RECORDINGS / "totals" / version
    (child,) = (folder / "subagents").iterdir()
    lines = child.read_bytes().splitlines()
    assert any(b"Turn 1 is over" in line for line in lines)
    assert [each.text for each in read(lines, entries.Answer)] == ["Fine."]
    assert len(read(lines, entries.Usage)) == 3
    parent = CODEX.log.read_header(folder, (folder / "transcript.jsonl").read_bytes())
    assert parent.parent_id is None
    assert CODEX.log.read_header(child, child.read_bytes()).parent_id == parent.session_id


@each_version
def test_a_fork_yields_only_its_own_turn(version):
    lines = log(f"{version}/resumed-07")
    assert [each.text for each in read(lines, entries.Prompt) if each.typed] == ["Try another way"]
    assert [(each.input, each.cache_read, each.output) for each in read(lines, entries.Usage)] == [(400, 9000, 45)]


@each_version
def test_failed_requests_cost_nothing_and_count_once(version):
    lines = log(f"{version}/errors-06")
    failures = read(lines, entries.ApiError)
    assert [each.reason for each in failures] == ["rate_limit", "rate_limit", "auth", "billing", "api", "context"]
    assert read(lines, entries.Usage) == []


@each_version
def test_its_plan_is_a_task_list(version):
    assert [list(each.tasks.values()) for each in read(log(f"{version}/todos-02"), entries.Tasks)] == [[True, False]]
    assert read(log(f"{version}/todos-02"), entries.Tasks)[0].texts == {"0": "Read the cart", "1": "Fix totals"}


@each_version
def test_a_command_that_outlives_its_turn_is_in_the_background(version):
    screen = (RECORDINGS / version / "background-01/screen.txt").read_text()
    assert CODEX.read_screen(screen, "").background_tasks == 1


def test_a_command_that_ends_after_its_turn_does_not_reopen_it():
    ended = next(line for line in log("0.177.3/polling-02") if b'"CommandExecution"' in line)
    conversation = Conversation()
    for entry in read([*log("0.177.3/background-01"), ended]):
        conversation.apply(entry, entry.side)
    assert (conversation.turn, conversation.actions) == ("ended", 1)


@pytest.mark.parametrize(
    "script",
    [
        'await tools.exec_command({cmd: "pytest -k \\"a b\\""})',
        "const r = await tools.exec_command({ workdir: 'x', cmd: 'pytest -k \"a b\"' }); text(r.output)",
        'await tools.exec_command({cmd:`pytest -k "a b"`})',
    ],
)
def test_a_scripts_command_is_foreseen_and_not_counted(script):
    called, result = read(
        [item(type="custom_tool_call", name="exec", input=script), item(type="custom_tool_call_output", output="")]
    )
    assert (called.call.action, called.call.target) == ("command", 'pytest -k "a b"')
    assert result.outcome == "rejected"


@pytest.mark.parametrize(
    ("command", "output", "outcome"),
    [
        ("make", "Process exited with code 0\nOutput:\nProcess exited with code 1\naborted by user", "ok"),
        ("make", "Exit code: 2\nWall time: 1 seconds\nOutput:\n", "failed"),
        ("rg absent", "Process exited with code 1\nOutput:\n", "ok"),
        ("make", "exec command rejected by user", "rejected"),
    ],
)
def test_how_a_command_ended(command, output, outcome):
    call = item(type="function_call", name="exec_command", arguments=json.dumps({"cmd": command}))
    assert read([call, item(type="function_call_output", output=output)])[-1].outcome == outcome


def test_subagents_are_sought_from_their_parents_day_on(home):
    days = ["2026/08/30", "2026/09/18", "2026/09/19", "2026/09/20", "2026/10/01", "2027/01/01"]
    logs = [home / "sessions" / day / f"rollout-{ID}.jsonl" for day in days]
    for file in logs:
        file.parent.mkdir(parents=True)
        file.touch()
    found = [path for search in CODEX.log.subagent_transcripts(logs[2], ID) for path in search.paths()]
    assert sorted(found) == list(map(str, logs[2:]))


@pytest.mark.parametrize(("name", "tiers"), [("tiers-01", {"", "priority"}), ("tiers-02", {"flex"})])
def test_each_response_has_the_tier_that_its_request_asked_for(name, tiers):
    folder = RECORDINGS / "0.177.3" / name
    asked = json.loads(json.loads((folder / "case.json").read_text())["note"].rpartition(": ")[2])
    used = [each for file in folder.rglob("*.jsonl") for each in read(file.read_bytes().splitlines(), entries.Usage)]
    assert [each.tier for each in used] == asked
    assert set(asked) == tiers


@pytest.mark.parametrize(
    ("setting", "tier"), [("fast", "priority"), ("flex", "flex"), ("default", ""), ("auto", ""), (None, ""), (7, "")]
)
def test_a_tier_stands_until_the_turn_after_it_is_changed(setting, tier):
    def event(kind, **fields):
        return json.dumps({"type": "event_msg", "payload": {"type": kind, **fields}}).encode()

    def choose(value):
        return event("thread_settings_applied", thread_settings={"service_tier": value})

    used = json.dumps({"type": "token_usage_record", "payload": {"usage": {"output_tokens": 3}}}).encode()
    begin = [event("task_started"), event("user_message", message="Go")]
    lines = [*begin, choose("priority"), used, *begin, used, choose(setting), used, *begin, used]
    assert [each.tier for each in read(lines, entries.Usage)] == ["", "priority", "priority", tier]


@pytest.mark.parametrize(("version", "window"), [("0.120.0", 258_400), ("0.177.3", 475_000)])
def test_the_size_of_the_context_window_is_told_once(version, window):
    told = [each.context_window for each in read(log(f"{version}/todos-02"), entries.About) if each.context_window]
    assert told == [window]


def test_an_mcp_call_that_the_person_cancels_is_refused_and_no_failure():
    call = {"type": "McpToolCall", "id": "m", "status": "failed", "error": {"message": "user cancelled MCP tool call"}}
    line = json.dumps({"type": "event_msg", "payload": {"type": "item_completed", "item": call}}).encode()
    assert [(each.outcome, bool(each.text)) for each in read([line], entries.Result)] == [("rejected", True)]
