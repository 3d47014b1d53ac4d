"""Takes messages from agents' answers and from the person, and puts them in the queue."""

import secrets
from collections.abc import Iterator
from typing import NamedTuple

from panewatch.config.supervision import ADMIN, EVERYONE, Supervision
from panewatch.model import Agent, Said
from panewatch.supervisor.directory import Directory, Meaning
from panewatch.supervisor.escalations import Concern, escalate
from panewatch.supervisor.message_format import Note, wording
from panewatch.supervisor.messages import OPEN, Kind, Message, Messages
from panewatch.supervisor.routing import Admission, Recipient, Traffic, admit
from panewatch.supervisor.signatures import PLACEHOLDERS, Unsent, own_names, sort_lines
from panewatch.supervisor.waits import has_arrived
from panewatch.text.amounts import rough_duration

_MAX_NOTES = 50


class _Source(NamedTuple):
    """Where a note comes from."""

    sender: Agent | None  # None for the person
    origin: str
    at: float
    too_late: str = ""  # why it may no longer be delivered


class MessageReceiver:
    def __init__(self, messages: Messages, config: Supervision) -> None:
        self._messages, self._store, self.config = messages, messages.store, config

    def from_agent(self, said: Said, directory: Directory, now: float) -> None:
        """All of an answer is taken or none, and only once, however often it is offered."""
        sender = directory.by_id(said.agent.id) or said.agent
        if not (lines := [*sort_lines(said.text, sender, own_names(sender, said.agent), directory)]):
            return
        at = min(said.at or now, now)
        too_late = self._why_too_late(said, now - at)
        notes, unsent = (
            [each for each in lines if isinstance(each, Note)],
            [each for each in lines if isinstance(each, Unsent)],
        )
        if said.is_history:
            unsent = [each._replace(is_meant=False) for each in unsent]
            if now - at > self.config.expire_after:
                notes, unsent = [], [*unsent, *(Unsent(each.body, too_late) for each in notes)]
        with self._store.transaction():
            if not self._store.run("INSERT OR IGNORE INTO taken VALUES (NULL, ?)", said.id).rowcount:
                return
            for number, note in enumerate(notes[:_MAX_NOTES]):
                origin = f"{self._store.mode} {said.id} {number} "
                if not self._messages.where("origin >= ? AND origin < ?", origin, origin + "\U0010ffff"):
                    self._take(note, _Source(sender, origin, at, too_late), directory)
            for each in unsent[:_MAX_NOTES]:
                self._ignore(sender, each)
            if rest := len(notes[_MAX_NOTES:]) + len(unsent[_MAX_NOTES:]):
                self._ignore(sender, Unsent(f"{rest} more lines of one answer", "there are too many"))
            if len(notes) > _MAX_NOTES:
                text = f"One answer of {sender.name} held over {_MAX_NOTES} messages. The rest were dropped."
                escalate(self._store, Concern("storm", sender.name.casefold(), [sender.name], text))

    def from_person(self, note: Note, directory: Directory, now: float) -> list[tuple[Message, str]]:
        """Each message, with the reason if it was refused."""
        with self._store.transaction():
            return self._take(note, _Source(None, f"{secrets.token_hex(16)} ", now), directory)

    def _why_too_late(self, said: Said, age: float) -> str:
        if said.mode != self._store.mode:
            return f"the supervisor went from {said.mode} to {self._store.mode} before it was queued"
        if said.is_history:
            return "it was written before the supervisor watched this conversation"
        return (
            f"it was written {rough_duration(age)} ago, which is over `expire_after`"
            if age > self.config.expire_after
            else ""
        )

    def _ignore(self, sender: Agent, unsent: Unsent) -> None:
        self._store.record(sender.name, "message", "ignored", unsent.text, unsent.why)
        if unsent.is_meant:
            text = f"Not delivered, as {unsent.why}: {unsent.text[: self.config.max_length]}"
            escalate(self._store, Concern("undelivered", f"signed by {sender.name}", [sender.name], text))

    def _take(self, note: Note, source: _Source, directory: Directory) -> list[tuple[Message, str]]:
        sender, taken = source.sender, []
        recipients: dict[str, Recipient] = {}
        for each in self._recipients(note, sender, directory):
            recipients.setdefault(each.key, each)
        # By when they were written, so that those that have gathered during a stop are no storm.
        window = "created_at > ? AND status NOT IN ('refused', 'expired')", source.at - self.config.rate_window
        own = self._messages.where(f"{window[0]} AND sender_id = ?", window[1], sender.id) if sender else []
        written_to = [each.recipient_id or each.recipient for each in own]
        broadcasts = 0
        if sender and any(each.is_broadcast for each in recipients.values()):
            team = {sender.id, *(key for key, each in recipients.items() if each.is_broadcast)}
            recent = self._messages.where(f"{window[0]} AND kind = 'broadcast'", window[1])
            broadcasts = len({each.origin.rpartition("|")[0] for each in recent if each.recipient_id in team})
        waiting = self._messages.count_open()
        for number, to in enumerate(recipients.values()):
            traffic = Traffic(written_to.count(to.key), broadcasts * to.is_broadcast, waiting + number)
            admission = admit(sender, to, note.body, traffic, self.config)
            if source.too_late and admission.status in OPEN:
                admission = Admission("expired", source.too_late, "undelivered")
            message = self._add(note, source._replace(origin=f"{source.origin}|{number}"), to, admission, directory)
            self._escalate(message, sender, to, admission)
            taken.append((message, admission.why))
        return taken

    def _recipients(self, note: Note, sender: Agent | None, directory: Directory) -> Iterator[Recipient]:
        """Those that are named come before the rest of `@ALL`."""
        for name in (name for name in note.recipients if name.upper() != EVERYONE):
            if directory.is_person(name):
                yield Recipient(name, is_person=True)
                continue
            agent, doubtful = _meaning(name, note, sender, directory)
            if sender and agent and agent.id == sender.id:
                self._ignore(sender, Unsent(note.body, "it is to its own writer"))
            elif sender and not (agent or doubtful) and name.casefold() in PLACEHOLDERS:
                self._ignore(sender, Unsent(note.body, f"{name} stands for a name, as in a template"))
            else:
                rivals = sorted(_described(each, sender, directory) for each in doubtful[:10])
                yield Recipient(name, agent, rivals)
        if any(name.upper() == EVERYONE for name in note.recipients):
            everyone = directory.everyone_for(sender)
            yield from (Recipient(each.name, each, is_broadcast=True) for each in everyone or ())
            if sender and not everyone:
                yield Recipient(EVERYONE, rivals=["any of several teams"] if everyone is None else [])

    def _add(self, note: Note, source: _Source, to: Recipient, admission: Admission, directory: Directory) -> Message:
        sender, agent, goes_on = source.sender, to.agent, admission.status in OPEN
        kind: Kind = "person" if not sender else "broadcast" if to.is_broadcast else "direct"
        answered = self._answered(sender, agent, directory) if sender and agent and goes_on else []
        for each in answered:
            self._store.run("UPDATE messages SET awaited = 0 WHERE id = ?", each.id)
        sender_name = sender.name if sender else ADMIN
        signature = directory.name_for(sender, agent) if sender and agent else sender_name
        called = directory.name_for(agent, agent) if agent else to.name
        text = wording(signature, called, note.body[: self.config.max_length], note.topic, note.priority)
        return self._messages.add(
            *(kind, sender_name, agent.name if agent else to.name, text),
            sender_id=sender.id if sender else "",
            recipient_id=agent.id if agent else "",
            address=directory.address_of(agent) if agent else "",
            origin=source.origin,
            created_at=source.at,
            priority=note.priority,
            status=admission.status,
            why=admission.why,
            # A reply waits for nothing, unless it asks something.
            awaited=goes_on and kind == "direct" and (not answered or "?" in note.body),
        )

    def _answered(self, sender: Agent, recipient: Agent, directory: Directory) -> list[Message]:
        """The recipient's messages for which this one is the reply."""
        arrived = filter(has_arrived, self._messages.awaited_by(recipient))
        return [each for each in arrived if (asked := directory.recipient_of(each)) and asked.id == sender.id]

    def _escalate(self, message: Message, sender: Agent | None, to: Recipient, admission: Admission) -> None:
        if not (sender and (reason := admission.escalation)):
            return
        if reason == "admin_message":
            escalate(self._store, Concern(reason, str(message.id), [sender.name], message.text))
            return
        about, text = f"#{message.id}", f"Not delivered, as {admission.why}: {message.text}"
        lately = "sender_id = ? AND status IN ('refused', 'expired') AND status_at > ?"
        # One agent that goes on and on must not push every other escalation out.
        if reason == "storm":
            about = message.sender
        elif len(self._messages.where(lately, sender.id, message.status_at - self.config.rate_window)) > _MAX_NOTES:
            about, text = message.sender, f"{text} Further ones are only in `panewatch audit`."
        agents = [sender.name, to.agent.name] if to.agent and to.agent.id else [sender.name]
        escalate(self._store, Concern(reason, about, agents, text))


def _meaning(name: str, note: Note, sender: Agent | None, directory: Directory) -> Meaning:
    # `@API-2 → @API` uses the names that `status` shows, as a person does.
    tells_twins_apart = sender and (note.sender.casefold(), name.casefold()) == (
        sender.name.casefold(),
        sender.shared_name.casefold(),
    )
    return directory.for_agent(name, sender) if sender and not tells_twins_apart else directory.for_person(name)


def _described(agent: Agent, reader: Agent | None, directory: Directory) -> str:
    name = directory.name_for(agent, reader) if reader else agent.name
    return f"{name} (in {agent.place.session})" if agent.place.session else name
