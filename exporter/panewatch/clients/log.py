"""The seam between panewatch and wherever a client keeps its conversations: files, a database, or anything else.

A *location* names one log, in any form that its source understands. A *cursor* says how far that log has been read.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar

from msgspec import Struct

from panewatch.core.entries import Entry

# The source's own, and made of JSON's types, since it is saved. An empty one is the start of the log.
Cursor = dict[str, Any]


class Header(Struct, frozen=True, kw_only=True):
    """Whose a log is."""

    session_id: str
    cwd: str = ""
    started_at: float = 0.0
    parent_id: str | None = None  # set for a subagent's
    teammate_id: str = ""  # set for a teammate's; see Launch
    title: str = ""  # only needed where the source `is_named_on_screen`


class LogInfo(Struct, frozen=True):
    location: str
    modified: float
    header: Header


class ListedLog(Struct, frozen=True, gc=False):
    location: str
    version: str  # differs whenever the log does
    modified: float
    size: int  # in bytes, or about that


class Batch(Struct, kw_only=True):
    """What a log holds after a cursor, up to a size that is quick to read."""

    entries: list[Entry]
    cursor: Cursor  # where the next batch begins
    size: int = 0  # how much of `ListedLog.size` has been read now
    has_more: bool = False
    restarted: bool = False  # what was read before is no longer there, so these are the log's first entries
    malformed: int = 0  # records that were passed over, through no fault of ours
    errors: list[Exception] = []  # one for each record on which our own code failed


class LogReader(ABC):
    """Reads one log again and again. It may remember what makes the answer "nothing new" cheap."""

    @abstractmethod
    def read(self, cursor: Cursor) -> Batch | None:
        """None if there is nothing new. Raises FileNotFoundError if the log is gone, and OSError if unreadable."""

    def ends_in_part_of_record(self, cursor: Cursor) -> bool:
        """Whether something that is not yet a record was left at the last read, which had no more to give."""
        return False


class LogSource(ABC):
    """Finds a client's logs and opens them. It never changes or locks one."""

    # The client's folder is the variable's value joined with `folder_in_variable`, or else `folder_in_home` in HOME.
    folder_variable: ClassVar[str | None] = None
    folder_in_variable: ClassVar[str] = ""
    folder_in_home: ClassVar[str | None] = None
    # If so, the client's open files say exactly which log is its own.
    is_held_open = False
    # If so, `Screen.totals` gives the tokens in the client's own log, and that tells which it is.
    has_totals_on_screen = False
    # If so, a new log is dated within seconds of the client's launch, however much later it appears.
    is_dated_at_launch = False
    # If so, a log begins as the client leaves its welcome, and `Screen.session_name` is that log's title.
    is_named_on_screen = False

    @abstractmethod
    def find(self, folder: str, cwd: str, session_id: str, everywhere: bool) -> str | None:
        """A conversation's location. Unless told to look `everywhere`, it looks only where that is cheap."""

    @abstractmethod
    def recent(self, folder: str, cwd: str, modified_since: float) -> Iterable[LogInfo]:
        """The conversations that began in `cwd` and have changed since then, without their subagents."""

    @abstractmethod
    def describe(self, location: str) -> LogInfo | None:
        """None if there is no conversation there, or none yet."""

    @abstractmethod
    def open(self, location: str) -> LogReader: ...

    def claimed_by(self, folder: str, pids: Iterable[int], since: float) -> Sequence[str] | None:
        """The locations that one of these processes has marked as its own since then. A log may not be there yet.

        None if there is no such mark. Which log is the client's is then worked out from where and when each began.
        """
        return None

    def open_in_bulk(self, location: str) -> LogReader:
        """As `open`, for a caller that no poll waits for. Larger batches cost less in all."""
        return self.open(location)

    def list_all(self, folder: str, on_error: Callable[[str, OSError], None]) -> Iterable[ListedLog]:
        """Every log in the client's folder, subagents' too. `on_error` is told of each place that cannot be listed."""
        return ()

    def created_at(self, log: ListedLog) -> float:
        """As nearly as it can be told. A fork's log is made after the log that it copies."""
        return log.modified

    def owner(self, location: str) -> Header:
        """Whose a listed log is, even if it is damaged. Its `cwd`, if it has one, is a path."""
        return info.header if (info := self.describe(location)) else Header(session_id=self.stable_name(location))

    def subagents(self, location: str, session_id: str) -> Sequence[str] | None:
        """The locations of a conversation's subagents' logs. None if it needs to be asked again before it knows."""
        return ()

    def near_end(self, location: str) -> Cursor:
        """A cursor from which the latest entries are quick to read. Raises OSError."""
        return {}

    def latest_mentions(self, location: str, word: str) -> Iterable[Entry]:
        """At least the recent entries whose records hold `word`. Only a client that has a keyboard needs this."""
        return ()

    def export(self, location: str) -> Iterable[bytes]:
        """The lines of a `.jsonl` file that `open` can read in its place, for a recording. Raises OSError.

        Only a source whose logs are not files needs this.
        """
        return ()

    def stable_name(self, location: str) -> str:
        """What tells a log from the others of its conversation, and stays the same if the conversation moves."""
        return location
