"""Gemini CLI's command line and screen, and the other parts that it has."""

import re
from collections.abc import Sequence

from panewatch.clients.client import Client, split_flags
from panewatch.clients.gemini.answerer import GeminiAnswerer
from panewatch.clients.gemini.log import GeminiLog
from panewatch.clients.gemini.request import read_request
from panewatch.clients.gemini.screen import read_screen
from panewatch.clients.gemini.starter import GeminiStarter
from panewatch.clients.log import LogSource
from panewatch.clients.rules import screen_lines
from panewatch.clients.starter import UUID
from panewatch.core.facts import Launch, Screen
from panewatch.model import Request, ToolCall

_SUBCOMMAND = re.compile(r"mcp|extensions?|skills?|hooks?|gemma|models")
_NO_AGENT = re.compile(r"-[hlv]|--(?:help|version|acp|experimental-acp|delete-session|list-[a-z]+)")

_SPARE_ROWS = 4  # more than it leaves blank below its footer in a full pane


class Gemini(Client):
    starter = GeminiStarter()

    def arguments(self, argv: Sequence[str]) -> Sequence[str] | None:
        """Under its macOS sandbox it starts itself again through a shell. That copy is no second client."""
        is_relaunch = len(argv) == 3 and argv[1] == "-c" and argv[2].startswith("SANDBOX=sandbox-exec ")
        return () if is_relaunch else super().arguments(argv)

    def launch(self, arguments: Sequence[str]) -> Launch:
        words, following = split_flags(arguments)
        named = following.get("--session-id") or following.get("--resume") or following.get("-r") or ""
        return Launch(
            is_agent=not any(map(_SUBCOMMAND.fullmatch, words[:1])) and not any(map(_NO_AGENT.fullmatch, words)),
            session_id=named if UUID.fullmatch(named) else None,
            resumes=not {"--resume", "-r"}.isdisjoint(words),
            headless=not {"--prompt", "-p"}.isdisjoint(words),
        )

    def read_screen(self, text: str, title: str) -> Screen:
        lines, has_room = screen_lines(text), text[len(text.rstrip()) :].count("\n") > _SPARE_ROWS
        return self.rules.decide(lines, title) or read_screen(lines, title, self.rules, has_room)

    def read_request(self, text: str, screen: Screen, pending: Sequence[ToolCall], cwd: str) -> Request:
        menu = self.answerer.menu(text)
        return read_request(menu, pending, self.rules.patterns) if menu else Request()

    @property
    def answerer(self) -> GeminiAnswerer:
        return GeminiAnswerer(self)

    def make_log_source(self) -> LogSource:
        return GeminiLog()


CLIENT = Gemini
