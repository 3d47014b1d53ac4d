"""Where Codex keeps its logs, and what its command line says."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from panewatch.clients.client import Client
from panewatch.clients.codex import transcript
from panewatch.clients.codex.screen import read_screen
from panewatch.clients.rules import screen_lines
from panewatch.core.entries import Entry
from panewatch.core.facts import Header, Launch, Screen, Search

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TAKES_A_VALUE = re.compile(
    r"-[Cacimops]|--(?:add-dir|ask-for-approval|cd|color|config|disable|enable|env|image|local-provider|model"
    r"|output-last-message|output-schema|profile|remote|remote-auth-token-env|sandbox)"
)
_NO_AGENT = re.compile(
    r"a|app|app-server|apply|archive|cloud|completion|debug|delete|doctor|exec-server|features|help|login|logout|mcp"
    r"|mcp-server|migrate-[\w-]+|plugin|queue|remote-control|sandbox|unarchive|update"
)
_EXITS_AT_ONCE = frozenset(("-h", "--help", "-V", "--version"))
_DATE = re.compile(r"(\d{4})/(\d\d)/(\d\d)", re.ASCII)


class Codex(Client):
    folder_variable = "CODEX_HOME"
    folder_in_home = ".codex"
    holds_transcript_open = True
    dates_transcript_at_launch = True
    runs_tools_itself = False

    def launch(self, arguments: Sequence[str]) -> Launch:
        pairs = zip(["", *arguments], arguments, strict=False)
        words = [word for before, word in pairs if not word.startswith("-") and not _TAKES_A_VALUE.fullmatch(before)]
        command = words[0] if words else ""
        headless = command in ("exec", "e", "review")
        action, named = [*words[headless:], "", ""][:2]
        return Launch(
            is_agent=not _NO_AGENT.fullmatch(command) and _EXITS_AT_ONCE.isdisjoint(arguments),
            session_id=named if action == "resume" and _UUID.fullmatch(named) else None,
            resumes=action in ("resume", "agents"),
            headless=headless,
        )

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(text)
        return self.rules.decide(lines, title) or read_screen(lines, title, self.rules)

    def transcripts(self, folder: Path, cwd: str, session_id: str | None) -> Sequence[Search]:
        """Its logs are filed by day and not by project, so only a header tells where one began."""
        return (Search(folder / "sessions", f"*/*/*/rollout-*{glob.escape(session_id or '')}.jsonl"),)

    def subagent_transcripts(self, transcript: Path, session_id: str) -> Sequence[Search]:
        """A subagent's log is filed under the day on which it began, which is its parent's or a later one."""
        if not (date := _DATE.fullmatch("/".join(transcript.parts[-4:-1]))):
            return (Search(transcript.parent, "rollout-*.jsonl", shared=True),)
        year, month, day = date.groups()
        days = [f"{year}/{month}/{each}" for each in _from(int(day))]
        days += [f"{year}/{each}/*" for each in _from(int(month) + 1)]
        days += [f"{year[:2]}{each}/*/*" for each in _from(int(year[2:]) + 1)]
        return [Search(transcript.parents[3], f"{each}/rollout-*.jsonl", shared=True) for each in days]

    def read_header(self, path: Path, head: bytes) -> Header | None:
        return transcript.read_header(head)

    def read_record(self, line: bytes, memo: dict[str, Any]) -> Sequence[Entry]:
        return transcript.read_record(line, memo)


def _from(number: int) -> tuple[str, str]:
    """Globs for the two-digit numbers from this one up."""
    tens, units = divmod(number, 10)
    return f"{tens}[{units}-9]", f"[{tens + 1}-9][0-9]"
