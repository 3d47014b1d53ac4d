"""Codex's command line and screen, and the other parts that it has."""

import re
from collections.abc import Sequence

from panewatch.clients.client import Client
from panewatch.clients.codex.answerer import CodexAnswerer
from panewatch.clients.codex.log import CodexLog
from panewatch.clients.codex.request import read_request
from panewatch.clients.codex.screen import read_screen
from panewatch.clients.codex.starter import CodexStarter
from panewatch.clients.log import LogSource
from panewatch.clients.rules import screen_lines
from panewatch.clients.starter import UUID
from panewatch.core.facts import Launch, Screen
from panewatch.model import Request, ToolCall

_TAKES_A_VALUE = re.compile(
    r"-[Cacimops]|--(?:add-dir|ask-for-approval|cd|color|config|disable|enable|env|image|local-provider|model"
    r"|output-last-message|output-schema|profile|remote|remote-auth-token-env|sandbox)"
)
_NO_AGENT = re.compile(
    r"a|app|app-server|apply|archive|cloud|completion|debug|delete|doctor|exec-server|features|help|login|logout|mcp"
    r"|mcp-server|migrate-[\w-]+|plugin|queue|remote-control|sandbox|unarchive|update"
)
_EXITS_AT_ONCE = frozenset(("-h", "--help", "-V", "--version"))


class Codex(Client):
    runs_tools_itself = False
    starter = CodexStarter()

    def launch(self, arguments: Sequence[str]) -> Launch:
        pairs = zip(["", *arguments], arguments, strict=False)
        words = [word for before, word in pairs if not word.startswith("-") and not _TAKES_A_VALUE.fullmatch(before)]
        command = words[0] if words else ""
        headless = command in ("exec", "e", "review")
        action, named = [*words[headless:], "", ""][:2]
        return Launch(
            is_agent=not _NO_AGENT.fullmatch(command) and _EXITS_AT_ONCE.isdisjoint(arguments),
            session_id=named if action == "resume" and UUID.fullmatch(named) else None,
            resumes=action in ("resume", "agents"),
            headless=headless,
        )

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(self.rules.patterns["sparkle"].sub(" ", text))
        return self.rules.decide(lines, title) or read_screen(lines, title, self.rules)

    def read_request(self, text: str, screen: Screen, pending: Sequence[ToolCall], cwd: str) -> Request:
        menu = self.answerer.menu(text)
        return read_request(menu, pending, cwd, self.rules.patterns) if menu else Request()

    @property
    def answerer(self) -> CodexAnswerer:
        return CodexAnswerer(self)

    def make_log_source(self) -> LogSource:
        return CodexLog()


CLIENT = Codex
