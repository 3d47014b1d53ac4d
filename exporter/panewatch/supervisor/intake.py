"""Takes messages from agents' answers and from the person, and puts them in the queue."""

import secrets

from panewatch.config.supervision import ADMIN, EVERYONE, Supervision
from panewatch.model import Said, Snapshot, State
from panewatch.supervisor.escalations import Concern, escalate
from panewatch.supervisor.forms import Note, notes_in, wording
from panewatch.supervisor.messages import OPEN, Kind, Message, Messages
from panewatch.supervisor.routing import Admission, Traffic, admit, is_for_person
from panewatch.supervisor.waits import has_arrived

_PLACEHOLDERS = ("to", "agent", "name", "recipient", "target")
_MAX_NOTES = 50


class Intake:
    def __init__(self, messages: Messages, config: Supervision) -> None:
        self._messages, self.config = messages, config

    def hear(self, said: Said, snapshot: Snapshot, now: float) -> None:
        for number, note in enumerate(notes_in(said.text, said.agent.name)):
            origin = f"{self._messages.store.mode} {said.id} {number} "
            if number == _MAX_NOTES:
                text = f"One answer of {note.sender} held over {_MAX_NOTES} messages. The rest were dropped."
                escalate(self._messages.store, Concern("storm", note.sender.casefold(), [note.sender], text))
                return
            if said.at and now - said.at > self.config.expire_after:
                self._messages.store.record(note.sender, "message", "ignored", note.body, "it was written too long ago")
            elif not self._messages.where("origin >= ? AND origin < ?", origin, origin + "\U0010ffff"):
                self._take(note, origin, snapshot, now)

    def from_person(self, note: Note, snapshot: Snapshot, now: float) -> list[tuple[Message, str]]:
        """Each message, with the reason if it was refused."""
        return self._take(note, f"{secrets.token_hex(16)} ", snapshot, now, by_person=True)

    def _take(
        self, note: Note, origin: str, snapshot: Snapshot, now: float, *, by_person: bool = False
    ) -> list[tuple[Message, str]]:
        if note.sender.upper() == ADMIN and not by_person:  # An agent in a window of that name is not the person.
            return []
        # A message to an alias is queued under the name.
        recipients = (
            agent.name if (agent := snapshot.find(name)) and agent.alias == name else name for name in note.recipients
        )
        named = {name.casefold(): name for name in recipients}
        everyone = named.pop(EVERYONE.casefold(), None)
        if not by_person:
            named = {key: name for key, name in named.items() if key not in _PLACEHOLDERS or snapshot.find(key)}
        kinds: dict[str, Kind] = dict.fromkeys(named, "direct")
        for key, agent in snapshot.agents.items() if everyone else ():
            if agent.state is not State.EXITED and key not in named and not is_for_person(key, snapshot, self.config):
                named[key], kinds[key] = agent.name, "broadcast"
        named.pop(note.sender.casefold(), None)

        store, taken = self._messages.store, []
        with store.transaction():
            recent = self._messages.where("created_at > ? AND status != 'refused'", now - self.config.rate_window)
            broadcasts = len({(each.origin.rpartition("|")[0]) for each in recent if each.kind == "broadcast"})
            own = [each.recipient for each in recent if each.sender == note.sender.casefold()]
            waiting = self._messages.count_open()
            for number, (key, name) in enumerate(named.items()):
                traffic = Traffic(own.count(key), broadcasts * (kinds[key] == "broadcast"), waiting + number)
                admission = admit(note.sender, name, note.body, traffic, snapshot, self.config)
                kind = "person" if by_person else kinds[key]
                taken.append((self._add(note, name, kind, f"{origin}|{number}", admission, snapshot), admission.why))
        return taken

    def _add(self, note: Note, to: str, kind: Kind, origin: str, admission: Admission, snapshot: Snapshot) -> Message:
        store, sender = self._messages.store, note.sender.casefold()
        goes_on = admission.status in OPEN
        asked = self._messages.where("awaited AND sender = ? AND recipient = ?", to.casefold(), sender)
        answered = [each for each in asked if goes_on and has_arrived(each)]
        for each in answered:
            store.run("UPDATE messages SET awaited = 0 WHERE id = ?", each.id)
        text = wording(note.sender, to, note.body[: self.config.max_length], note.topic, note.priority)
        message = self._messages.add(
            *(kind, sender, to, text),
            origin=origin,
            priority=note.priority,
            status=admission.status,
            why=admission.why,
            # A reply waits for nothing, unless it asks something.
            awaited=goes_on and kind == "direct" and (not answered or "?" in note.body),
        )
        reason = admission.escalation
        if reason and kind != "person":
            agents = [agent.name for name in (sender, to) if (agent := snapshot.find(name))]
            if reason == "admin_message":
                escalate(store, Concern(reason, str(message.id), agents[:1], text))
            else:
                about = sender if reason == "storm" else f"{sender} {to.casefold()}"
                escalate(store, Concern(reason, about, agents, f"Not delivered, as {admission.why}: {text}"))
        return message
