"""Holds what agents have said and been told, from the moment it is read until the supervisor has taken it.

It is saved in the transaction that saves the log's cursor. So after a kill it is either still unread, or here.
"""

import time

from msgspec.structs import replace

from panewatch.core.entries import Answer, Prompt
from panewatch.hub import Hub
from panewatch.model import CARRYING_MODES, Agent, Said
from panewatch.monitor.tracked import TrackedAgent
from panewatch.printable import printable
from panewatch.storage.agent_store import AgentStore

# Beyond this many, only answers are added. The supervisor can find a prompt in the transcript.
_MOST_WITH_PROMPTS = 10_000


class Outbox:
    def __init__(self, hub: Hub, store: AgentStore) -> None:
        self._hub, self._store, self._mode = hub, store, hub.supervisor_mode
        # From when on the supervisor has been in this mode, in every run. What was said before is history.
        self.since = min(store.total(_total(self._mode)) or float("inf"), time.time())
        saved = (replace(each, is_history=True) if each.at < self.since else each for each in store.outbox())
        self._waiting = {each.id: each for each in saved}
        self._read: list[tuple[TrackedAgent, Prompt | Answer, bool]] = []
        self.waiting = tuple(self._waiting.values())

    @property
    def totals(self) -> dict[str, float]:
        return {_total(mode): self.since if mode == self._mode else 0.0 for mode in CARRYING_MODES}

    def add(self, agent: TrackedAgent, entry: Prompt | Answer, is_history: bool) -> None:
        # Whatever the supervisor looks for in an answer starts with `@`.
        is_wanted = "@" in entry.text if isinstance(entry, Answer) else len(self._waiting) < _MOST_WITH_PROMPTS
        if is_wanted and self._mode != "off":
            self._read.append((agent, entry, is_history))

    def update(self) -> list[Said]:
        """Notes for the next save what has been read and taken. Returns what is new."""
        taken = [self._hub.taken.popleft() for _ in range(len(self._hub.taken))]
        for key in taken:
            if self._waiting.pop(key, None):
                self._store.forget_said(key)
        news = [self._said(*each) for each in self._read]
        self._read = []
        for said in news:
            self._waiting[said.id] = said
            self._note(said)
        if taken or news:
            self.waiting = tuple(self._waiting.values())
        if self._mode != self._hub.supervisor_mode:
            self._mode, self.since = self._hub.supervisor_mode, time.time()
        return news

    def note_all(self) -> None:
        for said in self.waiting:
            self._note(said)

    def _note(self, said: Said) -> None:
        if said.mode in CARRYING_MODES:
            self._store.note_said(said)

    def _said(self, tracked: TrackedAgent, entry: Prompt | Answer, is_history: bool) -> Said:
        """The agent is described from its state, since it may have gone before it was ever shown."""
        state, process = tracked.state, tracked.observer.process
        agent = Agent(
            id=state.id,
            name=state.name,
            alias=state.alias,
            shared_name=tracked.shared_name,
            kind=process.kind,
            place=state.place,
            state=state.timeline.state,
            since=state.timeline.since,
            repository=state.repository,
            pid=process.pid,
            session_id=tracked.session_id,
        )
        key, is_prompt = printable(entry.id), isinstance(entry, Prompt)
        return Said(agent, "prompt" if is_prompt else "answer", entry.text, entry.at, key, self._mode, is_history)


def _total(mode: str) -> str:
    return f"outbox_since:{mode}"
