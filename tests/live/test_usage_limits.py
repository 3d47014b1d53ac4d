"""The real clients take their usage limits from the scripted API's headers, and the exporter shows them."""

import json
import re
import shlex
import time
from pathlib import Path

import pytest

from tests.heavy_use.scenarios.limits import subscribe
from tests.rig.codex import CodexRig
from tests.rig.driver import Rig
from tests.rig.mock_api import reply, text
from tests.support.exporter import PANEWATCH, Exporter
from tests.support.waiting import until

TOOLS = Path(__file__).parents[2] / ".tools"


def until_limits(exporter, source, **ratios):
    """Returns the records by window, once they have those ratios."""

    def check():
        found = {each["window"]: each for each in exporter.json("/api/limits") if each["source"] == source}
        return {window: each["ratio"] for window, each in found.items()} == ratios and found

    return until(check, lambda: f"{ratios}, not {exporter.json('/api/limits')}", 40)


def until_context(exporter, ratio):
    exporter.until(lambda scrape: scrape.value("panewatch_agent_context_ratio") == pytest.approx(ratio))


def test_claude_code_gives_exact_figures_through_its_status_line(tmux, home):
    with (
        Rig(TOOLS / "claude/node_modules/.bin/claude", home / "rig", tmux.socket) as rig,
        Exporter(home / "exporter", tmux.socket, rig.config) as exporter,
    ):
        own = r"""sed -E 's/.*"session_id":"([^"]*)".*/my line for \1/'"""
        command = shlex.join([*PANEWATCH, "statusline", "--state-dir", str(exporter.state_dir), own])
        rig.configure(settings={"statusLine": {"type": "command", "command": command}})
        headers = subscribe(rig, five=0.415, seven=0.12)
        agent = rig.start()
        agent.say("Fix the cart")
        first = until_limits(exporter, "statusline", five_hour=0.415, seven_day=0.12)
        assert first["five_hour"]["resetsAt"] == headers["anthropic-ratelimit-unified-5h-reset"]
        agent.expect(f"my line for {(session := agent.transcript().stem)}")
        until_context(exporter, 9420 / 1_000_000)

        # The new session repeats the figures, with no response behind them.
        agent.say("/clear")
        agent.expect(f"my line for (?!{session})")
        notes = until(lambda: len(found := [*exporter.state_dir.glob("statusline/*.json")]) == 2 and found)
        dates = {json.loads(note.read_text())["rate_limits"]["five_hour"]["read_at"] for note in notes}
        assert len(dates) == 1

        rig.api.headers = headers | {"anthropic-ratelimit-unified-5h-utilization": 0.5}
        agent.say("And the orders")
        assert until_limits(exporter, "statusline", five_hour=0.5, seven_day=0.12)["seven_day"]["readAt"] > max(dates)


def test_claude_code_with_no_setting_gives_what_its_screens_show(tmux, home):
    with (
        Rig(TOOLS / "claude/node_modules/.bin/claude", home / "rig", tmux.socket) as rig,
        Exporter(home / "exporter", tmux.socket, rig.config) as exporter,
    ):
        headers = subscribe(rig, five=0.415, seven=0.12)
        rig.api.push(reply(text("The cart adds prices.")))
        agent = rig.start()
        agent.say("Fix the cart")
        agent.expect("The cart adds prices")
        counted = exporter.until(lambda scrape: scrape.value("panewatch_agent_context_tokens"))
        assert counted.value("panewatch_agent_context_ratio") is None
        agent.say("/context")
        agent.expect(r"k tokens \(")
        until_context(exporter, 9420 / (1000 * int(re.search(r"/(\d+)k tokens", agent.screen())[1])))
        asked_at = time.time()
        agent.say("/usage")
        shown = until_limits(exporter, "screen", five_hour=0.41, seven_day=0.12)
        for window, name in (("five_hour", "5h"), ("seven_day", "7d")):
            assert 0 <= headers[f"anthropic-ratelimit-unified-{name}-reset"] - shown[window]["resetsAt"] < 60
            # With this sign-in, the panel shows what the last response said.
            assert shown[window]["readAt"] < asked_at


def test_codex_logs_its_limits_and_its_window(tmux, home):
    with (
        CodexRig(TOOLS / "codex/node_modules/.bin/codex", home / "rig", tmux.socket) as rig,
        Exporter(home / "exporter", tmux.socket, None, env={"HOME": str(rig.home)}) as exporter,
    ):
        resets_at = int(time.time()) + 7200
        for place, figures in {"primary": (34.5, 300, resets_at), "secondary": (8, 10_080, resets_at + 9000)}.items():
            names = (f"x-codex-{place}-{name}" for name in ("used-percent", "window-minutes", "reset-at"))
            rig.api.headers |= dict(zip(names, figures, strict=True))
        rig.start().say("Fix the cart")
        five_hour = until_limits(exporter, "log", five_hour=0.345, seven_day=0.08)["five_hour"]
        assert (five_hour["kind"], five_hour["account"], five_hour["resetsAt"]) == ("codex", "default", resets_at)
        log = next(rig.config.glob("sessions/*/*/*/*.jsonl")).read_text()
        until_context(exporter, 9400 / int(re.search(r'"model_context_window":(\d+)', log)[1]))
