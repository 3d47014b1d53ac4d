"""OpenCode's command line and screen, and the other parts that it has."""

import re
from collections.abc import Sequence

from panewatch.clients.client import Client, split_flags
from panewatch.clients.log import LogSource
from panewatch.clients.opencode.answerer import OpenCodeAnswerer
from panewatch.clients.opencode.log import OpenCodeLog
from panewatch.clients.opencode.request import read_request
from panewatch.clients.opencode.screen import read_screen
from panewatch.clients.opencode.starter import SESSION_ID, OpenCodeStarter
from panewatch.clients.rules import screen_lines
from panewatch.core.facts import Launch, Screen
from panewatch.model import Request, ToolCall

_NO_AGENT = re.compile(r"-[hv]|--(?:help|version)")
_OTHER_COMMAND = re.compile(
    r"acp|agent|auth|completion|console|db|debug|export|generate|github|import|mcp|models|plug(?:in)?|providers|serve"
    r"|session|stats|uninstall|upgrade|web|x|add|install"  # the last three are those of Bun, which it holds
)


class OpenCode(Client):
    starter = OpenCodeStarter()
    other_settings = ("opencode.json", "opencode.jsonc")

    def launch(self, arguments: Sequence[str]) -> Launch:
        words, following = split_flags(arguments)
        takes_value = {name for name, flag in self.starter.flags.items() if flag.values == "one"}
        pairs = zip(["", *words], words, strict=False)
        command = next((word for before, word in pairs if before not in takes_value and not word.startswith("-")), "")
        named, is_fork = following.get("--session") or following.get("-s") or "", "--fork" in words
        return Launch(
            is_agent=not _OTHER_COMMAND.fullmatch(command) and not any(map(_NO_AGENT.fullmatch, words)),
            session_id=named if SESSION_ID.fullmatch(named) and not is_fork else None,
            resumes=not is_fork and not {"--session", "-s", "--continue", "-c"}.isdisjoint(words),
            headless=command == "run",
        )

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(text)
        return self.rules.decide(lines, title) or read_screen(lines, title, self.rules)

    def read_request(self, text: str, screen: Screen, pending: Sequence[ToolCall], cwd: str) -> Request:
        dialog = self.answerer.dialog(text)
        return read_request(dialog, pending, self.rules.patterns) if dialog else Request()

    @property
    def answerer(self) -> OpenCodeAnswerer:
        return OpenCodeAnswerer(self)

    def make_log_source(self) -> LogSource:
        return OpenCodeLog()


CLIENT = OpenCode
