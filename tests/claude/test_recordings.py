"""Real clients' screens and files, each with the state that a script had put the client in."""

import json
import re
import textwrap
from pathlib import Path

import pytest

from panewatch.server.explanation import explanation

RECORDINGS = Path(__file__).parents[1] / "recordings"
CASES = {f"{each.parent.name}/{each.name}": each for each in sorted(RECORDINGS.glob("claude/*/*"))}
UNDECIDABLE = re.compile(r"headless-0[12]|^(1\.0\.128|2\.0\.77)/(retry-01|quotes-04)")
# "Reading 3 files…" stays on the screen after the reads have ended. Only the transcript tells.
WRONG_FROM_THE_SCREEN = ["2.1.358/files-03"]


def label(folder):
    return json.loads((folder / "case.json").read_text())


def is_right(agent, case):
    if agent.state != case["state"]:
        return agent.state in case.get("also", ())
    return "reason" not in case or agent.reason == case["reason"]


def test_every_recording_is_right_with_all_its_evidence(judge_folder):
    verdicts = {name: judge_folder(folder) for name, folder in CASES.items()}
    assert len(verdicts) == 282
    assert {name: agent.evidence for name, agent in verdicts.items() if not is_right(agent, label(CASES[name]))} == {}


def narrowed(screen, width=44):
    """As the client would draw it in a narrow pane: rules shortened, text wrapped, status lines cut."""
    lines, is_footer = [], False
    for line in screen.splitlines():
        text = line.strip()
        if re.search("[─╌▔═│]", line) or (is_footer and len(line) <= width):
            lines.append(line[:width])
        elif line.startswith(" " * 16):
            lines.append(text[: width - 3].rjust(width))
        elif is_footer or re.match(r"[·✢*✶✻✽] ", line):
            lines.append(line)
        else:
            indent = " " * (len(line) - len(line.lstrip()) + (3 if text[:1] == "⎿" else 2))
            lines += textwrap.wrap(line, width, subsequent_indent=indent, replace_whitespace=False) or [""]
        is_footer |= line[1:2] == "\u00a0"
    return "\n".join(lines)


OLD_OUTPUT = """\
❯ Run it
✻ Pondering… (3s · esc to interrupt)
● Bash(pytest -q)
  ⎿  Error: 3 failed
 Do you want to proceed?
 ❯ 1. Yes
   2. No
  ⎿  API Error: 500
● ✅ Task complete
dev@devbox:shop-api$ claude
❯ /clear
"""
VARIATIONS = {
    "as recorded": lambda screen: screen,
    "the bullet of macOS": lambda screen: screen.replace("●", "⏺"),
    "other spinner words": lambda screen: re.sub(r"(?m)^([·✢*✶✻✽]) (?!Thinking)\w+…", r"\1 Herding café cats…", screen),
    "another spinner glyph": lambda screen: re.sub(r"(?m)^[·✢*✶✻✽] ", "✳ ", screen),
    "a narrow pane": narrowed,
    "long scrollback": lambda screen: OLD_OUTPUT * 60 + screen,
    "trimmed indentation": lambda screen: "\n".join(line.strip() for line in screen.splitlines()),
    "no blank lines": lambda screen: "\n".join(line for line in screen.splitlines() if line.strip()),
    "plain spaces": lambda screen: screen.replace("\u00a0", " "),
    "padded lines and CRLF": lambda screen: "\r\n".join(line.ljust(130) for line in screen.splitlines()),
}


@pytest.mark.parametrize("variation", VARIATIONS)
def test_the_screen_alone(judged, variation):
    wrong = {}
    for name, folder in CASES.items():
        case = label(folder)
        seen = {key: case[key] for key in ("pid", "pane_title") if key in case}
        agent = judged(VARIATIONS[variation]((folder / "screen.txt").read_text()), **seen)
        fair = agent.state in (case["state"], *case.get("also", ()))
        if not UNDECIDABLE.search(name) and not (is_right(agent, case) if case["state"] == "waiting" else fair):
            wrong[name] = (agent.state, agent.reason, agent.evidence)
    assert [*wrong] == WRONG_FROM_THE_SCREEN, wrong


def test_behind_ssh_a_live_client_is_known_by_its_screen_and_a_dead_one_is_not(clients):
    for name, folder in CASES.items():
        if not name.startswith("plain") and "headless" not in name:
            screen = clients["claude"].read_screen((folder / "screen.txt").read_text(), "")
            assert screen.is_client == (label(folder)["state"] != "exited"), name


@pytest.mark.parametrize("version", ["1.0.128", "2.0.77", "2.1.358"])
def test_a_whole_conversation_is_counted_exactly(judge_folder, version):
    folder = RECORDINGS / "totals" / version
    truth = json.loads((folder / "totals.json").read_text())

    def total(key):
        return truth["main"].get(key, 0) + truth["subagent"].get(key, 0)

    counted = explanation(judge_folder(folder))["counters"]
    warm_ups = 3 if version == "2.0.77" else 0
    assert counted.pop("tokens_total") == {
        "input": total("input_tokens") + warm_ups * 120,
        "output": total("output_tokens") + warm_ups * 45,
        "cache_read": total("cache_read_input_tokens") + warm_ups * 9000,
        "cache_write": total("cache_creation_input_tokens") + warm_ups * 300,
    }
    excess = counted.pop("thinking_seconds_total") - total("thinking_seconds")
    # An estimate also holds each wait for a first byte.
    assert abs(excess) < 0.5 if version == "2.1.358" else 0 < excess < truth["first_byte_delay_seconds"] + 1.5
    assert counted.pop("cost_dollars_total") > 0
    assert counted == {
        "files_read_total": total("reads_ok"),
        "files_written_total": total("write_calls"),
        "files_edited_total": total("edits_ok"),
        "lines_added_total": 6,
        "lines_removed_total": 2,
        "commands_total": total("bash_commands"),
        "tool_errors_total": total("tool_errors"),
        "api_errors_total": 0,
        "turns_total": truth["turns"],
        "thinking_blocks_total": total("thinking_blocks"),
    }


@pytest.mark.parametrize(
    "file", sorted(RECORDINGS.with_name("supervisor").glob("screens/*")), ids=lambda file: file.stem
)
def test_drafts_titles_and_dialogs_together(judged, file):
    screen = re.sub(r"\x1b\[[0-9;]*m", "", file.read_text())
    state = judged(screen).state
    assert state == "waiting" if "Do you want" in screen else state != "unknown"


def test_no_other_clients_screen_is_taken_for_this_ones(clients):
    others = [file for kind in ("codex", "gemini") for file in RECORDINGS.glob(f"{kind}/*/*/screen.txt")]
    assert others
    taken = [file.read_text() for file in others if clients["claude"].read_screen(file.read_text(), "").is_client]
    # Codex draws its shell mode in the very same way. A pane keeps the kind that it had before.
    assert [screen for screen in taken if "─\n!" not in screen] == []
