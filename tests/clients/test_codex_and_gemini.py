"""What Codex and Gemini have in common beyond tests/clients/test_recorded_clients.py."""

import re

import pytest

from panewatch.clients.registry import load_clients
from tests.clients.test_recorded_clients import explain
from tests.support.recordings import RECORDINGS, cases, screens

CLIENTS = load_clients()
each_kind = pytest.mark.parametrize("kind", ["codex", "gemini"])


@each_kind
def test_thinking_is_timed(kind):
    """The script thought for three seconds."""
    for found in explain(sorted((RECORDINGS / kind / "totals").iterdir())).values():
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
def test_a_spinner_or_a_timer_is_no_progress(kind):
    frame = next(text for folder, text in screens(kind).items() if folder.name == "commands-01")
    later = re.sub(r"\b\ds\b", "5m 10s", frame).translate({ord("◦"): "•", ord("⊶"): "⊷"})
    later = re.sub("[\u2801-\u28ff]", "⠿", later)
    printed = frame.replace("Build and test", "Build and test\n  and more")
    first, second, third = (CLIENTS[kind].read_screen(text, "").still for text in (frame, later, printed))
    assert later != frame
    assert first == second != third
