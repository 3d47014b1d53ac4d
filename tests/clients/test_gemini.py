import hashlib
import json
import re
from pathlib import Path

import pytest

from panewatch.clients.registry import load_clients
from panewatch.core import entries
from panewatch.core.facts import Launch

RECORDINGS = Path(__file__).parents[1] / "recordings/gemini"
GEMINI = load_clients()["gemini"]
ID = "271beaf7-058c-4580-a24c-6d15d9f59ac6"
each_version = pytest.mark.parametrize("version", ["0.38.2", "0.72.0"])


def log(name):
    return next((RECORDINGS / name).glob("transcript.json*"))


def read(file, kind=entries.Entry, memo=None):
    memo, data = {} if memo is None else memo, file.read_bytes()
    lines = [data] if GEMINI.log.is_rewritten(file) else data.splitlines()
    return [entry for line in lines for entry in GEMINI.log.read_record(line, memo) if isinstance(entry, kind)]


@pytest.mark.parametrize(
    ("line", "launch"),
    [
        ("node --max-old-space-size=12051 /usr/bin/gemini --yolo", Launch()),
        ("node /usr/lib/node_modules/@google/gemini-cli/bundle/gemini.js -i hello", Launch()),
        ("gemini -p hello", Launch(headless=True)),
        (f"gemini --resume={ID}", Launch(resumes=True, session_id=ID)),
        ("gemini -r latest", Launch(resumes=True)),
        (f"gemini --session-id {ID}", Launch(session_id=ID)),
        ("gemini mcp list", Launch(is_agent=False)),
        ("gemini --acp", Launch(is_agent=False)),
        ("gemini --list-sessions", Launch(is_agent=False)),
    ],
)
def test_its_command_line(line, launch):
    assert GEMINI.launch(GEMINI.arguments(line.split())) == launch


@each_version
def test_a_header_tells_the_directory_by_its_digest(version):
    file = log(f"{version}/basic-05")
    cwd = re.search(r"/\S+/shop-api", (file.parent / "screen.txt").read_text())[0]
    header = GEMINI.log.read_header(file, file.read_bytes()[:2000])
    assert GEMINI.log.began_in(header, cwd)
    assert not GEMINI.log.began_in(header, cwd + "-2")
    assert (header.parent_id, header.started_at > 0) == (None, True)


@each_version
def test_a_subagents_header_names_a_parent(version):
    (file,) = (RECORDINGS / "totals" / version / "subagents").iterdir()
    assert GEMINI.log.read_header(Path("chats", ID, file.name), file.read_bytes()).parent_id == ID


def test_a_log_with_no_prompt_is_no_conversation():
    file = log("0.72.0/basic-01")
    assert GEMINI.log.read_header(file, file.read_bytes()) is None


def test_logs_are_sought_by_the_projects_name_and_by_its_digest(home):
    cwd = "/srv/Shop API"
    projects = ["shop-api", "shop-api-1", hashlib.sha256(cwd.encode()).hexdigest(), "another"]
    logs = [home / "tmp" / each / f"chats/session-2026-{ID[:8]}.json{'l' * (len(each) < 9)}" for each in projects]
    for file in logs:
        file.parent.mkdir(parents=True)
        file.touch()
    for session_id, expected in ((None, logs[:3]), (ID, logs[:3]), (ID[::-1], [])):
        found = {path for search in GEMINI.log.transcripts(home, cwd, session_id) for path in search.paths()}
        assert found == set(map(str, expected))


def test_a_log_is_found_where_the_macos_sandbox_puts_it(home):
    source, cwd = log("0.72.0/basic-05"), "/home/developer/tmp/w/shop-api"
    session_id = GEMINI.log.read_header(source, source.read_bytes()).session_id
    file = home / f".cache/.gemini/tmp/shop-api/chats/session-2026-{session_id[:8]}.jsonl"
    file.parent.mkdir(parents=True)
    file.write_bytes(source.read_bytes())
    assert [each.location for each in GEMINI.log.recent(str(home / ".gemini"), cwd, 0)] == [str(file)]
    assert GEMINI.log.find(str(home / ".gemini"), cwd, session_id, everywhere=True) == str(file)
    assert GEMINI.log.recent(str(home / "another"), cwd, 0) == []


def test_only_the_shell_of_its_own_relaunch_is_part_of_it():
    assert GEMINI.arguments(["sh", "-c", "SANDBOX=sandbox-exec TMPDIR=/t node /usr/bin/gemini -s"]) is not None
    assert GEMINI.arguments(["sh", "-c", "gemini -p hello"]) is None


@each_version
def test_compression_adds_no_turn_and_no_tokens(version):
    file = log(f"{version}/compact-02")
    assert [each.text for each in read(file, entries.Prompt)] == ["Say hello 0", "Say hello 1", "Say hello 2"]
    assert len({each.id for each in read(file, entries.Usage)}) == 3


@each_version
def test_a_resumed_conversation_goes_on(version):
    assert [each.text for each in read(log(f"{version}/resumed-06"), entries.Prompt)] == ["Say hello", "Go on with it"]


def test_a_document_that_is_saved_again_yields_each_thing_once():
    memo, moments = {}, sorted((RECORDINGS / "0.38.2").glob("commands-*/transcript.json"))
    said = entries.Prompt | entries.Called | entries.Result | entries.Answer
    assert [entry for file in moments for entry in read(file, said, memo)] == read(moments[-1], said)


@each_version
def test_its_task_list_and_its_background_commands(version):
    file = log(f"{version}/todos-02")
    assert [list(each.tasks.values()) for each in read(file, entries.Tasks)] == [[True, False]]
    assert read(file, entries.Tasks)[0].texts == {"0": "Read the cart", "1": "Fix it"}
    assert GEMINI.read_screen((file.parent / "screen.txt").read_text(), "").tasks == (1, 2)
    assert GEMINI.read_screen((RECORDINGS / version / "background-01/screen.txt").read_text(), "").background_tasks == 1


def test_half_an_emoji_does_not_lose_a_record():
    message = {"id": "m", "type": "gemini", "model": "x", "content": "Cut \ud83d", "tokens": {"input": 7, "tool": 2}}
    usage, answer = GEMINI.log.read_record(json.dumps(message).encode(), {})
    assert (usage.input, answer.text) == (9, "Cut ?")
