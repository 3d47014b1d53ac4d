"""Every built-in client against its recordings, and against input that none would write.

A client is found by its package, and its recordings by its kind: `tests/recordings/KIND/VERSION/MOMENT/`, with whole
conversations in `totals/`. `misses.json` beside them gives the verdict on each moment that neither the screen nor the
log can tell. Claude Code has more to read, and is tested in tests/claude.
"""

import json
import re
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panewatch.clients.file_log import FileLog
from panewatch.clients.registry import load_clients
from panewatch.collect.presence import client_shown
from panewatch.core.entries import Malformed
from panewatch.model import REASONS
from panewatch.system.batch import Capture
from tests.support.exporter import panewatch
from tests.support.recordings import KINDS, RECORDINGS, cases, screens

CLIENTS = load_clients()
TESTED = [kind for kind in KINDS if kind != "claude"]
each_kind = pytest.mark.parametrize("kind", TESTED)
each_with_files = pytest.mark.parametrize("kind", [kind for kind in TESTED if isinstance(CLIENTS[kind].log, FileLog)])


@cache
def records(kind):
    """One of each shape."""
    lines = (
        line for file in (RECORDINGS / kind).glob("*/*/transcript.jsonl") for line in file.read_text().splitlines()
    )
    shapes = {tuple(re.findall(r'"(?:type|name|status)":"\w+"|"\$\w+"', line)): line for line in sorted(lines)}
    return [json.loads(line) for line in shapes.values()]


def explain(folders):
    done = panewatch("explain", "--json", *folders)
    assert done.returncode == 0, done.stderr
    return dict(zip(folders, map(json.loads, done.stdout.splitlines()), strict=True))


@each_kind
def test_enough_is_recorded(kind):
    labels = cases(kind).values()
    assert len(labels) >= 40
    assert len({case["version"] for case in labels}) >= 2
    assert {("waiting", "permission"), ("error", "api")} <= {(case["state"], case.get("reason")) for case in labels}


@each_kind
def test_the_verdict_on_each_recording(kind):
    wrong, misses = {}, RECORDINGS / kind / "misses.json"
    for folder, found in explain(cases(kind)).items():
        case, verdict = cases(kind)[folder], [found["state"], found["reason"]]
        if verdict != [case["state"], case.get("reason")] and found["state"] not in case.get("also", ()):
            wrong[f"{folder.parent.name}/{folder.name}"] = verdict
            assert case["state"] != "waiting", folder
    assert wrong == (json.loads(misses.read_text()) if misses.exists() else {})
    assert len(wrong) <= 0.03 * len(cases(kind))


@each_kind
def test_the_counts_of_a_whole_conversation_are_exact(kind):
    folders = sorted((RECORDINGS / kind / "totals").iterdir())
    assert len(folders) >= 2
    for folder, found in explain(folders).items():
        totals = json.loads((folder / "totals.json").read_text())
        assert "tokens_total" in totals
        assert {name: found["counters"][name] for name in totals} == totals


@each_kind
def test_the_screen_alone_shows_each_dialog_and_no_other(kind):
    for folder, case in cases(kind).items():
        screen = CLIENTS[kind].read_screen(screens(kind)[folder], "")
        assert (screen.state == "waiting") == (case["state"] == "waiting"), folder
        assert screen.state != "waiting" or screen.reason == case["reason"], folder


@each_kind
def test_it_claims_no_screen_of_another_client_or_of_a_shell(kind):
    others = [file for other in KINDS if other != kind for file in RECORDINGS.glob(f"{other}/*/*/screen.txt")]
    left = [folder / "screen.txt" for folder, case in cases(kind).items() if not case["pid"]]
    assert [file for file in (*others, *left) if CLIENTS[kind].read_screen(file.read_text(), "").is_client] == []


@pytest.mark.parametrize("kind", KINDS)
def test_behind_ssh_no_screen_is_identified_as_another_clients(kind):
    """Claude Code claims any plain input box, so this asks which claim wins, in a pane that held no client before."""
    mistaken = {}
    for folder, case in cases(kind).items():
        text = screens(kind)[folder]
        client = client_shown(CLIENTS, Capture(text, case.get("pane_title", "")), "")
        # Codex draws its shell mode just as Claude Code does. A pane keeps the kind that it had before.
        if client and client.kind != kind and not (kind == "codex" and "─\n!" in text):
            mistaken[f"{folder.parent.name}/{folder.name}"] = client.kind
    assert mistaken == {}


@each_kind
@settings(max_examples=200)
@given(data=st.data())
def test_any_screen_is_read(kind, data):
    lines = data.draw(st.sampled_from(list(screens(kind).values()))).rstrip().split("\n")
    piece = st.builds(lambda line, width: line[:width], st.sampled_from(lines), st.integers(0, 130))
    text = "\n".join(data.draw(st.lists(piece | st.sampled_from(lines) | st.text(), max_size=25)))
    screen = CLIENTS[kind].read_screen(text, data.draw(st.text(max_size=3)))
    assert screen.reason is None or screen.reason in REASONS[screen.state]


_ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("\ud83d") | st.just(10**400),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def _spoiled(value, data):
    """With one field, at any depth, replaced."""
    if not isinstance(value, dict | list) or not value or not data.draw(st.integers(0, 5)):
        return data.draw(_ANY_JSON)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = _spoiled(value[key], data)
    return copy


@each_with_files
@settings(max_examples=200)
@given(data=st.data())
def test_any_log_is_read(kind, data):
    memo = {}
    for record in data.draw(st.lists(st.sampled_from(records(kind)), max_size=8)):
        line = json.dumps(_spoiled(record, data)).encode()
        CLIENTS[kind].log.read_header(Path("log.jsonl"), line)
        if line.startswith(b"{"):
            CLIENTS[kind].log.read_record(line, memo)
            memo = json.loads(json.dumps(memo))


@each_with_files
@pytest.mark.parametrize("line", [b"[]", b'{"id": "cut', b"\xff\xfe", b"[" * 100_000])
def test_what_is_no_record_is_malformed(kind, line):
    assert CLIENTS[kind].log.read_header(Path("log.jsonl"), line) is None
    with pytest.raises(Malformed):
        CLIENTS[kind].log.read_record(line, {})


@each_kind
@given(arguments=st.lists(st.text() | st.sampled_from(["resume", "exec", "-r", "--resume=", "-m"])))
def test_any_command_line_is_read(kind, arguments):
    launch = CLIENTS[kind].launch(arguments)
    assert launch.session_id is None or CLIENTS[kind].starter.is_session_id(launch.session_id)
