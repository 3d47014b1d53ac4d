"""Reads a client's session file and logs afresh, since the snapshot is too old to type by or to confirm by."""

import time
from collections.abc import Sequence

from panewatch.clients.client import Client
from panewatch.clients.log import Cursor, LogReader
from panewatch.collect.session import read_session
from panewatch.core.entries import Called, Entry, Interrupted, Prompt, Result
from panewatch.core.facts import Session
from panewatch.model import Agent

# A file's time may be rounded, and a record is written a little after what it tells of.
_SLACK_SECONDS = 2.0


class ClientRecords:
    """What one client has recorded lately. `refresh` brings it up to date, and `begin` divides before from after."""

    def __init__(self, client: Client, since: float) -> None:
        """A subagent's log is read only if it has changed since about `since`."""
        self._client, self._since = client, since
        self._readers: dict[str, tuple[LogReader, Cursor]] = {}
        self._began_at: float | None = None
        self.session: Session | None = None
        self.session_before: Session | None = None
        self.before: list[Entry] = []
        self.after: list[Entry] = []

    def begin(self) -> None:
        """What is recorded from now on goes to `after`."""
        self._began_at, self.session_before = time.time(), self.session

    def refresh(self, agent: Agent, others: Sequence[Agent]) -> None:
        """The answer may also show in the logs of `others`."""
        if agent.session_file:
            # A file that cannot be understood is most likely half written, so the last one stands.
            self.session = read_session(self._client, agent.session_file) or self.session
        for location in dict.fromkeys((*self._readers, *self._locations([agent, *others]))):
            is_newly_found = location not in self._readers
            entries, is_reread = self._read(location)
            for entry in entries:
                if isinstance(entry, Called | Result | Prompt | Interrupted):
                    # Records give whole milliseconds.
                    may_be_old = is_newly_found or is_reread
                    is_after = self._began_at is not None and (not may_be_old or entry.at > self._began_at - 0.001)
                    (self.after if is_after else self.before).append(entry)

    @property
    def session_has_moved(self) -> bool:
        """Whether the session file tells of a change of status since `begin`."""
        now, before = self.session, self.session_before
        return now is not None and (before is None or (now.status, now.status_at) != (before.status, before.status_at))

    def _locations(self, agents: Sequence[Agent]) -> list[str]:
        source, found = self._client.log, []
        for agent in agents:
            if source and agent.transcript:
                subagents = map(source.describe, source.subagents(agent.transcript, agent.session_id) or ())
                found.append(agent.transcript)
                found += [log.location for log in subagents if log and log.modified > self._since - _SLACK_SECONDS]
        return found

    def _read(self, location: str) -> tuple[list[Entry], bool]:
        """Also says whether it was read from its start again, as a log that is rewritten whole is each time."""
        entries: list[Entry] = []
        is_reread = False
        try:
            if location not in self._readers and (source := self._client.log):
                self._readers[location] = source.open(location), source.near_end(location)
            reader, cursor = self._readers[location]
            while batch := reader.read(cursor):
                entries += batch.entries
                is_reread |= batch.restarted
                self._readers[location] = reader, (cursor := batch.cursor)
        except OSError:
            # What cannot be read confirms nothing, and the person is told that.
            pass
        return entries, is_reread
