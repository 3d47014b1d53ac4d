"""Answers that were given to a real Claude Code, each with the pane as it was before every key.

To record them again: tests/rig/isolate.sh python -m tests.live.record_answers FOLDER, with a FOLDER that anyone may
write to. Then copy its files into tests/claude/answers/.
"""

import re
from pathlib import Path

import msgspec

from panewatch.clients.claude.tools import ACTIONS
from panewatch.clients.registry import load_clients
from panewatch.core.requests import bounded, summary_of
from panewatch.model import NOWHERE, Action, Agent, Need, Reply, State, ToolCall

FOLDER = Path(__file__).with_name("answers")
CLAUDE = load_clients()["claude"]


class Recorded(msgspec.Struct):
    version: str
    cwd: str
    tool: str  # empty for a dialog that is about no call
    arguments: dict
    reply: Reply
    captures: list[str]

    @property
    def call(self):
        target = self.arguments.get("command") or self.arguments.get("file_path", "")
        return ToolCall("call", self.tool, ACTIONS.get(self.tool, Action.OTHER), target, self.arguments, self.cwd)

    @property
    def agent(self):
        return agent_at(self.captures[0], [self.call] if self.tool else [], self.cwd, self.version)


def recorded(name):
    return msgspec.json.decode((FOLDER / f"{name}.json").read_bytes(), type=Recorded)


def plain(capture):
    return re.sub(r"\x1b\[[\d;:]*m|\x1b\][^\x1b]*\x1b\\", "", capture)


def agent_at(capture, pending=(), cwd="/srv/demo/shop-api", version="2.1.358"):
    """Makes the record of an agent whose pane shows a dialog."""
    screen = CLAUDE.read_screen(plain(capture), "")
    request = bounded(CLAUDE.read_request(plain(capture), screen, pending, cwd), screen.dialog)
    kind = "limit" if screen.state is State.ERROR else screen.reason or "dialog"
    need = Need("need", kind, 0.0, summary_of(request) or screen.dialog)
    return Agent(
        name="shop",
        id="shop",
        kind="claude",
        place=NOWHERE,
        state=State.WAITING,
        since=0.0,
        need=need,
        request=request,
        pending=tuple(pending),
        cwd=cwd,
        version=version,
    )
