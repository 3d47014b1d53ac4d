import hashlib
import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from panewatch.clients.flags import repeatable, sorted_flags
from panewatch.clients.registry import load_clients

CLIENTS = load_clients()
ID, OTHER = "57a9eeb9-1ecd-4956-92cd-5eb35b131827", "01a2cc01-484e-7f21-aa8a-a1487d66d104"


@pytest.mark.parametrize(
    ("line", "flags", "permission_flags", "dropped"),
    [
        ("claude --model opus 'Fix it' --effort=high", "--model opus --effort=high", "", ""),
        (f"claude -r {ID} --fork-session -c -w fix --session-id {ID}", "", "", ""),
        ("claude --add-dir a b --tools '' -- --model", "--add-dir a b --tools ''", "", ""),
        (
            "claude --permission-mode plan --disallowedTools Bash",
            "--permission-mode plan --disallowedTools Bash",
            "",
            "",
        ),
        ("claude --permission-mode=bypassPermissions go", "", "--permission-mode=bypassPermissions", ""),
        ("claude --settings a.json --mcp-config b.json '{}'", "--settings a.json", "", "--mcp-config"),
        (
            "claude --append-system-prompt '--model x' --new=key --newer key",
            "",
            "",
            "--append-system-prompt --new --newer",
        ),
        ("claude '--model is what to change' '- a list'", "", "", ""),
        (f"codex resume {ID} -mo3 -s read-only go", "-mo3 -s read-only", "", ""),
        ("codex --yolo -a never -i a.png b.png", "", "--yolo -a never", ""),
        ("codex -c model=o3 -c mcp_servers.a.env.KEY=x", "-c model=o3", "", "-c"),
        ("codex -c 'sandbox_mode=\"danger-full-access\"'", "", "-c 'sandbox_mode=\"danger-full-access\"'", ""),
        ("gemini -i 'Fix it' -s -m pro --approval-mode yolo", "-s -m pro", "--approval-mode yolo", ""),
        ("gemini -sy -r latest", "", "", "-s"),
    ],
)
def test_flags_are_sorted_by_what_they_do(line, flags, permission_flags, dropped):
    kind, *arguments = shlex.split(line)
    found = sorted_flags(CLIENTS[kind].starter.flags, arguments)
    sorts = (found.flags, found.permission_flags, found.dropped_flags)
    assert [*map(list, sorts)] == [*map(shlex.split, (flags, permission_flags, dropped))]


def test_a_configured_command_loses_only_its_prompt_and_its_conversation():
    arguments = ["Fix it", "--dangerously-skip-permissions", "--continue", "--new", "x", "--system-prompt", "Be brief"]
    assert repeatable(CLIENTS["claude"].starter.flags, arguments) == [arguments[1], *arguments[3:]]


@pytest.mark.parametrize("kind", CLIENTS)
@given(data=st.data())
def test_whatever_flags_are_kept_the_command_resumes_that_conversation(kind, data):
    client, starter = CLIENTS[kind], CLIENTS[kind].starter
    pair = st.tuples(st.sampled_from(sorted(starter.flags)), st.sampled_from(["value", OTHER, "a=b", ""]))
    kept = sorted_flags(starter.flags, [word for words in data.draw(st.lists(pair)) for word in words])
    session_id = next(filter(starter.is_session_id, (ID, "ses_d316772b0ffeRz3X6Z4V5csMnC")))
    launch = client.launch([*starter.resume_arguments(session_id), *kept.flags, *kept.permission_flags])
    assert (launch.is_agent, launch.session_id, launch.headless) == (True, session_id, False)


def test_claude_codes_history_tells_of_an_exit_only_if_nothing_was_typed_since(tmp_path):
    typed = [(ID, "/exit ", 2000), (OTHER, "/exit", 3000), (OTHER, f"And {ID}?", 4000)]
    lines = [json.dumps({"display": text, "timestamp": at, "sessionId": session}) for session, text, at in typed]
    (tmp_path / "history.jsonl").write_text("\n".join([*lines, f'{{"sessionId": "{ID}']))
    told_at = CLIENTS["claude"].starter.told_to_exit_at
    assert [told_at(str(tmp_path), "/p", each) for each in (ID, OTHER)] == [2.0, None]
    assert told_at(str(tmp_path / "missing"), "/p", ID) is None


@pytest.mark.parametrize(("last", "expected"), [("/quit", 60.0), ("Go on", None)])
def test_geminis_history_likewise(tmp_path, last, expected):
    project = tmp_path / "tmp" / hashlib.sha256(b"/p").hexdigest()
    (project / "chats").mkdir(parents=True)
    (project / f"chats/session-1-{ID[:8]}.jsonl").touch()
    typed = [{"sessionId": ID, "message": text, "timestamp": "1970-01-01T00:01:00.000Z"} for text in ("/quit", last)]
    (project / "logs.json").write_text(json.dumps([*typed, {"sessionId": OTHER, "message": "/quit"}, 1]))
    assert CLIENTS["gemini"].starter.told_to_exit_at(str(tmp_path), "/p", ID) == expected
