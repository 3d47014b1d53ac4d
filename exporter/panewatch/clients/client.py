"""The seam between panewatch and an agent client.

A client that has only a rules file is this class as it stands. A package under `clients/` holds a `rules.toml`, and a
`client.py` that names its subclass `CLIENT`; the package's name is the client's kind. Its parts are the screen and,
where it has them, a log source (`LOG` in `log.py`), a starter, a keyboard and an answerer.
"""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import ClassVar

from panewatch.clients.answering import Answerer
from panewatch.clients.fields import Fields
from panewatch.clients.file_log import Search
from panewatch.clients.keyboard import Keyboard
from panewatch.clients.log import LogSource
from panewatch.clients.rules import Rules, screen_lines
from panewatch.clients.starter import Starter
from panewatch.core.facts import Launch, Row, Screen, Session, StatusNote, Team
from panewatch.model import Action, Request, Task, ToolCall
from panewatch.usage_limit import LimitReading

_INTERPRETER = re.compile(r"(?:node|nodejs|bun|deno|ruby|(?:ba|da|z)?sh|python[\d.]*)", re.IGNORECASE)


class Client:
    # Where in its folder it keeps a `<pid>.json` while it runs.
    sessions_folder: ClassVar[str | None] = None
    # If not, its commands may run under a process that other panes share, so a quiet one is never called stalled.
    runs_tools_itself: ClassVar[bool] = True
    # If so, it takes any plain input box or numbered dialog for its own, so another client's claim to a screen wins.
    has_common_look: ClassVar[bool] = False
    # How to make `panewatch statusline` its status line, if it has one.
    status_line_setting: ClassVar[str] = ""
    # None unless starting and resuming it have been tested.
    starter: ClassVar[Starter | None] = None
    # If so, it overwrites its command line as it starts, and its arguments can be read only in the first moments.
    hides_arguments: ClassVar[bool] = False
    # The hidden files and folders, other than `.KIND`, that say what it runs. The supervisor guards them.
    other_settings: ClassVar[tuple[str, ...]] = ()

    def __init__(self, kind: str, rules: Rules) -> None:
        self.kind, self.rules = kind, rules
        self.log = self.make_log_source()

    @property
    def folder_variable(self) -> str | None:
        """The variable that names its own folder."""
        return self.log.folder_variable if self.log else None

    def make_log_source(self) -> LogSource | None:
        """None if it is read from its screen alone."""
        return None

    @property
    def keyboard(self) -> Keyboard | None:
        """None unless its input has been tested. The supervisor types into no such client."""
        return None

    @property
    def answerer(self) -> Answerer | None:
        """None unless answering it has been tested. It serves only a person's answers, and never a rule's."""
        return None

    def arguments(self, argv: Sequence[str]) -> Sequence[str] | None:
        """What follows the program's name, if `argv` runs this client, directly or as an interpreter's script."""
        if not argv:
            return None
        start = 0
        if _INTERPRETER.fullmatch(PurePath(argv[0]).name):
            start = next((index for index, word in enumerate(argv) if index and not word.startswith("-")), 0)
            if "-c" in argv[:start]:
                return None
        return argv[start + 1 :] if self.rules.names_process(argv[start]) else None

    def is_own_program(self, executable: str, program: str) -> bool:
        """Whether a process of the right name is this client. `program` is that name, or the path of its script."""
        return True

    def launch(self, arguments: Sequence[str]) -> Launch:
        return Launch()

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(text)
        return self.rules.decide(lines, title) or Screen(still=self.rules.still(lines))

    def read_request(self, text: str, screen: Screen, pending: Sequence[ToolCall], cwd: str) -> Request:
        """Tells what the dialog in the capture `text` asks. `screen` is what `read_screen` made of that capture.

        It may use a pending call only if that is surely the dialog's. Otherwise the person is shown `screen.dialog`.
        """
        return Request(options=screen.options)

    def describe_call(self, call: ToolCall) -> Request:
        """Tells what a call would do, for when its dialog is out of sight."""
        is_command = call.action is Action.COMMAND
        return Request(
            tool=call.tool, command=call.target if is_command else "", path="" if is_command else call.target
        )

    def rows(self, text: str) -> Sequence[Row]:
        return ()

    def read_session(self, data: bytes) -> Session | None:
        """None if it cannot be understood, as when it is half written."""
        return None

    def viewed(self, arguments: Sequence[str]) -> str | None:
        """If they make it show background sessions: the id or name of the one, or nothing for their list."""
        return None

    def open_arguments(self, job: str) -> Sequence[str]:
        """The command that shows a background session in a terminal."""
        return ()

    def team_files(self, folder: Path) -> Search | None:
        """Where it keeps one file for each team, if it has teams."""
        return None

    def read_team(self, data: bytes) -> Team | None:
        return None

    def task_files(self, folder: Path, owner: str) -> Search | None:
        """Where it keeps the task list of a session id or a team, if that is one file a task."""
        return None

    def read_task(self, data: bytes) -> Task | None:
        """None if the task does not count."""
        return None

    def limit_cache_files(self, folder: str) -> Sequence[str]:
        """Where it may keep the latest figures of its usage limits."""
        return ()

    def read_limit_cache(self, data: bytes) -> list[LimitReading]:
        return []

    def read_status_note(self, note: Fields) -> StatusNote | None:
        """Reads what `panewatch statusline` has kept, if this client has a status line."""
        return None


def split_flags(arguments: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The words, with `--flag=value` taken apart, and for each word the one that follows it."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return words, dict(zip(words, [*words[1:], ""], strict=False))
