"""Copilot CLI's command line and screen, and the other parts that it has."""

from collections.abc import Sequence

from panewatch.clients.client import Client, split_flags
from panewatch.clients.copilot.answerer import CopilotAnswerer
from panewatch.clients.copilot.log import CopilotLog
from panewatch.clients.copilot.request import permission_request, plan_request, question_request
from panewatch.clients.copilot.screen import read_screen
from panewatch.clients.copilot.starter import CopilotStarter
from panewatch.clients.log import LogSource
from panewatch.clients.rules import screen_lines
from panewatch.clients.starter import UUID
from panewatch.core.facts import Launch, Screen
from panewatch.model import Request, ToolCall

# With these it serves an editor or a program, as the language server does, or it exits at once.
_NO_AGENT = frozenset(
    (
        "-h",
        "--help",
        "-v",
        "--version",
        "--acp",
        "--stdio",
        "--node-ipc",
        "--server",
        "--headless",
        "--environment-host",
    )
)


class Copilot(Client):
    starter = CopilotStarter()
    other_settings = (".github",)

    def launch(self, arguments: Sequence[str]) -> Launch:
        """A first word that is not a flag is a subcommand: its own, or one of AWS's program of the same name."""
        words, following = split_flags(arguments)
        named = following.get("--session-id") or following.get("--resume") or following.get("-r") or ""
        return Launch(
            is_agent=all(word.startswith("-") for word in words[:1]) and _NO_AGENT.isdisjoint(words),
            session_id=named if UUID.fullmatch(named) else None,
            resumes=not {"--resume", "-r", "--continue"}.isdisjoint(words),
            headless=not {"--prompt", "-p"}.isdisjoint(words),
            given_name=following.get("--name") or following.get("-n") or "",
        )

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(text.replace("\u200b", ""))
        return self.rules.decide(lines, title) or read_screen(lines, title, self.rules)

    def read_request(self, text: str, screen: Screen, pending: Sequence[ToolCall], cwd: str) -> Request:
        if screen.reason == "question":
            return question_request(screen.dialog, pending)
        if screen.reason == "plan":
            return plan_request(pending)
        menu = self.answerer.menu(text)
        return permission_request(menu, pending, cwd, self.rules.patterns) if menu else Request()

    @property
    def answerer(self) -> CopilotAnswerer:
        return CopilotAnswerer(self)

    def make_log_source(self) -> LogSource:
        return CopilotLog()


CLIENT = Copilot
