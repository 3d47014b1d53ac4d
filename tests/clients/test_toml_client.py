"""The walk-throughs of docs/screen-rules.md, with the files that they print."""

import json
import re
import sys
import textwrap
from pathlib import Path

from panewatch.clients.registry import load_clients
from tests.support.exporter import Exporter, panewatch
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
GUIDE = (ROOT / "docs/screen-rules.md").read_text()
OVERRIDE, PROCESS_ONLY, WHOLE_FILE = map(textwrap.dedent, re.findall(r"```toml\n(.*?) *```", GUIDE, re.DOTALL))
QUILL = """
while input("quill> ") != "bye":
    input("Thinking (3s)")
    input("Run make? [y/n] ")
    print("It asked: Run make? [y/n]")
"""


def test_a_client_is_added_with_a_rules_file_alone(home, tmux):
    rules = home / ".config/panewatch/rules/quill.toml"
    rules.parent.mkdir(parents=True)
    (home / "quill").write_text(QUILL)
    pane = tmux.session("notes")
    until(lambda: tmux("capture-pane", "-p", "-t", pane).strip(), "the shell's prompt")
    tmux("send-keys", "-t", pane, f"{sys.executable} {home}/quill", "Enter")

    def run(*args):
        done = panewatch(*args, "--tmux-socket", tmux.socket, cwd=home)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def verdicts(*targets):
        return [
            (each["state"], each["reason"]) for each in map(json.loads, run("explain", "--json", *targets).splitlines())
        ]

    rules.write_text(PROCESS_ONLY)
    for name, ending in (("idle", "quill>"), ("busy", "(3s)"), ("asking", "[y/n]")):
        until(lambda ending=ending: tmux("capture-pane", "-p", "-t", pane).rstrip().endswith(ending), ending)
        run("record", "notes", f"./{name}")
        tmux("send-keys", "-t", pane, "y", "Enter")
    assert verdicts("./asking") == [("unknown", None)]

    rules.write_text(WHOLE_FILE)
    assert verdicts("./idle", "./busy", "./asking") == [("idle", None), ("thinking", None), ("waiting", "permission")]
    assert textwrap.indent(run("explain", "./asking"), "   ") in GUIDE

    with Exporter(home / "exporter", tmux.socket, home / "claude") as exporter:
        # The dialog's words are still on the screen, in the output.
        scrape = exporter.until_state("notes", "idle")
        assert scrape.value("panewatch_agent_info", agent="notes", kind="quill") == 1
        for line, *state in (
            ("go", "thinking"),
            ("", "waiting", "permission"),
            ("y", "idle"),
            ("bye", "exited", "quit"),
        ):
            tmux("send-keys", "-t", pane, line, "Enter")
            exporter.until_state("notes", *state)


def test_a_built_in_pattern_is_replaced_by_name(home):
    recorded = (ROOT / "tests/recordings/codex/0.177.3/interrupt-01/screen.txt").read_text()
    reworded = recorded.replace("Conversation interrupted", "Halted")
    assert load_clients()["codex"].read_screen(reworded, "").reason is None
    (home / "codex.toml").write_text(OVERRIDE)
    mended = load_clients(home)["codex"]
    assert [mended.read_screen(text, "").reason for text in (recorded, reworded)] == ["interrupted"] * 2
