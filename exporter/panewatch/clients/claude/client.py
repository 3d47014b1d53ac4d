"""Claude Code's command line and screen, and the other parts that it has."""

from collections.abc import Sequence
from pathlib import Path

from panewatch.clients.answering import Answerer
from panewatch.clients.claude import limits, session
from panewatch.clients.claude.call_requests import describe_call
from panewatch.clients.claude.layout import Patterns
from panewatch.clients.claude.log import ClaudeLog
from panewatch.clients.claude.request import read_request
from panewatch.clients.claude.rows import settled_rows
from panewatch.clients.claude.screen import read_screen
from panewatch.clients.claude.starter import ClaudeStarter
from panewatch.clients.client import Client, split_flags
from panewatch.clients.fields import Fields
from panewatch.clients.file_log import Search
from panewatch.clients.keyboard import Keyboard
from panewatch.clients.log import LogSource
from panewatch.clients.rules import screen_lines
from panewatch.clients.starter import UUID
from panewatch.core.facts import Launch, Row, Screen, Session, StatusNote, Team
from panewatch.model import Request, Task, ToolCall
from panewatch.usage_limit import LimitReading

_SUBCOMMANDS = frozenset(
    (
        *("auth", "config", "daemon", "doctor", "gateway", "install", "mcp", "migrate-installer", "plugin", "plugins"),
        *("remote-control", "setup-token", "update", "upgrade"),
        *("agents", "attach", "bg-pty-host", "bg-spare", "kill", "logs", "respawn", "rm", "stop"),
    )
)
_EXITS_AT_ONCE = frozenset(
    ("-h", "--help", "-v", "--version", "--ripgrep", "--chrome-native-host", "--bg", "--background")
)


class Claude(Client):
    sessions_folder = "sessions"
    has_common_look = True
    status_line_setting = (
        'In its settings.json, set "statusLine": {"type": "command", "command": "panewatch statusline"}.'
    )
    starter = ClaudeStarter()
    other_settings = (".claude.json", ".mcp.json")

    def launch(self, arguments: Sequence[str]) -> Launch:
        words, following = split_flags(arguments)
        resumed = "" if "--fork-session" in following else following.get("--resume") or following.get("-r")
        named = following.get("--session-id") or resumed or ""
        return Launch(
            is_agent=not (_SUBCOMMANDS.intersection(words[:1]) or _EXITS_AT_ONCE.intersection(words)),
            session_id=named if UUID.fullmatch(named) else None,
            resumes=not {"--resume", "-r", "--continue", "-c"}.isdisjoint(words),
            headless=not {"--print", "-p"}.isdisjoint(words),
            given_name=following.get("--name") or following.get("-n") or following.get("--agent-name") or "",
            teammate_id=following.get("--agent-id", "") if "--team-name" in following else "",
            lead_session_id=following.get("--parent-session-id", ""),
        )

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(text)
        return self.rules.decide(lines, title) or read_screen(lines, title, Patterns.of(self.rules))

    def read_request(self, text: str, screen: Screen, pending: Sequence[ToolCall], cwd: str) -> Request:
        return read_request(text, screen, pending, cwd, Patterns.of(self.rules))

    def describe_call(self, call: ToolCall) -> Request:
        return describe_call(call)

    def rows(self, text: str) -> Sequence[Row]:
        return settled_rows(screen_lines(text), Patterns.of(self.rules))

    def read_session(self, data: bytes) -> Session | None:
        return session.read_session(data)

    def make_log_source(self) -> LogSource:
        return ClaudeLog()

    @property
    def keyboard(self) -> Keyboard:
        # Imported late, since only the supervisor needs it.
        from panewatch.clients.claude.input import KEYBOARD

        return KEYBOARD

    @property
    def answerer(self) -> Answerer:
        from panewatch.clients.claude.answerer import ClaudeAnswerer

        return ClaudeAnswerer(self)

    def viewed(self, arguments: Sequence[str]) -> str | None:
        if arguments[:1] and arguments[0] == "attach":
            return next((word for word in arguments[1:] if not word.startswith("-")), "")
        return "" if arguments[:1] and arguments[0] == "agents" and "--json" not in arguments else None

    def open_arguments(self, job: str) -> Sequence[str]:
        return "claude", "attach", job

    def team_files(self, folder: Path) -> Search | None:
        return Search(folder / "teams", "*/config.json")

    def read_team(self, data: bytes) -> Team | None:
        return session.read_team(data)

    def task_files(self, folder: Path, owner: str) -> Search | None:
        return Search(folder / "tasks" / owner, "[!.]*.json")

    def read_task(self, data: bytes) -> Task | None:
        return session.read_task(data)

    def limit_cache_files(self, folder: str) -> Sequence[str]:
        return limits.cache_files(folder)

    def read_limit_cache(self, data: bytes) -> list[LimitReading]:
        return limits.cached_limits(data)

    def read_status_note(self, note: Fields) -> StatusNote | None:
        return limits.read_status_note(note)


CLIENT = Claude
