"""Tells what a client's fresh records say of one need: whether it is still open, and whether they show its answer."""

import time

from panewatch.clients.answerable import is_at_dialog
from panewatch.clients.client import Client
from panewatch.core.entries import Called, Prompt, Result
from panewatch.hub import Hub
from panewatch.model import Agent, Reply, Request, State
from panewatch.supervisor.client_records import ClientRecords
from panewatch.supervisor.confirming import (
    Finding,
    calls_asked_about,
    dialog_finding,
    is_like,
    meaning_of,
    prompt_finding,
)
from panewatch.supervisor.pane import IGNORED_SECONDS, has_read_its_input
from panewatch.system.processes import this_system


class NeedRecords:
    """Each answer is as of the last `refresh`. An agent that rests with no need is taken as needing a prompt."""

    def __init__(self, agent: Agent, client: Client, hub: Hub) -> None:
        self._agent, self._hub, self._is_dialog = agent, hub, is_at_dialog(agent)
        self._request, self._since = agent.request or Request(), agent.need.since if agent.need else agent.since
        self._records = ClientRecords(client, self._since)
        self._teammates = self._waiting_teammates() if self._is_dialog else []
        self._pending = [call for each in (agent, *self._teammates) for call in each.pending]
        self._calls = calls_asked_about(self._request, self._pending) if self._is_dialog else []

    def refresh(self) -> None:
        # A client has no session file until its folder is trusted, and no log until its first prompt.
        self._records.refresh(self.latest() or self._agent, self._teammates)

    def begin(self) -> None:
        """Only what is recorded from now on can confirm the answer."""
        self._records.begin()

    def latest(self) -> Agent | None:
        """The agent as the snapshot has it now."""
        agent = self._hub.snapshot.find(self._agent.name)
        return agent if agent and agent.id == self._agent.id else None

    @property
    def has_session_file(self) -> bool:
        return self._records.session is not None

    @property
    def has_news(self) -> bool:
        """Whether anything was recorded after the need began, which the snapshot may have yet to take in."""
        times = [entry.at for entry in self._records.before if isinstance(entry, Result | Prompt)]
        if self._records.session and self._is_dialog:
            times.append(self._records.session.status_at)
        return any(at > self._since + 0.001 for at in times)

    @property
    def has_closed(self) -> bool:
        """Whether the dialog is over."""
        records, own = self._records, {self._request.call_id, *(call.id for call in self._calls)} - {""}
        ended = {entry.call_id for entry in (*records.before, *records.after) if isinstance(entry, Result)}
        if records.session_has_moved or (own and own <= ended):
            return True
        if records.session and records.session.status:
            # Some dialogs, such as trust, are drawn while the session file still tells of what came before.
            return records.session.status != "waiting" and records.session.status_at > self._since
        return not own and any(isinstance(entry, Result) and not entry.side for entry in records.after)

    @property
    def has_left_prompt(self) -> bool:
        session = self._records.session
        is_waiting = session is not None and session.status == "waiting"
        return is_waiting or any(isinstance(entry, Prompt) for entry in self._records.after)

    def has_ignored(self, sent_at: float) -> bool:
        """Whether a key from that time has been read and did nothing, so that another cannot land anywhere else."""
        records, session = self._records, self._records.session
        if time.time() - sent_at < IGNORED_SECONDS or self.has_closed:
            return False
        if not (session and session.status == "waiting" and session.status_at < sent_at):
            return False
        # A dialog that was queued behind its twin would look the same, and leave the session file as it was.
        logged = (entry.call for entry in (*records.before, *records.after) if isinstance(entry, Called))
        twins = {call.id for call in (*self._pending, *logged) if is_like(call, self._request)}
        ended = {entry.call_id for entry in records.before if isinstance(entry, Result) and entry.at <= self._since}
        return len(twins - ended) <= 1 and has_read_its_input(self._agent)

    def shows_other_prompt(self, text: str, sent_at: float) -> bool:
        """Whether what was typed at that time has become a prompt, and one that is not `text`."""
        prompts = [each for each in self._records.before if isinstance(each, Prompt) and each.at >= sent_at - 0.001]
        return bool(prompts) and prompt_finding(text, prompts) is None

    def finding(self, reply: Reply) -> Finding | None:
        """None while they show nothing of the reply."""
        records = self._records
        if not self._is_dialog:
            return prompt_finding(reply.text, records.after)
        if self._agent.need and self._agent.need.kind == "trust" and meaning_of(reply, self._request) == "no":
            # A client that is not trusted ends, and writes nothing.
            return Finding(True) if self._agent.pid and this_system().read(self._agent.pid) is None else None
        moved = records.session if records.session_has_moved else None
        return dialog_finding(reply, self._request, self._calls, records.after, moved)

    def _waiting_teammates(self) -> list[Agent]:
        """A teammate that waits for approval has no need. The dialog is its lead's, but the call is in its own log."""
        lead = self._agent
        if self._request.call_id or any(is_like(call, self._request) for call in lead.pending):
            return []
        waiting = (each for each in self._hub.snapshot.agents.values() if each.state is State.WAITING and not each.need)
        return [each for each in waiting if (each.kind, each.place.socket) == (lead.kind, lead.place.socket)]
