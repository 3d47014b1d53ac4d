"""The seam between panewatch and how a client is started, in a new conversation or in an old one."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from panewatch.clients.flags import Flags

EXIT_COMMANDS = ("/exit", "/quit")
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class Starter(ABC):
    program: ClassVar[str]
    flags: ClassVar[Flags]

    def start_arguments(self, session_id: str) -> Sequence[str]:
        """Those that give a new conversation this id. None do, for a client that always picks its own."""
        return ()

    def is_session_id(self, text: str) -> bool:
        """A client may take anything else as words to search for, or as a flag."""
        return UUID.fullmatch(text) is not None

    @abstractmethod
    def resume_arguments(self, session_id: str) -> Sequence[str]:
        """They go before the flags."""

    def told_to_exit_at(self, folder: str, cwd: str, session_id: str) -> float | None:
        """When the command to exit was typed, if the client records that as the last thing typed there."""
        return None


def parsed(data: bytes) -> Any:
    """None if it is no JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None
