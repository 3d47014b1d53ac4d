"""Reads the notes that `panewatch statusline` leaves in the state folder."""

import os.path

from panewatch.clients.fields import Fields
from panewatch.clients.registry import Clients
from panewatch.core.context_window import ContextSize
from panewatch.core.entries import Malformed
from panewatch.core.facts import StatusNote
from panewatch.status_notes import FOLDER
from panewatch.system.files import Stamp, has_changed, names_in, read_head, stamp

_LARGEST_BYTES = 4096
# One change calls for a look at every note, so the more there are, the longer is the pause after it.
_NOTES_A_SECOND = 200


class StatusNotes:
    def __init__(self, state_folder: str, clients: Clients) -> None:
        self._folder, self._clients = os.path.join(state_folder, FOLDER) if state_folder else "", clients
        self._folder_stamp: Stamp | None = None
        self._stamps: dict[str, Stamp | None] = {}  # by file name
        self._sizes: dict[str, ContextSize | None] = {}  # likewise
        self._due = 0.0

    def context_size(self, session_id: str) -> ContextSize | None:
        return self._sizes.get(f"{session_id}.json") if self._sizes else None

    def changed(self, clock: float) -> list[tuple[str, StatusNote]]:
        """Returns the notes that are new or have changed, each with its client's kind."""
        if clock < self._due or not has_changed(self._folder, self._folder_stamp):
            return []
        found = stamp(self._folder)
        self._folder_stamp = found if not found or found.is_settled else found._replace(size=-1)
        names, notes = names_in(self._folder, "*.json"), []
        self._due = clock + len(names) / _NOTES_A_SECOND
        self._stamps = {name: self._stamps.get(name) for name in names}
        self._sizes = {name: size for name, size in self._sizes.items() if name in self._stamps}
        for name in names:
            if has_changed(path := f"{self._folder}/{name}", self._stamps[name]):
                self._stamps[name] = stamp(path)
                if note := self._read(path):
                    notes.append(note)
                self._sizes[name] = note[1].context_size if note else None
        return notes

    def _read(self, path: str) -> tuple[str, StatusNote] | None:
        try:
            fields = Fields.parse(read_head(path, _LARGEST_BYTES))
        except Malformed:
            return None
        client = self._clients.get(fields.text("kind"))
        note = client.read_status_note(fields) if client else None
        return (fields.text("kind"), note) if note else None
