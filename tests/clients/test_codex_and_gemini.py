"""Both clients against their recordings, and against input that neither would write."""

import json
import re
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panewatch.clients.registry import load_clients
from panewatch.core.entries import Malformed
from panewatch.model import REASONS
from tests.support.exporter import panewatch

RECORDINGS = Path(__file__).parents[1] / "recordings"
CLIENTS = load_clients()
KINDS = ("codex", "gemini")
# Neither the screen nor the log tells these: what is reported in their place.
UNKNOWABLE = {
    "codex/0.120.0/compact-01": ("thinking", None),
    "gemini/0.38.2/described-01": ("working", None),
    "gemini/0.38.2/retries-01": ("thinking", None),
    "gemini/0.38.2/retries-03": ("thinking", None),
    "gemini/0.38.2/resumed-02": ("thinking", None),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def cases(kind):
    return {
        file.parent: json.loads(file.read_text()) for file in sorted((RECORDINGS / kind).glob("[0-9]*/*/case.json"))
    }


@cache
def screens(kind):
    return {folder: (folder / "screen.txt").read_text() for folder in cases(kind)}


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
def test_the_verdict_on_each_recording(kind):
    wrong = {}
    for folder, found in explain(cases(kind)).items():
        case, verdict = cases(kind)[folder], (found["state"], found["reason"])
        if verdict != (case["state"], case.get("reason")) and found["state"] not in case.get("also", ()):
            wrong[str(folder.relative_to(RECORDINGS))] = verdict
    assert wrong == {name: verdict for name, verdict in UNKNOWABLE.items() if name.startswith(kind)}
    assert len(wrong) <= 0.03 * len(cases(kind))


@each_kind
def test_the_counts_of_a_whole_conversation_are_exact(kind):
    folders = sorted((RECORDINGS / kind / "totals").iterdir())
    assert len(folders) >= 2
    for folder, found in explain(folders).items():
        totals = json.loads((folder / "totals.json").read_text())
        assert {name: found["counters"][name] for name in totals} == totals
        # The script thought for three seconds.
        assert 2.5 < found["counters"]["thinking_seconds_total"] < 6


@each_kind
def test_each_version_counts_alike(kind):
    names = ("files_read", "files_written", "files_edited", "commands", "tool_errors", "turns")
    # The last command fails in one, and is refused in the other.
    expected = {"commands-04": (1, 0, 0, 3, 1, 1), "approvals-07": (0, 1, 1, 1, 0, 1)}
    for folder, found in explain([folder for folder in cases(kind) if folder.name in expected]).items():
        assert tuple(found["counters"][f"{name}_total"] for name in names) == expected[folder.name], folder
        tokens, responses = found["counters"]["tokens_total"], 5 if folder.name == "commands-04" else 4
        assert (tokens["input"], tokens["cache_read"], tokens["output"]) == (
            400 * responses,
            9000 * responses,
            45 * responses,
        )


@each_kind
def test_the_screen_alone_shows_each_dialog_and_no_other(kind):
    for folder, case in cases(kind).items():
        screen = CLIENTS[kind].read_screen(screens(kind)[folder], "")
        assert (screen.state == "waiting") == (case["state"] == "waiting"), folder
        assert screen.state != "waiting" or screen.reason == case["reason"], folder


@each_kind
def test_earlier_output_changes_nothing(kind):
    """Whatever an earlier run left in the pane, dialogs and status lines too."""
    earlier = list(screens(kind).values())
    for number, (folder, case) in enumerate(cases(kind).items()):
        if (
            case["pid"]
            and not case.get("headless")
            and re.search(r"(?m)^ ?[›>] (?!  )\w.*\n+[•✦■✕◦╭]", screens(kind)[folder])
        ):
            alone = CLIENTS[kind].read_screen(screens(kind)[folder], case["pane_title"])
            text = earlier[number * 7 % len(earlier)] + screens(kind)[folder]
            below = CLIENTS[kind].read_screen(text, case["pane_title"])
            assert (below.state, below.reason, below.answer) == (alone.state, alone.reason, alone.answer), folder


@each_kind
def test_it_claims_no_screen_of_another_client_or_of_a_shell(kind):
    others = [
        file for other in ("claude", *KINDS) if other != kind for file in RECORDINGS.glob(f"{other}/*/*/screen.txt")
    ]
    left = [folder / "screen.txt" for folder, case in cases(kind).items() if not case["pid"]]
    assert [file for file in (*others, *left) if CLIENTS[kind].read_screen(file.read_text(), "").is_client] == []


@each_kind
def test_a_spinner_or_a_timer_is_no_progress(kind):
    frame = next(text for folder, text in screens(kind).items() if folder.name == "commands-01")
    later = re.sub(r"\b\ds\b", "5m 10s", frame).translate({ord("◦"): "•", ord("⊶"): "⊷"})
    later = re.sub("[\u2801-\u28ff]", "⠿", later)
    printed = frame.replace("Build and test", "Build and test\n  and more")
    first, second, third = (CLIENTS[kind].read_screen(text, "").still for text in (frame, later, printed))
    assert later != frame
    assert first == second != third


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


@each_kind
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


@each_kind
@pytest.mark.parametrize("line", [b"[]", b'{"id": "cut', b"\xff\xfe", b"[" * 100_000])
def test_what_is_no_record_is_malformed(kind, line):
    assert CLIENTS[kind].log.read_header(Path("log.jsonl"), line) is None
    with pytest.raises(Malformed):
        CLIENTS[kind].log.read_record(line, {})


@each_kind
@given(arguments=st.lists(st.text() | st.sampled_from(["resume", "exec", "-r", "--resume=", "-m"])))
def test_any_command_line_is_read(kind, arguments):
    launch = CLIENTS[kind].launch(arguments)
    assert launch.session_id is None or len(launch.session_id) == 36
