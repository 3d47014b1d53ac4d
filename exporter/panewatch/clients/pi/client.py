"""Pi's process, command line and screen, and the other parts that it has."""

import os.path
import re
from collections.abc import Sequence

from panewatch.clients.client import Client, split_flags
from panewatch.clients.log import LogSource
from panewatch.clients.pi.answerer import PiAnswerer
from panewatch.clients.pi.dialog import read_dialog, read_request
from panewatch.clients.pi.layout import read_layout
from panewatch.clients.pi.log import PiLog
from panewatch.clients.pi.screen import read_screen
from panewatch.clients.pi.starter import PiStarter
from panewatch.clients.rules import screen_lines
from panewatch.clients.starter import UUID
from panewatch.core.facts import Launch, Screen
from panewatch.model import Request, ToolCall

_SCRIPT = "pi-coding-agent/dist/cli.js"
_RUNTIME = re.compile(r"(?:node|nodejs|bun)(?:-?\d+)?(?: \(deleted\))?")
_SUBCOMMAND = re.compile(r"install|remove|uninstall|update|list|config")
_NO_AGENT = re.compile(r"-[hv]|--(?:help|version|export|list-models)")


class Pi(Client):
    starter = PiStarter()
    hides_arguments = True

    def is_own_program(self, executable: str, program: str) -> bool:
        """Other programs are named `pi` too. A rules file that lists its own names is taken at its word."""
        if _SCRIPT not in self.rules.process:
            return True
        if _RUNTIME.fullmatch(os.path.basename(executable)):
            # Once it has loaded, it replaces its whole command line with its name.
            return program == "pi" or os.path.realpath(program).endswith("coding-agent/dist/cli.js")
        # The build that needs no runtime comes with its themes beside it.
        return os.path.exists(os.path.join(os.path.dirname(executable), "theme/dark.json"))

    def launch(self, arguments: Sequence[str]) -> Launch:
        words, following = split_flags(arguments)
        named, mode = following.get("--session", ""), following.get("--mode")
        is_other = any(map(_SUBCOMMAND.fullmatch, words[:1])) or any(map(_NO_AGENT.fullmatch, words)) or mode == "rpc"
        return Launch(
            is_agent=not is_other,
            session_id=named if UUID.fullmatch(named) else None,
            # Its arguments may be hidden by now, and `/resume` needs none.
            resumes=True,
            headless=not {"--print", "-p"}.isdisjoint(words) or mode == "json",
        )

    def read_screen(self, text: str, title: str) -> Screen:
        lines = screen_lines(text)
        return self.rules.decide(lines, title) or read_screen(lines, title, self.rules)

    def read_request(self, text: str, screen: Screen, pending: Sequence[ToolCall], cwd: str) -> Request:
        layout = None if screen.is_picker else read_layout(screen_lines(text), self.rules.patterns)
        dialog = read_dialog(layout, self.rules.patterns) if layout else None
        return read_request(dialog, pending) if dialog else Request()

    @property
    def answerer(self) -> PiAnswerer:
        return PiAnswerer(self)

    def make_log_source(self) -> LogSource:
        return PiLog()


CLIENT = Pi
